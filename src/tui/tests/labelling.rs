use super::*;

#[test]
fn a_disputed_run_shows_the_judges_side_by_side() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Gm2yP7h");
    insta::assert_snapshot!("disputed_narrow", session.screen());
    insta::assert_snapshot!("disputed_wide", session.press("d").resize(140, 30).screen());
}

#[test]
fn one_key_accepts_and_moves_on_and_one_takes_it_back() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press("<Enter>a")
        .shows("Saved handbook-build__Rk5nD3w")
        .shows("2/15, 1 ✔");
    session
        .press("u")
        .shows("1/15, 0 ✔")
        .shows("the vote, not yet accepted");
    session.press("u").shows("Nothing to undo");
}

#[test]
fn keys_typed_ahead_reach_the_run_they_were_meant_for() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session.rush("<Enter>a3a");
    session.settle();
    session
        .press("<Esc>")
        .shows("4.0+ exposes error ≠ split ✔")
        .shows("3.0 no result agree ✔");
}

#[test]
fn a_draft_its_note_and_the_place_survive_a_restart_but_are_not_exported() {
    let home = Folder::new();
    Session::sample(&home, "Hq4vN8c")
        .press("jm1oweak, test<Enter>")
        .shows("draft, saved");
    let mut session = Session::samples(&home);
    session.shows("You left off at this run").press("<Enter>");
    session
        .shows("you 4.0 exposes error ✎ draft, saved weak, test")
        .shows("judge-a 3.0 ≠");
    session.press("e<Enter>").shows("No label is accepted yet");
    session.press("uuu").shows("you 3.0 supports pass the vote");
}

#[test]
fn a_run_without_judges_is_labelled_with_guidance_and_exported() {
    let home = Folder::new();
    let mut session = Session::reviewing(
        &home,
        &shell_run(&[("sort a > b", ""), ("cat b", "x"), ("ls", "b")]),
    );
    session.press("1").shows("First put the boundary");
    session.press("km").shows("not a tool call");
    session
        .press("jmt")
        .shows("First say what the checks showed");
    session
        .press("2")
        .shows("◌ 3.0")
        .shows("◌ 4.0")
        .press("j")
        .shows("likely a check (suggested)");
    session.press("x").shows("✓ 3.0").hides("◌");
    let path = home.path("set.jsonl");
    session
        .press("a")
        .shows("None left")
        .press(&format!("e{}<Enter>", path.display()))
        .shows("Exported 1 label");
    let line: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(
        (&line["candidate_step"], &line["checks"]),
        (&json!(2), &json!(["3.0"]))
    );
    assert_eq!(
        (&line["source"], &line["kind"]),
        (&json!("me"), &json!("human"))
    );
}

#[test]
fn an_unsure_run_is_passed_over_and_can_be_found_again() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press("fhandbook<Enter><Enter>sa")
        .shows("None left but 1 unsure");
    session
        .press("fis:unsure<Enter>")
        .shows("1 of 15 runs")
        .shows("Rk5nD3w");
}

#[test]
fn a_paste_changes_no_label_and_stays_text_in_a_note() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Hq4vN8c");
    session.send(Event::Paste("X\na1".into()));
    session.shows("not yet accepted").press("o");
    session.send(Event::Paste("X\na\x1b[2J".into()));
    session
        .press("<Enter>")
        .shows("you 3.0 supports pass ✎ draft, saved X a [2J");
}

#[test]
fn labels_follow_a_moved_run_and_go_stale_when_its_steps_change() {
    let home = Folder::new();
    let run = shell_run(&[("touch b", "")]);
    Session::reviewing(&home, &run).press("ma");
    let indented = format!("{:#}", serde_json::from_str::<Value>(&run).unwrap());
    Session::open(&home, home.write("moved/other.json", indented), "me").shows("1/1 reviewed");
    Session::reviewing(&home, &run.replace("touch b", "touch c"))
        .press("j")
        .shows("me 2.0 not checked stale")
        .shows("not yet accepted");
}

#[test]
fn a_second_reviewer_sees_the_first_and_a_ruling_outranks_both() {
    let home = Folder::new();
    Session::open(&home, samples(), "one").press("<Enter>2A");
    Session::open(&home, samples(), "two")
        .press("<Enter>")
        .shows("one 4.0+ supports pass ruling")
        .press("3a");
    Session::samples(&home).shows("4.0+ supports pass ≠ split ·");
}

#[test]
fn a_write_that_fails_is_said_and_never_shown_as_saved() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Hq4vN8c");
    std::fs::write(home.path("store.db"), "damaged ".repeat(1000)).unwrap();
    session
        .press("a")
        .shows("Not saved")
        .press("j")
        .shows("not yet accepted");
}

#[test]
fn edits_that_are_allowed_but_doubtful_are_pointed_out() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Rk5nD3w");
    session
        .press("0")
        .shows("marked checks went with it")
        .press("u")
        .shows("4.0+ exposes error, not accepted");
    session.press("Gm").shows("Saying done forms no candidate");
    session
        .press("a[2")
        .press(&format!("e{}<Enter>", home.path("x.csv").display()))
        .shows("1 run has a draft");
}
