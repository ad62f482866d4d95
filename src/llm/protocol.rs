//! The two wire formats: OpenAI's chat completions, which most servers speak, and Anthropic's messages.

use super::{Endpoint, Logprobs, Reply, Request, Token, Tool, ToolCall, Turn};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Openai,
    Anthropic,
}

/// What a server has turned out to want differently.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dialect {
    pub without_schema: bool,
    /// OpenAI's reasoning models take only this name; many other servers know only the older one.
    pub max_completion_tokens: bool,
    /// Its cap on `top_logprobs`; 0 if it gives none.
    pub most_logprobs: Option<usize>,
}

impl Protocol {
    /// Takes the address with or without `/v1` and the route.
    pub fn url(self, base: &str) -> String {
        let base = base.trim().trim_end_matches('/');
        let has_path = base.matches('/').count() > 2;
        match self {
            Protocol::Openai if base.ends_with("/chat/completions") => base.to_owned(),
            Protocol::Openai if has_path => format!("{base}/chat/completions"),
            Protocol::Openai => format!("{base}/v1/chat/completions"),
            Protocol::Anthropic => format!(
                "{}/v1/messages",
                base.trim_end_matches("/messages").trim_end_matches("/v1")
            ),
        }
    }

    pub fn default_key_variable(self) -> &'static str {
        match self {
            Protocol::Openai => "OPENAI_API_KEY",
            Protocol::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    pub fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        match self {
            Protocol::Openai => {
                headers.extend(key.map(|key| ("authorization", format!("Bearer {key}"))))
            }
            Protocol::Anthropic => {
                headers.push(("anthropic-version", "2023-06-01".to_owned()));
                headers.extend(key.map(|key| ("x-api-key", key.to_owned())));
            }
        }
        headers
    }

    pub fn body(self, endpoint: &Endpoint, request: &Request, dialect: Dialect) -> Value {
        let limit = if dialect.max_completion_tokens {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        let mut body = json!({"model": endpoint.model, limit: endpoint.output_tokens()});
        let system = Some(&request.system).filter(|system| !system.is_empty());
        match self {
            Protocol::Openai => {
                let system = system.map(|system| json!({"role": "system", "content": system}));
                body["messages"] =
                    system
                        .into_iter()
                        .chain(request.turns.iter().map(|turn| {
                            openai_message(turn, |arguments| arguments.to_string().into())
                        }))
                        .collect();
                if let top @ 1.. = dialect.logprobs(request) {
                    (body["logprobs"], body["top_logprobs"]) = (true.into(), top.into());
                }
            }
            Protocol::Anthropic => {
                system
                    .into_iter()
                    .for_each(|system| body["system"] = json!(system));
                body["messages"] = anthropic_messages(&request.turns).into();
            }
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| self.tool(tool)).collect();
        }
        match (
            self,
            request.schema.as_ref().filter(|_| !dialect.without_schema),
        ) {
            (_, None) => {}
            (Protocol::Openai, Some(schema)) => {
                let named = json!({"name": "answer", "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": named});
            }
            (Protocol::Anthropic, Some(schema)) => {
                body["output_config"] =
                    json!({"format": {"type": "json_schema", "schema": schema}});
            }
        }
        for (key, value) in &endpoint.extra_body {
            match (&mut body[key], value) {
                (Value::Object(ours), Value::Object(theirs)) => ours.extend(theirs.clone()),
                (place, _) => *place = value.clone(),
            }
        }
        body
    }

    pub fn tool(
        self,
        Tool {
            name,
            description,
            schema,
        }: &Tool,
    ) -> Value {
        match self {
            Protocol::Openai => {
                json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
            }
            Protocol::Anthropic => {
                json!({"name": name, "description": description, "input_schema": schema})
            }
        }
    }

    /// `None` for a body that is no answer.
    pub fn reply(self, body: &Value, logprobs: Option<Logprobs>) -> Option<Reply> {
        let usage = &body["usage"];
        let tokens = |names: &[&str]| {
            names
                .iter()
                .filter_map(|name| usage[name].as_u64())
                .fold(0, u64::saturating_add)
        };
        Some(match self {
            Protocol::Openai => {
                let choice = body["choices"]
                    .get(0)
                    .filter(|choice| !choice["error"].is_object())?;
                let message = choice.get("message")?;
                let call = |call: &Value| {
                    let given = &call["function"]["arguments"];
                    let arguments = given
                        .as_str()
                        .and_then(|text| serde_json::from_str(text).ok())
                        .unwrap_or_else(|| given.clone());
                    ToolCall {
                        id: string(&call["id"]),
                        name: string(&call["function"]["name"]),
                        arguments,
                    }
                };
                Reply {
                    text: text_of(&message["content"]),
                    reasoning: string(&message["reasoning_content"])
                        + message["reasoning"]
                            .as_str()
                            .filter(|_| !message["reasoning_content"].is_string())
                            .unwrap_or(""),
                    calls: items(&message["tool_calls"]).map(call).collect(),
                    tokens: logprobs
                        .map(|wanted| kept_tokens(&choice["logprobs"]["content"], wanted.after))
                        .unwrap_or_default(),
                    cut_off: choice["finish_reason"] == "length",
                    input_tokens: tokens(&["prompt_tokens"]),
                    output_tokens: tokens(&["completion_tokens"]),
                    cost_usd: usage["cost"].as_f64(),
                }
            }
            Protocol::Anthropic => Reply {
                text: text_of(body.get("content")?),
                reasoning: items(&body["content"])
                    .map(|part| string(&part["thinking"]))
                    .collect(),
                calls: items(&body["content"])
                    .filter(|part| part["type"] == "tool_use")
                    .map(|part| ToolCall {
                        id: string(&part["id"]),
                        name: string(&part["name"]),
                        arguments: part["input"].clone(),
                    })
                    .collect(),
                tokens: Vec::new(),
                cut_off: body["stop_reason"] == "max_tokens",
                input_tokens: tokens(&[
                    "input_tokens",
                    "cache_creation_input_tokens",
                    "cache_read_input_tokens",
                ]),
                output_tokens: tokens(&["output_tokens"]),
                cost_usd: None,
            },
        })
    }
}

