//! Replaces a file whole or not at all.

use anyhow::{Context, Result};
use std::{fs, io::Write, path::Path};

pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content).with_context(|| format!("{} was not written", path.display()))
}

fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over a device or a pipe would destroy it.
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return Ok(fs::write(path, content)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("it is not a file name")?;
    anyhow::ensure!(folder.is_dir(), "its folder does not exist; make it first");
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut staged = builder.prefix(".trajlens-").tempfile_in(folder)?;
    staged.write_all(content)?;
    if let Some(existing) = existing {
        staged.as_file().set_permissions(existing.permissions())?;
    }
    staged.as_file().sync_all()?;
    staged.persist(&path)?;
    Ok(())
}
