//! The model of a recorded run, whatever agent or harness made it.
//!
//! Every string here is untrusted: pass it through [`text`] before it reaches a terminal.

mod action;
mod address;
mod describe;
mod evaluation;
mod run;
pub mod shell;
mod task_ref;
pub mod text;

pub use action::{Action, Replacement, ShellCommand};
pub use address::{Address, StepId};
pub use evaluation::{Evaluation, Reward, TestResult, TestStatus};
pub use run::{HandOver, RunInfo, TrajectoryId};
pub use task_ref::{Mount, Overrides, TaskOrigin, TaskRef};

use serde::{Deserialize, Serialize};
use std::fmt;

/// A run's steps. Their ids rise strictly, so addresses sort in the order of execution.
#[derive(Debug, Clone, Default)]
pub struct Trajectory {
    pub id: TrajectoryId,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// The task as its author wrote it, without the harness's prompt around it.
    pub instruction: Option<String>,
    pub steps: Vec<Step>,
    pub usage: Usage,
    /// What was odd about the files, though they could be read.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Cached tokens included.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Speaker {
    System,
    User,
    #[default]
    Agent,
}

#[derive(Debug, Clone, Default)]
pub struct Step {
    pub id: StepId,
    /// The name of the part of a multi-step trial that begins here.
    pub heading: Option<String>,
    /// This step is the instruction with which a teacher took over.
    pub hand_over: Option<Box<HandOver>>,
    pub speaker: Speaker,
    pub message: String,
    pub reasoning: String,
    /// Terminus-2 takes this after the step's calls have run.
    pub timestamp: Option<jiff::Timestamp>,
    pub calls: Vec<Call>,
    /// Output that belongs to no single call: it covers all of them, or the step has none.
    pub shared_outputs: Vec<Output>,
    /// Repeated from an earlier file as context: never counted, labelled or replayed.
    pub copied: bool,
    /// The harness could not parse the reply, so nothing ran and the step has no calls.
    pub parse_error: bool,
    /// A subagent's step that the harness merged into the main run.
    pub sidechain: bool,
    pub subagents: Vec<Subagent>,
}

#[derive(Debug, Clone)]
pub struct Subagent {
    pub name: String,
    pub trajectory: std::sync::Arc<Trajectory>,
}

#[derive(Debug, Clone)]
pub struct Call {
    /// The agent's own name for the tool.
    pub tool: String,
    pub arguments: serde_json::Value,
    pub action: Action,
    pub output: Option<Output>,
}

/// What a call printed, with the harness's wrapping taken off.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Output {
    pub text: String,
    pub exit_code: Option<i64>,
    /// What the harness said around the output: warnings, time-outs, questions.
    pub remark: Option<String>,
    /// The harness flagged the call as failed.
    pub failed: bool,
}

impl fmt::Display for Speaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Speaker::System => "system",
            Speaker::User => "user",
            Speaker::Agent => "agent",
        })
    }
}

impl Usage {
    /// A figure stays unknown only if it is unknown in both.
    pub fn plus(self, other: Usage) -> Usage {
        fn sum<T>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(add)
        }
        Usage {
            input_tokens: sum(self.input_tokens, other.input_tokens, u64::saturating_add),
            output_tokens: sum(self.output_tokens, other.output_tokens, u64::saturating_add),
            cost_usd: sum(self.cost_usd, other.cost_usd, |a, b| a + b),
        }
    }
}

impl Step {
    /// The calls that the agent really made here, which leaves out those of copied steps.
    pub fn own_calls(&self) -> impl Iterator<Item = (Address, &Call)> {
        let made_here = !self.copied && self.speaker == Speaker::Agent;
        let calls = if made_here { &self.calls[..] } else { &[] };
        (0..)
            .zip(calls)
            .map(|(index, call)| (self.id.call(index), call))
    }
}

impl Trajectory {
    /// Every call that can be labelled or replayed, in order.
    pub fn calls(&self) -> impl Iterator<Item = (Address, &Call)> {
        self.steps.iter().flat_map(Step::own_calls)
    }

    pub fn step(&self, id: StepId) -> Option<&Step> {
        let index = self.steps.binary_search_by_key(&id, |step| step.id).ok()?;
        self.steps.get(index)
    }

    pub fn call(&self, address: Address) -> Option<&Call> {
        let mut calls = self.step(address.step)?.own_calls();
        calls.nth(address.call as usize).map(|(_, call)| call)
    }

    /// The run as it stood just after a call. Output that the call shares with later ones goes with them.
    pub fn through(&self, last: Address) -> Trajectory {
        let mut steps: Vec<Step> = self
            .steps
            .iter()
            .take_while(|step| step.id <= last.step)
            .cloned()
            .collect();
        if let Some(step) = steps
            .last_mut()
            .filter(|step| step.calls.len() > last.call as usize + 1)
        {
            step.calls.truncate(last.call as usize + 1);
            step.shared_outputs.clear();
        }
        Trajectory {
            id: self.id,
            agent: self.agent.clone(),
            model: self.model.clone(),
            instruction: self.instruction.clone(),
            steps,
            ..Trajectory::default()
        }
    }

    pub fn hand_over(&self) -> Option<&HandOver> {
        self.steps.iter().find_map(|step| step.hand_over.as_deref())
    }

    pub fn step_count(&self) -> usize {
        self.steps.iter().filter(|step| !step.copied).count()
    }
}
