//! `trajlens continue`.

use super::{
    Done, Session,
    args::Paths,
    count, interrupt,
    model::{self, ModelArgs},
    note, print, print_json, wrong_call,
};
use crate::{
    distill::DEFAULT_INSTRUCTION,
    export::rows::{self, or_dash},
    label::Verdict,
    library::teaching::{Choices, Job, News, Taught, Teaching},
    trajectory::Address,
};
use anyhow::Result;
use serde::Serialize;
use std::{collections::HashSet, num::NonZeroUsize, path::PathBuf, sync::Mutex};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// The folder for the new runs; it becomes a Harbor job
    #[arg(
        short,
        long,
        value_name = "DIR",
        required_unless_present = "print_prompt"
    )]
    output: Option<PathBuf>,
    /// Hand over after this call, instead of at each run's boundary
    #[arg(long, value_name = "STEP.CALL")]
    at: Option<Address>,
    /// Accept "done" only when this command passes in the sandbox
    #[arg(long, value_name = "COMMAND")]
    gate: Option<String>,
    /// How often the gate's output goes back to the teacher [default: 3]
    #[arg(long, value_name = "N")]
    max_gate_returns: Option<usize>,
    /// The most turns that the teacher gets in one run [default: 30]
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroUsize>,
    /// No turn begins later than this after the hand-over [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    max_seconds: Option<f64>,
    /// No turn begins once a run has cost this much
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    /// Continue each run this many times
    #[arg(long, value_name = "N", default_value = "1")]
    attempts: NonZeroUsize,
    /// Say what the first turns would cost, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the built-in verification instruction, which --prompt replaces
    #[arg(long)]
    pub print_prompt: bool,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Serialize)]
struct Row {
    case_id: String,
    at: Address,
    gated: bool,
    /// The trial was already in the folder.
    cached: bool,
    #[serde(flatten)]
    taught: Option<Taught>,
    reason: Option<String>,
}

pub fn print_prompt() -> Result<Done> {
    print(DEFAULT_INSTRUCTION).map(|()| Done::All)
}

impl Args {
    fn choices(&self, configured: &Choices) -> Choices {
        Choices {
            output: self.output.clone().unwrap_or(configured.output.clone()),
            gate: self
                .gate
                .clone()
                .or(configured.gate.clone())
                .filter(|gate| !gate.trim().is_empty()),
            max_gate_returns: self.max_gate_returns.unwrap_or(configured.max_gate_returns),
            max_turns: self.max_turns.map_or(configured.max_turns, usize::from),
            max_seconds: self.max_seconds.unwrap_or(configured.max_seconds),
            max_cost: self.max_cost.or(configured.max_cost),
        }
    }
}

impl Row {
    fn result(&self) -> String {
        let reason = self.reason.as_deref().unwrap_or(if self.cached {
            "(from before; remove its folder to redo it)"
        } else {
            ""
        });
        match &self.taught {
            None => format!("failed: {reason}"),
            Some(Taught {
                verdict, course, ..
            }) => {
                let returns = if course.gate_returns > 0 {
                    format!(", turned back {}", count(course.gate_returns, "time"))
                } else {
                    String::new()
                };
                format!(
                    "{verdict}, {} after {}{returns} {reason}",
                    course.ending,
                    count(course.turns, "turn")
                )
                .trim_end()
                .to_owned()
            }
        }
    }
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    session.settings.teaching = args.choices(&session.settings.teaching);
    let teacher = args.model.choose(
        "teacher",
        session.settings.teacher.clone(),
        &mut session.settings,
    )?;
    let job = |&key| match (session.library.run(key), args.at) {
        (run, Some(at)) if run.hand_over.is_none() => Some(Job {
            run: run.clone(),
            at,
            attempt: 0,
        }),
        (run, _) => Job::of(run, &session.library.standing(key)),
    };
    let students: Vec<Job> = session.selected.iter().filter_map(job).collect();
    if let left_out @ 1.. = session.selected.len() - students.len() {
        note(format_args!(
            "left out, for want of a boundary or as already continued: {left_out}"
        ));
    }
    let jobs = (0..args.attempts.get()).flat_map(|attempt| {
        students.iter().map(move |job| Job {
            attempt,
            ..job.clone()
        })
    });
    let teaching =
        Teaching::new(&session.settings, &teacher, jobs.collect()).map_err(wrong_call)?;
    if teaching.jobs.is_empty() {
        note("there is no run to continue");
        return if session.json {
            print_json(&[(); 0])
        } else {
            Ok(())
        }
        .map(|()| Done::Partly);
    }
    if args.dry_run {
        note(format_args!(
            "these are the first turns only; each run may take up to {}",
            teaching.choices.max_turns
        ));
        return model::print_estimate(&session, &teaching.estimate(&session.settings)?)
            .map(|()| session.inputs);
    }
    let (mut rows, said) = (Vec::new(), Mutex::new(HashSet::new()));
    let warn = |news| {
        if let (News::Planned { notices, .. }, Ok(mut said)) = (news, said.lock()) {
            notices
                .into_iter()
                .filter(|notice| said.insert(notice.clone()))
                .for_each(|notice| note(format_args!("warning: {notice}")));
        }
    };
    let account = teaching.run(
        &session.settings,
        &interrupt::cancel_on_signal()?,
        &warn,
        |job, taught, progress| {
            let reason = taught.as_ref().map_or_else(
                |why| Some(why.clone()),
                |taught| taught.report.as_ref()?.reason.clone(),
            );
            let cached = taught.as_ref().is_ok_and(|taught| taught.report.is_none());
            let taught = taught.ok().map(|taught| Taught {
                report: None,
                ..taught
            });
            let row = Row {
                case_id: job.run.info.case_id.clone(),
                at: job.at,
                gated: teaching.choices.gate.is_some(),
                cached,
                taught,
                reason,
            };
            note(format_args!(
                "[{progress}] {} from {}: {}",
                row.case_id,
                row.at,
                row.result()
            ));
            rows.push(row);
        },
    )?;
    rows.sort_by(|a, b| a.case_id.cmp(&b.case_id));
    if session.json {
        print_json(&rows)?;
    } else if !rows.is_empty() {
        let trial = |row: &Row| {
            or_dash(
                row.taught
                    .as_ref()
                    .and_then(|taught| Some(taught.trial.file_name()?.display())),
            )
        };
        print(rows::table(
            &["STUDENT", "FROM", "NEW RUN", "RESULT"],
            rows.iter().map(|row| {
                vec![
                    row.case_id.clone(),
                    row.at.to_string(),
                    trial(row),
                    row.result(),
                ]
            }),
        ))?;
    }
    let [pass, fail, invalid] = [Verdict::Pass, Verdict::Fail, Verdict::Invalid].map(|verdict| {
        rows.iter()
            .flat_map(|row| &row.taught)
            .filter(|taught| taught.verdict == verdict)
            .count()
    });
    note(account.summary(&format!("{pass} pass, {fail} do not, {invalid} ungraded")));
    Ok(session
        .inputs
        .max(Done::unless(!account.is_complete() || invalid > 0)))
}
