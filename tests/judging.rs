//! LLM judges, against a server that misbehaves and against a real one.

mod common;

use common::{
    Home,
    model::{Model, Response, label},
    terminal::Terminal,
};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
    process::Stdio,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

/// Runs `r0`, `r1` and so on, one a line, each with calls at 2.0 and 3.0.
fn runs(home: &Home, count: usize, output: &str) {
    let run = |number: usize| {
        let call = |command: String| {
            json!({"source": "agent", "tool_calls": [{"name": "bash", "arguments": {"command": command}}],
            "observation": {"results": [{"content": output}]}})
        };
        let steps = json!([{"source": "user", "message": "Write out.txt"}, call(format!("echo <{number}> > out.txt")), call("cat out.txt".into())]);
        format!(
            "{}\n",
            json!({"trial_name": format!("r{number}"), "task_name": format!("t{number}"), "reward": 0.4242, "trajectory": {"steps": steps}})
        )
    };
    home.write("runs/all.jsonl", (0..count).map(run).collect::<String>());
}

fn judge(model: &Model, flags: &str) -> String {
    format!("judge runs --base-url {} --model m {flags}", model.url)
}

#[test]
fn both_protocols_send_the_run_without_its_reward_and_pay_once() {
    for (protocol, variable, header, schema) in [
        (
            "openai",
            "OPENAI_API_KEY",
            "authorization: bearer sk-secret",
            "/response_format/json_schema/schema",
        ),
        (
            "anthropic",
            "ANTHROPIC_API_KEY",
            "x-api-key: sk-secret",
            "/output_config/format/schema",
        ),
    ] {
        let (home, model) = (Home::new(), Model::start(|_| label(2, "supports_pass")));
        runs(&home, 2, "");
        let command = judge(
            &model,
            &format!("--protocol {protocol} --input-price 1 --output-price 10"),
        );
        assert_eq!(home.json(&format!("{command} --dry-run"))["requests"], 2);
        assert!(model.asked().is_empty());
        let output = home
            .command(&command)
            .env(variable, "sk-secret")
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("2000 tokens in, 200 out, $0.0040")
        );
        let asked = model.asked().remove(0);
        assert!(asked.head.contains(header) && asked.body.pointer(schema).is_some());
        assert!(asked.turns()[0].contains("CALL 3.0") && !asked.body.to_string().contains("4242"));
        assert_eq!(
            (&home.json(&command)["reused"], model.asked().len()),
            (&json!(2), 2)
        );
        assert_eq!(home.rows("list runs")[0]["label_source"], "vote");
        let store = std::fs::read(home.path("store.db")).unwrap();
        assert!(!String::from_utf8_lossy(&store).contains("sk-secret"));
    }
}

#[test]
fn a_faulty_answer_is_asked_for_once_more_and_is_then_no_vote() {
    let home = Home::new();
    runs(&home, 1, "");
    let good = Model::start(|asked| {
        label(
            if asked.turns().len() == 1 { 9 } else { 2 },
            "supports_pass",
        )
    });
    assert_eq!(home.json(&judge(&good, ""))["labelled"], 1);
    assert!(good.asked()[1].turns()[2].contains("the run has no step 9"));
    let bad = Model::start(|_| Response::Says("I would rather not.".into()));
    assert_eq!(
        home.json(&judge(&bad, ""))["results"][0]["raw_reply"],
        "I would rather not."
    );
    assert_eq!(
        (
            bad.asked().len(),
            &home.rows("list runs")[0]["label_source"]
        ),
        (2, &json!("rules"))
    );
}

#[test]
fn a_bad_key_stops_at_once_and_is_never_shown() {
    let (home, model) = (
        Home::new(),
        Model::start(|_| Response::Status(401, "", "bad key sk-secret".into())),
    );
    runs(&home, 30, "");
    let output = home
        .command(&judge(&model, "-j 2"))
        .env("OPENAI_API_KEY", "sk-secret")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        said.contains("check the key in OPENAI_API_KEY") && !said.contains("sk-secret"),
        "{said}"
    );
    assert!(output.status.code() == Some(1) && model.asked().len() <= 2);
}

