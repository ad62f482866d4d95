//! From settings to a library: scan, import the label files, join with the store.

use super::{
    Library, Run,
    discover::Found,
    import::{self, Imported},
    replaying, scan,
};
use crate::{
    replay::SandboxChoice,
    store::{Ledger, Store},
};
use anyhow::Result;
use std::{path::PathBuf, sync::Arc};

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub paths: Vec<PathBuf>,
    pub db: PathBuf,
    pub labels: Vec<PathBuf>,
    pub tie_breaker: Option<String>,
    pub task_folders: Vec<PathBuf>,
    pub reviewer: String,
    pub sandbox: SandboxChoice,
}

pub struct Opened {
    pub library: Library,
    pub imported: Imported,
    /// Folders that could not be searched.
    pub problems: Vec<String>,
}

pub fn open(settings: &Settings) -> Result<Opened> {
    let mut store = Store::open(&settings.db)?;
    let mut library = Library::new(settings);
    let found = scan(&settings.paths, |runs| library.add(runs));
    let (ledger, imported) = settle(settings, &mut store, &library.runs, &found)?;
    library.set_ledger(ledger, imported.judges.clone());
    Ok(Opened {
        library,
        imported,
        problems: found.problems,
    })
}

/// What follows the scan: imports the label files and fetches what is stored.
pub fn settle(
    settings: &Settings,
    store: &mut Store,
    runs: &[Arc<Run>],
    found: &Found,
) -> Result<(Ledger, Imported)> {
    let imported = import::import(store, runs, &found.label_files, &settings.labels)?;
    let mut ledger = store.ledger()?;
    let mut digests = replaying::TaskDigests::new(settings);
    for run in runs {
        if let Some(dossier) = ledger.get_mut(&run.id) {
            digests.drop_outdated(run, dossier);
        }
    }
    Ok((ledger, imported))
}
