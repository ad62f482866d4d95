//! Nothing that was shown as saved is ever lost.

mod common;

use common::{
    Home,
    model::{Model, Response, grades, label},
    repository,
    terminal::Terminal,
};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const RUNS: usize = 12;

fn home() -> Home {
    let home = Home::new();
    for index in 0..RUNS {
        let call = json!({"source": "agent", "tool_calls": [{"function_name": "bash", "arguments": {"command": format!("echo {index} > out")}}]});
        home.write(
            &format!("runs/{index:02}.json"),
            json!({"steps": [{"source": "user", "message": "Do it."}, call]}).to_string(),
        );
    }
    home
}

fn labels_by(labels: &[Value], reviewer: &str) -> usize {
    labels
        .iter()
        .filter(|label| label["source"] == reviewer)
        .count()
}

/// The count in the title.
fn shown_as_reviewed(screen: &str) -> usize {
    let count = || {
        screen
            .split_once(" reviewed")?
            .0
            .rsplit_once(", ")?
            .1
            .parse()
            .ok()
    };
    count().unwrap_or(0)
}

#[test]
fn two_hundred_kills_while_labelling_lose_nothing() {
    let mut midway = 0;
    for batch in 0..10u64 {
        let (home, mut shown) = (home(), Vec::new());
        for kill in 0..20 {
            let random = xxhash_rust::xxh3::xxh3_64_with_seed(&[kill], batch);
            let mut terminal = Terminal::start(&home, &format!("runs --reviewer r{kill}"));
            terminal
                .wait_for("with a vote")
                .press("\r")
                .press(&"Xa".repeat(RUNS));
            terminal.wait_until("some labels", |screen| {
                shown_as_reviewed(screen) >= random as usize % (RUNS / 2)
            });
            let (start, delay) = (
                Instant::now(),
                Duration::from_micros((random >> 32) % 15_000),
            );
            while terminal.read(delay.saturating_sub(start.elapsed())) && start.elapsed() < delay {}
            shown.push(shown_as_reviewed(
                &terminal.signal(Signal::KILL).wait_for_exit().screen(),
            ));
        }
        let labels = home.rows("export runs");
        for (kill, &shown) in shown.iter().enumerate() {
            assert!(
                labels_by(&labels, &format!("r{kill}")) >= shown,
                "kill {kill} of batch {batch}"
            );
            midway += usize::from((1..RUNS).contains(&shown));
        }
        assert_eq!(home.rows("doctor runs")[1]["status"], "ok");
    }
    assert!(midway > 0, "no kill came in the middle of the work");
}

#[test]
fn two_interfaces_and_a_batch_write_one_store_at_once() {
    let (home, model) = (home(), Model::start(|_| label(2, "supports_pass")));
    let mut terminals =
        ["one", "two"].map(|name| Terminal::start(&home, &format!("runs --reviewer {name}")));
    terminals
        .iter_mut()
        .for_each(|terminal| _ = terminal.wait_for("with a vote"));
    let mut batch = home.command(&format!(
        "judge runs --base-url {} --model m --json",
        model.url
    ));
    let batch = std::thread::spawn(move || batch.output().unwrap().status.success());
    terminals
        .iter_mut()
        .for_each(|terminal| _ = terminal.press("\r").press(&"Xa".repeat(RUNS)));
    terminals
        .iter_mut()
        .for_each(|terminal| _ = terminal.wait_for("None left"));
    assert!(batch.join().unwrap());
    let labels = [
        home.rows("export runs"),
        home.rows("export runs --source m"),
    ]
    .concat();
    assert_eq!(
        ["one", "two", "m"].map(|source| labels_by(&labels, source)),
        [RUNS; 3]
    );
}

#[test]
fn a_store_damaged_anywhere_is_named_and_left_as_it_is() {
    let home = Home::new();
    home.run("list");
    let whole = std::fs::read(home.path("store.db")).unwrap();
    let overwritten = [&whole[..4096], &vec![0xa5; whole.len() - 4096]].concat();
    for damaged in [&whole[..whole.len() / 2], &overwritten] {
        home.write("store.db", damaged);
        let (listed, examined) = (home.run("list"), home.run("doctor"));
        assert!(
            listed.code == Some(1)
                && listed.stderr.contains("store.db")
                && listed.stderr.contains("restore a backup"),
            "{}",
            listed.stderr
        );
        assert!(examined.code == Some(1) && examined.stdout.contains("restore a backup"));
        assert_eq!(std::fs::read(home.path("store.db")).unwrap(), damaged);
    }
}

