//! `trajlens list`.

use super::{Done, Session, WrongCall, args::Paths, count, note, print, print_json};
use crate::{
    export::rows::{self, Row},
    library::{
        Standing, Tally, filter,
        search::{Field, Hit, Query},
    },
    store::Store,
};
use anyhow::Result;
use std::ops::ControlFlow;

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Only the runs that hold this text; case matters if it has a capital
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// Take the search text as a regular expression
    #[arg(long, requires = "search")]
    regex: bool,
    /// Search only this kind of text
    #[arg(long = "in", value_name = "KIND", requires = "search")]
    only: Option<Field>,
    /// Keep the --filter query under this name, to use as @NAME; without --filter, forget it
    #[arg(long, value_name = "NAME", value_parser = filter::plain_name)]
    save_filter: Option<String>,
}

pub fn run(session: &Session, args: &Args, query: Option<&str>) -> Result<Done> {
    if let Some(name) = &args.save_filter {
        let mut store = Store::open(&session.settings.db)?;
        store.save_filter(
            name,
            &filter::to_save(name, query.unwrap_or(""), &store.filters()?)
                .map_err(|fault| WrongCall(fault.to_string()))?,
        )?;
        note(format_args!(
            "{} the filter @{name}",
            if query.is_some() { "saved" } else { "forgot" }
        ));
    }

    let listed: Vec<(Standing, Option<Hit>)> = match &args.search {
        None => session
            .standings()
            .map(|standing| (standing, None))
            .collect(),
        Some(text) => search(
            session,
            &Query::new(text, args.regex, args.only).map_err(WrongCall)?,
        ),
    };
    let Tally {
        runs,
        passing,
        voted,
        disputed,
        reviewed,
        ..
    } = listed.iter().map(|(standing, _)| *standing).collect();
    let rows: Vec<Row> = listed
        .into_iter()
        .map(|(standing, hit)| Row::new(standing).with_hit(hit))
        .collect();
    if session.json {
        print_json(&rows)?;
    } else {
        print(rows::table(&Row::HEADER, rows.iter().map(Row::cells)))?;
        let runs = count(runs, "run");
        note(format_args!(
            "{runs}, {passing} passing, {voted} with a vote, {disputed} disputed, {reviewed} reviewed"
        ));
    }
    Ok(session.inputs)
}

fn search<'a>(session: &'a Session, query: &Query) -> Vec<(Standing<'a>, Option<Hit>)> {
    let runs = session.runs();
    let standing = |index: usize| session.library.standing(session.selected[index]);
    let mut found = Vec::new();
    query.search(&runs, |hits, _| {
        found.extend(
            hits.into_iter()
                .map(|(index, hit)| (standing(index), Some(hit))),
        );
        ControlFlow::Continue(())
    });
    found
}
