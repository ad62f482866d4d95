//! Harbor's trial folders. A trial is a row whatever is missing from it.

use super::{Recording, atif, ctrf, file, json, recorded::Recorded};
use crate::trajectory::{Evaluation, Reward, RunInfo, TaskRef};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

const TRAJECTORY_FILES: [&str; 2] = ["agent/trajectory.json", "artifacts/trajectory.json"];

#[derive(Deserialize, Default)]
#[serde(default)]
struct TrialResult {
    trial_name: Value,
    task_name: Value,
    config: Value,
    agent_info: Value,
    verifier_result: Value,
    reward_valid: Value,
    exception_info: Value,
    step_results: Value,
}

pub fn is_trial(folder: &Path) -> bool {
    let names_a_trial = |name| {
        let result = read_json::<TrialResult>(&folder.join(name));
        result.is_ok_and(|result| result.is_some_and(|result| result.trial_name.is_string()))
    };
    folder.join(TRAJECTORY_FILES[0]).exists()
        || names_a_trial("result.json")
        || names_a_trial("config.json")
}

/// `None` when the file is not there.
fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = match file::read(path) {
        Err(_) if !path.exists() => return Ok(None),
        bytes => bytes.and_then(|bytes| json::parse(&bytes).map_err(json::explain)),
    };
    parsed.with_context(|| path.display().to_string())
}

fn config(folder: &Path) -> Value {
    let config = read_json(&folder.join("config.json"));
    config.ok().flatten().unwrap_or_default()
}

pub fn read(folder: &Path) -> Recording {
    let mut warnings = Vec::new();
    let result = read_json(&folder.join("result.json")).unwrap_or_else(|error| {
        warnings.push(format!("{error:#}"));
        None
    });
    let result = result.unwrap_or_else(|| TrialResult {
        config: config(folder),
        ..TrialResult::default()
    });
    let (mut info, mut run) = (result.info(), Recorded::default());
    let files = trajectory_files(folder, &result);
    if files.is_empty() {
        warnings.push("the trial has no trajectory".to_owned());
    }
    for path in files {
        match read_trajectory(&path).with_context(|| path.display().to_string()) {
            Ok(part) if run.segments.is_empty() => run = part,
            Ok(part) => run.append(part),
            Err(error) => {
                warnings.push(format!("{error:#}"));
                info.unreadable = true;
            }
        }
    }
    run.warnings.extend(warnings);
    Recording {
        info,
        trajectory: run.assemble(),
    }
}

fn read_trajectory(path: &Path) -> Result<Recorded> {
    let (_, recorded) = atif::transcribe(&file::read(path)?, path)?;
    recorded.context("not a trajectory: an ATIF file has a list named \"steps\"")
}

/// The trial's own folder or, in a multi-step trial, each step's, in the order that they ran.
fn stages(folder: &Path, result: &TrialResult) -> Vec<PathBuf> {
    let entries = folder.join("steps").read_dir().into_iter().flatten();
    let mut steps: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    if steps.is_empty() {
        return vec![folder.to_owned()];
    }
    let ran = result
        .step_results
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    steps.sort_by_cached_key(|step| {
        let name = step.file_name().unwrap_or_default().to_string_lossy();
        let position = ran.iter().position(|result| result["step_name"] == *name);
        (position.unwrap_or(usize::MAX), step.clone())
    });
    steps
}

fn trajectory_files(folder: &Path, result: &TrialResult) -> Vec<PathBuf> {
    let in_stage = |stage: PathBuf| {
        let mut places = TRAJECTORY_FILES.iter().map(|name| stage.join(name));
        places.find(|path| path.exists())
    };
    match in_stage(folder.to_owned()) {
        Some(only) => vec![only],
        None => stages(folder, result)
            .into_iter()
            .filter_map(in_stage)
            .collect(),
    }
}

impl TrialResult {
    fn info(&self) -> RunInfo {
        let (config, agent) = (&self.config, &self.agent_info);
        let first = |values: [&Value; 2]| values.into_iter().find_map(json::string);
        let task_folder = || {
            Some(
                Path::new(config["task"]["path"].as_str()?)
                    .file_name()?
                    .to_str()?
                    .to_owned(),
            )
        };
        let exception = &self.exception_info;
        RunInfo {
            case_id: first([&self.trial_name, &config["trial_name"]]).unwrap_or_default(),
            task_name: first([&self.task_name, &config["task"]["name"]]).or_else(task_folder),
            agent: first([&agent["name"], &config["agent"]["name"]]),
            model: first([&agent["model_info"]["name"], &config["agent"]["model_name"]]),
            reward: self.reward(),
            unreadable: false,
            exception: exception["exception_type"].as_str().map(|kind| {
                match exception["exception_message"].as_str() {
                    Some(message) if !message.is_empty() => format!("{kind}: {message}"),
                    _ => kind.to_owned(),
                }
            }),
        }
    }

    fn reward(&self) -> Option<Reward> {
        // Harbor voids the reward of a run that an outage cut short.
        if self.reward_valid == false {
            return None;
        }
        let rewards = self.verifier_result["rewards"].as_object()?;
        let only = || rewards.values().next().filter(|_| rewards.len() == 1);
        Reward::new(json::number(rewards.get("reward").or_else(only)?)?)
    }
}

pub fn evaluation(folder: &Path) -> Option<Evaluation> {
    let result = read_json(&folder.join("result.json")).ok().flatten();
    let mut evaluation = Evaluation::default();
    for stage in stages(folder, &result.unwrap_or_default()) {
        let read = |name| file::read_text(&stage.join("verifier").join(name)).unwrap_or_default();
        evaluation.output += &read("test-stdout.txt");
        evaluation
            .tests
            .extend(ctrf::read(read("ctrf.json").as_bytes()));
    }
    (evaluation != Evaluation::default()).then_some(evaluation)
}

pub fn task_ref(folder: &Path) -> TaskRef {
    TaskRef {
        path: config(folder)["task"]["path"].as_str().map(PathBuf::from),
        ..TaskRef::default()
    }
}
