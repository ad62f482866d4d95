//! Whether a verifier is any good: its stored scores against the recorded rewards.

use super::{Library, Run, RunKey};
use crate::{
    stats::{
        grade::{Reading, Recipe, Scores},
        ranking::{self, BestOfN, Pairwise},
    },
    store::Store,
};
use anyhow::Result;
use serde::Serialize;
use std::{cmp::Ordering, collections::HashSet, ops::Range, sync::Arc};
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Debug, Clone)]
pub struct Entrant {
    pub key: RunKey,
    pub run: Arc<Run>,
    pub passed: Option<bool>,
    pub readings: Vec<Reading>,
    pub scores: Scores,
}

/// A passing and a failing run of one task, by position.
#[derive(Debug, Clone, Copy)]
pub struct Contest {
    pub task: usize,
    pub passing: usize,
    pub failing: usize,
}

/// The runs to be ranked, task by task.
#[derive(Debug, Clone)]
pub struct Field {
    pub entrants: Vec<Entrant>,
    pub tasks: Vec<Range<usize>>,
    pub contests: Vec<Contest>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Continuous,
    Discrete,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Both<T> {
    pub continuous: T,
    pub discrete: T,
}

impl Kind {
    pub const BOTH: [Kind; 2] = [Kind::Continuous, Kind::Discrete];

    pub fn name(self) -> &'static str {
        ["continuous", "discrete"][self as usize]
    }

    pub fn of(self, scores: Scores) -> Option<f64> {
        [scores.continuous, scores.discrete][self as usize]
    }
}

impl<T> Both<T> {
    pub fn by(of: impl Fn(Kind) -> T) -> Self {
        Both {
            continuous: of(Kind::Continuous),
            discrete: of(Kind::Discrete),
        }
    }
}

impl Entrant {
    /// How far the score is from the reward.
    pub fn surprise(&self) -> Option<f64> {
        Some((self.scores.best()? - f64::from(self.passed?)).abs())
    }
}

impl Field {
    /// Quick, and reads nothing. Runs that blind review hides are left out.
    pub fn gather(library: &Library, keys: &[RunKey]) -> Field {
        let mut distinct = HashSet::new();
        let is_entrant = |key: &&RunKey| {
            !library.standing(**key).hidden
                && distinct.insert((library.run(**key).id, &library.run(**key).info.case_id))
        };
        let entrant = |&key: &RunKey| Entrant {
            key,
            run: library.run(key).clone(),
            passed: library.standing(key).passed(),
            readings: Vec::new(),
            scores: Scores::default(),
        };
        let mut entrants: Vec<Entrant> = keys.iter().filter(is_entrant).map(entrant).collect();
        entrants.sort_by(|a, b| (a.run.task(), a.run.id).cmp(&(b.run.task(), b.run.id)));
        let (mut tasks, mut contests): (Vec<Range<usize>>, _) = (Vec::new(), Vec::new());
        for (task, runs) in entrants
            .chunk_by(|a, b| a.run.task() == b.run.task())
            .enumerate()
        {
            let start = tasks.last().map_or(0, |before| before.end);
            let that = |passed| {
                (start..)
                    .zip(runs)
                    .filter(move |(_, run)| run.passed == Some(passed))
                    .map(|(position, _)| position)
            };
            contests.extend(that(true).flat_map(|passing| {
                that(false).map(move |failing| Contest {
                    task,
                    passing,
                    failing,
                })
            }));
            tasks.push(start..start + runs.len());
        }
        Field {
            entrants,
            tasks,
            contests,
        }
    }

    /// A larger sample with the same seed holds the smaller one.
    pub fn sample(&mut self, pairs: usize, seed: u64) {
        let id = |position: usize| self.entrants[position].run.id.0.to_le_bytes();
        self.contests.sort_by_cached_key(|contest| {
            xxh3_64_with_seed(
                [id(contest.passing), id(contest.failing)].as_flattened(),
                seed,
            )
        });
        self.contests.truncate(pairs);
    }

    pub fn read(&mut self, store: &Store, recipe: &Recipe) -> Result<()> {
        let stored = store.readings(recipe, self.entrants.iter().map(|entrant| entrant.run.id))?;
        for entrant in &mut self.entrants {
            entrant.readings = stored[&entrant.run.id]
                .iter()
                .filter(|reading| recipe.takes(reading))
                .cloned()
                .collect();
            entrant.scores = recipe.scores(&entrant.readings, None);
        }
        Ok(())
    }

    pub fn contested_tasks(&self) -> usize {
        self.contests
            .iter()
            .map(|contest| contest.task)
            .collect::<HashSet<_>>()
            .len()
    }

