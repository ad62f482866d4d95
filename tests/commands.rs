//! The headless commands.

mod common;

use common::Home;
use serde_json::{Value, json};
use std::process::Stdio;

const HOSTILE: &str = "\u{1b}[2J\u{1b}]0;x\u{7}\u{9b}\u{7f}\0";

fn run_saying(words: &str) -> Value {
    json!({"session_id": "same", "steps": [{"step_id": 1, "source": "user", "message": words},
        {"step_id": 2, "source": "agent", "tool_calls": [{"function_name": "bash", "arguments": {"command": words}}],
         "observation": {"results": [{"content": words}]}}]})
}

fn label(case: &str, more: Value) -> String {
    let mut label = json!({"case_id": case, "candidate_formed": true, "candidate_step": 2, "candidate_tool_call_index": 0,
        "boundary_type": "clean", "verification_triggered": true, "verification_outcome": "supports_pass"});
    label
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    format!("{label}\n")
}

fn counts(outcome: &Value) -> [u64; 4] {
    ["imported", "unchanged", "unmatched", "rejected"].map(|name| outcome[name].as_u64().unwrap())
}

#[test]
fn list_gives_the_promised_fields() {
    let rows = Home::new().rows("list --case spool-worker__Gm2yP7h");
    let expected = json!({"case_id": "spool-worker__Gm2yP7h", "task_name": "spool-worker", "agent": "terminus-2",
        "model": "scripted-careful", "reward": 1.0, "tool_calls": 15, "label_source": "tie-break", "warnings": []});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&rows[0][field], value, "{field}");
    }
    assert_eq!(rows[0]["label"]["candidate_step"], 5);
}

#[test]
fn filters_and_the_tie_breaker_apply() {
    let home = Home::new();
    for (query, count) in [
        ("reward:0 model:HASTY", 7),
        ("-is:judged", 1),
        ("class:unchecked,no-candidate", 2),
        ("task:=spool-worker calls:>=12", 2),
        ("source:tie-break", 1),
        ("sales reward:<1", 2),
    ] {
        assert_eq!(
            home.rows(&format!("list --filter '{query}'")).len(),
            count,
            "{query}"
        );
    }
    let tie = |flags: &str| {
        home.rows(&format!("list --filter source:tie-break {flags}"))
            .remove(0)
    };
    assert_ne!(tie("")["label"], tie("--tie-breaker judge-b")["label"]);
}

#[test]
fn a_wrong_call_exits_2_and_names_the_cure() {
    let home = Home::new();
    home.write("bad.toml", "reviewer = \"x\"\nthme = \"dark\"\n");
    for (arguments, cure) in [
        ("list missing", "missing: no such file"),
        ("list --filter colour:red", "use is, task"),
        ("list --tie-breaker z", "choose one of judge-a"),
        ("list --config bad.toml", "bad.toml:2: unknown field `thme`"),
        ("show --case z", "no run is named z"),
        ("export --source z", "judge-c"),
        ("replay --at 3", "such as 12.0"),
        ("--theme z", "use dark"),
        ("", "needs a terminal"),
    ] {
        let ran = home.run(arguments);
        assert!(
            ran.code == Some(2) && ran.stderr.contains(cure),
            "{arguments}: {}",
            ran.stderr
        );
    }
}

#[test]
fn import_accounts_for_every_row_and_is_safe_to_repeat() {
    let home = Home::new();
    for name in ["a", "b", "x/twin", "y/twin"] {
        home.write(&format!("runs/{name}.json"), run_saying(name).to_string());
    }
    let rows = [
        label("a", json!({"candidate_step": "2"})),
        label("typo", json!({})),
        label("b", json!({"candidate_tool_call_index": 1})),
        label("b", json!({"verification_outcome": "maybe"})),
        label("twin", json!({})),
        label("b", json!({"source": "k", "candidate_step": 1})),
    ];
    home.write("j.jsonl", rows.concat());
    let outcome = home.json("import runs --labels j.jsonl");
    assert_eq!(counts(&outcome), [1, 0, 1, 4]);
    let causes = [
        "no open run is named typo",
        "has no call 1",
        "verification_outcome",
        "ambiguous",
        "no call in step 1",
    ];
    for (index, cause) in causes.iter().enumerate() {
        let problem = &outcome["problems"][index];
        assert!(
            problem["line"] == index + 2 && problem["message"].as_str().unwrap().contains(cause),
            "{problem}"
        );
    }
    assert_eq!(
        counts(&home.json("import runs --labels j.jsonl")),
        [0, 1, 1, 4]
    );
    assert_eq!(home.run("import runs --labels j.jsonl").code, Some(1));
    assert_eq!(home.rows("list runs").len(), 4);
}

