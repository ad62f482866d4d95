//! Walks the given paths for runs and label files.

use crate::{
    formats::{Source, SourceKind},
    label,
};
use anyhow::{Context, Result};
use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

#[derive(Debug, Default)]
pub struct Found {
    pub sources: Vec<Source>,
    pub label_files: Vec<PathBuf>,
    pub problems: Vec<String>,
    /// Real paths, so that links and overlapping arguments add nothing twice.
    seen: HashSet<PathBuf>,
}

pub fn discover(paths: &[PathBuf]) -> Found {
    let mut found = Found::default();
    for path in paths {
        if let Err(error) = found.root(path) {
            found
                .problems
                .push(format!("{}: {error:#}", path.display()));
        }
    }
    found
}

impl Found {
    fn root(&mut self, path: &Path) -> Result<()> {
        let path = path.canonicalize()?;
        // A trial's own trajectory file stands for the trial, which knows the reward and the task.
        let trial = (path.ends_with("agent/trajectory.json")).then(|| path.ancestors().nth(2));
        match trial.flatten() {
            Some(trial) => self.folder(trial),
            None if path.is_dir() => self.folder(&path),
            None if !self.seen.insert(path.clone()) => {}
            None if label::file::is_auto_imported(&path) => self.label_files.push(path),
            None => self.sources.push(Source {
                path,
                kind: SourceKind::Named,
            }),
        }
        Ok(())
    }

    fn folder(&mut self, folder: &Path) {
        if let Err(error) = self.try_folder(folder) {
            self.problems
                .push(format!("{}: {error:#}", folder.display()));
        }
    }

    fn try_folder(&mut self, folder: &Path) -> Result<()> {
        if !self.seen.insert(folder.canonicalize()?) {
            return Ok(());
        }
        let trial = Source::trial(folder);
        let is_task = folder.join("task.toml").exists();
        let holds_no_runs = trial.is_some() || is_task;
        self.sources.extend(trial);
        let entries = fs::read_dir(folder).context("cannot be listed")?;
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            if label::file::is_auto_imported(&path) {
                self.label_files.push(path);
            } else if holds_no_runs || path.ends_with(".git") || path.ends_with("node_modules") {
            } else if path.is_dir() {
                self.folder(&path);
            } else if path.is_file() && self.seen.insert(path.canonicalize()?) {
                self.sources.extend(Source::found(&path));
            }
        }
        Ok(())
    }
}
