use super::*;
use crossterm::event::MouseButton;

#[test]
fn the_list_at_both_sizes() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    insta::assert_snapshot!("list_narrow", session.screen());
    insta::assert_snapshot!(
        "list_wide",
        session.press("<Enter>as<Esc>").resize(160, 20).screen()
    );
}

#[test]
fn a_filter_completes_narrows_explains_itself_and_clears() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press("fis:di<Tab>")
        .shows("Filter: is:disputed")
        .shows("5 of 15 runs");
    session
        .press("reward:0<Enter>")
        .shows("2 of 15 runs")
        .hides("Rk5nD3w");
    session
        .press("fclass:x<Enter>")
        .shows("class: takes missed-error");
    session.press("<Esc>").shows("2 of 15 runs");
    session
        .press("fnothing<Enter>")
        .shows("No run matches")
        .press("<Esc>")
        .shows("15 runs · 7 passing");
}

#[test]
fn keys_and_header_clicks_sort() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press(">>>")
        .shows("Reward▲")
        .shows("▌† handbook-build__Vc8jF6s");
    session.mouse(MouseEventKind::Down(MouseButton::Left), 42, 1);
    session.shows("Reward▼").shows("▌ handbook-build__Rk5nD3w");
}

#[test]
fn a_broken_file_and_a_stray_label_hide_nothing() {
    let home = Folder::new();
    home.write("runs/good.json", shell_run(&[("ls", "")]));
    home.write("runs/bad.trajectory.json", "{\"steps\": [\n oops]}");
    home.write("runs/package.json", "{\"name\": \"unrelated\"}");
    let stray =
        json!({"case_id": "goof", "candidate_formed": false, "verification_triggered": false});
    home.write("runs/j.labels.jsonl", stray.to_string());
    let mut session = Session::open(&home, home.path("runs"), "me");
    session
        .shows("2 runs")
        .shows("cannot be read")
        .shows("Problems: 1");
    session
        .resize(200, 24)
        .press("w")
        .shows("no open run is named goof")
        .shows("line 2");
}

#[test]
fn an_empty_folder_says_what_to_open() {
    let home = Folder::new();
    home.write("runs/notes.txt", "");
    Session::open(&home, home.path("runs"), "me")
        .press("<Enter>ja")
        .shows("Give a Harbor job folder");
}

#[test]
fn a_search_of_all_runs_narrows_the_list_and_enter_lands_on_the_hit() {
    let home = Folder::new();
    let long = format!(
        "{}Segfault at 0x1f\n{}",
        "line\n".repeat(99),
        "line\n".repeat(99)
    );
    home.write(
        "runs/in-output.json",
        shell_run(&[("ls", ""), ("./a", &long)]),
    );
    home.write(
        "runs/in-command.json",
        shell_run(&[("grep segfault log", "")]),
    );
    home.write("runs/neither.json", shell_run(&[("ls", "")]));
    let mut session = Session::open(&home, home.path("runs"), "me");
    insta::assert_snapshot!(
        "search",
        session.resize(80, 12).press("/segfault<Enter>").screen()
    );
    session
        .resize(80, 24)
        .press("/<Tab><Tab>segfault<Enter>")
        .shows("1 of 3 runs")
        .hides("in-command");
    session
        .press("<Enter>")
        .shows("3.0 segfault 1 of 1")
        .shows("Segfault at 0x1f");
    session
        .press("<Esc>")
        .shows("1 of 3 runs")
        .press("/zebra<Enter>")
        .shows("No listed run holds zebra");
    session.press("/").send(Event::Key(KeyEvent::new(
        KeyCode::Char('r'),
        KeyModifiers::CONTROL,
    )));
    session
        .press("0x(\\d")
        .press("<Enter>")
        .shows("not a regular expression: unclosed group");
    session
        .press(")f$<Enter>")
        .shows("in-output")
        .press("<Esc>")
        .shows("neither");
}
