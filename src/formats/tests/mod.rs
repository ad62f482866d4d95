//! The oddities of real files, each as a small file on disk.

mod agents;
mod files;

use super::*;
use crate::{
    testing::Folder,
    trajectory::{Action, Reward},
};
use serde_json::{Value, json};

fn read_named(path: PathBuf) -> Recording {
    let kind = SourceKind::Named;
    Source { path, kind }.read().remove(0)
}

fn read(document: Value) -> Trajectory {
    let folder = Folder::new();
    read_named(folder.write("run.json", document.to_string())).trajectory
}

fn headlines(trajectory: &Trajectory) -> Vec<String> {
    let calls = trajectory.calls();
    calls
        .map(|(at, call)| format!("{at} {}", call.headline()))
        .collect()
}

fn bash(id: &str, command: &str) -> Value {
    json!({"tool_call_id": id, "function_name": "bash", "arguments": {"command": command}})
}

fn raw_run(parser: &str, reply: &str) -> Trajectory {
    read(
        json!({"agent": {"name": "terminus-2", "extra": {"parser": parser}},
        "steps": [{"step_id": 1, "source": "agent", "message": reply}]}),
    )
}

#[test]
fn loose_field_names_and_string_arguments_are_read() {
    let run = read(json!({"schema_version": "1.4", "novel": 1, "steps": [
        {"step_id": "1", "source": "system", "message": "Sort it.", "timestamp": "2026-01-01T10:00:00"},
        {"step_id": 2, "source": "agent", "tool_calls": [
            {"id": "a", "name": "Bash", "arguments": "{\"command\": \"ls\"}"},
            {"tool_name": "bash", "arguments": {"keystrokes": "pwd"}}]}]}));
    assert_eq!(headlines(&run), ["2.0 ls", "2.1 pwd"]);
    assert!(
        run.calls()
            .all(|(_, call)| matches!(call.action, Action::Shell(_)))
    );
    assert_eq!(run.instruction.as_deref(), Some("Sort it."));
    assert!(run.steps[0].timestamp.is_some());
}

#[test]
fn a_wrapper_gives_the_name_and_the_reward() {
    let folder = Folder::new();
    let wrapped = json!({"trial_name": "t__1", "task_name": "org/t", "reward": 1,
        "trajectory": {"steps": [{"source": "user", "message": "hi"}]}});
    let info = read_named(folder.write("x.json", wrapped.to_string())).info;
    assert_eq!((&*info.case_id, info.reward), ("t__1", Reward::new(1.0)));
    assert_eq!(info.task_name.as_deref(), Some("org/t"));
}

#[test]
fn media_parts_become_placeholders() {
    let run = read(json!({"steps": [{"source": "user", "message": [
        {"type": "text", "text": "Look:"}, {"type": "image", "source": {"path": "gone.png"}}]}]}));
    assert_eq!(run.steps[0].message, "Look:\n[image: gone.png]");
}

#[test]
fn output_is_never_dropped_or_pinned_on_the_wrong_call() {
    let owners = |calls: Value, results: Value| {
        let step = json!({"tool_calls": calls, "observation": {"results": results}});
        let step = read(json!({"steps": [step]})).steps.remove(0);
        let own = step
            .calls
            .into_iter()
            .map(|c| c.output.map_or("-".into(), |o| o.text));
        let shared = step
            .shared_outputs
            .into_iter()
            .map(|o| format!("shared {}", o.text));
        own.chain(shared).collect::<Vec<_>>().join(", ")
    };
    let two = json!([bash("a", "x"), bash("b", "y")]);
    let result = |id: &str, text: &str| json!({"source_call_id": id, "content": text});
    assert_eq!(
        owners(two.clone(), json!([{"content": "1"}])),
        "-, -, shared 1"
    );
    assert_eq!(
        owners(two.clone(), json!([{"content": "1"}, {"content": "2"}])),
        "1, 2"
    );
    assert_eq!(
        owners(two.clone(), json!([result("b", "1"), result("a", "2")])),
        "2, 1"
    );
    assert_eq!(owners(two, json!([result("z", "1")])), "-, -, shared 1");
    assert_eq!(owners(json!([]), json!([{"content": "1"}])), "shared 1");
    let twins = json!([bash("a", "x"), bash("a", "y")]);
    assert_eq!(
        owners(twins, json!([result("a", "1"), result("a", "2")])),
        "1, 2"
    );
}

