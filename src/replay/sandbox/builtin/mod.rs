//! The sandbox that needs nothing installed: Linux namespaces over the host's system programs.

mod dockerfile;
mod namespaces;
mod root;
mod words;

pub use dockerfile::Recipe;

use super::{Env, Exec, Sandbox, exec::Input};
use crate::replay::{
    archive::{self, Entry},
    monitor::Monitor,
    process::Job,
    task::Task,
    terminal::Pty,
};
use anyhow::{Context, Result};
use dockerfile::{Instruction, Source};
use namespaces::Namespaces;
use std::{path::Path, process::Command, time::Instant};

pub struct Builtin {
    namespaces: Namespaces,
    workdir: String,
    env: Env,
    agent_env: Env,
}

/// Checks that the task can do without an image, and that this machine allows namespaces.
pub fn prepare(task: &Task) -> Result<Recipe> {
    let recipe = Recipe::of(task)
        .context("the built-in sandbox cannot set this task up (use --sandbox docker)")?;
    probe().map(|()| recipe)
}

pub fn probe() -> Result<()> {
    Namespaces::create().map(drop)
}

pub fn start(recipe: &Recipe, task: &Task, monitor: &Monitor) -> Result<Builtin> {
    let mut sandbox = Builtin {
        namespaces: Namespaces::create()?,
        workdir: "/".to_owned(),
        env: dockerfile::base_env(),
        agent_env: Env::new(),
    };
    let timeout = task.config().environment.build_timeout_sec.0;
    let start = Instant::now();
    for (line, instruction) in &recipe.instructions {
        monitor.log().write(format!("{line}\n").as_bytes());
        match instruction {
            Instruction::MakeFolder(folder) => sandbox.make_folder(folder, monitor),
            Instruction::Copy(source, destination) => sandbox.copy(source, destination, monitor),
            Instruction::Run(exec) => Job::new(sandbox.command(exec))
                .timeout(timeout.saturating_sub(start.elapsed()))
                .logged()
                .succeed(monitor)
                .and_then(|_| sandbox.end_leftovers(monitor)),
        }
        .with_context(|| format!("`{line:.80}` failed"))?;
    }
    sandbox.workdir.clone_from(&recipe.workdir);
    sandbox.env.clone_from(&recipe.env);
    sandbox.agent_env.clone_from(&task.config().agent.env);
    Ok(sandbox)
}

impl Builtin {
    fn chore(&self, exec: Exec, monitor: &Monitor) -> Result<Vec<u8>> {
        Job::new(self.command(&exec)).succeed(monitor)
    }

    fn make_folder(&self, folder: &str, monitor: &Monitor) -> Result<()> {
        let exec = Exec::chore(r#"mkdir -p -- "$1""#).arg(folder);
        self.chore(exec, monitor).map(drop)
    }

    /// An image keeps a build step's files, but not its processes.
    fn end_leftovers(&self, monitor: &Monitor) -> Result<()> {
        let script = r#"for p in /proc/[0-9]*; do
            [ "${p#/proc/}" = $$ ] || kill -KILL "${p#/proc/}" 2> /dev/null
        done; true"#;
        self.chore(Exec::chore(script), monitor).map(drop)
    }

    fn copy(&self, source: &Source, destination: &str, monitor: &Monitor) -> Result<()> {
        let mut entries = match &source.contents {
            Some(files) => {
                self.make_folder(destination, monitor)?;
                Entry::all(&source.path, files, Path::new(destination))
            }
            None => {
                let test = Exec::chore(r#"[ ! -d "$1" ] || echo folder"#).arg(destination);
                let is_folder =
                    destination.ends_with('/') || !self.chore(test, monitor)?.is_empty();
                let destination = Path::new(destination);
                vec![Entry {
                    source: source.path.clone(),
                    destination: if is_folder {
                        destination.join(&source.name)
                    } else {
                        destination.to_owned()
                    },
                    mode: None,
                }]
            }
        };
        for entry in &mut entries {
            entry.mode = source.mode;
        }
        self.unpack(archive::pack(&entries)?, monitor)
    }
}

impl Sandbox for Builtin {
    fn command(&self, exec: &Exec) -> Command {
        let exec = exec.with_agent_env(&self.agent_env);
        let mut command = Command::new(&exec.program);
        command.args(&exec.args);
        command.env_clear().envs(&self.env).envs(&exec.env);
        let workdir = exec.workdir.as_ref().unwrap_or(&self.workdir);
        let on_terminal = exec.input == Input::Terminal;
        self.namespaces.confine(&mut command, workdir, on_terminal);
        command
    }

    fn open_pty(&self) -> Result<Pty> {
        Pty::in_devpts(self.namespaces.devpts())
    }

    fn unpack(&self, archive: Vec<u8>, monitor: &Monitor) -> Result<()> {
        let tar = Exec::chore("tar -xpf -").reading_stdin();
        let job = Job::new(self.command(&tar)).input(archive);
        job.succeed(monitor).map(drop)
    }
}
