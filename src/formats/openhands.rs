//! OpenHands' events: actions, and observations that name the action that caused them.

use super::{
    chat,
    conversation::Conversation,
    json::{self, take},
    recorded::{RecordedResult, Transcribed},
};
use crate::trajectory::{Reward, RunInfo, Speaker, Usage};
use serde_json::Value;

pub fn recognises(event: &Value) -> bool {
    let is_action = event["action"].is_string() && event["args"].is_object();
    let is_observation = event["observation"].is_string() && event["extras"].is_object();
    let source = event["source"].as_str();
    matches!(source, Some("agent" | "user" | "environment")) && (is_action || is_observation)
}

/// A record of an evaluation's `output.jsonl`, whose old versions list events in pairs.
pub fn recognises_run(document: &Value) -> bool {
    let mut history = json::items(&document["history"]).iter();
    history.any(|event| recognises(event) || recognises(&event[0]))
}

pub fn read_run(mut document: Value) -> Transcribed {
    let history = json::into_items(take(&mut document, &["history"]));
    let mut run = read(&mut history.into_iter().flat_map(json::into_items)).run;
    run.model = json::string(&document["metadata"]["llm_config"]["model"]).or(run.model);
    run.usage.cost_usd = document["metrics"]["accumulated_cost"]
        .as_f64()
        .or(run.usage.cost_usd);
    let mut info = chat::info(&document);
    let resolved = json::number(&document["report"]["resolved"]);
    info.reward = info.reward.or(resolved.and_then(Reward::new));
    info.exception = json::string(&document["error"]);
    Transcribed { info, run }
}

pub fn read(events: &mut dyn Iterator<Item = Value>) -> Transcribed {
    let mut conversation = Conversation::default();
    let (mut model, mut usage, mut last_response) = (None, Usage::default(), None);
    for mut event in events {
        conversation.now = json::timestamp(&event["timestamp"]);
        usage.cost_usd = event["llm_metrics"]["accumulated_cost"]
            .as_f64()
            .or(usage.cost_usd);
        let mut arguments = take(&mut event, &["args"]);
        let speaker = match event["source"].as_str() {
            Some("agent") => Speaker::Agent,
            Some("user") => Speaker::User,
            _ => Speaker::System,
        };
        match event["action"].as_str() {
            None => observe(&mut conversation, event),
            Some(kind @ ("message" | "system")) => {
                let speaker = if kind == "system" {
                    Speaker::System
                } else {
                    speaker
                };
                conversation.say(speaker, json::content(take(&mut arguments, &["content"])));
            }
            Some("change_agent_state" | "null" | "recall" | "condensation") => {}
            Some(_) if speaker != Speaker::Agent => {}
            Some(action) => {
                let metadata = &event["tool_call_metadata"];
                let response = &metadata["model_response"];
                let response_id = json::string(&response["id"]);
                let is_parallel = response_id.is_some() && response_id == last_response;
                let step = match conversation.steps.len().checked_sub(1) {
                    Some(last) if is_parallel => last,
                    _ => {
                        usage = usage.plus(chat::usage(&response["usage"]));
                        let thought = json::string(&arguments["thought"]);
                        conversation.say(Speaker::Agent, thought.unwrap_or_default())
                    }
                };
                last_response = response_id;
                model = model.or(json::string(&response["model"]));
                let id = json::id(&event["id"]);
                let calls = json::items(&response["choices"][0]["message"]["tool_calls"]);
                match calls
                    .iter()
                    .find(|call| call["id"] == metadata["tool_call_id"])
                {
                    Some(call) => chat::add_call(&mut conversation, step, id, call.clone()),
                    None => conversation.call(step, id, &tool_for(action).into(), arguments),
                }
            }
        }
    }
    let mut run = conversation.finish();
    (run.agent, run.model, run.usage) = (Some("openhands".to_owned()), model, usage);
    let info = RunInfo::default();
    Transcribed { info, run }
}

/// For events that do not keep the model's own call.
fn tool_for(action: &str) -> &str {
    match action {
        "run" => "execute_bash",
        "run_ipython" => "execute_ipython_cell",
        "edit" => "str_replace_editor",
        other => other,
    }
}

fn observe(conversation: &mut Conversation, mut event: Value) {
    let content = json::content(take(&mut event, &["content"]));
    let (kind, extras) = (event["observation"].as_str(), &event["extras"]);
    if matches!(kind, None | Some("null" | "agent_state_changed" | "recall")) {
        return;
    }
    let call_id = json::id(&event["cause"]).filter(|id| conversation.step_of(id).is_some());
    if call_id.is_none() {
        conversation.say(Speaker::System, content);
        return;
    }
    // A command that is still running has the code -1.
    let exit_code = extras["metadata"]["exit_code"]
        .as_i64()
        .or(extras["exit_code"].as_i64());
    conversation.answer(RecordedResult {
        call_id,
        content: json::string(&extras["formatted_output_and_error"]).unwrap_or(content),
        failed: matches!(kind, Some("error" | "user_rejected")),
        exit_code: exit_code.filter(|code| *code != -1),
    });
}
