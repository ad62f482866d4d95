//! Sends a request until it is answered, or until trying again cannot help.

use super::{Endpoint, Reply, Request, protocol::Dialect};
use crate::trajectory::text::one_line;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};
use ureq::http::{HeaderMap, Uri};

const ATTEMPTS: u32 = 6;
/// A server that has never answered is more likely absent than busy.
const ATTEMPTS_TO_REACH: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(900);
const TOO_LONG: [&str; 5] = [
    "context length",
    "context_length",
    "context size",
    "context window",
    "too long",
];
const ABOUT_SCHEMA: [&str; 5] = [
    "response_format",
    "schema",
    "output_config",
    "structured",
    "grammar",
];

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Failure {
    /// Every other request would fail alike.
    #[error("{0}")]
    Fatal(String),
    #[error("the request is too long for the model")]
    TooLong,
    #[error("{0}")]
    Failed(String),
    #[error("stopped")]
    Stopped,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Failure::Failed(format!("{error:#}"))
    }
}

enum Setback {
    Final(Failure),
    Passing(String, Option<Duration>),
    Unreachable(String),
    /// The request has been reworded to suit the server.
    Reworded,
}

#[derive(Default)]
struct Learnt {
    dialect: Dialect,
    reached: bool,
    /// A server's `Retry-After` holds for every worker.
    not_before: Option<Instant>,
}

