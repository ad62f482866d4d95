//! The records of a file that has many: the lines of JSONL, or the items of a JSON list.

use super::json;
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};

const MOST_WARNINGS: usize = 5;

pub struct Record<'a> {
    pub text: &'a [u8],
    unit: &'static str,
    number: usize,
}

impl Record<'_> {
    pub fn place(&self) -> String {
        format!("{} {}", self.unit, self.number)
    }
}

/// The first line, if others follow it.
fn first_of_several(bytes: &[u8]) -> Option<&[u8]> {
    let text = bytes.trim_ascii();
    Some(&text[..memchr::memchr2(b'\n', b'\r', text)?])
}

/// Whether there are several lines, and the first does not merely open a longer document.
pub fn are_lines(bytes: &[u8]) -> bool {
    let is_open = |line| json::parse::<IgnoredAny>(line).is_err_and(|error| error.is_eof());
    first_of_several(bytes).is_some_and(|line| !is_open(line))
}

pub fn opens_with_whole_record(bytes: &[u8]) -> bool {
    first_of_several(bytes).is_some_and(|line| json::parse::<IgnoredAny>(line).is_ok())
}

/// The lines that are JSON objects. Logs have plain text among them, and a half-written last line.
pub fn lines(bytes: &[u8]) -> Vec<Record<'_>> {
    let separator = memchr::memchr(b'\n', bytes).map_or(b'\r', |_| b'\n');
    let mut records = Vec::new();
    let mut start = 0;
    let ends = memchr::memchr_iter(separator, bytes).chain([bytes.len()]);
    for (number, end) in (1..).zip(ends) {
        let text = bytes[start..end].trim_ascii_end();
        start = end + 1;
        let is_object = |text: &[u8]| {
            let inside = text.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
            inside.is_some_and(|inside| inside.starts_with(b"\""))
        };
        let half_written = || json::parse::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
        if is_object(text.trim_ascii_start()) && !(end == bytes.len() && half_written()) {
            let unit = "line";
            records.push(Record { text, unit, number });
        }
    }
    records
}

pub fn items(items: &[Box<RawValue>]) -> Vec<Record<'_>> {
    let records = (1..).zip(items).map(|(number, item)| Record {
        text: item.get().as_bytes(),
        unit: "item",
        number,
    });
    records.filter(|item| item.text.starts_with(b"{")).collect()
}

/// Parses the records one at a time. A broken one costs a warning, not the run.
pub fn values(records: &[Record], warnings: &mut Vec<String>) -> impl Iterator<Item = Value> {
    records.iter().filter_map(|record| {
        let parsed = json::parse(record.text);
        if let Err(error) = &parsed
            && warnings.len() < MOST_WARNINGS
        {
            let (place, column) = (record.place(), error.column());
            warnings.push(format!(
                "{place} was left out: its JSON is broken or too deep at column {column}"
            ));
        }
        parsed.ok()
    })
}
