//! Finding runs, the index cache, search, pipes and live jobs.

mod common;

use common::{Home, terminal::Terminal};
use serde_json::{Value, json};
use std::{fs, io::Write, os::unix::fs::symlink, process::Stdio};

fn run(commands: &[&str]) -> String {
    let step = |command: &&str| {
        json!({"source": "agent", "message": "Trying.", "tool_calls": [{"function_name": "bash", "arguments": {"command": command}}],
            "observation": {"results": [{"content": "caf\u{e9} \"ok\" \u{1b}[31merror\u{1b}[0m: none"}]}})
    };
    let steps: Value = commands.iter().map(step).collect();
    json!({"schema_version": "ATIF-v1.8", "steps": steps}).to_string()
}

fn finish(home: &Home, trial: &str, reward: u8) {
    let result = json!({"trial_name": trial, "verifier_result": {"rewards": {"reward": reward}}});
    home.write(&format!("job/{trial}/result.json"), result.to_string());
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

#[test]
fn loops_fifos_and_overlapping_paths_give_each_run_once() {
    let home = Home::new();
    home.write("top/deep/er/job/t/agent/trajectory.json", run(&["a"]));
    home.write("top/loose.json", run(&["b"]));
    home.write("top/tasks/x/task.toml", "");
    home.write("top/tasks/x/trajectory.json", run(&["a task's seed"]));
    symlink(home.path("top"), home.path("top/deep/loop")).unwrap();
    symlink("self", home.path("top/self")).unwrap();
    let mut mkfifo = std::process::Command::new("mkfifo");
    assert!(
        mkfifo
            .args([
                home.path("top/trajectory.json"),
                home.path("top/j.labels.jsonl")
            ])
            .status()
            .unwrap()
            .success()
    );
    let rows =
        home.rows("list top top/deep top/loose.json top/deep/er/job/t/agent/trajectory.json");
    assert_eq!(column(&rows, "case_id"), json!(["t", "loose"]));
    assert!(
        home.run("list top/trajectory.json")
            .stderr
            .contains("not a regular file")
    );
}

#[test]
fn the_cache_never_hides_a_change_and_survives_damage() {
    let home = Home::new();
    let listed = |field| column(&home.rows("list job"), field);
    home.write("job/a/agent/trajectory.json", run(&["one"]));
    home.write("job/b/agent/trajectory.json", run(&["two"]));
    let first = listed("trajectory_id");
    assert_eq!(listed("trajectory_id"), first);

    let file = home.path("job/a/agent/trajectory.json");
    let modified = file.metadata().unwrap().modified().unwrap();
    fs::write(&file, run(&["six"])).unwrap();
    fs::File::open(&file)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_ne!(listed("trajectory_id")[0], first[0]);
    finish(&home, "b", 1);
    assert_eq!(listed("reward"), json!([null, 1.0]));
    fs::remove_dir_all(home.path("job/a")).unwrap();
    assert_eq!(listed("case_id"), json!(["b"]));

    let index = fs::read_dir(home.path("cache/trajlens/index"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mut bytes = fs::read(&index).unwrap();
    let name = bytes.iter().rposition(|&byte| byte == b'b').unwrap();
    bytes[name] = b'z';
    fs::write(&index, bytes).unwrap();
    assert_eq!(listed("case_id"), json!(["b"]));
}

#[test]
fn search_finds_text_as_it_is_shown_wherever_it_is_kept() {
    let home = Home::new();
    home.write("runs/a.json", run(&["make all"]).replace('é', "\\u00e9"));
    home.write(
        "runs/b/agent/trajectory.json",
        json!({"steps": [], "continued_trajectory_ref": "trajectory.cont-1.json"}).to_string(),
    );
    home.write(
        "runs/b/agent/trajectory.cont-1.json",
        run(&["ls", "cargo test"]),
    );
    for (arguments, hits) in [
        ("'café \"ok\"'", json!(["1.0", "1:1.0"])),
        ("'error: none' --in outputs", json!(["1.0", "1:1.0"])),
        ("error --in commands", json!([])),
        ("trying --in words", json!(["1", "1:1"])),
        ("Cargo", json!([])),
        ("'^(cargo|npm) t\\S+$' --regex", json!(["1:2.0"])),
        ("function_name", json!([])),
    ] {
        let rows = home.rows(&format!("list runs --search {arguments}"));
        assert_eq!(
            column(column(&rows, "hit").as_array().unwrap(), "at"),
            hits,
            "{arguments}"
        );
    }
    assert_eq!(home.run("list runs --search '(' --regex").code, Some(2));
}

#[test]
fn standard_input_is_a_run() {
    let home = Home::new();
    let mut child = home
        .command("show -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(run(&["echo piped"]).as_bytes())
        .unwrap();
    let shown = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(
        shown.starts_with("==== stdin") && shown.contains("echo piped"),
        "{shown}"
    );
}

#[test]
fn a_live_job_grows_on_screen_without_moving_the_cursor() {
    let home = Home::new();
    home.write("job/m/agent/trajectory.json", run(&["first"]));
    let mut terminal = Terminal::start(&home, "job");
    terminal.wait_for("1 run · 0 passing").press(">");
    terminal.wait_for("▲");

    let whole = run(&["early"]);
    home.write("job/a/agent/trajectory.json", &whole[..40]);
    terminal.wait_for("being written").wait_for("2 of 2");
    home.write("job/a/agent/trajectory.json", whole);
    finish(&home, "a", 1);
    terminal
        .wait_for("1 passing")
        .press("\r")
        .wait_for("$ first");

    home.write("job/m/agent/trajectory.json", run(&["first", "second"]));
    terminal.wait_for("2.0 second").wait_for("$ first");
    let label = json!({"case_id": "m", "candidate_formed": false, "verification_triggered": false});
    home.write("job/late.labels.jsonl", label.to_string());
    terminal.wait_for("the vote, not yet accepted");

    fs::remove_dir_all(home.path("job/a")).unwrap();
    terminal.press("\x1b").wait_for("1 run · 0 passing");
}
