//! Chat messages with tool calls, in OpenAI's and Anthropic's shapes, which most other logs embed.

use super::{
    conversation::{Conversation, add_paragraph},
    json::{self, take},
    recorded::{RecordedResult, Transcribed},
    responses,
};
use crate::trajectory::{Reward, RunInfo, Speaker, Usage};
use serde_json::Value;

const MESSAGE_LISTS: [&str; 5] = ["messages", "traj", "trajectory", "conversation", "history"];

pub fn is_message(value: &Value) -> bool {
    let role = value["role"].as_str().unwrap_or("");
    matches!(role, "system" | "developer" | "user" | "assistant")
        && ["content", "tool_calls", "message"]
            .iter()
            .any(|key| value.get(key).is_some())
}

fn message_list(document: &Value) -> Option<&'static str> {
    let holds_messages = |key: &&str| json::items(&document[key]).iter().any(is_message);
    MESSAGE_LISTS.into_iter().find(holds_messages)
}

pub fn recognises(document: &Value) -> bool {
    message_list(document).is_some()
}

pub fn read(mut document: Value) -> Transcribed {
    let mut conversation = Conversation::default();
    let system = json::content(take(&mut document, &["system"]));
    if !system.is_empty() {
        conversation.say(Speaker::System, system);
    }
    let mut model = json::first_string(&document, &["model", "model_name"]);
    let mut spent = Usage::default();
    let list = message_list(&document);
    for message in json::into_items(take(&mut document, list.as_slice())) {
        model = model.or_else(|| json::string(&message["model"]));
        spent = spent.plus(usage(&message["usage"]));
        conversation.now = json::timestamp(&message["timestamp"]);
        add(&mut conversation, message);
    }
    let mut run = conversation.finish();
    run.agent = json::first_string(&document, &["agent", "agent_name"]).or(Some("chat".into()));
    run.model = model;
    run.usage = match &document["usage"] {
        Value::Null => spent,
        total => usage(total),
    };
    let info = info(&document);
    Transcribed { info, run }
}

/// What data sets keep beside a run's messages.
pub fn info(document: &Value) -> RunInfo {
    let number = |key| json::number(&document[key]);
    let reward = ["reward", "score", "resolved"].into_iter().find_map(number);
    let task = |key| json::id(&document[key]);
    RunInfo {
        case_id: json::first_string(document, &["trial_name", "case_id"]).unwrap_or_default(),
        task_name: ["task_name", "instance_id", "task_id"]
            .into_iter()
            .find_map(task),
        reward: reward.and_then(Reward::new),
        ..RunInfo::default()
    }
}

/// Anthropic and Inspect count cached tokens apart from the input; OpenAI counts them in it.
pub fn usage(usage: &Value) -> Usage {
    const INPUT: [&str; 5] = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "input_tokens_cache_write",
        "input_tokens_cache_read",
    ];
    let count = |key: &str| json::count(&usage[key]);
    let input = || {
        INPUT
            .into_iter()
            .filter_map(count)
            .reduce(u64::saturating_add)
    };
    Usage {
        input_tokens: count("prompt_tokens").or_else(input),
        output_tokens: count("completion_tokens").or(count("output_tokens")),
        cost_usd: json::number(&usage["total_cost"]),
    }
}

pub fn add(conversation: &mut Conversation, mut message: Value) {
    match message["role"].as_str() {
        Some("assistant") => {
            let step = conversation.say(Speaker::Agent, String::new());
            add_reply(conversation, step, message);
        }
        Some("tool" | "function") => {
            let content = json::content(take(&mut message, &["content"]));
            // Inspect keeps the reason for a failure out of the content.
            let error = json::string(&message["error"]["message"]);
            conversation.answer(RecordedResult {
                call_id: json::id(&message["tool_call_id"]),
                failed: error.is_some() || message["is_error"] == true,
                content: error.filter(|_| content.is_empty()).unwrap_or(content),
                exit_code: None,
            });
        }
        Some("user" | "human") => add_prompt(conversation, Speaker::User, message),
        Some(_) => add_prompt(conversation, Speaker::System, message),
        None => responses::add(conversation, message),
    }
}

/// Anthropic's shape carries results in the user's messages.
pub fn add_prompt(conversation: &mut Conversation, speaker: Speaker, mut message: Value) {
    let (mut words, mut answered) = (String::new(), false);
    for part in json::into_items(take(&mut message, &["content", "message"])) {
        if part["type"] == "tool_result" {
            answered = true;
            add_result(conversation, part);
        } else {
            add_paragraph(&mut words, &json::content(part));
        }
    }
    if !(answered && words.is_empty()) {
        conversation.say(speaker, words);
    }
}

pub fn add_result(conversation: &mut Conversation, mut block: Value) {
    conversation.answer(RecordedResult {
        call_id: json::id(&block["tool_use_id"]),
        failed: block["is_error"] == true,
        content: json::content(take(&mut block, &["content", "output"])),
        exit_code: None,
    });
}

/// Adds an assistant's message, or one more piece of it, to its step.
pub fn add_reply(conversation: &mut Conversation, step: usize, mut message: Value) {
    let reasoning = json::content(take(&mut message, &["reasoning_content", "reasoning"]));
    add_paragraph(&mut conversation.steps[step].reasoning, &reasoning);
    for mut part in json::into_items(take(&mut message, &["content", "message"])) {
        match part["type"].as_str().unwrap_or("") {
            "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                let input = take(&mut part, &["input", "arguments"]);
                conversation.call(step, json::id(&part["id"]), &part["name"], input);
            }
            "thinking" | "reasoning" | "redacted_thinking" => {
                let keys: &[&str] = match part["redacted"] == true {
                    true => &["summary"],
                    false => &["thinking", "reasoning", "text"],
                };
                let thought = json::content(take(&mut part, keys));
                add_paragraph(&mut conversation.steps[step].reasoning, &thought);
            }
            kind if kind.ends_with("tool_result") => add_result(conversation, part),
            _ => add_paragraph(&mut conversation.steps[step].message, &json::content(part)),
        }
    }
    for call in json::into_items(take(&mut message, &["tool_calls", "function_call"])) {
        add_call(conversation, step, json::id(&call["id"]), call);
    }
}

/// The name and the arguments are in `function` or beside it; in Inspect, `function` is the name.
pub fn add_call(conversation: &mut Conversation, step: usize, id: Option<String>, mut call: Value) {
    let mut function = take(&mut call, &["function"]);
    let arguments = match take(&mut function, &["arguments"]) {
        Value::Null => take(&mut call, &["arguments", "input", "args"]),
        arguments => arguments,
    };
    let names = [&function["name"], &call["name"]];
    let tool = names.into_iter().find(|name| name.is_string());
    conversation.call(step, id, tool.unwrap_or(&function), arguments);
}
