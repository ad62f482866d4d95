//! The changes that a reviewer can make. Each gives a consistent label or says what to do first.

use super::{BoundaryType, Candidate, Label, Outcome};
use crate::trajectory::Address;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edit {
    Boundary(Address),
    SwitchType,
    NoCandidate,
    Outcome(Option<Outcome>),
    ToggleCheck(Address),
    ToggleRepair(Address),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    NeedsBoundary,
    NeedsOutcome,
    NotAfterBoundary,
}

impl Edit {
    pub fn apply(self, label: Option<&Label>) -> Result<Label, Refusal> {
        let current = label.and_then(|label| label.candidate.clone());
        let mut candidate = match (self, current) {
            (Edit::NoCandidate, _) => return Ok(Label::NO_CANDIDATE),
            (_, Some(candidate)) => candidate,
            (Edit::Boundary(boundary), None) => Candidate {
                boundary,
                boundary_type: BoundaryType::Clean,
                outcome: None,
                checks: Vec::new(),
                first_repair: None,
            },
            (_, None) => return Err(Refusal::NeedsBoundary),
        };
        match self {
            Edit::NoCandidate => {}
            Edit::Boundary(boundary) => candidate.boundary = boundary,
            Edit::Outcome(outcome) => candidate.outcome = outcome,
            _ if candidate.outcome.is_none() => return Err(Refusal::NeedsOutcome),
            Edit::SwitchType => candidate.switch_type(),
            Edit::ToggleCheck(at) if at == candidate.boundary => candidate.switch_type(),
            Edit::ToggleCheck(at) | Edit::ToggleRepair(at) if at <= candidate.boundary => {
                return Err(Refusal::NotAfterBoundary);
            }
            Edit::ToggleCheck(at) => match candidate.checks.binary_search(&at) {
                Ok(index) => _ = candidate.checks.remove(index),
                Err(index) => candidate.checks.insert(index, at),
            },
            Edit::ToggleRepair(at) => {
                candidate.first_repair = (candidate.first_repair != Some(at)).then_some(at);
            }
        }
        candidate.drop_what_no_longer_holds();
        Ok(Label {
            candidate: Some(candidate),
        })
    }
}

impl Candidate {
    fn switch_type(&mut self) {
        self.boundary_type = match self.boundary_type {
            BoundaryType::Clean => BoundaryType::IncludesFirstVerification,
            BoundaryType::IncludesFirstVerification => BoundaryType::Clean,
        };
    }

    pub(super) fn drop_what_no_longer_holds(&mut self) {
        let (boundary, checked) = (self.boundary, self.outcome.is_some());
        if !checked {
            self.boundary_type = BoundaryType::Clean;
        }
        let had_positions = !self.checks.is_empty();
        self.checks.retain(|&at| checked && at > boundary);
        self.first_repair = self.first_repair.filter(|&at| checked && at > boundary);
        if had_positions && self.boundary_type == BoundaryType::IncludesFirstVerification {
            self.checks.insert(0, boundary);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trajectory::StepId;
    use proptest::prelude::*;

    fn any_edit() -> impl Strategy<Value = Edit> {
        let outcomes = [
            None,
            Some(Outcome::ExposesError),
            Some(Outcome::SupportsPass),
        ];
        (0..9, 1..6u32, 0..3usize).prop_map(move |(which, number, outcome)| {
            let at = StepId { segment: 0, number }.call(0);
            match which {
                0 | 1 => Edit::Boundary(at),
                2 => Edit::SwitchType,
                3 => Edit::NoCandidate,
                4 | 5 => Edit::Outcome(outcomes[outcome]),
                6 => Edit::ToggleRepair(at),
                _ => Edit::ToggleCheck(at),
            }
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn no_edits_make_an_inconsistent_label(edits in prop::collection::vec(any_edit(), 1..30)) {
            let mut label = None;
            for edit in edits {
                let Ok(edited) = edit.apply(label.as_ref()) else { continue };
                let reread: Label = serde_json::from_value(serde_json::to_value(&edited)?)?;
                prop_assert_eq!(&reread, &edited);
                prop_assert!(edited.checks().iter().all(|at| Some(*at) >= edited.boundary()));
                label = Some(edited);
            }
        }
    }
}
