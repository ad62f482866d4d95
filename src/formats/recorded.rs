//! Steps as a file records them, and their assembly into a trajectory.

use super::{instruction, output, reply::ReplyFormat, terminus, tools};
use crate::trajectory::{
    Call, HandOver, Output, RunInfo, Speaker, Step, StepId, Subagent, Trajectory, TrajectoryId,
    Usage,
};
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// What a reader makes of one run.
#[derive(Debug, Default)]
pub struct Transcribed {
    pub info: RunInfo,
    pub run: Recorded,
}

#[derive(Debug, Default)]
pub struct Recorded {
    pub agent: Option<String>,
    pub model: Option<String>,
    /// One list of steps a file.
    pub segments: Vec<Vec<RecordedStep>>,
    pub usage: Usage,
    pub warnings: Vec<String>,
    /// The calls are still inside the model's replies, in this form.
    pub reply_format: Option<ReplyFormat>,
}

#[derive(Debug, Default)]
pub struct RecordedStep {
    pub number: Option<u32>,
    pub heading: Option<String>,
    pub hand_over: Option<Box<HandOver>>,
    pub speaker: Speaker,
    pub message: String,
    pub reasoning: String,
    pub timestamp: Option<jiff::Timestamp>,
    pub calls: Vec<RecordedCall>,
    pub results: Vec<RecordedResult>,
    pub copied: bool,
    pub sidechain: bool,
    pub subagents: Vec<Subagent>,
}

#[derive(Debug, Default)]
pub struct RecordedCall {
    pub id: Option<String>,
    pub tool: String,
    pub arguments: Value,
}

#[derive(Debug, Default)]
pub struct RecordedResult {
    pub call_id: Option<String>,
    pub content: String,
    pub failed: bool,
    pub exit_code: Option<i64>,
}

impl Recorded {
    /// Adds the next step of a multi-step trial.
    pub fn append(&mut self, next: Recorded) {
        if self.segments.is_empty() {
            *self = next;
            return;
        }
        self.segments.extend(next.segments);
        self.warnings.extend(next.warnings);
        self.usage = self.usage.plus(next.usage);
    }

    pub fn assemble(mut self) -> Trajectory {
        let id = self.id();
        let mut steps = Vec::new();
        for (segment, recorded) in (0..).zip(self.segments) {
            let numbers = recorded.iter().map(|step| step.number);
            let usable = numbers.is_sorted_by(|a, b| a.is_some() && a < b);
            if !usable && recorded.iter().any(|step| step.number.is_some()) {
                let warning = "step ids repeat or go backwards, so steps are numbered by position";
                self.warnings.push(warning.to_owned());
            }
            for (position, step) in (1..).zip(recorded) {
                let number = step.number.filter(|_| usable).unwrap_or(position);
                steps.push(step.interpret(StepId { segment, number }, self.reply_format));
            }
        }
        Trajectory {
            id,
            agent: self.agent,
            model: self.model,
            instruction: instruction::find(&steps),
            steps,
            usage: self.usage,
            warnings: self.warnings,
        }
    }

    /// Stored labels hang on this hash, so what goes into it must never change. It covers the
    /// recorded text, which lets the interpretation improve without orphaning any label.
    fn id(&self) -> TrajectoryId {
        let mut hash = Xxh3::new();
        for step in self.segments.iter().flatten() {
            feed(&mut hash, b's', &step.number.unwrap_or(0).to_le_bytes());
            feed(&mut hash, b'w', &[step.speaker as u8]);
            feed(&mut hash, b'm', step.message.as_bytes());
            if let Some(time) = step.timestamp {
                feed(&mut hash, b't', &time.as_microsecond().to_le_bytes());
            }
            for call in &step.calls {
                feed(&mut hash, b'c', call.tool.as_bytes());
                feed_json(&mut hash, &call.arguments);
            }
            for result in &step.results {
                feed(&mut hash, b'r', result.content.as_bytes());
            }
        }
        TrajectoryId(hash.digest128())
    }
}

pub fn id_without_steps(case_id: &str) -> TrajectoryId {
    TrajectoryId(xxh3_128(case_id.as_bytes()))
}

fn feed(hash: &mut Xxh3, tag: u8, bytes: &[u8]) {
    hash.update(&[tag]);
    hash.update(&(bytes.len() as u64).to_le_bytes());
    hash.update(bytes);
}

/// Key order and the spelling of numbers change when a file is re-indented, so neither counts.
fn feed_json(hash: &mut Xxh3, value: &Value) {
    match value {
        Value::Null => feed(hash, b'0', &[]),
        Value::Bool(flag) => feed(hash, b'b', &[u8::from(*flag)]),
        Value::Number(n) => feed(
            hash,
            b'n',
            &(n.as_f64().unwrap_or(0.0) as f32).to_le_bytes(),
        ),
        Value::String(text) => feed(hash, b'"', text.as_bytes()),
        Value::Array(items) => {
            feed(hash, b'[', &(items.len() as u64).to_le_bytes());
            items.iter().for_each(|item| feed_json(hash, item));
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_unstable_by_key(|(key, _)| *key);
            for (key, value) in fields {
                feed(hash, b'k', key.as_bytes());
                feed_json(hash, value);
            }
        }
    }
}

impl RecordedStep {
    fn interpret(mut self, id: StepId, reply_format: Option<ReplyFormat>) -> Step {
        let by_agent = self.speaker == Speaker::Agent;
        let parse_error = by_agent && terminus::reports_parse_error(&self.results);
        if parse_error {
            self.calls.clear();
        } else if by_agent
            && self.calls.is_empty()
            && let Some(reply) = reply_format.and_then(|format| format.parse(&self.message))
        {
            (self.message, self.calls) = (reply.words, reply.calls);
        }
        let owners = owners(&self.calls, &self.results);
        let mut calls: Vec<Call> = (self.calls.into_iter())
            .map(|call| tools::call(call.tool, call.arguments))
            .collect();
        let mut shared_outputs: Vec<Output> = Vec::new();
        for (result, owner) in self.results.into_iter().zip(owners) {
            let output = output::interpret(result, owner.map(|owner| &calls[owner].action));
            match owner {
                Some(owner) => calls[owner].output = Some(output),
                None => shared_outputs.push(output),
            }
        }
        Step {
            id,
            heading: self.heading,
            hand_over: self.hand_over,
            speaker: self.speaker,
            message: self.message,
            reasoning: self.reasoning,
            timestamp: self.timestamp,
            calls,
            shared_outputs,
            copied: self.copied,
            parse_error,
            sidechain: self.sidechain,
            subagents: self.subagents,
        }
    }
}

/// The call that each result answers: by id, else by order where that leaves no doubt.
fn owners(calls: &[RecordedCall], results: &[RecordedResult]) -> Vec<Option<usize>> {
    let in_order = results.iter().all(|result| result.call_id.is_none())
        && (results.len() == calls.len() || calls.len() == 1);
    if in_order {
        let owner = |index| (index < calls.len()).then_some(index);
        return (0..results.len()).map(owner).collect();
    }
    let mut unanswered: std::collections::HashMap<&str, Vec<usize>> = Default::default();
    for (index, call) in calls.iter().enumerate().rev() {
        if let Some(id) = &call.id {
            unanswered.entry(id).or_default().push(index);
        }
    }
    (results.iter())
        .map(|result| unanswered.get_mut(result.call_id.as_deref()?)?.pop())
        .collect()
}
