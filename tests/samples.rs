//! The samples replay as they were recorded.

mod common;

use common::Home;
use std::collections::BTreeSet;

fn every_sample_gives_its_recorded_reward(sandbox: &str) {
    let home = Home::new();
    let replayed = home.rows(&format!("replay --at end --sandbox {sandbox}"));
    let recorded = home.rows("list");
    assert_eq!((replayed.len(), recorded.len()), (15, 15));
    for (replay, run) in replayed.iter().zip(recorded) {
        assert_eq!(
            (&replay["case_id"], &replay["reward"]),
            (&run["case_id"], &run["reward"]),
            "{replay}"
        );
        assert_eq!(replay["sandbox"], sandbox);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn in_the_built_in_sandbox() {
    every_sample_gives_its_recorded_reward("builtin");
}

#[test]
#[ignore = "needs Docker and the image debian:bookworm-slim"]
fn in_docker() {
    every_sample_gives_its_recorded_reward("docker");
}

#[cfg(target_os = "linux")]
#[test]
fn replays_at_the_voted_boundaries_fill_every_failure_class() {
    let home = Home::new();
    assert_eq!(home.run("replay").code, Some(0));
    let rows = home.rows("list");
    let classes = rows
        .iter()
        .flat_map(|row| row["classes"].as_array().unwrap());
    assert_eq!(
        classes
            .map(|class| class.as_str())
            .collect::<BTreeSet<_>>()
            .len(),
        9
    );
}
