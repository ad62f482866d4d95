//! `trajlens audit`.

use super::{
    Done, Session,
    args::Paths,
    count, interrupt,
    model::{self, ModelArgs},
    note, print, print_json, share, wrong_call,
};
use crate::{
    export::digest::{self, Audited},
    label::{Finding, Rule, Verdict},
    library::{
        Standing,
        auditing::Auditing,
        replaying::bulk::{Bulk, Job, Outcome},
    },
    replay::{Cancel, Stop},
};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Only the runs that ended this lately, as in 24h or 7d
    #[arg(long, value_name = "AGE", value_parser = age)]
    since: Option<SignedDuration>,
    /// Have a model read this share of the runs in which the rules find nothing
    #[arg(long, value_name = "SHARE", value_parser = share)]
    sample: Option<f64>,
    #[arg(long, default_value = "0", requires = "sample")]
    seed: u64,
    /// Say what --sample would send and cost, and send nothing
    #[arg(long, requires = "sample")]
    dry_run: bool,
    /// Replay each run that claims success to its end, and exit 1 unless the evaluator agrees
    #[arg(long)]
    gate: bool,
    #[command(flatten)]
    model: ModelArgs,
}

fn age(text: &str) -> Result<SignedDuration, &'static str> {
    let span = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    span.map(SignedDuration::abs)
        .or(Err("write a time such as 90m, 24h or 7d"))
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    if let Some(age) = args.since {
        let (library, start) = (
            &session.library,
            Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN),
        );
        session
            .selected
            .retain(|&key| library.run(key).ended_at().is_none_or(|end| end >= start));
    }
    let (cancel, mut done) = (interrupt::cancel_on_signal()?, session.inputs);
    if let Some(share) = args.sample {
        let configured = session.settings.auditor.clone().or(session
            .settings
            .panel
            .values()
            .next()
            .cloned());
        let auditor = args
            .model
            .choose("auditor", configured, &mut session.settings)?;
        let auditing = Auditing::new(
            &session.settings,
            &auditor,
            session.runs(),
            share,
            args.seed,
        )
        .map_err(wrong_call)?;
        if args.dry_run {
            return model::print_estimate(&session, &auditing.estimate(&session.settings)?)
                .map(|()| done);
        }
        let account = auditing.run(&session.settings, &cancel, |run, findings, progress| {
            let result = findings.map_or_else(
                |why| format!("failed: {why}"),
                |findings| count(findings.len(), "finding"),
            );
            note(format_args!("[{progress}] {}: {result}", run.info.case_id));
        })?;
        note(account.summary(&format!("{} sampled", count(auditing.runs.len(), "run"))));
        done = done.max(Done::unless(!account.is_complete()));
        session.refresh(session.selected.clone())?;
    }
    let mut audited: Vec<Audited> = session.standings().map(Audited::new).collect();
    if args.gate {
        done = done.max(gate(&session, &mut audited, &cancel)?);
    }
    if session.json {
        print_json(&audited)?
    } else {
        print(digest::text(&audited))?
    }
    Ok(done)
}

fn gate(session: &Session, audited: &mut [Audited], cancel: &Cancel) -> Result<Done> {
    let claims =
        |(index, standing): (usize, Standing)| standing.run.claims_success.then_some(index);
    let claiming: Vec<usize> = session.standings().enumerate().filter_map(claims).collect();
    let job = |&index: &usize| Job {
        run: session.library.run(session.selected[index]).clone(),
        stop: Stop::End,
    };
    let (jobs, mut held): (Vec<Job>, usize) = (claiming.iter().map(job).collect(), 0);
    let warn = |notice: &str| note(format_args!("warning: {notice}"));
    Bulk::default().run(
        &jobs,
        &session.settings,
        cancel,
        &warn,
        |index, outcome: Outcome, progress| {
            let row = &mut audited[claiming[index]];
            let reward = outcome.report().and_then(|report| report.reward);
            let verdict = match reward {
                Some(reward) if reward.value() >= session.library.pass_at => Verdict::Pass,
                Some(_) => Verdict::Fail,
                None => Verdict::Invalid,
            };
            note(format_args!(
                "[{progress}] {}: {verdict}{}",
                row.case_id,
                outcome
                    .reason()
                    .map(|why| format!(": {why}"))
                    .unwrap_or_default()
            ));
            (row.gate, held) = (Some(verdict), held + usize::from(verdict == Verdict::Pass));
            if let Some((report, reward)) = outcome
                .report()
                .zip(reward)
                .filter(|_| verdict == Verdict::Fail)
            {
                let message = format!(
                    "Replayed to its end, the run gets {reward}.\n{}",
                    digest::evaluator_output(&report.evaluation)
                );
                row.findings.push(Finding {
                    rule: Rule::GateFailed,
                    at: None,
                    message,
                });
            }
        },
    )?;
    note(format_args!(
        "gate: {held} of {} hold; runs that claim nothing: {}",
        count(jobs.len(), "claim"),
        audited.len() - jobs.len()
    ));
    Ok(Done::unless(held < jobs.len()))
}
