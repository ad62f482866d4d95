//! Each agent's tools, from the recorded form of a call to the state that it leaves.

use super::*;
use crate::{
    formats::{Source, SourceKind},
    replay::{Drift, Options, changing_calls},
};
use serde_json::{Value, json};

in_both_sandboxes!(
    claude_code_writes_edits_and_kills,
    codex_feeds_sessions_and_patches,
    openhands_keeps_its_shell_and_types_into_programs,
);

/// One step: a call and the harness's answer.
fn call(tool: &str, arguments: Value, answer: &str) -> Value {
    json!({
        "source": "agent",
        "message": "",
        "tool_calls": [{"tool_call_id": "c", "function_name": tool, "arguments": arguments}],
        "observation": {"results": [{"source_call_id": "c", "content": answer}]},
    })
}

fn document(agent: &str, steps: &[Value]) -> Value {
    let agent = json!({"name": agent, "version": "1"});
    json!({"schema_version": "ATIF-v1.7", "agent": agent, "steps": steps})
}

fn read(document: &Value) -> Trajectory {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trajectory.json");
    fs::write(&path, document.to_string()).unwrap();
    let kind = SourceKind::Named;
    Source { path, kind }.read().remove(0).trajectory
}

fn recorded(agent: &str, steps: &[Value]) -> Trajectory {
    read(&document(agent, steps))
}

fn builtin(check: &str) -> Fixture {
    Fixture::new(SandboxChoice::Builtin, check)
}

#[track_caller]
fn passes_without_difference(task: Fixture, run: &Trajectory) {
    let replayed = task.replay(run, Stop::End);
    replayed.is(Verdict::Pass);
    let report = replayed.report;
    assert_eq!(report.first_difference(), None, "{:#?}", report.calls);
}

fn claude_code_writes_edits_and_kills(sandbox: SandboxChoice) {
    let bash = |command, answer| call("Bash", json!({"command": command}), answer);
    let edits = json!([
        {"old_string": "a", "new_string": "b", "replace_all": true},
        {"old_string": "it's", "new_string": "ok"},
    ]);
    let server = json!({"command": "exec flock lock sh -c 'touch up; sleep 900'", "run_in_background": true});
    let steps = [
        call(
            "Write",
            json!({"file_path": "/app/d/f", "content": "a a it’s\n"}),
            "Created",
        ),
        call(
            "MultiEdit",
            json!({"file_path": "/app/d/f", "edits": edits}),
            "Applied",
        ),
        call(
            "Edit",
            json!({"file_path": "/app/d/f", "old_string": "ok", "new_string": "no"}),
            "<tool_use_error>Read it first",
        ),
        bash("touch rejected", "<tool_use_error>Cancelled"),
        call(
            "Bash",
            server,
            "Command running in background with ID: b1. Output is in a file",
        ),
        bash(
            "until [ -e up ]; do sleep 0.05; done; cd /tmp",
            "Shell cwd was reset to /app",
        ),
        call("KillShell", json!({"shell_id": "b1"}), "Killed"),
        bash(
            "cat d/f; exit 3",
            "Exit code 3\nb b ok\n\n[error] tool reported failure",
        ),
    ];
    let check = "grep -x 'b b ok' d/f; [ ! -e rejected ]; flock -w 30 lock true";
    passes_without_difference(
        Fixture::new(sandbox, check),
        &recorded("claude-code", &steps),
    );
}

fn codex_feeds_sessions_and_patches(sandbox: SandboxChoice) {
    let running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n";
    let exited = "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n";
    let ask = json!({"cmd": "read x; sleep 0.3; echo $x > said", "tty": true, "yield_time_ms": 10});
    let patch = "*** Begin Patch\n*** Add File: new\n+one\n*** Delete File: gone\n\
        *** Update File: old\n*** Move to: sub/moved\n@@ second\n-x\n+y\n@@\n end\n+more\n\
        *** End of File\n*** End Patch";
    let steps = [
        call(
            "exec_command",
            json!({"cmd": r"touch gone; printf 'x\nsecond\n x \nend' > old"}),
            exited,
        ),
        call("apply_patch", json!({"input": patch}), "Success."),
        call("exec_command", ask, running),
        call(
            "write_stdin",
            json!({"session_id": 7, "chars": "hi\n", "yield_time_ms": 10}),
            running,
        ),
        call("write_stdin", json!({"session_id": 7}), exited),
    ];
    let check = r#"grep -x hi said; grep -x one new; [ ! -e gone -a ! -e old ]
        [ "$(tr '\n' , < sub/moved)" = x,second,y,end,more, ]"#;
    passes_without_difference(Fixture::new(sandbox, check), &recorded("codex", &steps));
}

