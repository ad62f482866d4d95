//! From the end of the calls to the verdict.

use super::*;
use crate::{replay::Stage, trajectory::TestStatus};

in_both_sandboxes!(
    tests_arrive_after_the_calls_and_run_in_the_working_directory,
    a_missing_reward_is_invalid_even_if_the_agent_wrote_one,
    json_wins_over_text_and_the_exit_code_means_nothing,
    an_evaluator_that_overruns_is_invalid,
    events_tell_the_story_in_order,
);

fn with_test(sandbox: SandboxChoice, script: &str) -> Fixture {
    Fixture::new(sandbox, "").file("tests/test.sh", &format!("#!/bin/sh\n{script}\n"))
}

fn tests_arrive_after_the_calls_and_run_in_the_working_directory(sandbox: SandboxChoice) {
    let check =
        r#"[ -e unseen ]; [ "$MODE" = strict ]; [ -e /tests/data/a ]; [ ! -e /tests/data/b ]"#;
    Fixture::new(sandbox, check)
        .file("task.toml", "[verifier.env]\nMODE = 'strict'")
        .file(".harborignore", "b")
        .file("tests/data/a", "")
        .file("tests/data/b", "")
        .passes(&run([shell(
            r#"[ -e /tests -o -n "$MODE" ] || touch unseen"#,
        )]));
}

fn a_missing_reward_is_invalid_even_if_the_agent_wrote_one(sandbox: SandboxChoice) {
    let run = run([shell("echo 1 > /logs/verifier/reward.txt")]);
    let replayed = with_test(sandbox, "echo no pytest >&2").replay(&run, Stop::End);
    replayed.is_invalid_because("no reward");
    assert_eq!(replayed.report.evaluation.output, "no pytest\n");
}

fn json_wins_over_text_and_the_exit_code_means_nothing(sandbox: SandboxChoice) {
    let script = r#"cd /logs/verifier; echo 1 > reward.txt; cp /app/reward reward.json
        echo '{"results": {"tests": [{"name": "t", "status": "failed"}]}}' > ctrf.json; exit 9"#;
    let task = with_test(sandbox, script);
    let half = task.replay(
        &run([shell(r#"echo '{"reward": 0.5}' > reward"#)]),
        Stop::End,
    );
    half.is(Verdict::Fail);
    assert_eq!(half.report.reward.unwrap().value(), 0.5);
    assert_eq!(half.report.evaluation.tests[0].status, TestStatus::Failed);
    let broken = task.replay(&run([shell("echo '{' > reward")]), Stop::End);
    broken.is_invalid_because("reward.json");
}

fn an_evaluator_that_overruns_is_invalid(sandbox: SandboxChoice) {
    with_test(sandbox, "echo 1 > /logs/verifier/reward.txt; sleep 900")
        .file("task.toml", "[verifier]\ntimeout_sec = 1")
        .replay(&run([]), Stop::End)
        .is_invalid_because("did not finish");
}

fn events_tell_the_story_in_order(sandbox: SandboxChoice) {
    let task = with_test(sandbox, "echo graded; echo 1 > /logs/verifier/reward.txt");
    let replayed = task.replay(&run([keys("echo $((6 * 7))\n"), Action::Done]), Stop::End);
    let log = replayed.log();
    assert!(log.contains("42\r\n") && log.ends_with("graded\n"), "{log}");
    assert_eq!(log.matches("graded").count(), 1);

    let call = |address: &str, done| Event::Call {
        address: address.parse().unwrap(),
        done,
    };
    let mut events = replayed.events;
    events.retain(|event| !matches!(event, Event::Output(_)));
    let [sandbox, calls, tests] = [Stage::Sandbox, Stage::Calls, Stage::Tests].map(Event::Stage);
    assert_eq!(
        events,
        [sandbox, calls, call("1.0", 1), call("1.1", 2), tests]
    );
}
