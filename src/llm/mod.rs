//! Model endpoints: requests, retries and usage. Everything here blocks.

mod client;
mod protocol;

pub use client::{Client, Failure};
pub use protocol::{Protocol, openai_message};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A rough and cautious figure: code and logs take more tokens than prose.
pub const BYTES_A_TOKEN: usize = 3;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Endpoint {
    pub base_url: String,
    pub model: String,
    /// Guessed from the address when absent.
    pub protocol: Option<Protocol>,
    /// The name of the variable that holds the key, never the key.
    pub api_key_env: Option<String>,
    pub context_tokens: usize,
    pub max_output_tokens: usize,
    pub timeout_seconds: f64,
    /// Dollars a million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    /// Added to every request as it is: a temperature, a reasoning effort.
    pub extra_body: Map<String, Value>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Request {
    /// Left out when empty.
    pub system: String,
    pub turns: Vec<Turn>,
    /// The JSON schema of the answer, for servers that can enforce one.
    pub schema: Option<Value>,
    pub tools: Vec<Tool>,
    pub logprobs: Option<Logprobs>,
    /// Tells apart requests that are the same but want answers of their own. It is not sent.
    pub repeat: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Turn {
    User(String),
    Assistant(String, Vec<ToolCall>),
    ToolResult { id: String, text: String },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Logprobs {
    pub top: usize,
    /// Alternatives are kept only just after this word: all of them would be a hundred times the text.
    pub after: &'static str,
}

/// A piece of the reply. Without alternatives it may stand for many tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub text: String,
    /// With their logprobs.
    pub top: Vec<(String, f64)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// It ended at the limit on output.
    pub cut_off: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
    #[serde(default)]
    pub reasoning: String,
    #[serde(default)]
    pub calls: Vec<ToolCall>,
    /// Empty without logprobs. Some servers include the reasoning's tokens, before the answer's.
    #[serde(default)]
    pub tokens: Vec<Token>,
}

impl Default for Endpoint {
    fn default() -> Self {
        Endpoint {
            base_url: String::new(),
            model: String::new(),
            protocol: None,
            api_key_env: None,
            context_tokens: 128_000,
            max_output_tokens: 8192,
            timeout_seconds: 300.0,
            input_price: None,
            output_price: None,
            extra_body: Map::new(),
        }
    }
}

impl Endpoint {
    pub fn protocol(&self) -> Protocol {
        let is_anthropic =
            self.base_url.contains("anthropic") || self.base_url.ends_with("/messages");
        (self.protocol).unwrap_or(if is_anthropic {
            Protocol::Anthropic
        } else {
            Protocol::Openai
        })
    }

    /// Never more than a quarter of the context, so that a small model keeps room for the question.
    pub fn output_tokens(&self) -> usize {
        self.max_output_tokens.min(self.context_tokens / 4)
    }

    pub fn cost(&self, input_tokens: u64, output_tokens: u64) -> Option<f64> {
        Some(
            (input_tokens as f64 * self.input_price? + output_tokens as f64 * self.output_price?)
                / 1e6,
        )
    }
}

impl Request {
    pub fn new(system: String, question: String) -> Request {
        Request {
            system,
            turns: vec![Turn::User(question)],
            ..Request::default()
        }
    }

    pub fn bytes(&self) -> usize {
        let bytes = |turn: &Turn| match turn {
            Turn::User(text) | Turn::ToolResult { text, .. } => text.len(),
            Turn::Assistant(text, calls) => {
                text.len()
                    + calls
                        .iter()
                        .map(|call| call.arguments.to_string().len())
                        .sum::<usize>()
            }
        };
        self.system.len() + self.turns.iter().map(bytes).sum::<usize>()
    }

    pub fn estimated_tokens(&self) -> u64 {
        (self.bytes() / BYTES_A_TOKEN) as u64
    }
}

impl Reply {
    /// The text without reasoning that a server left in it. Reasoning that never ends leaves nothing.
    pub fn answer(&self) -> &str {
        self.text
            .rsplit("</think>")
            .next()
            .and_then(|text| text.split("<think>").next())
            .unwrap_or("")
    }
}
