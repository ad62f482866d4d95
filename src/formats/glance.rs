//! What can be learnt of a source without parsing its steps.

use super::{Source, SourceKind, harbor};
use crate::trajectory::RunInfo;
use std::{fs, path::PathBuf};

impl Source {
    /// The row's name, model and reward, where a small file of their own holds them.
    pub fn glance(&self) -> Option<RunInfo> {
        let mut info = (self.kind == SourceKind::Trial).then(|| harbor::info(&self.path))?;
        if info.case_id.is_empty() {
            info.case_id = self.name();
        }
        Some(info)
    }

    /// Where the steps usually are. A trial need not have this file.
    pub fn main_file(&self) -> PathBuf {
        match self.kind {
            SourceKind::Trial => self.path.join("agent/trajectory.json"),
            _ => self.path.clone(),
        }
    }

    /// A trial that is running or was killed: Harbor writes the result last.
    pub fn is_unfinished(&self) -> bool {
        self.kind == SourceKind::Trial && !self.path.join("result.json").exists()
    }

    /// Every file whose change can change this source's runs.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        if self.kind != SourceKind::Trial {
            return [self.path.clone()]
                .into_iter()
                .chain(self.files())
                .collect();
        }
        let listed = fs::read_dir(self.path.join("agent"))
            .into_iter()
            .flatten()
            .flatten();
        let listed = listed.filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(b"trajectory")
        });
        let mut files: Vec<PathBuf> = listed.map(|entry| entry.path()).collect();
        if files.is_empty() {
            files = self.files();
            files.push(self.path.join("config.json"));
        }
        files.push(self.path.join("result.json"));
        files
    }
}
