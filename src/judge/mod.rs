//! Asks a model for a trajectory's label, and holds its answer to the trajectory.

mod answer;
mod transcript;

use crate::{
    formats::file,
    label::{self, Kind, Record},
    llm::{BYTES_A_TOKEN, Client, Endpoint, Failure, Reply, Request},
    trajectory::Trajectory,
};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::path::PathBuf;

pub const DEFAULT_PROMPT: &str = include_str!("prompt.md");
const ANSWER_FORMAT: &str = include_str!("answer.md");
/// How often the transcript is halved when a server says that it does not fit.
const HALVINGS: u32 = 7;
/// Room for quoting a faulty answer back.
const QUOTED_BYTES: usize = 1000;

/// One judge of the panel, as the user sets it up.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct Setup {
    /// A file to use instead of the built-in prompt.
    pub prompt: Option<PathBuf>,
    pub endpoint: Endpoint,
}

impl TryFrom<toml::Table> for Setup {
    type Error = String;

    /// By hand, because serde's `flatten` would let a misspelt key pass.
    fn try_from(mut table: toml::Table) -> Result<Self, String> {
        let message = |error: toml::de::Error| error.message().to_owned();
        let prompt = table
            .remove("prompt")
            .map(toml::Value::try_into)
            .transpose()
            .map_err(message)?;
        Ok(Setup {
            prompt,
            endpoint: table.try_into().map_err(message)?,
        })
    }
}

pub struct Judge {
    pub name: String,
    pub client: Client,
    system: String,
    /// A hash of the prompt and the model, stored with each label.
    pub version: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Label(Record),
    NoVote { fault: String, raw_reply: String },
}

impl Judge {
    pub fn new(name: &str, setup: &Setup) -> Result<Judge> {
        ensure!(
            Record::new(label::Label::NO_CANDIDATE, name, Kind::Judge).votes() && name != "rules",
            "{name} is a reserved name"
        );
        let prompt = match &setup.prompt {
            Some(path) => {
                file::read_text(path).with_context(|| format!("the prompt {}", path.display()))?
            }
            None => DEFAULT_PROMPT.to_owned(),
        };
        let system = format!(
            "{}\n\n{ANSWER_FORMAT}",
            prompt.replace("{{rubric}}", label::RUBRIC).trim_end()
        );
        let hash =
            xxhash_rust::xxh3::xxh3_64(format!("{}\n{system}", setup.endpoint.model).as_bytes());
        let client =
            Client::new(setup.endpoint.clone()).with_context(|| format!("the judge {name}"))?;
        Ok(Judge {
            name: name.to_owned(),
            client,
            system,
            version: format!("{:08x}", hash as u32),
        })
    }

    fn room(&self) -> usize {
        let endpoint = &self.client.endpoint;
        ((endpoint.context_tokens - endpoint.output_tokens()).saturating_mul(BYTES_A_TOKEN))
            .saturating_sub(self.system.len() + 2 * QUOTED_BYTES)
    }

    /// The first request, and whether the run had to be shortened for it.
    pub fn request(&self, trajectory: &Trajectory) -> (Request, bool) {
        self.request_within(trajectory, self.room())
    }

    fn request_within(&self, trajectory: &Trajectory, room: usize) -> (Request, bool) {
        let (text, shortened) = transcript::render(trajectory, room);
        let has_segments = trajectory
            .steps
            .last()
            .is_some_and(|step| step.id.segment > 0);
        let mut system = self.system.clone();
        if has_segments {
            system += "- candidate_segment: the number before the colon in the boundary's address, or 0 if it has none.\n";
        }
        (
            Request {
                system,
                turns: vec![text],
                schema: Some(answer::schema(has_segments)),
            },
            shortened,
        )
    }

    /// `ask` sends a request, or finds its answer from before.
    pub fn label(
        &self,
        trajectory: &Trajectory,
        ask: &dyn Fn(&Request) -> Result<Reply, Failure>,
    ) -> Result<Answer, Failure> {
        let mut room = self.room();
        for _ in 0..HALVINGS {
            let (request, shortened) = self.request_within(trajectory, room);
            room = request.turns[0].len() / 2;
            match self.converse(trajectory, request, ask) {
                Err(Failure::TooLong) => {}
                Ok(Answer::Label(record)) => {
                    return Ok(Answer::Label(Record {
                        shortened,
                        ..record
                    }));
                }
                other => return other,
            }
        }
        Err(Failure::TooLong)
    }

    fn converse(
        &self,
        trajectory: &Trajectory,
        mut request: Request,
        ask: &dyn Fn(&Request) -> Result<Reply, Failure>,
    ) -> Result<Answer, Failure> {
        let read = |reply: &Reply| {
            let record = answer::read(reply, trajectory, &self.name)?;
            Ok::<_, String>(Answer::Label(Record {
                rubric: Some(self.version.clone()),
                ..record
            }))
        };
        let first = ask(&request)?;
        let fault = match read(&first) {
            Ok(answer) => return Ok(answer),
            Err(fault) => fault,
        };
        let quoted = first.text[first
            .text
            .ceil_char_boundary(first.text.len().saturating_sub(QUOTED_BYTES))..]
            .trim();
        // Some servers refuse an empty turn.
        request.turns.push(
            if quoted.is_empty() {
                "(nothing)"
            } else {
                quoted
            }
            .to_owned(),
        );
        request.turns.push(format!(
            "That answer cannot be used: {fault}. Reply again with only the JSON object, corrected."
        ));
        let second = ask(&request)?;
        Ok(read(&second).unwrap_or_else(|fault| Answer::NoVote {
            fault,
            raw_reply: second.text,
        }))
    }
}
