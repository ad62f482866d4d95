//! The diagnostics of a set of runs: the study's metrics, what they rest on, and what solving cost.

use super::{LabelSource, Library, Run, RunKey, Standing, replaying::bulk::kind_of_reason};
use crate::{
    label::{Meaning, Rule, Verdict},
    stats::{
        Facts, Rate,
        bootstrap::mean,
        diagnostics::{Metric, Observation, Pooling, pearson},
        sampling::Sample,
    },
};
use rayon::prelude::*;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    #[default]
    Model,
    Agent,
    Task,
    Job,
}

/// Why a run is missing from the figures that need a replay.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Unlabelled,
    NoCandidate,
    Unchecked,
    NotReplayed,
    Invalid(String),
    Untrusted,
}

#[derive(Debug, Clone)]
pub struct Case {
    pub key: RunKey,
    pub run: Arc<Run>,
    pub seen: Observation,
    pub source: Option<LabelSource>,
    pub gap: Option<Gap>,
    pub tags: BTreeSet<String>,
    pub rules: BTreeSet<Rule>,
}

/// The runs to report on. It borrows nothing, so that a worker can do the arithmetic.
#[derive(Debug, Clone)]
pub struct Study {
    pub cases: Vec<Case>,
    /// Second copies of a run, which are counted once.
    pub copies: Vec<RunKey>,
    /// Left out because blind review hides their results.
    pub hidden: usize,
    pub sample: Option<Arc<Sample>>,
    pub pass_at: f64,
}

pub struct Group<'a> {
    pub name: &'a str,
    pub cases: Vec<&'a Case>,
    pub rates: BTreeMap<Metric, Rate>,
    pub corrected: BTreeMap<Metric, Rate>,
}

/// Means over each task's passing runs, then over the tasks that every model solved.
#[derive(Serialize)]
pub struct Cost<'a> {
    pub model: &'a str,
    pub tasks: usize,
    pub turns: Option<f64>,
    pub tool_calls: Option<f64>,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub cost_usd: Option<f64>,
    #[serde(skip)]
    pub cases: Vec<&'a Case>,
}

impl Grouping {
    pub const ALL: [Grouping; 4] = [
        Grouping::Model,
        Grouping::Agent,
        Grouping::Task,
        Grouping::Job,
    ];

    pub fn name(self) -> &'static str {
        ["model", "agent", "task", "job"][self as usize]
    }

    fn of(self, run: &Run) -> &str {
        let name = match self {
            Grouping::Model => run.info.model.as_deref(),
            Grouping::Agent => run.info.agent.as_deref(),
            Grouping::Task => Some(run.task()),
            Grouping::Job => run.job(),
        };
        name.unwrap_or("(unknown)")
    }
}

impl Gap {
    pub fn reason(&self) -> String {
        match self {
            Gap::Unlabelled => "no label".into(),
            Gap::NoCandidate => "no candidate".into(),
            Gap::Unchecked => "not checked".into(),
            Gap::NotReplayed => "not replayed".into(),
            Gap::Invalid(why) => format!("invalid replay: {why}"),
            Gap::Untrusted => "untrusted verdict".into(),
        }
    }
}

/// Numbers names by their order, so that no figure depends on the order of the files.
fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut distinct = Vec::from_iter(names.collect::<HashSet<_>>());
    distinct.sort_unstable();
    distinct.into_iter().zip(0..).collect()
}

impl Case {
    fn new(key: RunKey, run: Arc<Run>, standing: &Standing, mut seen: Observation) -> Case {
        let (record, source) = standing.effective().unzip();
        let label = record.as_ref().map(|record| &record.label);
        seen.facts = label.map(|label| standing.facts_of(label));
        seen.judged = match source {
            Some(LabelSource::Human | LabelSource::Adjudicated) => standing
                .judged()
                .map(|(record, _)| standing.facts_of(&record.label)),
            _ => seen.facts,
        };
        let gap = match (
            seen.facts,
            label.and_then(|label| standing.replay_of(label)),
        ) {
            (None, _) => Some(Gap::Unlabelled),
            (
                Some(Facts {
                    meaning: Meaning::NoCandidate,
                    ..
                }),
                _,
            ) => Some(Gap::NoCandidate),
            (
                Some(Facts {
                    meaning: Meaning::Unchecked,
                    ..
                }),
                _,
            ) => Some(Gap::Unchecked),
            (
                Some(Facts {
                    candidate_passed: Some(_),
                    ..
                }),
                _,
            ) => None,
            (_, None) => Some(Gap::NotReplayed),
            (_, Some(replayed)) if replayed.verdict == Verdict::Invalid => Some(Gap::Invalid(
                kind_of_reason(replayed.reason.as_deref().unwrap_or("")),
            )),
            _ => Some(Gap::Untrusted),
        };
        let (tags, rules) = (
            standing.dossier.tags.clone(),
            standing.findings().map(|finding| finding.rule).collect(),
        );
        Case {
            key,
            run,
            seen,
            source,
            gap,
            tags,
            rules,
        }
    }
}

