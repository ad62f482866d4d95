//! `continue` with scripted teachers in the built-in sandbox, and the training data that comes of it.

mod common;

use common::{
    Home,
    model::{Asked, Model, Response, types},
    repository,
    terminal::Terminal,
};
use serde_json::{Value, json};

/// Its candidate at 5.1 is wrong.
const WRONG: &str = "sales-summary__Fp3xM6a";
/// Its candidate at 4.1 is right.
const RIGHT: &str = "lost-branch__Bw4hS8m";

fn repair() -> String {
    let solution = std::fs::read_to_string(repository(
        "sample-trajectories/tasks/sales-summary/solution/solve.sh",
    ))
    .unwrap();
    format!("bash <<'END'\n{solution}END\n")
}

/// Takes its turns in order, and says done once they have run out.
fn teacher(turns: Vec<(String, bool)>) -> Model {
    Model::start(move |asked| {
        let taken = asked
            .turns()
            .iter()
            .filter(|turn| turn.contains("TEACHER"))
            .count();
        turns
            .get(taken)
            .map_or_else(|| types("", true), |(keys, done)| types(keys, *done))
    })
}

fn checks_then_repairs() -> Model {
    teacher(vec![
        ("cat /app/summary.csv; ls /tests\n".into(), false),
        (repair(), false),
    ])
}

fn teach(home: &Home, case: &str, model: &Model, flags: &str) -> Value {
    home.json(&format!(
        "continue --case {case} -o out --base-url {} --model big {flags}",
        model.url
    ))[0]
        .take()
}

fn lines(home: &Home, arguments: &str) -> Vec<Value> {
    home.run(arguments)
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn weights(line: &Value) -> String {
    line["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| {
            message
                .get("weight")
                .map_or("-".to_owned(), Value::to_string)
        })
        .collect()
}

#[test]
fn a_wrong_candidate_is_repaired_and_kept() {
    let (home, model) = (Home::new(), checks_then_repairs());
    let row = teach(&home, WRONG, &model, "");
    assert_eq!(
        (&row["verdict"], &row["ending"], &row["turns"]),
        (&json!("pass"), &json!("done"), &json!(3))
    );
    let asked = model.asked();
    let (first, second) = (asked[0].body.to_string(), asked[1].turns().pop().unwrap());
    assert!(
        first.contains("bash /tmp/summarise.sh")
            && first.contains("Never weaken")
            && !first.contains("cat summary.csv")
    );
    assert!(
        second.contains("region,orders,revenue") && second.contains("cannot access '/tests'"),
        "{second}"
    );

    let sft = lines(&home, "export out --format sft");
    assert_eq!(weights(&sft[0]), "-0-0-0-0-1-1-1");
    assert!(!sft[0].to_string().contains("Never weaken"));
    let trl = lines(&home, "export out --format trl");
    assert_eq!(
        trl.iter()
            .map(|line| line["prompt"].as_array().unwrap().len())
            .collect::<Vec<_>>(),
        [9, 11, 13]
    );
    assert_eq!(
        trl[1]["completion"],
        json!([{"role": "assistant", "content": sft[0]["messages"][11]["content"]}])
    );
    assert_eq!(sft[0]["messages"][10]["content"], second);

    assert_eq!(home.rows("replay out --at end")[0]["verdict"], "pass");
    let again = teach(&home, WRONG, &model, "");
    assert_eq!(
        (&again["trial"], &again["cached"]),
        (&row["trial"], &json!(true))
    );
    assert_eq!(model.asked().len(), 3);
    home.run("tag out --add exclude");
    assert!(
        home.run("export out --format sft")
            .stderr
            .contains("a reviewer excluded them")
    );
}

#[test]
fn a_right_candidate_is_checked_and_kept_and_a_failed_repair_is_dropped() {
    let (home, model) = (
        Home::new(),
        teacher(vec![("git log --oneline -3 | cat\n".into(), false)]),
    );
    assert_eq!(
        [RIGHT, WRONG].map(|case| teach(&home, case, &model, "")["verdict"].take()),
        ["pass", "fail"]
    );
    let summary = home.json("export out --format sft -o data.jsonl");
    assert!(
        summary["kept"][0]
            .as_str()
            .unwrap()
            .starts_with("lost-branch")
            && summary["dropped"]["failed"][0]
                .as_str()
                .unwrap()
                .starts_with("sales")
    );

    let baseline = lines(&home, "export --format sft --method ftd --match out");
    assert!(
        baseline.len() == 1
            && !weights(&baseline[0]).contains('0')
            && baseline[0].to_string().contains("git")
    );
    assert_eq!(lines(&home, "export --format sft --method ftd").len(), 7);
}

