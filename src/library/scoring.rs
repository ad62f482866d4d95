//! Has a verifier grade open runs.

use super::{
    Run, Settings,
    asking::{self, Account, Desk, Estimate, Question, Terms},
    batch::Progress,
    replaying,
};
use crate::{
    judge::{
        Setup,
        verifier::{self, Criterion, USUAL_LOGPROBS, Verifier},
    },
    llm::{Failure, Request},
    replay::{Cancel, Stop},
    stats::grade::{Reading, Recipe, Showing},
    store::Store,
    trajectory::{Address, Trajectory},
};
use anyhow::{Result, bail};
use serde::Deserialize;
use std::{collections::BTreeMap, fmt, num::NonZeroUsize, path::PathBuf, sync::Arc};

const USUAL_ANSWER_TOKENS: u64 = 400;
const MOST_CURVE_POINTS: usize = 12;

/// The config's `[score]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Choices {
    pub criteria: Option<PathBuf>,
    pub repeats: Option<NonZeroUsize>,
    pub top_logprobs: Option<NonZeroUsize>,
    pub paired: bool,
    /// All, when empty.
    #[serde(skip)]
    pub only: Vec<String>,
}

/// What one prompt shows.
#[derive(Debug, Clone)]
pub enum Job {
    Alone(Arc<Run>),
    Pair(Arc<Run>, Arc<Run>),
    Through(Arc<Run>, Address),
}

pub struct Scoring {
    verifier: Verifier,
    criteria: Vec<Criterion>,
    pub recipe: Recipe,
    pub jobs: Vec<Job>,
    terms: Terms,
}

impl fmt::Debug for Scoring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scoring({} jobs)", self.jobs.len())
    }
}

impl Choices {
    fn narrow(&self, known: Vec<String>) -> Result<Vec<String>> {
        if let Some(stranger) = self.only.iter().find(|name| !known.contains(name)) {
            bail!("there is no criterion {stranger}; use {}", known.join(", "));
        }
        Ok(known
            .into_iter()
            .filter(|name| self.only.is_empty() || self.only.contains(name))
            .collect())
    }

    /// A stored recipe, cut down to these choices.
    pub fn within(&self, stored: Recipe) -> Result<Recipe> {
        let repeats = self.repeats.map_or(stored.repeats, usize::from);
        anyhow::ensure!(
            repeats <= stored.repeats,
            "only {} repeats are stored; name the model to ask for more",
            stored.repeats
        );
        Ok(Recipe {
            criteria: self.narrow(stored.criteria)?,
            repeats,
            top: self.top_logprobs.map_or(stored.top, usize::from),
            ..stored
        })
    }
}

impl Job {
    pub fn both_orders(a: &Arc<Run>, b: &Arc<Run>) -> [Job; 2] {
        [
            Job::Pair(a.clone(), b.clone()),
            Job::Pair(b.clone(), a.clone()),
        ]
    }

    /// Each run alone or, if `paired`, beside each other run of its task.
    pub fn all(runs: Vec<Arc<Run>>, paired: bool) -> Vec<Job> {
        let runs = asking::distinct(runs);
        if !paired {
            return runs.into_iter().map(Job::Alone).collect();
        }
        let mut tasks: BTreeMap<&str, Vec<&Arc<Run>>> = BTreeMap::new();
        runs.iter()
            .for_each(|run| tasks.entry(run.task()).or_default().push(run));
        let pairs = tasks.values().flat_map(|runs| {
            (0..runs.len())
                .flat_map(move |second| (0..second).map(move |first| (runs[first], runs[second])))
        });
        pairs.flat_map(|(a, b)| Job::both_orders(a, b)).collect()
    }

    /// Evenly among the calls that change something, and always the last.
    pub fn curve(run: &Arc<Run>) -> Result<Vec<Job>> {
        let stops = replaying::timeline(&run.load()?);
        let count = stops.len().min(MOST_CURVE_POINTS);
        let chosen = (1..=count).map(|point| stops[point * stops.len() / count - 1]);
        Ok(chosen
            .filter_map(|stop| {
                if let Stop::At(at) = stop {
                    Some(Job::Through(run.clone(), at))
                } else {
                    None
                }
            })
            .collect())
    }

    pub fn shown(&self) -> Vec<(&Arc<Run>, Showing)> {
        match self {
            Job::Alone(run) => vec![(run, Showing::Alone)],
            Job::Pair(first, second) => vec![
                (first, Showing::Before(second.id)),
                (second, Showing::After(first.id)),
            ],
            Job::Through(run, at) => vec![(run, Showing::Through(*at))],
        }
    }

