//! A label in the flat fields of the study's files, and the rules that make those consistent.

use super::{BoundaryType, Candidate, Label, Outcome};
use crate::trajectory::{Address, StepId};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fields {
    pub candidate_formed: bool,
    pub candidate_step: Option<u32>,
    pub candidate_tool_call_index: Option<u32>,
    pub boundary_type: Option<BoundaryType>,
    pub verification_triggered: bool,
    pub verification_outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_segment: Option<u32>,
    pub checks: Vec<Address>,
    pub first_repair: Option<Address>,
}

impl From<Label> for Fields {
    fn from(label: Label) -> Self {
        let candidate = label.candidate.as_ref();
        let boundary = label.boundary();
        let outcome = candidate.and_then(|c| c.outcome);
        Fields {
            candidate_formed: candidate.is_some(),
            candidate_step: boundary.map(|at| at.step.number),
            candidate_tool_call_index: boundary.map(|at| at.call),
            boundary_type: candidate.map(|c| c.boundary_type),
            verification_triggered: outcome.is_some(),
            verification_outcome: outcome,
            candidate_segment: boundary.map(|at| at.step.segment).filter(|&s| s > 0),
            first_repair: candidate.and_then(|c| c.first_repair),
            checks: label.candidate.map(|c| c.checks).unwrap_or_default(),
        }
    }
}

impl TryFrom<Fields> for Label {
    /// Starts with the name of the field at fault.
    type Error = String;

    fn try_from(mut fields: Fields) -> Result<Self, String> {
        let formed = fields.candidate_formed;
        let triggered = fields.verification_triggered;
        let boundary_fields = [
            ("candidate_step", fields.candidate_step.is_some()),
            (
                "candidate_tool_call_index",
                fields.candidate_tool_call_index.is_some(),
            ),
            ("boundary_type", fields.boundary_type.is_some()),
        ];
        let must_be = |wanted| {
            if wanted {
                "must be given"
            } else {
                "must be null"
            }
        };
        if let Some((name, _)) = boundary_fields.iter().find(|(_, given)| *given != formed) {
            return Err(format!(
                "{name}: {} when candidate_formed is {formed}",
                must_be(formed)
            ));
        }
        if triggered && !formed {
            return Err(
                "verification_triggered: must be false when candidate_formed is false".into(),
            );
        }
        if fields.verification_outcome.is_some() != triggered {
            let must_be = must_be(triggered);
            return Err(format!(
                "verification_outcome: {must_be} when verification_triggered is {triggered}"
            ));
        }
        if fields.boundary_type == Some(BoundaryType::IncludesFirstVerification) && !triggered {
            return Err("boundary_type: includes_first_verification needs verification_triggered to be true".into());
        }
        fields.checks.sort_unstable();
        fields.checks.dedup();
        let candidate = || {
            let step = StepId {
                segment: fields.candidate_segment.unwrap_or(0),
                number: fields.candidate_step?,
            };
            Some(Candidate {
                boundary: step.call(fields.candidate_tool_call_index?),
                boundary_type: fields.boundary_type?,
                outcome: fields.verification_outcome,
                checks: fields.checks,
                first_repair: fields.first_repair,
            })
        };
        Ok(Label {
            candidate: candidate(),
        })
    }
}
