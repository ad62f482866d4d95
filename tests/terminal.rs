//! The interface in a real terminal.

mod common;

use common::{Home, terminal::Terminal};
use rustix::process::Signal;

const READY: &str = "14 with a vote";

#[test]
fn the_terminal_is_restored_after_quitting_and_after_each_signal() {
    let home = Home::new();
    Terminal::start(&home, "")
        .wait_for(READY)
        .press("q")
        .wait_for_exit()
        .assert_restored();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        Terminal::start(&home, "")
            .wait_for(READY)
            .signal(signal)
            .wait_for_exit()
            .assert_restored();
    }
}

#[test]
fn a_label_shown_as_saved_survives_a_kill() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "");
    terminal
        .wait_for(READY)
        .press("\rajm2a")
        .wait_for("Saved handbook-build__Vc8jF6s");
    terminal.signal(Signal::KILL).wait_for_exit();
    let labels = home.rows("export");
    assert_eq!(labels.len(), 2);
    assert_eq!(labels[1]["verification_outcome"], "supports_pass");
    assert_eq!(
        labels[1]["seen"],
        serde_json::json!([
            "judge:judge-a",
            "judge:judge-b",
            "judge:judge-c",
            "suggestions",
            "reward"
        ])
    );
}

#[test]
fn a_terminals_replies_and_a_paste_change_no_label() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "");
    terminal
        .wait_for(READY)
        .press("\r")
        .wait_for("not yet accepted");
    terminal.press(
        "\x1b]11;rgb:1a1a/2b2b/3c3c\x07\x1b]10;rgb:aaaa/0000/1111\x1b\\\x1bP>|term 3.1a\x1b\\",
    );
    terminal
        .press("\x1b[?62;22c\x1b[200~X\na\n\x1b[201~u")
        .wait_for("Nothing to undo");
}

#[test]
fn copying_without_a_desktop_goes_through_the_terminal() {
    let home = Home::new();
    home.write("abc.json", r#"{"steps": [{"message": "hi"}]}"#);
    let mut terminal = Terminal::start(&home, "abc.json");
    terminal.wait_for("1 run").press("y").wait_for("1 line");
    let through_terminal = String::from_utf8_lossy(&terminal.printed).contains("\x1b]52;c;YWJj");
    assert!(through_terminal || cfg!(target_os = "macos"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_first_start_replays_a_sample_to_a_verdict() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "");
    terminal
        .wait_for(READY)
        .press("\rr")
        .wait_for("FAIL  reward 0")
        .wait_for("repaired");
}
