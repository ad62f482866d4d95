//! The parts of `task.toml` that bear on a replay.

use crate::replay::sandbox::{Env, User};
use serde::Deserialize;
use std::time::Duration;
use toml::{Table, Value};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub agent: Agent,
    pub verifier: Verifier,
    pub environment: Environment,
    metadata: Table,
    steps: Vec<Value>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub user: Option<User>,
    network_mode: Option<Network>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Verifier {
    pub timeout_sec: Timeout,
    pub user: Option<User>,
    pub env: Env,
    network_mode: Option<Network>,
    environment_mode: Option<VerifierMode>,
    environment: Option<Table>,
    collect: Vec<Value>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Environment {
    pub docker_image: Option<String>,
    pub build_timeout_sec: Timeout,
    pub workdir: Option<String>,
    pub env: Env,
    pub cpus: Option<f64>,
    memory_mb: Option<u64>,
    /// The older spelling, such as `"2G"`.
    memory: Option<String>,
    network_mode: Option<Network>,
    allow_internet: Option<bool>,
    os: Option<String>,
    gpus: u32,
    tpu: Option<Value>,
    mcp_servers: Vec<Value>,
    healthcheck: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Network {
    Public,
    #[serde(rename = "no-network")]
    Offline,
    Allowlist,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum VerifierMode {
    Shared,
    Separate,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(600))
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

    fn network(&self, of_phase: Option<Network>) -> Network {
        let fallback = match self.environment.allow_internet {
            Some(false) => Network::Offline,
            _ => Network::Public,
        };
        let stated = of_phase.or(self.environment.network_mode);
        stated.unwrap_or(fallback)
    }

    /// Names the first thing asked for that no sandbox provides.
    pub(super) fn unsupported_feature(&self) -> Option<String> {
        let (environment, verifier) = (&self.environment, &self.verifier);
        let mut variables = environment.env.iter().chain(&verifier.env);
        let from_host = variables.find(|(_, v)| v.starts_with("${") && v.ends_with('}'));
        if let Some((name, _)) = from_host {
            return Some(format!("{name} from the host's environment"));
        }
        let network = self.network(self.agent.network_mode);
        let is_separate = verifier.environment_mode == Some(VerifierMode::Separate)
            || verifier.environment.is_some();
        let os = environment.os.as_deref().unwrap_or("linux");
        let features = [
            (!self.steps.is_empty(), "several steps"),
            (is_separate, "a separate verifier environment"),
            (!verifier.collect.is_empty(), "collect hooks"),
            (environment.healthcheck.is_some(), "a health check"),
            (!environment.mcp_servers.is_empty(), "MCP servers"),
            (environment.gpus > 0, "a GPU"),
            (environment.tpu.is_some(), "a TPU"),
            (
                !os.eq_ignore_ascii_case("linux"),
                "a system other than Linux",
            ),
            (network == Network::Allowlist, "a network allowlist"),
            (
                network != self.network(verifier.network_mode),
                "different networks for the agent and the tests",
            ),
        ];
        let needed = features.into_iter().find(|(needed, _)| *needed);
        needed.map(|(_, feature)| feature.to_owned())
    }
}

impl Environment {
    /// In the notation of `docker run --memory`.
    pub fn memory_limit(&self) -> Option<String> {
        let megabytes = self.memory_mb.map(|megabytes| format!("{megabytes}m"));
        megabytes.or_else(|| self.memory.clone())
    }
}
