//! `trajlens replay`.

use super::{Done, Session, args::Paths, note, print, print_json};
use crate::{
    export::rows::{self, or_dash},
    label::Verdict,
    library::{Standing, replaying},
    replay::{Cancel, SandboxKind, Stop},
    signals::Signals,
    trajectory::{Reward, TestResult, TestStatus},
};
use anyhow::Result;
use serde::Serialize;
use std::str::FromStr;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// The last call to run: boundary (the effective label's), end, or STEP.CALL
    #[arg(long, value_name = "WHERE", default_value = "boundary")]
    at: At,
}

#[derive(Debug, Clone, Copy)]
enum At {
    Boundary,
    Stop(Stop),
}

impl FromStr for At {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "boundary" => Ok(At::Boundary),
            _ => text
                .parse()
                .map(At::Stop)
                .map_err(|_| "write boundary, end, or an address such as 12.0"),
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    case_id: &'a str,
    at: String,
    verdict: Verdict,
    reward: Option<Reward>,
    reason: Option<String>,
    sandbox: Option<SandboxKind>,
    seconds: f64,
    tests: Vec<TestResult>,
}

pub fn run(session: &Session, args: &Args) -> Result<Done> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let cancel = Cancel::default();
    let (mut signals, on_signal) = (runtime.block_on(async { Signals::new() })?, cancel.clone());
    runtime.spawn(async move {
        signals.termination().await;
        on_signal.cancel();
    });
    let stop = |standing: &Standing| match args.at {
        At::Boundary => standing.effective()?.0.label.boundary().map(Stop::At),
        At::Stop(stop) => Some(stop),
    };
    let work: Vec<_> = session
        .standings()
        .filter_map(|s| Some((stop(&s)?, s)))
        .collect();
    if let left_out @ 1.. = session.selected.len() - work.len() {
        note(format_args!(
            "left out for want of a boundary: {left_out}; `--at end` replays whole runs"
        ));
    }
    if session.selected.is_empty() {
        note("no run matches, so there is nothing to replay");
    }
    let mut rows = Vec::new();
    for (index, (stop, standing)) in work.iter().enumerate() {
        note(format_args!(
            "[{}/{}] {} to {stop}",
            index + 1,
            work.len(),
            standing.run.info.case_id
        ));
        match replay(session, standing, *stop, &cancel)? {
            Some(row) if !cancel.is_cancelled() => rows.push(row),
            last => {
                rows.extend(last);
                note("interrupted; the verdicts so far are stored");
                break;
            }
        }
    }
    if session.json {
        print_json(&rows)?;
    } else {
        let header = [
            "RUN", "AT", "VERDICT", "REWARD", "SANDBOX", "SECONDS", "WHY",
        ];
        print(rows::table(&header, rows.iter().map(Row::cells)))?;
    }
    let valid = rows
        .iter()
        .filter(|row| row.verdict != Verdict::Invalid)
        .count();
    Ok(session.inputs.max(Done::unless(valid < work.len().max(1))))
}

/// `None` when cancelled.
fn replay<'a>(
    session: &Session,
    standing: &Standing<'a>,
    stop: Stop,
    cancel: &Cancel,
) -> Result<Option<Row<'a>>> {
    let (run, settings) = (standing.run, &session.settings);
    let refused = Row {
        case_id: &run.info.case_id,
        at: stop.to_string(),
        verdict: Verdict::Invalid,
        reward: None,
        reason: None,
        sandbox: None,
        seconds: 0.0,
        tests: Vec::new(),
    };
    let plan = match run
        .load()
        .and_then(|trajectory| replaying::plan(run, &trajectory, stop, settings))
    {
        Ok(plan) => plan,
        Err(error) => {
            return Ok(Some(Row {
                reason: Some(format!("{error:#}")),
                ..refused
            }));
        }
    };
    let report = replaying::run_and_store(run, stop, &plan, settings, &|_| {}, cancel)?;
    Ok(report.map(|report| Row {
        verdict: report.verdict,
        reward: report.reward,
        reason: report.reason,
        sandbox: Some(report.sandbox),
        seconds: report.seconds,
        tests: report.evaluation.tests,
        ..refused
    }))
}

impl Row<'_> {
    fn cells(&self) -> Vec<String> {
        let failed = self
            .tests
            .iter()
            .filter(|test| test.status == TestStatus::Failed);
        let failed: Vec<&str> = failed.map(|test| test.name.as_str()).collect();
        vec![
            self.case_id.to_owned(),
            self.at.clone(),
            self.verdict.to_string(),
            or_dash(self.reward),
            or_dash(self.sandbox),
            format!("{:.1}", self.seconds),
            self.reason.clone().unwrap_or_else(|| failed.join(", ")),
        ]
    }
}
