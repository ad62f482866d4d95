//! Hands replays to `harbor run`, and so to any of Harbor's back ends, and imports the verdicts.

mod calls;
mod folder;
mod launch;
mod trial;

use super::{Cancel, Report, Stop, Task};
use crate::trajectory::Trajectory;
use anyhow::{Context, Result, anyhow, ensure};
use folder::JobFolder;
use launch::Harbor;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    thread,
    time::Duration,
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone)]
pub struct HarborEngine {
    /// Harbor's `--env`, such as `docker` or `daytona`.
    pub environment: String,
    pub concurrency: usize,
    /// Passed to `harbor run` after our own.
    pub extra_arguments: Vec<String>,
    /// Tasks may use the host's files, privileges and variables.
    pub allow_host: bool,
}

#[derive(Debug, Clone)]
pub struct HarborJob {
    pub trajectory: Arc<Trajectory>,
    pub task: Task,
    pub stop: Stop,
}

impl HarborEngine {
    /// Reports each job once, by its index: an error if it was refused or Harbor never ran it.
    /// After a cancellation or an error of the whole run, the remaining jobs are not reported.
    pub fn run(
        &self,
        jobs: &[HarborJob],
        on_report: &(dyn Fn(usize, Result<Report>) + Sync),
        cancel: &Cancel,
    ) -> Result<()> {
        let folder = JobFolder::new().context("cannot make a temporary folder for Harbor")?;
        // The notices of each job that is yet to be reported.
        let mut waiting = BTreeMap::new();
        for (index, job) in jobs.iter().enumerate() {
            let added = calls::compile(job, self.allow_host).and_then(|accepted| {
                folder.add(index, job.task.dir(), &accepted.calls)?;
                Ok(accepted.notices)
            });
            match added {
                Ok(notices) => drop(waiting.insert(index, notices)),
                Err(refusal) => on_report(index, Err(refusal)),
            }
        }
        if waiting.is_empty() || cancel.is_cancelled() {
            return Ok(());
        }
        folder.write_config(waiting.keys().copied())?;

        let accepted = waiting.len();
        let mut harbor = Harbor::start(self, &folder)?;
        let mut seen = BTreeSet::new();
        loop {
            let has_ended = harbor.has_ended();
            if cancel.is_cancelled() {
                return Ok(());
            }
            for path in folder.trials() {
                if !seen.contains(&path)
                    && let Some((index, report)) = trial::read(&path)
                {
                    seen.insert(path);
                    if let Some(notices) = waiting.remove(&index) {
                        on_report(index, Ok(Report { notices, ..report }));
                    }
                }
            }
            if has_ended {
                break;
            }
            thread::sleep(POLL_INTERVAL);
        }

        let complaint = harbor.last_words();
        ensure!(waiting.len() < accepted, "Harbor ran nothing: {complaint}");
        for index in waiting.into_keys() {
            let error = anyhow!("Harbor ended before this replay did: {complaint}");
            on_report(index, Err(error));
        }
        Ok(())
    }
}
