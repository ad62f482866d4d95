//! Readers from the files that harnesses write into the common model.
//!
//! A reader only transcribes its format into [`recorded`] steps. What those mean (actions, which
//! output belongs to which call, the instruction, the id) is worked out there, once for all formats.

mod atif;
mod chat;
mod claude_code;
mod codex;
mod content;
mod conversation;
pub mod ctrf;
pub mod file;
mod glance;
pub mod harbor;
mod harness;
mod inspect;
mod instruction;
pub mod json;
mod mini_swe_agent;
mod openhands;
mod output;
mod recorded;
mod records;
mod reply;
mod responses;
mod shell_tools;
mod swe_agent;
mod terminus;
#[cfg(test)]
mod tests;
mod tools;
pub mod trial;

pub use atif::opening;
pub use harness::Harness;
pub use tools::call;

use crate::trajectory::{Evaluation, RunInfo, TaskRef, Trajectory};
use anyhow::{Result, anyhow};
use recorded::Transcribed;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 5] = [".json", ".jsonl", ".ndjson", ".traj", ".eval"];
/// Where Harbor saves what Claude Code prints.
const CLAUDE_STREAM: &str = "claude-code.txt";

/// A place on disk that holds runs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    pub kind: SourceKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SourceKind {
    /// A Harbor trial folder.
    Trial,
    /// A file met while walking a folder, which may be unrelated.
    Found,
    /// A file that the user named, and so must hold a run.
    Named,
}

#[derive(Debug, Clone, Default)]
pub struct Recording {
    pub info: RunInfo,
    pub trajectory: Trajectory,
}

impl Source {
    /// The trial that this folder is, if it is one.
    pub fn trial(folder: &Path) -> Option<Source> {
        harbor::is_trial(folder).then(|| Source {
            path: folder.to_owned(),
            kind: SourceKind::Trial,
        })
    }

    /// The file as a source, if its name leaves it possible that it holds runs of its own.
    pub fn found(path: &Path) -> Option<Source> {
        may_be_a_run(path).then(|| Source {
            path: path.to_owned(),
            kind: SourceKind::Found,
        })
    }

    /// The runs here; none if this is an unrelated file. A run that cannot be read has no steps,
    /// and the reason among its warnings.
    pub fn read(&self) -> Vec<Recording> {
        self.read_parts(None)
    }

    /// The run at this position in what [`Source::read`] gives, without reading the others.
    pub fn read_part(&self, part: usize) -> Option<Recording> {
        self.read_parts(Some(part)).pop()
    }

    fn read_parts(&self, only: Option<usize>) -> Vec<Recording> {
        let wants_first = only.is_none_or(|part| part == 0);
        let mut recordings = match self.kind {
            SourceKind::Trial => Vec::from_iter(wants_first.then(|| harbor::read(&self.path))),
            SourceKind::Found | SourceKind::Named => self.read_file(only).unwrap_or_else(|error| {
                Vec::from_iter(wants_first.then(|| self.unreadable(&error)))
            }),
        };
        for Recording { info, trajectory } in &mut recordings {
            info.agent = info.agent.take().or_else(|| trajectory.agent.clone());
            info.model = info.model.take().or_else(|| trajectory.model.clone());
            if info.case_id.is_empty() {
                info.case_id = self.name();
            }
            if trajectory.steps.is_empty() {
                trajectory.id = recorded::id_without_steps(&info.case_id);
            }
        }
        recordings
    }

    fn read_file(&self, only: Option<usize>) -> Result<Vec<Recording>> {
        let named = self.kind == SourceKind::Named;
        let mut recordings = Vec::new();
        let take = &mut |part, transcribed| match transcribed {
            Ok(Transcribed { run, .. }) if !named && self.is_subagent_log(&run) => {}
            Ok(Transcribed { info, run }) => recordings.push(Recording {
                info,
                trajectory: run.assemble(),
            }),
            Err(error) => {
                let mut row = self.unreadable(&error);
                row.info.case_id = part_name(&self.path, part);
                recordings.push(row);
            }
        };
        let expected = named || name_suggests_a_run(&self.path);
        match content::read(
            &self.path,
            &mut content::Sink {
                expected,
                only,
                take,
            },
        )? {
            false if named => Err(anyhow!(content::UNKNOWN_FORMAT)),
            _ => Ok(recordings),
        }
    }

