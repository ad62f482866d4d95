//! `score`, against scripted verifiers and a real server.

mod common;

use common::{
    Home,
    model::{Asked, Model, Response, grades},
    terminal::Terminal,
};
use serde_json::{Value, json};

/// Two tasks with a good and a bad run each, and one with a bad run only.
fn home() -> Home {
    let home = Home::new();
    for (name, reward) in [
        ("a__good", 1),
        ("a__bad", 0),
        ("b__good", 1),
        ("b__bad", 0),
        ("c__bad", 0),
    ] {
        let call = |command: String| json!({"source": "agent", "tool_calls": [{"function_name": "bash", "arguments": {"command": command}}]});
        let steps = json!([{"source": "user", "message": "Do it."}, call("echo start > out".into()), call(format!("echo {name} > out"))]);
        home.write(&format!("runs/{name}.json"), json!({"trial_name": name, "task_name": &name[..1], "reward": reward, "trajectory": {"steps": steps}}).to_string());
    }
    home
}

/// Its likeliest letter is always the same, and only the second one tells runs apart.
fn subtle(asked: &Asked) -> Response {
    let second = if asked.turns()[0].contains("__good") {
        'A'
    } else {
        'T'
    };
    grades(&[("score", &[('B', 0.6), (second, 0.4)])])
}

fn flags(model: &Model) -> String {
    format!("--base-url {} --model v", model.url)
}

fn rate(figure: &Value) -> String {
    format!("{}/{}", figure["k"], figure["n"])
}

#[test]
fn continuous_scores_separate_what_discrete_ones_tie() {
    let (home, model) = (home(), Model::start(subtle));
    let found = home.json(&format!(
        "score runs -k 2 --picks picks.csv {}",
        flags(&model)
    ));
    let good = found["scores"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["case_id"] == "a__good")
        .unwrap();
    assert!((good["continuous"].as_f64().unwrap() - (0.6 * 18.0 / 19.0 + 0.4)).abs() < 1e-9);
    let pairwise = &found["pairwise"];
    assert_eq!(
        [
            &pairwise["continuous"]["accuracy"],
            &pairwise["discrete"]["accuracy"],
            &pairwise["discrete"]["ties"]
        ]
        .map(rate),
        ["2/2", "0/2", "2/2"]
    );
    assert_eq!(
        rate(&found["by_top_logprobs"]["1"]["continuous"]["ties"]),
        "2/2"
    );
    assert_eq!(
        [
            &found["best_of_n"]["continuous"]["picked"],
            &found["best_of_n"]["discrete"]["picked"]
        ]
        .map(rate),
        ["2/3", "1/3"]
    );
    assert!(
        home.read("picks.csv").contains("b__good") && !home.read("picks.csv").contains("b__bad")
    );
    assert_eq!(model.asked().len(), 5 * 3 * 2);
    insta::assert_snapshot!(home.run("score runs --stored").stdout);
}

