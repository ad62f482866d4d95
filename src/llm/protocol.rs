//! The two wire formats: OpenAI's chat completions, which most servers speak, and Anthropic's messages.

use super::{Endpoint, Reply, Request};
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
        let roles = ["user", "assistant"].into_iter().cycle();
        let mut messages: Vec<Value> = (roles.zip(&request.turns))
            .map(|(role, text)| json!({"role": role, "content": text}))
            .collect();
        let limit = if dialect.max_completion_tokens {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        let mut body = json!({"model": endpoint.model, limit: endpoint.output_tokens()});
        match self {
            Protocol::Openai => {
                messages.insert(0, json!({"role": "system", "content": request.system}))
            }
            Protocol::Anthropic => body["system"] = json!(request.system),
        }
        body["messages"] = messages.into();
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

    /// `None` for a body that is no answer. Reasoning is left out: only the answer's text counts.
    pub fn reply(self, body: &Value) -> Option<Reply> {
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
                Reply {
                    text: text_of(&choice.get("message")?["content"]),
                    cut_off: choice["finish_reason"] == "length",
                    input_tokens: tokens(&["prompt_tokens"]),
                    output_tokens: tokens(&["completion_tokens"]),
                    cost_usd: usage["cost"].as_f64(),
                }
            }
            Protocol::Anthropic => Reply {
                text: text_of(body.get("content")?),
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
