//! The `docker` or `podman` command. It finds its own daemon, so `DOCKER_HOST` applies.

use crate::replay::{monitor::Monitor, process::Job};
use anyhow::{Result, bail};
use std::{io, os::unix::process::CommandExt, process::Command, sync::OnceLock, time::Duration};

pub const ENGINE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy)]
pub enum Engine {
    Docker,
    Podman,
}

impl Engine {
    pub fn check(self) -> Result<Self> {
        let program = self.program();
        let job = Job::new(self.command(&["version"])).timeout(ENGINE_TIMEOUT);
        match job.succeed(&Monitor::silent()) {
            Ok(_) => Ok(self),
            Err(error) => match error.downcast_ref().map(io::Error::kind) {
                Some(io::ErrorKind::NotFound) => bail!("{program} is not installed (install it)"),
                _ => bail!("{program} does not answer (start it, or get access to it): {error:#}"),
            },
        }
    }

    fn program(self) -> &'static str {
        match self {
            Engine::Docker => "docker",
            Engine::Podman => "podman",
        }
    }

    pub(super) fn default_network(self) -> &'static str {
        match self {
            Engine::Docker => "bridge",
            Engine::Podman => "podman",
        }
    }

    pub(super) fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new(self.program());
        // Its own group, so that Ctrl-C reaches only us and we tear down in order.
        command.args(args).process_group(0);
        command
    }

    /// The answer to a question, trimmed.
    pub(super) fn ask(self, args: &[&str], monitor: &Monitor) -> Result<String> {
        let job = Job::new(self.command(args)).timeout(ENGINE_TIMEOUT);
        Ok(String::from_utf8_lossy(&job.succeed(monitor)?)
            .trim()
            .to_owned())
    }

    /// Those of the engine's machine, which need not be this one.
    pub(super) fn cores(self, monitor: &Monitor) -> f64 {
        let format = match self {
            Engine::Docker => "--format={{.NCPU}}",
            Engine::Podman => "--format={{.Host.CPUs}}",
        };
        static CORES: [OnceLock<f64>; 2] = [OnceLock::new(), OnceLock::new()];
        let known = &CORES[self as usize];
        let asked = || self.ask(&["info", format], monitor).ok()?.parse().ok();
        let cores = known.get().copied().or_else(asked);
        cores.map_or(f64::MAX, |cores| *known.get_or_init(|| cores))
    }
}
