//! `trajlens judge`.

use super::{Done, Session, WrongCall, args::Paths, interrupt, note, print, print_json};
use crate::{
    export::rows,
    judge::{Answer, DEFAULT_PROMPT, Setup},
    label::Record,
    library::{
        Settings,
        judging::{Judging, Outcome, Summary},
    },
    llm::Protocol,
    store::Store,
};
use anyhow::Result;
use serde::Serialize;
use std::{num::NonZeroUsize, path::PathBuf};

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

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The judge (or [judge.NAME] tables in config.toml)")]
pub struct ModelArgs {
    /// Use this one endpoint instead of the panel in the config
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    #[arg(long, value_name = "NAME", requires = "base_url")]
    model: Option<String>,
    /// What to call this judge [default: the model's name]
    #[arg(long, requires = "base_url")]
    name: Option<String>,
    /// [default: anthropic if the URL says so, else openai]
    #[arg(long, requires = "base_url")]
    protocol: Option<Protocol>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "VARIABLE", requires = "base_url")]
    api_key_env: Option<String>,
    /// Dollars a million tokens
    #[arg(long, value_name = "USD", requires_all = ["base_url", "output_price"])]
    input_price: Option<f64>,
    #[arg(long, value_name = "USD", requires = "input_price")]
    output_price: Option<f64>,
    /// Use this prompt instead of the built-in one
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,
    /// Longer runs are shortened [default: 128000]
    #[arg(long, value_name = "N")]
    context_tokens: Option<usize>,
    /// [default: 8192]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<usize>,
    /// How long to wait for one reply [default: 300]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Stop before spending more than this
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
    /// How many requests are under way at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
}

#[derive(Serialize)]
pub struct Row {
    case_id: String,
    judge: String,
    label: Option<Record>,
    fault: Option<String>,
    raw_reply: Option<String>,
}

impl ModelArgs {
    pub fn apply(&self, settings: &mut Settings) {
        if let (Some(base_url), Some(model)) = (&self.base_url, &self.model) {
            let mut setup = Setup::default();
            let endpoint = &mut setup.endpoint;
            (endpoint.base_url, endpoint.model) = (base_url.clone(), model.clone());
            (endpoint.protocol, endpoint.api_key_env) = (self.protocol, self.api_key_env.clone());
            (endpoint.input_price, endpoint.output_price) = (self.input_price, self.output_price);
            settings.panel = [(self.name.clone().unwrap_or_else(|| model.clone()), setup)].into();
        }
        for Setup { prompt, endpoint } in settings.panel.values_mut() {
            *prompt = self.prompt.clone().or(prompt.take());
            endpoint.context_tokens = self.context_tokens.unwrap_or(endpoint.context_tokens);
            endpoint.max_output_tokens =
                self.max_output_tokens.unwrap_or(endpoint.max_output_tokens);
            endpoint.timeout_seconds = self.timeout.unwrap_or(endpoint.timeout_seconds);
        }
        settings.budget = self.budget.or(settings.budget);
    }

    pub fn judging(
        &self,
        session: &Session,
        keys: impl Iterator<Item = crate::library::RunKey>,
    ) -> Result<Judging> {
        let runs = keys.map(|key| session.library.run(key).clone());
        let mut judging = Judging::new(&session.settings, runs)
            .map_err(|error| WrongCall(format!("{error:#}")))?;
        judging.workers = self.jobs.get();
        Ok(judging)
    }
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
                Outcome::Answered(Answer::Label(record)) => (Some(record), None, None),
                Outcome::Answered(Answer::NoVote { fault, raw_reply }) => {
                    (None, Some(format!("no vote: {fault}")), Some(raw_reply))
                }
                Outcome::Failed(why) => (None, Some(format!("failed: {why}")), None),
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
    args.model.apply(&mut session.settings);
    let judging = args
        .model
        .judging(&session, session.selected.iter().copied())?;
    if args.dry_run {
        let estimate = judging.estimate(&Store::open(&session.settings.db)?)?;
        if session.json {
            print_json(&estimate)?
        } else {
            print(format!("{estimate}\n"))?
        }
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
    Ok(session
        .inputs
        .max(Done::unless(!summary.is_complete() || summary.no_vote > 0)))
}
