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
