//! Each agent's own format, and that the same deed looks the same in all of them.

use super::*;
use std::io::Write;

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

pub fn found(name: &str, content: impl AsRef<[u8]>) -> Vec<Recording> {
    let folder = Folder::new();
    Source::found(&folder.write(name, content)).unwrap().read()
}

fn claude(kind: &str, id: &str, content: Value) -> Value {
    json!({"type": kind, "sessionId": "s1", "message": {"role": kind, "id": id, "model": "m",
        "content": content, "usage": {"input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": 2}}})
}

pub fn claude_log() -> String {
    let call =
        json!([{"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "make"}}]);
    let result = json!([{"type": "tool_result", "tool_use_id": "c", "is_error": true, "content": "Exit code 2\nno rule"}]);
    lines(&[
        json!({"type": "queue-operation", "sessionId": "s1"}),
        claude("user", "", json!("Build it.")),
        claude(
            "assistant",
            "m1",
            json!([{"type": "thinking", "thinking": "Hm."}]),
        ),
        claude("assistant", "m1", call),
        claude("user", "", result),
    ])
}

fn codex_log(wrapped: bool, output: &str) -> String {
    let user = |text| json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
    let items = [
        user("Build it."),
        user("<environment_context></environment_context>"),
        json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}),
        json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": r#"{"command": ["bash", "-lc", "make"]}"#}),
        json!({"type": "function_call_output", "call_id": "c", "output": output}),
    ];
    match wrapped {
        true => lines(&items.map(|item| json!({"type": "response_item", "payload": item}))),
        false => {
            lines(&[json!({"id": "s", "timestamp": "t", "instructions": null})]) + &lines(&items)
        }
    }
}

pub fn openai_messages() -> Value {
    json!([{"role": "user", "content": "Build it."},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": r#"{"command": "make"}"#}}]},
        {"role": "tool", "tool_call_id": "c", "content": "<returncode>2</returncode>\n<output>\nno rule</output>"}])
}

fn inspect_sample(epoch: u32, score: &str) -> Value {
    json!({"id": 7, "epoch": epoch, "scores": {"match": {"value": score}}, "attachments": {"k": "Build it."},
        "model_usage": {"m": {"input_tokens": 5, "output_tokens": 1}},
        "messages": [{"role": "user", "content": "attachment://k"},
            {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "bash", "arguments": {"cmd": "make"}}]},
            {"role": "tool", "tool_call_id": "c", "content": "no rule"}]})
}

fn inspect_log() -> Value {
    json!({"eval": {"task": "build", "eval_id": "abcdefghij", "model": "m"}, "plan": {"steps": []},
        "samples": [inspect_sample(1, "C"), inspect_sample(2, "I")]})
}

