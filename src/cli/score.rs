//! `trajlens score`.

use super::{
    Done, Session, WrongCall,
    args::Paths,
    count, interrupt,
    model::{self, ModelArgs},
    note,
    output::PageArgs,
    print, wrong_call,
};
use crate::{
    export::{self, atomic, json, sheet::Format, verification},
    judge::verifier::DEFAULT_CRITERIA,
    library::{
        asking,
        scoring::{Choices, Job, Scoring},
        verification::Field,
    },
    stats::grade::Recipe,
    store::Store,
};
use anyhow::{Result, bail};
use std::{num::NonZeroUsize, path::PathBuf};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Your own criteria, as lines of: name = "question"
    #[arg(long, value_name = "FILE")]
    criteria: Option<PathBuf>,
    /// Only these of the criteria
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    criterion: Vec<String>,
    /// How often each criterion is graded [default: 1]
    #[arg(short = 'k', long, value_name = "K")]
    repeats: Option<NonZeroUsize>,
    /// How many of the likeliest tokens count [default: 20]
    #[arg(short = 'g', long, value_name = "G")]
    top_logprobs: Option<NonZeroUsize>,
    /// Show two runs of a task in each prompt, in both orders
    #[arg(long)]
    paired: bool,
    /// Only a seeded sample of this many (passing, failing) pairs
    #[arg(long, value_name = "N")]
    pairs: Option<NonZeroUsize>,
    #[arg(long, default_value = "0", requires = "pairs")]
    seed: u64,
    /// Also score each run as far as up to 12 of its calls, for the progress curve
    #[arg(long)]
    curve: bool,
    /// Ask nothing: work the figures out from the stored replies of the last verifier, or of this one
    #[arg(long, value_name = "VERIFIER", num_args = 0..=1, require_equals = true, conflicts_with_all = ["base_url", "criteria", "curve", "dry_run"])]
    stored: Option<Option<String>>,
    /// Write each task's top run to this .jsonl or .csv file
    #[arg(long, value_name = "FILE")]
    picks: Option<PathBuf>,
    /// Say what would be sent and what it would cost, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the built-in criteria, as a start for your own
    #[arg(long)]
    pub print_criteria: bool,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn print_criteria() -> Result<Done> {
    print(DEFAULT_CRITERIA).map(|()| Done::All)
}

impl Args {
    fn choices(&self, configured: &Choices) -> Choices {
        Choices {
            criteria: self.criteria.clone().or(configured.criteria.clone()),
            repeats: self.repeats.or(configured.repeats),
            top_logprobs: self.top_logprobs.or(configured.top_logprobs),
            paired: self.paired || configured.paired,
            only: self.criterion.clone(),
        }
    }

    fn jobs(&self, session: &Session, field: &Field) -> Result<Vec<Job>> {
        let paired = session.settings.score.paired;
        let pairs = field.contests.iter().map(|contest| {
            [contest.passing, contest.failing].map(|position| field.entrants[position].run.clone())
        });
        let runs = if self.pairs.is_some() {
            pairs.clone().flatten().collect()
        } else {
            session.runs()
        };
        let mut jobs = match self.pairs {
            Some(_) if paired => pairs
                .flat_map(|[passing, failing]| Job::both_orders(&passing, &failing))
                .collect(),
            _ => Job::all(runs.clone(), paired),
        };
        for run in asking::distinct(runs).iter().filter(|_| self.curve) {
            jobs.extend(Job::curve(run)?);
        }
        Ok(jobs)
    }

    fn stored_recipe(&self, store: &Store, verifier: Option<&String>) -> Result<Recipe> {
        let mut recipes = store.recipes()?;
        let known = Vec::from_iter(
            recipes
                .iter()
                .map(|recipe| recipe.verifier.clone())
                .collect::<std::collections::BTreeSet<_>>(),
        );
        recipes.retain(|recipe| {
            verifier.is_none_or(|name| *name == recipe.verifier) && (recipe.paired || !self.paired)
        });
        match recipes.pop() {
            Some(recipe) => Ok(self
                .choices(&Choices::default())
                .within(recipe)
                .map_err(wrong_call)?),
            None if known.is_empty() => bail!(WrongCall(
                "no scores are stored; ask a model first, with --base-url URL --model NAME".into()
            )),
            None => bail!(WrongCall(format!(
                "no such scores are stored; there are some by {}",
                known.join(", ")
            ))),
        }
    }
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    args.page.check(&session)?;
    args.picks
        .iter()
        .try_for_each(|path| export::refuse_inputs(path, &session.library, &session.settings.db))?;
    let (mut field, mut done) = (
        Field::gather(&session.library, &session.selected),
        session.inputs,
    );
    args.pairs
        .into_iter()
        .for_each(|pairs| field.sample(pairs.get(), args.seed));
    let store = Store::open(&session.settings.db)?;
    let recipe = match &args.stored {
        Some(verifier) => args.stored_recipe(&store, verifier.as_ref())?,
        None => {
            session.settings.score = args.choices(&session.settings.score);
            let verifier = args.model.choose(
                "verifier",
                session.settings.verifier.clone(),
                &mut session.settings,
            )?;
            let scoring = Scoring::new(&session.settings, &verifier, args.jobs(&session, &field)?)
                .map_err(wrong_call)?;
            if args.dry_run {
                note(format_args!(
                    "{} in {}",
                    count(field.contests.len(), "(passing, failing) pair"),
                    count(field.contested_tasks(), "task")
                ));
                return model::print_estimate(&session, &scoring.estimate(&session.settings)?)
                    .map(|()| done);
            }
            let account = scoring.run(
                &session.settings,
                &interrupt::cancel_on_signal()?,
                |job, result, progress| {
                    note(format_args!(
                        "[{progress}] {job}{}",
                        result
                            .err()
                            .map(|why| format!(": failed: {why}"))
                            .unwrap_or_default()
                    ));
                },
            )?;
            note(account.summary(&format!(
                "{} answered",
                scoring.jobs.len() - account.failed - account.not_reached
            )));
            if scoring.jobs.is_empty() {
                note(
                    "there is nothing to score; --paired needs two runs of a task, and --pairs a passing and a failing one",
                );
            }
            done = done.max(Done::unless(
                !account.is_complete() || scoring.jobs.is_empty(),
            ));
            scoring.recipe
        }
    };
    field.read(&store, &recipe)?;
    if let Some(path) = &args.picks {
        let picks = verification::picks(&field);
        let lines = || {
            picks
                .iter()
                .map(json::to_line)
                .collect::<Result<Vec<_>, _>>()
                .map(|lines| lines.concat())
        };
        atomic::write(
            path,
            &if Format::for_file(path) == Format::Csv {
                verification::as_csv(&picks)?
            } else {
                lines()?
            },
        )?;
        note(format_args!(
            "wrote {} to {}",
            count(picks.len(), "pick"),
            path.display()
        ));
    }
    field
        .cautions()
        .into_iter()
        .filter(|_| session.json)
        .for_each(|caution| note(format_args!("warning: {caution}")));
    args.page.deliver(&session, |format, width| {
        verification::render(&field, &recipe, format, width)
    })?;
    let ungraded = field
        .entrants
        .iter()
        .any(|entrant| !entrant.readings.is_empty() && entrant.scores.best().is_none());
    Ok(done.max(Done::unless(ungraded)))
}
