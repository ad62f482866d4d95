//! Readers from the files that harnesses write into the common model.
//!
//! A reader only transcribes its format into [`recorded`] steps. What those mean (actions, which
//! output belongs to which call, the instruction, the id) is worked out there, once for all formats.

mod atif;
pub mod ctrf;
pub mod file;
mod harbor;
mod instruction;
pub mod json;
mod output;
mod recorded;
mod terminus;
#[cfg(test)]
mod tests;
mod tools;

use crate::trajectory::{Evaluation, RunInfo, TaskRef, Trajectory};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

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
        let name = path.file_name()?.to_string_lossy();
        (name.ends_with(".json") && !atif::is_companion(path)).then(|| Source {
            path: path.to_owned(),
            kind: SourceKind::Found,
        })
    }

    /// The runs here; none if this is an unrelated file. A run that cannot be read has no steps,
    /// and the reason among its warnings.
    pub fn read(&self) -> Vec<Recording> {
        let mut recordings = match self.kind {
            SourceKind::Trial => vec![harbor::read(&self.path)],
            SourceKind::Found | SourceKind::Named => self.read_file().unwrap_or_else(|error| {
                let mut unreadable = Recording::default();
                let reason = format!("{}: {error:#}", self.path.display());
                unreadable.trajectory.warnings.push(reason);
                unreadable.info.unreadable = true;
                vec![unreadable]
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

    fn read_file(&self) -> Result<Vec<Recording>> {
        let bytes = file::read(&self.path)?;
        let expected = self.kind == SourceKind::Named;
        if !expected && !self.name_suggests_a_run() && !atif::resembles(&bytes) {
            return Ok(Vec::new());
        }
        match atif::read(&bytes, &self.path)? {
            None if expected => bail!("not a trajectory: an ATIF file has a list named \"steps\""),
            recording => Ok(recording.into_iter().collect()),
        }
    }

    fn name_suggests_a_run(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default();
        name.to_string_lossy().contains("trajectory")
    }

    /// What to call a run that does not name itself.
    pub fn name(&self) -> String {
        let mut names = self.path.iter().rev().map(|part| part.to_string_lossy());
        let own = names.next().unwrap_or_default();
        if self.kind == SourceKind::Trial {
            return own.into_owned();
        }
        let mut stem = &*own;
        for suffix in [".json", "trajectory", ".", "_", "-"] {
            stem = stem.strip_suffix(suffix).unwrap_or(stem);
        }
        match stem {
            "" => (names.find(|folder| folder != "agent" && folder != "artifacts"))
                .unwrap_or(own)
                .into_owned(),
            stem => stem.to_owned(),
        }
    }

    /// What the evaluator printed when the run was recorded.
    pub fn evaluation(&self) -> Option<Evaluation> {
        (self.kind == SourceKind::Trial).then(|| harbor::evaluation(&self.path))?
    }

    pub fn task_ref(&self, info: &RunInfo) -> TaskRef {
        let recorded = match self.kind {
            SourceKind::Trial => harbor::task_ref(&self.path),
            _ => TaskRef::default(),
        };
        TaskRef {
            name: info.task_name.clone(),
            ..recorded
        }
    }
}
