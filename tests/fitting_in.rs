//! The user's keys, themes and programs, and what trajlens says about itself.

mod common;

use common::{Home, terminal::Terminal};
use rustix::process::Signal;

const READY: &str = "14 with a vote";
const CONFIG: &str = "--config config.toml";

#[test]
fn rebound_keys_work_and_are_the_ones_shown() {
    let home = Home::new();
    home.write(
        "config.toml",
        "[keys]\naccept = ['ctrl-n', 'f2']\nnote = 'm'\n",
    );
    let mut terminal = Terminal::start(&home, CONFIG);
    terminal
        .wait_for(READY)
        .press("\r")
        .wait_for("Ctrl-n accept and next")
        .wait_for(":boundary-here");
    terminal
        .press("au")
        .wait_for("Nothing to undo")
        .press("?")
        .wait_for("Ctrl-n F2")
        .press("?:accept")
        .wait_for("accept            Ctrl-n");
    terminal.press("\x03\x0e").wait_for("Saved");
}

#[test]
fn a_wrong_config_or_theme_is_named_by_file_and_line() {
    let home = Home::new();
    home.write("bad.toml", "[styles]\npass = 'green'\nfail = 'reddish'\n");
    home.write("orphan.toml", "\ninherits = 'sepia'\n");
    for (config, message) in [
        ("\nreviewr = 'x'", "config.toml:2: unknown field `reviewr`"),
        (
            "[keys]\n\nacept = 'a'",
            "config.toml:3: there is no action acept",
        ),
        (
            "[keys]\naccept = 'Meta-x'",
            "config.toml:2: \"Meta-x\" is not a key",
        ),
        ("[keys]\naccept = 1", "config.toml:2: write a key"),
        (
            "[keys]\naccept = 'z'\nnote = 'z'",
            "config.toml:3: z is given to accept too",
        ),
        (
            "[keys]\ninterrupt = []\nnote = 'q'",
            "config.toml:2: no key is left to quit",
        ),
        (
            "\ntheme = 'sepia'",
            "config.toml:2: there is no theme sepia",
        ),
        (
            "theme = 'bad.toml'",
            "bad.toml:3: \"reddish\" is not a colour",
        ),
        ("theme = 'orphan.toml'", "orphan.toml:2: inherits must be"),
    ] {
        home.write("config.toml", config);
        let ran = home.run(CONFIG);
        assert!(
            ran.code == Some(2) && ran.stderr.contains(message),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn ascii_and_no_color_are_obeyed() {
    let home = Home::new();
    let mut terminal = Terminal::start_with(&home, "--ascii", &[("NO_COLOR", "1")]);
    terminal
        .wait_for(READY)
        .press("\r")
        .wait_for("candidate")
        .press("|")
        .wait_for("other run")
        .press("\x1b")
        .wait_for("Calls")
        .press("%")
        .wait_for("Overall");
    let printed = String::from_utf8_lossy(&terminal.printed);
    assert!(printed.is_ascii() && !printed.contains("38;5;") && !printed.contains("38;2;"));
    assert!(home.run("report --ascii").stdout.is_ascii());
}

#[test]
fn the_pager_gets_the_output_and_the_editor_writes_the_note() {
    let home = Home::new();
    home.write("editor", "[ ! -s \"$1\" ] || { echo spoilt > \"$1\"; exit 1; }; printf 'first line\\nsecond\\n' > \"$1\"");
    // The pager presses Ctrl-C, which must not end the review.
    let mut terminal = Terminal::start_with(
        &home,
        "--case sales-summary__Ku7eZ2g@4.0",
        &[
            ("PAGER", "kill -INT 0; cat > paged"),
            ("EDITOR", "sh editor"),
        ],
    );
    terminal
        .wait_for("$ cat summary.csv")
        .press("\x0f")
        .wait_for("first line second")
        .press("\x0f")
        .wait_for("the note is as it was")
        .press("\x10");
    terminal
        .wait_until("the pager", |screen| {
            screen.contains("Calls") && !screen.contains("as it was")
        })
        .press("a")
        .wait_for("Saved");
    assert!(home.read("paged").contains("region,orders,revenue"));
    assert_eq!(home.rows("export")[0]["note"], "first line\nsecond");
}

#[test]
fn ctrl_z_gives_the_shell_a_sane_terminal_and_fg_redraws() {
    let home = Home::new();
    let mut terminal = Terminal::start_shell(&home);
    terminal
        .press("\"$TRAJLENS\"\r")
        .wait_for(READY)
        .press("\x1a")
        .wait_for("Stopped");
    terminal.assert_screen_restored();
    terminal
        .press("fg\r")
        .wait_for(READY)
        .press("\r")
        .wait_for("Calls")
        .press("q")
        .wait_until("the shell", |screen| !screen.contains("Calls"));
    terminal.signal(Signal::HUP);
}

#[test]
fn the_window_can_shrink_to_nothing_and_come_back() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "");
    terminal.wait_for(READY).press("\r").wait_for("Calls");
    for (rows, columns) in [(1, 1), (0, 0), (0, 80), (24, 0)] {
        terminal.resize(rows, columns).press("j");
        while terminal.read(std::time::Duration::from_millis(50)) {}
    }
    terminal
        .resize(30, 120)
        .press("?")
        .wait_for("Accept the label");
}

#[test]
fn completions_and_the_manual_page_cover_every_command() {
    let home = Home::new();
    for command in [
        "completions bash",
        "completions zsh",
        "completions fish",
        "man",
    ] {
        let text = home.run(command).stdout.replace("\\-", "-").to_lowercase();
        assert!(
            ["continue", "calibrate", "include-gated", "tie-breaker"]
                .iter()
                .all(|word| text.contains(word)),
            "{command}"
        );
    }
    assert_eq!(
        home.run("--version").stdout,
        format!("trajlens {}\n", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn the_doctor_goes_on_past_a_broken_config_and_shows_no_key() {
    let home = Home::new();
    home.write("config.toml", "[teacher]\nbase_url = 'http://user:hunter2@localhost:1/v1'\nmodel = 'big'\n[keys]\nnothing = 'a'");
    let ran = home
        .command(&format!("doctor {CONFIG}"))
        .env("OPENAI_API_KEY", "hunter2")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&ran.stdout);
    assert!(
        printed.contains("config.toml:5")
            && printed.contains("OPENAI_API_KEY is set")
            && printed.contains("6 tasks found")
            && !printed.contains("hunter2"),
        "{printed}"
    );
    assert_eq!(ran.status.code(), Some(1));
}