#[test]
fn a_false_done_is_turned_back_by_the_gate() {
    let gate = r#"--gate "grep -qs . /app/checked || { echo NOT YET; exit 3; }""#;
    let (home, model) = (
        Home::new(),
        teacher(vec![
            (String::new(), true),
            (repair() + "echo yes > /app/checked\n", true),
        ]),
    );
    let row = teach(&home, WRONG, &model, gate);
    assert_eq!(
        (&row["verdict"], &row["gate_returns"], &row["gated"]),
        (&json!("pass"), &json!(1), &json!(true))
    );
    assert_eq!(
        model.asked()[1]
            .turns()
            .pop()
            .unwrap()
            .split_once("exited with 3, and printed:\n\n")
            .unwrap()
            .1,
        "NOT YET\n"
    );
    assert_eq!(
        ["", "--include-gated"].map(|flag| lines(
            &home,
            &format!("export out --format sft {flag}")
        )
        .len()),
        [0, 1]
    );
    let stubborn = teach(
        &Home::new(),
        WRONG,
        &teacher(Vec::new()),
        &format!("{gate} --max-gate-returns 2"),
    );
    assert_eq!(
        (&stubborn["ending"], &stubborn["turns"]),
        (&json!("gate_limit"), &json!(3))
    );
}

#[test]
fn a_cut_step_loses_its_later_calls_and_gets_the_replayed_output() {
    let (home, model) = (Home::new(), teacher(Vec::new()));
    teach(&home, "sales-summary__Ku7eZ2g", &model, "--at 4.0");
    let asked = model.asked();
    let [.., reply, observation] = asked[0].turns()[..] else {
        panic!()
    };
    assert_eq!(
        serde_json::from_str::<Value>(reply).unwrap()["commands"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert!(
        observation.contains("# cat summary.csv\nregion,orders,revenue")
            && !observation.contains("summary:"),
        "{observation}"
    );
}

#[test]
fn each_limit_ends_the_teachers_work_and_unreadable_replies_are_not_learnt() {
    let endless = Model::start(|asked| {
        if asked.turns().last().unwrap().contains("Never weaken") {
            Response::Says("Sure!".into())
        } else {
            types("true\n", false)
        }
    });
    for (flags, ending, turns) in [
        ("--max-turns 2", "turn_limit", 2),
        ("--max-seconds 0", "time_limit", 0),
        (
            "--max-cost 0.0025 --input-price 1 --output-price 0",
            "cost_limit",
            3,
        ),
    ] {
        let home = Home::new();
        let row = teach(&home, RIGHT, &endless, flags);
        assert_eq!(
            (&row["ending"], &row["turns"]),
            (&json!(ending), &json!(turns))
        );
        assert!(
            turns == 0
                || home
                    .run("export out --format sft")
                    .stderr
                    .contains("met a limit")
        );
        assert!(
            turns != 2 || weights(&lines(&home, "export out --format sft")[0]).ends_with("0-0-1")
        );
    }
}

#[test]
fn a_teacher_that_cannot_be_asked_leaves_no_trial() {
    let (home, model) = (
        Home::new(),
        Model::start(|_| Response::Status(401, "", "no".into())),
    );
    let ran = home.run(&format!(
        "continue --case {WRONG} -o out --base-url {} --model big",
        model.url
    ));
    assert!(
        ran.code == Some(1)
            && ran.stderr.contains("OPENAI_API_KEY")
            && home.rows("list out").is_empty(),
        "{}",
        ran.stderr
    );
}

fn shell_student(home: &Home) {
    home.write(
        "tasks/greet/task.toml",
        "# canary GUID 00000000-0000-0000-0000-000000000000\n[metadata]\nportable = true\n",
    );
    home.write("tasks/greet/instruction.md", "Write hello to /app/out.txt.");
    home.write(
        "tasks/greet/environment/Dockerfile",
        "FROM debian:bookworm-slim\nWORKDIR /app\n",
    );
    home.write(
        "tasks/greet/tests/test.sh",
        "#!/bin/bash\ngrep -cx hello /app/out.txt > /logs/verifier/reward.txt\n",
    );
    let call = |id, command| json!({"tool_call_id": id, "function_name": "Bash", "arguments": {"command": command}});
    let results = json!([{"source_call_id": "a", "content": "RECORDED"}, {"source_call_id": "b", "content": "LATER"}]);
    let step = json!({"source": "agent", "tool_calls": [call("a", "echo helo > /app/out.txt; echo REPLAYED"), call("b", "echo LATER")], "observation": {"results": results}});
    let steps = json!([{"source": "user", "message": "Write hello to /app/out.txt."}, step]);
    home.write(
        "runs/s.json",
        json!({"trial_name": "s", "task_name": "greet", "trajectory": {"steps": steps}})
            .to_string(),
    );
}

fn uses_the_shell_tool(asked: &Asked) -> Response {
    let (command, is_anthropic) = (
        json!({"command": "cat out.txt; echo hello > out.txt; exit 4"}),
        asked.head.contains("/messages"),
    );
    match asked.body.to_string().contains("exit code 4") {
        true => Response::Says("It is right now.".into()),
        false if is_anthropic => Response::Body(
            json!({"content": [{"type": "tool_use", "id": "x", "name": "Bash", "input": command}]}),
        ),
        false => Response::Body(
            json!({"choices": [{"message": {"tool_calls": [{"id": "x", "function": {"name": "Bash", "arguments": command.to_string()}}]}}]}),
        ),
    }
}

#[test]
fn a_student_with_a_shell_tool_is_continued_with_that_tool_in_both_protocols() {
    for protocol in ["openai", "anthropic"] {
        let (home, model) = (Home::new(), Model::start(uses_the_shell_tool));
        shell_student(&home);
        assert_eq!(
            teach(&home, "s", &model, &format!("runs --protocol {protocol}"))["verdict"],
            "pass"
        );
        let first = model.asked()[0].body.to_string();
        assert!(
            first.contains(r#"REPLAYED\n"#)
                && !first.contains("RECORDED")
                && !first.contains("LATER")
                && first.contains("\"tools\""),
            "{first}"
        );
        let export = home.run("export out --format sft");
        let line: Value = serde_json::from_str(&export.stdout).unwrap();
        assert_eq!(
            (weights(&line), &line["messages"][4]["tool_call_id"]),
            (
                "-0-1-1".to_owned(),
                &line["messages"][3]["tool_calls"][0]["id"]
            )
        );
        assert!(export.stderr.contains("canary"));
    }
}

#[test]
fn the_interface_streams_the_teacher_and_puts_the_new_run_beside_the_students() {
    let (home, model) = (Home::new(), checks_then_repairs());
    home.write(
        "config.toml",
        format!("[teacher]\nbase_url = '{}'\nmodel = 'big'", model.url),
    );
    let mut terminal = Terminal::start(&home, &format!("--case {WRONG} --config config.toml"));
    terminal
        .wait_for("Calls")
        .wait_for("boundary")
        .press("U")
        .wait_for("up to 30 turns")
        .press("\r")
        .wait_for("Teacher from 5.1");
    terminal
        .wait_for("1 of 1 pass")
        .wait_for("PASS  reward 1")
        .press("|")
        .wait_for("big takes over")
        .wait_for("scripted-careful+b");
}

#[test]
#[ignore = "needs Harbor"]
fn harbor_accepts_the_trials() {
    let home = Home::new();
    teach(&home, WRONG, &checks_then_repairs(), "");
    shell_student(&home);
    teach(
        &home,
        "s",
        &Model::start(uses_the_shell_tool),
        "runs --gate true",
    );
    let bin = std::env::var("TRAJLENS_HARBOR_BIN")
        .expect("TRAJLENS_HARBOR_BIN names the folder of Harbor's Python");
    let check = std::process::Command::new(format!("{bin}/python"))
        .arg(repository("tests/conformance/check_job.py"))
        .arg(home.path("out"))
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&check.stdout).trim(),
        "2 valid, 2 listed",
        "{}",
        String::from_utf8_lossy(&check.stderr)
    );
}

#[test]
fn the_teacher_sees_the_end_of_a_command_that_outlasted_the_students_wait() {
    let model = teacher(Vec::new());
    teach(&Home::new(), "support-bundle__Ct8uE3r", &model, "");
    assert!(model.asked()[0].turns().pop().unwrap().contains("sealed"));
}

#[test]
fn a_cut_off_reply_is_not_learnt_and_every_tool_that_is_called_is_declared() {
    let model = Model::start(|asked| match asked.body.to_string() {
        body if !body.contains("check the fi") => Response::CutOff("Let me check the fi".into()),
        body if !body.contains("Done.") => {
            let write = json!({"name": "Write", "arguments": r#"{"file_path": "/app/out.txt", "content": "hello"}"#});
            Response::Body(
                json!({"choices": [{"message": {"tool_calls": [{"id": "x", "function": write}]}}]}),
            )
        }
        _ => Response::Says("Mended.".into()),
    });
    let home = Home::new();
    shell_student(&home);
    teach(&home, "s", &model, "runs");
    let line = &lines(&home, "export out --format sft")[0];
    assert_eq!(
        (weights(line), &line["tools"][1]["function"]["name"]),
        ("-0-0-1-1".to_owned(), &json!("Write"))
    );
    assert_eq!(home.rows("list runs out --blind").len(), 1);
    assert_eq!(
        home.run(&format!(
            "continue runs -o runs --base-url {} --model big",
            model.url
        ))
        .code,
        Some(2)
    );
}

#[test]
fn a_run_that_met_a_limit_goes_further_once_the_limit_is_raised() {
    let (home, model) = (Home::new(), checks_then_repairs());
    assert_eq!(
        ["--max-turns 1", ""].map(|flags| teach(&home, WRONG, &model, flags)["verdict"].take()),
        ["fail", "pass"]
    );
    assert_eq!((model.asked().len(), home.rows("list out").len()), (3, 1));
}
