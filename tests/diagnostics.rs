//! `report`, `audit` and `tag`.

mod common;

use common::{
    Home,
    model::{Model, Response},
    terminal::Terminal,
};
use serde_json::{Value, json};

/// A run that writes the deliverable, checks it, and says so.
fn trial(home: &Home, name: &str, model: &str, reward: u32, time: &str) {
    let call = |command: &str| json!({"source": "agent", "timestamp": time, "tool_calls": [{"function_name": "bash", "arguments": {"command": command}}]});
    let steps = json!([
        {"source": "user", "message": "Write /app/out.txt."},
        call(&format!("echo {name} > /app/out.txt")),
        call("cat /app/out.txt"),
        {"source": "agent", "message": "Done."},
    ]);
    let task = name.split("__").next();
    home.write(
        &format!("job/{name}/agent/trajectory.json"),
        json!({"agent": {"name": "a", "model_name": model}, "steps": steps}).to_string(),
    );
    let result = json!({"trial_name": name, "task_name": task, "verifier_result": {"rewards": {"reward": reward}}});
    home.write(&format!("job/{name}/result.json"), result.to_string());
}

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

#[test]
fn the_samples_fill_every_cell_from_real_replays() {
    let home = Home::new();
    let before = home.json("report");
    assert_eq!(
        before["overall"]["EDR"],
        json!({"k": 0, "n": 0, "value": null, "low": null, "high": null})
    );
    assert!(before["cautions"].to_string().contains("trajlens replay"));
    home.run("replay --sandbox builtin");
    let report = home.json("report");
    let overall = &report["overall"];
    for metric in [
        "pass_at_1",
        "pass_at_2",
        "oracle",
        "VTR",
        "VOR",
        "EDR",
        "ESP",
        "CPR",
        "VPR",
        "RSR",
        "ICA",
        "W2R",
        "R2W",
    ] {
        assert!(
            overall[metric]["k"].as_u64() > Some(0),
            "{metric}: {}",
            overall[metric]
        );
    }
    for (class, count) in overall["classes"].as_object().unwrap() {
        assert_eq!(
            home.rows(&format!("list --filter class:{class}")).len() as u64,
            count.as_u64().unwrap()
        );
        assert_ne!(count, 0, "{class}");
    }
    insta::assert_snapshot!(home.run("report").stdout);
}

#[test]
fn rules_labels_are_never_passed_off_in_any_format() {
    let home = Home::new();
    trial(&home, "a__1", "m", 1, LONG_AGO);
    for format in ["text", "markdown", "html", "json"] {
        assert!(
            home.run(&format!("report job --format {format}"))
                .stdout
                .contains("the rules alone, not from a judge or a person: 1 of 1"),
            "{format}"
        );
    }
    let csv = home.run("report job --format csv").stdout;
    assert!(
        csv.lines()
            .next()
            .unwrap()
            .ends_with("runs_labelled_by_rules")
            && csv.lines().skip(1).all(|row| row.ends_with(",1,1"))
    );
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let home = Home::new();
    trial(
        &home,
        "a__1",
        "=cmd|<script>alert(1)</script>\u{1b}[2J\"><img src=x>",
        1,
        LONG_AGO,
    );
    trial(&home, "a__2", "other", 1, LONG_AGO);
    for format in ["text", "markdown", "html", "json", "csv"] {
        let page = home.run(&format!("report job --format {format}")).stdout;
        assert!(
            page.contains("alert") && !page.contains('\u{1b}'),
            "{format}"
        );
        assert!(
            !matches!(format, "html" | "markdown")
                || !(page.contains("<script") || page.contains("<img")),
            "{format}"
        );
        assert!(format != "csv" || page.contains("'=cmd"));
    }
}

#[test]
fn groups_pooling_the_threshold_and_the_cost_follow_the_flags() {
    let home = Home::new();
    for (name, model, reward) in [
        ("a__1", "m", 1),
        ("a__2", "m", 1),
        ("b__1", "m", 1),
        ("a__3", "n", 1),
        ("b__2", "n", 0),
    ] {
        trial(&home, name, model, reward, LONG_AGO);
    }
    let report = home.json("report job --by task");
    let values = [
        &report["overall"],
        &report["averaged"],
        &report["groups"][1],
    ]
    .map(|group| group["pass_at_1"]["value"].as_f64().unwrap());
    assert_eq!(values, [0.8, 0.75, 0.5]);
    assert_eq!(
        (
            &report["cost"][0]["tasks"],
            &report["cost"][0]["tool_calls"]
        ),
        (&json!(1), &json!(2.0))
    );
    assert_eq!(
        home.json("report job --pass-at 0")["overall"]["pass_at_1"]["k"],
        5
    );
    assert_eq!(home.run("report job -o job/a__1/result.json").code, Some(1));
}