#[test]
fn harness_wrappers_are_opened_and_a_programs_json_is_not() {
    let opened = output::unwrap(r#"{"returncode": 2, "output": "a\nb"}"#.into());
    assert_eq!((&*opened.text, opened.exit_code), ("a\nb", Some(2)));
    let own = r#"{"returncode": 2, "output": "a", "host": "x"}"#;
    assert_eq!(output::unwrap(own.into()).text, own);
    let warned =
        output::unwrap("Previous response had warnings:\nw\n\nNew Terminal Output:\n$ ls".into());
    assert_eq!(warned.text, "$ ls");
    assert!(warned.remark.unwrap().ends_with("\nw"));
}

#[test]
fn raw_replies_give_the_calls_that_terminus_ran() {
    let fields =
        r#""analysis": "a } b", "plan": "p", "commands": [{"keystrokes": "ls\n", "duration": 90}]"#;
    let complete = raw_run(
        "json",
        &format!(r#"Sure: {{{fields}, "task_complete": "yes"}} ok"#),
    );
    assert_eq!(headlines(&complete), ["1.0 ls", "1.1 done"]);
    assert_eq!(complete.steps[0].message, "Analysis: a } b\nPlan: p");
    assert!(
        matches!(&complete.steps[0].calls[0].action, Action::Keys { duration, .. } if duration.as_secs() == 60)
    );
    let unclosed = r#"{"analysis": "", "plan": "", "commands": [{"keystrokes": "ls\n"}]"#;
    assert_eq!(headlines(&raw_run("json", unclosed)), ["1.0 ls"]);
    let malformed = r#"{"analysis": "", "plan": "", "commands": [{"keystrokes": "ls\n"}, {}]}"#;
    assert!(headlines(&raw_run("json", malformed)).is_empty());

    let xml = raw_run(
        "xml",
        "<response><commands><keystrokes duration=\"2\"> a &amp; b\n</keystrokes></commands><task_complete>true</task_complete>",
    );
    assert_eq!(xml.steps[0].calls[0].action.script(), Some(" a &amp; b\n"));
    assert_eq!(xml.steps[0].calls[1].action, Action::Done);
}

#[test]
fn a_parse_error_step_has_no_calls() {
    let reply = r#"{"analysis": "", "plan": "", "commands": [{"keystrokes": "rm x\n"}]}"#;
    let run = read(
        json!({"agent": {"name": "terminus-2"}, "steps": [{"message": reply,
        "observation": {"results": [{"content": "Previous response had parsing errors:\nx"}]}}]}),
    );
    assert!(run.steps[0].parse_error);
    assert_eq!(run.calls().count(), 0);
}

#[test]
fn a_continuation_joins_its_run_without_the_copied_steps() {
    let folder = Folder::new();
    let first = json!({"continued_trajectory_ref": "trajectory.cont-1.json",
        "steps": [{"step_id": 1, "tool_calls": [bash("a", "one")]}]});
    let second = json!({"continued_trajectory_ref": "trajectory.cont-2.json", "steps": [
        {"step_id": 1, "is_copied_context": true, "tool_calls": [bash("a", "one")]},
        {"step_id": 2, "tool_calls": [bash("b", "two")]}]});
    let main = folder.write("x.trajectory.json", first.to_string());
    assert_eq!(
        Source::found(&folder.write("x.trajectory.cont-1.json", second.to_string())),
        None
    );
    let run = read_named(main).trajectory;
    assert_eq!(headlines(&run), ["1.0 one", "1:2.0 two"]);
    assert_eq!(run.step_count(), 2);
    assert!(run.warnings[0].contains("trajectory.cont-2.json was not read: it is missing"));
}

#[test]
fn references_never_leave_the_folder_or_loop() {
    let folder = Folder::new();
    let secret = folder.write(
        "secret.json",
        json!({"steps": [{"message": "secret"}]}).to_string(),
    );
    folder.write("run/keep", "");
    std::os::unix::fs::symlink(&secret, folder.path("run/link.json")).unwrap();
    for reference in [
        "../secret.json",
        secret.to_str().unwrap(),
        "link.json",
        "a.json",
    ] {
        let document =
            json!({"continued_trajectory_ref": reference, "steps": [{"message": "own"}]});
        let run = read_named(folder.write("run/a.json", document.to_string())).trajectory;
        assert_eq!((run.steps.len(), run.warnings.len()), (1, 1), "{reference}");
    }
}

#[test]
fn the_id_follows_the_steps_and_never_changes_between_releases() {
    let run = |text: &str| {
        let folder = Folder::new();
        read_named(folder.write("a.json", text)).trajectory.id
    };
    let id = run(
        r#"{"session_id":"s","steps":[{"message":"é","tool_calls":[{"name":"t","arguments":{"a":1,"b":"x"}}]}]}"#,
    );
    let respelled = r#"{ "steps": [ {"tool_calls": [{"arguments": {"b": "x", "a": 1.0}, "name": "t"}], "message": "\u00e9"} ] }"#;
    assert_eq!(run(respelled), id);
    assert_ne!(run(&respelled.replace("\"x\"", "\"y\"")), id);
    assert_eq!(id.to_string(), "289d9dd92d8c4fbb765121ff1aad926f");
}

#[test]
fn python_and_windows_spellings_load() {
    let text = r#"{"reward": NaN, "final_metrics": {"total_cost_usd": -Infinity}, "steps": [{"message": "NaN \ud83d \ud83d\ude00"}]}"#;
    let utf16 = [0xfeff]
        .into_iter()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes);
    for bytes in [
        text.into(),
        format!("\u{feff}{text}").into_bytes(),
        utf16.collect(),
    ] {
        let folder = Folder::new();
        let run = read_named(folder.write("a.json", bytes));
        assert_eq!(run.trajectory.steps[0].message, "NaN \u{fffd} 😀");
        assert_eq!(run.info.reward, None);
    }
}

#[test]
fn a_trial_is_a_row_whatever_it_lacks() {
    let folder = Folder::new();
    let read = |name: &str| Source::trial(&folder.path(name)).unwrap().read().remove(0);
    folder.write(
        "started/config.json",
        r#"{"trial_name": "t__1", "task": {"path": "x/t"}}"#,
    );
    let started = read("started");
    assert_eq!(
        (started.info.reward, started.info.task_name.as_deref()),
        (None, Some("t"))
    );
    assert_eq!(started.trajectory.warnings, ["the trial has no trajectory"]);

    let result = json!({"trial_name": "t__2", "agent_info": {"name": null, "model_info": null},
        "verifier_result": {"rewards": {"score": 1}}, "exception_info": {"exception_type": "AgentTimeoutError"}});
    folder.write("late: /result.json", result.to_string());
    folder.write(
        "late: /artifacts/trajectory.json",
        r#"{"steps": [{"message": "m"}]}"#,
    );
    let late = read("late: ");
    assert_eq!(
        (late.info.reward, late.trajectory.steps.len()),
        (Reward::new(1.0), 1)
    );
    assert_eq!(late.info.exception.as_deref(), Some("AgentTimeoutError"));

    folder.write("cut/agent/trajectory.json", "{\n\"steps\": [");
    let warning = read("cut").trajectory.warnings.remove(0);
    assert!(
        warning.contains("trajectory.json") && warning.contains("line 2"),
        "{warning}"
    );
    assert_ne!(read("cut").trajectory.id, started.trajectory.id);
}
