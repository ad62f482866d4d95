//! Turns a trajectory into the calls to replay, each with the time that it had in the recording.

use super::{
    agent::Agent,
    drift::Observation,
    mapping::ToolMapping,
    operation::{self, Operation, Rules},
    terminal::{Keystrokes, Overtime, interrupts},
};
use crate::trajectory::{Action, Address, Call, Step, Trajectory};
use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use std::{collections::BTreeMap, time::Duration};

/// Longer gaps are a suspended machine or a wrong clock.
const LONGEST_GAP: Duration = Duration::from_secs(15 * 60);

/// The last call to replay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stop {
    At(Address),
    End,
    /// No call at all, but the task's reference solution.
    Solution,
}

#[derive(Debug, Default)]
pub struct Script {
    pub calls: Vec<ScriptedCall>,
    /// Where the replay is known to depart from the recording.
    pub notices: Vec<String>,
}

#[derive(Debug)]
pub struct ScriptedCall {
    pub address: Address,
    /// None if it changed nothing; several if it stands for a subagent's calls.
    pub operations: Vec<Operation>,
    /// What to compare with all that has been printed since the last such call.
    pub recorded: Option<Observation>,
}

impl Stop {
    fn includes(self, address: Address) -> bool {
        match self {
            Stop::At(last) => address <= last,
            Stop::End => true,
            Stop::Solution => false,
        }
    }
}

pub fn compile(
    trajectory: &Trajectory,
    stop: Stop,
    tools: &BTreeMap<String, ToolMapping>,
) -> Result<Script> {
    if let Stop::At(address) = stop {
        ensure!(
            trajectory.call(address).is_some(),
            "this run has no call {address}; `trajlens show` lists its calls"
        );
    }
    let rules = Rules {
        agent: Agent::named(trajectory.agent.as_deref()),
        tools,
        in_subagent: false,
    };
    compile_by(rules, trajectory, stop)
}

fn compile_by(rules: Rules, trajectory: &Trajectory, stop: Stop) -> Result<Script> {
    let typed = typed_calls(trajectory);
    let replayed = typed.partition_point(|call| stop.includes(call.address));
    let mut keystrokes: Vec<_> = typed[..replayed].iter().map(Typed::keystrokes).collect();
    if let Some(last) = keystrokes.last_mut() {
        let_finish(last, &typed[replayed..], stop);
    }
    let mut keystrokes = keystrokes.into_iter();

    let has_merged_subagents = trajectory.steps.iter().any(|step| step.sidechain);
    let mut script = Script::default();
    for step in trajectory.steps.iter().filter(|step| !step.copied) {
        let rules = Rules {
            in_subagent: rules.in_subagent || step.sidechain,
            ..rules
        };
        let first = script.calls.len();
        for (address, call) in step.own_calls().take_while(|(at, _)| stop.includes(*at)) {
            let operation = match call.action {
                Action::Keys { .. } => Ok(keystrokes.next().map(Operation::Type)),
                _ => rules.operation(call),
            };
            let operation = operation.with_context(|| format!("cannot replay call {address}"))?;
            let is_compared = operation.is_some() && step.shared_outputs.is_empty();
            script.calls.push(ScriptedCall {
                address,
                operations: operation.into_iter().collect(),
                recorded: is_compared.then(|| Observation::of_call(call, rules.agent)),
            });
        }
        if !step.shared_outputs.is_empty() {
            share_observation(step, &mut script.calls[first..], stop, rules.agent);
        }
        if !has_merged_subagents || !step.subagents.is_empty() {
            script.add_subagents(step, first, stop, rules)?;
        }
    }
    Ok(script)
}

fn share_observation(step: &Step, calls: &mut [ScriptedCall], stop: Stop, agent: Agent) {
    for (scripted, call) in calls.iter_mut().zip(&step.calls) {
        if call.output.is_some() && !scripted.operations.is_empty() {
            scripted.recorded = Some(Observation::of_call(call, agent));
        }
    }
    let mut later = step.own_calls().filter(|(at, _)| !stop.includes(*at));
    let is_whole = later.all(|(_, call)| call.action == Action::Done);
    if let Some(last) = calls.iter_mut().rfind(|call| !call.operations.is_empty()) {
        (last.recorded).get_or_insert_with(|| Observation::of_step(step, is_whole));
    }
}

