//! A label with who gave it, when, and having seen what.

use super::Label;
use crate::trajectory::{Reward, TrajectoryId};
use serde::{Deserialize, Serialize};

/// This is also the stored form: new fields need defaults.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub label: Label,
    pub note: String,
    pub source: String,
    pub kind: Kind,
    /// A person's ruling, which outranks every other label of the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adjudicated: bool,
    /// The judge was shown the run with long texts cut.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shortened: bool,
    /// `None` where an imported label does not say.
    pub blind: Option<bool>,
    pub seen: Vec<Seen>,
    pub created_at: Option<jiff::Timestamp>,
    /// The hash of the rubric or prompt that the labeller followed.
    pub rubric: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Judge,
    Human,
    Rules,
}

/// Something that was on screen when a label was made, and so may have swayed it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Reward,
    Verdict,
    Suggestions,
    /// All of it, on an earlier visit.
    Earlier,
    /// `judge:NAME` or `human:NAME`.
    #[serde(untagged)]
    Label(String),
}

/// A reviewer's unaccepted work on one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// `None` while the reviewer has changed nothing in the label on offer.
    pub label: Option<Label>,
    pub note: String,
    pub unsure: bool,
}

/// One line of a label file.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Line {
    pub case_id: String,
    pub task_name: Option<String>,
    #[serde(flatten)]
    pub record: Record,
    pub trajectory_id: Option<TrajectoryId>,
    /// The result of a replay at this boundary, so that replays travel with labels.
    pub candidate_reward: Option<Reward>,
}

impl Record {
    /// An exported vote that comes back in a file must not join its own panel.
    pub fn votes(&self) -> bool {
        self.kind == Kind::Judge && !matches!(self.source.as_str(), "vote" | "tie-break")
    }

    pub fn new(label: Label, source: &str, kind: Kind) -> Self {
        Record {
            label,
            note: String::new(),
            source: source.to_owned(),
            kind,
            adjudicated: false,
            shortened: false,
            blind: None,
            seen: Vec::new(),
            created_at: None,
            rubric: None,
        }
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Judge => "judge",
            Kind::Human => "human",
            Kind::Rules => "rules",
        }
    }
}

impl Seen {
    pub fn label_of(record: &Record) -> Self {
        Seen::Label(format!("{}:{}", record.kind.name(), record.source))
    }
}
