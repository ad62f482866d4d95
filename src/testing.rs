//! What the unit tests share.

use crate::trajectory::{Action, Call, ShellCommand, Step, StepId, Trajectory};
use proptest::test_runner::{Config, RngSeed};
use std::{fs, path::PathBuf};

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}

/// A run with one command a step, at `1.0`, `2.0` and so on.
pub fn shell_run(commands: &[&str]) -> Trajectory {
    let step = |(number, command): (u32, &&str)| Step {
        id: StepId { segment: 0, number },
        calls: vec![Call {
            tool: "bash".to_owned(),
            arguments: serde_json::Value::Null,
            action: Action::Shell(ShellCommand {
                command: command.to_string(),
                ..ShellCommand::default()
            }),
            output: None,
        }],
        ..Step::default()
    };
    Trajectory {
        steps: (1..).zip(commands).map(step).collect(),
        ..Trajectory::default()
    }
}

/// Checks a generated page of the docs, or rewrites it when `UPDATE_DOCS` is set.
#[track_caller]
pub fn assert_document(name: &str, expected: &str) {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let written = fs::read_to_string(path).unwrap_or_default();
    assert!(
        written == expected,
        "{name} is out of date: run `UPDATE_DOCS=1 cargo test`"
    );
}
