//! Inspect's logs, as a `.eval` archive or one JSON document: a run for each sample and epoch.

use super::{
    chat,
    content::Sink,
    conversation::Conversation,
    file,
    json::{self, CutShort},
    recorded::Transcribed,
};
use crate::trajectory::{Reward, RunInfo, Usage};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use std::{
    collections::HashMap,
    io::{Read, Seek, SeekFrom},
};
use zip::ZipArchive;

/// The second is there from the start; the first only once the evaluation has ended.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];
/// One attachment may be named any number of times.
const MOST_ATTACHED_BYTES: usize = 256 << 20;

#[derive(Deserialize, Default)]
#[serde(default, expecting = "a sample object")]
struct Sample {
    id: Value,
    epoch: Value,
    messages: Value,
    scores: Value,
    model_usage: Value,
    error: Value,
    attachments: Value,
    events: Option<Vec<Event>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Event {
    timestamp: Value,
}

/// `false` for an archive of another kind.
pub fn read_archive(mut reader: impl Read + Seek, sink: &mut Sink) -> Result<bool> {
    let packed = reader.seek(SeekFrom::End(0))?;
    let mut archive = ZipArchive::new(reader).map_err(|error| CutShort(error.to_string()))?;
    let Some(header) = HEADERS.iter().find_map(|name| archive.index_for_name(name)) else {
        return Ok(false);
    };
    let unpacked = archive.decompressed_size().unwrap_or(0);
    ensure!(
        unpacked <= file::most_unpacked(packed).into(),
        file::UNPACKS_TOO_FAR
    );
    let header: Value = parse_member(&mut archive, header).context("its header")?;
    let names = archive.file_names().flatten().map(|name| name.into_owned());
    let mut samples: Vec<String> = names
        .filter(|name| name.starts_with("samples/") && name.ends_with(".json"))
        .collect();
    // Shorter names first puts numbered samples in order.
    samples.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    for (part, name) in samples.into_iter().enumerate() {
        sink.offer(part, || {
            let index = archive.index_for_name(&name).context("a misnamed sample")?;
            let sample = parse_member(&mut archive, index).context(name)?;
            Ok(transcribe(&header["eval"], sample))
        });
    }
    Ok(true)
}

fn parse_member<T: serde::de::DeserializeOwned>(
    archive: &mut ZipArchive<impl Read + Seek>,
    index: usize,
) -> Result<T> {
    let member = archive.by_index(index)?;
    let limit = member
        .size()
        .min(file::most_unpacked(member.compressed_size()));
    let mut bytes = Vec::new();
    file::read_within(member, limit, &mut bytes)?;
    json::parse(&bytes).map_err(json::explain)
}

/// `false` for a document of another kind.
pub fn read_document(fields: &HashMap<String, Box<RawValue>>, sink: &mut Sink) -> Result<bool> {
    let field = |name| fields.get(name).map_or("null", |raw| raw.get()).as_bytes();
    let eval: Value = json::parse(field("eval")).unwrap_or_default();
    if !eval["task"].is_string() {
        return Ok(false);
    }
    let samples: Option<Vec<Box<RawValue>>> = json::parse(field("samples"))
        .map_err(json::explain)
        .context("samples")?;
    for (part, sample) in samples.iter().flatten().enumerate() {
        sink.offer(part, || {
            let sample = json::parse(sample.get().as_bytes()).map_err(json::explain);
            Ok(transcribe(
                &eval,
                sample.with_context(|| format!("sample {}", part + 1))?,
            ))
        });
    }
    Ok(true)
}

fn transcribe(eval: &Value, mut sample: Sample) -> Transcribed {
    let mut conversation = Conversation::default();
    resolve(&mut sample.messages, &sample.attachments, &mut {
        MOST_ATTACHED_BYTES
    });
    // Messages have no times; this one tells apart epochs that went the same way.
    let first_event = sample.events.iter().flatten().next();
    conversation.now = first_event.and_then(|event| json::timestamp(&event.timestamp));
    for message in json::into_items(sample.messages) {
        chat::add(&mut conversation, message);
        conversation.now = None;
    }
    let mut run = conversation.finish();
    run.agent = json::string(&eval["solver"]).or(Some("inspect".to_owned()));
    run.model = json::string(&eval["model"]);
    run.usage = values(&sample.model_usage)
        .map(chat::usage)
        .fold(Usage::default(), Usage::plus);
    let id = json::id(&sample.id).unwrap_or_default();
    let task = format!("{}-{id}", eval["task"].as_str().unwrap_or("sample"));
    let log = json::first_string(eval, &["eval_id", "task_id", "run_id"]).unwrap_or_default();
    let epoch = json::count(&sample.epoch).unwrap_or(1);
    let info = RunInfo {
        case_id: format!("{task}__{log:.7}-{epoch}"),
        task_name: Some(task),
        reward: values(&sample.scores)
            .next()
            .and_then(|score| reward(&score["value"])),
        exception: json::string(&sample.error["message"]),
        ..RunInfo::default()
    };
    Transcribed { info, run }
}

fn values(object: &Value) -> impl Iterator<Item = &Value> {
    object
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
}

/// The letters stand for correct, partial, incorrect and no answer.
fn reward(score: &Value) -> Option<Reward> {
    Reward::new(match score.as_str() {
        Some("C" | "yes" | "true") => 1.0,
        Some("P") => 0.5,
        Some("I" | "N" | "no" | "false") => 0.0,
        _ => json::number(score).or(json::number(&score["reward"]))?,
    })
}

/// Puts back the long texts that Inspect stores once and refers to.
fn resolve(value: &mut Value, attachments: &Value, budget: &mut usize) {
    match value {
        Value::String(text) => {
            let key = text.strip_prefix("attachment://");
            if let Some(attached) = key.and_then(|key| attachments[key].as_str())
                && let Some(left) = budget.checked_sub(attached.len())
            {
                (*text, *budget) = (attached.to_owned(), left);
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|v| resolve(v, attachments, budget)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|v| resolve(v, attachments, budget)),
        _ => {}
    }
}
