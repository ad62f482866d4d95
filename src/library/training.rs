//! Which runs become training data, and why the others do not.

use super::{Library, Run, RunKey, Settings, Standing, replaying};
use crate::store::EXCLUDE;
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::{Arc, LazyLock},
};

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// Runs that a teacher continued, learning from the teacher's turns
    #[default]
    Scvd,
    /// Whole runs, learning from every turn: the baseline
    Ftd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dropped {
    NotContinued,
    Continued,
    Failed,
    Ungraded,
    Gated,
    Excluded,
    Copy,
    Unmatched,
    Empty,
}

#[derive(Default)]
pub struct Selection {
    pub kept: Vec<Arc<Run>>,
    pub dropped: BTreeMap<Dropped, Vec<Arc<Run>>>,
}

impl Dropped {
    /// Its name in JSON, and in words.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Dropped::NotContinued => (
                "not_continued",
                "no teacher continued them; `trajlens continue` does, and --method ftd takes whole runs",
            ),
            Dropped::Continued => (
                "continued",
                "a teacher continued them, so they are no baseline",
            ),
            Dropped::Failed => ("failed", "they do not pass"),
            Dropped::Ungraded => ("ungraded", "they have no reward"),
            Dropped::Gated => (
                "gated",
                "they had a gate, which the student will not have; --include-gated keeps them",
            ),
            Dropped::Excluded => ("excluded", "a reviewer excluded them"),
            Dropped::Copy => ("copy", "they are copies of other runs"),
            Dropped::Unmatched => ("unmatched", "the other set does not have their tasks"),
            Dropped::Empty => ("empty", "they have no turn to learn from"),
        }
    }
}

fn unfit(standing: &Standing, include_gated: bool) -> Option<Dropped> {
    let is_gated = standing
        .run
        .hand_over
        .as_ref()
        .is_some_and(|hand_over| hand_over.gate.is_some());
    match standing.passed() {
        None => Some(Dropped::Ungraded),
        Some(false) => Some(Dropped::Failed),
        _ if standing.dossier.tags.contains(EXCLUDE) => Some(Dropped::Excluded),
        _ => (is_gated && !include_gated).then_some(Dropped::Gated),
    }
}

/// The tasks that another set has fit runs of. Where it holds both kinds of run, the other method's count.
pub fn tasks_of(library: &Library, besides: Method, include_gated: bool) -> BTreeSet<String> {
    let is_other_kind =
        |key: &RunKey| library.run(*key).hand_over.is_some() == (besides == Method::Ftd);
    let has_other_kind = library.keys().any(|key| is_other_kind(&key));
    let keys = library
        .keys()
        .filter(|key| !has_other_kind || is_other_kind(key));
    keys.filter(|&key| unfit(&library.standing(key), include_gated).is_none())
        .map(|key| library.run(key).task().to_owned())
        .collect()
}

pub fn select(
    library: &Library,
    keys: &[RunKey],
    method: Method,
    include_gated: bool,
    tasks: Option<&BTreeSet<String>>,
) -> Selection {
    let (mut selection, mut distinct) = (Selection::default(), HashSet::new());
    for &key in keys {
        let run = library.run(key);
        let reason = match (method, &run.hand_over) {
            (Method::Scvd, None) => Some(Dropped::NotContinued),
            (Method::Ftd, Some(_)) => Some(Dropped::Continued),
            _ => unfit(&library.standing(key), include_gated),
        };
        let reason = reason.or_else(|| {
            tasks
                .filter(|tasks| !tasks.contains(run.task()))
                .map(|_| Dropped::Unmatched)
        });
        match reason.or_else(|| (!distinct.insert(run.id)).then_some(Dropped::Copy)) {
            Some(reason) => selection
                .dropped
                .entry(reason)
                .or_default()
                .push(run.clone()),
            None => selection.kept.push(run.clone()),
        }
    }
    selection
}

/// Benchmarks mark their files so that they can be kept out of training sets.
pub fn has_canary(text: &str) -> bool {
    static CANARY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i-u)canary[ -~]{0,20}(?:GUID|[0-9a-f]{8}-[0-9a-f]{4}-)|NEVER APPEAR IN TRAINING",
        )
        .expect("a valid pattern")
    });
    CANARY.is_match(text)
}

/// Harbor takes the canary off the instruction, so the run itself seldom shows it.
pub fn task_has_canary(run: &Run, settings: &Settings) -> bool {
    replaying::find_task(run, settings)
        .is_ok_and(|task| task.marked_texts().any(|text| has_canary(&text)))
}
