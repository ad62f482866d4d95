//! Places where recorded commands can run without touching the host.

#[cfg(target_os = "linux")]
mod builtin;
mod container;
mod exec;
mod health;

#[cfg(all(test, target_os = "linux"))]
pub use container::labels;
pub use container::remove_leftovers;
pub use exec::{Env, Exec, User};
pub use health::await_health;

use super::{
    archive::{self, Entry},
    monitor::Monitor,
    process::Job,
    task::{self, Task},
    terminal::Pty,
};
use anyhow::{Context, Result, bail};
use container::{Container, Engine};
use serde::{Deserialize, Serialize};
use std::{fmt, path::Path, process::Command};

/// Harbor mounts these into every container.
const MAKE_LOG_FOLDERS: &str =
    "mkdir -p /logs/{agent,verifier,artifacts} && chmod 777 /logs/{agent,verifier,artifacts}";

/// A running sandbox. Dropping it ends every process inside and discards its files.
pub trait Sandbox {
    /// A host command that stands for `exec` running inside.
    fn command(&self, exec: &Exec) -> Command;

    /// A terminal to be the standard streams of an [`Exec::on_terminal`].
    fn open_pty(&self) -> Result<Pty>;

    /// Unpacks a tar archive at `/`, as root.
    fn unpack(&self, archive: Vec<u8>, monitor: &Monitor) -> Result<()>;

    /// Begins a phase with or without a network, where a task's phases differ in that.
    fn set_offline(&self, _offline: bool, _monitor: &Monitor) -> Result<()> {
        Ok(())
    }

    /// For what takes more than one container: other services, and a separate verifier.
    fn as_container(&self) -> Option<&Container> {
        None
    }
}

/// Copies what a folder of the task holds, if anything, into the working directory.
pub fn copy_to_workdir(sandbox: &dyn Sandbox, folder: &Path, monitor: &Monitor) -> Result<()> {
    let files = task::walk(folder)?;
    if files.is_empty() {
        return Ok(());
    }
    let workdir = Job::new(sandbox.command(&Exec::bash("pwd -P"))).succeed(monitor)?;
    let workdir = String::from_utf8_lossy(&workdir);
    let entries = Entry::all(folder, &files, Path::new(workdir.trim_end_matches('\n')));
    sandbox.unpack(archive::pack(&entries)?, monitor)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxChoice {
    /// The built-in sandbox for portable tasks, otherwise Docker, otherwise Podman
    #[default]
    Auto,
    /// Linux namespaces over this machine's own programs; needs nothing installed
    Builtin,
    /// The task's image, in Docker
    Docker,
    /// The task's image, in Podman
    Podman,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    Builtin,
    Docker,
    Podman,
    /// Whichever back end `harbor run` was given.
    Harbor,
}

impl fmt::Display for SandboxKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            SandboxKind::Builtin => "builtin",
            SandboxKind::Docker => "docker",
            SandboxKind::Podman => "podman",
            SandboxKind::Harbor => "harbor",
        })
    }
}

#[cfg(not(target_os = "linux"))]
const NEEDS_LINUX: &str = "the built-in sandbox needs Linux; use Docker or Podman";

/// Whether this kind of sandbox works here, whatever the task.
pub fn probe(choice: SandboxChoice) -> Result<()> {
    match choice {
        #[cfg(target_os = "linux")]
        SandboxChoice::Auto | SandboxChoice::Builtin => builtin::probe(),
        #[cfg(not(target_os = "linux"))]
        SandboxChoice::Auto | SandboxChoice::Builtin => bail!(NEEDS_LINUX),
        SandboxChoice::Docker => Engine::Docker.check().map(drop),
        SandboxChoice::Podman => Engine::Podman.check().map(drop),
    }
}

/// A sandbox that works on this machine and suits the task, not yet started.
#[derive(Debug)]
pub enum Blueprint {
    #[cfg(target_os = "linux")]
    Builtin(builtin::Recipe),
    Container(Engine),
}

impl Blueprint {
    pub fn choose(task: &Task, choice: SandboxChoice) -> Result<Self> {
        match choice {
            SandboxChoice::Auto => Self::first_that_works(task),
            #[cfg(target_os = "linux")]
            SandboxChoice::Builtin => builtin::prepare(task).map(Self::Builtin),
            #[cfg(not(target_os = "linux"))]
            SandboxChoice::Builtin => bail!(NEEDS_LINUX),
            SandboxChoice::Docker => Engine::Docker.check().map(Self::Container),
            SandboxChoice::Podman => Engine::Podman.check().map(Self::Container),
        }
    }

    fn first_that_works(task: &Task) -> Result<Self> {
        let mut obstacles = Vec::new();
        for choice in [
            SandboxChoice::Builtin,
            SandboxChoice::Docker,
            SandboxChoice::Podman,
        ] {
            if choice == SandboxChoice::Builtin && !task.config().is_portable() {
                obstacles.push("the task is not marked portable, so it needs its image".to_owned());
                continue;
            }
            match Self::choose(task, choice) {
                Ok(blueprint) => return Ok(blueprint),
                Err(obstacle) => obstacles.push(format!("{obstacle:#}")),
            }
        }
        bail!("no sandbox can run this task: {}", obstacles.join("; "))
    }

    pub fn kind(&self) -> SandboxKind {
        match self {
            #[cfg(target_os = "linux")]
            Self::Builtin(_) => SandboxKind::Builtin,
            Self::Container(Engine::Docker) => SandboxKind::Docker,
            Self::Container(Engine::Podman) => SandboxKind::Podman,
        }
    }

    /// The task's environment, as the agent first found it.
    pub fn start(&self, task: &Task, monitor: &Monitor) -> Result<Box<dyn Sandbox>> {
        let sandbox: Box<dyn Sandbox> = match self {
            #[cfg(target_os = "linux")]
            Self::Builtin(recipe) => Box::new(builtin::start(recipe, task, monitor)?),
            Self::Container(engine) => Box::new(container::start(*engine, task, monitor)?),
        };
        Job::new(sandbox.command(&Exec::chore(MAKE_LOG_FOLDERS)))
            .succeed(monitor)
            .context("cannot make /logs")?;
        sandbox.set_offline(task.config().starts_offline(), monitor)?;
        if task.uploads_environment() {
            copy_to_workdir(&*sandbox, &task.environment_dir(), monitor)?;
        }
        if let Some(check) = &task.config().environment.healthcheck {
            await_health(&*sandbox, check, monitor)?;
        }
        sandbox.set_offline(task.config().is_offline(), monitor)?;
        Ok(sandbox)
    }
}
