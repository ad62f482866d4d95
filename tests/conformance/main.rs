//! Real Terminus-2 under Harbor is stopped at a number of calls. Replaying its whole run to each
//! of them in Docker must give the same verdict and the same files. See `docs/harbor.md`.

#[path = "../common/mod.rs"]
mod common;

use common::{Home, repository};
use serde::Deserialize;
use serde_json::Value;
use std::{path::Path, process::Command, thread};

const REPLAYS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Stop {
    /// The trial in which Terminus-2 stopped here.
    trial: String,
    /// The trial in which it went on to the end.
    whole: String,
    at: String,
    /// What the script is meant to give, so that a broken check cannot pass by failing everywhere.
    verdict: String,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    verdict: String,
    files: Vec<String>,
}

impl Outcome {
    fn new(verdict: &str, tests: &Value) -> Self {
        let tests = tests.as_array().into_iter().flatten();
        Self {
            verdict: verdict.to_owned(),
            files: tests.map(|test| test["name"].to_string()).collect(),
        }
    }
}

#[test]
#[ignore = "needs Docker and Harbor"]
fn replays_agree_with_terminus_2_at_every_stop() {
    let home = &Home::new();
    let stops = record(home);
    assert!(stops.len() >= 12);

    let mut disagreements = Vec::new();
    for stops in stops.chunks(REPLAYS_AT_ONCE) {
        thread::scope(|scope| {
            let start = |stop| (stop, scope.spawn(move || replayed(home, stop)));
            for (stop, replay) in stops.iter().map(start).collect::<Vec<_>>() {
                let (theirs, (ours, reason)) = (recorded(home, stop), replay.join().unwrap());
                let name = &stop.trial;
                println!("{name}: Harbor {}, ours {}", theirs.verdict, ours.verdict);
                if ours != theirs || theirs.verdict != stop.verdict {
                    disagreements.push(format!(
                        "{name}, meant to be {}\n  Harbor: {theirs:?}\n  ours:   {ours:?} {reason}",
                        stop.verdict
                    ));
                }
            }
        });
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

fn record(home: &Home) -> Vec<Stop> {
    let installed = Command::new(repository(".ci/harbor")).output().unwrap();
    assert!(installed.status.success(), "{installed:?}");
    let programs = String::from_utf8(installed.stdout).unwrap();
    let status = Command::new(Path::new(programs.trim()).join("python"))
        .arg(repository("tests/conformance/record.py"))
        .current_dir(home.path(""))
        .env("HARBOR_TELEMETRY", "0")
        .env("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .status();
    assert!(status.unwrap().success());
    serde_json::from_str(&home.read("stops.json")).unwrap()
}

/// Read from Harbor's own files, with none of our code.
fn recorded(home: &Home, stop: &Stop) -> Outcome {
    let read = |name: &str| -> Value {
        serde_json::from_str(&home.read(&format!("runs/{}/{name}", stop.trial))).unwrap()
    };
    let result = read("result.json");
    let exception = &result["exception_info"];
    let reward = result["verifier_result"]["rewards"]["reward"].as_f64();
    let verdict = match (reward, exception["exception_type"].as_str()) {
        (Some(1.0), None) => "pass",
        (Some(0.0), None) => "fail",
        (None, Some("RewardFileNotFoundError")) => "invalid",
        _ => panic!("{} broke under Harbor: {exception}", stop.trial),
    };
    Outcome::new(verdict, &read("verifier/ctrf.json")["results"]["tests"])
}

fn replayed(recordings: &Home, stop: &Stop) -> (Outcome, String) {
    let run = recordings.path("runs").join(&stop.whole);
    let home = Home::new();
    let arguments = format!("replay {run:?} --at {} --sandbox docker", stop.at);
    let row = &home.rows(&arguments)[0];
    let reason = row["reason"].as_str().unwrap_or_default();
    let mut outcome = Outcome::new(row["verdict"].as_str().unwrap(), &row["tests"]);
    if outcome.verdict == "invalid" && !reason.contains("no reward") {
        outcome.verdict = "broken".to_owned();
    }
    (outcome, reason.to_owned())
}