    /// The contests in which both runs have a score, with how the passing run's compares.
    pub fn results(&self, recipe: &Recipe, kind: Kind) -> Vec<(Contest, Ordering)> {
        let score = |own: usize, other: usize| {
            kind.of(recipe.scores(
                &self.entrants[own].readings,
                Some(self.entrants[other].run.id),
            ))
        };
        let result = |&contest: &Contest| {
            Some((
                contest,
                ranking::compare(
                    score(contest.passing, contest.failing)?,
                    score(contest.failing, contest.passing)?,
                ),
            ))
        };
        self.contests.iter().filter_map(result).collect()
    }

    pub fn pairwise(&self, recipe: &Recipe) -> Both<Pairwise> {
        Both::by(|kind| {
            ranking::pairwise(
                self.results(recipe, kind)
                    .into_iter()
                    .map(|(contest, order)| (contest.task, order)),
            )
        })
    }

    /// The tasks whose every run was put to the verifier. A pick among some would not be a pick of N.
    pub fn whole_tasks(&self) -> impl Iterator<Item = &[Entrant]> {
        let tasks = self.tasks.iter().map(|range| &self.entrants[range.clone()]);
        let was_asked = |entrant: &Entrant| !entrant.readings.is_empty();
        tasks.filter(move |runs| {
            runs.iter().any(was_asked)
                && runs
                    .iter()
                    .all(|entrant| was_asked(entrant) || entrant.run.steps == 0)
        })
    }

    pub fn best_of_n(&self, kind: Kind) -> BestOfN {
        // A run that was graded without logprobs must not lose for that.
        let is_comparable = |runs: &&[Entrant]| {
            runs.iter().all(|entrant| {
                kind.of(entrant.scores).is_some() == entrant.scores.discrete.is_some()
            })
        };
        let rewarded = |runs: &[Entrant]| {
            runs.iter()
                .filter_map(|entrant| Some((kind.of(entrant.scores), entrant.passed?)))
                .collect::<Vec<_>>()
        };
        let tasks: Vec<_> = self
            .whole_tasks()
            .filter(is_comparable)
            .map(rewarded)
            .filter(|runs| runs.iter().any(|(score, _)| score.is_some()))
            .collect();
        ranking::best_of_n(&tasks)
    }

    /// Each task's top run, with how many share its score and how many there were.
    pub fn picks(&self) -> Vec<(&Entrant, usize, usize)> {
        let picks = self.whole_tasks().map(|runs| {
            let leaders = ranking::leaders(runs.iter().map(|entrant| entrant.scores.best()));
            (&runs[leaders[0]], leaders.len(), runs.len())
        });
        picks
            .filter(|(pick, ..)| pick.scores.best().is_some())
            .collect()
    }

    /// The recipe over each smaller K, over each smaller G, and for each criterion alone.
    pub fn variants(&self, recipe: &Recipe) -> [Vec<(String, Recipe)>; 3] {
        let given = self
            .entrants
            .iter()
            .flat_map(|entrant| &entrant.readings)
            .map(|reading| reading.grade.top.len())
            .max()
            .unwrap_or(0);
        let up_to = |steps: &[usize], most: usize| {
            steps
                .iter()
                .copied()
                .filter(|&step| step < most)
                .chain((most > 0).then_some(most))
                .collect::<Vec<_>>()
        };
        [
            up_to(&[1, 2, 4, 8, 16, 32], recipe.repeats)
                .into_iter()
                .map(|repeats| {
                    (
                        repeats.to_string(),
                        Recipe {
                            repeats,
                            ..recipe.clone()
                        },
                    )
                })
                .collect(),
            up_to(&[1, 2, 5, 10, 20], recipe.top.min(given))
                .into_iter()
                .map(|top| {
                    (
                        top.to_string(),
                        Recipe {
                            top,
                            ..recipe.clone()
                        },
                    )
                })
                .collect(),
            recipe
                .criteria
                .iter()
                .map(|name| {
                    (
                        name.clone(),
                        Recipe {
                            criteria: vec![name.clone()],
                            ..recipe.clone()
                        },
                    )
                })
                .collect(),
        ]
    }

    /// What the figures lack, and why.
    pub fn cautions(&self) -> Vec<String> {
        let readings = || self.entrants.iter().flat_map(|entrant| &entrant.readings);
        let count =
            |holds: fn(&Reading) -> bool| readings().filter(|reading| holds(reading)).count();
        let counts = [
            (
                count(|reading| reading.grade.letter.is_none()),
                "have no grade, even on a second asking, and count for nothing",
            ),
            (
                count(|reading| reading.grade.letter.is_some() && reading.grade.top.is_empty()),
                "came without logprobs, and give the discrete score only",
            ),
            (
                count(|reading| {
                    !reading.grade.top.is_empty()
                        && reading.grade.distribution(usize::MAX).is_none()
                }),
                "have no letter among their logprobs, and give the discrete score only",
            ),
            (
                count(|reading| reading.shortened),
                "are of runs shortened to fit the model",
            ),
        ];
        let all = readings().count();
        counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, words)| format!("{count} of {all} replies {words}."))
            .collect()
    }
}
