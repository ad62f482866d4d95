//! `trajlens import`.

use super::{
    Done, WrongCall,
    args::{Paths, Shared},
    note, print, print_json,
};
use crate::library::{self, import::Imported};
use anyhow::{Result, bail};

pub fn run(shared: &Shared, paths: &Paths) -> Result<Done> {
    let opened = library::open(&shared.resolve(paths)?.0)?;
    let outcome = &opened.imported;
    if shared.labels.is_empty() && *outcome == Imported::default() {
        bail!(WrongCall(
            "there is nothing to import; name label files with --labels".into()
        ));
    }
    opened
        .problems
        .iter()
        .for_each(|problem| note(format_args!("warning: {problem}")));
    let panel = Vec::from_iter(opened.library.panel.judges.iter().cloned());
    if !panel.is_empty() {
        let (names, needed) = (panel.join(", "), panel.len() / 2 + 1);
        note(format_args!(
            "the panel is {names}: a majority takes {needed}, and --judges narrows it"
        ));
    }
    if shared.json {
        print_json(outcome)?;
    } else {
        outcome.problems.iter().for_each(note);
        let Imported {
            imported,
            unchanged,
            unmatched,
            rejected,
            ..
        } = outcome;
        print(format!(
            "{imported} imported, {unchanged} unchanged, {unmatched} unmatched, {rejected} rejected\n"
        ))?;
    }
    Ok(Done::unless(
        !outcome.problems.is_empty() || !opened.problems.is_empty(),
    ))
}
