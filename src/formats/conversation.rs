//! Gathers a flat stream of messages, calls and results into steps.

use super::{
    json,
    recorded::{Recorded, RecordedCall, RecordedResult, RecordedStep},
};
use crate::trajectory::Speaker;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Conversation {
    pub steps: Vec<RecordedStep>,
    /// The time and the chain of the steps that begin from here on.
    pub now: Option<jiff::Timestamp>,
    pub sidechain: bool,
    step_of_call: HashMap<String, usize>,
}

impl Conversation {
    /// Begins a step, and gives its index.
    pub fn say(&mut self, speaker: Speaker, message: String) -> usize {
        self.steps.push(RecordedStep {
            speaker,
            message,
            timestamp: self.now,
            sidechain: self.sidechain,
            ..RecordedStep::default()
        });
        self.steps.len() - 1
    }

    /// The agent's step that nothing has answered yet, or else a new one.
    pub fn open_turn(&mut self) -> usize {
        match self.steps.last() {
            Some(last) if last.speaker == Speaker::Agent && last.results.is_empty() => {
                self.steps.len() - 1
            }
            _ => self.say(Speaker::Agent, String::new()),
        }
    }

    pub fn call(&mut self, step: usize, id: Option<String>, tool: &Value, arguments: Value) {
        if let Some(id) = &id {
            self.step_of_call.insert(id.clone(), step);
        }
        self.steps[step].calls.push(RecordedCall {
            id,
            tool: tool.as_str().unwrap_or("unnamed").to_owned(),
            arguments: json::arguments(arguments),
        });
    }

    pub fn step_of(&self, call_id: &str) -> Option<usize> {
        self.step_of_call.get(call_id).copied()
    }

    /// Puts a result on the step that made its call, or else on the latest.
    pub fn answer(&mut self, result: RecordedResult) {
        let step = (result.call_id.as_deref())
            .and_then(|id| self.step_of(id))
            .or(self.steps.len().checked_sub(1))
            .unwrap_or_else(|| self.say(Speaker::System, String::new()));
        self.steps[step].results.push(result);
    }

    pub fn finish(self) -> Recorded {
        Recorded {
            segments: vec![self.steps],
            ..Recorded::default()
        }
    }
}

pub fn add_paragraph(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push('\n');
    }
    text.push_str(paragraph);
}
