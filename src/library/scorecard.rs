//! The judges, the rules and the vote, each scored against people's labels.

use super::{Library, Run, RunKey};
use crate::{
    label::{Kind, Label, Record},
    stats::{
        Rate, agreement,
        sampling::Sample,
        score::{Pair, Score},
    },
    trajectory::{Address, text::count},
};
use rayon::prelude::*;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

pub const VOTE: &str = "vote";

/// Which of people's labels count as the truth.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Basis {
    /// A ruling, else the blind label, else the newest.
    #[default]
    All,
    Blind,
    Assisted,
}

/// A run that a person has labelled.
#[derive(Debug, Clone)]
pub struct Case {
    pub key: RunKey,
    pub run: Arc<Run>,
    /// By basis.
    truths: [Option<Label>; 3],
    /// Also under `NAME@VERSION`, for each version of a judge's prompt.
    pub answers: BTreeMap<String, Label>,
    disputed: bool,
    calls: Vec<Address>,
}

#[derive(Debug, Clone)]
pub struct Scorecard {
    pub cases: Vec<Case>,
    pub sample: Option<Arc<Sample>>,
    pub judges: Vec<String>,
    /// The judges, the vote, the rules, then each version of a judge that has several.
    pub raters: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Recommendation {
    pub judge: String,
    /// How often its whole label was right.
    pub right: Rate,
    pub on_disputed_runs: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    pub runs: usize,
    /// The runs that the first got wrong and the second right.
    pub fixed: Vec<String>,
    pub broken: Vec<String>,
    pub p: f64,
}

impl Basis {
    pub const ALL: [Basis; 3] = [Basis::All, Basis::Blind, Basis::Assisted];

    pub fn name(self) -> &'static str {
        ["all", "blind", "assisted"][self as usize]
    }
}

impl Case {
    pub fn truth(&self, basis: Basis) -> Option<&Label> {
        self.truths[basis as usize].as_ref()
    }

    fn distance(&self, from: &Label, to: &Label) -> Option<i64> {
        let position = |at| self.calls.binary_search(&at).ok().map(|index| index as i64);
        match (from.boundary()?, to.boundary()?) {
            (from, to) if from == to => Some(0),
            (from, to) => Some(position(to)? - position(from)?),
        }
    }
}

impl Scorecard {
    /// Quick, and reads no file. [`Scorecard::measure_distances`] does the rest.
    pub fn gather(library: &Library, keys: &[RunKey], sample: Option<Arc<Sample>>) -> Scorecard {
        let (mut cases, mut copies) = (Vec::new(), HashSet::new());
        let mut versions: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for &key in keys {
            let standing = library.standing(key);
            let (dossier, people) = (standing.dossier, &standing.dossier.people);
            let Some(truth) = standing.truth().filter(|_| copies.insert(standing.run.id)) else {
                continue;
            };
            let (ruling, blind) = (
                people.iter().rfind(|record| record.adjudicated),
                dossier.blind.last(),
            );
            let assisted = ruling
                .filter(|r| r.blind != Some(true))
                .or(people.iter().rfind(|r| r.blind != Some(true)));
            let truths = [Some(truth), blind, assisted].map(|record| Some(record?.label.clone()));
            let current = dossier.judges.iter().chain(standing.rules());
            let mut answers: BTreeMap<String, Label> = current
                .map(|r| (r.source.clone(), r.label.clone()))
                .collect();
            answers.extend(standing.vote().map(|vote| (VOTE.to_owned(), vote.label)));
            let is_judge = |record: &&Record| record.kind == Kind::Judge;
            for record in dossier
                .earlier
                .iter()
                .chain(&dossier.judges)
                .filter(is_judge)
            {
                let Some(version) = &record.rubric else {
                    continue;
                };
                let name = format!("{}@{version}", record.source);
                versions
                    .entry(record.source.clone())
                    .or_default()
                    .insert(name.clone());
                answers.insert(name, record.label.clone());
            }
            cases.push(Case {
                key,
                run: library.run(key).clone(),
                truths,
                answers,
                disputed: standing.disputed(),
                calls: Vec::new(),
            });
        }
        let judges = Vec::from_iter(library.panel.judges.iter().cloned());
        let versioned = versions
            .into_values()
            .filter(|versions| versions.len() > 1)
            .flatten();
        let raters = judges
            .iter()
            .cloned()
            .chain([VOTE, "rules"].map(str::to_owned))
            .chain(versioned)
            .collect();
        Scorecard {
            cases,
            sample,
            judges,
            raters,
        }
    }

