//! A run as the chat that its model saw. The teacher's requests and the training data both come from here.

use crate::{
    formats::Harness,
    llm::{Tool, ToolCall, Turn},
    trajectory::{Action, Speaker, Step, Trajectory},
};
use serde_json::{Map, Value, json};

#[derive(Debug, Default)]
pub struct Conversation {
    pub system: String,
    /// Each with whether a model should learn from it.
    pub turns: Vec<(Turn, bool)>,
    pub tools: Vec<Tool>,
}

/// The student's own shell tool, or a plain one.
fn shell_tool(trajectory: &Trajectory) -> Tool {
    let own = trajectory.calls().find_map(|(_, call)| {
        let argument = ["command", "cmd", "keystrokes"]
            .into_iter()
            .find(|name| call.arguments[name].is_string())?;
        (matches!(call.action, Action::Shell(_)) && call.tool == api_name(&call.tool))
            .then_some((call.tool.as_str(), argument))
    });
    let (name, argument) = own.unwrap_or(("bash", "command"));
    Tool {
        name: name.to_owned(),
        description: "Runs a bash command, and gives its output.".to_owned(),
        schema: json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}),
    }
}

/// Recordings do not keep a tool's definition, so the others are described by how they were called.
/// A teacher is offered only those that a sandbox can carry out.
fn tools(trajectory: &Trajectory, for_teacher: bool) -> Vec<Tool> {
    let mut tools = vec![shell_tool(trajectory)];
    for (_, call) in trajectory
        .calls()
        .filter(|(_, call)| !for_teacher || !call.action.edited_files().is_empty())
    {
        let name = api_name(&call.tool);
        if tools.iter().all(|tool| tool.name != name) {
            let kind = |value: &Value| match value {
                Value::Bool(_) => json!({"type": "boolean"}),
                Value::Number(_) => json!({"type": "number"}),
                Value::Array(_) => json!({"type": "array", "items": {}}),
                Value::Object(_) => json!({"type": "object"}),
                Value::String(_) | Value::Null => json!({"type": "string"}),
            };
            let properties: Map<_, _> = call
                .arguments_object()
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.clone(), kind(value)))
                .collect();
            tools.push(Tool {
                description: format!("The {name} tool."),
                name,
                schema: json!({"type": "object", "properties": properties}),
            });
        }
    }
    tools
}

/// Model APIs allow no other characters.
fn api_name(tool: &str) -> String {
    tool.chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        })
        .take(64)
        .collect()
}

impl Conversation {
    /// For the teacher, with the instruction of the hand-over.
    pub fn prompted(trajectory: &Trajectory) -> Conversation {
        Conversation::of(trajectory, true)
    }

    /// For training: without that instruction, and ending on the model's last turn.
    pub fn for_training(trajectory: &Trajectory) -> Conversation {
        let mut conversation = Conversation::of(trajectory, false);
        conversation.turns.truncate(
            conversation
                .turns
                .iter()
                .rposition(|(_, learnt)| *learnt)
                .map_or(0, |last| last + 1),
        );
        conversation
    }

    fn of(trajectory: &Trajectory, with_instruction: bool) -> Conversation {
        let (harness, mut learning) = (Harness::of(trajectory), trajectory.hand_over().is_none());
        let mut conversation = Conversation {
            tools: if harness.is_terminus() {
                Vec::new()
            } else {
                tools(trajectory, with_instruction)
            },
            ..Conversation::default()
        };
        for (position, step) in trajectory
            .steps
            .iter()
            .filter(|step| !step.copied && !step.sidechain)
            .enumerate()
        {
            learning |= step.hand_over.is_some();
            match step.speaker {
                _ if step.hand_over.is_some() && !with_instruction => {}
                Speaker::System if conversation.turns.is_empty() => {
                    conversation.system += &step.message
                }
                Speaker::System | Speaker::User => conversation.tell(step.message.clone()),
                Speaker::Agent => {
                    conversation.reply(harness, step, position, learning && !step.parse_error)
                }
            }
        }
        conversation
    }

    /// Many chat templates refuse two user turns in a row.
    fn tell(&mut self, text: String) {
        match self.turns.last_mut() {
            _ if text.trim().is_empty() => {}
            Some((Turn::User(before), _)) => before.extend(["\n\n", &text]),
            _ => self.turns.push((Turn::User(text), false)),
        }
    }

    fn reply(&mut self, harness: Harness, step: &Step, position: usize, learnt: bool) {
        let shared = || {
            step.shared_outputs
                .iter()
                .map(|output| harness.observation(step, output))
        };
        let calls = if harness.is_terminus() {
            &[]
        } else {
            &step.calls[..]
        };
        let id = |index: usize| format!("call_{position}_{index}");
        let requests = calls.iter().enumerate().map(|(index, call)| {
            let arguments = call.arguments_object();
            ToolCall {
                id: id(index),
                name: api_name(&call.tool),
                arguments,
            }
        });
        self.turns.push((
            Turn::Assistant(harness.reply(step), requests.collect()),
            learnt,
        ));
        if calls.is_empty() {
            let own = step
                .calls
                .iter()
                .flat_map(|call| &call.output)
                .map(|output| harness.observation(step, output));
            own.chain(shared()).for_each(|text| self.tell(text));
        }
        for (index, call) in calls.iter().enumerate() {
            let own = call
                .output
                .iter()
                .map(|output| harness.observation(step, output));
            let text = own
                .chain(shared().filter(|_| index + 1 == calls.len()))
                .collect::<Vec<_>>()
                .join("\n");
            self.turns.push((
                Turn::ToolResult {
                    id: id(index),
                    text,
                },
                false,
            ));
        }
    }
}
