//! mini-swe-agent's `.traj.json`: chat messages whose commands are tool calls, or fenced in the text.

use super::{
    chat,
    conversation::Conversation,
    json::{self, take},
    recorded::{RecordedResult, Transcribed},
    reply::ReplyFormat,
};
use crate::trajectory::{Speaker, Usage};
use serde_json::Value;

pub fn recognises(document: &Value) -> bool {
    let format = document["trajectory_format"].as_str().unwrap_or("");
    // The oldest files are bare lists of messages.
    let gives_it_away = |message: &Value| {
        let text = message["content"].as_str().unwrap_or("");
        text.starts_with("<returncode>") || text.contains("```mswea_bash_command")
    };
    format.starts_with("mini-swe-agent")
        || json::items(&document["messages"]).iter().any(gives_it_away)
}

pub fn read(mut document: Value) -> Transcribed {
    let messages = json::into_items(take(&mut document, &["messages"]));
    let has_calls = |message: &Value| {
        !json::items(&message["tool_calls"]).is_empty() || message["type"] == "function_call_output"
    };
    let text_mode = !messages.iter().any(has_calls);
    let (mut conversation, mut usage) = (Conversation::default(), Usage::default());
    for mut message in messages {
        usage = usage.plus(chat::usage(&message["extra"]["response"]["usage"]));
        conversation.now = json::unix_time(&message["extra"]["timestamp"])
            .or(json::unix_time(&message["timestamp"]));
        let last = conversation.steps.last();
        let awaited = last.is_some_and(|s| s.speaker == Speaker::Agent && s.results.is_empty());
        if text_mode && awaited && message["role"] == "user" {
            conversation.answer(RecordedResult {
                content: json::content(take(&mut message, &["content"])),
                ..RecordedResult::default()
            });
        } else {
            chat::add(&mut conversation, message);
        }
    }
    let about = &document["info"];
    let mut run = conversation.finish();
    run.agent = Some("mini-swe-agent".to_owned());
    run.model =
        json::string(&about["config"]["model"]["model_name"]).or(json::string(&document["model"]));
    run.reply_format = text_mode.then_some(ReplyFormat::Fenced);
    run.usage = Usage {
        cost_usd: about["model_stats"]["instance_cost"].as_f64(),
        ..usage
    };
    let mut info = chat::info(&document);
    info.exception = json::string(&about["exit_status"]).filter(|status| status != "Submitted");
    Transcribed { info, run }
}