impl Dialect {
    /// How many to ask for.
    pub fn logprobs(self, request: &Request) -> usize {
        request.logprobs.map_or(0, |wanted| {
            wanted.top.min(self.most_logprobs.unwrap_or(usize::MAX))
        })
    }
}

/// The API wants a call's arguments as a string, and chat templates want an object.
pub fn openai_message(turn: &Turn, arguments: fn(&Value) -> Value) -> Value {
    match turn {
        Turn::User(text) => json!({"role": "user", "content": text}),
        Turn::ToolResult { id, text } => {
            json!({"role": "tool", "tool_call_id": id, "content": text})
        }
        Turn::Assistant(text, calls) if calls.is_empty() => {
            json!({"role": "assistant", "content": text})
        }
        Turn::Assistant(text, calls) => {
            let call = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments(&call.arguments)}});
            json!({"role": "assistant", "content": text, "tool_calls": calls.iter().map(call).collect::<Value>()})
        }
    }
}

/// The results of one turn's calls have to share a message, and a text block may not be empty.
fn anthropic_messages(turns: &[Turn]) -> Vec<Value> {
    let is_assistant = |turn: &Turn| matches!(turn, Turn::Assistant(..));
    let text =
        |text: &String| (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    let blocks = |turn: &Turn| match turn {
        Turn::User(words) => Vec::from_iter(text(words)),
        Turn::ToolResult { id, text } => {
            vec![json!({"type": "tool_result", "tool_use_id": id, "content": text})]
        }
        Turn::Assistant(words, calls) => {
            let calls = calls.iter().map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}));
            text(words).into_iter().chain(calls).collect()
        }
    };
    let message = |side: &[Turn]| {
        let content = match &side.iter().flat_map(blocks).collect::<Vec<_>>()[..] {
            [] => json!("(nothing)"),
            [only] if only["type"] == "text" => only["text"].clone(),
            blocks => json!(blocks),
        };
        json!({"role": if is_assistant(&side[0]) { "assistant" } else { "user" }, "content": content})
    };
    turns
        .chunk_by(|a, b| is_assistant(a) == is_assistant(b))
        .map(message)
        .collect()
}

/// Some servers pass on their tokenizer's own signs for a space and a line feed.
fn spelt(token: &Value) -> String {
    string(&token["token"])
        .replace(['▁', 'Ġ'], " ")
        .replace('Ċ', "\n")
}

fn kept_tokens(content: &Value, after: &str) -> Vec<Token> {
    const REACH: usize = 12;
    let (mut tokens, mut text): (Vec<Token>, _) = (Vec::new(), String::new());
    for token in items(content) {
        let (piece, from) = (
            spelt(token),
            text.floor_char_boundary(text.len().saturating_sub(REACH + after.len())),
        );
        text += &piece;
        let is_kept = text[from..].to_ascii_lowercase().contains(after);
        let alternative = |other: &Value| Some((spelt(other), other["logprob"].as_f64()?));
        let mut top: Vec<_> = items(&token["top_logprobs"])
            .filter(|_| is_kept)
            .filter_map(alternative)
            .collect();
        // Some servers list only the tokens that were not chosen.
        if !top.is_empty() && top.iter().all(|(other, _)| *other != piece) {
            top.extend(alternative(token));
        }
        match tokens
            .last_mut()
            .filter(|last| last.top.is_empty() && top.is_empty())
        {
            Some(last) => last.text += &piece,
            None => tokens.push(Token { text: piece, top }),
        }
    }
    tokens
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or("").to_owned()
}

fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts
            .iter()
            .filter(|part| part["type"] == "text")
            .filter_map(|p| p["text"].as_str())
            .collect(),
        text => text.as_str().unwrap_or("").to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_of_an_address_reaches_the_route() {
        for base in [
            "http://h:1",
            "http://h:1/v1/",
            "http://h:1/v1/chat/completions",
        ] {
            assert_eq!(Protocol::Openai.url(base), "http://h:1/v1/chat/completions");
        }
        assert_eq!(
            Protocol::Openai.url("https://h/v1beta/openai"),
            "https://h/v1beta/openai/chat/completions"
        );
        for base in ["https://h", "https://h/v1", "https://h/v1/messages"] {
            assert_eq!(Protocol::Anthropic.url(base), "https://h/v1/messages");
        }
    }
}
