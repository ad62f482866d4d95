//! One replay: checked first, then run from sandbox to verdict.

use super::{
    agent::Agent,
    changes::{Changes, Snapshot},
    drift::{self, Drift, Observation, Printed, ReplayedOutput},
    held::Held,
    mapping::ToolMapping,
    monitor::{Cancel, Event, Monitor, Stage},
    player::Player,
    sandbox::{Blueprint, Sandbox, SandboxChoice, SandboxKind, User},
    script::{self, Script, Stop},
    stages::Stages,
    task::{Solution, Task},
    workbench::Workbench,
};
use crate::{
    label::Verdict,
    trajectory::{Address, Evaluation, Reward, Trajectory},
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc, time::Instant};

/// What the user has chosen for all replays.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub sandbox: SandboxChoice,
    /// Consent to what a task asks of the host: mounts, privileges, ports and variables.
    pub allow_host: bool,
    /// By the tool's name.
    pub tools: BTreeMap<String, ToolMapping>,
}

#[derive(Debug, Clone)]
pub struct Plan {
    task: Task,
    script: Arc<Script>,
    stop: Stop,
    agent: Agent,
    /// Run instead of calls: one for each step of the task.
    solutions: Vec<Solution>,
    blueprint: Arc<Blueprint>,
}

type Outputs<'a> = Vec<(Address, &'a Observation, Printed)>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    pub reward: Option<Reward>,
    /// Why the verdict is invalid. It may quote untrusted text.
    pub reason: Option<String>,
    pub sandbox: SandboxKind,
    pub seconds: f64,
    pub evaluation: Evaluation,
    /// What the calls printed, for those that were carried out.
    #[serde(default)]
    pub calls: Vec<ReplayedOutput>,
    #[serde(default)]
    pub notices: Vec<String>,
}

impl Report {
    /// The first call whose output really differs from the recorded one.
    pub fn first_difference(&self) -> Option<Address> {
        let first = self.calls.iter().find(|call| call.drift == Drift::Differs);
        first.map(|call| call.at)
    }
}

impl Plan {
    /// Refuses, with the cause and the cure, whatever is known not to work.
    pub fn new(trajectory: &Trajectory, task: Task, stop: Stop, options: &Options) -> Result<Plan> {
        let script = script::compile(trajectory, stop, &options.tools)?;
        let task = task.prepare(trajectory, options.allow_host)?;
        let solutions = match stop {
            Stop::Solution => task.solutions(options.allow_host)?,
            Stop::At(_) | Stop::End => Vec::new(),
        };
        let blueprint = Blueprint::choose(&task, options.sandbox)?;
        Ok(Plan {
            task,
            script: Arc::new(script),
            stop,
            agent: Agent::named(trajectory.agent.as_deref()),
            solutions,
            blueprint: Arc::new(blueprint),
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
        self.script.calls.len()
    }

    /// What the user should know before the replay starts. It may quote untrusted text.
    pub fn notices(&self) -> Vec<String> {
        [self.task.notices(), &self.script.notices].concat()
    }

    /// `None` when cancelled. Either way, nothing is left running.
    pub fn run(&self, on_event: &(dyn Fn(Event) + Sync), cancel: &Cancel) -> Option<Report> {
        self.run_and_then(on_event, cancel, |_| Ok(()))
    }

    /// Lets `work` go on in the replayed state before the tests come. If it fails, the verdict is invalid.
    pub fn run_and_then(
        &self,
        on_event: &(dyn Fn(Event) + Sync),
        cancel: &Cancel,
        work: impl FnOnce(&mut Workbench) -> Result<()>,
    ) -> Option<Report> {
        let start = Instant::now();
        let monitor = Monitor::new(on_event, cancel);
        let mut evaluation = Evaluation::default();
        let mut outputs = Outputs::new();
        let outcome = self.replay(&monitor, &mut outputs, &mut evaluation, work);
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
            calls: drift::compare(&outputs),
            notices: self.notices(),
        })
    }

