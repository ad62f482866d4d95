//! Items of OpenAI's Responses API: one turn's reasoning, words and calls come as separate items.

use super::{
    chat,
    conversation::{Conversation, add_paragraph},
    json::{self, take},
    recorded::RecordedResult,
};
use crate::trajectory::Speaker;
use serde_json::Value;

pub fn add(conversation: &mut Conversation, mut item: Value) {
    let call_id = json::id(&item["call_id"]);
    match item["type"].as_str().unwrap_or("") {
        "message" if item["role"] == "assistant" => {
            let step = conversation.open_turn();
            chat::add_reply(conversation, step, item);
        }
        "message" if item["role"] == "user" => chat::add_prompt(conversation, Speaker::User, item),
        "message" | "agent_message" => chat::add_prompt(conversation, Speaker::System, item),
        "reasoning" => {
            let step = conversation.open_turn();
            for key in ["summary", "content"] {
                let thought = json::content(take(&mut item, &[key]));
                add_paragraph(&mut conversation.steps[step].reasoning, &thought);
            }
        }
        "function_call" | "custom_tool_call" | "tool_call" => {
            let step = conversation.open_turn();
            chat::add_call(conversation, step, call_id, item);
        }
        // A built-in tool is named by the item's type, as in `local_shell_call`.
        kind if kind.ends_with("_call") => {
            let tool = Value::from(kind.trim_end_matches("_call"));
            let step = conversation.open_turn();
            let arguments = take(&mut item, &["action", "arguments"]);
            conversation.call(step, call_id, &tool, arguments);
        }
        kind if kind.ends_with("_output") || kind.ends_with("_result") => {
            let mut output = take(&mut item, &["output", "result", "tools"]);
            let failed = output["success"] == false;
            if output["content"].is_string() {
                output = take(&mut output, &["content"]);
            }
            conversation.answer(RecordedResult {
                call_id,
                content: json::content(output),
                failed,
                exit_code: None,
            });
        }
        _ if item["object"] == "response" => {
            for inner in json::into_items(take(&mut item, &["output"])) {
                add(conversation, inner);
            }
        }
        _ => {}
    }
}
