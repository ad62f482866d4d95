//! What a trial recorded about its task: its place in Harbor's caches, its hashes, its overrides.

use super::*;
use crate::{
    formats::harbor::{task_ref, wrapped_task_ref},
    replay::{NeedsConsent, Options},
};
use serde_json::{Value, json};
use std::path::Path;

fn task(check: &str) -> Fixture {
    Fixture::new(SandboxChoice::Builtin, check)
}

/// The task as a trial with this configuration finds it.
fn found(fixture: &Fixture, config: &Value) -> Task {
    let trial = fixture.outside.path().join("trial");
    fs::create_dir_all(&trial).unwrap();
    fs::write(trial.join("config.json"), config.to_string()).unwrap();
    Task::find(&task_ref(&trial), &trial, &[]).unwrap()
}

fn plan(task: Task, run: &Trajectory, allow_host: bool) -> anyhow::Result<Plan> {
    let options = Options {
        sandbox: SandboxChoice::Builtin,
        allow_host,
        ..Options::default()
    };
    Plan::new(run, task, Stop::End, &options)
}

fn report(task: Task, run: &Trajectory, allow_host: bool) -> Report {
    let plan = plan(task, run, allow_host).unwrap();
    plan.run(&|_| {}, &Cancel::default()).unwrap()
}

#[test]
fn git_and_package_tasks_are_found_in_the_cache() {
    // The key is the one that Harbor computes.
    let places = [
        "eskwVLz3WCZ8nfjGTt5Xwx/sort",
        "packages/org/sort/aa",
        "packages/org/sort/bb",
    ];
    let cache = places.iter().fold(task(""), |cache, place| {
        cache
            .file(&format!("{place}/task.toml"), "")
            .file(&format!("{place}/instruction.md"), place)
    });
    let git = json!({"git_url": "https://example.com/t.git", "path": "set/sort"});
    let package = json!({"name": "org/sort", "ref": "sha256:bb"});
    for (mut origin, place) in [(git, places[0]), (package, places[2])] {
        origin["download_dir"] = json!("task");
        assert_eq!(found(&cache, &json!({"task": origin})).instruction(), place);
    }
}

#[test]
fn a_task_that_differs_from_the_recorded_one_gives_a_notice() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-trajectories");
    let trials = fs::read_dir(samples.join("runs")).unwrap().flatten();
    let trial = trials
        .map(|t| t.path())
        .find(|t| t.join("lock.json").exists())
        .unwrap();
    let by_digest = task_ref(&trial);
    let mut by_checksum = wrapped_task_ref(&trial.join("result.json"));
    by_checksum.path.clone_from(&by_digest.path);
    assert!(by_digest.digest.is_some() && by_checksum.checksum.is_some());
    let other = task("");
    for mut reference in [by_digest, by_checksum] {
        assert!(
            Task::find(&reference, &trial, &[])
                .unwrap()
                .notices()
                .is_empty()
        );
        reference.path = Some(other.dir());
        assert!(Task::find(&reference, &trial, &[]).unwrap().notices()[0].contains("differs"));
    }
}

#[test]
fn variables_of_the_trial_reach_only_those_they_were_meant_for() {
    let fixture = task(r#"[ "$(cat seen)" = all,agent,, ]; [ "$A,$B,$C" = all,,tests ]"#).file(
        "task.toml",
        "environment.env.A = 'old'\nverifier.env.C = 'old'",
    );
    let config = json!({
        "task": {"path": "task"},
        "environment": {"env": {"A": "all"}},
        "agent": {"env": {"B": "agent", "KEY": "sk-a****xyz"}},
        "verifier": {"env": {"C": "tests"}},
    });
    let task = found(&fixture, &config);
    assert!(task.notices()[0].contains("KEY"));
    let run = run([shell("echo $A,$B,$C,$KEY > seen")]);
    assert_eq!(report(task, &run, false).verdict, Verdict::Pass);
}

#[test]
fn a_timeout_is_overridden_then_capped_then_multiplied() {
    let config = json!({
        "task": {"path": "task"},
        "timeout_multiplier": 100,
        "verifier_timeout_multiplier": 0.001,
        "verifier": {"override_timeout_sec": 900, "max_timeout_sec": 700},
    });
    let fixture = task("sleep 600");
    let reason = report(found(&fixture, &config), &run([]), false)
        .reason
        .unwrap();
    assert!(reason.contains("700ms"), "{reason}");
}

#[test]
fn variables_of_the_host_need_consent() {
    let config = "verifier.env = { A = '${CARGO_PKG_NAME:-x}', B = '${TRAJLENS_UNSET:-plain}' }";
    let fixture = task("[ $A,$B = trajlens,plain ]").file("task.toml", config);
    let task = Task::open(&fixture.dir()).unwrap();
    let refusal = plan(task.clone(), &run([]), false).unwrap_err();
    assert!(refusal.to_string().contains("--allow-host"));
    let NeedsConsent(needs) = refusal.downcast().unwrap();
    assert_eq!(needs, ["CARGO_PKG_NAME from the host's environment"]);
    assert_eq!(report(task, &run([]), true).verdict, Verdict::Pass);
}
