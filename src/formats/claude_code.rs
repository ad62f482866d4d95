//! Claude Code's session logs and its `stream-json` output, with the logs of its subagents.

use super::{
    chat,
    conversation::Conversation,
    file,
    json::{self, take},
    recorded::{Recorded, Transcribed},
    records,
};
use crate::trajectory::{RunInfo, Speaker, Subagent, Usage};
use anyhow::Result;
use serde_json::Value;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub const AGENT: &str = "claude-code";
/// Slash commands and their output are logged in the user's name.
const INJECTED: [&str; 3] = ["<command-name>", "<command-message>", "<local-command-"];

pub fn recognises(event: &Value) -> bool {
    let in_session = event["sessionId"].is_string() || event["session_id"].is_string();
    let is_turn = matches!(event["type"].as_str(), Some("user" | "assistant"));
    is_turn && event["message"]["role"].is_string() || in_session && event["subtype"] == "init"
}

pub fn is_named_as_subagent(path: &Path) -> bool {
    let name = file::plain_name(path);
    name.starts_with("agent-") && name.ends_with(".jsonl")
}

#[derive(Default)]
struct Session {
    conversation: Conversation,
    /// A resumed session opens with the events of the one before.
    ids: Vec<String>,
    model: Option<String>,
    /// A message takes a line a block, and each line repeats its usage so far.
    messages: HashMap<String, (usize, Usage)>,
    total: Option<Usage>,
    step_of_subagent: HashMap<String, usize>,
}

pub fn read(events: &mut dyn Iterator<Item = Value>, path: &Path) -> Transcribed {
    let mut session = Session::new(events);
    let (stem, mut warnings) = (super::stem(path), Vec::new());
    let is_subagent = is_named_as_subagent(path);
    if !is_subagent {
        warnings = session.attach_subagents(path);
    }
    let case_id = match is_subagent || session.ids.contains(&stem) {
        true => stem,
        false => session.ids.first().cloned().unwrap_or_default(),
    };
    let info = RunInfo {
        case_id,
        ..RunInfo::default()
    };
    let run = Recorded {
        warnings,
        ..session.finish()
    };
    Transcribed { info, run }
}

/// Where current versions keep a session's subagents; older ones put them beside it.
pub fn subagent_logs(session: &Path) -> Vec<PathBuf> {
    logs_in(
        &session
            .with_file_name(super::stem(session))
            .join("subagents"),
    )
}

fn logs_in(folder: &Path) -> Vec<PathBuf> {
    let mut logs = file::entries(folder);
    logs.retain(|log| is_named_as_subagent(log));
    logs
}

impl Session {
    fn new(events: &mut dyn Iterator<Item = Value>) -> Self {
        let mut session = Session::default();
        events.for_each(|event| session.add(event));
        session
    }

    fn open(log: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        let bytes = file::read(log)?;
        let lines = records::lines(&bytes);
        Ok(Session::new(&mut records::values(&lines, warnings)))
    }

    fn add(&mut self, mut event: Value) {
        let id = json::first_string(&event, &["sessionId", "session_id"]);
        self.ids.extend(id.filter(|id| self.ids.last() != Some(id)));
        let conversation = &mut self.conversation;
        conversation.now = json::timestamp(&event["timestamp"]);
        conversation.sidechain =
            event["isSidechain"] == true || event["parent_tool_use_id"].is_string();
        let message = take(&mut event, &["message"]);
        match event["type"].as_str().unwrap_or("") {
            "assistant" => self.add_reply(message),
            "user" => self.add_prompt(&event, message),
            "tool_use" => {
                let step = conversation.open_turn();
                chat::add_call(conversation, step, json::id(&event["id"]), event);
            }
            "tool_result" => chat::add_result(conversation, event),
            "system" if event["subtype"] == "compact_boundary" => {
                conversation.say(Speaker::System, "The context was compacted.".to_owned());
            }
            "result" if event["usage"].is_object() => {
                self.total = Some(Usage {
                    cost_usd: event["total_cost_usd"].as_f64(),
                    ..chat::usage(&event["usage"])
                });
            }
            _ => {}
        }
    }

