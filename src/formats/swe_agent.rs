//! SWE-agent's `.traj`. The prompts are in `history`; `trajectory` has the actions as they were run.

use super::{
    chat,
    conversation::Conversation,
    json::{self, take},
    recorded::{RecordedResult, Transcribed},
};
use crate::trajectory::{Speaker, Usage};
use serde_json::{Value, json};

pub fn recognises(document: &Value) -> bool {
    let first = &document["trajectory"][0];
    first["action"].is_string() && first.get("observation").is_some()
        || document["trajectory"].is_array() && document["environment"].is_string()
}

pub fn read(mut document: Value) -> Transcribed {
    let mut conversation = Conversation::default();
    let history = json::into_items(take(&mut document, &["history"])).into_iter();
    let own = history.filter(|message| message["is_demo"] != true);
    for prompt in own.take_while(|message| message["role"] != "assistant") {
        chat::add(&mut conversation, prompt);
    }
    for mut turn in json::into_items(take(&mut document, &["trajectory"])) {
        let thought = json::content(take(&mut turn, &["thought", "response"]));
        let step = conversation.say(Speaker::Agent, thought);
        if let Some(action) = json::string(&turn["action"]) {
            // The same call that Harbor's converter writes.
            let arguments = json!({ "raw_action": action });
            conversation.call(step, None, &json!("swe_agent_action"), arguments);
        }
        conversation.answer(RecordedResult {
            content: json::content(take(&mut turn, &["observation"])),
            ..RecordedResult::default()
        });
    }
    // Some versions save the configuration as a string of JSON.
    let config = json::arguments(take(&mut document, &["replay_config"]));
    let (about, mut run) = (&document["info"], conversation.finish());
    run.agent = Some("swe-agent".to_owned());
    run.model = json::string(&config["agent"]["model"]["name"]);
    run.usage = Usage {
        input_tokens: json::count(&about["model_stats"]["tokens_sent"]),
        output_tokens: json::count(&about["model_stats"]["tokens_received"]),
        cost_usd: json::number(&about["model_stats"]["instance_cost"]),
    };
    let mut info = chat::info(&document);
    info.task_name = info
        .task_name
        .or(json::string(&config["problem_statement"]["id"]));
    info.exception = json::string(&about["exit_status"]).filter(|status| status != "submitted");
    Transcribed { info, run }
}
