//! A task's own image, run through the `docker` or `podman` command.

use super::{Exec, Sandbox, exec::Input};
use crate::replay::{
    archive::{self, Entry},
    monitor::Monitor,
    process::{CHORE_TIMEOUT, Capture, Job, POLL_INTERVAL, Process, last_lines},
    task::{self, Task},
    terminal::Pty,
};
use anyhow::{Context, Result, bail, ensure};
use std::{
    collections::BTreeSet,
    fs,
    hash::{BuildHasher, Hash, RandomState},
    io,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::{Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};
use xxhash_rust::xxh3::Xxh3;

const LABEL: &str = "--label=trajlens.replay=true";
const READY: &str = "trajlens: the container is up";
const ENGINE_TIMEOUT: Duration = Duration::from_secs(20);
/// The client would otherwise take `C-p` for the start of a request to detach.
const DETACH_KEYS: &str = "--detach-keys=ctrl-^,ctrl-],ctrl-^,ctrl-],ctrl-^";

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

    fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new(self.program());
        // Its own group, so that Ctrl-C reaches only us and we tear down in order.
        command.args(args).process_group(0);
        command
    }

    /// The task's image, pulled or built unless it is there already.
    fn image(self, task: &Task, monitor: &Monitor) -> Result<String> {
        let environment = &task.config().environment;
        let (image, mut fetch, verb);
        if let Some(name) = &environment.docker_image {
            (image, verb) = (name.clone(), "pull");
            fetch = self.command(&["pull", "--", &image]);
        } else {
            (image, verb) = (content_tag(task)?, "build");
            fetch = self.command(&["build", "--force-rm", "--tag", &image]);
            fetch.arg(task.environment_dir());
        }
        let _turn = ImageTurn::wait(&image, monitor)?;
        let inspect = Job::new(self.command(&["image", "inspect", "--", &image]));
        if inspect.succeed(monitor).is_err() {
            let fetch = Job::new(fetch).timeout(environment.build_timeout_sec.0);
            let fetched = fetch.logged().succeed(monitor);
            fetched.with_context(|| format!("cannot {verb} the image {image}"))?;
        }
        Ok(image)
    }
}

/// The task's digest covers contents; a build also depends on modes, links and empty folders.
fn content_tag(task: &Task) -> Result<String> {
    let context = task.environment_dir();
    let mut hasher = Xxh3::new();
    task.digest().hash(&mut hasher);
    for file in task::walk(&context)? {
        let path = context.join(&file);
        let metadata = fs::symlink_metadata(&path)?;
        let size = metadata.is_file().then_some(metadata.len());
        (file, metadata.mode(), size, fs::read_link(&path).ok()).hash(&mut hasher);
    }
    Ok(format!(
        "localhost/trajlens-task:{:032x}",
        hasher.digest128()
    ))
}

/// The sole right to fetch an image, so that parallel replays of a task build it once.
struct ImageTurn(String);

impl ImageTurn {
    fn wait(image: &str, monitor: &Monitor) -> Result<Self> {
        while !Self::taken().insert(image.to_owned()) {
            monitor.pause(POLL_INTERVAL)?;
        }
        Ok(Self(image.to_owned()))
    }

