//! A task's own image, run through the `docker` or `podman` command.

mod artifacts;
mod engine;
mod image;
mod leftovers;
mod services;

pub use engine::Engine;
pub use leftovers::{labels, remove_leftovers};

use super::{Env, Exec, Sandbox, exec::Input};
use crate::replay::{
    monitor::Monitor,
    process::{CHORE_TIMEOUT, Capture, Job, POLL_INTERVAL, Process, last_lines},
    task::{
        Task,
        compose::{Build, MAIN},
    },
    terminal::Pty,
};
use anyhow::{Context, Result, bail, ensure};
use engine::ENGINE_TIMEOUT;
use std::{
    io,
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

const READY: &str = "trajlens: the container is up";
/// The client would otherwise take `C-p` for the start of a request to detach.
const DETACH_KEYS: &str = "--detach-keys=ctrl-^,ctrl-],ctrl-^,ctrl-],ctrl-^";

pub struct Container {
    engine: Engine,
    name: String,
    agent_env: Env,
    /// Whether it is offline now, if that changes during its life.
    is_offline: Option<AtomicBool>,
    /// The container lives while this client's input is open, so it ends even if we are killed.
    /// The services of a Compose file have none.
    client: Option<Process>,
}

pub fn start(engine: Engine, task: &Task, monitor: &Monitor) -> Result<Container> {
    if let Some(project) = &task.compose {
        return services::start(engine, project, task, monitor);
    }
    let image = match &task.config().environment.docker_image {
        Some(image) => engine.pull(image, task, monitor)?,
        None => engine.build(&Build::in_folder(task.environment_dir()), task, monitor)?,
    };
    let image = engine.equip(image, task, monitor)?;
    let name = leftovers::new_name();
    let mut run = engine.command(&["run", "--interactive", "--rm", "--name", &name]);
    run.args(labels().map(|(key, value)| format!("--label={key}={value}")));
    let keep_alive = format!("echo '{READY}'; exec cat > /dev/null");
    run.args(run_options(engine, task, monitor));
    run.args(["--", &image, "sh", "-c", &keep_alive]);
    let (output, writer) = io::pipe()?;
    run.stdin(Stdio::piped());
    run.stdout(writer.try_clone()?).stderr(writer);
    let output = Capture::start(output, None)?;
    let mut container = Container {
        engine,
        name,
        is_offline: task.switches_network().then(AtomicBool::default),
        agent_env: task.config().agent.env.clone(),
        client: Some(Process::spawn(run)?),
    };

    let start = Instant::now();
    while !String::from_utf8_lossy(&output.so_far()).contains(READY) {
        if container.client.as_mut().is_some_and(Process::has_ended) {
            bail!("the container stopped: {}", last_lines(&output.drained()));
        }
        ensure!(
            start.elapsed() < CHORE_TIMEOUT,
            "the image's entrypoint did not run its command within {CHORE_TIMEOUT:?}"
        );
        monitor.pause(POLL_INTERVAL)?;
    }
    Ok(container)
}

fn run_options(engine: Engine, task: &Task, monitor: &Monitor) -> Vec<String> {
    let environment = &task.config().environment;
    let variables = environment.env.iter();
    let mut options: Vec<_> = variables.map(|(k, v)| format!("--env={k}={v}")).collect();
    options.extend(environment.workdir.iter().map(|w| format!("--workdir={w}")));
    options.extend(environment.memory_limit().map(|m| format!("--memory={m}")));
    // The engine refuses a limit above what the machine has.
    let cpus = environment.cpus.map(|cpus| cpus.min(engine.cores(monitor)));
    options.extend(cpus.map(|cpus| format!("--cpus={cpus}")));
    options.extend(environment.mounts.iter().map(|mount| {
        let access = if mount.read_only { "ro" } else { "rw" };
        format!("--volume={}:{}:{access}", mount.source, mount.target)
    }));
    if task.switches_network() {
        options.push(format!("--network={}", engine.default_network()));
    } else if task.config().is_offline() {
        options.push("--network=none".to_owned());
    }
    options
}

impl Container {
    fn name_of(&self, service: &str) -> String {
        match service {
            MAIN => self.name.clone(),
            _ => format!("{}-{service}", self.name),
        }
    }

    fn remove(&self) {
        let remove = [self.engine.remove_containers(), &[&self.name]].concat();
        let _ = self.engine.ask(&remove, &Monitor::silent());
    }

    pub fn command_in(&self, service: &str, exec: &Exec) -> Command {
        let mut command = self.engine.command(&["exec"]);
        command.args(match exec.input {
            Input::Empty => &[][..],
            Input::Pipe => &["--interactive", DETACH_KEYS],
            Input::Terminal => &["--interactive", "--tty", DETACH_KEYS],
        });
        command.args(exec.user.iter().map(|user| format!("--user={user}")));
        command.args(exec.workdir.iter().map(|dir| format!("--workdir={dir}")));
        command.args(exec.env.iter().map(|(k, v)| format!("--env={k}={v}")));
        command
            .arg(self.name_of(service))
            .arg(&exec.program)
            .args(&exec.args);
        command.env("DOCKER_CLI_HINTS", "false");
        command
    }
}

impl Sandbox for Container {
    fn command(&self, exec: &Exec) -> Command {
        self.command_in(MAIN, &exec.with_agent_env(&self.agent_env))
    }

    fn as_container(&self) -> Option<&Container> {
        Some(self)
    }

    fn set_offline(&self, offline: bool, monitor: &Monitor) -> Result<()> {
        let state = self.is_offline.as_ref();
        if state.is_some_and(|state| state.swap(offline, Ordering::Relaxed) != offline) {
            let verb = if offline { "disconnect" } else { "connect" };
            let switch = ["network", verb, self.engine.default_network(), &self.name];
            self.engine
                .ask(&switch, monitor)
                .context("cannot switch the network")?;
        }
        Ok(())
    }

    fn open_pty(&self) -> Result<Pty> {
        Pty::relay()
    }

    fn unpack(&self, archive: Vec<u8>, monitor: &Monitor) -> Result<()> {
        let root = format!("{}:/", self.name);
        let mut copy = self.engine.command(match self.engine {
            Engine::Docker => &["cp"],
            // It would otherwise give the files to the image's user.
            Engine::Podman => &["cp", "--archive=false"],
        });
        copy.args(["-", &root]);
        Job::new(copy).input(archive).succeed(monitor).map(drop)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let Some(mut client) = self.client.take() else {
            self.engine.remove_ours(|name| name.starts_with(&self.name));
            return;
        };
        // Closing the input also covers a container that is still being created.
        drop(client.0.stdin.take());
        if !client.ends_within(Duration::from_secs(2)) {
            self.remove();
            client.ends_within(ENGINE_TIMEOUT);
        }
        if !matches!(client.0.try_wait(), Ok(Some(status)) if status.success()) {
            self.remove();
        }
    }
}
