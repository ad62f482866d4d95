//! One verdict, as `trajlens replay` prints it.

use crate::{
    export::rows::or_dash,
    label::Verdict,
    library::{Standing, Trust, replaying::bulk::Outcome},
    replay::{SandboxKind, Stop},
    trajectory::{Address, Reward, TestResult, TestStatus},
};
use serde::Serialize;

/// An outcome without the outputs, which a large batch could not hold.
#[derive(Clone, Serialize)]
pub struct Brief {
    verdict: Verdict,
    reward: Option<Reward>,
    reason: Option<String>,
    sandbox: Option<SandboxKind>,
    seconds: f64,
    cached: bool,
    first_difference: Option<Address>,
    notices: Vec<String>,
    tests: Vec<TestResult>,
}

#[derive(Serialize)]
struct Control<'a> {
    at: String,
    verdict: Verdict,
    reward: Option<Reward>,
    reason: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    case_id: &'a str,
    at: String,
    #[serde(flatten)]
    brief: &'a Brief,
    trusted: Option<bool>,
    doubt: Option<String>,
    controls: Vec<Control<'a>>,
    judges: Vec<&'a str>,
    dispute_changes_verdict: Option<bool>,
}

impl Brief {
    pub fn of(outcome: &Outcome) -> Brief {
        let report = outcome.report();
        Brief {
            verdict: outcome.verdict(),
            reward: report.and_then(|report| report.reward),
            reason: outcome.reason().map(str::to_owned),
            sandbox: report.map(|report| report.sandbox),
            seconds: report.map_or(0.0, |report| report.seconds),
            cached: matches!(outcome, Outcome::Recalled(_)),
            first_difference: report.and_then(|report| report.first_difference()),
            notices: report
                .map(|report| report.notices.clone())
                .unwrap_or_default(),
            tests: report
                .map(|report| report.evaluation.tests.clone())
                .unwrap_or_default(),
        }
    }
}

impl<'a> Row<'a> {
    pub const HEADER: [&'static str; 7] = [
        "RUN", "AT", "VERDICT", "REWARD", "SANDBOX", "SECONDS", "NOTES",
    ];

    pub fn new(
        standing: Standing<'a>,
        stop: Stop,
        brief: &'a Brief,
        controls: &[(Stop, &'a Brief)],
    ) -> Self {
        let mut replays = standing.dossier.replays.iter();
        let stored =
            replays.rfind(|r| r.at == stop && r.sandbox.is_some() && r.sandbox == brief.sandbox);
        let trust = stored.map_or(Trust::Untested, |replayed| standing.trust(replayed));
        let unknown_end = standing.run.info.reward.is_none();
        let control = |&(at, brief): &(Stop, &'a Brief)| Control {
            at: at.to_string(),
            verdict: brief.verdict,
            reward: brief.reward,
            reason: brief
                .reason
                .as_deref()
                .or((at == Stop::End && unknown_end).then_some("the run has no recorded reward")),
        };
        let judges = standing
            .dossier
            .judges
            .iter()
            .filter(|judge| judge.label.boundary().map(Stop::At) == Some(stop));
        Row {
            case_id: &standing.run.info.case_id,
            at: stop.to_string(),
            brief,
            trusted: (trust != Trust::Untested).then_some(trust == Trust::Confirmed),
            doubt: trust.doubt().map(|doubt| doubt.to_string()),
            controls: controls.iter().map(control).collect(),
            judges: judges.map(|judge| judge.source.as_str()).collect(),
            dispute_changes_verdict: standing.dispute_changes_verdict(),
        }
    }

    pub fn cells(&self) -> Vec<String> {
        let brief = self.brief;
        let failed = brief
            .tests
            .iter()
            .filter(|test| test.status == TestStatus::Failed);
        let mut notes: Vec<String> = brief.reason.iter().cloned().collect();
        notes.extend(
            self.doubt
                .as_ref()
                .map(|doubt| format!("UNTRUSTED: {doubt}")),
        );
        notes.extend(
            (self.trusted == Some(true) && !self.controls.is_empty())
                .then(|| "the controls that ran hold".to_owned()),
        );
        notes.extend(
            self.controls
                .iter()
                .filter_map(|c| Some(format!("no {} control: {}", c.at, c.reason?))),
        );
        notes.extend(
            self.dispute_changes_verdict
                .filter(|_| !self.judges.is_empty())
                .map(|changes| {
                    let effect = if changes {
                        "changes"
                    } else {
                        "does not change"
                    };
                    format!(
                        "the boundary of {}; the dispute {effect} the verdict",
                        self.judges.join(" and ")
                    )
                }),
        );
        notes.extend(
            brief
                .first_difference
                .map(|at| format!("output differs from {at}")),
        );
        notes.extend(failed.map(|test| test.name.clone()));
        vec![
            self.case_id.to_owned(),
            self.at.clone(),
            brief.verdict.to_string(),
            or_dash(brief.reward),
            or_dash(brief.sandbox),
            if brief.cached {
                "stored".to_owned()
            } else {
                format!("{:.1}", brief.seconds)
            },
            notes.join("; "),
        ]
    }
}
