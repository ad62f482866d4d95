//! The index on disk. It only saves time: whatever goes wrong with it, the files are read instead.

use super::{Known, walk::path_hash};
use crate::formats::Source;
use std::{
    collections::HashMap,
    fs::{self, Metadata},
    io::Write,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// Changes whenever one of the source's files does.
pub fn stamp(source: &Source) -> u64 {
    let files = source.dependencies().into_iter().flat_map(fs::metadata);
    files
        .map(|file| file_stamp(&file))
        .fold(source.kind as u64, u64::wrapping_add)
}

/// The change time is in it because a copy can keep both the size and the modification time.
fn file_stamp(file: &Metadata) -> u64 {
    let facts = [
        file.size() as i64,
        file.ino() as i64,
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec(),
    ];
    xxh3_64(facts.map(i64::to_le_bytes).as_flattened())
}

pub struct Cache {
    file: PathBuf,
    /// Seeds the checksum, so that no build trusts what another made of the files.
    build: u64,
}

impl Cache {
    pub fn new(folder: &Path, roots: &[PathBuf]) -> Option<Cache> {
        let name = roots
            .iter()
            .map(|root| path_hash(root))
            .fold(0, u64::wrapping_add);
        Some(Cache {
            file: folder.join(format!("index/{name:016x}")),
            build: file_stamp(&std::env::current_exe().ok()?.metadata().ok()?),
        })
    }

    pub fn load(&self) -> Option<HashMap<u64, Known>> {
        let bytes = fs::read(&self.file).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        let sound = u64::from_le_bytes(*checksum) == xxh3_64_with_seed(body, self.build);
        sound.then(|| postcard::from_bytes(body).ok())?
    }

    pub fn save<'a>(&self, known: impl Iterator<Item = (&'a u64, &'a Known)>) -> Option<()> {
        let storable = |(_, known): &(&u64, &Known)| {
            let mut runs = known.runs.iter();
            runs.all(|run| {
                !run.pending && !run.info.cut_short && run.source.path.to_str().is_some()
            })
        };
        let body = postcard::to_stdvec(&known.filter(storable).collect::<Vec<_>>()).ok()?;
        let folder = self.file.parent()?;
        fs::create_dir_all(folder).ok()?;
        let mut staged = tempfile::NamedTempFile::new_in(folder).ok()?;
        staged
            .write_all(&xxh3_64_with_seed(&body, self.build).to_le_bytes())
            .ok()?;
        staged.write_all(&body).ok()?;
        staged.persist(&self.file).ok()?;
        for entry in fs::read_dir(folder).ok()?.flatten() {
            if entry
                .metadata()
                .ok()?
                .accessed()
                .ok()?
                .elapsed()
                .unwrap_or_default()
                > UNUSED_FOR
            {
                fs::remove_file(entry.path()).ok()?;
            }
        }
        Some(())
    }
}
