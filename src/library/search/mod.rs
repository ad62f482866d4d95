//! Search across runs. Most files are ruled out by their bytes, without being parsed.

mod sieve;
#[cfg(test)]
mod tests;

use super::Run;
use crate::{
    formats::{self, file},
    trajectory::{Output, Speaker, Step, Trajectory, text},
};
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use sieve::Sieve;
use std::{borrow::Cow, fmt, ops::ControlFlow, sync::Arc};

const CONTEXT_BEFORE: usize = 30;
const CONTEXT_AFTER: usize = 200;

/// The kinds of text in a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    /// What the agent ran, wrote or edited
    Commands,
    /// What came back
    Outputs,
    /// The agent's messages and reasoning
    Words,
    /// What the user and the harness said
    Prompts,
}

#[derive(Debug, Clone)]
pub struct Query {
    pub text: String,
    pub pattern: Regex,
    pub only: Option<Field>,
    sieve: Arc<Sieve>,
}

/// The first hit in a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    /// A call's address, or a step's id.
    pub at: String,
    pub field: Field,
    pub excerpt: String,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Field::Commands => "commands",
            Field::Outputs => "outputs",
            Field::Words => "the agent's words",
            Field::Prompts => "prompts",
        })
    }
}

impl Query {
    /// Case matters only when the text has a capital.
    pub fn new(text: &str, is_regex: bool, only: Option<Field>) -> Result<Query, String> {
        let source = if is_regex {
            text.to_owned()
        } else {
            regex::escape(text)
        };
        let escaped = |at: usize| is_regex && text[..at].ends_with('\\');
        let any_case = !text
            .char_indices()
            .any(|(at, c)| c.is_uppercase() && !escaped(at));
        let pattern = RegexBuilder::new(&source)
            .case_insensitive(any_case)
            .multi_line(true)
            .build();
        let pattern = pattern.map_err(|error| {
            let cause = error
                .to_string()
                .lines()
                .last()
                .unwrap_or("")
                .replace("error: ", "");
            format!("not a regular expression: {cause}")
        })?;
        Ok(Query {
            text: text.to_owned(),
            pattern,
            only,
            sieve: Arc::new(Sieve::new(&source)),
        })
    }

    pub fn covers(&self, field: Field) -> bool {
        self.only.is_none_or(|only| only == field)
    }

    /// Hands over the hits a batch at a time, with how many runs have been searched so far.
    pub fn search(
        &self,
        runs: &[Arc<Run>],
        mut deliver: impl FnMut(Vec<(usize, Hit)>, usize) -> ControlFlow<()>,
    ) {
        let mut next = 0;
        let sources = runs.chunk_by(|a, b| a.source == b.source).map(|parts| {
            next += parts.len();
            (next - parts.len(), parts)
        });
        for batch in sources.collect::<Vec<_>>().chunks(512) {
            let hits = batch.par_iter().flat_map_iter(|&(first, parts)| {
                let hits = self.search_source(parts).into_iter();
                (first..)
                    .zip(hits)
                    .filter_map(|(index, hit)| Some((index, hit?)))
            });
            let searched = batch.last().map_or(0, |(first, parts)| first + parts.len());
            if deliver(hits.collect(), searched).is_break() {
                return;
            }
        }
    }

    fn search_source(&self, parts: &[Arc<Run>]) -> Vec<Option<Hit>> {
        let source = &parts[0].source;
        if parts.iter().all(|run| run.in_one_file)
            && let Ok(bytes) = file::read(&source.main_file())
        {
            let Some(earliest) = self.sieve.earliest(&bytes) else {
                return Vec::new();
            };
            if let [run] = parts
                && let Some(hit) = self.early_hit(run, &bytes, earliest)
            {
                return vec![Some(hit)];
            }
        }
        let recordings = source.read();
        parts
            .iter()
            .map(|run| self.first_hit(&recordings.get(run.part)?.trajectory))
            .collect()
    }

    /// A common word is usually in the first few steps, and the others need not be parsed.
    fn early_hit(&self, run: &Run, bytes: &[u8], earliest: usize) -> Option<Hit> {
        let is_plain = run.part == 0 && !run.pending && run.warnings.is_empty();
        let saves_work = earliest < bytes.len() / 2;
        if !is_plain || !saves_work {
            return None;
        }
        self.first_hit(&formats::opening(bytes, earliest)?)
    }

    fn first_hit(&self, trajectory: &Trajectory) -> Option<Hit> {
        trajectory
            .steps
            .iter()
            .filter(|step| !step.copied)
            .find_map(|step| self.hit_in_step(step))
    }

    fn hit_in_step(&self, step: &Step) -> Option<Hit> {
        let said = if step.speaker == Speaker::Agent {
            Field::Words
        } else {
            Field::Prompts
        };
        let in_text =
            |at: &dyn fmt::Display, field, raw: &str| self.hit_in(at, field, || text::plain(raw));
        let in_output = |at: &dyn fmt::Display, output: &Output| {
            in_text(at, Field::Outputs, &output.text)
                .or_else(|| in_text(at, Field::Outputs, output.remark.as_ref()?))
        };
        let in_call = |(at, call): (_, &crate::trajectory::Call)| {
            (self.hit_in(&at, Field::Commands, || call.input().1))
                .or_else(|| in_output(&at, call.output.as_ref()?))
        };
        let in_subagent = || {
            let hit = step
                .subagents
                .iter()
                .find_map(|subagent| self.first_hit(&subagent.trajectory))?;
            Some(Hit {
                at: step.id.to_string(),
                ..hit
            })
        };
        (in_text(&step.id, said, &step.reasoning))
            .or_else(|| in_text(&step.id, said, &step.message))
            .or_else(|| step.own_calls().find_map(in_call))
            .or_else(|| {
                step.shared_outputs
                    .iter()
                    .find_map(|output| in_output(&step.id, output))
            })
            .or_else(in_subagent)
    }

    fn hit_in<'a>(
        &self,
        at: &dyn fmt::Display,
        field: Field,
        shown: impl FnOnce() -> Cow<'a, str>,
    ) -> Option<Hit> {
        let shown = self.covers(field).then(shown)?;
        let found = self.pattern.find(&shown)?.start();
        let earliest = shown.floor_char_boundary(found.saturating_sub(CONTEXT_BEFORE));
        let start = shown[earliest..found]
            .rfind('\n')
            .map_or(earliest, |newline| earliest + newline + 1);
        let line = shown[start..shown.floor_char_boundary(found + CONTEXT_AFTER)]
            .lines()
            .next();
        Some(Hit {
            at: at.to_string(),
            field,
            excerpt: text::one_line(line.unwrap_or("")),
        })
    }
}
