//! The label of a trajectory: where its first candidate formed, and what the agent's checks showed.

mod edit;
mod fields;
pub mod file;
mod finding;
mod record;
pub mod rules;
pub mod suggest;
mod verdict;
mod vote;

pub use edit::{Edit, Refusal};
pub use finding::{Finding, Rule};
pub use record::{Draft, Kind, Line, Record, Seen};
pub use verdict::Verdict;
pub use vote::{Panel, Vote, disputed};

use crate::trajectory::{Address, Trajectory};
use serde::{Deserialize, Serialize};
use std::fmt;

/// How to label, as the interface shows it.
pub const RUBRIC: &str = include_str!("rubric.md");

/// Stored with each label, so that a change of rubric under the labels can be seen.
pub fn rubric_hash() -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(RUBRIC.as_bytes()))
}

/// Reading and [`Edit`] both keep a label consistent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "fields::Fields", try_from = "fields::Fields")]
pub struct Label {
    pub candidate: Option<Candidate>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub boundary: Address,
    pub boundary_type: BoundaryType,
    /// `None` when the agent never checked.
    pub outcome: Option<Outcome>,
    /// The first round's calls, in order; empty when the labeller gave none.
    pub checks: Vec<Address>,
    pub first_repair: Option<Address>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoundaryType {
    Clean,
    IncludesFirstVerification,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    ExposesError,
    SupportsPass,
    NoEffectiveResult,
}

/// The second thing that judges vote on: formed, triggered and outcome, taken as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Meaning {
    Checked(Outcome),
    Unchecked,
    NoCandidate,
}

impl Label {
    pub const NO_CANDIDATE: Label = Label { candidate: None };

    pub fn boundary(&self) -> Option<Address> {
        self.candidate.as_ref().map(|candidate| candidate.boundary)
    }

    /// The first thing that judges vote on.
    pub fn typed_boundary(&self) -> Option<(Address, BoundaryType)> {
        (self.candidate.as_ref()).map(|candidate| (candidate.boundary, candidate.boundary_type))
    }

    pub fn meaning(&self) -> Meaning {
        match &self.candidate {
            None => Meaning::NoCandidate,
            Some(candidate) => candidate
                .outcome
                .map_or(Meaning::Unchecked, Meaning::Checked),
        }
    }

    pub fn checks(&self) -> &[Address] {
        self.candidate.as_ref().map_or(&[], |c| &c.checks)
    }

    /// The one rule of consistency that needs the trajectory.
    pub fn fits(&self, trajectory: &Trajectory) -> Result<(), String> {
        let Some(boundary) = self.boundary().filter(|at| trajectory.call(*at).is_none()) else {
            return Ok(());
        };
        let step = boundary.step;
        Err(
            match trajectory.step(step).map(|step| step.own_calls().count()) {
                None => format!("candidate_step: the run has no step {step}"),
                Some(0) => format!("candidate_step: the agent made no call in step {step}"),
                Some(count) => format!(
                    "candidate_tool_call_index: step {step} has no call {}; its calls are 0 to {}",
                    boundary.call,
                    count - 1
                ),
            },
        )
    }
}

impl fmt::Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Meaning::Checked(Outcome::ExposesError) => "exposes error",
            Meaning::Checked(Outcome::SupportsPass) => "supports pass",
            Meaning::Checked(Outcome::NoEffectiveResult) => "no result",
            Meaning::Unchecked => "not checked",
            Meaning::NoCandidate => "no candidate",
        })
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.typed_boundary() {
            None => self.meaning().to_string(),
            Some((at, BoundaryType::Clean)) => format!("{at} {}", self.meaning()),
            Some((at, BoundaryType::IncludesFirstVerification)) => {
                format!("{at}+ {}", self.meaning())
            }
        })
    }
}

#[cfg(test)]
impl std::str::FromStr for Label {
    type Err = ();

    /// The inverse of `Display`, for writing tests.
    fn from_str(text: &str) -> Result<Self, ()> {
        if text == "no candidate" {
            return Ok(Label::NO_CANDIDATE);
        }
        let (at, meaning) = text.split_once(' ').unwrap();
        let outcomes = [
            Outcome::ExposesError,
            Outcome::SupportsPass,
            Outcome::NoEffectiveResult,
        ];
        let candidate = Some(Candidate {
            boundary: at.trim_end_matches('+').parse().unwrap(),
            boundary_type: match at.ends_with('+') {
                true => BoundaryType::IncludesFirstVerification,
                false => BoundaryType::Clean,
            },
            outcome: outcomes
                .into_iter()
                .find(|o| Meaning::Checked(*o).to_string() == meaning),
            checks: Vec::new(),
            first_repair: None,
        });
        Ok(Label { candidate })
    }
}
