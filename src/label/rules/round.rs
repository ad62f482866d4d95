//! The first round of checks after the boundary, and what it showed.

use super::{boundary::Boundary, deeds::Deed, task::Files};
use crate::{label::Outcome, trajectory::Address};
use regex::Regex;
use std::sync::LazyLock;

/// How much of the agent's words before a change is read.
const WORDS_READ: usize = 600;

static ADMITS_A_FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i-u)\b(?:bug|wrong|fail|error|incorrect|mismatch|still|too |exceed|missing|broke|problem|fix|instead of|need to (?:reduce|shrink))";
    Regex::new(words).expect("a valid pattern")
});

#[derive(Default)]
pub struct Round {
    pub checks: Vec<Address>,
    pub first_repair: Option<Address>,
    pub outcome: Option<Outcome>,
    pub reasons: Vec<String>,
}

pub fn first(deeds: &[Deed], boundary: &Boundary, deliverables: Files) -> Round {
    let formed = &deeds[boundary.deed];
    let mut checks = Vec::from_iter(formed.looks_afterwards.then_some(formed));
    let changes_the_work = |deed: &Deed| match deliverables {
        0 => deed.work.is_some(),
        _ => deed.written & deliverables != 0 || (deed.edits_in_place && deed.work.is_some()),
    };
    let mut change = None;
    for deed in &deeds[boundary.deed + 1..] {
        if !checks.is_empty() && changes_the_work(deed) {
            change = Some(deed);
            break;
        }
        if deed.looks {
            checks.push(deed);
        }
    }
    let (Some(first), Some(last)) = (checks.first(), checks.last()) else {
        return Round {
            reasons: vec!["No later call runs or looks at anything.".into()],
            ..Round::default()
        };
    };
    let mut reasons = vec![match checks.len() {
        1 => format!(
            "{} is the one call that runs or looks at the work.",
            first.at
        ),
        count => format!(
            "{count} calls from {} to {} run or look at the work.",
            first.at, last.at
        ),
    }];
    let (outcome, why) = outcome(&checks, change);
    // A change that answers no error is tidying, not a repair.
    let first_repair = (change.filter(|_| outcome == Outcome::ExposesError)).map(|deed| deed.at);
    reasons.extend(first_repair.map(|at| format!("{at} is the first change after the checks.")));
    reasons.push(why);
    Round {
        checks: checks.iter().map(|deed| deed.at).collect(),
        first_repair,
        outcome: Some(outcome),
        reasons,
    }
}

fn outcome(checks: &[&Deed], change: Option<&Deed>) -> (Outcome, String) {
    let broken = |deed: &&Deed| deed.printed.shows_a_broken_check();
    // With no change to the work after it, an earlier failure was most often the test's own.
    let decisive = checks
        .iter()
        .rev()
        .take(if change.is_some() { 8 } else { 1 });
    let failure = decisive.filter(|deed| !broken(deed)).find(|deed| {
        let printed = deed.printed;
        printed.reports_a_failed_test()
            || (change.is_some() && (printed.exited_badly || printed.crashed()))
    });
    if let Some(deed) = failure {
        return (
            Outcome::ExposesError,
            format!("The output of {} shows a failure.", deed.at),
        );
    }
    if change.is_some_and(admits_a_fault) {
        let why = "The agent speaks of a fault as it changes the work.";
        return (Outcome::ExposesError, why.into());
    }
    if checks.iter().all(broken) {
        let why = "Every check failed to run or timed out.";
        return (Outcome::NoEffectiveResult, why.into());
    }
    (
        Outcome::SupportsPass,
        "Nothing in the round counts against the work.".into(),
    )
}

fn admits_a_fault(change: &Deed) -> bool {
    [&change.step.message, &change.step.reasoning]
        .iter()
        .any(|words| ADMITS_A_FAULT.is_match(&words[..words.floor_char_boundary(WORDS_READ)]))
}
