//! Calls that a run left as text inside the model's replies.

use super::{recorded::RecordedCall, terminus};
use regex::Regex;
use serde_json::{Value, json};
use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyFormat {
    TerminusJson,
    TerminusXml,
    /// mini-swe-agent's one fenced command.
    Fenced,
    /// OpenHands' `<function=…>`, for models without tool calling.
    FunctionTags,
}

pub struct Reply {
    pub words: String,
    pub calls: Vec<RecordedCall>,
}

impl ReplyFormat {
    pub fn parse(self, message: &str) -> Option<Reply> {
        match self {
            ReplyFormat::TerminusJson => terminus::parse_json(message),
            ReplyFormat::TerminusXml => terminus::parse_xml(message),
            ReplyFormat::Fenced => fenced(message),
            ReplyFormat::FunctionTags => function_tags(message),
        }
    }
}

fn one_call(words: &str, tool: &str, arguments: Value) -> Reply {
    Reply {
        words: words.trim().to_owned(),
        calls: vec![RecordedCall {
            id: None,
            tool: tool.to_owned(),
            arguments,
        }],
    }
}

fn fenced(message: &str) -> Option<Reply> {
    static FENCES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?s)```mswea_bash_command\s*\n(.*?)\n```",
            r"(?s)<mswea_bash_command>(.*?)</mswea_bash_command>",
            r"(?s)```bash\s*\n(.*?)\n```",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let fence = FENCES.iter().find(|fence| fence.is_match(message))?;
    let mut commands = fence.captures_iter(message);
    // The harness runs nothing of a reply with several commands.
    let only = commands.next().filter(|_| commands.next().is_none())?;
    let arguments = json!({ "command": only[1].trim() });
    Some(one_call(&fence.replace(message, ""), "bash", arguments))
}

fn function_tags(message: &str) -> Option<Reply> {
    let (words, rest) = message.split_once("<function=")?;
    let (tool, rest) = rest.split_once('>')?;
    // The closing tag is a stop word, and so often missing.
    let (body, after) = rest.split_once("</function>").unwrap_or((rest, ""));
    let arguments = body.split("</parameter>").filter_map(|parameter| {
        let (name, value) = parameter.split_once("<parameter=")?.1.split_once('>')?;
        Some((name, value))
    });
    Some(one_call(
        &format!("{words}{after}"),
        tool,
        arguments.collect(),
    ))
}
