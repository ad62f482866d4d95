//! Recognises a file's format by its content, and hands each run in it to that format's reader.

use super::{
    atif, chat, claude_code, codex, file, inspect, json, mini_swe_agent, openhands,
    recorded::Transcribed,
    records::{self, Record},
    swe_agent,
};
use anyhow::{Context, Result, anyhow};
use serde_json::{Value, value::RawValue};
use std::{collections::HashMap, io::Cursor, path::Path};

/// Logs may open with bookkeeping, but a file with this many unknown records is something else.
const RECORDS_TRIED: usize = 200;
pub const UNKNOWN_FORMAT: &str = "not a trajectory: expected ATIF (a list named \"steps\"), \
    chat messages, or a log of Claude Code, Codex, SWE-agent, OpenHands or Inspect";

/// Which of a file's runs to read, and where they go: each is handed over before the next is read.
pub struct Sink<'a> {
    /// The user or the file's name says that it holds a run, so it need not show signs of one.
    pub expected: bool,
    pub only: Option<usize>,
    pub take: &'a mut dyn FnMut(usize, Result<Transcribed>),
}

impl Sink<'_> {
    pub fn offer(&mut self, part: usize, read: impl FnOnce() -> Result<Transcribed>) {
        if self.only.is_none_or(|only| only == part) {
            (self.take)(part, read());
        }
    }
}

/// `false` for an unrelated file. Unless a run is `expected`, so is a broken one with no sign of runs.
pub fn read(path: &Path, sink: &mut Sink) -> Result<bool> {
    let expected = sink.expected;
    let opened = file::Opened::new(path)?;
    if let Some(archive) = opened.plain_archive() {
        return inspect::read_archive(archive, sink);
    }
    if !expected && !opened.head_matches(may_hold_runs) {
        return Ok(false);
    }
    let bytes = opened.read_all()?;
    if bytes.starts_with(file::ZIP_MAGIC) {
        return inspect::read_archive(Cursor::new(bytes), sink);
    }
    let outcome = match records::are_lines(&bytes) {
        true if read_records(&records::lines(&bytes), path, sink) => Ok(true),
        true if records::opens_with_whole_record(&bytes) => Ok(false),
        _ => read_document(&bytes, path, sink),
    };
    match outcome {
        Err(_) if !expected && !is_meant_as_a_run(&bytes) => Ok(false),
        outcome => outcome,
    }
}

fn may_hold_runs(head: &[u8]) -> bool {
    const KEYS: [&str; 6] = [
        "role",
        "observation",
        "action",
        "eval",
        "sessionId",
        "payload",
    ];
    atif::resembles(head)
        || head.starts_with(file::ZIP_MAGIC)
        || KEYS.iter().any(|key| json::mentions(head, key))
}

fn is_meant_as_a_run(bytes: &[u8]) -> bool {
    const SIGNS: [&[&str]; 4] = [
        &["role", "assistant", "content"],
        &["trajectory", "action", "thought"],
        &["source", "action", "args"],
        &["eval", "task", "plan"],
    ];
    let shows = |sign: &&[&str]| sign.iter().all(|word| json::mentions(bytes, word));
    let is_json = matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['));
    is_json && (atif::resembles(bytes) || SIGNS.iter().any(shows))
}

fn read_document(bytes: &[u8], path: &Path, sink: &mut Sink) -> Result<bool> {
    if bytes.trim_ascii_start().starts_with(b"[") {
        let items: Vec<Box<RawValue>> = json::parse(bytes).map_err(json::explain)?;
        return Ok(read_records(&records::items(&items), path, sink));
    }
    if json::mentions(bytes, "eval") && json::mentions(bytes, "plan") {
        let fields: HashMap<String, Box<RawValue>> = json::parse(bytes).map_err(json::explain)?;
        if inspect::read_document(&fields, sink)? {
            return Ok(true);
        }
    }
    match one_run(bytes, path, sink.expected)? {
        Some(run) => sink.offer(0, || Ok(run)),
        // A log that has only its first line so far.
        None => return Ok(read_log(&records::lines(bytes), path, sink)),
    }
    Ok(true)
}

/// A whole run in one JSON object.
fn one_run(bytes: &[u8], path: &Path, expected: bool) -> Result<Option<Transcribed>> {
    let may_be_atif = atif::resembles(bytes) || expected && json::mentions(bytes, "steps");
    let as_atif = may_be_atif.then(|| atif::transcribe(bytes, path));
    let as_atif = match as_atif {
        Some(Ok(Some(run))) => return Ok(Some(run)),
        other => other.unwrap_or(Ok(None)),
    };
    let document: Value = json::parse(bytes).map_err(json::explain)?;
    let reader = if swe_agent::recognises(&document) {
        swe_agent::read
    } else if openhands::recognises_run(&document) {
        openhands::read_run
    } else if mini_swe_agent::recognises(&document) {
        mini_swe_agent::read
    } else if chat::recognises(&document) {
        chat::read
    } else {
        return as_atif;
    };
    Ok(Some(reader(document)))
}

fn read_records(records: &[Record], path: &Path, sink: &mut Sink) -> bool {
    read_many_runs(records, path, sink) || read_log(records, path, sink)
}

/// One run a record. Every record but a leading header is a part, so that finding one part does
/// not need the others parsed.
fn read_many_runs(records: &[Record], path: &Path, sink: &mut Sink) -> bool {
    let (mut headers, expected) = (0, sink.expected);
    let mut tried = records.iter().take(RECORDS_TRIED).enumerate();
    let holds_runs = tried.any(|(index, record)| {
        let run = one_run(record.text, path, expected);
        if headers == index && matches!(run, Ok(None)) {
            headers += 1;
        }
        matches!(run, Ok(Some(_)))
    });
    if holds_runs {
        for (part, record) in records[headers..].iter().enumerate() {
            sink.offer(part, || {
                let run = one_run(record.text, path, true)
                    .and_then(|run| run.ok_or_else(|| anyhow!(UNKNOWN_FORMAT)))
                    // A line in the middle is broken for good, however it ends.
                    .map_err(|error| anyhow!("{error:#}"));
                let mut run = run.with_context(|| record.place())?;
                if run.info.case_id.is_empty() {
                    run.info.case_id = super::part_name(path, part);
                }
                Ok(run)
            });
        }
    }
    holds_runs
}

/// One run, with an event or a message a record.
fn read_log(records: &[Record], path: &Path, sink: &mut Sink) -> bool {
    type Reader = fn(&mut dyn Iterator<Item = Value>, &Path) -> Transcribed;
    let reader_for = |event: Value| -> Option<Reader> {
        if claude_code::recognises(&event) {
            Some(claude_code::read)
        } else if codex::recognises(&event) {
            Some(|events, _| codex::read(events))
        } else if openhands::recognises(&event) {
            Some(|events, _| openhands::read(events))
        } else if chat::is_message(&event) {
            Some(|messages, _| {
                let document = Value::from_iter([("messages", Value::from_iter(messages))]);
                match mini_swe_agent::recognises(&document) {
                    true => mini_swe_agent::read(document),
                    false => chat::read(document),
                }
            })
        } else {
            None
        }
    };
    let mut tried = records.iter().take(RECORDS_TRIED);
    let Some(reader) = tried.find_map(|record| reader_for(json::parse(record.text).ok()?)) else {
        return false;
    };
    sink.offer(0, || {
        let mut warnings = Vec::new();
        let mut transcribed = reader(&mut records::values(records, &mut warnings), path);
        transcribed.run.warnings.extend(warnings);
        Ok(transcribed)
    });
    true
}
