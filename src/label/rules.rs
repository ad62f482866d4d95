//! The rules judge: a suggested label for any run, with reasons, from its text alone.
//!
//! It runs on every run that is indexed, so each script is parsed once and only the ends of
//! outputs are read. `docs/rules.md` states the rules.

mod audit;
mod boundary;
mod claim;
mod code;
pub(super) mod commands;
mod deeds;
mod output;
pub(super) mod paths;
mod round;
mod task;
mod test_files;
#[cfg(test)]
mod tests;

use super::{BoundaryType, Candidate, Finding, Label};
use crate::trajectory::{Action, Address, Reward, Speaker, Trajectory};
use task::Task;

#[derive(Debug, Clone, PartialEq)]
pub struct Suggestion {
    pub label: Label,
    /// One sentence each for the boundary, the checks, the first repair and the outcome, as apply.
    /// They quote file names from the run, and so are untrusted text.
    pub reasons: Vec<String>,
}

pub struct Examination {
    /// `None` only when the run has no calls.
    pub suggestion: Option<Suggestion>,
    pub findings: Vec<Finding>,
    pub claims_success: bool,
}

/// Labels and audits a run in one reading. The reward reaches the audit only.
pub fn examine(trajectory: &Trajectory, reward: Option<Reward>) -> Examination {
    let task = Task::of(trajectory);
    let deeds = deeds::read(trajectory, &task);
    let claim = claim::Claim::of(trajectory);
    Examination {
        suggestion: (!deeds.is_empty()).then(|| suggest(trajectory, &task, &deeds)),
        findings: audit::Evidence {
            trajectory,
            task: &task,
            deeds: &deeds,
            reward,
        }
        .findings(claim.as_ref()),
        claims_success: claim.is_some_and(|claim| claim.is_of_success()),
    }
}

fn suggest(trajectory: &Trajectory, task: &Task, deeds: &[deeds::Deed]) -> Suggestion {
    let boundary = match boundary::find(task, deeds, ends_by_choice(trajectory)) {
        Ok(boundary) => boundary,
        Err(reason) => {
            return Suggestion {
                label: Label::NO_CANDIDATE,
                reasons: vec![reason],
            };
        }
    };
    let round = round::first(deeds, &boundary, boundary::deliverables(task, deeds));
    let at = deeds[boundary.deed].at;
    let candidate = Some(Candidate {
        boundary: at,
        boundary_type: match round.checks.first() == Some(&at) {
            true => BoundaryType::IncludesFirstVerification,
            false => BoundaryType::Clean,
        },
        outcome: round.outcome,
        checks: round.checks,
        first_repair: round.first_repair,
    });
    Suggestion {
        label: Label { candidate },
        reasons: [boundary.reason].into_iter().chain(round.reasons).collect(),
    }
}

/// The calls that write a deliverable; if none does, those that write outside scratch files.
pub fn deliverable_writes(trajectory: &Trajectory) -> Vec<Address> {
    let task = Task::of(trajectory);
    let deeds = deeds::read(trajectory, &task);
    let deliverables = boundary::deliverables(&task, &deeds);
    let writes = |deed: &&deeds::Deed| deed.changes(deliverables);
    deeds.iter().filter(writes).map(|deed| deed.at).collect()
}

/// The agent signalled completion or gave a last answer, and was not cut off.
pub fn ends_by_choice(trajectory: &Trajectory) -> bool {
    let mut steps = trajectory.steps.iter().rev();
    steps
        .find(|step| step.speaker == Speaker::Agent)
        .is_some_and(|step| match step.calls.last() {
            Some(call) => call.action == Action::Done,
            None => !step.parse_error,
        })
}