    fn taken() -> MutexGuard<'static, BTreeSet<String>> {
        static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ImageTurn {
    fn drop(&mut self) {
        Self::taken().remove(&self.0);
    }
}

pub struct Container {
    engine: Engine,
    name: String,
    /// The container lives while this client's input is open, so it ends even if we are killed.
    client: Process,
}

pub fn start(engine: Engine, task: &Task, monitor: &Monitor) -> Result<Container> {
    let image = engine.image(task, monitor)?;
    let name = format!("trajlens-{:016x}", RandomState::new().hash_one(&image));
    let mut run = engine.command(&["run", "--interactive", "--rm", LABEL, "--name", &name]);
    let keep_alive = format!("echo '{READY}'; exec cat > /dev/null");
    run.args(run_options(task));
    run.args(["--", &image, "sh", "-c", &keep_alive]);
    let (output, writer) = io::pipe()?;
    run.stdin(Stdio::piped());
    run.stdout(writer.try_clone()?).stderr(writer);
    let output = Capture::start(output, None)?;
    let mut container = Container {
        engine,
        name,
        client: Process::spawn(run)?,
    };

    let start = Instant::now();
    while !String::from_utf8_lossy(&output.so_far()).contains(READY) {
        if container.client.has_ended() {
            bail!("the container stopped: {}", last_lines(&output.drained()));
        }
        ensure!(
            start.elapsed() < CHORE_TIMEOUT,
            "the image's entrypoint did not run its command within {CHORE_TIMEOUT:?}"
        );
        monitor.pause(POLL_INTERVAL)?;
    }
    if task.dockerfile()?.is_none() {
        container.upload_environment(&task.environment_dir(), monitor)?;
    }
    Ok(container)
}

fn run_options(task: &Task) -> Vec<String> {
    let environment = &task.config().environment;
    let variables = environment.env.iter();
    let mut options: Vec<_> = variables.map(|(k, v)| format!("--env={k}={v}")).collect();
    options.extend(environment.workdir.iter().map(|w| format!("--workdir={w}")));
    options.extend(environment.memory_limit().map(|m| format!("--memory={m}")));
    // The engine refuses a limit above what the machine has.
    let cores = thread::available_parallelism().map_or(1, usize::from) as f64;
    options.extend(environment.cpus.map(|n| format!("--cpus={}", n.min(cores))));
    if task.config().is_offline() {
        options.push("--network=none".to_owned());
    }
    options
}

impl Container {
    /// With no Dockerfile to place them, Harbor copies the files into the working directory.
    fn upload_environment(&self, folder: &Path, monitor: &Monitor) -> Result<()> {
        let files = task::walk(folder)?;
        if files.is_empty() {
            return Ok(());
        }
        let workdir = Job::new(self.command(&Exec::bash("pwd -P"))).succeed(monitor)?;
        let workdir = String::from_utf8_lossy(&workdir);
        let entries = Entry::all(folder, &files, Path::new(workdir.trim_end_matches('\n')));
        self.unpack(archive::pack(&entries)?, monitor)
    }

    fn remove(&self) {
        let remove = ["rm", "--force", "--volumes", &self.name];
        let job = Job::new(self.engine.command(&remove)).timeout(ENGINE_TIMEOUT);
        let _ = job.run(&Monitor::silent());
    }
}

impl Sandbox for Container {
    fn command(&self, exec: &Exec) -> Command {
        let mut command = self.engine.command(&["exec"]);
        command.args(match exec.input {
            Input::Empty => &[][..],
            Input::Pipe => &["--interactive", DETACH_KEYS],
            Input::Terminal => &["--interactive", "--tty", DETACH_KEYS],
        });
        command.args(exec.user.iter().map(|user| format!("--user={user}")));
        command.args(exec.workdir.iter().map(|dir| format!("--workdir={dir}")));
        command.args(exec.env.iter().map(|(k, v)| format!("--env={k}={v}")));
        command.arg(&self.name).arg(&exec.program).args(&exec.args);
        command.env("DOCKER_CLI_HINTS", "false");
        command
    }

    fn open_pty(&self) -> Result<Pty> {
        Pty::relay()
    }

    fn unpack(&self, archive: Vec<u8>, monitor: &Monitor) -> Result<()> {
        let root = format!("{}:/", self.name);
        let copy = Job::new(self.engine.command(&["cp", "-", &root]));
        copy.input(archive).succeed(monitor).map(drop)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // Closing the input also covers a container that is still being created.
        drop(self.client.0.stdin.take());
        if !self.client.ends_within(Duration::from_secs(2)) {
            self.remove();
            self.client.ends_within(ENGINE_TIMEOUT);
        }
        if !matches!(self.client.0.try_wait(), Ok(Some(status)) if status.success()) {
            self.remove();
        }
    }
}
