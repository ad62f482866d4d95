//! `trajlens list`.

use super::{Done, Session, count, note, print, print_json};
use crate::{
    export::rows::{self, Row},
    library::Tally,
};
use anyhow::Result;

pub fn run(session: &Session) -> Result<Done> {
    let rows: Vec<Row> = session.standings().map(Row::new).collect();
    if session.json {
        print_json(&rows)?;
    } else {
        print(rows::table(&Row::HEADER, rows.iter().map(Row::cells)))?;
        let Tally {
            runs,
            passing,
            voted,
            disputed,
            reviewed,
        } = session.standings().collect();
        let runs = count(runs, "run");
        note(format_args!(
            "{runs}, {passing} passing, {voted} with a vote, {disputed} disputed, {reviewed} reviewed"
        ));
    }
    Ok(session.inputs)
}
