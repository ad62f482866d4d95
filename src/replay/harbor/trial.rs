//! Turns a finished Harbor trial into a report.

use super::folder;
use crate::{
    formats::harbor,
    label::Verdict,
    replay::{Report, SandboxKind, reward},
    trajectory::Reward,
};
use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Deserialize)]
struct Outcome {
    task_id: TaskId,
    verifier_result: Option<Grades>,
    exception_info: Option<Exception>,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct TaskId {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Grades {
    rewards: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Exception {
    exception_type: String,
    exception_message: String,
}

/// The replay's index and report, once the trial's result has been written whole.
pub fn read(trial: &Path) -> Option<(usize, Report)> {
    let bytes = fs::read(trial.join("result.json")).ok()?;
    let outcome: Outcome = serde_json::from_slice(&bytes).ok()?;
    let graded = outcome.reward();
    let reward = graded.as_ref().ok().copied();
    let times = outcome.started_at.zip(outcome.finished_at);
    let report = Report {
        verdict: reward.map_or(Verdict::Invalid, Verdict::of),
        reward,
        reason: graded.err().map(|error| format!("{error:#}")),
        sandbox: SandboxKind::Harbor,
        seconds: times.map_or(0.0, |(start, end)| end.duration_since(start).as_secs_f64()),
        evaluation: harbor::evaluation(trial).unwrap_or_default(),
        calls: Vec::new(),
        notices: Vec::new(),
    };
    Some((folder::index_of(&outcome.task_id.path)?, report))
}

impl Outcome {
    /// Harbor grades after an agent's error too, but that is not the state that was asked for.
    fn reward(&self) -> Result<Reward> {
        if let Some(exception) = &self.exception_info {
            let message: String = exception.exception_message.chars().take(600).collect();
            bail!("Harbor's {}: {message}", exception.exception_type);
        }
        let grades = self.verifier_result.as_ref();
        let rewards = grades.and_then(|grades| grades.rewards.as_ref());
        reward::from_json(rewards.context("Harbor gave no reward")?.get().as_bytes())
    }
}