impl Study {
    /// Of the samples, the newest with a person's label among these runs corrects the figures.
    pub fn gather(library: &Library, keys: &[RunKey], samples: &[Arc<Sample>]) -> Study {
        let mut distinct = HashSet::new();
        let shown = keys.iter().filter(|&&key| !library.standing(key).hidden);
        let (kept, copies): (Vec<RunKey>, Vec<RunKey>) = shown.partition(|&&key| {
            distinct.insert((library.run(key).id, &library.run(key).info.case_id))
        });
        let runs = || kept.iter().map(|&key| &**library.run(key));
        let (tasks, models) = (
            numbered(runs().map(Run::task)),
            numbered(runs().map(|run| Grouping::Model.of(run))),
        );
        let labelled = kept
            .iter()
            .filter(|&&key| library.standing(key).truth().is_some());
        let labelled: HashSet<_> = labelled.map(|&key| library.run(key).id).collect();
        let weighed = samples.iter().rev().map(|sample| {
            (
                sample,
                sample.weights(|member| labelled.contains(&member.trajectory_id)),
            )
        });
        let (sample, weights) = weighed
            .into_iter()
            .find(|(_, weights)| !weights.is_empty())
            .unzip();
        let case = |&key: &RunKey| {
            let (run, standing) = (library.run(key), library.standing(key));
            let weight = weights.as_ref().and_then(|weights| weights.get(&run.id));
            let seen = Observation {
                task: tasks[run.task()],
                model: models[Grouping::Model.of(run)],
                passed: standing.passed(),
                audited: weight.and_then(|&weight| {
                    Some((standing.facts_of(&standing.truth()?.label), weight))
                }),
                ..Observation::default()
            };
            Case::new(key, run.clone(), &standing, seen)
        };
        Study {
            cases: kept.par_iter().map(case).collect(),
            hidden: keys.len() - kept.len() - copies.len(),
            copies,
            sample: sample.cloned(),
            pass_at: library.pass_at,
        }
    }

    fn group<'a>(&self, name: &'a str, cases: Vec<&'a Case>, pooling: Pooling) -> Group<'a> {
        let runs: Vec<Observation> = cases.iter().map(|case| case.seen).collect();
        let rates = Metric::ALL
            .par_iter()
            .map(|&metric| (metric, metric.rate(&runs, pooling)))
            .collect();
        let correctable = Metric::ALL
            .into_iter()
            .filter(|metric| metric.needs_labels() && self.sample.is_some());
        let corrected = correctable
            .filter_map(|metric| Some((metric, metric.corrected(&runs, pooling)?)))
            .collect();
        Group {
            name,
            cases,
            rates,
            corrected,
        }
    }

    pub fn overall(&self, pooling: Pooling) -> Group<'_> {
        self.group("all", self.cases.iter().collect(), pooling)
    }

    pub fn split(&self, by: Grouping) -> BTreeMap<&str, Vec<&Case>> {
        let mut split: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
        self.cases
            .iter()
            .for_each(|case| split.entry(by.of(&case.run)).or_default().push(case));
        split
    }

    pub fn groups(&self, by: Grouping, pooling: Pooling) -> Vec<Group<'_>> {
        Vec::from_iter(self.split(by))
            .into_par_iter()
            .map(|(name, cases)| self.group(name, cases, pooling))
            .collect()
    }

    /// Empty when no task was solved by every model.
    pub fn costs(&self) -> Vec<Cost<'_>> {
        let mut models = self.split(Grouping::Model);
        models
            .values_mut()
            .for_each(|cases| cases.retain(|case| case.seen.passed == Some(true)));
        let solved = models.values().map(|cases| {
            cases
                .iter()
                .map(|case| case.seen.task)
                .collect::<HashSet<_>>()
        });
        let common = solved.reduce(|a, b| &a & &b).unwrap_or_default();
        let costs = models
            .into_iter()
            .filter(|_| !common.is_empty())
            .map(|(model, mut cases)| {
                cases.retain(|case| common.contains(&case.seen.task));
                cases.sort_by_key(|case| case.seen.task);
                // A mean over other tasks than the other models' would not compare, so a gap leaves it unknown.
                let average = |of: fn(&Run) -> Option<f64>| {
                    let tasks = cases.chunk_by(|a, b| a.seen.task == b.seen.task);
                    mean(
                        tasks
                            .map(|runs| mean(runs.iter().filter_map(|case| of(&case.run))))
                            .collect::<Option<Vec<_>>>()?,
                    )
                };
                Cost {
                    model,
                    tasks: common.len(),
                    turns: average(|run| Some(run.turns as f64)),
                    tool_calls: average(|run| Some(run.working_calls as f64)),
                    input_tokens: average(|run| Some(run.usage.input_tokens? as f64)),
                    output_tokens: average(|run| Some(run.usage.output_tokens? as f64)),
                    cost_usd: average(|run| run.usage.cost_usd),
                    cases,
                }
            });
        costs.collect()
    }
}

impl Group<'_> {
    /// RSR, and final accuracy.
    pub fn repair_point(&self) -> Option<(f64, f64)> {
        self.rates[&Metric::Rsr]
            .value
            .zip(self.rates[&Metric::FinalAccuracy].value)
    }
}

pub fn repair_correlation(models: &[Group]) -> Option<f64> {
    pearson(
        &models
            .iter()
            .filter_map(Group::repair_point)
            .collect::<Vec<_>>(),
    )
}