    /// Distances count calls, so the runs where boundaries differ have to be read.
    pub fn measure_distances(&mut self) {
        self.cases.par_iter_mut().for_each(|case| {
            let labels = case.answers.values().chain(case.truths.iter().flatten());
            if case.calls.is_empty()
                && labels
                    .filter_map(Label::boundary)
                    .collect::<HashSet<_>>()
                    .len()
                    > 1
            {
                case.calls = case
                    .run
                    .load()
                    .map(|run| run.calls().map(|(at, _)| at).collect())
                    .unwrap_or_default();
            }
        });
    }

    /// The cases that both a person and the rater have labelled.
    pub fn pairs(&self, rater: &str, basis: Basis) -> Vec<(&Case, Pair<'_>)> {
        let labelled = || {
            self.cases
                .iter()
                .filter_map(|case| Some((case, case.truth(basis)?, case.answers.get(rater)?)))
        };
        let ids: HashSet<_> = labelled().map(|(case, ..)| case.run.id).collect();
        let weights = self
            .sample
            .as_ref()
            .map(|sample| sample.weights(|member| ids.contains(&member.trajectory_id)));
        let pairs = labelled().filter_map(|(case, human, rater)| {
            let weight = weights
                .as_ref()
                .map_or(Some(1.0), |weights| weights.get(&case.run.id).copied())?;
            Some((
                case,
                Pair {
                    human,
                    rater,
                    weight,
                    distance: case.distance(human, rater),
                },
            ))
        });
        pairs.collect()
    }

    pub fn score(&self, rater: &str, basis: Basis) -> Score {
        Score::of(
            &self
                .pairs(rater, basis)
                .into_iter()
                .map(|(_, pair)| pair)
                .collect::<Vec<_>>(),
        )
    }

    pub fn labelled(&self, basis: Basis) -> usize {
        self.cases
            .iter()
            .filter(|case| case.truth(basis).is_some())
            .count()
    }

    /// Krippendorff's alpha among the judges and the person, on the meaning.
    pub fn alpha(&self) -> Option<f64> {
        let unit = |case: &Case| {
            let judged = self
                .judges
                .iter()
                .filter_map(|judge| case.answers.get(judge));
            judged
                .chain(case.truth(Basis::All))
                .map(Label::meaning)
                .collect()
        };
        agreement::alpha(&self.cases.iter().map(unit).collect::<Vec<_>>())
    }

    /// A tie-breaker only matters where judges disagree, so those runs decide, if there are any.
    /// Going by the interval's low end keeps a judge with few answers from winning by luck.
    pub fn tie_breaker(&self) -> Option<Recommendation> {
        let on_disputed_runs = self.cases.iter().any(|case| case.disputed);
        let recommend = |judge: &String| {
            let pairs = self
                .pairs(judge, Basis::All)
                .into_iter()
                .filter(|(case, _)| case.disputed == on_disputed_runs);
            let right = |p: &Pair| {
                (p.human.typed_boundary(), p.human.meaning())
                    == (p.rater.typed_boundary(), p.rater.meaning())
            };
            Recommendation {
                judge: judge.clone(),
                right: Rate::weighted(pairs.map(|(_, p)| (right(&p), p.weight))),
                on_disputed_runs,
            }
        };
        let candidates = self
            .judges
            .iter()
            .rev()
            .map(recommend)
            .filter(|candidate| candidate.right.n > 0);
        candidates.max_by(|a, b| {
            a.right
                .low
                .unwrap_or(0.0)
                .total_cmp(&b.right.low.unwrap_or(0.0))
        })
    }

    /// On the runs that both have labelled.
    pub fn compare<T: PartialEq>(
        &self,
        first: &str,
        second: &str,
        aspect: fn(&Label) -> T,
    ) -> Comparison {
        let mut comparison = Comparison {
            runs: 0,
            fixed: Vec::new(),
            broken: Vec::new(),
            p: 1.0,
        };
        for (case, pair) in self.pairs(first, Basis::All) {
            let Some(other) = case.answers.get(second) else {
                continue;
            };
            comparison.runs += 1;
            match [pair.rater, other].map(|label| aspect(label) == aspect(pair.human)) {
                [false, true] => comparison.fixed.push(case.run.info.case_id.clone()),
                [true, false] => comparison.broken.push(case.run.info.case_id.clone()),
                _ => {}
            }
        }
        Comparison {
            p: agreement::mcnemar(comparison.fixed.len(), comparison.broken.len()),
            ..comparison
        }
    }

    /// What the figures rest on. It goes wherever they do.
    pub fn grounds(&self) -> String {
        let [all, blind, _] = Basis::ALL.map(|basis| self.labelled(basis));
        match &self.sample {
            Some(sample) => format!(
                "{} ({blind} blind) of the sample {}, weighted by inclusion probability",
                count(all, "labelled run"),
                sample.name
            ),
            None => format!(
                "{} ({blind} blind): no estimate for the rest. For one, use --in-sample; `trajlens sample` draws a sample",
                count(all, "hand-picked run")
            ),
        }
    }
}
