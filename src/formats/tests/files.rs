//! Files as containers: many runs in one, trials with native logs, damage and limits.

use super::{agents::*, *};
use crate::testing::seeded;
use proptest::{prelude::*, sample::Index};

#[test]
fn each_line_is_a_run_that_can_be_read_alone() {
    let chat = json!({"messages": openai_messages(), "reward": 1});
    let atif = json!({"trial_name": "t__1", "trajectory": {"steps": [{"step_id": 1}]}});
    let text = format!(
        "{{\"header\": 1}}\n{chat}\nplain text\n{{\"broken\": }}\n{atif}\n{{\"messages\": ["
    );
    let folder = Folder::new();
    let source = Source::found(&folder.write("set.jsonl", text)).unwrap();
    let runs = source.read();
    let names: Vec<_> = runs.iter().map(|run| &run.info.case_id).collect();
    assert_eq!(names, ["set#1", "set#2", "t__1"]);
    assert!(runs[1].info.unreadable && runs[1].trajectory.warnings[0].contains("line 4"));
    for (part, run) in runs.iter().enumerate() {
        let alone = source.read_part(part).unwrap();
        assert_eq!(
            (&alone.info, alone.trajectory.id),
            (&run.info, run.trajectory.id)
        );
    }
    assert!(source.read_part(3).is_none());
}

#[test]
fn a_half_written_line_is_no_error_and_a_half_written_document_is_cut_short() {
    let run = found("a.jsonl", claude_log() + r#"{"type": "assi"#).remove(0);
    assert!(run.trajectory.warnings.is_empty() && !run.info.unreadable);
    let whole = format!("{:#}", openai_messages());
    let packed = zstd::encode_all(whole.as_bytes(), 1).unwrap();
    for cut in [
        &whole.as_bytes()[..whole.len() - 9],
        &packed[..packed.len() - 9],
        b"",
    ] {
        let info = found("a.traj.json", cut).remove(0).info;
        assert!(info.unreadable && info.cut_short);
    }
    let info = found("a.json", whole.replace("null", "nil")).remove(0).info;
    assert!(info.unreadable && !info.cut_short);
}

#[test]
fn counts_and_extensions_may_be_spelled_otherwise() {
    let usage = json!({"prompt_tokens": 12.0, "completion_tokens": "3"});
    let document = json!({"messages": [{"role": "user", "content": "Hi."}], "usage": usage});
    let Recording { info, trajectory } = found("Run.JSON", document.to_string()).remove(0);
    let usage = trajectory.usage;
    assert_eq!(
        (&*info.case_id, usage.input_tokens, usage.output_tokens),
        ("Run", Some(12), Some(3))
    );
}

#[test]
fn unrelated_files_are_passed_over() {
    for text in [
        r#"{"steps": [{"action": "checkout"}]}"#,
        "{\"case_id\": \"a\"}\n{\"case_id\": \"b\"}\n",
        r#"[{"role": "admin"}, 1]"#,
        r#"{"role": // a comment"#,
        "",
    ] {
        assert!(found("other.json", text).is_empty(), "{text}");
    }
}

#[test]
fn a_trial_uses_its_native_log_only_when_it_has_no_atif() {
    let folder = Folder::new();
    folder.write("t/config.json", r#"{"trial_name": "t__1"}"#);
    let source = Source::trial(&folder.path("t")).unwrap();
    for place in ["claude-code.txt", "sessions/projects/-app/s1.jsonl"] {
        let log = folder.write(&format!("t/agent/{place}"), claude_log());
        assert_eq!(headlines(&source.read()[0].trajectory), ["2.0 make"]);
        assert_eq!(source.files(), [log]);
    }
    let atif = json!({"steps": [{"tool_calls": [bash("a", "ls")]}]}).to_string();
    folder.write(
        "t/agent/trajectory.json.zst",
        zstd::encode_all(atif.as_bytes(), 1).unwrap(),
    );
    assert_eq!(headlines(&source.read()[0].trajectory), ["1.0 ls"]);
}

#[test]
fn the_steps_of_a_trial_are_named_and_in_the_order_that_they_ran() {
    let folder = Folder::new();
    let result =
        json!({"trial_name": "t", "step_results": [{"step_name": "plan"}, {"step_name": "build"}]});
    folder.write("t/result.json", result.to_string());
    folder.write("t/steps/plan/agent/trajectory.json", r#"{"steps": [{}]}"#);
    folder.write("t/steps/build/agent/claude-code.txt", claude_log());
    let run = Source::trial(&folder.path("t"))
        .unwrap()
        .read()
        .remove(0)
        .trajectory;
    let headings: Vec<_> = run
        .steps
        .iter()
        .map(|step| step.heading.as_deref())
        .collect();
    assert_eq!(headings, [Some("plan"), Some("build"), None]);
}

#[test]
fn odd_bytes_long_lines_and_backward_times_load() {
    let long = "x".repeat(250_000);
    let text = format!(
        r#"{{"steps": [{{"timestamp": "2026-01-02T00:00:00Z", "message": "?\u0000\u001b[1m\r漢{long}"}},
        {{"timestamp": "2026-01-01T00:00:00Z", "message": ""}}]}}"#
    );
    let bytes: Vec<u8> = text
        .bytes()
        .map(|b| if b == b'?' { 0xff } else { b })
        .collect();
    let run = found("trajectory.json", bytes).remove(0).trajectory;
    assert!(run.steps[0].message.starts_with('\u{fffd}') && run.steps[0].message.ends_with(&long));
    assert_eq!((run.steps.len(), run.warnings.len()), (2, 0));
}

