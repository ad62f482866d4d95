//! Walks folders for runs and label files, in the order of their paths.

use crate::{
    formats::{Source, SourceKind},
    label,
};
use rayon::prelude::*;
use std::{
    collections::HashSet,
    fs::{self, FileType},
    path::{Path, PathBuf},
};

/// Entries looked at side by side: enough to fill the cores, few enough to show rows at once.
const ENTRIES_AT_ONCE: usize = 256;

#[derive(Debug, Default)]
pub struct Walked {
    pub label_files: Vec<PathBuf>,
    /// The folders in which new runs could appear.
    pub folders: Vec<PathBuf>,
    pub problems: Vec<String>,
}

pub struct Walk<F> {
    on_source: F,
    walked: Walked,
    /// Hashes of real paths, so that links and overlapping arguments add nothing twice.
    seen: HashSet<u64>,
}

enum Entry {
    Source(Source, Vec<PathBuf>),
    Folder(PathBuf),
    Labels(PathBuf),
    Unrelated,
}

pub fn path_hash(path: &Path) -> u64 {
    xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes())
}

impl<F: FnMut(Source)> Walk<F> {
    pub fn new(on_source: F) -> Self {
        Walk {
            on_source,
            walked: Walked::default(),
            seen: HashSet::new(),
        }
    }

    /// A path that the user named, made real.
    pub fn root(&mut self, path: &Path) {
        // A trial's own trajectory file stands for the trial, which knows the reward and the task.
        let trial = path
            .ends_with("agent/trajectory.json")
            .then(|| path.ancestors().nth(2));
        let path = trial.flatten().unwrap_or(path).to_owned();
        let entry = match path.is_dir() {
            true => folder_entry(path),
            false if label::file::is_auto_imported(&path) => Entry::Labels(path),
            false => Entry::Source(
                Source {
                    path,
                    kind: SourceKind::Named,
                },
                Vec::new(),
            ),
        };
        self.take(entry);
    }

    /// A path somewhere under a root, which may have gone.
    pub fn inner(&mut self, path: &Path) {
        if let Ok(metadata) = fs::symlink_metadata(path) {
            self.take(classify(path.to_owned(), metadata.file_type()));
        }
    }

    pub fn finish(self) -> Walked {
        self.walked
    }

    fn take(&mut self, entry: Entry) {
        match entry {
            Entry::Source(source, label_files) if self.seen.insert(path_hash(&source.path)) => {
                self.walked.label_files.extend(label_files);
                (self.on_source)(source);
            }
            Entry::Folder(folder) if self.seen.insert(path_hash(&folder)) => self.folder(folder),
            Entry::Labels(path) => self.walked.label_files.push(path),
            _ => {}
        }
    }

    fn folder(&mut self, folder: PathBuf) {
        let listing = match fs::read_dir(&folder) {
            Ok(listing) => listing.flatten(),
            Err(error) => {
                return self
                    .walked
                    .problems
                    .push(format!("{} cannot be listed: {error}", folder.display()));
            }
        };
        let mut entries: Vec<_> = listing
            .filter_map(|e| Some((e.file_name(), e.file_type().ok()?)))
            .collect();
        if entries.iter().any(|(name, _)| name == "task.toml") {
            return;
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for chunk in entries.chunks(ENTRIES_AT_ONCE) {
            let classified = chunk
                .par_iter()
                .map(|(name, kind)| classify(folder.join(name), *kind));
            classified
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|entry| self.take(entry));
        }
        self.walked.folders.push(folder);
    }
}

fn classify(path: PathBuf, kind: FileType) -> Entry {
    let follow = |path: &Path| Some((path.canonicalize().ok()?, path.metadata().ok()?.file_type()));
    // A linked file keeps its own name, which says more than that of a blob in a cache.
    let (path, kind) = match kind.is_symlink().then(|| follow(&path)) {
        Some(Some((real, kind))) if kind.is_dir() => (real, kind),
        Some(Some((_, kind))) => (path, kind),
        Some(None) => return Entry::Unrelated,
        None => (path, kind),
    };
    match kind.is_dir() {
        true if path.ends_with(".git") || path.ends_with("node_modules") => Entry::Unrelated,
        true => folder_entry(path),
        false if !kind.is_file() => Entry::Unrelated,
        false if label::file::is_auto_imported(&path) => Entry::Labels(path),
        false => Source::found(&path)
            .map_or(Entry::Unrelated, |source| Entry::Source(source, Vec::new())),
    }
}

fn folder_entry(folder: PathBuf) -> Entry {
    let Some(trial) = Source::trial(&folder) else {
        return Entry::Folder(folder);
    };
    let inside = fs::read_dir(&folder).into_iter().flatten().flatten();
    let labels = inside.filter(|entry| label::file::is_auto_imported(entry.file_name().as_ref()));
    Entry::Source(trial, labels.map(|entry| entry.path()).collect())
}
