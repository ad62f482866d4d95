//! One row of the library: enough to list a run without holding its steps in memory.

use super::discover::{Found, discover};
use crate::{
    formats::{Recording, Source},
    store::Subject,
    trajectory::{RunInfo, Trajectory, TrajectoryId, Usage},
};
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::{path::PathBuf, sync::Arc};

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub source: Source,
    /// Its position among the runs of its source.
    pub part: usize,
    pub info: RunInfo,
    pub id: TrajectoryId,
    pub steps: usize,
    pub tool_calls: usize,
    pub usage: Usage,
    pub warnings: Vec<String>,
}

impl Run {
    fn new(source: &Source, part: usize, recording: Recording) -> Self {
        let Recording { info, trajectory } = recording;
        Run {
            source: source.clone(),
            part,
            info,
            id: trajectory.id,
            steps: trajectory.step_count(),
            tool_calls: trajectory.calls().count(),
            usage: trajectory.usage,
            warnings: trajectory.warnings,
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        name == self.info.case_id || name.parse() == Ok(self.id)
    }

    pub fn subject(&self) -> Subject {
        Subject {
            id: self.id,
            case_id: self.info.case_id.clone(),
            task_name: self.info.task_name.clone(),
        }
    }

    pub fn load(&self) -> Result<Trajectory> {
        let recording = self.source.read().into_iter().nth(self.part);
        let unchanged = recording.map(|r| r.trajectory).filter(|t| t.id == self.id);
        unchanged.with_context(|| {
            let path = self.source.path.display();
            format!("{path} has changed since it was listed; start trajlens again")
        })
    }
}

/// Reads every run under the paths, handing them over a batch at a time in the order of their paths.
pub fn scan(paths: &[PathBuf], mut deliver: impl FnMut(Vec<Arc<Run>>)) -> Found {
    let found = discover(paths);
    for batch in found.sources.chunks(64) {
        let runs = batch.par_iter().flat_map_iter(|source| {
            let recordings = source.read().into_iter().enumerate();
            recordings.map(|(part, recording)| Arc::new(Run::new(source, part, recording)))
        });
        deliver(runs.collect());
    }
    found
}
