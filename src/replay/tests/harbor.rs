//! Replays handed to Harbor. Those that start it need `harbor` on the PATH, and Docker.

use super::*;
use crate::replay::{HarborEngine, HarborJob, SandboxKind};
use std::{collections::BTreeMap, sync::Arc, thread};

fn engine() -> HarborEngine {
    HarborEngine {
        environment: "docker".to_owned(),
        concurrency: 6,
        extra_arguments: Vec::new(),
        allow_host: false,
    }
}

fn task(check: &str) -> Fixture {
    Fixture::new(SandboxChoice::Docker, check).file("instruction.md", "Do it.")
}

fn job(task: &Fixture, run: Trajectory, stop: Stop) -> HarborJob {
    HarborJob {
        trajectory: Arc::new(run),
        task: Task::open(&task.dir()).unwrap(),
        stop,
    }
}

fn reports(jobs: &[HarborJob], cancel: &Cancel) -> Vec<anyhow::Result<Report>> {
    let reports = Mutex::new(BTreeMap::new());
    let record = |index, report| assert!(reports.lock().unwrap().insert(index, report).is_none());
    engine().run(jobs, &record, cancel).unwrap();
    reports.into_inner().unwrap().into_values().collect()
}

#[test]
fn what_cannot_be_replayed_is_refused_without_starting_harbor() {
    let plain = task("true");
    let prying = task("true").file("task.toml", "environment.env.KEY = '${KEY}'");
    let jobs = [
        job(&plain, run([Action::Unknown]), Stop::End),
        job(&plain, run([]), at("9.0")),
        job(&prying, run([]), Stop::End),
    ];
    let reports = reports(&jobs, &Cancel::default());
    assert_eq!(reports.len(), 3);
    for (report, cause) in reports
        .into_iter()
        .zip(["some_tool", "9.0", "--allow-host"])
    {
        let refusal = format!("{:#}", report.unwrap_err());
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
#[ignore = "needs Docker Compose"]
fn a_privileged_compose_file_is_refused() {
    let compose = "services: {main: {privileged: true}}";
    let privileged = task("true").file("environment/docker-compose.yaml", compose);
    let mut reports = reports(&[job(&privileged, run([]), Stop::End)], &Cancel::default());
    assert!(format!("{:#}", reports.remove(0).unwrap_err()).contains("--allow-host"));
}

#[test]
#[ignore = "needs Docker and Harbor"]
fn each_job_gets_its_own_calls_and_verdict() {
    let graded = task("echo looking; [ -e sub/done ]");
    let silent = task("true").file("tests/test.sh", "#!/bin/bash\necho forgot\n");
    let typed = || {
        let slow = keys_for("sleep 3; touch done\n", 0.1);
        run([keys_for("mkdir sub; cd sub\n", 0.5), slow])
    };
    let mut commands = run([shell("mkdir sub; cd sub; sleep 900 &"), shell("touch done")]);
    commands.agent = Some("claude-code".into());
    let jobs = [
        job(&graded, typed(), at("1.0")),
        job(&graded, typed(), at("1.1")),
        job(&graded, commands, Stop::End),
        job(&silent, run([]), Stop::End),
    ];
    let reports = reports(&jobs, &Cancel::default());
    let reports: Vec<_> = reports.into_iter().map(Result::unwrap).collect();
    assert_eq!(
        reports.iter().map(|r| r.verdict).collect::<Vec<_>>(),
        [
            Verdict::Fail,
            Verdict::Pass,
            Verdict::Pass,
            Verdict::Invalid
        ],
        "{reports:#?}"
    );
    assert_eq!(reports[1].sandbox, SandboxKind::Harbor);
    assert!(reports[1].evaluation.output.contains("looking"));
    assert!(reports[3].evaluation.output.contains("forgot"));
    let reason = reports[3].reason.as_deref().unwrap();
    assert!(reason.contains("RewardFileNotFoundError"), "{reason}");
}

#[test]
#[ignore = "needs Docker and Harbor"]
fn cancelling_leaves_no_container() {
    let label = format!("trajlens.test={}", std::process::id());
    let containers = |scope: &str| {
        let list = ["ps", scope, "--filter", &format!("label={label}")];
        let output = Command::new("docker").args(list).arg("--quiet").output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let task = task("true").dockerfile(&format!("LABEL {label}"));
    let jobs = [job(&task, run([keys("sleep 900\n")]), Stop::End)];
    let cancel = Cancel::default();
    thread::scope(|scope| {
        let replay = scope.spawn(|| reports(&jobs, &cancel));
        while containers("--all=false").is_empty() && !replay.is_finished() {
            thread::sleep(Duration::from_millis(500));
        }
        cancel.cancel();
        assert!(replay.join().unwrap().is_empty());
    });
    assert_eq!(containers("--all"), "");
}