fn openhands_keeps_its_shell_and_types_into_programs(sandbox: SandboxChoice) {
    let bash = |arguments, text: &str, code: i32| {
        let answer = format!("{text}\n[Command finished with exit code {code}]");
        call("execute_bash", arguments, &answer)
    };
    let editor = |arguments| call("str_replace_editor", arguments, "Edited");
    let long = format!("cat > long <<E\n\t{}!x\nE", "é".repeat(6000));
    let refused = "[Your command \"touch no\" is NOT executed. The previous one is running]";
    let steps = [
        bash(
            json!({"command": "mkdir d; cd d; NAME=kept; PS1=venv; false"}),
            "",
            1,
        ),
        bash(json!({"command": long}), "", 0),
        bash(
            json!({"command": "read x; echo $x $NAME > seen", "timeout": 0.3}),
            "",
            -1,
        ),
        bash(json!({"command": "touch no"}), refused, -1),
        bash(json!({"command": "yes", "is_input": "true"}), "", 0),
        bash(json!({"command": "sleep 900", "timeout": 1}), "", -1),
        bash(json!({"command": "C-c", "is_input": "true"}), "", 130),
        editor(json!({"command": "create", "path": "/app/f", "file_text": "a\nc\n"})),
        editor(json!({"command": "insert", "path": "/app/f", "insert_line": 1, "new_str": "b"})),
        editor(json!({"command": "str_replace", "path": "/app/f", "old_str": "a", "new_str": "z"})),
        editor(json!({"command": "undo_edit", "path": "/app/f"})),
        bash(json!({"command": "cat ../f"}), "a\nb\nc", 0),
    ];
    let check = "grep -x 'yes kept' d/seen; [ ! -e d/no ]; [ $(wc -c < d/long) = 12004 ]";
    passes_without_difference(Fixture::new(sandbox, check), &recorded("openhands", &steps));
}

#[test]
fn edits_are_as_forgiving_as_the_agent_was() {
    let edited = |agent, old: &str, new: &str| {
        let file = json!({"file_path": "f", "content": "if x:\n    one()\n    two()\nend\n"});
        let edit = json!({"file_path": "f", "old_string": old, "new_string": new});
        let steps = [
            call("write", file, "ok"),
            call("edit", edit, "ok"),
            call("bash", json!({"command": "cat f"}), ""),
        ];
        let mut report = builtin("true")
            .replay(&recorded(agent, &steps), Stop::End)
            .report;
        report.reason.unwrap_or_else(|| report.calls.remove(2).text)
    };
    let unindented = "one()\ntwo()";
    assert_eq!(
        edited("gemini-cli", unindented, "a\nb"),
        "if x:\n    a\n    b\nend"
    );
    assert_eq!(edited("opencode", unindented, "a"), "if x:\na\nend");
    assert_eq!(edited("opencode", "if x:\nones()\ntwo()\nend", "a"), "a");
    assert_eq!(
        edited("claude-code", "    one()", ""),
        "if x:\n    two()\nend"
    );
    let reason = edited("claude-code", unindented, "a");
    assert!(
        reason.contains("2.0") && reason.contains("does not fit f"),
        "{reason}"
    );
    assert!(edited("opencode", "()", "").contains("2 times"));
}

