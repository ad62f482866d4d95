//! Writers. Text from trajectories stays inert in everything that they produce.

pub mod ascii;
pub mod atomic;
pub mod digest;
pub mod json;
pub mod labels;
pub mod markdown;
pub mod report;
pub mod rows;
pub mod scorecard;
pub mod sheet;
pub mod training;
pub mod transcript;
pub mod verification;

use crate::library::Library;
use anyhow::{Result, ensure};
use std::path::Path;

/// Refuses to replace the store, or a file that an open run is read from.
pub fn refuse_inputs(path: &Path, library: &Library, store: &Path) -> Result<()> {
    let (name, real) = (path.display(), path.canonicalize().ok());
    let is_store = real.is_some() && store.canonicalize().ok() == real;
    ensure!(!is_store, "{name} is the store itself; choose another name");
    ensure!(
        !library.reads(path),
        "{name} holds an open run; choose another name"
    );
    Ok(())
}
