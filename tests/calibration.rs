//! Samples, blind review and the scorecard, from the command line.

mod common;

use common::{Home, terminal::Terminal};
use serde_json::{Value, json};

#[test]
fn a_sample_is_frozen_and_listing_it_gives_nothing_away() {
    let home = Home::new();
    let draw = "sample -n 6 --by disputed --equal --seed 3";
    let sample = home.json(draw);
    let probability = |member: &Value| {
        (
            member["stratum"] == "disputed",
            member["probability"].as_f64().unwrap(),
        )
    };
    let members = sample["members"].as_array().unwrap();
    assert!(
        members
            .iter()
            .map(probability)
            .all(|pair| pair == (true, 0.6) || pair == (false, 0.3))
    );
    assert_eq!(home.json(draw), sample);
    assert!(home.run("sample -n 7").stderr.contains("is frozen"));

    let rows = home.rows("list --in-sample audit");
    assert!(
        rows.iter()
            .map(|row| &row["case_id"])
            .eq(members.iter().map(|member| &member["case_id"]))
    );
    assert!(
        rows.iter().all(|row| row["reward"].is_null()
            && row["label"].is_null()
            && row["disputed"] == false)
    );
    for query in [
        "reward:1",
        "is:failing",
        "is:disputed",
        "source:vote,rules",
        "class:unchecked",
    ] {
        assert!(
            home.rows(&format!("list --blind --filter {query}"))
                .is_empty(),
            "{query}"
        );
    }
    assert!(
        !home
            .run("show --blind")
            .stdout
            .contains("candidate boundary")
    );
    assert_eq!(
        ["export --source effective", "calibrate"]
            .map(|command| home.run(&format!("{command} --blind")).code),
        [Some(2); 2]
    );
    assert_eq!(home.run("replay --blind --at end").code, Some(2));
}

#[test]
fn an_amended_blind_label_is_kept_exported_and_scored_apart() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "--blind --case prune-backups__Hq4vN8c");
    terminal
        .wait_for("no label yet")
        .press(":3.0\rm1a")
        .wait_for("Now you see the rest")
        .press("2a")
        .wait_for("None left");
    let labels = home.rows("export");
    let told: Vec<_> = labels
        .iter()
        .map(|label| json!([label["verification_outcome"], label["blind"]]))
        .collect();
    assert_eq!(
        told,
        [
            json!(["exposes_error", true]),
            json!(["supports_pass", false])
        ]
    );
    home.run("export -o set.csv");
    assert_eq!(home.rows("export --db other.db --labels set.csv"), labels);

    let judge = home.json("calibrate")["judges"]["judge-a"].clone();
    assert_eq!(
        [
            &judge["joint"]["k"],
            &judge["blind"]["joint"]["k"],
            &judge["assisted"]["joint"]["k"]
        ],
        [0, 0, 1]
    );
    assert_eq!(
        (
            &judge["boundary_exact"]["k"],
            &judge["fields"]["candidate_formed"]["kappa"]
        ),
        (&json!(1), &Value::Null)
    );
}

#[test]
fn a_samples_estimate_is_weighted_and_hand_picked_labels_are_announced() {
    let home = Home::new();
    home.run("sample -n 6 --by disputed --equal");
    // The person agrees with the vote except on disputed runs.
    let by_a_person = |mut row: Value| {
        let mut label = row["label"].take();
        (label["kind"], label["source"]) = (json!("human"), json!("p"));
        if row["disputed"] == true {
            label = json!({"case_id": row["case_id"], "kind": "human", "source": "p", "candidate_formed": false, "verification_triggered": false});
        }
        format!("{label}\n")
    };
    home.write(
        "p.jsonl",
        home.rows("list")
            .into_iter()
            .map(by_a_person)
            .collect::<String>(),
    );
    let picked = home.json("calibrate --labels p.jsonl");
    assert!(
        picked["grounds"].as_str().unwrap().contains("hand-picked")
            && picked["judges"]["vote"]["unanswered"] == 1
    );
    let joint = home.json("calibrate --in-sample audit")["judges"]["vote"]["joint"].clone();
    assert!(
        (joint["value"].as_f64().unwrap() - 10.0 / 15.0).abs() < 1e-9,
        "{joint}"
    );
}
