//! What every headless command starts with: the library, and the runs that the flags select.

use super::{
    Done, WrongCall,
    args::{Paths, Shared},
    note,
};
use crate::library::{
    self, Library, Run, RunKey, Settings, Standing, import::Problem, replaying, sort::Order,
};
use crate::store::Store;
use anyhow::{Result, bail};
use std::sync::Arc;

const PROBLEMS_SHOWN: usize = 10;

pub struct Session {
    pub settings: Settings,
    pub library: Library,
    pub selected: Vec<RunKey>,
    pub json: bool,
    pub ascii: bool,
    /// Whether every input could be read.
    pub inputs: Done,
}

impl Session {
    pub fn open(shared: &Shared, paths: &Paths) -> Result<Session> {
        let (settings, config) = shared.resolve(paths)?;
        let filter = shared.filter(&settings)?;
        let opened = library::open(&settings)?;
        let library = opened.library;
        if let Some(fault) = library.panel_fault() {
            bail!(WrongCall(fault));
        }

        if let Some(case) = filter.unknown_case(&library) {
            bail!(WrongCall(format!(
                "no run is named {case}; `trajlens list` shows the names"
            )));
        }
        let selected = library.select(&filter, Order::default());
        opened
            .problems
            .iter()
            .for_each(|problem| note(format_args!("warning: {problem}")));
        warn_of(&opened.imported.problems);
        let mut unreadable = false;
        for run in selected
            .iter()
            .map(|&key| library.run(key))
            .filter(|run| run.info.unreadable)
        {
            run.warnings
                .iter()
                .for_each(|warning| note(format_args!("warning: {warning}")));
            unreadable = true;
        }
        let nothing_found = library.count() == 0;
        if nothing_found {
            note(
                "warning: no trajectories were found; give a Harbor job folder or a trajectory file",
            );
        }
        let failed = unreadable || nothing_found || !opened.problems.is_empty();
        Ok(Session {
            inputs: Done::unless(failed),
            settings,
            library,
            selected,
            json: shared.json,
            ascii: shared.ascii || config.ascii,
        })
    }

    pub fn refuse_if_blind(&self) -> Result<()> {
        if self.settings.blind {
            bail!(WrongCall(
                "this command would show what --blind hides; run it without".into()
            ));
        }
        Ok(())
    }

    /// Reads again what the store holds on these runs, after work that added to it.
    pub fn refresh(&mut self, keys: impl IntoIterator<Item = RunKey>) -> Result<()> {
        let (store, mut digests) = (
            Store::open(&self.settings.db)?,
            replaying::TaskDigests::new(&self.settings),
        );
        for key in keys {
            let run = self.library.run(key).clone();
            let mut dossier = store.dossier(run.id)?;
            digests.drop_outdated(&run, &mut dossier);
            self.library.set_findings(run.id, dossier.clone());
            self.library.set_labels(run.id, dossier);
        }
        Ok(())
    }

    pub fn runs(&self) -> Vec<Arc<Run>> {
        self.selected
            .iter()
            .map(|&key| self.library.run(key).clone())
            .collect()
    }

    pub fn standings(&self) -> impl Iterator<Item = Standing<'_>> {
        self.selected.iter().map(|&key| self.library.standing(key))
    }
}

fn warn_of(problems: &[Problem]) {
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        note(format_args!("warning: {problem}"));
    }
    if let Some(more @ 1..) = problems.len().checked_sub(PROBLEMS_SHOWN) {
        note(format_args!(
            "warning: {more} more labels were not imported; `trajlens import` lists them all"
        ));
    }
}
