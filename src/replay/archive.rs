//! Tar archives, the one way that files get into a sandbox.
//!
//! Symbolic links are stored and never followed, so a task cannot pull in the host's files.

use anyhow::{Context, Result, ensure};
use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};
use tar::{Builder, EntryType, Header};

pub const LARGEST_ARCHIVE: u64 = 1 << 30;

/// A file, folder or link on the host, and its absolute path in the sandbox.
#[derive(Debug, Clone)]
pub struct Entry {
    pub source: PathBuf,
    pub destination: PathBuf,
    /// Replaces the source's permissions.
    pub mode: Option<u32>,
}

impl Entry {
    /// The entries that put `files`, which are relative to `folder`, into `destination`.
    pub fn all(folder: &Path, files: &[PathBuf], destination: &Path) -> Vec<Entry> {
        let entry = |file| Entry {
            source: folder.join(file),
            destination: destination.join(file),
            mode: None,
        };
        files.iter().map(entry).collect()
    }
}

/// An archive to unpack at `/`, with everything owned by root.
pub fn pack(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut archive = Builder::new(Vec::new());
    for entry in entries {
        append(&mut archive, entry)
            .with_context(|| format!("cannot pack {}", entry.source.display()))?;
    }
    Ok(archive.into_inner()?)
}

fn append(archive: &mut Builder<Vec<u8>>, entry: &Entry) -> Result<()> {
    let metadata = fs::symlink_metadata(&entry.source)?;
    let name = entry.destination.strip_prefix("/")?;
    let mut header = Header::new_gnu();
    header.set_mode(entry.mode.unwrap_or(metadata.mode() & 0o777));
    header.set_mtime(metadata.mtime().try_into().unwrap_or(0));
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    if metadata.is_symlink() {
        header.set_entry_type(EntryType::Symlink);
        archive.append_link(&mut header, name, fs::read_link(&entry.source)?)?;
    } else if metadata.is_dir() {
        header.set_entry_type(EntryType::Directory);
        archive.append_data(&mut header, name, io::empty())?;
    } else if metadata.is_file() {
        let size = archive.get_ref().len() as u64 + metadata.len();
        ensure!(size <= LARGEST_ARCHIVE, "the files exceed 1 GiB");
        header.set_size(metadata.len());
        let content = File::open(&entry.source)?.take(metadata.len());
        archive.append_data(&mut header, name, content)?;
    }
    Ok(())
}
