//! Terminus-2's replies, for runs recorded with `raw_content`, whose calls are still inside them.

use super::{
    recorded::{RecordedCall, RecordedResult},
    reply::Reply,
};
use regex::Regex;
use serde_json::{Value, json};
use std::sync::LazyLock;

pub fn reports_parse_error(results: &[RecordedResult]) -> bool {
    let first = results.first();
    first.is_some_and(|result| (result.content).starts_with("Previous response had parsing errors"))
}

/// The same words and calls that Terminus-2 records when it does the parsing itself.
fn reply(analysis: &str, plan: &str, commands: Vec<Value>, complete: bool) -> Reply {
    let call = |tool: &str, arguments| RecordedCall {
        id: None,
        tool: tool.to_owned(),
        arguments,
    };
    let typed = commands.into_iter().map(|keys| call("bash_command", keys));
    let done = complete.then(|| call("mark_task_complete", json!({})));
    Reply {
        words: format!("Analysis: {}\nPlan: {}", analysis.trim(), plan.trim()),
        calls: typed.chain(done).collect(),
    }
}

pub fn parse_json(message: &str) -> Option<Reply> {
    static SHALLOW_OBJECT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}").expect("a valid pattern"));
    let with_missing_braces = || {
        let missing = message
            .matches('{')
            .count()
            .checked_sub(message.matches('}').count())?;
        from_object(first_object(&(message.to_owned() + &"}".repeat(missing)))?)
    };
    let among_other_text = || {
        let mut objects = SHALLOW_OBJECT.find_iter(message);
        from_object(objects.find_map(|found| serde_json::from_str(found.as_str()).ok())?)
    };
    (first_object(message).and_then(from_object))
        .or_else(with_missing_braces)
        .or_else(among_other_text)
}

fn first_object(message: &str) -> Option<Value> {
    let rest = &message[message.find('{')?..];
    serde_json::Deserializer::from_str(rest)
        .into_iter()
        .next()?
        .ok()
}

fn from_object(object: Value) -> Option<Reply> {
    let complete = match &object["task_complete"] {
        Value::String(word) => matches!(&*word.to_lowercase(), "true" | "1" | "yes"),
        flag => flag == true,
    };
    let mut commands = object["commands"].as_array()?.clone();
    if !commands
        .iter()
        .all(|command| command["keystrokes"].is_string())
    {
        if !complete {
            return None;
        }
        commands.clear();
    }
    let words = |field| object.get(field).cloned().map(super::json::content);
    Some(reply(
        &words("analysis")?,
        &words("plan")?,
        commands,
        complete,
    ))
}

pub fn parse_xml(message: &str) -> Option<Reply> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?s)<keystrokes([^>]*)>(.*?)</keystrokes>",
            r#"duration\s*=\s*["']([^"']*)["']"#,
            r"(?i)<task_complete>\s*true\s*</task_complete>",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [keystrokes, duration, complete] = &*PATTERNS;
    let (_, response) = message.split_once("<response>")?;
    let response = response
        .split_once("</response>")
        .map_or(response, |(inside, _)| inside);
    let section = |tag: &str| {
        let (_, rest) = response.split_once(&format!("<{tag}>"))?;
        Some(rest.split_once(&format!("</{tag}>"))?.0)
    };
    let commands = keystrokes.captures_iter(section("commands").unwrap_or(""));
    let commands = commands.map(|found| {
        let seconds = duration
            .captures(&found[1])
            .and_then(|d| d[1].trim().parse::<f64>().ok());
        json!({"keystrokes": &found[2], "duration": seconds.unwrap_or(1.0)})
    });
    Some(reply(
        section("analysis").unwrap_or(""),
        section("plan").unwrap_or(""),
        commands.collect(),
        complete.is_match(message),
    ))
}
