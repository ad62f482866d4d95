//! A Harbor task folder: its instruction, settings, environment and tests.

mod config;
mod files;
mod find;

pub use config::Config;
pub use files::{resolve_within, walk};

use crate::trajectory::TaskRef;
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
};

const COMPOSE_FILES: [&str; 2] = ["docker-compose.yaml", "docker-compose.yml"];

#[derive(Debug, Clone)]
pub struct Task {
    dir: PathBuf,
    config: Config,
    instruction: String,
    digest: String,
}

impl Task {
    /// Looks at the recorded path, in `task_dirs`, and in `tasks` folders beside or above the run.
    pub fn find(reference: &TaskRef, run_path: &Path, task_dirs: &[PathBuf]) -> Result<Task> {
        Task::open(&find::task_dir(reference, run_path, task_dirs)?)
    }

    pub fn open(dir: &Path) -> Result<Task> {
        let open = || -> Result<Task> {
            let dir = dir.canonicalize()?;
            let config = read_text(&dir, "task.toml")?.context("it has no task.toml")?;
            let instruction = read_text(&dir, "instruction.md")?.unwrap_or_default();
            for folder in ["environment", "tests"] {
                if dir.join(folder).exists() {
                    resolve_within(&dir, Path::new(folder))?;
                }
            }
            Ok(Task {
                config: toml::from_str(&config).context("task.toml is malformed")?,
                instruction: without_canary(&instruction),
                digest: files::digest(&dir)?,
                dir,
            })
        };
        open().with_context(|| format!("cannot read the task in {}", dir.display()))
    }

    /// What Harbor records as `task.digest`.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn instruction(&self) -> &str {
        &self.instruction
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    pub(super) fn environment_dir(&self) -> PathBuf {
        self.dir.join("environment")
    }

    pub(super) fn tests_dir(&self) -> PathBuf {
        self.dir.join("tests")
    }

    pub(super) fn dockerfile(&self) -> Result<Option<String>> {
        read_text(&self.dir, "environment/Dockerfile")
    }

    /// Relative to [`Task::tests_dir`].
    pub(super) fn test_files(&self) -> Result<Vec<PathBuf>> {
        files::walk_unignored(&self.dir, "tests")
    }

    /// Refuses what no sandbox honours, since ignoring it would give a verdict on another task.
    pub(super) fn check_supported(&self) -> Result<()> {
        let environment = self.environment_dir();
        let has_compose = COMPOSE_FILES.iter().any(|f| environment.join(f).exists());
        let compose = has_compose.then(|| "a Compose file".to_owned());
        if let Some(feature) = compose.or_else(|| self.config.unsupported_feature()) {
            bail!("the task needs {feature}, which trajlens cannot replay; run it with Harbor");
        }
        ensure!(
            self.tests_dir().join("test.sh").is_file(),
            "{} has no tests/test.sh to grade with; pass --tasks DIR with the whole task",
            self.dir.display()
        );
        ensure!(
            self.config.environment.docker_image.is_some() || self.dockerfile()?.is_some(),
            "{} has neither environment/Dockerfile nor a docker_image; add one",
            self.dir.display()
        );
        Ok(())
    }
}

/// A file of the task, if it is there. A link out of the task is an error.
fn read_text(dir: &Path, name: &str) -> Result<Option<String>> {
    if !dir.join(name).is_file() {
        return Ok(None);
    }
    let bytes = fs::read(resolve_within(dir, Path::new(name))?);
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}

/// Benchmarks open their files with comments that mark them for training-data filters.
fn without_canary(text: &str) -> String {
    let is_canary = |line: &&str| {
        let line = line.trim().to_lowercase();
        let is_comment = line.starts_with('#') || line.starts_with("<!--") && line.ends_with("-->");
        is_comment && line.contains("canary")
    };
    let lines = text.split_inclusive('\n').skip_while(is_canary);
    lines.skip_while(|line| line.trim().is_empty()).collect()
}