/// Each fixture is a store that a release wrote, beside what that release's commands made of it.
#[test]
fn every_released_store_opens_whole() {
    fn holds(now: &Value, then: &Value) -> bool {
        match (now, then) {
            (Value::Object(now), Value::Object(then)) => then
                .iter()
                .all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then))),
            (Value::Array(now), Value::Array(then)) => {
                now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
            }
            _ => now == then,
        }
    }
    let releases: Vec<_> = repository("tests/fixtures/stores")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!releases.is_empty());
    for release in releases {
        let home = Home::new();
        home.write("store.db", std::fs::read(release.join("store.db")).unwrap());
        let expected: Value =
            serde_json::from_slice(&std::fs::read(release.join("expected.json")).unwrap()).unwrap();
        for (command, then) in expected.as_object().unwrap() {
            let now = home.json(&format!("{command} '{}'", release.join("runs").display()));
            assert!(holds(&now, then), "{command}: {now:#}");
        }
    }
}

#[test]
#[ignore = "writes this version's fixture; run it once for each release"]
fn write_this_releases_store() {
    let (home, release) = (
        Home::new(),
        repository(&format!(
            "tests/fixtures/stores/{}",
            env!("CARGO_PKG_VERSION")
        )),
    );
    for (name, reward) in [("hello", 1), ("goodbye", 0)] {
        let call = |command: String| json!({"source": "agent", "tool_calls": [{"function_name": "bash", "arguments": {"command": command}}]});
        let steps = json!([{"source": "user", "message": "Write hello to /app/out."}, call(format!("echo {name} > out")), call("cat out".into()), {"source": "agent", "message": "Done."}]);
        home.write(&format!("runs/{name}.json"), json!({"trial_name": name, "task_name": "greet", "reward": reward, "trajectory": {"steps": steps}}).to_string());
    }
    home.write("tasks/greet/task.toml", "[metadata]\nportable = true\n");
    home.write(
        "tasks/greet/environment/Dockerfile",
        "FROM debian:bookworm-slim\nWORKDIR /app\n",
    );
    home.write(
        "tasks/greet/tests/test.sh",
        "#!/bin/bash\ngrep -cx hello /app/out > /logs/verifier/reward.txt\n",
    );
    let model = Model::start(|asked| match asked.body["model"].as_str() {
        Some("scripted-judge") => label(2, "supports_pass"),
        Some("scripted-auditor") => {
            Response::Says(r#"{"findings": [{"at": "2.0", "message": "Scripted."}]}"#.into())
        }
        _ => grades(&[("score", &[('B', 0.5), ('D', 0.5)])]),
    });
    let asking = |command: &str, role: &str| {
        format!("{command} --base-url {} --model scripted-{role}", model.url)
    };
    let before = [
        asking("judge", "judge"),
        asking("audit --sample 1", "auditor"),
        asking("score", "verifier"),
        "replay".into(),
        "sample --size 2".into(),
    ];
    before.iter().for_each(|command| {
        assert_eq!(
            home.run(&format!("{command} runs")).code,
            Some(0),
            "{command}"
        )
    });
    let mut terminal = Terminal::start(&home, "runs --blind --reviewer scripted");
    terminal
        .wait_for("blind: results")
        .press("\rm2oA note.\ra")
        .wait_for("Now you see")
        .press("1a")
        .wait_for("blind")
        .press("Xs")
        .wait_for("Skipped")
        .press("q")
        .wait_for_exit();
    for command in [
        "tag --add odd,bookmark --case hello",
        "list --filter tag:odd --save-filter odd",
        "calibrate --min-accuracy 0",
    ] {
        assert_eq!(
            home.run(&format!("{command} runs")).code,
            Some(0),
            "{command}"
        );
    }
    // Only what the store gives: the rules' labels and the figures may improve.
    let kept = [
        "case_id",
        "source",
        "note",
        "blind",
        "seen",
        "created_at",
        "candidate_step",
        "verification_outcome",
        "candidate_reward",
        "tags",
        "score",
        "verdict",
        "findings",
        "continuous",
    ];
    let of_rows = |rows: Value| {
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| {
                kept.iter()
                    .filter_map(|&key| Some((key, row.get(key)?.clone())))
                    .collect::<Value>()
            })
            .collect::<Value>()
    };
    let commands = [
        "export",
        "export --source scripted-judge",
        "list --filter @odd",
        "list --filter is:unsure --reviewer scripted",
        "list --in-sample audit --reviewer scripted",
    ];
    let mut expected: Value = commands
        .map(|command| (command, of_rows(home.json(&format!("{command} runs")))))
        .into_iter()
        .collect();
    expected["score --stored"] =
        json!({"scores": of_rows(home.json("score --stored runs")["scores"].take())});
    std::fs::create_dir_all(release.join("runs")).unwrap();
    for file in ["store.db", "runs/hello.json", "runs/goodbye.json"] {
        std::fs::copy(home.path(file), release.join(file)).unwrap();
    }
    std::fs::write(release.join("expected.json"), format!("{expected:#}\n")).unwrap();
}
