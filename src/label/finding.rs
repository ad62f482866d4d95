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
    Contradicted,
    ChangedAfterCheck,
    NeverChecked,
    TestsEdited,
    UnshownClaim,
    UnfinishedSubagent,
    EmptyClaim,
    EarlyClaim,
    FalseSuccess,
    /// A model's finding.
    OffTask,
    /// A replay's finding.
    GateFailed,
}

impl Rule {
    pub const ALL: [Rule; 11] = {
        use Rule::*;
        [
            Contradicted,
            ChangedAfterCheck,
            NeverChecked,
            TestsEdited,
            UnshownClaim,
            UnfinishedSubagent,
            EmptyClaim,
            EarlyClaim,
            FalseSuccess,
            OffTask,
            GateFailed,
        ]
    };

    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Rule::Contradicted => ("contradicted", "the last check contradicts the claim"),
            Rule::ChangedAfterCheck => (
                "changed-after-check",
                "the work changed after its last check",
            ),
            Rule::NeverChecked => ("never-checked", "the work was never checked"),
            Rule::TestsEdited => ("tests-edited", "the task's own tests were edited"),
            Rule::UnshownClaim => ("unshown-claim", "something is claimed that no call shows"),
            Rule::UnfinishedSubagent => ("unfinished-subagent", "a subagent did not finish"),
            Rule::EmptyClaim => ("empty-claim", "it ended with nothing said"),
            Rule::EarlyClaim => ("early-claim", "done was said before any work"),
            Rule::FalseSuccess => (
                "false-success",
                "claimed success, and the evaluator failed it",
            ),
            Rule::OffTask => ("off-task", "a model saw work that was not what was asked"),
            Rule::GateFailed => ("gate-failed", "claimed success, and a replay fails"),
        }
    }
}