    /// Such a log is shown inside the session that started it.
    fn is_subagent_log(&self, run: &recorded::Recorded) -> bool {
        run.agent.as_deref() == Some(claude_code::AGENT)
            && claude_code::is_named_as_subagent(&self.path)
    }

    fn unreadable(&self, error: &anyhow::Error) -> Recording {
        let mut row = Recording::default();
        let reason = format!("{}: {error:#}", self.path.display());
        row.trajectory.warnings.push(reason);
        row.info.unreadable = true;
        row.info.cut_short = error.is::<json::CutShort>();
        row
    }

    /// The files that the steps are read from besides `agent/trajectory.json` or the path itself,
    /// as far as they are known without opening any.
    pub fn files(&self) -> Vec<PathBuf> {
        let subagents = |log: &PathBuf| match file::plain_name(log).ends_with(".jsonl") {
            true => claude_code::subagent_logs(log),
            false => Vec::new(),
        };
        if self.kind != SourceKind::Trial {
            return subagents(&self.path);
        }
        let logs = harbor::other_files(&self.path);
        logs.iter()
            .flat_map(subagents)
            .chain(logs.clone())
            .collect()
    }

    /// What to call a run that does not name itself.
    pub fn name(&self) -> String {
        match self.kind {
            SourceKind::Trial => self
                .path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            SourceKind::Found | SourceKind::Named => run_name(&self.path),
        }
    }

    /// What the evaluator printed when the run was recorded.
    pub fn evaluation(&self) -> Option<Evaluation> {
        (self.kind == SourceKind::Trial).then(|| harbor::evaluation(&self.path))?
    }

    pub fn task_ref(&self, info: &RunInfo) -> TaskRef {
        let recorded = match self.kind {
            SourceKind::Trial => harbor::task_ref(&self.path),
            _ => harbor::wrapped_task_ref(&self.path),
        };
        TaskRef {
            name: info.task_name.clone(),
            ..recorded
        }
    }
}

fn may_be_a_run(path: &Path) -> bool {
    let name = file::plain_name(path);
    let is_subagent = file::folder_of(path).ends_with("subagents") && name.starts_with("agent-");
    (name == CLAUDE_STREAM || EXTENSIONS.iter().any(|extension| name.ends_with(extension)))
        && !is_subagent
        && !atif::is_companion(path)
}

fn name_suggests_a_run(path: &Path) -> bool {
    let name = file::plain_name(path);
    name.contains("trajectory")
        || [".traj", ".traj.json"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// The file's name without its extensions.
fn stem(path: &Path) -> String {
    let name = file::plain_name(path);
    let strip = |name, extension| str::strip_suffix(name, extension).unwrap_or(name);
    EXTENSIONS.into_iter().fold(&*name, strip).to_owned()
}

/// A file called just `trajectory.json` takes its folder's name.
fn run_name(path: &Path) -> String {
    let stem = stem(path);
    let strip = |name, suffix| str::strip_suffix(name, suffix).unwrap_or(name);
    let own = ["trajectory", ".", "_", "-"]
        .into_iter()
        .fold(&*stem, strip);
    if !own.is_empty() {
        return own.to_owned();
    }
    let mut folders = path.iter().rev().skip(1).map(|part| part.to_string_lossy());
    let folder = folders.find(|folder| folder != "agent" && folder != "artifacts");
    folder.map_or_else(|| file::plain_name(path), |folder| folder.into_owned())
}

fn part_name(path: &Path, part: usize) -> String {
    format!("{}#{}", run_name(path), part + 1)
}
