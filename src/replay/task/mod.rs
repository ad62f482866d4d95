//! A Harbor task folder: its instruction, settings, environment and tests.

mod cache;
pub(super) mod compose;
pub(super) mod config;
mod consent;
mod files;
mod find;
mod overrides;
mod prepare;
mod solution;

pub use config::Config;
pub use consent::NeedsConsent;
pub use files::{hash_file, resolve_within, walk};
pub use prepare::{AgentTools, Stage};
pub use solution::Solution;

use super::archive::Entry;
use crate::trajectory::TaskRef;
use anyhow::{Context, Result};
use compose::Project;
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Debug, Clone)]
pub struct Task {
    dir: PathBuf,
    config: Config,
    instruction: String,
    digest: String,
    notices: Vec<String>,
    unsupported_override: Option<&'static str>,
    /// The folder that defines the environment, relative to the task.
    context: PathBuf,
    /// Copied over `/tests` in this order. None, when the image holds the tests.
    test_folders: Vec<PathBuf>,
    // The rest is settled by `prepare`.
    pub(super) compose: Option<Project>,
    pub(super) agent_tools: Option<AgentTools>,
    /// The environment of a separate verifier.
    pub(super) verifier: Option<Box<Task>>,
    pub(super) stages: Vec<Stage>,
}

impl Task {
    /// Looks at the recorded path, in `task_dirs`, in Harbor's caches, and in `tasks` folders
    /// beside or above the run. The trial's overrides apply to the result.
    pub fn find(reference: &TaskRef, run_path: &Path, task_dirs: &[PathBuf]) -> Result<Task> {
        Task::read(&find::task_dir(reference, run_path, task_dirs)?, reference)
    }

    #[cfg(all(test, target_os = "linux"))]
    pub fn open(dir: &Path) -> Result<Task> {
        Task::read(dir, &TaskRef::default())
    }

    fn read(dir: &Path, reference: &TaskRef) -> Result<Task> {
        let read = || -> Result<Task> {
            let dir = dir.canonicalize()?;
            let config = read_text(&dir, "task.toml")?.context("it has no task.toml")?;
            let instruction = read_text(&dir, "instruction.md")?.unwrap_or_default();
            for folder in ["environment", "tests"] {
                if dir.join(folder).exists() {
                    resolve_within(&dir, Path::new(folder))?;
                }
            }
            let mut task = Task {
                config: toml::from_str(&config).context("task.toml is malformed")?,
                instruction: without_canary(&instruction),
                digest: files::digest(&dir)?,
                dir,
                notices: Vec::new(),
                unsupported_override: None,
                context: "environment".into(),
                test_folders: vec!["tests".into()],
                compose: None,
                agent_tools: None,
                verifier: None,
                stages: Vec::new(),
            };
            task.follow(reference)?;
            Ok(task)
        };
        read().with_context(|| format!("cannot read the task in {}", dir.display()))
    }

    /// Takes on what the trial recorded, and notes where it cannot.
    fn follow(&mut self, reference: &TaskRef) -> Result<()> {
        let is_same = match (&reference.digest, &reference.checksum) {
            (Some(digest), _) => *digest == self.digest,
            (None, Some(checksum)) => *checksum == files::checksum(&self.dir)?,
            (None, None) => true,
        };
        if !is_same {
            self.notices.push(format!(
                "the task in {} differs from the one that was run; pass --tasks DIR with that version",
                self.dir.display()
            ));
        }
        let trial = &reference.overrides;
        self.notices
            .extend(overrides::apply(&mut self.config, trial));
        if let Some(problem) = &reference.unread_overrides {
            self.notices
                .push(format!("the trial's own settings are ignored: {problem}"));
        }
        if !self.config.environment.mcp_servers.is_empty() {
            self.notices
                .push("calls to the task's MCP servers are not replayed".to_owned());
        }
        if trial.environment.force_build && self.defines_environment() {
            self.config.environment.docker_image = None;
        }
        if !trial.environment.extra_docker_compose.is_empty() {
            self.unsupported_override = Some("extra Compose files");
        } else if trial.verifier.import_path.is_some() {
            self.unsupported_override = Some("a custom verifier class");
        }
        Ok(())
    }

    /// What the user should know before a replay starts. It may quote untrusted text.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// What Harbor records as `task.digest`.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// What Harbor records as `task_checksum`.
    pub fn checksum(&self) -> Result<String> {
        files::checksum(&self.dir)
    }

    pub fn has_steps(&self) -> bool {
        !self.stages.is_empty()
    }

    /// The files in which benchmarks put their canary strings.
    pub fn marked_texts(&self) -> impl Iterator<Item = String> {
        [
            "instruction.md",
            "task.toml",
            "environment/Dockerfile",
            "tests/test.sh",
            "solution/solve.sh",
        ]
        .into_iter()
        .filter_map(|name| read_text(&self.dir, name).ok()?)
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
        self.dir.join(&self.context)
    }

    pub(super) fn dockerfile(&self) -> Result<Option<String>> {
        read_text(&self.dir, self.context.join("Dockerfile"))
    }

    fn defines_environment(&self) -> bool {
        let mut names = compose::FILE_NAMES.iter().chain(&["Dockerfile"]);
        names.any(|name| self.environment_dir().join(name).is_file())
    }

    /// With nothing else to place the environment's files, Harbor copies them to the workdir.
    pub(super) fn uploads_environment(&self) -> bool {
        !self.test_folders.is_empty() && !self.defines_environment()
    }

    /// Whether the one container is online for a part of its life only.
    pub(super) fn switches_network(&self) -> bool {
        let mut parts = self.stages.iter().map(|stage| &stage.task).chain([self]);
        self.compose.is_none()
            && (self.config.starts_offline() != self.config.is_offline()
                || parts.any(|part| part.config.tests_switch_network()))
    }

    /// What goes into `/tests`.
    pub(super) fn test_entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for folder in &self.test_folders {
            let files = files::walk_unignored(&self.dir, folder)?;
            entries.extend(Entry::all(
                &self.dir.join(folder),
                &files,
                Path::new("/tests"),
            ));
        }
        Ok(entries)
    }
}

/// A file of the task, if it is there. A link out of the task is an error.
fn read_text(dir: &Path, name: impl AsRef<Path>) -> Result<Option<String>> {
    let name = name.as_ref();
    if !dir.join(name).is_file() {
        return Ok(None);
    }
    let bytes = fs::read(resolve_within(dir, name)?);
    let bytes = bytes.with_context(|| format!("cannot read {}", name.display()))?;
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
