//! The samples built into the binary. Sandboxes need real task folders, so they are unpacked once
//! into the cache.

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, include_dir};
use std::path::PathBuf;
use xxhash_rust::xxh3::Xxh3;

static SAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/sample-trajectories");

pub fn unpack() -> Result<PathBuf> {
    let cache =
        crate::folders::cache_folder().context("there is no home folder; set XDG_CACHE_HOME")?;
    let mut hash = Xxh3::new();
    feed(&mut hash, &SAMPLES);
    let folder = cache.join(format!("samples-{:08x}", hash.digest() as u32));
    let unpack = || {
        std::fs::create_dir_all(&cache)?;
        let staging = tempfile::tempdir_in(&cache)?;
        SAMPLES.extract(staging.path())?;
        // Another process may have got there first.
        std::fs::rename(staging.path(), &folder)
            .or_else(|e| if folder.is_dir() { Ok(()) } else { Err(e) })
    };
    if !folder.is_dir() {
        let place = cache.display();
        unpack().with_context(|| {
            format!(
                "cannot unpack the samples into {place}; set XDG_CACHE_HOME to a writable folder"
            )
        })?;
    }
    Ok(folder)
}

fn feed(hash: &mut Xxh3, folder: &Dir) {
    for entry in folder.entries() {
        hash.update(entry.path().as_os_str().as_encoded_bytes());
        match entry {
            DirEntry::Dir(inner) => feed(hash, inner),
            DirEntry::File(file) => hash.update(file.contents()),
        }
    }
}
