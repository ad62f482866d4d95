//! Harbor's trial folders. A trial is a row whatever is missing from it.

use super::{
    Recording, atif, claude_code, content, ctrf, file,
    json::{self, CutShort},
    recorded::Recorded,
};
use crate::trajectory::{Evaluation, Reward, RunInfo, TaskOrigin, TaskRef};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

const TRAJECTORY_FILES: [&str; 2] = ["agent/trajectory.json", "artifacts/trajectory.json"];
/// Codex files its logs under the year, the month and the day.
const DEEPEST_SESSION_LOG: usize = 4;

#[derive(Deserialize, Default)]
#[serde(default)]
struct TrialResult {
    trial_name: Value,
    task_name: Value,
    task_checksum: Value,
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
    file::stored(&folder.join(TRAJECTORY_FILES[0])).is_some()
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
    let mut unreadable = |path: &Path, error: anyhow::Error| {
        warnings.push(format!("{}: {error:#}", path.display()));
        info.unreadable = true;
        info.cut_short |= error.is::<CutShort>();
    };
    for (stage, files) in trajectory_files(folder, &result) {
        let mut parts = Vec::new();
        for path in files {
            match read_trajectory(&path) {
                Ok(part) => parts.extend(part),
                Err(error) => unreadable(&path, error),
            }
        }
        // Session logs have random names.
        parts.sort_by_key(|part| {
            part.segments
                .iter()
                .flatten()
                .find_map(|step| step.timestamp)
        });
        let mut steps = parts
            .iter_mut()
            .flat_map(|part| &mut part.segments)
            .flatten();
        if stage != folder
            && let Some(first) = steps.find(|step| !step.copied)
        {
            first.heading = stage
                .file_name()
                .map(|name| name.to_string_lossy().into_owned());
        }
        parts.into_iter().for_each(|part| run.append(part));
    }
    if run.segments.is_empty() && !info.unreadable {
        warnings.push("the trial has no trajectory".to_owned());
    }
    run.warnings.extend(warnings);
    Recording {
        info,
        trajectory: run.assemble(),
    }
}

/// `None` for a native log that holds no run, or none yet.
fn read_trajectory(path: &Path) -> Result<Option<Recorded>> {
    let is_atif = file::plain_name(path) == "trajectory.json";
    let as_atif = is_atif.then(|| atif::transcribe(&file::read(path)?, path));
    let as_atif = match as_atif {
        Some(Ok(Some(transcribed))) => return Ok(Some(transcribed.run)),
        Some(Err(error)) if error.is::<CutShort>() => return Err(error),
        other => other,
    };
    let mut first = None;
    let take = &mut |_, run| first = Some(run);
    let expected = super::name_suggests_a_run(path);
    content::read(
        path,
        &mut content::Sink {
            expected,
            only: Some(0),
            take,
        },
    )?;
    match (first, as_atif) {
        (Some(transcribed), _) => Ok(Some(transcribed?.run)),
        (None, Some(as_atif)) => as_atif.and(Err(anyhow::anyhow!(content::UNKNOWN_FORMAT))),
        (None, None) => Ok(None),
    }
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

/// Each stage that has steps, with the files that hold them.
fn trajectory_files(folder: &Path, result: &TrialResult) -> Vec<(PathBuf, Vec<PathBuf>)> {
    let converted = |stage: &Path| {
        let mut places = TRAJECTORY_FILES.iter();
        places.find_map(|name| file::stored(&stage.join(name)))
    };
    if let Some(only) = converted(folder) {
        return vec![(folder.to_owned(), vec![only])];
    }
    let with_files = |stage: PathBuf| {
        let files = converted(&stage).map_or_else(|| native_logs(&stage), |only| vec![only]);
        (stage, files)
    };
    stages(folder, result).into_iter().map(with_files).collect()
}

/// The fullest record that the agent itself left.
fn native_logs(stage: &Path) -> Vec<PathBuf> {
    let agent = stage.join("agent");
    let sessions = session_logs(&agent.join("sessions"), DEEPEST_SESSION_LOG);
    if !sessions.is_empty() {
        return sessions;
    }
    let entries = file::entries(&agent);
    let is_run = |path: &&PathBuf| super::name_suggests_a_run(path) && super::may_be_a_run(path);
    let is_stream = |path: &&PathBuf| file::plain_name(path) == super::CLAUDE_STREAM;
    let best = entries
        .iter()
        .find(is_run)
        .or(entries.iter().find(is_stream));
    best.into_iter().cloned().collect()
}

fn session_logs(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let logs = file::entries(folder).into_iter().flat_map(|path| {
        let name = file::plain_name(&path);
        if name.ends_with(".jsonl")
            && name != "history.jsonl"
            && !claude_code::is_named_as_subagent(&path)
        {
            vec![path]
        } else if depth > 0 && !path.is_symlink() {
            session_logs(&path, depth - 1)
        } else {
            Vec::new()
        }
    });
    logs.collect()
}

/// The files with the trial's steps, other than a plain `agent/trajectory.json`.
pub fn other_files(folder: &Path) -> Vec<PathBuf> {
    if folder.join(TRAJECTORY_FILES[0]).exists() {
        return Vec::new();
    }
    let stages = trajectory_files(folder, &TrialResult::default());
    stages.into_iter().flat_map(|(_, files)| files).collect()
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
            cut_short: false,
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
    let result = read_json(&folder.join("result.json")).ok().flatten();
    let result: TrialResult = result.unwrap_or_default();
    let lock: Option<Value> = read_json(&folder.join("lock.json")).ok().flatten();
    let config = match config(folder) {
        Value::Null => result.config,
        config => config,
    };
    let text = |key: &str| json::string(&config["task"][key]);
    let origin = match (text("git_url"), text("name")) {
        (Some(url), _) => TaskOrigin::Git {
            url,
            commit: text("git_commit_id"),
        },
        (None, Some(name)) => TaskOrigin::Package {
            name,
            version: text("ref"),
        },
        (None, None) => TaskOrigin::Local,
    };
    let overrides = Option::deserialize(&config);
    TaskRef {
        name: text("name"),
        path: text("path").map(PathBuf::from),
        origin,
        download_dir: text("download_dir").map(PathBuf::from),
        digest: lock.and_then(|lock| json::string(&lock["task"]["digest"])),
        checksum: json::string(&result.task_checksum),
        unread_overrides: overrides.as_ref().err().map(ToString::to_string),
        overrides: overrides.ok().flatten().unwrap_or_default(),
    }
}

/// A trajectory that was exported from a trial may be wrapped in parts of its result.
pub fn wrapped_task_ref(file: &Path) -> TaskRef {
    let wrapper = read_json::<TrialResult>(file).ok().flatten();
    TaskRef {
        checksum: wrapper.and_then(|wrapper| json::string(&wrapper.task_checksum)),
        ..TaskRef::default()
    }
}

pub fn info(folder: &Path) -> RunInfo {
    let result = read_json(&folder.join("result.json")).ok().flatten();
    let started = || TrialResult {
        config: config(folder),
        ..TrialResult::default()
    };
    result.unwrap_or_else(started).info()
}
