//! From an open run to its task, its plan and its stored verdicts.

pub mod bulk;

use super::{Run, Settings};
use crate::{
    replay::{self, Plan, Stop, Task},
    store::{Dossier, Store},
    trajectory::{Action, Address, Trajectory},
};
use anyhow::Result;
use std::{collections::HashMap, path::PathBuf};

pub fn find_task(run: &Run, settings: &Settings) -> Result<Task> {
    let reference = run.source.task_ref(&run.info);
    Task::find(&reference, &run.source.path, &settings.task_folders)
}

/// Fails, with nothing started, when the run cannot be replayed.
pub fn plan(run: &Run, trajectory: &Trajectory, stop: Stop, settings: &Settings) -> Result<Plan> {
    Plan::new(
        trajectory,
        find_task(run, settings)?,
        stop,
        &settings.replay,
    )
}

/// For the files changed either side of `split`. If the rest of the run cannot be replayed, the
/// plan ends at the split, and the note says why.
pub fn plan_changes(
    run: &Run,
    trajectory: &Trajectory,
    split: Address,
    settings: &Settings,
) -> Result<(Plan, Option<String>)> {
    match plan(run, trajectory, Stop::End, settings) {
        Ok(whole) => Ok((whole, None)),
        Err(why) => Ok((
            plan(run, trajectory, Stop::At(split), settings)?,
            Some(format!("nothing after {split} is shown: {why:#}")),
        )),
    }
}

/// The last call is always graded, in case a change went unnoticed.
pub fn timeline(trajectory: &Trajectory) -> Vec<Stop> {
    let mut calls = replay::changing_calls(trajectory);
    calls.extend(
        trajectory
            .calls()
            .filter(|(_, call)| call.action != Action::Done)
            .map(|(at, _)| at)
            .last(),
    );
    calls.dedup();
    calls.into_iter().map(Stop::At).collect()
}

/// What a verdict is stored under: the task's content and, if the run relies on any, the tool mappings.
pub fn digest(task: &Task, trajectory: &Trajectory, settings: &Settings) -> String {
    let is_mapped = trajectory
        .calls()
        .any(|(_, call)| settings.replay.tools.contains_key(&call.tool));
    if is_mapped {
        with_mappings(task.digest(), settings)
    } else {
        task.digest().to_owned()
    }
}

fn with_mappings(digest: &str, settings: &Settings) -> String {
    format!(
        "{digest}+{:016x}",
        xxhash_rust::xxh3::xxh3_64(format!("{:?}", settings.replay.tools).as_bytes())
    )
}

/// What the store holds on a run, without the verdicts of an earlier version of its task.
pub fn current_dossier(run: &Run, store: &Store, settings: &Settings) -> Result<Dossier> {
    let mut dossier = store.dossier(run.id)?;
    TaskDigests::new(settings).drop_outdated(run, &mut dossier);
    Ok(dossier)
}

/// The present content hash of each task, worked out once a job.
pub struct TaskDigests<'a> {
    settings: &'a Settings,
    known: HashMap<(Option<PathBuf>, Option<String>), Option<String>>,
}

impl<'a> TaskDigests<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let known = HashMap::new();
        TaskDigests { settings, known }
    }

    /// Hides the verdicts that an earlier version of the task gave.
    pub fn drop_outdated(&mut self, run: &Run, dossier: &mut Dossier) {
        if dossier.replays.is_empty() {
            return;
        }
        let job = run.source.path.parent().map(PathBuf::from);
        let find = || Some(find_task(run, self.settings).ok()?.digest().to_owned());
        let current = self
            .known
            .entry((job, run.info.task_name.clone()))
            .or_insert_with(find);
        if let Some(current) = current {
            let mapped = with_mappings(current, self.settings);
            (dossier.replays).retain(|replay| {
                replay
                    .task_digest
                    .as_ref()
                    .is_none_or(|d| d == current || *d == mapped)
            });
        }
    }
}
