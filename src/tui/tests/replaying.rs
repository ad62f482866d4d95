#![cfg(target_os = "linux")]

use super::*;

#[test]
fn a_verdict_belongs_to_its_boundary_and_outlives_the_program() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Hq4vN8c");
    session
        .press("r")
        .shows("Replay to 3.0 · builtin")
        .shows("FAIL reward 0")
        .shows("✗ test_hyphenated");
    session.shows("candidate wrong: missed-error");
    session
        .press("jm")
        .hides("FAIL reward")
        .hides("candidate wrong");
    session.press("u").shows("FAIL reward 0");
    let mut restarted = Session::sample(&home, "Hq4vN8c");
    restarted
        .shows("candidate wrong")
        .press("V")
        .shows("from the store")
        .shows("✗ test_hyphenated");
}

#[test]
fn a_result_stays_with_its_own_run_when_the_reviewer_moves_on() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Hq4vN8c");
    session.rush("r]");
    session.settle();
    session
        .shows("prune-backups__Tz7mK2p")
        .hides("Replay to")
        .hides("candidate wrong");
    session.press("[").shows("FAIL reward 0");
}

#[test]
fn a_stopped_replay_stores_nothing() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Gm2yP7h");
    session.rush("rS");
    session.settle();
    session
        .shows("Stopped; no verdict")
        .hides("candidate right")
        .hides("candidate wrong");
}

#[test]
fn a_run_without_its_task_says_how_to_supply_it() {
    let home = Folder::new();
    let mut session = Session::reviewing(&home, &shell_run(&[("ls", "")]));
    session.press("r").shows("There is no boundary");
    session
        .resize(200, 30)
        .press("R")
        .shows("cannot be replayed")
        .shows("--tasks");
}

#[test]
fn the_timeline_shows_where_the_work_became_right() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Rk5nD3w");
    insta::assert_snapshot!("timeline", session.press("T").screen());
}

#[test]
fn controls_and_disputes_are_settled_by_one_key_each() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Xb3rW9d");
    session
        .resize(120, 30)
        .press("D")
        .shows("The dispute changes the verdict");
    session
        .press("=")
        .shows("The controls of prune-backups__Xb3rW9d hold")
        .shows("· controls hold");
}

#[test]
fn output_and_files_can_be_looked_into() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Tz7mK2p");
    session.press("O").shows("no replay to compare with");
    session
        .press("F")
        .shows("Files changed up to 3.0: 1")
        .shows("+#!/");
    session
        .press("<Esc>:2.0<Enter>GR:2.0<Enter>O")
        .shows("recorded │ replayed")
        .shows(": the same");
}

#[test]
fn the_list_replays_its_runs_after_asking() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .resize(160, 24)
        .press("flost<Enter>r")
        .shows("Replays: 2")
        .press("x")
        .hides("correct-pass");
    session
        .press("r<Enter>")
        .shows("1 pass, 1 fail, 0 invalid")
        .shows("pass correct-pass")
        .shows("fail missed-error");
    session.press("r<Enter>").shows("(2 from the store)");
}
