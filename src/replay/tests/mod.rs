//! Whole replays of small made-up runs. Those that need Docker are ignored unless asked for.

mod agents;
mod compose;
mod docker;
mod endurance;
mod evaluating;
mod harbor;
mod idling;
mod isolation;
mod looking;
mod planning;
mod real_tasks;
mod setting_up;
mod shell_calls;
mod trials;
mod typing;

use super::{Cancel, Event, Plan, Report, SandboxChoice, Stop, Task};
use crate::{
    label::Verdict,
    trajectory::{Action, Call, ShellCommand, Step, StepId, Trajectory},
};
use std::{fs, path::PathBuf, process::Command, sync::Mutex, time::Duration};
use tempfile::TempDir;

const BASE: &str = "FROM debian:bookworm-slim\nWORKDIR /app\n";

/// Makes a test of each function for the built-in sandbox, and an ignored one for Docker.
macro_rules! in_both_sandboxes {
    ($($test:ident),* $(,)?) => {
        mod builtin {
            $(#[test]
            fn $test() {
                super::$test(super::SandboxChoice::Builtin);
            })*
        }
        mod docker {
            $(#[test]
            #[ignore = "needs Docker"]
            fn $test() {
                if super::docker_is_ready() {
                    super::$test(super::SandboxChoice::Docker);
                }
            })*
        }
    };
}
use in_both_sandboxes;

fn docker_is_ready() -> bool {
    let inspect = ["image", "inspect", "debian:bookworm-slim"];
    let output = Command::new("docker").args(inspect).output();
    let ready = output.is_ok_and(|output| output.status.success());
    if !ready {
        let problem = "Docker or debian:bookworm-slim is missing; see .ci/base-image";
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{problem}");
        // Straight to the stream, since the test harness hides `eprintln!`.
        let line = format!("skipped: {problem}\n");
        std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
    }
    ready
}

/// A task folder, with room beside it for files that a replay must not reach.
struct Fixture {
    outside: TempDir,
    sandbox: SandboxChoice,
}

impl Fixture {
    /// The task passes when every line of `check` succeeds.
    fn new(sandbox: SandboxChoice, check: &str) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let test = format!(
            "#!/bin/bash\n(\nset -ex\n{check}\n)\necho $(($? == 0)) > /logs/verifier/reward.txt\n"
        );
        Self { outside, sandbox }
            .file("task.toml", "")
            .file("environment/Dockerfile", BASE)
            .file("tests/test.sh", &test)
    }

    fn dir(&self) -> PathBuf {
        self.outside.path().join("task")
    }

    fn file(self, name: &str, content: &str) -> Self {
        let path = self.dir().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn dockerfile(self, lines: &str) -> Self {
        self.file("environment/Dockerfile", &format!("{BASE}{lines}\n"))
    }

    fn plan(&self, run: &Trajectory, stop: Stop) -> anyhow::Result<Plan> {
        Plan::new(
            run,
            Task::open(&self.dir())?,
            stop,
            &crate::replay::Options {
                sandbox: self.sandbox,
                ..Default::default()
            },
        )
    }

    fn refusal(&self, run: &Trajectory, stop: Stop) -> String {
        format!("{:#}", self.plan(run, stop).unwrap_err())
    }

    fn replay(&self, run: &Trajectory, stop: Stop) -> Replayed {
        let events = Mutex::new(Vec::new());
        let record = |event| events.lock().unwrap().push(event);
        let plan = self.plan(run, stop).unwrap();
        let report = plan.run(&record, &Cancel::default()).unwrap();
        let events = events.into_inner().unwrap();
        Replayed { report, events }
    }

    #[track_caller]
    fn passes(&self, run: &Trajectory) {
        self.replay(run, Stop::End).is(Verdict::Pass);
    }
}

struct Replayed {
    report: Report,
    events: Vec<Event>,
}

impl Replayed {
    fn log(&self) -> String {
        let texts = self.events.iter().filter_map(|event| match event {
            Event::Output(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    #[track_caller]
    fn is(&self, verdict: Verdict) {
        let (report, log) = (&self.report, self.log());
        assert_eq!(report.verdict, verdict, "{:?}\n{log:.6000}", report.reason);
    }

    #[track_caller]
    fn is_invalid_because(&self, cause: &str) {
        self.is(Verdict::Invalid);
        assert_eq!(self.report.reward, None);
        let reason = self.report.reason.as_deref().unwrap();
        assert!(reason.contains(cause), "{reason}");
    }
}

fn step(number: u32, actions: impl IntoIterator<Item = Action>) -> Step {
    let call = |action| Call {
        tool: "some_tool".to_owned(),
        arguments: serde_json::Value::Null,
        action,
        output: None,
    };
    Step {
        id: StepId { segment: 0, number },
        calls: actions.into_iter().map(call).collect(),
        ..Step::default()
    }
}

/// A run of one step, whose calls are 1.0, 1.1 and so on.
fn run(actions: impl IntoIterator<Item = Action>) -> Trajectory {
    Trajectory {
        steps: vec![step(1, actions)],
        ..Trajectory::default()
    }
}

/// With a wait so long that a test ends only if an idle shell cuts it short.
fn keys(keys: &str) -> Action {
    keys_for(keys, 600.0)
}

fn keys_for(keys: &str, seconds: f64) -> Action {
    Action::Keys {
        keys: keys.to_owned(),
        duration: Duration::from_secs_f64(seconds),
    }
}

fn command(text: &str) -> ShellCommand {
    ShellCommand {
        command: text.to_owned(),
        ..ShellCommand::default()
    }
}

fn shell(text: &str) -> Action {
    Action::Shell(command(text))
}

fn at(address: &str) -> Stop {
    Stop::At(address.parse().unwrap())
}
