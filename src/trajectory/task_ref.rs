//! What a run recorded about its task: where it came from, its hashes, and the trial's overrides.

use serde::Deserialize;
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskRef {
    pub name: Option<String>,
    /// Often relative to a launch folder that was not recorded, or to a git repository.
    pub path: Option<PathBuf>,
    pub origin: TaskOrigin,
    /// Replaces the root of Harbor's cache.
    pub download_dir: Option<PathBuf>,
    /// Harbor's `task.digest`.
    pub digest: Option<String>,
    /// Harbor's older `task_checksum`.
    pub checksum: Option<String>,
    pub overrides: Overrides,
    /// Why the trial's overrides could not be read.
    pub unread_overrides: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum TaskOrigin {
    #[default]
    Local,
    Git {
        url: String,
        /// As requested, which is what the cache is keyed by.
        commit: Option<String>,
    },
    Package {
        /// `org/name`.
        name: String,
        /// A tag, a revision or a digest.
        version: Option<String>,
    },
}

/// The parts of a trial's `config.json` that change how its task is run.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub timeout_multiplier: Option<f64>,
    pub verifier_timeout_multiplier: Option<f64>,
    pub environment_build_timeout_multiplier: Option<f64>,
    pub agent: AgentOverrides,
    pub environment: EnvironmentOverrides,
    pub verifier: VerifierOverrides,
    pub artifacts: Vec<serde_json::Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AgentOverrides {
    pub env: BTreeMap<String, String>,
    pub kwargs: serde_json::Value,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct EnvironmentOverrides {
    pub force_build: bool,
    pub override_cpus: Option<f64>,
    pub override_memory_mb: Option<u64>,
    pub override_gpus: Option<u32>,
    pub env: BTreeMap<String, String>,
    #[serde(alias = "mounts_json")]
    pub mounts: Option<Vec<Mount>>,
    pub extra_docker_compose: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Mount {
    pub source: String,
    pub target: String,
    pub read_only: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct VerifierOverrides {
    pub override_timeout_sec: Option<f64>,
    pub max_timeout_sec: Option<f64>,
    pub env: BTreeMap<String, String>,
    pub import_path: Option<String>,
}