#[test]
fn an_audit_sample_corrects_the_judges_figure() {
    let home = Home::new();
    let label = |case: &str, checked: bool, kind: &str| {
        let outcome = checked.then_some("supports_pass");
        json!({"case_id": case, "candidate_formed": true, "candidate_step": 2, "candidate_tool_call_index": 0, "boundary_type": "clean",
            "verification_triggered": checked, "verification_outcome": outcome, "kind": kind}).to_string() + "\n"
    };
    let names: Vec<String> = (0..20).map(|task| format!("t{task}__1")).collect();
    names
        .iter()
        .for_each(|name| trial(&home, name, "m", 1, LONG_AGO));
    home.write(
        "job/judge.labels.jsonl",
        names
            .iter()
            .map(|name| label(name, true, "judge"))
            .collect::<String>(),
    );
    let sample = home.json("sample job --size 4");
    let members = sample["members"].as_array().unwrap().iter().enumerate();
    home.write(
        "job/me.labels.jsonl",
        members
            .map(|(index, member)| label(member["case_id"].as_str().unwrap(), index > 0, "human"))
            .collect::<String>(),
    );
    let overall = &home.json("report job")["overall"];
    assert_eq!(
        (
            &overall["VTR"]["value"],
            &overall["corrected"]["VTR"]["value"]
        ),
        (&json!(0.95), &json!(0.75))
    );
}

#[test]
fn the_digest_keeps_to_recent_runs() {
    let home = Home::new();
    trial(&home, "old__1", "m", 0, LONG_AGO);
    trial(&home, "new__1", "m", 0, &jiff::Timestamp::now().to_string());
    assert_eq!(
        home.rows("audit job")[1]["findings"][0]["rule"],
        "false-success"
    );
    let digest = home.run("audit job --since 1d");
    assert!(
        digest.code == Some(0)
            && digest.stdout.contains("new__1")
            && !digest.stdout.contains("old__1")
    );
    assert_eq!(home.run("audit job --since yesterday").code, Some(2));
}

#[test]
fn a_model_audits_a_seeded_share_of_the_rest_and_must_cite_real_calls() {
    let home = Home::new();
    (0..10).for_each(|index| {
        trial(
            &home,
            &format!("t{index}__1"),
            "m",
            u32::from(index > 1),
            LONG_AGO,
        )
    });
    let model = Model::start(|asked| {
        let at = if asked.turns().len() == 1 {
            "77.0"
        } else {
            "2.0"
        };
        Response::Says(
            json!({"findings": [{"at": at, "message": "It is hard-coded."}]}).to_string(),
        )
    });
    let command = format!(
        "audit job --sample 0.25 --base-url {} --model tiny",
        model.url
    );
    let rules = |rows: Vec<Value>| {
        rows.iter()
            .filter_map(|row| row["findings"][0]["rule"].as_str().map(str::to_owned))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        rules(home.rows(&command)),
        ["false-success", "false-success", "off-task", "off-task"]
    );
    home.run(&command);
    assert_eq!(model.asked().len(), 4);
    assert_eq!(home.rows("list job --filter finding:off-task").len(), 2);
    assert_eq!(home.run("audit job --sample 0.25").code, Some(2));
}

#[test]
fn the_gate_fails_with_the_evaluators_output_and_only_on_a_false_claim() {
    let home = Home::new();
    let failed = home.run("audit --gate --filter 'sales reward:0'");
    assert_eq!(failed.code, Some(1));
    assert!(
        failed.stdout.contains("gate-failed") && failed.stdout.contains("| failed: "),
        "{}",
        failed.stdout
    );
    assert_eq!(
        home.run("audit --gate --filter 'sales reward:1'").code,
        Some(0)
    );
}

#[test]
fn tags_and_saved_filters_work_headless() {
    let home = Home::new();
    trial(&home, "a__1", "m", 1, LONG_AGO);
    trial(&home, "a__2", "n", 0, LONG_AGO);
    assert_eq!(
        home.json("tag job --add odd,bookmark"),
        json!({"bookmark": {"m": 1, "n": 1}, "odd": {"m": 1, "n": 1}})
    );
    home.run("tag job --case a__1 --remove odd");
    home.run("list job --filter is:bookmarked --save-filter mine");
    home.run("list job --filter '@mine tag:odd' --save-filter mine");
    assert_eq!(home.rows("list job --filter -@mine")[0]["case_id"], "a__1");
    assert!(
        home.run("list job --filter @other")
            .stderr
            .contains("use @mine")
    );
}

#[test]
fn an_excerpts_address_opens_at_its_call() {
    let home = Home::new();
    trial(&home, "it's__1", "m", 0, LONG_AGO);
    let excerpt = home
        .run("show job --case \"it's__1@3.0\" --format markdown")
        .stdout;
    assert!(
        excerpt.contains("cat /app/out.txt")
            && excerpt.contains("false-success")
            && !excerpt.contains("echo")
    );
    let link = excerpt
        .lines()
        .find_map(|line| line.strip_prefix("trajlens "))
        .unwrap();
    Terminal::start(&home, link).wait_for("$ cat /app/out.txt");
    assert_eq!(home.run("show \"job#it's__1@9.0\"").code, Some(2));
}
