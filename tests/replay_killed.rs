//! A replay ends with trajlens, even when trajlens gets no chance to tidy up.
#![cfg(target_os = "linux")]

mod common;

use common::Home;
use serde_json::json;
use std::{
    fs, thread,
    time::{Duration, Instant},
};

#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(180), "gave up");
        thread::sleep(Duration::from_millis(20));
    }
}

fn a_kill_leaves_nothing_behind(sandbox: &str) {
    // A length of sleep that no other process on the machine has.
    let seconds = format!("900.{}{}", std::process::id(), sandbox.len());
    let is_running = || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut commands = processes.flat_map(|p| fs::read_to_string(p.path().join("cmdline")));
        commands.any(|command| command == format!("sleep\0{seconds}\0"))
    };
    let home = Home::new();
    home.write("task/task.toml", "");
    home.write("task/tests/test.sh", "");
    home.write("task/environment/Dockerfile", "FROM debian:bookworm-slim");
    let keys = format!("setsid nohup sleep {seconds} & wait\n");
    let call = json!({
        "tool_call_id": "1",
        "function_name": "bash_command",
        "arguments": {"keystrokes": keys, "duration": 60},
    });
    let run = json!({
        "schema_version": "ATIF-v1.6",
        "agent": {"name": "terminus-2", "version": "2"},
        "steps": [{"step_id": 1, "source": "agent", "message": "", "tool_calls": [call]}],
    });
    home.write("run.json", run.to_string());
    let temporary = home.path("tmp");
    fs::create_dir(&temporary).unwrap();

    let arguments = format!("replay run.json --tasks task --at end --sandbox {sandbox}");
    let mut command = home.command(&arguments);
    let mut trajlens = command.env("TMPDIR", &temporary).spawn().unwrap();
    eventually(|| {
        assert_eq!(trajlens.try_wait().unwrap(), None);
        is_running()
    });
    trajlens.kill().unwrap();
    trajlens.wait().unwrap();
    eventually(|| !is_running());
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn in_the_built_in_sandbox() {
    a_kill_leaves_nothing_behind("builtin");
}

#[test]
#[ignore = "needs Docker and the image debian:bookworm-slim"]
fn in_docker() {
    a_kill_leaves_nothing_behind("docker");
}
