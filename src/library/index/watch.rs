//! Follows a live job. Only places where something can still happen are watched, so a finished job
//! of any size costs one watch and no wake-ups.

use super::{Index, Update, path_hash};
use crate::{formats::Source, label};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    time::{Duration, Instant},
};

/// Changes come in bursts; this gathers one.
const GATHER: Duration = Duration::from_millis(200);
const POLL_AT_MOST_EVERY: Duration = Duration::from_secs(3);
/// When polling, the rest lasts this many times as long as the look.
const REST_FACTOR: u32 = 50;

enum Change {
    Paths(Vec<PathBuf>),
    /// Events were lost.
    Anything,
    Stop,
}

pub struct Watch {
    changes: Receiver<Change>,
    sender: Sender<Change>,
    watched: BTreeMap<PathBuf, RecursiveMode>,
}

/// Ends the watch when dropped.
pub struct Guard(Sender<Change>);

impl Drop for Guard {
    fn drop(&mut self) {
        _ = self.0.send(Change::Stop);
    }
}

impl Watch {
    pub fn new() -> (Watch, Guard) {
        let (sender, changes) = channel();
        let guard = Guard(sender.clone());
        (
            Watch {
                changes,
                sender,
                watched: BTreeMap::new(),
            },
            guard,
        )
    }

    /// Blocks until the guard is dropped. `on_labels` is called when importing again could match more.
    pub fn follow(
        mut self,
        mut index: Index,
        deliver: &mut impl FnMut(Vec<Update>),
        on_labels: impl Fn(&Index),
    ) {
        let sender = self.sender.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            _ = sender.send(match event {
                Ok(event) if !event.need_rescan() => Change::Paths(event.paths),
                _ => Change::Anything,
            });
        };
        let mut watcher = RecommendedWatcher::new(
            handler,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )
        .ok();
        let mut polling = watcher.is_none() || index.roots.iter().any(|root| is_remote(root));
        let mut rest = POLL_AT_MOST_EVERY;
        loop {
            // Something may have happened in a place before its watch began.
            let mut dirty = watcher
                .as_mut()
                .map(|w| self.adjust(w, &index, &mut polling))
                .unwrap_or_default();
            let mut labels_changed = false;
            if dirty.is_empty() {
                let Some(paths) =
                    self.wait(if polling { rest } else { Duration::MAX }, &index.roots)
                else {
                    return;
                };
                labels_changed = paths.iter().any(|path| label::file::is_auto_imported(path));
                dirty = paths
                    .iter()
                    .filter_map(|path| index.unit_of(path))
                    .collect();
            }
            let outermost = dirty
                .iter()
                .filter(|path| !path.ancestors().skip(1).any(|above| dirty.contains(above)));
            let (start, before) = (Instant::now(), (index.known.len(), index.label_files.len()));
            index.refresh(&outermost.cloned().collect::<Vec<_>>(), deliver);
            rest = POLL_AT_MOST_EVERY.max(start.elapsed() * REST_FACTOR);
            if labels_changed || before != (index.known.len(), index.label_files.len()) {
                on_labels(&index);
            }
        }
    }

    /// The paths that changed, or the roots when it is not known which; `None` once stopped.
    fn wait(&self, longest: Duration, roots: &[PathBuf]) -> Option<BTreeSet<PathBuf>> {
        let first = match self.changes.recv_timeout(longest) {
            Err(RecvTimeoutError::Timeout) => Change::Anything,
            change => change.ok()?,
        };
        if !matches!(first, Change::Stop) {
            std::thread::sleep(GATHER);
        }
        let mut paths = BTreeSet::new();
        for change in [first].into_iter().chain(self.changes.try_iter()) {
            match change {
                Change::Paths(changed) => paths.extend(changed),
                Change::Anything => paths.extend(roots.iter().cloned()),
                Change::Stop => return None,
            }
        }
        Some(paths)
    }

    /// Brings the watches in line with the index, and returns what needs a second look.
    fn adjust(
        &mut self,
        watcher: &mut RecommendedWatcher,
        index: &Index,
        polling: &mut bool,
    ) -> BTreeSet<PathBuf> {
        let mut wanted = BTreeMap::new();
        // A file that is replaced by renaming can only be followed through its folder.
        let around_files = index
            .roots
            .iter()
            .filter(|root| root.is_file())
            .filter_map(|root| root.parent());
        for folder in index
            .folders
            .iter()
            .map(PathBuf::as_path)
            .chain(around_files)
        {
            wanted.insert(folder.to_owned(), RecursiveMode::NonRecursive);
        }
        let sources = index.known.values().filter_map(|known| known.runs.first());
        for run in sources.filter(|run| run.info.reward.is_none() || run.steps == 0) {
            if run.steps == 0 && run.source.path.is_dir() || run.source.is_unfinished() {
                wanted.insert(run.source.path.clone(), RecursiveMode::Recursive);
            }
        }
        for (path, _) in self
            .watched
            .iter()
            .filter(|(path, mode)| wanted.get(*path) != Some(mode))
        {
            _ = watcher.unwatch(path);
        }
        let mut added = BTreeSet::new();
        for (path, mode) in wanted
            .iter()
            .filter(|(path, mode)| self.watched.get(*path) != Some(mode))
        {
            *polling |= watcher.watch(path, *mode).is_err() && path.exists();
            added.extend(index.unit_of(path));
        }
        self.watched = wanted;
        added
    }
}

impl Index {
    /// What must be looked at again when this path changes: its trial if it is in one, else itself.
    fn unit_of(&self, path: &Path) -> Option<PathBuf> {
        let inside = |path: &&Path| {
            self.roots.iter().any(|root| path.starts_with(root)) || self.folders.contains(*path)
        };
        let is_trial = |folder: &&Path| {
            self.known.contains_key(&path_hash(folder)) || Source::trial(folder).is_some()
        };
        let trial = path.ancestors().skip(1).filter(inside).find(is_trial);
        let in_known_folder = path
            .parent()
            .is_some_and(|parent| self.folders.contains(parent));
        trial
            .or((inside(&path) || in_known_folder).then_some(path))
            .map(Path::to_owned)
    }
}

/// Network and FUSE file systems do not report what other machines write.
#[cfg(target_os = "linux")]
fn is_remote(path: &Path) -> bool {
    // NFS, SMB, CIFS, SMB2, FUSE, Lustre, GPFS, Ceph and 9P.
    const MAGIC_NUMBERS: [u32; 9] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x6573_5546,
        0x0bd0_0bd0,
        0x4750_4653,
        0x00c3_6400,
        0x0102_1997,
    ];
    let kind = rustix::fs::statfs(path).map(|system| system.f_type as u32);
    kind.is_ok_and(|kind| MAGIC_NUMBERS.contains(&kind))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(_: &Path) -> bool {
    false
}