pub fn archive(members: &[(&str, String)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let methods = [
        zip::CompressionMethod::Deflated,
        zip::CompressionMethod::Zstd,
    ];
    for ((name, content), method) in members.iter().zip(methods.iter().cycle()) {
        let options = zip::write::SimpleFileOptions::default().compression_method(*method);
        writer.start_file(*name, options).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn inspect_archive() -> Vec<u8> {
    archive(&[
        ("_journal/start.json", inspect_log().to_string()),
        ("samples/7_epoch_2.json", inspect_sample(2, "I").to_string()),
        ("samples/7_epoch_1.json", inspect_sample(1, "C").to_string()),
    ])
}

/// One run in every format: told to build, the agent runs `make`, which prints "no rule".
/// Each comes with the agent's name, and whether the format keeps the exit code.
pub fn samples() -> Vec<(&'static str, bool, Vec<u8>)> {
    let fenced = "Go.\n```bash\nmake\n```";
    let tagged = "<returncode>2</returncode>\n<output>\nno rule</output>";
    let as_text = |agent, reply, output| {
        json!({"agent": {"name": agent}, "steps": [{"source": "user", "message": "Build it."},
        {"source": "agent", "message": reply, "observation": {"results": [{"content": output}]}}]})
    };
    let events = json!([{"id": 1, "source": "user", "action": "message", "args": {"content": "Build it."}},
        {"id": 2, "source": "agent", "action": "run", "args": {"command": "make"}},
        {"id": 3, "source": "agent", "observation": "run", "cause": 2, "content": "no rule", "extras": {"metadata": {"exit_code": 2}}}]);
    let documents = [
        (
            "mini-swe-agent",
            true,
            json!({"trajectory_format": "mini-swe-agent-1.1", "messages": openai_messages()}),
        ),
        (
            "mini-swe-agent",
            true,
            json!([{"role": "user", "content": "Build it."}, {"role": "assistant", "content": fenced}, {"role": "user", "content": tagged}]),
        ),
        (
            "mini-swe-agent",
            true,
            as_text("mini-swe-agent", fenced, tagged),
        ),
        (
            "openhands",
            true,
            as_text(
                "openhands",
                "<function=execute_bash>\n<parameter=command>make</parameter>\n",
                "no rule\n[Command finished with exit code 2]",
            ),
        ),
        (
            "openhands",
            true,
            json!({"instance_id": "i", "history": events}),
        ),
        ("openhands", true, events),
        (
            "swe-agent",
            false,
            json!({"history": [{"role": "user", "content": "Demo.", "is_demo": true}, {"role": "user", "content": "Build it."}],
            "trajectory": [{"thought": "Go.", "action": "make", "observation": "no rule"}]}),
        ),
        ("inspect", false, inspect_log()),
        (
            "chat",
            false,
            json!({"system": "Be brief.", "messages": [{"role": "user", "content": "Build it."},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "bash", "input": {"command": "make"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "no rule"}]}]}]}),
        ),
    ];
    let logs = [
        ("claude-code", claude_log()),
        (
            "claude-code",
            format!(
                "[warn] slow\n{}",
                claude_log().replace("sessionId", "session_id")
            ),
        ),
        (
            "codex",
            codex_log(false, r#"{"output":"no rule","metadata":{"exit_code":2}}"#),
        ),
        (
            "codex",
            codex_log(true, "Exit code: 2\nWall time: 1 seconds\nOutput:\nno rule"),
        ),
        (
            "codex",
            codex_log(
                true,
                "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nno rule",
            ),
        ),
    ];
    let documents =
        documents.map(|(agent, coded, document)| (agent, coded, format!("{document:#}").into()));
    let logs = logs.map(|(agent, log)| (agent, true, log.into()));
    documents
        .into_iter()
        .chain(logs)
        .chain([("inspect", false, inspect_archive())])
        .collect()
}

#[test]
fn every_format_gives_the_same_run_plain_or_compressed() {
    for (index, (agent, has_code, bytes)) in samples().into_iter().enumerate() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(&bytes).unwrap();
        let forms = [
            ("a.json.gz", gzip.finish().unwrap()),
            ("a.jsonl.zst", zstd::encode_all(&bytes[..], 1).unwrap()),
            ("a.json", bytes),
        ];
        for (name, bytes) in forms {
            let Recording { info, trajectory } = found(name, bytes).remove(0);
            let about = format!("sample {index} as {name}: {trajectory:?}");
            assert_eq!(info.agent.as_deref(), Some(agent), "{about}");
            assert_eq!(
                trajectory.instruction.as_deref(),
                Some("Build it."),
                "{about}"
            );
            assert!(
                trajectory.warnings.is_empty() && trajectory.calls().count() == 1,
                "{about}"
            );
            let (_, call) = trajectory.calls().next().unwrap();
            let output = call.output.as_ref().unwrap();
            assert_eq!(
                (
                    call.action.script(),
                    &*output.text,
                    output.exit_code,
                    output.failed
                ),
                (Some("make"), "no rule", has_code.then_some(2), false),
                "{about}"
            );
        }
    }
}

