//! Runs as training data.

use super::json;
use crate::{
    distill::Conversation,
    label::rules,
    library::{
        Settings,
        training::{self, Dropped, Selection},
    },
    llm::{Protocol, Turn, openai_message},
};
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashSet};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// One line a run, with a weight on each of the assistant's turns.
    Weighted,
    /// One line for each turn to learn from. A completion with several turns would hold the terminal's too,
    /// and a trainer can mask those only with a chat template that is made for it.
    PromptAndCompletion,
}

#[derive(Default)]
pub struct Written {
    pub content: Vec<u8>,
    pub lines: usize,
    pub canary_tasks: BTreeSet<String>,
    /// The runs that pass although they were cut off.
    pub unfinished: Vec<String>,
}

fn lines(conversation: &Conversation, shape: Shape) -> Vec<Value> {
    let arguments: fn(&Value) -> Value = if shape == Shape::Weighted {
        |arguments| arguments.to_string().into()
    } else {
        Value::clone
    };
    let system = Some(&conversation.system)
        .filter(|text| !text.is_empty())
        .map(|text| (json!({"role": "system", "content": text}), false));
    let message = |(turn, learnt): &(Turn, bool)| {
        let mut message = openai_message(turn, arguments);
        if shape == Shape::Weighted && matches!(turn, Turn::Assistant(..)) {
            message["weight"] = u8::from(*learnt).into();
        }
        (message, *learnt)
    };
    let (messages, learnt): (Vec<Value>, Vec<bool>) = system
        .into_iter()
        .chain(conversation.turns.iter().map(message))
        .unzip();
    let mut lines = match shape {
        Shape::Weighted => Vec::from_iter(
            learnt
                .contains(&true)
                .then(|| json!({"messages": messages})),
        ),
        Shape::PromptAndCompletion => (0..messages.len())
            .filter(|&turn| learnt[turn])
            .map(|turn| json!({"prompt": messages[..turn], "completion": [messages[turn]]}))
            .collect(),
    };
    for line in lines.iter_mut().filter(|_| !conversation.tools.is_empty()) {
        line["tools"] = conversation
            .tools
            .iter()
            .map(|tool| Protocol::Openai.tool(tool))
            .collect();
    }
    lines
}

/// Moves the runs that turn out to hold nothing to the dropped ones.
pub fn write(selection: &mut Selection, shape: Shape, settings: &Settings) -> Result<Written> {
    let (mut written, mut tasks_seen) = (Written::default(), HashSet::new());
    for run in std::mem::take(&mut selection.kept) {
        let trajectory = run.load()?;
        let (lines, start) = (
            lines(&Conversation::for_training(&trajectory), shape),
            written.content.len(),
        );
        if lines.is_empty() {
            selection
                .dropped
                .entry(Dropped::Empty)
                .or_default()
                .push(run);
            continue;
        }
        lines
            .iter()
            .try_for_each(|line| json::write_line(&mut written.content, line))?;
        written.lines += lines.len();
        written
            .unfinished
            .extend((!rules::ends_by_choice(&trajectory)).then(|| run.info.case_id.clone()));
        let is_in_task =
            tasks_seen.insert(run.task().to_owned()) && training::task_has_canary(&run, settings);
        if is_in_task || training::has_canary(&String::from_utf8_lossy(&written.content[start..])) {
            written.canary_tasks.insert(run.task().to_owned());
        }
        selection.kept.push(run);
    }
    Ok(written)
}
