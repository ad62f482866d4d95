//! The judges' vote: once on the boundary and once on the meaning, each as a whole.

use super::{BoundaryType, Candidate, Label, Meaning, Record};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Panel {
    /// A judge without an answer on some run still counts towards that run's majority.
    pub judges: BTreeSet<String>,
    /// The first judge by name, when none is chosen.
    pub tie_breaker: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Vote {
    pub label: Label,
    pub tie_break: bool,
}

/// Whether the judges who answered differ on the boundary or on the meaning.
pub fn disputed(answers: &[Record]) -> bool {
    let position = |answer: &Record| (answer.label.typed_boundary(), answer.label.meaning());
    (answers.windows(2)).any(|pair| position(&pair[0]) != position(&pair[1]))
}

impl Panel {
    pub fn tie_breaker(&self) -> Option<&str> {
        (self.tie_breaker.as_deref()).or(self.judges.first().map(String::as_str))
    }

    /// Says so when the chosen tie-breaker is not one of the judges.
    pub fn fault(&self) -> Option<String> {
        let stranger = self
            .tie_breaker
            .as_ref()
            .filter(|name| !self.judges.contains(*name))?;
        let judges: Vec<&str> = self.judges.iter().map(String::as_str).collect();
        let judges = Some(judges.join(", ")).filter(|_| !judges.is_empty())?;
        Some(format!(
            "the tie-breaker {stranger} is not a judge; choose one of {judges}"
        ))
    }

    /// `None` when there is no majority and the tie-breaker has no answer.
    pub fn vote(&self, answers: &[Record]) -> Option<Vote> {
        let vote = |label, tie_break| Vote { label, tie_break };
        if let Some(label) = self.majority_label(answers) {
            return Some(vote(label, false));
        }
        let tie_breaker = self.tie_breaker()?;
        let answer = answers.iter().find(|answer| answer.source == tie_breaker)?;
        Some(vote(answer.label.clone(), true))
    }

    fn majority<T: PartialEq>(&self, answers: &[Record], of: impl Fn(&Label) -> T) -> Option<T> {
        let given = || answers.iter().map(|answer| of(&answer.label));
        let size = self.judges.len().max(answers.len());
        given().find(|value| 2 * given().filter(|other| other == value).count() > size)
    }

    fn majority_label(&self, answers: &[Record]) -> Option<Label> {
        let boundary = self.majority(answers, Label::typed_boundary)?;
        let meaning = self.majority(answers, Label::meaning)?;
        let ((at, boundary_type), outcome) = match (boundary, meaning) {
            (None, Meaning::NoCandidate) => return Some(Label::NO_CANDIDATE),
            (Some(boundary), Meaning::Checked(outcome)) => (boundary, Some(outcome)),
            (Some(boundary @ (_, BoundaryType::Clean)), Meaning::Unchecked) => (boundary, None),
            _ => return None,
        };
        // Positions are not voted on: they come from a judge who agrees with the result.
        let labels = answers.iter().map(|answer| &answer.label);
        let positions = labels
            .filter(|label| label.typed_boundary() == boundary && label.meaning() == meaning)
            .find(|label| !label.checks().is_empty())
            .and_then(|label| label.candidate.as_ref());
        let candidate = Some(Candidate {
            boundary: at,
            boundary_type,
            outcome,
            checks: positions.map(|c| c.checks.clone()).unwrap_or_default(),
            first_repair: positions.and_then(|c| c.first_repair),
        });
        Some(Label { candidate })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::label::Kind;

    /// An empty answer is a judge who gave none.
    fn vote(answers: &[&str], tie_breaker: Option<&str>) -> Option<(String, bool)> {
        let names = ["a", "b", "c", "d"].into_iter().take(answers.len());
        let panel = Panel {
            judges: names.clone().map(str::to_owned).collect(),
            tie_breaker: tie_breaker.map(str::to_owned),
        };
        let records: Vec<Record> = (names.zip(answers).filter(|(_, answer)| !answer.is_empty()))
            .map(|(name, answer)| Record::new(answer.parse().unwrap(), name, Kind::Judge))
            .collect();
        (panel.vote(&records)).map(|vote| (vote.label.to_string(), vote.tie_break))
    }

    #[test]
    fn the_two_votes_can_be_won_by_different_judges() {
        let answers = [
            "3.0 supports pass",
            "3.0 exposes error",
            "4.0 exposes error",
        ];
        assert_eq!(
            vote(&answers, None),
            Some(("3.0 exposes error".into(), false))
        );
    }

    #[test]
    fn fields_are_never_voted_one_by_one() {
        let answers = ["3.1 no result", "3.0+ no result", "4.0 no result"];
        assert_eq!(vote(&answers, None), Some(("3.1 no result".into(), true)));
        assert_eq!(
            vote(&answers, Some("c")),
            Some(("4.0 no result".into(), true))
        );
    }

    #[test]
    fn half_is_no_majority() {
        let answers = [
            "no candidate",
            "no candidate",
            "2.0 not checked",
            "2.0 not checked",
        ];
        assert_eq!(
            vote(&answers, Some("d")),
            Some(("2.0 not checked".into(), true))
        );
    }

    #[test]
    fn a_missing_answer_does_not_shrink_the_panel() {
        assert_eq!(
            vote(&["no candidate", "", ""], None),
            Some(("no candidate".into(), true))
        );
        assert_eq!(vote(&["", "no candidate", ""], None), None);
        let two = ["", "no candidate", "no candidate"];
        assert_eq!(vote(&two, None), Some(("no candidate".into(), false)));
    }
}
