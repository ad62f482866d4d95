//! Keeps the rows in step with the files.
//!
//! A scan has two passes. The first gives each row from the cache or, for a trial, from its small
//! result file; the second reads the steps of those that were not cached.

mod cache;
mod walk;
mod watch;

pub(super) use walk::path_hash;
pub use watch::{Guard, Watch};

use super::{Run, Settings};
use crate::formats::Source;
use cache::Cache;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use walk::Walk;

const FIRST_BATCH: usize = 16;
const LARGEST_BATCH: usize = 1024;
const BATCH_OF_STEPS: usize = 256;
/// So that quitting during a long first scan does not lose all of it.
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// Everything that one source now holds; nothing, if it has gone.
#[derive(Debug, Clone)]
pub struct Update {
    pub(super) source: u64,
    pub(super) runs: Vec<Arc<Run>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Known {
    stamp: u64,
    runs: Vec<Arc<Run>>,
}

#[derive(Default)]
pub struct Index {
    roots: Vec<PathBuf>,
    /// By the hash of the source's path. Unrelated files are here too, so as not to be read again.
    known: HashMap<u64, Known>,
    cached: HashMap<u64, Known>,
    cache: Option<Cache>,
    unsaved: bool,
    folders: BTreeSet<PathBuf>,
    pub label_files: BTreeSet<PathBuf>,
    /// Paths that could not be searched.
    pub problems: BTreeSet<String>,
}

impl Known {
    fn read(source: &Source, stamp: u64) -> Known {
        let recordings = source.read().into_iter().enumerate();
        let runs = recordings.map(|(part, recording)| Arc::new(Run::new(source, part, &recording)));
        Known {
            stamp,
            runs: runs.collect(),
        }
    }

    fn pending(&self) -> Option<&Arc<Run>> {
        self.runs.first().filter(|run| run.pending)
    }
}

impl Index {
    pub fn new(settings: &Settings) -> Index {
        let mut index = Index::default();
        for path in &settings.paths {
            match path.canonicalize() {
                Ok(real) => index.roots.push(real),
                Err(error) => {
                    _ = index
                        .problems
                        .insert(format!("{}: {error}", path.display()))
                }
            }
        }
        index.cache = settings
            .cache
            .as_ref()
            .and_then(|folder| Cache::new(folder, &index.roots));
        index.cached = index
            .cache
            .as_ref()
            .and_then(Cache::load)
            .unwrap_or_default();
        index
    }

    pub fn runs(&self) -> Vec<Arc<Run>> {
        let mut runs: Vec<_> = self
            .known
            .values()
            .flat_map(|known| known.runs.iter().cloned())
            .collect();
        runs.sort_unstable_by(|a, b| {
            (a.source.path.as_os_str(), a.part).cmp(&(b.source.path.as_os_str(), b.part))
        });
        runs
    }

    pub fn scan(&mut self, deliver: &mut impl FnMut(Vec<Update>)) {
        self.refresh(&self.roots.clone(), deliver);
        self.unsaved |= std::mem::take(&mut self.cached).len() != self.known.len();
        self.save();
    }

    fn save(&mut self) {
        if let Some(cache) = self
            .cache
            .as_ref()
            .filter(|_| std::mem::take(&mut self.unsaved))
        {
            cache.save(self.known.iter());
        }
    }

    /// Looks at these paths again, and delivers what has changed under them.
    fn refresh(&mut self, paths: &[PathBuf], deliver: &mut impl FnMut(Vec<Update>)) {
        let (mut batch, mut size) = (Vec::new(), FIRST_BATCH);
        let (mut present, mut pending) = (HashSet::new(), Vec::new());
        let roots = self.roots.clone();
        let mut walk = Walk::new(|source: Source| {
            present.insert(path_hash(&source.path));
            batch.push(source);
            if batch.len() == size {
                size = (size * 4).min(LARGEST_BATCH);
                deliver(self.first_pass(std::mem::take(&mut batch), &mut pending));
            }
        });
        for path in paths {
            if roots.contains(path) && path.exists() {
                walk.root(path)
            } else {
                walk.inner(path)
            }
        }
        let walked = walk.finish();
        let mut updates = self.first_pass(batch, &mut pending);
        let looked_at: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let covered = |path: &Path| path.ancestors().any(|above| looked_at.contains(above));
        self.known.retain(|&source, known| {
            let gone = !present.contains(&source)
                && known
                    .runs
                    .first()
                    .is_some_and(|run| covered(&run.source.path));
            updates.extend(gone.then(|| Update {
                source,
                runs: Vec::new(),
            }));
            !gone
        });
        deliver(updates);
        self.folders.retain(|folder| !covered(folder));
        self.folders.extend(walked.folders);
        self.label_files.retain(|file| !covered(file));
        self.label_files.extend(walked.label_files);
        self.problems.extend(walked.problems);
        self.second_pass(&pending, deliver);
    }

    fn first_pass(&mut self, sources: Vec<Source>, pending: &mut Vec<u64>) -> Vec<Update> {
        let examine = |source: Source| {
            let (hash, stamp) = (path_hash(&source.path), cache::stamp(&source));
            let cached = self
                .cached
                .get(&hash)
                .filter(|cached| cached.stamp == stamp);
            let glance = || {
                Some(vec![Arc::new(Run::pending(
                    source.clone(),
                    source.glance()?,
                ))])
            };
            let known = match (self.known.get(&hash), cached) {
                (Some(known), _) if known.stamp == stamp => return None,
                (Some(_), _) => Known::read(&source, stamp),
                (None, Some(cached)) => return Some((hash, cached.clone(), true)),
                (None, None) => glance()
                    .map_or_else(|| Known::read(&source, stamp), |runs| Known { stamp, runs }),
            };
            Some((hash, known, false))
        };
        let changed: Vec<_> = sources.into_par_iter().filter_map(examine).collect();
        let mut updates = Vec::new();
        for (hash, known, from_cache) in changed {
            self.unsaved |= !from_cache;
            pending.extend(known.pending().map(|_| hash));
            updates.extend(self.keep(hash, known));
        }
        updates
    }

    fn second_pass(&mut self, pending: &[u64], deliver: &mut impl FnMut(Vec<Update>)) {
        let mut saved = Instant::now();
        for batch in pending.chunks(BATCH_OF_STEPS) {
            let read = |hash: &u64| {
                let known = self.known.get(hash)?;
                Some((*hash, Known::read(&known.pending()?.source, known.stamp)))
            };
            let read: Vec<_> = batch.par_iter().filter_map(read).collect();
            deliver(
                read.into_iter()
                    .filter_map(|(hash, known)| self.keep(hash, known))
                    .collect(),
            );
            self.unsaved = true;
            if saved.elapsed() > SAVE_EVERY {
                self.save();
                saved = Instant::now();
            }
        }
    }

    /// While a file is half rewritten, its last whole version stays in the list.
    fn keep(&mut self, source: u64, known: Known) -> Option<Update> {
        let had_steps = |old: &Known| old.runs.iter().any(|run| run.steps > 0);
        if known.runs.iter().any(|run| run.is_being_written())
            && self.known.get(&source).is_some_and(had_steps)
        {
            return None;
        }
        let runs = known.runs.clone();
        let old = self
            .known
            .insert(source, known)
            .map(|old| old.runs)
            .unwrap_or_default();
        (old != runs).then_some(Update { source, runs })
    }
}
