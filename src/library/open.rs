//! From settings to a library: scan, import the label files, join with the store.

use super::{
    Library,
    import::{self, Imported},
    index::Index,
    replaying,
};
use crate::{
    replay,
    store::{Ledger, Store},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub paths: Vec<PathBuf>,
    pub db: PathBuf,
    pub labels: Vec<PathBuf>,
    pub judges: Vec<String>,
    /// The judges that can be run.
    pub panel: std::collections::BTreeMap<String, crate::judge::Setup>,
    pub auditor: Option<crate::judge::Setup>,
    pub verifier: Option<crate::judge::Setup>,
    pub score: super::scoring::Choices,
    pub teacher: Option<crate::judge::Setup>,
    pub teaching: super::teaching::Choices,
    /// Dollars that one batch of requests may cost.
    pub budget: Option<f64>,
    /// How many requests are under way at once.
    pub workers: Option<usize>,
    pub blind: bool,
    /// The least reward that counts as a pass, where that is not 1.
    pub pass_at: Option<f64>,
    /// Only its members are open.
    pub sample: Option<std::sync::Arc<crate::stats::sampling::Sample>>,
    pub tie_breaker: Option<String>,
    pub task_folders: Vec<PathBuf>,
    pub reviewer: String,
    pub replay: replay::Options,
    /// Where the index is kept between starts.
    pub cache: Option<PathBuf>,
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
    let mut index = Index::new(settings);
    index.scan(&mut |updates| library.apply(updates));
    let (ledger, imported) = settle(settings, &mut store, &index)?;
    library.set_ledger(ledger, imported.judges.clone());
    Ok(Opened {
        library,
        imported,
        problems: index.problems.into_iter().collect(),
    })
}

/// What follows the scan: imports the label files and fetches what is stored.
pub fn settle(settings: &Settings, store: &mut Store, index: &Index) -> Result<(Ledger, Imported)> {
    let (runs, found) = (
        index.runs(),
        Vec::from_iter(index.label_files.iter().cloned()),
    );
    let imported = import::import(store, &runs, &found, &settings.labels)?;
    let mut ledger = store.ledger()?;
    let mut digests = replaying::TaskDigests::new(settings);
    for run in &runs {
        if let Some(dossier) = ledger.get_mut(&run.id) {
            digests.drop_outdated(run, dossier);
        }
    }
    Ok((ledger, imported))
}
