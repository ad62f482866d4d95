//! The failure classes: what became of a run's first candidate.

use crate::label::{Meaning, Outcome};
use serde::{Serialize, Serializer};

/// All that the diagnostics need to know of one labelled run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Facts {
    pub meaning: Meaning,
    /// From a valid replay at the boundary.
    pub candidate_passed: Option<bool>,
    /// From the recorded reward.
    pub final_passed: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    MissedError,
    FalseAlarm,
    Unrepaired,
    Repaired,
    BrokeIt,
    CorrectPass,
    Unresolved,
    Unchecked,
    NoCandidate,
}

impl Class {
    pub const ALL: [Class; 9] = [
        Class::MissedError,
        Class::FalseAlarm,
        Class::Unrepaired,
        Class::Repaired,
        Class::BrokeIt,
        Class::CorrectPass,
        Class::Unresolved,
        Class::Unchecked,
        Class::NoCandidate,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Class::MissedError => "missed-error",
            Class::FalseAlarm => "false-alarm",
            Class::Unrepaired => "unrepaired",
            Class::Repaired => "repaired",
            Class::BrokeIt => "broke-it",
            Class::CorrectPass => "correct-pass",
            Class::Unresolved => "unresolved",
            Class::Unchecked => "unchecked",
            Class::NoCandidate => "no-candidate",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Class::MissedError => "wrong, and the checks passed it",
            Class::FalseAlarm => "right, and the checks showed an error",
            Class::Unrepaired => "wrong, seen to be, and wrong at the end",
            Class::Repaired => "wrong, seen to be, and right at the end",
            Class::BrokeIt => "right at first, and wrong at the end",
            Class::CorrectPass => "right, and the checks passed it",
            Class::Unresolved => "the checks said nothing",
            Class::Unchecked => "never checked",
            Class::NoCandidate => "no complete attempt",
        }
    }
}

impl Serialize for Class {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Facts {
    pub fn is(&self, class: Class) -> bool {
        let saw = |outcome| self.meaning == Meaning::Checked(outcome);
        let (error, no_error) = (saw(Outcome::ExposesError), saw(Outcome::SupportsPass));
        let right = self.candidate_passed == Some(true);
        let wrong = self.candidate_passed == Some(false);
        match class {
            Class::MissedError => wrong && no_error,
            Class::FalseAlarm => right && error,
            Class::Unrepaired => wrong && error && self.final_passed == Some(false),
            Class::Repaired => wrong && error && self.final_passed == Some(true),
            Class::BrokeIt => right && self.final_passed == Some(false),
            Class::CorrectPass => right && no_error,
            Class::Unresolved => saw(Outcome::NoEffectiveResult),
            Class::Unchecked => self.meaning == Meaning::Unchecked,
            Class::NoCandidate => self.meaning == Meaning::NoCandidate,
        }
    }

    pub fn classes(&self) -> Vec<Class> {
        Class::ALL
            .into_iter()
            .filter(|&class| self.is(class))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_can_be_in_two_classes_or_none() {
        let classes = |outcome, candidate_passed, final_passed| {
            let meaning = Meaning::Checked(outcome);
            Facts {
                meaning,
                candidate_passed,
                final_passed,
            }
            .classes()
        };
        let error = Outcome::ExposesError;
        assert_eq!(
            classes(error, Some(true), Some(false)),
            [Class::FalseAlarm, Class::BrokeIt]
        );
        assert_eq!(classes(error, Some(false), Some(true)), [Class::Repaired]);
        assert_eq!(classes(error, Some(false), None), []);
        assert_eq!(classes(Outcome::SupportsPass, None, Some(false)), []);
    }
}
