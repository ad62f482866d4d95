//! An audit's findings, as JSON rows and as a digest to read.

use super::rows::table;
use crate::{
    label::{Finding, Rule, Verdict},
    library::Standing,
    trajectory::{Evaluation, TestStatus, TrajectoryId, text},
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Audited<'a> {
    pub case_id: &'a str,
    trajectory_id: TrajectoryId,
    pub findings: Vec<Finding>,
    claims_success: bool,
    passed: Option<bool>,
    /// The verdict of a replay to the end, where one was asked for.
    pub gate: Option<Verdict>,
}

impl<'a> Audited<'a> {
    pub fn new(standing: Standing<'a>) -> Self {
        Audited {
            case_id: &standing.run.info.case_id,
            trajectory_id: standing.run.id,
            findings: standing.findings().cloned().collect(),
            claims_success: standing.run.claims_success,
            passed: standing.passed(),
            gate: None,
        }
    }
}

pub fn evaluator_output(evaluation: &Evaluation) -> String {
    let failed = evaluation
        .tests
        .iter()
        .filter(|test| test.status == TestStatus::Failed);
    let tests: String = failed
        .map(|test| {
            format!(
                "failed: {} {}\n",
                test.name,
                test.message.as_deref().unwrap_or("")
            )
        })
        .collect();
    text::plain(&(tests + &evaluation.output)).into_owned()
}

pub fn text(audited: &[Audited]) -> String {
    let mut digest = String::new();
    let flagged: Vec<&Audited> = audited
        .iter()
        .filter(|run| !run.findings.is_empty())
        .collect();
    for run in &flagged {
        digest += &format!("{}\n", text::one_line(run.case_id));
        for Finding { rule, at, message } in &run.findings {
            let at = at.map_or("end".to_owned(), |at| at.to_string());
            digest += &format!(
                "  {at:<6} {}: {}\n",
                rule.name(),
                text::literal(message).replace('\n', "\n         | ")
            );
        }
    }
    let failing = |runs: &[&Audited]| {
        let (failed, graded) = (
            runs.iter().filter(|run| run.passed == Some(false)).count(),
            runs.iter().filter(|run| run.passed.is_some()).count(),
        );
        if graded == 0 {
            "-".to_owned()
        } else {
            format!(
                "{failed}/{graded} {:.0}%",
                100.0 * failed as f64 / graded as f64
            )
        }
    };
    let row = |rule: Rule| {
        let (with, without): (Vec<&Audited>, Vec<_>) = audited
            .iter()
            .partition(|run| run.findings.iter().any(|finding| finding.rule == rule));
        (!with.is_empty()).then(|| {
            vec![
                rule.name().to_owned(),
                with.len().to_string(),
                failing(&with),
                failing(&without),
                rule.meaning().to_owned(),
            ]
        })
    };
    if !flagged.is_empty() {
        digest += &format!(
            "\n{}\n",
            table(
                &["RULE", "RUNS", "FAIL WITH IT", "WITHOUT", ""],
                Rule::ALL.into_iter().filter_map(row)
            )
        );
    }
    digest
        + &format!(
            "Runs with findings: {} of {}\n",
            flagged.len(),
            audited.len()
        )
}
