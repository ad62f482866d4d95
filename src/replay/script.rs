//! Turns a trajectory into the calls to replay, each with the time that it had in the recording.

use super::{
    shell::{ShellCall, ShellMemory},
    terminal::{Keystrokes, Overtime, interrupts},
};
use crate::trajectory::{Action, Address, Call, Step, Trajectory};
use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use std::time::Duration;

/// Longer gaps are a suspended machine or a wrong clock.
const LONGEST_GAP: Duration = Duration::from_secs(15 * 60);

/// The last call to replay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stop {
    At(Address),
    End,
}

#[derive(Debug)]
pub enum Operation {
    Type(Keystrokes),
    Run(ShellCall),
    /// The call changed nothing.
    Skip,
}

pub fn compile(trajectory: &Trajectory, stop: Stop) -> Result<Vec<(Address, Operation)>> {
    let is_replayed = |address: Address| match stop {
        Stop::At(last) => address <= last,
        Stop::End => true,
    };
    if let Stop::At(address) = stop {
        ensure!(
            trajectory.call(address).is_some(),
            "this run has no call {address}; `trajlens show` lists its calls"
        );
    }
    for step in &trajectory.steps {
        ensure!(
            !is_replayed(step.id.call(0)) || !delegates_changes(step),
            "step {} hands work to a subagent, whose calls cannot be replayed; stop before it",
            step.id
        );
    }

    let typed = typed_calls(trajectory);
    let replayed = typed.partition_point(|call| is_replayed(call.address));
    let mut keystrokes: Vec<_> = typed[..replayed].iter().map(Typed::keystrokes).collect();
    if let Some(last) = keystrokes.last_mut() {
        let_finish(last, &typed[replayed..], stop);
    }

    let mut keystrokes = keystrokes.into_iter();
    let calls = trajectory.calls();
    calls
        .take_while(|(address, _)| is_replayed(*address))
        .map(|(address, call)| {
            let operation = match &call.action {
                Action::Keys { .. } => keystrokes.next().map_or(Operation::Skip, Operation::Type),
                Action::Shell(command) => Operation::Run(ShellCall {
                    command: command.clone(),
                    memory: ShellMemory::of(trajectory.agent.as_deref())?,
                    succeeded: call.output.as_ref().and_then(|o| o.exit_code) == Some(0),
                }),
                _ if changes_nothing(call) => Operation::Skip,
                _ => bail!(
                    "call {address} uses the tool {:?}, which cannot be replayed; stop before it",
                    call.tool
                ),
            };
            Ok((address, operation))
        })
        .collect()
}

fn changes_nothing(call: &Call) -> bool {
    matches!(
        call.action,
        Action::Read { .. } | Action::Think | Action::Done
    )
}

fn delegates_changes(step: &Step) -> bool {
    let mut subagents = step.subagents.iter().map(|subagent| &subagent.trajectory);
    !step.copied
        && subagents.any(|run| {
            run.calls().any(|(_, call)| !changes_nothing(call))
                || run.steps.iter().any(delegates_changes)
        })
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
        Stop::End => Overtime::Brief,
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
        }
    }
}

impl std::str::FromStr for Stop {
    type Err = <Address as std::str::FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "end" => Ok(Stop::End),
            address => address.parse().map(Stop::At),
        }
    }
}