    fn add_reply(&mut self, message: Value) {
        if self.model.is_none() && message["model"] != "<synthetic>" {
            self.model = json::string(&message["model"]);
        }
        let id = json::string(&message["id"]);
        let step = match id.as_ref().and_then(|id| self.messages.get(id)) {
            Some(&(step, _)) => step,
            None => self.conversation.say(Speaker::Agent, String::new()),
        };
        let key = id.unwrap_or_else(|| format!("step {step}"));
        self.messages
            .insert(key, (step, chat::usage(&message["usage"])));
        chat::add_reply(&mut self.conversation, step, message);
    }

    fn add_prompt(&mut self, event: &Value, message: Value) {
        let call = message["content"][0]["tool_use_id"].as_str();
        if let Some(subagent) = json::string(&event["toolUseResult"]["agentId"])
            && let Some(step) = call.and_then(|id| self.conversation.step_of(id))
        {
            self.step_of_subagent.entry(subagent).or_insert(step);
        }
        let text = message["content"].as_str().unwrap_or("");
        let injected = event["isMeta"] == true
            || event["isCompactSummary"] == true
            || INJECTED.iter().any(|tag| text.starts_with(tag));
        let speaker = if injected {
            Speaker::System
        } else {
            Speaker::User
        };
        chat::add_prompt(&mut self.conversation, speaker, message);
    }

    /// Gives the warnings.
    fn attach_subagents(&mut self, path: &Path) -> Vec<String> {
        let mut logs = subagent_logs(path);
        if logs.is_empty() && self.delegations().next().is_some() {
            logs = logs_in(file::folder_of(path));
            let is_ours = |head: &[u8]| self.ids.iter().any(|id| json::mentions(head, id));
            logs.retain(|log| file::Opened::new(log).is_ok_and(|log| log.head_matches(is_ours)));
        }
        let mut warnings = Vec::new();
        for log in logs {
            let name = super::stem(&log);
            let step = (self.step_of_subagent).remove(name.trim_start_matches("agent-"));
            match Session::open(&log, &mut warnings) {
                Ok(subagent) => self.attach(subagent, name, step),
                Err(error) => warnings.push(format!("{} was not read: {error:#}", log.display())),
            }
        }
        // The oldest versions log a subagent's steps in the session itself.
        if !self.conversation.steps.iter().any(|step| step.sidechain) {
            let mut missing: Vec<_> = self.step_of_subagent.keys().collect();
            missing.sort();
            let warn =
                |id| format!("the subagent file agent-{id}.jsonl was not read: it is missing");
            warnings.extend(missing.into_iter().map(warn));
        }
        warnings
    }

    /// The step and the arguments of each call that started a subagent.
    fn delegations(&self) -> impl Iterator<Item = (usize, &Value)> {
        let steps = self.conversation.steps.iter().enumerate();
        steps.flat_map(|(index, step)| {
            let calls = step.calls.iter();
            let delegations = calls.filter(|call| matches!(&*call.tool, "Task" | "Agent"));
            delegations.map(move |call| (index, &call.arguments))
        })
    }

    fn attach(&mut self, subagent: Session, file_name: String, step: Option<usize>) {
        // Claude Code warms its cache with subagents that are given no work.
        let first = subagent.conversation.steps.first();
        let Some(first) = first.filter(|first| first.message != "Warmup") else {
            return;
        };
        let delegation = self.delegations().find(|(index, arguments)| {
            arguments["prompt"] == *first.message && step.is_none_or(|step| step == *index)
        });
        let name = delegation.and_then(|(_, arguments)| json::string(&arguments["description"]));
        let step = step.or(delegation.map(|(index, _)| index));
        let steps = &mut self.conversation.steps;
        let by_time = || {
            steps
                .iter()
                .rposition(|step| step.timestamp <= first.timestamp)
        };
        let step = step.or_else(by_time).unwrap_or(0);
        if let Some(step) = steps.get_mut(step) {
            step.subagents.push(Subagent {
                name: name.unwrap_or(file_name),
                trajectory: Arc::new(subagent.finish().assemble()),
            });
        }
    }

    fn finish(mut self) -> Recorded {
        let steps = &mut self.conversation.steps;
        // In its own log a subagent is the main agent.
        if steps.iter().all(|step| step.sidechain) {
            steps.iter_mut().for_each(|step| step.sidechain = false);
        }
        let spent = self.messages.into_values().map(|(_, usage)| usage);
        Recorded {
            agent: Some(AGENT.to_owned()),
            model: self.model,
            usage: (self.total).unwrap_or_else(|| spent.fold(Usage::default(), Usage::plus)),
            ..self.conversation.finish()
        }
    }
}
