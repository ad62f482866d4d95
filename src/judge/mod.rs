//! Asks a model for a trajectory's label, and holds its answer to the trajectory.

mod answer;
mod audit;
pub mod dialogue;
mod grade;
mod transcript;
pub mod verifier;

pub use audit::Auditor;

use crate::{
    formats::file,
    label::{self, Kind, Record},
    llm::{Client, Endpoint, Failure, Request},
    trajectory::Trajectory,
};
use anyhow::{Context, Result, ensure};
use dialogue::{Ask, Unusable};
use serde::Deserialize;
use std::path::PathBuf;

pub const DEFAULT_PROMPT: &str = include_str!("prompt.md");
const ANSWER_FORMAT: &str = include_str!("answer.md");

/// A model and its prompt, as the user sets them up.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct Setup {
    /// A file to use instead of the built-in prompt.
    pub prompt: Option<PathBuf>,
    pub endpoint: Endpoint,
}

impl Setup {
    pub fn missing(role: &str) -> anyhow::Error {
        anyhow::anyhow!(
            "no {role} is set up: add [{role}] with base_url and model to config.toml, or give --base-url URL --model NAME"
        )
    }

    pub fn prompt_or(&self, built_in: &str) -> Result<String> {
        match &self.prompt {
            Some(path) => {
                file::read_text(path).with_context(|| format!("the prompt {}", path.display()))
            }
            None => Ok(built_in.to_owned()),
        }
    }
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
        let prompt = setup.prompt_or(DEFAULT_PROMPT)?;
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
        dialogue::room(&self.client.endpoint, self.system.len())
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
                schema: Some(answer::schema(has_segments)),
                ..Request::new(system, text + "Label the recording above.")
            },
            shortened,
        )
    }

    pub fn label(&self, trajectory: &Trajectory, ask: Ask) -> Result<Answer, Failure> {
        let converse = |request| {
            dialogue::converse(request, ask, |reply| {
                answer::read(reply, trajectory, &self.name)
            })
        };
        Ok(
            match dialogue::shrinking(
                self.room(),
                |room| self.request_within(trajectory, room),
                converse,
            )? {
                (Ok(record), shortened) => Answer::Label(Record {
                    rubric: Some(self.version.clone()),
                    shortened,
                    ..record
                }),
                (Err(Unusable { fault, raw_reply }), _) => Answer::NoVote { fault, raw_reply },
            },
        )
    }
}
