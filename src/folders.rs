//! Where trajlens keeps its files.

use anyhow::{Context, Result};
use directories::{BaseDirs, ProjectDirs};
use std::path::{Path, PathBuf};

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), BaseDirs::new()) {
        (Ok(rest), Some(folders)) => folders.home_dir().join(rest),
        _ => path.to_owned(),
    }
}

fn folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "trajlens")
}

pub fn config_folder() -> Option<PathBuf> {
    Some(folders()?.config_dir().to_owned())
}

/// Everything in it is safe to delete.
pub fn cache_folder() -> Option<PathBuf> {
    Some(folders()?.cache_dir().to_owned())
}

pub fn default_store() -> Result<PathBuf> {
    let folders =
        folders().context("there is no home folder to keep labels in; name a file with --db")?;
    Ok(folders.data_dir().join("trajlens.db"))
}