#[test]
fn smaller_recipes_ask_nothing() {
    let (home, model) = (home(), Model::start(subtle));
    home.run(&format!("score runs -k 2 {}", flags(&model)));
    let asked = model.asked().len();
    for source in [flags(&model), "--stored".into(), "--stored=v".into()] {
        let found = home.json(&format!("score runs -k 1 -g 1 --criterion output {source}"));
        assert_eq!(
            (&found["scores"][0]["continuous"], &found["criteria"]),
            (&found["scores"][0]["discrete"], &json!(["output"]))
        );
    }
    assert_eq!(
        home.json(&format!("score runs -k 3 --dry-run {}", flags(&model)))["requests"],
        15
    );
    assert_eq!(model.asked().len(), asked);
    assert_eq!(
        [2, 3].map(|repeats| home.run(&format!("score runs --stored -k {repeats}")).code),
        [Some(0), Some(2)]
    );
    home.write("reworded.toml", "output = 'Is it in French?'");
    home.run(&format!(
        "score runs --case c__bad --criteria reworded.toml {}",
        flags(&model)
    ));
    assert_eq!(
        home.json("score runs --stored")["scores"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(home.rows("list runs --filter score:none").len(), 4);
}

#[test]
fn prompts_hold_no_reward_and_differ_only_in_the_criterion_at_their_end() {
    let (home, model) = (home(), Model::start(subtle));
    home.write(
        "mine.toml",
        "\u{feff}first = 'Is it tidy?'\r\nsecond = 'Is it quick?'\r\n",
    );
    home.run(&format!(
        "score runs --case a__bad --criteria mine.toml {}",
        flags(&model)
    ));
    let asked = model.asked();
    assert_eq!(
        asked[0].turns()[0].strip_suffix("Is it tidy?").unwrap(),
        asked[1].turns()[0].strip_suffix("Is it quick?").unwrap()
    );
    assert!(!asked[0].body.to_string().to_lowercase().contains("reward"));
    home.write("mine.toml", "\nIs it tidy?");
    assert!(
        home.run(&format!(
            "score runs --criteria mine.toml {}",
            flags(&model)
        ))
        .stderr
        .contains("mine.toml:2")
    );
}

#[test]
fn both_orders_cancel_a_liking_for_the_first_place() {
    let (home, model) = (
        home(),
        Model::start(|_| grades(&[("score_1", &[('A', 1.0)]), ("score_2", &[('T', 1.0)])])),
    );
    let found = home.json(&format!(
        "score runs --paired --pairs 1 --criterion output {}",
        flags(&model)
    ));
    assert_eq!(
        (model.asked().len(), &found["scores"][0]["continuous"]),
        (2, &json!(0.5))
    );
    assert_eq!(rate(&found["pairwise"]["continuous"]["ties"]), "1/1");
}

#[test]
fn a_servers_cap_on_logprobs_is_learnt_and_their_absence_is_said() {
    let capped = Model::start(|asked| match asked.body["top_logprobs"].as_u64() {
        Some(6..) => Response::Status(400, "", "Range of top_logprobs should be [0, 5]".into()),
        _ => subtle(asked),
    });
    assert!(
        home().json(&format!("score runs {}", flags(&capped)))["scores"][0]["continuous"]
            .is_number()
    );
    assert_eq!(capped.asked().last().unwrap().body["top_logprobs"], 5);
    let without = Model::start(|asked| match asked.body["logprobs"] == true {
        true => Response::Status(400, "", "logprobs are not supported with this model".into()),
        false => Response::Says("<score> A </score>".into()),
    });
    for protocol in ["openai", "anthropic"] {
        let found = home().json(&format!(
            "score runs --protocol {protocol} {}",
            flags(&without)
        ));
        assert_eq!(
            (
                &found["scores"][0]["continuous"],
                &found["scores"][0]["discrete"]
            ),
            (&Value::Null, &json!(1.0))
        );
        assert!(
            found["cautions"][0]
                .as_str()
                .unwrap()
                .contains("without logprobs")
        );
    }
}

#[test]
fn a_reply_without_a_grade_is_asked_once_more_and_is_never_a_middling_score() {
    let (home, model) = (
        home(),
        Model::start(|_| Response::Says("Hard to say.".into())),
    );
    let ran = home.run(&format!(
        "score runs --case c__bad --criterion output --json {}",
        flags(&model)
    ));
    assert!(ran.stdout.contains(r#""continuous":null,"discrete":null"#) && ran.code == Some(1));
    assert_eq!(model.asked().len(), 2);
}

#[test]
fn the_interface_scores_sorts_explains_and_hides_it_all_when_blind() {
    let (home, model) = (home(), Model::start(subtle));
    home.write(
        "config.toml",
        format!("[verifier]\nbase_url = '{}'\nmodel = 'v'", model.url),
    );
    let mut terminal = Terminal::start(&home, "runs --config config.toml");
    terminal
        .wait_for("with a vote")
        .press("&")
        .wait_for("has a score yet")
        .press("$")
        .wait_for("15 requests")
        .press("\r")
        .wait_for("5 answered");
    terminal
        .wait_for("0.968")
        .press(">>>>>")
        .wait_for("Score▲")
        .press("I")
        .wait_for("A B C D")
        .wait_for("The output looks right");
    terminal
        .press("I\r")
        .wait_for("score 0.57")
        .press("~")
        .wait_for("3 requests")
        .press("\r")
        .wait_for("score so far");
    terminal.press("&").wait_for("Pairwise accuracy");
    assert_eq!(home.rows("list runs --filter 'surprise:>0.5'").len(), 3);
    assert!(
        home.rows("list runs --blind")
            .iter()
            .all(|row| row["score"].is_null())
    );
    let mut blind = Terminal::start(&home, "runs --blind");
    blind
        .wait_for("blind: results")
        .press("&")
        .wait_for("has a score yet")
        .press("I")
        .wait_for("no score to show");
    assert!(!blind.screen().contains("0.968"));
}

#[test]
#[ignore = "needs the corpus"]
fn on_the_corpus_a_knowing_scorer_reaches_the_oracle_and_a_constant_one_ranks_nothing() {
    let (home, runs) = (
        Home::new(),
        std::env::var("TRAJLENS_CORPUS").unwrap() + "/tb21",
    );
    let passing: Vec<String> = home
        .rows(&format!("list {runs} --filter is:passing"))
        .iter()
        .map(|row| row["trajectory_id"].as_str().unwrap().to_owned())
        .collect();
    let knowing = Model::start(move |asked| {
        let heading = asked.turns()[0].lines().next().unwrap().to_owned();
        grades(&[(
            "score",
            &[(
                if passing.iter().any(|id| heading.contains(id)) {
                    'A'
                } else {
                    'T'
                },
                1.0,
            )],
        )])
    });
    let score = |model: &Model| {
        home.json(&format!(
            "score {runs} --criterion output --context-tokens 10000000 {}",
            flags(model)
        ))
    };
    let found = score(&knowing);
    assert_eq!(
        (&found["pairs"], &found["tasks_with_pairs"]),
        (&json!(168), &json!(36))
    );
    assert_eq!(
        [
            &found["pairwise"]["continuous"]["accuracy"],
            &found["best_of_n"]["continuous"]["picked"]
        ]
        .map(rate),
        ["168/168", "86/89"]
    );
    let found = score(&Model::start(|_| grades(&[("score", &[('J', 1.0)])])));
    assert_eq!(rate(&found["pairwise"]["continuous"]["accuracy"]), "0/168");
}

#[test]
#[ignore = "needs a model server"]
fn a_real_server_gives_the_samples_continuous_scores() {
    let url = std::env::var("TRAJLENS_MODEL_URL").expect("TRAJLENS_MODEL_URL names a server");
    let found = Home::new().json(&format!("score --base-url {url} --model smollm2 --criterion output --context-tokens 2048 --max-output-tokens 24 -j 1"));
    let rows = found["scores"].as_array().unwrap();
    let differing = rows
        .iter()
        .filter(|row| row["continuous"].is_number() && row["continuous"] != row["discrete"])
        .count();
    assert!(rows.len() == 15 && differing >= 5, "{found}");
}

#[test]
fn raw_tokens_and_a_chosen_token_missing_from_the_list_are_read() {
    let tokens = json!([{"token": "<score>"}, {"token": "ĠA", "logprob": 0.75f64.ln(), "top_logprobs": [{"token": "▁T", "logprob": 0.25f64.ln()}]}, {"token": "Ġ</score>"}]);
    let model = Model::start(move |_| {
        Response::Body(
            json!({"choices": [{"message": {"content": "<score> A </score>"}, "logprobs": {"content": tokens}}]}),
        )
    });
    let found = home().json(&format!("score runs {}", flags(&model)));
    assert!((found["scores"][0]["continuous"].as_f64().unwrap() - 0.75).abs() < 1e-9);
}
