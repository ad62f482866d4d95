//! The readers' inverse: a step as its model wrote it, and an output as its model read it.

use super::{output::QUESTION, reply::ReplyFormat, tools};
use crate::trajectory::{Action, Call, Output, Step, Trajectory};
use serde_json::{Value, json};

/// The way an agent's model and its harness talk.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Harness {
    TerminusJson,
    TerminusXml,
    /// Tool calls, answered in JSON.
    MiniSwe,
    Tools,
}

impl Harness {
    pub fn of(trajectory: &Trajectory) -> Harness {
        let agent = trajectory.agent.as_deref().unwrap_or("");
        let types_keys = agent.starts_with("terminus")
            || trajectory
                .calls()
                .any(|(_, call)| matches!(call.action, Action::Keys { .. }));
        match trajectory.steps.first() {
            Some(prompt) if types_keys && prompt.message.contains("<keystrokes") => {
                Harness::TerminusXml
            }
            _ if types_keys => Harness::TerminusJson,
            _ if agent.starts_with("mini-swe") => Harness::MiniSwe,
            _ => Harness::Tools,
        }
    }

    /// Its calls are inside the reply's text, and one screen answers them all.
    pub fn is_terminus(self) -> bool {
        matches!(self, Harness::TerminusJson | Harness::TerminusXml)
    }

    /// The words and the calls in a reply's text, where this harness looks for calls there.
    pub fn parse(self, text: &str) -> Option<(String, Vec<Call>)> {
        let reply = match self {
            Harness::TerminusJson => ReplyFormat::TerminusJson,
            Harness::TerminusXml => ReplyFormat::TerminusXml,
            Harness::MiniSwe => ReplyFormat::Fenced,
            Harness::Tools => return None,
        };
        let reply = reply.parse(text)?;
        Some((
            reply.words,
            reply
                .calls
                .into_iter()
                .map(|call| tools::call(call.tool, call.arguments))
                .collect(),
        ))
    }

    pub fn reply(self, step: &Step) -> String {
        if step.parse_error || !self.is_terminus() {
            return step.message.clone();
        }
        let words = step
            .message
            .strip_prefix("Analysis: ")
            .unwrap_or(&step.message);
        let (analysis, plan) = words.split_once("\nPlan: ").unwrap_or((words, ""));
        let complete = step.calls.iter().any(|call| call.action == Action::Done);
        let typed = step.calls.iter().filter_map(|call| match &call.action {
            Action::Keys { keys, duration } => Some((keys, duration.as_secs_f64())),
            _ => None,
        });
        if self == Harness::TerminusXml {
            let commands: String = typed
                .map(|(keys, seconds)| {
                    format!("<keystrokes duration=\"{seconds}\">{keys}</keystrokes>\n")
                })
                .collect();
            return format!(
                "<response>\n<analysis>{analysis}</analysis>\n<plan>{plan}</plan>\n<commands>\n{commands}</commands>\n<task_complete>{complete}</task_complete>\n</response>"
            );
        }
        let commands: Value = typed
            .map(|(keys, seconds)| json!({"keystrokes": keys, "duration": seconds}))
            .collect();
        format!(
            "{:#}",
            json!({"analysis": analysis, "plan": plan, "commands": commands, "task_complete": complete})
        )
    }

    pub fn observation(
        self,
        step: &Step,
        Output {
            text,
            exit_code,
            remark,
            ..
        }: &Output,
    ) -> String {
        let remark = remark.as_deref().unwrap_or("");
        match (self, exit_code) {
            _ if step.parse_error => text.clone(),
            (Harness::TerminusJson | Harness::TerminusXml, _) => {
                let (warnings, question) =
                    remark.split_at(remark.find(QUESTION).unwrap_or(remark.len()));
                let opening = if warnings.is_empty() {
                    String::new()
                } else {
                    format!("{}\n\n", warnings.trim_end())
                };
                format!("{opening}New Terminal Output:\n{text}{question}")
            }
            (Harness::MiniSwe, Some(code)) if remark.is_empty() => {
                format!("{:#}", json!({"returncode": code, "output": text}))
            }
            (Harness::MiniSwe, Some(code)) => format!(
                "{:#}",
                json!({"returncode": code, "output": text, "exception_info": remark})
            ),
            (_, None | Some(0)) => format!(
                "{text}{}{remark}",
                if remark.is_empty() { "" } else { "\n" }
            ),
            (_, Some(code)) => format!("{text}\n[Command finished with exit code {code}]"),
        }
    }

    pub fn parse_error(self) -> String {
        let wanted = match self {
            Harness::TerminusXml => "one <response> element, as the first message describes",
            Harness::TerminusJson => {
                "one JSON object with analysis, plan and commands, as the first message describes"
            }
            Harness::MiniSwe | Harness::Tools => "a tool call or a last answer, and keep it short",
        };
        format!("Previous response had parsing errors:\nNothing was run. Reply with {wanted}.")
    }
}
