//! Replaying in bulk: reuse, controls, repeats, interruption and the shell.
#![cfg(target_os = "linux")]

mod common;

use common::{Home, terminal::Terminal};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

const REWARD_IF_MADE: &str = "[ -e /app/made ] && r=1 || r=0; echo $r > /logs/verifier/reward.txt";

fn task(home: &Home, test: &str) {
    home.write("tasks/t/task.toml", "[metadata]\nportable = true\n");
    home.write("tasks/t/instruction.md", "Make /app/made.");
    home.write(
        "tasks/t/environment/Dockerfile",
        "FROM debian:bookworm-slim\nWORKDIR /app\n",
    );
    home.write(
        "tasks/t/solution/solve.sh",
        "#!/bin/bash\ntouch /app/made\n",
    );
    home.write("tasks/t/tests/test.sh", format!("#!/bin/bash\n{test}\n"));
}

/// A run whose boundary is its first call.
fn run(home: &Home, name: &str, reward: u8, commands: &[&str]) {
    let step = |command: &&str| json!({"source": "agent", "message": name, "tool_calls": [{"name": "bash", "arguments": {"command": command}}]});
    let steps: Value = commands.iter().map(step).collect();
    let wrapped = json!({"trial_name": name, "task_name": "t", "reward": reward, "trajectory": {"steps": steps}});
    home.write(&format!("runs/{name}.json"), wrapped.to_string());
    let label = json!({"case_id": name, "source": "j", "candidate_formed": true, "candidate_step": 1, "candidate_tool_call_index": 0,
        "boundary_type": "clean", "verification_triggered": true, "verification_outcome": "supports_pass"});
    home.write(&format!("runs/{name}.labels.jsonl"), label.to_string());
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

#[test]
fn a_verdict_is_reused_until_the_task_changes() {
    let home = Home::new();
    task(&home, REWARD_IF_MADE);
    run(&home, "a", 1, &["touch made"]);
    let cached = |flags: &str| home.rows(&format!("replay runs {flags}"))[0]["cached"].clone();
    assert_eq!(
        [cached(""), cached(""), cached("--again")],
        [false, true, false]
    );
    task(&home, "echo 0 > /logs/verifier/reward.txt");
    assert_eq!(home.rows("list runs")[0]["verdict"], Value::Null);
    assert_eq!(home.rows("replay runs")[0]["verdict"], "fail");
}

#[test]
fn a_failed_control_keeps_the_verdict_out_of_classes_and_exports() {
    let home = Home::new();
    task(&home, REWARD_IF_MADE);
    run(&home, "sound", 0, &["true"]);
    run(&home, "unfaithful", 1, &["true"]);
    assert_eq!(
        column(&home.rows("replay runs"), "trusted"),
        json!([null, null])
    );
    assert_eq!(
        column(&home.rows("replay runs --controls"), "trusted"),
        json!([true, false])
    );
    assert_eq!(
        column(&home.rows("list runs"), "classes"),
        json!([["missed-error"], []])
    );
    assert_eq!(
        column(&home.rows("export runs --source j"), "candidate_reward"),
        json!([0.0, null])
    );

    task(
        &home,
        "no-such-installer; echo 0 > /logs/verifier/reward.txt",
    );
    let doubt = home.rows("replay runs --controls --case sound").remove(0)["doubt"].clone();
    assert_eq!(doubt, "the task's reference solution does not pass");
}

#[test]
fn repeats_expose_a_flaky_evaluator() {
    let home = Home::new();
    task(&home, "echo $((RANDOM % 2)) > /logs/verifier/reward.txt");
    run(&home, "a", 1, &["true"]);
    // All alike once in half a billion.
    assert_eq!(
        home.rows("replay runs --repeats 30")[0]["doubt"],
        "repeats of one replay disagree"
    );
}

#[test]
fn one_grading_of_a_timeline_never_affects_the_next() {
    let home = Home::new();
    task(&home, &format!("{REWARD_IF_MADE}; touch /app/made"));
    run(
        &home,
        "a",
        0,
        &["touch x", "ls", "touch y", "touch made", "rm made"],
    );
    let rows = home.rows("replay runs --at timeline");
    assert_eq!(column(&rows, "at"), json!(["1.0", "3.0", "4.0", "5.0"]));
    assert_eq!(
        column(&rows, "verdict"),
        json!(["fail", "fail", "pass", "fail"])
    );
    let changes = home.json("replay runs --at 3.0 --diff");
    assert_eq!(
        column(changes["before"].as_array().unwrap(), "path"),
        json!(["/app/x", "/app/y"])
    );
}

#[test]
fn invalid_replays_are_summed_up_by_reason() {
    let home = Home::new();
    task(&home, "true");
    run(&home, "a", 1, &["true"]);
    run(&home, "b", 1, &["true"]);
    let ran = home.run("replay runs");
    assert!(
        ran.code == Some(1)
            && ran
                .stderr
                .contains("2 invalid: the evaluator wrote no reward"),
        "{}",
        ran.stderr
    );
}

#[test]
fn an_interrupted_or_killed_batch_resumes() {
    for signal in [Signal::INT, Signal::KILL] {
        let home = Home::new();
        task(&home, REWARD_IF_MADE);
        run(&home, "a", 1, &["touch made"]);
        run(&home, "b", 1, &["sleep 100"]);
        let mut child = home
            .command("replay runs -j 1")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("a to 1.0: pass")));
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        run(&home, "b", 1, &["true"]);
        assert_eq!(
            column(&home.rows("replay runs"), "cached"),
            json!([true, false])
        );
    }
}

#[test]
fn the_shell_opens_in_the_replayed_state_and_returns_to_the_review() {
    let home = Home::new();
    task(&home, REWARD_IF_MADE);
    run(&home, "a", 1, &["echo from-the-replay > made", "rm made"]);
    let mut terminal = Terminal::start(&home, "runs");
    terminal
        .wait_for("1 with a vote")
        .press("\r")
        .wait_for("◆")
        .press("!")
        .wait_for("# ");
    terminal
        .press("cat made | tr a-z A-Z\r")
        .wait_for("FROM-THE-REPLAY");
    terminal
        .press("exit\r")
        .wait_for("not yet accepted")
        .press("a")
        .wait_for("Saved a");
    terminal.press("q").wait_for_exit().assert_restored();
}

#[test]
fn a_verdict_does_not_outlive_the_tool_mapping_that_it_relied_on() {
    let home = Home::new();
    task(&home, REWARD_IF_MADE);
    run(&home, "a", 1, &["touch made"]);
    home.write(
        "runs/a.json",
        home.read("runs/a.json").replace("bash", "frob"),
    );
    assert!(
        home.run("replay runs")
            .stderr
            .lines()
            .any(|line| line.contains("1 invalid:") && line.contains("frob"))
    );
    for (mapping, verdict) in [
        ("as = 'ignore'", "fail"),
        ("as = 'shell'\ncommand = 'command'", "pass"),
    ] {
        home.write("c.toml", format!("[tools.frob]\n{mapping}"));
        let row = home.rows("replay runs --config c.toml").remove(0);
        assert_eq!(
            (&row["verdict"], &row["doubt"]),
            (&json!(verdict), &Value::Null)
        );
    }
}
