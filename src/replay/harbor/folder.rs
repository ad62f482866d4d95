//! The temporary folder that holds our agent, its plans, the job's config and Harbor's results.
//!
//! Harbor runs every agent on every task. So there is one agent, and each replay is a task of its
//! own: a link named by the replay's index, which also names the plan that the agent looks up.

use super::calls::Call;
use anyhow::{Context, Result};
use serde_json::json;
use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

const AGENT_MODULE: &str = "trajlens_replay";
const JOB_NAME: &str = "replay";
/// The task's own limit was for the recorded agent. Each replayed call has a limit of its own.
const AGENT_SECONDS: u32 = 7 * 24 * 3600;

pub struct JobFolder(TempDir);

impl JobFolder {
    pub fn new() -> io::Result<Self> {
        let folder = Self(TempDir::with_prefix("trajlens-harbor-")?);
        let agent = folder.path().join(AGENT_MODULE).with_extension("py");
        fs::write(agent, include_str!("agent.py"))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn config(&self) -> PathBuf {
        self.path().join("job.json")
    }

    fn task_link(&self, index: usize) -> PathBuf {
        self.path().join(index.to_string())
    }

    pub fn add(&self, index: usize, task_dir: &Path, calls: &[Call]) -> Result<()> {
        let link = self.task_link(index);
        fs::write(link.with_extension("json"), serde_json::to_vec(calls)?)
            .and_then(|()| symlink(task_dir, &link))
            .with_context(|| format!("cannot write to {}", self.path().display()))
    }

    pub fn write_config(&self, indexes: impl Iterator<Item = usize>) -> Result<()> {
        let task = |index| json!({"path": self.task_link(index).to_string_lossy()});
        let config = json!({
            "job_name": JOB_NAME,
            "jobs_dir": self.path().to_string_lossy(),
            "tasks": indexes.map(task).collect::<Vec<_>>(),
            "agents": [{
                "import_path": format!("{AGENT_MODULE}:Replay"),
                "override_timeout_sec": AGENT_SECONDS,
            }],
        });
        fs::write(self.config(), config.to_string())
            .with_context(|| format!("cannot write to {}", self.path().display()))
    }

    /// The folders of the trials that have begun.
    pub fn trials(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.path().join(JOB_NAME));
        let entries = entries.into_iter().flatten().flatten();
        entries.map(|entry| entry.path())
    }
}

/// Which replay a trial is, from the path of its task.
pub fn index_of(task_link: &Path) -> Option<usize> {
    task_link.file_name()?.to_str()?.parse().ok()
}