#[test]
fn the_budget_is_never_passed() {
    let (home, model) = (Home::new(), Model::start(|_| label(2, "supports_pass")));
    runs(&home, 30, "");
    assert_eq!(home.run(&judge(&model, "--budget 1")).code, Some(2));
    let summary = home.json(&judge(
        &model,
        "--input-price 1000 --output-price 0 --budget 10",
    ));
    assert!(
        (5..=10).contains(&model.asked().len())
            && summary["stopped"].as_str().unwrap().contains("budget"),
        "{summary}"
    );
    assert_eq!(summary["labelled"], model.asked().len());
}

#[test]
fn a_request_is_reworded_and_shortened_until_the_server_takes_it() {
    let refuse = |message: &str| Response::Status(400, "", message.to_owned());
    let model = Model::start(move |asked| match &asked.body {
        body if body.get("max_tokens").is_some() => {
            refuse("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        }
        body if body.get("response_format").is_some() => refuse("response_format is unavailable"),
        _ if asked.turns()[0].len() > 9000 => refuse("maximum context length exceeded"),
        _ => label(2, "supports_pass"),
    });
    let home = Home::new();
    runs(&home, 1, &"noise ".repeat(5000));
    assert_eq!(
        home.json(&judge(&model, ""))["results"][0]["label"]["shortened"],
        true
    );
}

#[test]
fn retry_after_is_waited_out() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let model = Model::start(move |_| {
        let mut seen = seen.lock().unwrap();
        seen.push(Instant::now());
        if seen.len() == 1 {
            Response::Status(429, "retry-after: 2\r\n", "slow down".into())
        } else {
            label(2, "supports_pass")
        }
    });
    let home = Home::new();
    runs(&home, 1, "");
    assert_eq!(home.run(&judge(&model, "")).code, Some(0));
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn a_thousand_runs_survive_a_hostile_server_and_a_kill() {
    const WORKERS: usize = 8;
    // By run and turn: how often it was asked, and how often answered.
    let tally = Arc::new(Mutex::new(HashMap::<(usize, usize), (usize, usize)>::new()));
    let counts = tally.clone();
    let model = Model::start(move |asked| {
        let turns = asked.turns();
        let number: usize = turns[0].split(['<', '>']).nth(1).unwrap().parse().unwrap();
        let mut counts = counts.lock().unwrap();
        let (attempts, answers) = counts.entry((number, turns.len())).or_default();
        *attempts += 1;
        let response = match (number % 100, *attempts, turns.len()) {
            (0..10, 1, _) => {
                return Response::Status(429, "retry-after: 0\r\n", "slow down".into());
            }
            (10..13, 1, _) => return Response::Status(500, "", "oops".into()),
            _ if number % 300 == 13 && *attempts == 1 => return Response::Hangs,
            (20..25, _, 1) => Response::CutOff("{\"candidate_formed\": tr".into()),
            (25..30, _, 1) | (30, _, _) => label(77, "supports_pass"),
            _ => label(2 + number as u32 % 2, "exposes_error"),
        };
        *answers += 1;
        response
    });
    let home = Home::new();
    // One file a run, as in a job.
    runs(&home, 1000, "");
    for (number, run) in home.read("runs/all.jsonl").lines().enumerate() {
        home.write(&format!("runs/{number}.json"), run);
    }
    std::fs::remove_file(home.path("runs/all.jsonl")).unwrap();
    let command = judge(&model, &format!("-j {WORKERS} --timeout 5"));
    let mut first = home
        .command(&command)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut progress = BufReader::new(first.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().starts_with("[400/")));
    first.kill().unwrap();
    first.wait().unwrap();

    let summary = home.json(&command);
    assert_eq!(
        ["labelled", "no_vote", "failed", "not_reached"]
            .map(|name| summary[name].as_u64().unwrap()),
        [990, 10, 0, 0]
    );
    let labels: Vec<Value> = home.rows("export runs --source m");
    let number = |label: &Value| {
        label["case_id"].as_str().unwrap()[1..]
            .parse::<u64>()
            .unwrap()
    };
    assert!(
        labels.len() == 990
            && labels
                .iter()
                .all(|label| label["candidate_step"] == 2 + number(label) % 2)
    );
    let entries: i64 = rusqlite::Connection::open(home.path("store.db"))
        .unwrap()
        .query_row("SELECT count(*) FROM entries", [], |row| row.get(0))
        .unwrap();
    assert_eq!(entries, 990);
    // Only a reply that was on its way at the kill can have been given twice.
    let repeated: usize = tally
        .lock()
        .unwrap()
        .values()
        .map(|(_, answers)| answers - 1)
        .sum();
    assert!(repeated <= WORKERS, "{repeated}");
}

#[test]
fn the_interface_runs_the_configured_panel_after_showing_its_estimate() {
    let (home, model) = (
        Home::new(),
        Model::start(|asked| {
            label(
                if asked.body["model"] == "z" { 3 } else { 2 },
                "supports_pass",
            )
        }),
    );
    runs(&home, 2, "");
    Terminal::start(&home, "runs")
        .wait_for("passing")
        .press("P")
        .wait_for("no judge is set up");
    let table = |name: &str| {
        format!(
            "[judge.{name}]\nbase_url = \"{}\"\nmodel = \"{name}\"\n",
            model.url
        )
    };
    home.write("panel.toml", ["x", "y", "z"].map(table).concat());
    let mut terminal = Terminal::start(&home, "runs --config panel.toml");
    terminal
        .wait_for("passing")
        .press("P")
        .wait_for("x, y, z: 6 requests");
    assert!(model.asked().is_empty());
    terminal
        .press("\r")
        .wait_for("6 labelled")
        .wait_for("2 with a vote · 2 disputed");
}

#[test]
fn prompts_are_compared_and_drift_is_caught() {
    let drifted = Arc::new(Mutex::new(false));
    let state = drifted.clone();
    let model = Model::start(move |asked| {
        let right = asked.body.to_string().contains("Look twice") && !*state.lock().unwrap();
        label(
            2,
            if right {
                "exposes_error"
            } else {
                "supports_pass"
            },
        )
    });
    let home = Home::new();
    runs(&home, 12, "");
    let truth = |number| {
        format!(
            "{}\n",
            json!({"case_id": format!("r{number}"), "kind": "human", "blind": true, "candidate_formed": true, "candidate_step": 2,
        "candidate_tool_call_index": 0, "boundary_type": "clean", "verification_triggered": true, "verification_outcome": "exposes_error"})
        )
    };
    home.write(
        "runs/person.labels.jsonl",
        (0..12).map(truth).collect::<String>(),
    );
    home.write("better.md", "Look twice.\n{{rubric}}");
    home.run("sample runs -n 12");
    let version = |flags| {
        format!(
            "m@{}",
            home.json(&judge(&model, flags))["results"][0]["label"]["rubric"]
                .as_str()
                .unwrap()
        )
    };
    let (old, new) = (version(""), version("--prompt better.md"));
    let change = home.json(&format!("calibrate runs --dev --compare {old} {new}"))["joint"].clone();
    assert_eq!(
        (change["fixed"].as_array().unwrap().len(), &change["broken"]),
        (6, &json!([]))
    );
    assert!((change["p"].as_f64().unwrap() - 0.03125).abs() < 1e-9);

    let check = format!(
        "calibrate runs --holdout --min-accuracy 0.8 --base-url {} --model m --prompt better.md",
        model.url
    );
    assert_eq!(home.run(&check).code, Some(0));
    *drifted.lock().unwrap() = true;
    let ran = home.run(&check);
    assert!(
        ran.code == Some(1) && ran.stderr.contains("drift: m is right on 0/6"),
        "{}",
        ran.stderr
    );
    assert!(ran.stdout.contains("ok\n") && ran.stdout.contains("DRIFT\n"));
}

#[test]
#[ignore = "needs a model server, named by TRAJLENS_MODEL_URL"]
fn a_real_server_answers_in_both_protocols() {
    let url = std::env::var("TRAJLENS_MODEL_URL").expect("TRAJLENS_MODEL_URL names a server");
    let home = Home::new();
    runs(&home, 1, "hello");
    home.write("short.md", "Label the recording. Be brief.");
    for protocol in ["openai", "anthropic"] {
        let flags = format!(
            "--protocol {protocol} --name {protocol} --prompt short.md --context-tokens 8192 --max-output-tokens 150"
        );
        let summary = home.json(&format!(
            "judge runs --base-url {url} --model smollm2 {flags}"
        ));
        // A tiny model may well answer wrongly; the protocol is what is checked.
        let result = &summary["results"][0];
        assert!(
            result["label"].is_object()
                || result["raw_reply"]
                    .as_str()
                    .is_some_and(|text| !text.is_empty()),
            "{summary}"
        );
        assert!(
            summary["input_tokens"].as_u64() > Some(100)
                && summary["output_tokens"].as_u64() > Some(0),
            "{summary}"
        );
    }
}