pub struct Client {
    pub endpoint: Endpoint,
    url: String,
    key_variable: String,
    key: Option<String>,
    agent: ureq::Agent,
    learnt: Mutex<Learnt>,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Result<Client> {
        let url = endpoint.protocol().url(&endpoint.base_url);
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.context("the base URL must look like http://localhost:8000/v1")?;
        ensure!(!endpoint.model.is_empty(), "no model is named");
        let timeout = Duration::try_from_secs_f64(endpoint.timeout_seconds)
            .ok()
            .filter(|time| !time.is_zero());
        let key_variable = (endpoint.api_key_env.clone())
            .unwrap_or_else(|| endpoint.protocol().default_key_variable().into());
        let key = std::env::var(&key_variable)
            .ok()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        #[expect(
            deprecated,
            reason = "the alternative is a large C library, which every newcomer would wait for"
        )]
        let cryptography = rustls::crypto::ring::default_provider();
        // It fails only when another client has done it already.
        _ = cryptography.install_default();
        let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(
                timeout
                    .context("the timeout must be above 0 seconds")?
                    .min(LONGEST_WAIT * 100),
            ))
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            // A redirect would carry the key to another address.
            .max_redirects(0)
            .http_status_as_error(false);
        Ok(Client {
            endpoint,
            url,
            key_variable,
            key,
            agent: config.build().into(),
            learnt: Mutex::default(),
        })
    }

    /// Says whether there is a key, and never what it is.
    pub fn describe(&self) -> String {
        let key = if self.key.is_some() {
            "is set"
        } else {
            "is not set, which only a local server accepts"
        };
        format!(
            "{} at {}; {} {key}",
            self.endpoint.model,
            self.shown_url(),
            self.key_variable
        )
    }

    /// All that decides the answer, so that equal requests can share one.
    pub fn fingerprint(&self, request: &Request) -> String {
        format!(
            "{}\n{}\n{}",
            self.url,
            request.repeat,
            self.endpoint
                .protocol()
                .body(&self.endpoint, request, Dialect::default())
        )
    }

    pub fn ask(&self, request: &Request, stopped: &dyn Fn() -> bool) -> Result<Reply, Failure> {
        let (mut failures, mut own_turn) = (0, None);
        loop {
            while !stopped() && self.learnt().not_before.max(own_turn) > Some(Instant::now()) {
                std::thread::sleep(Duration::from_millis(20));
            }
            if stopped() {
                return Err(Failure::Stopped);
            }
            let (trouble, asked_wait) = match self.attempt(request) {
                Ok(reply) => return Ok(reply),
                Err(Setback::Final(failure)) => return Err(failure),
                Err(Setback::Reworded) => continue,
                Err(Setback::Unreachable(why))
                    if !self.learnt().reached && failures + 1 >= ATTEMPTS_TO_REACH =>
                {
                    return Err(Failure::Fatal(format!(
                        "{} cannot be reached ({why}); check the base URL",
                        self.shown_url()
                    )));
                }
                Err(Setback::Unreachable(why)) => (why, None),
                Err(Setback::Passing(why, wait)) => (why, wait),
            };
            failures += 1;
            if failures == ATTEMPTS {
                return Err(Failure::Failed(format!("{trouble}, {ATTEMPTS} times")));
            }
            // The clock's last digits spread the workers' retries apart.
            let jitter =
                0.5 + f64::from(jiff::Timestamp::now().subsec_microsecond() % 1000) / 1000.0;
            match asked_wait {
                Some(wait) => {
                    let mut learnt = self.learnt();
                    learnt.not_before = learnt
                        .not_before
                        .max(Some(Instant::now() + wait.min(LONGEST_WAIT)));
                }
                None => {
                    own_turn = Some(
                        Instant::now() + (FIRST_BACKOFF * (1 << (failures - 1))).mul_f64(jitter),
                    )
                }
            }
        }
    }

    fn attempt(&self, request: &Request) -> Result<Reply, Setback> {
        let (protocol, dialect) = (self.endpoint.protocol(), self.learnt().dialect);
        let headers = protocol.headers(self.key.as_deref()).into_iter();
        let post = headers.fold(self.agent.post(&self.url), |post, (name, value)| {
            post.header(name, value)
        });
        let mut response = post
            .send(protocol.body(&self.endpoint, request, dialect).to_string())
            .map_err(|error| match error {
                ureq::Error::Timeout(_) => Setback::Passing("no answer in time".into(), None),
                error => Setback::Unreachable(self.redacted(&error.to_string())),
            })?;
        self.learnt().reached = true;
        let text = response.body_mut().read_to_string();
        let text =
            text.map_err(|error| Setback::Passing(format!("the answer broke off: {error}"), None))?;
        let (status, body) = (
            response.status().as_u16(),
            serde_json::from_str::<Value>(&text).unwrap_or_default(),
        );
        if let Some(reply) = protocol
            .reply(&body, request.logprobs)
            .filter(|_| status == 200)
        {
            let cost_usd = self
                .endpoint
                .cost(reply.input_tokens, reply.output_tokens)
                .or(reply.cost_usd);
            return Ok(Reply { cost_usd, ..reply });
        }
        let said = self.redacted(body["error"]["message"].as_str().unwrap_or(&text));
        let (trouble, lower) = (format!("HTTP {status}: {said}"), text.to_lowercase());
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let fatal = |cure: &str| Setback::Final(Failure::Fatal(format!("{trouble}; {cure}")));
        Err(match status {
            400 | 403 | 422 if dialect.logprobs(request) > 0 && mentions(&["logprob"]) => {
                self.learnt().dialect.most_logprobs =
                    Some(lower_cap(&said, dialect.logprobs(request)));
                Setback::Reworded
            }
            401 | 403 if self.key.is_none() => {
                fatal(&format!("set {} to your key", self.key_variable))
            }
            401 | 403 => fatal(&format!("check the key in {}", self.key_variable)),
            _ if status == 402 || mentions(&["insufficient_quota", "credit balance"]) => {
                fatal("the account is out of credit")
            }
            300..400 | 404 | 405 => fatal(&format!(
                "check the model's name and the address {}",
                self.shown_url()
            )),
            400 | 422
                if !dialect.max_completion_tokens
                    && mentions(&[
                        "use 'max_completion_tokens'",
                        "unsupported parameter: 'max_tokens'",
                    ]) =>
            {
                self.learnt().dialect.max_completion_tokens = true;
                Setback::Reworded
            }
            _ if status == 413 || status != 429 && mentions(&TOO_LONG) => {
                Setback::Final(Failure::TooLong)
            }
            400 | 422
                if request.schema.is_some()
                    && !dialect.without_schema
                    && mentions(&ABOUT_SCHEMA) =>
            {
                self.learnt().dialect.without_schema = true;
                Setback::Reworded
            }
            200 | 408 | 409 | 429 | 500.. => {
                Setback::Passing(trouble, retry_after(response.headers()))
            }
            _ => Setback::Final(Failure::Failed(trouble)),
        })
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Servers quote a wrong key back.
    fn redacted(&self, message: &str) -> String {
        let message = self
            .key
            .as_ref()
            .map_or(message.to_owned(), |key| message.replace(key, "[the key]"));
        one_line(&message).chars().take(300).collect()
    }

    /// Without any password in it.
    fn shown_url(&self) -> &str {
        self.url.rsplit('@').next().unwrap_or("")
    }
}

/// A server that caps `top_logprobs` names the cap, as in "should be [0, 5]"; one that names none has none to give.
fn lower_cap(complaint: &str, asked: usize) -> usize {
    let numbers = complaint
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok());
    numbers.filter(|&cap| cap < asked).max().unwrap_or(0)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |text| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(text)
            .ok()?;
        Some(Duration::try_from(jiff::Timestamp::now().duration_until(time)).unwrap_or_default())
    };
    let precise = header("retry-after-ms")
        .and_then(seconds)
        .map(|thousandfold| thousandfold / 1000);
    precise.or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let wait = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(
                name.parse().unwrap(),
                value.parse().unwrap(),
            )]))
        };
        assert_eq!(wait("retry-after", "7"), Some(Duration::from_secs(7)));
        assert_eq!(
            wait("retry-after-ms", "250"),
            Some(Duration::from_millis(250))
        );
        assert_eq!(
            wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"),
            Some(Duration::ZERO)
        );
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT") > Some(LONGEST_WAIT));
        assert_eq!(wait("retry-after", "-1"), None);
    }
}
