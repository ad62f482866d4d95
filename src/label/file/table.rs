//! Labels as CSV: finding the table in a spreadsheet's file, and keeping cells from being formulas.

use super::{RawRow, row::as_identifier};
use anyhow::{Context, Result};
use serde_json::Value;

const LINES_ABOVE_HEADER: usize = 20;

fn could_be_a_formula(cell: &str) -> bool {
    (cell.trim_start_matches('\'').trim_start()).starts_with(['=', '+', '-', '@'])
        || cell.starts_with(['\t', '\r'])
}

/// Puts an apostrophe before text that a spreadsheet would run. Reading takes it off again.
pub fn guard(cell: &str) -> String {
    let apostrophe = if could_be_a_formula(cell) { "'" } else { "" };
    format!("{apostrophe}{cell}")
}

fn unguard(cell: &str) -> &str {
    let rest = cell.strip_prefix('\'');
    rest.filter(|rest| could_be_a_formula(rest)).unwrap_or(cell)
}

pub(super) fn rows(text: &str) -> Result<Vec<RawRow>> {
    let table = b",;\t|"
        .iter()
        .find_map(|&delimiter| rows_split_by(text, delimiter));
    table.context("no labels here: write one JSON object a line, or CSV with the columns case_id and candidate_formed")
}

fn rows_split_by(text: &str, delimiter: u8) -> Option<Vec<RawRow>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut records = reader.records().flatten();
    let names = |record: &csv::StringRecord| record.iter().map(as_identifier).collect::<Vec<_>>();
    let header = (records.by_ref().take(LINES_ABOVE_HEADER))
        .map(|record| names(&record))
        .find(|names| names.iter().any(|name| name == "candidate_formed"))?;
    let row = |record: csv::StringRecord| {
        // The reader's position is before any empty lines that it skipped.
        let position = record
            .position()
            .map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let skipped = text
            .bytes()
            .skip(position.1)
            .take_while(|&b| b == b'\n')
            .count();
        let overflows = record
            .iter()
            .skip(header.len())
            .any(|cell| !cell.trim().is_empty());
        let cells = record.iter().map(|cell| Value::from(unguard(cell)));
        let content = match overflows {
            true => Err(
                "more cells than the header has; put quotes around text that holds the separator"
                    .into(),
            ),
            false => Ok(Value::Object(header.iter().cloned().zip(cells).collect())),
        };
        (position.0 + skipped, content)
    };
    let filled = records.filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
    Some(
        filled
            .filter(|record| names(record) != header)
            .map(row)
            .collect(),
    )
}