#[test]
fn bombs_deep_nesting_and_fifos_are_refused_with_the_reason() {
    let reason = |name, bytes: Vec<u8>| found(name, bytes).remove(0).trajectory.warnings.remove(0);
    let bomb = zstd::encode_all(&vec![b' '; 1 << 20][..], 1)
        .unwrap()
        .repeat(200);
    assert!(reason("trajectory.json.zst", bomb).contains("500 times"));
    let bomb = archive(&[
        ("header.json", "{}".into()),
        ("samples/1.json", " ".repeat(129 << 20)),
    ]);
    assert!(reason("a.eval", bomb).contains("500 times"));
    let deep = format!(r#"{{"steps": [{{"message": {}"#, "[".repeat(100_000));
    assert!(reason("trajectory.json", deep.into()).contains("127 levels"));

    let folder = Folder::new();
    let (fifo, huge) = (folder.path("fifo"), folder.write("huge", ""));
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&fifo)
            .status()
            .unwrap()
            .success()
    );
    assert!(read_named(fifo).trajectory.warnings[0].contains("not a regular file"));
    std::fs::File::create(&huge)
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    assert!(read_named(huge).trajectory.warnings[0].contains("2 GiB"));
}

/// Puts the value in place of the node at this position, counted depth first.
fn replace_node(node: &mut Value, position: &mut usize, value: &Value) {
    *position = position.wrapping_sub(1);
    match node {
        _ if *position == 0 => *node = value.clone(),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|v| replace_node(v, position, value)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|v| replace_node(v, position, value)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_files_never_panic(
        sample: Index,
        changes in prop::collection::vec(any::<(Index, u8)>(), 0..4),
        end: Option<Index>,
    ) {
        let mut bytes = sample.get(&samples()).2.clone();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(end.map_or(usize::MAX, |end| end.index(bytes.len())));
        found("a.traj", bytes);
    }

    #[test]
    fn values_of_the_wrong_type_never_panic(sample: Index, mut position in 1..40usize, value: Index) {
        let values = [json!(null), json!(u64::MAX), json!("é"), json!([[]]), json!({}), json!(true)];
        let bytes = sample.get(&samples()).2.clone();
        let stream = serde_json::Deserializer::from_slice(&bytes).into_iter();
        let mut records: Vec<Value> = stream.map_while(Result::ok).collect();
        for record in &mut records {
            replace_node(record, &mut position, value.get(&values));
        }
        found("a.traj", lines(&records));
    }
}