    fn load(&self) -> Result<Vec<Trajectory>> {
        match self {
            Job::Through(run, at) => Ok(vec![run.load()?.through(*at)]),
            _ => self
                .shown()
                .into_iter()
                .map(|(run, _)| run.load())
                .collect(),
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Job::Alone(run) => f.write_str(&run.info.case_id),
            Job::Pair(first, second) => {
                write!(f, "{}, then {}", first.info.case_id, second.info.case_id)
            }
            Job::Through(run, at) => write!(f, "{} to {at}", run.info.case_id),
        }
    }
}

impl Scoring {
    pub fn new(
        settings: &Settings,
        (name, setup): &(String, Setup),
        jobs: Vec<Job>,
    ) -> Result<Scoring> {
        let choices = &settings.score;
        let mut criteria = verifier::criteria(choices.criteria.as_deref())?;
        let mut recipe = Recipe {
            verifier: name.clone(),
            versions: BTreeMap::new(),
            criteria: choices.narrow(
                criteria
                    .iter()
                    .map(|criterion| criterion.name.clone())
                    .collect(),
            )?,
            repeats: choices.repeats.map_or(1, usize::from),
            top: choices.top_logprobs.map_or(USUAL_LOGPROBS, usize::from),
            paired: choices.paired,
        };
        criteria.retain(|criterion| recipe.criteria.contains(&criterion.name));
        let verifier = Verifier::new(name, setup, recipe.top)?;
        recipe.versions = criteria
            .iter()
            .map(|criterion| (criterion.name.clone(), verifier.version(criterion)))
            .collect();
        Ok(Scoring {
            terms: Terms::new(settings, [&verifier.client])?,
            verifier,
            criteria,
            recipe,
            jobs,
        })
    }

    fn question<'a>(&'a self, request: &'a Request) -> Question<'a> {
        Question {
            asker: &self.verifier.name,
            client: &self.verifier.client,
            request,
        }
    }

    /// A curve is for the eye, so its points are not repeated.
    fn rounds(&self, job: &Job) -> impl Iterator<Item = (&Criterion, usize)> {
        let repeats = if matches!(job, Job::Through(..)) {
            1
        } else {
            self.recipe.repeats
        };
        (0..repeats).flat_map(|repeat| {
            self.criteria
                .iter()
                .map(move |criterion| (criterion, repeat))
        })
    }

    pub fn estimate(&self, settings: &Settings) -> Result<Estimate> {
        Estimate::of(&self.jobs, settings, |job| {
            let runs = job.load()?;
            let exhibit = self.verifier.exhibit(&runs);
            let plan = |(criterion, repeat)| {
                self.terms.plan(
                    &self.question(&self.verifier.request(&exhibit, criterion, repeat)),
                    exhibit.shortened,
                    USUAL_ANSWER_TOKENS,
                )
            };
            Ok(self.rounds(job).map(plan).collect())
        })
    }

    pub fn run(
        &self,
        settings: &Settings,
        cancel: &Cancel,
        mut on_done: impl FnMut(&Job, Result<(), String>, Progress),
    ) -> Result<Account> {
        // Recorded with the first result, so that a mistyped model does not hide the scores of the last one.
        let recorded = std::sync::OnceLock::new();
        let score = |job: &Job, desk: &Desk| {
            self.score(job, desk)?;
            recorded
                .get_or_init(|| desk.store(|store| self.record_recipe(store)))
                .clone()
        };
        self.terms.run(
            &self.jobs,
            settings,
            cancel,
            score,
            |index, result, progress| on_done(&self.jobs[index], result, progress),
        )
    }

    /// A narrower scoring must not hide what a wider one paid for.
    fn record_recipe(&self, store: &mut Store) -> Result<()> {
        if store
            .recipes()?
            .last()
            .is_some_and(|last| last.covers(&self.recipe))
        {
            Ok(())
        } else {
            store.add_recipe(&self.recipe)
        }
    }

    /// One job's requests go one after another, so that each finds the last one's prefix cached.
    fn score(&self, job: &Job, desk: &Desk) -> Result<(), Failure> {
        let (runs, shown, mut readings) = (job.load()?, job.shown(), Vec::new());
        let exhibit = self.verifier.exhibit(&runs);
        for (criterion, repeat) in self.rounds(job) {
            let grading = self
                .verifier
                .grade(&exhibit, criterion, repeat, &|request| {
                    desk.ask(shown[0].0.id, &self.question(request))
                })?;
            for (&(run, showing), grade) in shown.iter().zip(grading.grades) {
                let reading = Reading {
                    criterion: criterion.name.clone(),
                    repeat,
                    showing,
                    grade,
                    shortened: grading.shortened,
                };
                readings.push((run.id, reading, grading.reasoning.clone()));
            }
        }
        desk.store(|store| store.add_readings(&self.recipe, &readings))
    }
}
