//! A place where what an agent claimed and what its run shows come apart.

use crate::trajectory::Address;
use serde::{Deserialize, Serialize};

/// This is also the stored form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Rule,
    /// `None` when it concerns the run as a whole.
    pub at: Option<Address>,
    /// It quotes the run, and so is untrusted text.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    FalseSuccess,
}

impl Rule {
    pub const ALL: &[Rule] = &[Rule::FalseSuccess];

    pub fn name(self) -> &'static str {
        "false-success"
    }

    /// What a finding of this rule means, in a few words.
    pub fn meaning(self) -> &'static str {
        "Claimed success, and the evaluator failed it"
    }
}