impl Script {
    /// Puts each subagent's calls at the call that started it. The step's calls begin at `first`.
    fn add_subagents(&mut self, step: &Step, first: usize, stop: Stop, rules: Rules) -> Result<()> {
        let delegates = |call: &Call| {
            operation::starts_subagent(call)
                && !operation::was_rejected(call)
                && !rules.tools.contains_key(&call.tool)
        };
        let starts: Vec<_> = step.own_calls().filter(|(_, c)| delegates(c)).collect();
        if let Some((address, call)) = starts.get(step.subagents.len())
            && stop.includes(*address)
        {
            bail!(
                "call {address} hands work to a subagent whose calls were not recorded; if it \
                 changed nothing, add [tools.{:?}] with as = \"ignore\" to config.toml",
                call.tool
            );
        }
        let rules = Rules {
            in_subagent: true,
            ..rules
        };
        for (index, subagent) in step.subagents.iter().enumerate() {
            let start = starts.get(index).or(starts.last());
            let address = start.map_or(step.id.call(0), |(address, _)| *address);
            if !stop.includes(address) {
                continue;
            }
            let script = compile_by(rules, &subagent.trajectory, Stop::End)
                .with_context(|| format!("in the subagent of step {}", step.id))?;
            let calls = script.calls.into_iter();
            let operations: Vec<_> = calls.flat_map(|call| call.operations).collect();
            if operations.is_empty() {
                continue;
            }
            let Some(call) = self.calls.get_mut(first + address.call as usize) else {
                bail!(
                    "step {} has a subagent but no call that starts it; stop before it",
                    step.id
                );
            };
            call.operations.extend(operations);
            call.recorded = Some(Observation::default());
            self.notices.push(format!(
                "the subagent of call {address} is replayed whole at that call, though it may have \
                 worked alongside later ones"
            ));
        }
        Ok(())
    }
}

struct Typed<'a> {
    address: Address,
    keys: &'a str,
    duration: Duration,
    /// Until the next keys were sent, or the run ended.
    gap: Duration,
}

impl Typed<'_> {
    fn keystrokes(&self) -> Keystrokes {
        Keystrokes {
            keys: self.keys.to_owned(),
            duration: self.duration,
            gap: self.gap,
            overtime: Overtime::None,
        }
    }
}

/// A step is stamped after its calls, so going backwards by their durations gives each one's start.
fn typed_calls(trajectory: &Trajectory) -> Vec<Typed<'_>> {
    let own_steps = trajectory.steps.iter().rev().filter(|step| !step.copied);
    let mut next_start: Option<Timestamp> = own_steps.clone().find_map(|step| step.timestamp);
    let mut typed = Vec::new();
    for step in own_steps {
        let mut clock = step.timestamp;
        for (address, call) in step.own_calls().collect::<Vec<_>>().into_iter().rev() {
            let Action::Keys { keys, duration } = &call.action else {
                continue;
            };
            clock = clock.and_then(|end| end.checked_sub(*duration).ok());
            let recorded = clock
                .zip(next_start)
                .and_then(|(start, next)| Duration::try_from(next.duration_since(start)).ok());
            let gap = recorded.unwrap_or_default().max(*duration).min(LONGEST_GAP);
            typed.push(Typed {
                address,
                keys,
                duration: *duration,
                gap,
            });
            next_start = clock;
        }
    }
    typed.reverse();
    typed
}

/// Gives the last keys the time that the agent went on waiting for them, and more if they need it.
fn let_finish(last: &mut Keystrokes, later: &[Typed], stop: Stop) {
    let waits = later.iter().take_while(|call| call.keys.is_empty());
    let next = later.get(waits.clone().count());
    last.gap = (last.gap + waits.map(|call| call.gap).sum()).min(LONGEST_GAP);
    last.overtime = match stop {
        Stop::End | Stop::Solution => Overtime::Brief,
        // It never finished in the recording either.
        Stop::At(_) if next.is_some_and(|call| interrupts(call.keys)) => Overtime::None,
        Stop::At(_) => Overtime::ToFinish,
    };
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Stop::At(address) => address.fmt(f),
            Stop::End => f.pad("end"),
            Stop::Solution => f.pad("solution"),
        }
    }
}

impl std::str::FromStr for Stop {
    type Err = <Address as std::str::FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "end" => Ok(Stop::End),
            "solution" => Ok(Stop::Solution),
            address => address.parse().map(Stop::At),
        }
    }
}
