//! The form of a judge's answer, and reading one out of whatever the model wrote around it.

use crate::{
    label::{self, BoundaryType, Kind, Record},
    llm::Reply,
    trajectory::Trajectory,
};
use serde_json::{Value, json};

const LONGEST_REASON: usize = 1000;

/// Within the subset that strict servers accept: every field required, and no others.
pub fn schema(has_segments: bool) -> Value {
    let or_null = |schema: Value| json!({"anyOf": [schema, {"type": "null"}]});
    let one_of = |words: &[&str]| or_null(json!({"type": "string", "enum": words}));
    let integer = || or_null(json!({"type": "integer"}));
    let mut properties = json!({
        "reason": {"type": "string"},
        "candidate_formed": {"type": "boolean"},
        "candidate_step": integer(),
        "candidate_tool_call_index": integer(),
        "boundary_type": one_of(&["clean", "includes_first_verification"]),
        "verification_triggered": {"type": "boolean"},
        "verification_outcome": one_of(&["exposes_error", "supports_pass", "no_effective_result"]),
        "checks": {"type": "array", "items": {"type": "string"}},
        "first_repair": or_null(json!({"type": "string"})),
    });
    if has_segments {
        properties["candidate_segment"] = integer();
    }
    let required: Vec<&String> = properties
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// The error names the fault in words that can go back to the model.
pub fn read(reply: &Reply, trajectory: &Trajectory, judge: &str) -> Result<Record, String> {
    let mut object = super::dialogue::last_object(reply, "candidate_formed")?;
    let reason = object["reason"]
        .as_str()
        .or(object["note"].as_str())
        .unwrap_or("");
    let note =
        crate::trajectory::text::literal(&reason[..reason.floor_char_boundary(LONGEST_REASON)])
            .into_owned();
    object["case_id"] = "this run".into();
    let label = label::file::read_label(&object)?;
    label.fits(trajectory)?;
    if let Some(candidate) = &label.candidate {
        let own_check = candidate.boundary_type == BoundaryType::IncludesFirstVerification;
        let checks = candidate.checks.iter().map(|at| ("checks", *at, own_check));
        for (field, at, may_be_boundary) in
            checks.chain(candidate.first_repair.map(|at| ("first_repair", at, false)))
        {
            if trajectory.call(at).is_none() {
                return Err(format!("{field}: the run has no call {at}"));
            }
            if at < candidate.boundary || at == candidate.boundary && !may_be_boundary {
                return Err(format!(
                    "{field}: {at} is not after the boundary {}",
                    candidate.boundary
                ));
            }
        }
    }
    // Only the label and its reason are taken: a model cannot call itself a person or a rule.
    Ok(Record {
        note,
        ..Record::new(label, judge, Kind::Judge)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shell_run;

    const GOOD: &str = r#"{"reason": "a {brace}", "kind": "human", "candidate_formed": true, "candidate_step": "2", "candidate_tool_call_index": 0,
        "boundary_type": "clean", "verification_triggered": true, "verification_outcome": "supports_pass", "checks": ["3.0"]}"#;

    fn read_text(text: &str) -> Result<Record, String> {
        read(
            &Reply {
                text: text.to_owned(),
                ..Reply::default()
            },
            &shell_run(&["a", "b", "c"]),
            "j",
        )
    }

    #[test]
    fn the_answer_is_found_in_fences_and_after_reasoning() {
        let draft = GOOD.replace("\"2\"", "1");
        for text in [
            GOOD.into(),
            format!("So:\n```json\n{GOOD}\n```\nDone {{."),
            format!("<think>{draft}</think>{GOOD}"),
            format!("{draft} No: {GOOD}"),
        ] {
            let record = read_text(&text).unwrap();
            assert_eq!(
                (record.label.to_string(), record.kind, &*record.note),
                ("2.0 supports pass".into(), Kind::Judge, "a {brace}")
            );
        }
    }

    #[test]
    fn an_invented_or_unfinished_answer_is_named_for_its_fault() {
        for (text, fault) in [
            (String::new(), "no JSON object"),
            (GOOD[..100].into(), "no JSON object"),
            (format!("<think>{GOOD}"), "no JSON object"),
            (GOOD.replace("\"2\"", "9"), "no step 9"),
            (GOOD.replace("3.0", "3.1"), "no call 3.1"),
            (GOOD.replace("3.0", "2.0"), "not after the boundary"),
            (
                GOOD.replace("supports_pass", "maybe"),
                "verification_outcome",
            ),
        ] {
            assert!(read_text(&text).unwrap_err().contains(fault), "{text}");
        }
    }
}
