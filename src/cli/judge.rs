//! `trajlens judge`.

use super::{
    Done, Session,
    args::Paths,
    interrupt,
    model::{self, ModelArgs},
    note, print, print_json, wrong_call,
};
use crate::{
    export::rows,
    judge::{Answer, DEFAULT_PROMPT},
    label::Record,
    library::{
        Settings,
        judging::{Judging, Summary},
    },
};
use anyhow::Result;
use serde::Serialize;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    model: ModelArgs,
    /// Say what would be sent and what it would cost, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the built-in prompt, as a start for your own
    #[arg(long)]
    pub print_prompt: bool,
}

#[derive(Serialize)]
pub struct Row {
    case_id: String,
    judge: String,
    label: Option<Record>,
    fault: Option<String>,
    raw_reply: Option<String>,
}

pub fn print_prompt() -> Result<Done> {
    print(DEFAULT_PROMPT).map(|()| Done::All)
}

/// Runs the judges with progress on standard error.
pub fn ask(judging: &Judging, settings: &Settings) -> Result<(Summary, Vec<Row>)> {
    let mut rows = Vec::new();
    let summary = judging.run(
        settings,
        &interrupt::cancel_on_signal()?,
        |run, judge, outcome, progress| {
            let (label, fault, raw_reply) = match outcome {
                Ok(Answer::Label(record)) => (Some(record), None, None),
                Ok(Answer::NoVote { fault, raw_reply }) => {
                    (None, Some(format!("no vote: {fault}")), Some(raw_reply))
                }
                Err(why) => (None, Some(format!("failed: {why}")), None),
            };
            let row = Row {
                case_id: run.info.case_id.clone(),
                judge: judge.name.clone(),
                label,
                fault,
                raw_reply,
            };
            note(format_args!(
                "[{progress}] {} by {}: {}",
                row.case_id,
                row.judge,
                row.result()
            ));
            rows.push(row);
        },
    )?;
    note(&summary);
    rows.sort_by(|a, b| (&a.case_id, &a.judge).cmp(&(&b.case_id, &b.judge)));
    Ok((summary, rows))
}

impl Row {
    fn result(&self) -> String {
        self.label.as_ref().map_or_else(
            || self.fault.clone().unwrap_or_default(),
            |record| record.label.to_string(),
        )
    }
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    args.model.set_panel(&mut session.settings);
    let judging = Judging::new(&session.settings, session.runs()).map_err(wrong_call)?;
    if args.dry_run {
        model::print_estimate(&session, &judging.estimate(&session.settings)?)?;
        return Ok(session.inputs);
    }
    let (summary, rows) = ask(&judging, &session.settings)?;
    if session.json {
        let mut document = serde_json::json!(summary);
        document["results"] = serde_json::json!(rows);
        print_json(&document)?;
    } else if !rows.is_empty() {
        let cells = |row: &Row| vec![row.case_id.clone(), row.judge.clone(), row.result()];
        print(rows::table(
            &["RUN", "JUDGE", "LABEL"],
            rows.iter().map(cells),
        ))?;
    }
    Ok(session.inputs.max(Done::unless(
        !summary.account.is_complete() || summary.no_vote > 0,
    )))
}