#[test]
fn a_subagents_calls_run_at_the_call_that_started_it() {
    let mut child = document(
        "codex",
        &[call("exec_command", json!({"cmd": "touch made"}), "")],
    );
    child["trajectory_id"] = "child".into();
    let mut spawn = call("spawn_agent", json!({"message": "go"}), "");
    let alone = recorded("codex", std::slice::from_ref(&spawn));
    spawn["observation"]["results"][0]["subagent_trajectory_ref"] =
        json!([{"trajectory_id": "child"}]);
    let mut parent = document("codex", &[spawn, call("wait_agent", json!({}), "")]);
    parent["subagent_trajectories"] = json!([child]);

    let task = builtin("[ -e made ]");
    let replayed = task.replay(&read(&parent), Stop::End);
    replayed.is(Verdict::Pass);
    assert!(replayed.report.notices[0].contains("subagent"));
    assert!(task.refusal(&alone, Stop::End).contains("not recorded"));
}

#[test]
fn an_unknown_tool_is_refused_until_it_is_mapped() {
    let steps = [
        call("run", json!({"script": "touch made"}), ""),
        call("peek", json!({}), ""),
    ];
    let (run, task) = (recorded("other", &steps), builtin("[ -e made ]"));
    let refusal = task.refusal(&run, Stop::End);
    assert!(refusal.contains("[tools.\"run\"]") && refusal.contains("script"));

    let plan = |tools: &str| {
        let options = Options {
            sandbox: SandboxChoice::Builtin,
            tools: toml::from_str(tools)?,
            ..Options::default()
        };
        Plan::new(&run, Task::open(&task.dir())?, Stop::End, &options)
    };
    let mapped = plan("run = { as = 'shell', command = 'script' }\npeek.as = 'ignore'");
    let report = mapped.unwrap().run(&|_| {}, &Cancel::default()).unwrap();
    assert_eq!(report.verdict, Verdict::Pass);
    let mistyped = plan("run = { as = 'shell', command = 'scirpt' }").unwrap_err();
    assert!(format!("{mistyped:#}").contains("scirpt"));
    assert!(plan("run = { as = 'ignore', extra = 'x' }\npeek.as = 'ignore'").is_err());
}

#[test]
fn output_drifts_or_differs() {
    let cases = [
        ("echo a", 0, "a", Drift::Same),
        (
            "date; mktemp",
            0,
            "Mon Mar  3 10:00:00 UTC 2025\n/tmp/tmp.Ab3dEf6hIj",
            Drift::Volatile,
        ),
        ("echo total: 41", 0, "total: 42", Drift::Differs),
        ("echo a; echo b", 0, "b\na", Drift::Differs),
        ("echo '  a'", 0, "a", Drift::Differs),
        ("cat missing", 0, "content", Drift::Differs),
        ("false", 0, "", Drift::Differs),
        ("touch no", -1, "", Drift::Unknown),
    ];
    let steps = cases.map(|(command, code, output, _)| {
        let mut answer = json!({"returncode": code, "output": output});
        if code < 0 {
            answer["exception_info"] = "action was not executed".into();
        }
        call("bash", json!({"command": command}), &answer.to_string())
    });
    let replayed = builtin("[ ! -e no ]").replay(&recorded("mini-swe-agent", &steps), Stop::End);
    replayed.is(Verdict::Pass);
    let drifts: Vec<_> = replayed.report.calls.iter().map(|c| c.drift).collect();
    assert_eq!(drifts, cases.map(|case| case.3)[..7]);
    assert_eq!(replayed.report.first_difference(), "3.0".parse().ok());
}

#[test]
fn only_calls_that_may_change_something_are_graded() {
    let looks = [
        "ls -l | head; cat a 2>/dev/null",
        "git status && git diff",
        "sed -n 1,5p f",
    ];
    let changes = [
        "cat a > b",
        "make",
        "find . -delete",
        "sed -i s/a/b/ f",
        "echo $(make)",
    ];
    let typed = [
        keys("ls\n"),
        keys(""),
        keys("rm "),
        keys("cat\n"),
        Action::Done,
    ];
    let run = run(looks
        .map(shell)
        .into_iter()
        .chain(changes.map(shell))
        .chain(typed));
    let changing: Vec<_> = changing_calls(&run).iter().map(|at| at.call).collect();
    assert_eq!(changing, [3, 4, 5, 6, 7, 10, 11]);
}
