//! Codex's session logs: Responses items, bare in old logs and inside `payload` in new ones.

use super::{
    chat,
    conversation::Conversation,
    json::{self, take},
    recorded::Transcribed,
    responses,
};
use crate::trajectory::{RunInfo, Speaker, Usage};
use serde_json::Value;

/// Codex sends its own context in the user's name.
const INJECTED: [&str; 4] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
];

pub fn recognises(event: &Value) -> bool {
    let kind = event["type"].as_str().unwrap_or("");
    matches!(kind, "session_meta" | "response_item" | "turn_context")
        && event["payload"].is_object()
        || event["record_type"] == "state"
        || is_old_header(event)
}

fn is_old_header(event: &Value) -> bool {
    event["id"].is_string() && event["timestamp"].is_string() && event.get("instructions").is_some()
}

pub fn read(events: &mut dyn Iterator<Item = Value>) -> Transcribed {
    let mut conversation = Conversation::default();
    let (mut session, mut model, mut usage) = (None, None, Usage::default());
    for mut event in events {
        conversation.now = json::timestamp(&event["timestamp"]);
        let mut payload = take(&mut event, &["payload"]);
        match event["type"].as_str() {
            Some("session_meta") => session = session.or(json::string(&payload["id"])),
            Some("turn_context") => model = model.or(json::string(&payload["model"])),
            Some("response_item") => responses::add(&mut conversation, payload),
            Some("compacted") => {
                let summary = json::content(take(&mut payload, &["message"]));
                let message = format!("The context was compacted.\n{summary}");
                conversation.say(Speaker::System, message.trim_end().to_owned());
            }
            // Other events repeat the items for display.
            Some("event_msg") => {
                let total = &payload["info"]["total_token_usage"];
                if total.is_object() {
                    usage = chat::usage(total);
                }
            }
            None if is_old_header(&event) => session = session.or(json::string(&event["id"])),
            _ => responses::add(&mut conversation, event),
        }
    }
    for step in &mut conversation.steps {
        let injected = INJECTED.iter().any(|tag| step.message.starts_with(tag));
        if injected && step.speaker == Speaker::User {
            step.speaker = Speaker::System;
        }
    }
    let mut run = conversation.finish();
    (run.agent, run.model, run.usage) = (Some("codex".to_owned()), model, usage);
    let info = RunInfo {
        case_id: session.unwrap_or_default(),
        ..RunInfo::default()
    };
    Transcribed { info, run }
}
