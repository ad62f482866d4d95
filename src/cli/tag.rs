//! `trajlens tag`.

use super::{Done, Session, args::Paths, count, note, print, print_json};
use crate::{
    export::rows,
    library::filter::plain_name,
    store::{Retag, Store},
};
use anyhow::Result;
use std::collections::BTreeMap;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Put these tags on every selected run; `bookmark` is the bookmark
    #[arg(long, value_name = "TAG,…", value_delimiter = ',', value_parser = plain_name)]
    add: Vec<String>,
    /// Take these tags off every selected run
    #[arg(long, value_name = "TAG,…", value_delimiter = ',', value_parser = plain_name)]
    remove: Vec<String>,
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    let change = Retag {
        add: args.add.clone(),
        remove: args.remove.clone(),
    };
    if change != Retag::default() {
        let ids: Vec<_> = session.runs().iter().map(|run| run.id).collect();
        Store::open(&session.settings.db)?.retag(&ids, &change)?;
        session.refresh(session.selected.clone())?;
        note(format_args!(
            "changed the tags of {}",
            count(ids.len(), "run")
        ));
    }
    let mut counts: BTreeMap<&str, BTreeMap<&str, usize>> = BTreeMap::new();
    for standing in session.standings() {
        let model = standing.run.info.model.as_deref().unwrap_or("(unknown)");
        standing
            .dossier
            .tags
            .iter()
            .for_each(|tag| *counts.entry(tag).or_default().entry(model).or_default() += 1);
    }
    if session.json {
        print_json(&counts)?;
    } else if counts.is_empty() {
        note("these runs have no tags; --add puts one on them");
    } else {
        let cells = counts.iter().flat_map(|(tag, models)| {
            models.iter().map(move |(model, runs)| {
                vec![tag.to_string(), model.to_string(), runs.to_string()]
            })
        });
        print(rows::table(&["TAG", "MODEL", "RUNS"], cells))?;
    }
    Ok(session.inputs)
}