    /// The files changed from the start up to and including the call `split`, and from there to
    /// the stop. With no split, all changes count as before it.
    pub fn changes(
        &self,
        split: Option<Address>,
        on_event: &(dyn Fn(Event) + Sync),
        cancel: &Cancel,
    ) -> Result<Changes> {
        let monitor = &Monitor::new(on_event, cancel);
        let sandbox = self.start(monitor)?;
        let mut first = Snapshot::take(&*sandbox, monitor)?;
        let mut middle = None;
        let state = self.play(&*sandbox, monitor, &mut Outputs::new(), |next| {
            if middle.is_none() && split.is_some_and(|split| next > split) {
                middle = Some(first.next(&*sandbox, monitor)?);
            }
            Ok(())
        })?;
        let mut middle = middle.map_or_else(|| first.next(&*sandbox, monitor), Ok)?;
        let last = middle.next(&*sandbox, monitor)?;
        monitor.flush();
        drop(state);
        drop(sandbox);

        let unwatched = &Monitor::new(&|_| {}, cancel);
        first.read_originals([&middle, &last], || self.start(unwatched), unwatched)?;
        middle.inherit(&first);
        Ok(Changes {
            before: first.changes_to(&middle),
            after: middle.changes_to(&last),
        })
    }

    /// Replays to the stop and keeps the sandbox, without the tests in it.
    pub fn hold(&self, on_event: &(dyn Fn(Event) + Sync), cancel: &Cancel) -> Result<Held> {
        let plan = self.clone();
        Held::start(on_event, cancel, move |monitor, keeper| {
            let sandbox = plan.start(monitor)?;
            let (player, _stages) =
                plan.play(&*sandbox, monitor, &mut Outputs::new(), |_| Ok(()))?;
            player.stop_logging();
            monitor.flush();
            keeper.serve(&*sandbox, plan.user());
            Ok(())
        })
    }

    fn replay<'a>(
        &'a self,
        monitor: &Monitor,
        outputs: &mut Outputs<'a>,
        evaluation: &mut Evaluation,
        work: impl FnOnce(&mut Workbench) -> Result<()>,
    ) -> Result<Reward> {
        let sandbox = self.start(monitor)?;
        let (mut player, mut stages) = self.play(&*sandbox, monitor, outputs, |_| Ok(()))?;
        let replayed = outputs
            .iter()
            .map(|(at, _, printed)| (*at, printed))
            .collect();
        work(&mut Workbench {
            player: &mut player,
            sandbox: &*sandbox,
            user: self.user(),
            monitor,
            agent: self.agent,
            replayed,
            line: None,
        })?;
        player.stop_logging();
        monitor.begin(Stage::Tests);
        if self.stop == Stop::End {
            stages.reach_end(monitor)?;
        }
        stages.grade(monitor, evaluation)
    }

    fn user(&self) -> Option<&User> {
        self.task.config().agent.user.as_ref()
    }

    fn start(&self, monitor: &Monitor) -> Result<Box<dyn Sandbox>> {
        monitor.begin(Stage::Sandbox);
        let sandbox = self.blueprint.start(&self.task, monitor);
        sandbox.context("the sandbox did not start")
    }

    /// Runs the calls, or the solution. The agent's processes live as long as the result does.
    fn play<'a: 's, 's>(
        &'a self,
        sandbox: &'s dyn Sandbox,
        monitor: &Monitor,
        outputs: &mut Outputs<'a>,
        mut before_call: impl FnMut(Address) -> Result<()>,
    ) -> Result<(Player<'s>, Stages<'s>)> {
        monitor.begin(Stage::Calls);
        let mut stages = Stages::new(&self.task, sandbox);
        for solution in &self.solutions {
            stages.reach(solution.start.call(0), monitor)?;
            let solved = solution.run(sandbox, self.user(), monitor);
            solved.context("the solution could not be run")?;
        }
        let mut player = Player::new(sandbox, self.user());
        for (done, call) in (1..).zip(&self.script.calls) {
            let address = call.address;
            before_call(address)?;
            stages.reach(address, monitor)?;
            let mut exit_code = None;
            for operation in &call.operations {
                exit_code = (player.perform(operation, monitor))
                    .with_context(|| format!("call {address} could not be replayed"))?;
            }
            if let Some(recorded) = &call.recorded {
                let printed = monitor.log().take_printed();
                outputs.push((
                    address,
                    recorded,
                    Printed {
                        exit_code,
                        ..printed
                    },
                ));
            }
            monitor.call_over(address, done);
        }
        Ok((player, stages))
    }
}
