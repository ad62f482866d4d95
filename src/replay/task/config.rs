//! The parts of `task.toml` that bear on a replay.

use crate::{
    replay::sandbox::{Env, User},
    trajectory::Mount,
};
use serde::Deserialize;
use std::{collections::BTreeMap, time::Duration};
use toml::{Table, Value};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub agent: Agent,
    pub verifier: Verifier,
    pub environment: Environment,
    pub artifacts: Vec<Artifact>,
    pub steps: Vec<Step>,
    pub multi_step_reward_strategy: RewardStrategy,
    metadata: Table,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub user: Option<User>,
    pub(super) network_mode: Option<Network>,
    /// From the trial.
    #[serde(skip)]
    pub env: Env,
    /// From the trial: whether Terminus-2 ran asciinema.
    #[serde(skip)]
    pub(super) records_terminal: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Verifier {
    pub timeout_sec: Option<Timeout>,
    pub user: Option<User>,
    pub env: Env,
    pub collect: Vec<Hook>,
    pub(super) network_mode: Option<Network>,
    pub(super) environment_mode: Option<VerifierMode>,
    pub(super) environment: Option<Environment>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Environment {
    pub docker_image: Option<String>,
    pub build_timeout_sec: Timeout,
    pub workdir: Option<String>,
    pub env: Env,
    pub cpus: Option<f64>,
    pub healthcheck: Option<HealthCheck>,
    /// From the trial.
    #[serde(skip)]
    pub mounts: Vec<Mount>,
    pub(super) memory_mb: Option<u64>,
    /// The older spelling, such as `"2G"`.
    memory: Option<String>,
    pub(super) network_mode: Option<Network>,
    allow_internet: Option<bool>,
    os: Option<String>,
    pub(super) gpus: Option<u32>,
    tpu: Option<Value>,
    pub(super) mcp_servers: Vec<Value>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct HealthCheck {
    pub command: String,
    #[serde(default = "seconds::<5>")]
    pub interval_sec: Timeout,
    #[serde(default = "seconds::<30>")]
    pub timeout_sec: Timeout,
    #[serde(default = "seconds::<0>")]
    pub start_period_sec: Timeout,
    #[serde(default = "seconds::<5>")]
    pub start_interval_sec: Timeout,
    pub retries: Option<u32>,
}

/// A command that saves state into files after the agent has stopped.
#[derive(Debug, Clone, Deserialize)]
pub struct Hook {
    pub command: String,
    pub service: Option<String>,
    #[serde(default = "seconds::<60>")]
    pub timeout_sec: Timeout,
    pub user: Option<User>,
}

/// A file or folder that a separate verifier gets to see.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum Artifact {
    Path(String),
    Detailed {
        source: String,
        #[serde(default)]
        exclude: Vec<String>,
        service: Option<String>,
    },
}

#[derive(Debug, Clone, Deserialize)]
pub struct Step {
    pub name: String,
    #[serde(default)]
    pub(super) agent: Agent,
    #[serde(default)]
    pub(super) verifier: Verifier,
    pub min_reward: Option<MinReward>,
    pub healthcheck: Option<HealthCheck>,
    #[serde(default)]
    pub(super) artifacts: Vec<Artifact>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum MinReward {
    Overall(f64),
    ByKey(BTreeMap<String, f64>),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RewardStrategy {
    #[default]
    Mean,
    Final,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Network {
    Public,
    #[serde(rename = "no-network")]
    Offline,
    Allowlist,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum VerifierMode {
    Shared,
    Separate,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout(pub Duration);

fn seconds<const N: u64>() -> Timeout {
    Timeout(Duration::from_secs(N))
}

impl Default for Timeout {
    fn default() -> Self {
        seconds::<600>()
    }
}

impl TryFrom<f64> for Timeout {
    type Error = std::time::TryFromFloatSecsError;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds).map(Self)
    }
}

impl Config {
    /// The author says that the task needs only bash and standard Unix tools.
    pub fn is_portable(&self) -> bool {
        self.metadata.get("portable").and_then(Value::as_bool) == Some(true)
    }

    pub fn is_offline(&self) -> bool {
        self.network(self.agent.network_mode) == Network::Offline
    }

    /// Before the agent starts: while the entrypoint, health check and agent's set-up run.
    pub fn starts_offline(&self) -> bool {
        self.network(None) == Network::Offline
    }

    pub fn tests_are_offline(&self) -> bool {
        self.network(self.verifier.network_mode) == Network::Offline
    }

    /// Whether the tests run beside the agent, but with another network.
    pub(super) fn tests_switch_network(&self) -> bool {
        let is_shared = self.verifier.mode() != Some(VerifierMode::Separate);
        is_shared && self.is_offline() != self.tests_are_offline()
    }

    fn network(&self, of_phase: Option<Network>) -> Network {
        let fallback = match self.environment.allow_internet {
            Some(false) => Network::Offline,
            _ => Network::Public,
        };
        let stated = of_phase.or(self.environment.network_mode);
        stated.unwrap_or(fallback)
    }

    /// Names the first thing asked for that no sandbox provides.
    pub(super) fn unsupported_feature(&self) -> Option<&'static str> {
        let environment = &self.environment;
        let networks =
            [self.agent.network_mode, self.verifier.network_mode].map(|n| self.network(n));
        let os = environment.os.as_deref().unwrap_or("linux");
        let features = [
            (environment.gpus.is_some_and(|count| count > 0), "a GPU"),
            (environment.tpu.is_some(), "a TPU"),
            (
                !os.eq_ignore_ascii_case("linux"),
                "a system other than Linux",
            ),
            (
                networks.contains(&Network::Allowlist),
                "a network allowlist",
            ),
        ];
        let needed = features.into_iter().find(|(needed, _)| *needed);
        needed.map(|(_, feature)| feature)
    }
}

impl Verifier {
    pub(super) fn mode(&self) -> Option<VerifierMode> {
        let implied = self.environment.as_ref().map(|_| VerifierMode::Separate);
        self.environment_mode.or(implied)
    }
}

impl Environment {
    /// In the notation of `docker run --memory`.
    pub fn memory_limit(&self) -> Option<String> {
        let megabytes = self.memory_mb.map(|megabytes| format!("{megabytes}m"));
        megabytes.or_else(|| self.memory.clone())
    }
}
