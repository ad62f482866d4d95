//! One replay: checked first, then run from sandbox to verdict.

use super::{
    monitor::{Cancel, Event, Monitor, Stage},
    sandbox::{Blueprint, SandboxChoice, SandboxKind},
    script::{self, Operation, Stop},
    stages::Stages,
    task::Task,
    terminal::Terminal,
};
use crate::{
    label::Verdict,
    trajectory::{Address, Evaluation, Reward, Trajectory},
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// What the user has chosen for all replays.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub sandbox: SandboxChoice,
    /// Consent to what a task asks of the host: mounts, privileges, ports and variables.
    pub allow_host: bool,
}

#[derive(Debug)]
pub struct Plan {
    task: Task,
    calls: Vec<(Address, Operation)>,
    stop: Stop,
    blueprint: Blueprint,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    pub reward: Option<Reward>,
    /// Why the verdict is invalid. It may quote untrusted text.
    pub reason: Option<String>,
    pub sandbox: SandboxKind,
    pub seconds: f64,
    pub evaluation: Evaluation,
}

impl Plan {
    /// Refuses, with the cause and the cure, whatever is known not to work.
    pub fn new(trajectory: &Trajectory, task: Task, stop: Stop, options: &Options) -> Result<Plan> {
        let calls = script::compile(trajectory, stop)?;
        let task = task.prepare(trajectory, options.allow_host)?;
        let blueprint = Blueprint::choose(&task, options.sandbox)?;
        Ok(Plan {
            task,
            calls,
            stop,
            blueprint,
        })
    }

    pub fn sandbox(&self) -> SandboxKind {
        self.blueprint.kind()
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Every call up to the stop, those that change nothing included.
    pub fn call_count(&self) -> usize {
        self.calls.len()
    }

    /// `None` when cancelled. Either way, nothing is left running.
    pub fn run(&self, on_event: &(dyn Fn(Event) + Sync), cancel: &Cancel) -> Option<Report> {
        let start = Instant::now();
        let monitor = Monitor::new(on_event, cancel);
        let mut evaluation = Evaluation::default();
        let outcome = self.replay(&monitor, &mut evaluation);
        if cancel.is_cancelled() {
            return None;
        }
        monitor.flush();
        let reward = outcome.as_ref().ok().copied();
        Some(Report {
            verdict: reward.map_or(Verdict::Invalid, Verdict::of),
            reward,
            reason: outcome.err().map(|error| format!("{error:#}")),
            sandbox: self.sandbox(),
            seconds: start.elapsed().as_secs_f64(),
            evaluation,
        })
    }

    fn replay(&self, monitor: &Monitor, evaluation: &mut Evaluation) -> Result<Reward> {
        monitor.begin(Stage::Sandbox);
        let sandbox = self.blueprint.start(&self.task, monitor);
        let sandbox = sandbox.context("the sandbox did not start")?;

        monitor.begin(Stage::Calls);
        let user = self.task.config().agent.user.as_ref();
        // It stays open to the end, because closing it would hang up on the agent's servers.
        let mut terminal = Terminal::new(&*sandbox, user);
        let mut stages = Stages::new(&self.task, &*sandbox);
        for (done, (address, operation)) in (1..).zip(&self.calls) {
            stages.reach(*address, monitor)?;
            match operation {
                Operation::Type(keystrokes) => terminal.send(keystrokes, monitor),
                Operation::Run(call) => call.run(&*sandbox, user, monitor),
                Operation::Skip => Ok(()),
            }
            .with_context(|| format!("call {address} could not be replayed"))?;
            monitor.call_over(*address, done);
        }
        terminal.stop_logging();

        monitor.begin(Stage::Tests);
        if self.stop == Stop::End {
            stages.reach_end(monitor)?;
        }
        stages.grade(monitor, evaluation)
    }
}