#[test]
fn a_message_split_over_lines_is_one_step_and_counts_once() {
    let Recording { info, trajectory } = found("log.jsonl", claude_log()).remove(0);
    assert_eq!((&*info.case_id, trajectory.steps.len()), ("s1", 2));
    assert_eq!(trajectory.steps[1].reasoning, "Hm.");
    assert_eq!(trajectory.usage.input_tokens, Some(10));
}

#[test]
fn a_subagents_log_is_part_of_its_session_and_no_row() {
    let task = json!([{"type": "tool_use", "id": "t", "name": "Task", "input": {"description": "Builder", "prompt": "Build it."}}]);
    let mut result = claude(
        "user",
        "",
        json!([{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]),
    );
    result["toolUseResult"] = json!({"agentId": "a1"});
    let parent = lines(&[claude("assistant", "m", task), result]);
    assert!(found("s1.jsonl", &parent)[0].trajectory.warnings[0].contains("agent-a1.jsonl"));
    for place in ["agent-a1.jsonl", "s1/subagents/agent-a1.jsonl"] {
        let folder = Folder::new();
        let log = folder.write(place, claude_log());
        assert!(Source::found(&log).is_none_or(|source| source.read().is_empty()));
        let run = read_named(folder.write("s1.jsonl", &parent)).trajectory;
        let subagent = &run.steps[0].subagents[0];
        assert_eq!((&*subagent.name, run.warnings.len()), ("Builder", 0));
        assert_eq!(headlines(&subagent.trajectory), ["2.0 make"]);
    }
}

#[test]
fn inspect_gives_a_run_for_each_sample_and_epoch() {
    for bytes in [inspect_archive(), inspect_log().to_string().into()] {
        let runs = found("log.eval", bytes).into_iter();
        let runs: Vec<_> = runs
            .map(|run| (run.info.case_id, run.info.reward))
            .collect();
        let run = |epoch, reward| (format!("build-7__abcdefg-{epoch}"), Reward::new(reward));
        assert_eq!(runs, [run(1, 1.0), run(2, 0.0)]);
    }
}

#[test]
fn editors_run_from_the_shell_are_edits() {
    let patch = |path| format!("*** Begin Patch\n*** Delete File: {path}\n*** End Patch\n");
    let shell =
        |command: Value| tools::action("shell", &json!({"command": command, "workdir": "/app"}));
    let heredoc = format!("apply_patch <<'EOF'\n{}EOF\n", patch("a"));
    let direct = |path| tools::action("apply_patch", &json!({"input": patch(path)}));
    assert_eq!(shell(json!(heredoc)), direct("/app/a"));
    assert_eq!(shell(json!(["apply_patch", patch("a")])), direct("/app/a"));
    assert_eq!(
        shell(json!(format!("cd src && {heredoc}"))),
        direct("/app/src/a")
    );
    assert!(matches!(
        shell(json!(format!("{heredoc}make"))),
        Action::Shell(_)
    ));

    let swe = |action| tools::action("swe_agent_action", &json!({"raw_action": action}));
    let edit = tools::action(
        "Edit",
        &json!({"file_path": "a", "old_string": "x;\ny", "new_string": ""}),
    );
    assert_eq!(
        swe("str_replace_editor str_replace a --old_str 'x;\ny' --new_str ''"),
        edit
    );
    assert_eq!(swe("submit\n"), Action::Done);
    assert!(matches!(swe("open a && rm b"), Action::Shell(_)));
}

#[test]
fn a_rejected_call_has_failed_and_a_command_that_prints_an_error_has_not() {
    let failed = |call: Value, content: &str| {
        let step =
            json!({"tool_calls": [call], "observation": {"results": [{"content": content}]}});
        read(json!({"steps": [step]})).steps[0].calls[0]
            .output
            .as_ref()
            .unwrap()
            .failed
    };
    let write = json!({"name": "Write", "arguments": {"path": "a", "content": ""}});
    assert!(failed(write.clone(), "ERROR:\nno such folder") && !failed(write, "Written."));
    assert!(failed(bash("a", "rm x"), "exec command rejected by user"));
    assert!(!failed(bash("a", "make"), "ERROR: no rule"));
}