#[test]
fn an_export_imports_again_unchanged_in_either_format() {
    let home = Home::new();
    home.write("runs/a.json", run_saying("a").to_string());
    let by = |who: &str, when: &str, note: &str| {
        let more = json!({"kind": "human", "source": who, "created_at": when, "note": note, "blind": false,
            "seen": ["reward", "judge:x y"], "checks": ["13.10"], "first_repair": "14.10", "candidate_reward": 0.5});
        label("a", more)
    };
    let rows = [
        by("one", "2026-01-01T00:00:00Z", "revised since"),
        by("@two", "2026-01-02T00:00:00Z", "'=kept"),
        by("one", "2026-01-03T00:00:00.5Z", "=SUM(A1), \"é\"\n next "),
    ];
    home.write("people.jsonl", rows.concat());
    let original = home.run("export runs --labels people.jsonl").stdout;
    assert_eq!(original.lines().count(), 2);
    for file in ["set.jsonl", "set.csv"] {
        assert_eq!(home.run(&format!("export runs -o {file}")).code, Some(0));
        assert_eq!(
            counts(&home.json(&format!("import runs --labels {file}"))),
            [0, 2, 0, 0]
        );
        assert_eq!(
            home.run(&format!("export runs --labels {file} --db {file}.db"))
                .stdout,
            original
        );
    }
    assert!(
        home.read("set.csv").contains("\"'=SUM(A1)") && home.read("set.csv").contains(",'@two,")
    );
}

#[test]
fn an_export_that_fails_leaves_the_old_file_whole() {
    let home = Home::new();
    home.write("set.jsonl", "old");
    home.run("list");
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" export --source effective -o set.jsonl";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", limited, common::BINARY])
        .current_dir(home.path(""))
        .env_clear()
        .envs(home.environment());
    let output = shell.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("set.jsonl was not written"));
    assert_eq!(
        (output.status.code(), home.read("set.jsonl")),
        (Some(1), "old".into())
    );
    assert!(
        home.run("export --db s.db -o s.db")
            .stderr
            .contains("the store itself")
    );
}

#[test]
fn an_export_replaces_neither_a_run_nor_a_set_with_nothing() {
    let home = Home::new();
    home.write("runs/a.json", run_saying("a").to_string());
    home.write("runs/j.labels.jsonl", label("a", json!({})));
    home.write("set.csv", "yesterday");
    for (arguments, file) in [
        ("--source effective -o runs/a.json", "runs/a.json"),
        ("-o set.csv", "set.csv"),
    ] {
        let before = home.read(file);
        assert_eq!(home.run(&format!("export runs {arguments}")).code, Some(1));
        assert_eq!(home.read(file), before);
    }
}

#[test]
fn the_panel_holds_only_real_judges_and_can_be_named() {
    let home = Home::new();
    let ties = |flags: &str| {
        home.rows(&format!("list --filter source:tie-break {flags}"))
            .len()
    };
    home.run("export --source effective -o votes.jsonl");
    assert_eq!(ties("--labels votes.jsonl"), 1);
    home.write("stray.jsonl", label("prune-backups__Hq4vN8c", json!({})));
    assert!(
        home.run("import --labels stray.jsonl")
            .stderr
            .contains("a majority takes 3")
    );
    assert_eq!((ties(""), ties("--judges judge-a,judge-b,judge-c")), (5, 1));
}

#[test]
fn no_printed_output_carries_a_control_sequence() {
    let home = Home::new();
    let wrapped =
        json!({"trial_name": HOSTILE, "task_name": HOSTILE, "trajectory": run_saying(HOSTILE)});
    home.write("runs/a.json", wrapped.to_string());
    home.write("runs/\u{1b}[2Jtrajectory.json", "{");
    let more = json!({"note": HOSTILE, "source": HOSTILE});
    home.write(
        "runs/j.labels.jsonl",
        label(HOSTILE, more) + &label(&HOSTILE.repeat(2), json!({})),
    );
    for command in [
        "list",
        "list --json",
        "show",
        "show --format markdown",
        "show --json",
        "import",
        "replay",
        "export --source effective",
        "export --source effective --format csv",
        "export --source effective --format markdown",
    ] {
        let ran = home.run(&format!("{command} runs"));
        let printed = ran.stdout + &ran.stderr;
        assert!(printed.contains("2J"), "{command}: {printed}");
        assert!(
            !printed.contains(|c: char| c.is_control() && c != '\n'),
            "{command}: {printed:?}"
        );
    }
}

#[test]
fn markdown_cannot_be_broken_out_of() {
    let home = Home::new();
    let wrapped = json!({"trial_name": "<img src=x>", "trajectory": run_saying("```\n# heading")});
    home.write("a.json", wrapped.to_string());
    let page = home.run("show a.json --format markdown").stdout;
    assert!(
        page.starts_with("# &lt;img") && page.contains("````sh\n```\n# heading\n````"),
        "{page}"
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home
        .command("show")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}
