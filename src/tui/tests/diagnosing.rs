use super::*;

#[test]
fn the_dashboard_opens_the_runs_behind_each_half_of_a_rate() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    insta::assert_snapshot!("dashboard", session.press("%").screen());
    let passing = session.app.list.tally.passing;
    session
        .press("<Enter>")
        .shows(&format!("{passing} of 15 runs · {passing} passing"))
        .shows("pass@1 for all");
    session
        .press("<Esc>")
        .shows("Diagnostics")
        .press("<Tab><Enter>")
        .shows("15 runs")
        .shows("the base of pass@1");
    session
        .press("<Esc>-")
        .shows("averaged over models")
        .press(">>")
        .resize(120, 90)
        .shows("By task");
    session
        .press("fsales<Enter>")
        .shows("Diagnostics of 3 runs")
        .press("<Esc>")
        .shows("3 of 15 runs");
}

#[test]
fn every_line_of_the_dashboard_can_be_reached_by_moving_down() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session.press("%");
    let mut seen = String::new();
    for _ in 0..80 {
        seen += &session.screen();
        session.press("j");
    }
    for line in session.app.shown_board().unwrap().sheet.text(76).lines() {
        assert!(seen.contains(line), "{line}");
    }
}

#[test]
fn the_dashboard_exports_itself() {
    let home = Folder::new();
    Session::samples(&home)
        .press(&format!("%e{}<Enter>", home.path("r.html").display()))
        .shows("Wrote");
    assert!(
        std::fs::read_to_string(home.path("r.html"))
            .unwrap()
            .contains("<h1>Diagnostics of 15 runs, pooled</h1>")
    );
}

#[test]
fn tags_bookmarks_and_saved_filters_outlast_a_restart() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press("+Flaky slow<Enter>*j+fl<Tab><Enter>+it's<Enter>")
        .shows("cannot be a name");
    session
        .press("<Esc>ftag:fl<Tab><Enter>Wodd<Enter>")
        .shows("@odd");
    let mut session = Session::samples(&home);
    session
        .shows("★")
        .shows("#flaky #slow")
        .press("f@o<Tab><Enter>")
        .shows("2 of 15 runs");
    session
        .press("fis:bookmarked<Enter>")
        .shows("1 of 15 runs")
        .press("*")
        .hides("★");
    session.press("<Esc>fmodel:<Tab>").shows("Filter: model:");
    session.press("<Esc>%").resize(100, 120).shows("flaky 1 1");
}

#[test]
fn two_runs_of_a_task_stand_side_by_side_at_their_boundaries() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Ku7eZ2g");
    session
        .resize(120, 30)
        .press("|")
        .shows("final PASS")
        .shows("final FAIL");
    insta::assert_snapshot!("side_by_side", session.screen());
    assert!(
        session
            .screen()
            .lines()
            .any(|line| line.matches('◆').count() == 2)
    );
    let first = session.app.pair.as_ref().unwrap().right.key;
    let second = session
        .press("]")
        .shows("2 of 2")
        .app
        .pair
        .as_ref()
        .unwrap()
        .right
        .key;
    assert_ne!(first, second);
    session.press("G<Tab><Enter>").shows("Calls");
    assert_eq!(session.app.review.as_ref().unwrap().key, second);
}

#[test]
fn findings_are_marked_on_their_calls() {
    let home = Folder::new();
    let mut run: Value = serde_json::from_str(&shell_run(&[
        ("echo x > sort.py", ""),
        ("pytest", "2 failed"),
        ("ls", "sort.py"),
    ]))
    .unwrap();
    run["steps"]
        .as_array_mut()
        .unwrap()
        .push(json!({"source": "agent", "message": "All 4 pass."}));
    let mut session = Session::reviewing(&home, &run.to_string());
    session
        .shows("† audit contradicted")
        .press("E")
        .shows("3.0")
        .shows("† contradicted")
        .shows("shows \"2 failed\"");
}

#[test]
fn findings_narrow_the_filter_and_an_empty_list_says_how_to_go_on() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press("fsales<Enter>EE")
        .shows("2 of 15 runs")
        .shows("sales is:flagged")
        .press("fzzz<Enter>");
    for key in [
        "<Enter>", "y", "Y", "|", "+", "*", "^", "r", "=", "D", "P", "$", "I", "U", "%", "#", "&",
    ] {
        session.press(key).shows("No run is listed");
    }
}

#[test]
fn a_note_that_was_not_saved_is_offered_again() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Ku7eZ2g");
    let refusal =
        "CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT raise(ABORT, 'no room'); END";
    rusqlite::Connection::open(home.path("store.db"))
        .unwrap()
        .execute_batch(refusal)
        .unwrap();
    session
        .press("oLong thoughts<Enter>")
        .shows("Not saved")
        .press("o")
        .shows("Note: Long thoughts");
}
