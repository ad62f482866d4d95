//! Many replays in a row, some cancelled, leave nothing behind.

use super::{compose::docker, *};
use crate::replay::Stage;
use std::{env, thread};

const ALONE: &str = "TRAJLENS_TEST_ALONE";

#[test]
fn two_hundred_replays_leave_no_process_or_folder() {
    alone("two_hundred_replays_leave_no_process_or_folder", || {
        replay_many(SandboxChoice::Builtin, 200);
    });
}

#[test]
#[ignore = "needs Docker"]
fn many_docker_replays_leave_no_container() {
    if !docker_is_ready() {
        return;
    }
    alone("many_docker_replays_leave_no_container", || {
        let count = env::var("TRAJLENS_TEST_REPLAYS").map_or(15, |count| count.parse().unwrap());
        replay_many(SandboxChoice::Docker, count);
        let ours = format!("--filter=name=trajlens-{}-", std::process::id());
        assert_eq!(docker(&["ps", "--all", "--quiet", &ours]), "");
    });
}

/// Runs the test in a process of its own, so that all children and temporary files are its own.
fn alone(name: &str, test: impl FnOnce()) {
    if env::var_os(ALONE).is_some() {
        return test();
    }
    let temporary = tempfile::tempdir().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([name, "--include-ignored"]);
    let output = command
        .env(ALONE, "1")
        .env("TMPDIR", temporary.path())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

fn replay_many(sandbox: SandboxChoice, count: u64) {
    // Orphans become our children, where they can be counted.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).unwrap();
    let task = Fixture::new(sandbox, "[ -e done ]");
    let run = run([
        shell("setsid sleep 600 &> /dev/null &"),
        shell("touch done"),
    ]);
    let plan = task.plan(&run, Stop::End).unwrap();
    for round in 0..count {
        let cancel = Cancel::default();
        let stages = [Stage::Sandbox, Stage::Calls, Stage::Tests];
        let cancelled_in = stages.get(round as usize % 5);
        let cancel_soon = || {
            thread::sleep(Duration::from_millis(round * 7 % 40));
            cancel.cancel();
        };
        let report = thread::scope(|scope| {
            let on_event = |event| {
                if cancelled_in.is_some_and(|stage| event == Event::Stage(*stage)) {
                    scope.spawn(cancel_soon);
                }
            };
            plan.run(&on_event, &cancel)
        });
        match report {
            Some(report) => assert_eq!(report.verdict, Verdict::Pass, "{:?}", report.reason),
            None => assert!(cancelled_in.is_some()),
        }
    }
    let parent = format!("\nPPid:\t{}\n", std::process::id());
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let statuses = processes.flat_map(|process| fs::read_to_string(process.path().join("status")));
    let children = statuses.filter(|status| status.contains(&parent));
    assert_eq!(children.collect::<Vec<_>>(), [""; 0]);
}
