//! Finding a task, and refusing a replay before anything starts.

use super::*;
use crate::{replay::SandboxKind, trajectory::TaskRef};
use std::path::Path;

fn task() -> Fixture {
    Fixture::new(SandboxChoice::Builtin, "true")
}

#[test]
fn calls_that_cannot_be_replayed_are_named_if_they_would_run() {
    let run = run([shell("true"), Action::Unknown]);
    assert_eq!(task().plan(&run, at("1.0")).unwrap().call_count(), 1);
    let refusal = task().refusal(&run, Stop::End);
    assert!(refusal.contains("1.1") && refusal.contains("some_tool"));
    assert!(task().refusal(&run, at("7.0")).contains("no call 7.0"));
}

#[test]
fn task_features_that_are_not_honoured_are_refused() {
    for (file, content, cause) in [
        ("task.toml", "[[steps]]\nname = 'a'", "several steps"),
        (
            "task.toml",
            "verifier.environment_mode = 'separate'",
            "separate",
        ),
        (
            "task.toml",
            "verifier.env.KEY = '${KEY}'",
            "KEY from the host",
        ),
        ("task.toml", "environment.gpus = 1", "GPU"),
        ("task.toml", "agent.network_mode = 'allowlist'", "allowlist"),
        ("task.toml", "verifier.timeout_sec = -1", "malformed"),
    ] {
        let refusal = task().file(file, content).refusal(&run([]), Stop::End);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn auto_picks_the_builtin_sandbox_only_for_portable_tasks() {
    let chosen = |config| {
        let task = Fixture::new(SandboxChoice::Auto, "true").file("task.toml", config);
        task.plan(&run([]), Stop::End)
            .ok()
            .map(|plan| plan.sandbox())
    };
    assert_eq!(
        chosen("metadata.portable = true"),
        Some(SandboxKind::Builtin)
    );
    assert_ne!(chosen(""), Some(SandboxKind::Builtin));
}

#[test]
fn a_task_is_found_by_path_by_flag_or_nearby() {
    let places = ["recorded", "flag", "tasks"];
    let files = places.iter().fold(task(), |files, place| {
        let instruction = format!("<!-- canary GUID -->\n\n{place}");
        files
            .file(&format!("{place}/sort/task.toml"), "")
            .file(&format!("{place}/sort/instruction.md"), &instruction)
    });
    let files = files.file("jobs/one/trial/result.json", "");
    let find = |name: &str, path: Option<&str>, flags: &[PathBuf]| {
        let reference = TaskRef {
            name: Some(name.to_owned()),
            path: path.map(PathBuf::from),
            ..TaskRef::default()
        };
        match Task::find(&reference, &files.dir().join("jobs/one/trial"), flags) {
            Ok(task) => task.instruction().to_owned(),
            Err(error) => error.to_string(),
        }
    };
    let flag = [files.dir().join("flag")];
    assert_eq!(find("sort", Some("recorded/sort"), &flag), "recorded");
    assert_eq!(find("org/sort", Some("/gone/sort"), &flag), "flag");
    assert_eq!(find("org/sort", None, &[]), "tasks");
    let error = find("other", Some("/gone/other"), &flag);
    assert!(error.contains("/gone/other") && error.contains("--tasks"));
}

#[test]
fn digests_are_those_that_harbor_recorded_for_the_samples() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-trajectories");
    let trials = fs::read_dir(samples.join("runs")).unwrap().flatten();
    let locks: Vec<_> = trials
        .flat_map(|trial| fs::read(trial.path().join("lock.json")))
        .collect();
    assert!(!locks.is_empty());
    for lock in locks {
        let lock: serde_json::Value = serde_json::from_slice(&lock).unwrap();
        let name = Path::new(lock["task"]["name"].as_str().unwrap());
        let task = Task::open(&samples.join("tasks").join(name.file_name().unwrap()));
        assert_eq!(task.unwrap().digest(), lock["task"]["digest"]);
    }
}
