//! The calibration set, and other sources' labels in the same form.

use super::{json, markdown};
use crate::{
    label::{Line, Record, file::table::guard},
    library::{Library, RunKey, Standing},
    trajectory::text,
};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::{collections::HashSet, path::Path};

const COLUMNS: [&str; 22] = [
    "case_id",
    "task_name",
    "candidate_formed",
    "candidate_step",
    "candidate_tool_call_index",
    "boundary_type",
    "verification_triggered",
    "verification_outcome",
    "candidate_segment",
    "checks",
    "first_repair",
    "note",
    "source",
    "kind",
    "adjudicated",
    "shortened",
    "blind",
    "seen",
    "created_at",
    "rubric",
    "trajectory_id",
    "candidate_reward",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Whose {
    /// Every person's latest accepted label, after the blind one that it amends.
    Human,
    Effective,
    Named(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Jsonl,
    Csv,
    Markdown,
}

impl From<&str> for Whose {
    fn from(name: &str) -> Self {
        match name {
            "human" => Whose::Human,
            "effective" => Whose::Effective,
            name => Whose::Named(name.to_owned()),
        }
    }
}

impl Format {
    pub fn for_file(path: &Path) -> Format {
        match path
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .to_str()
        {
            Some("csv") => Format::Csv,
            Some("md") => Format::Markdown,
            _ => Format::Jsonl,
        }
    }
}

pub fn line(standing: &Standing, record: Record) -> Line {
    Line {
        case_id: standing.run.info.case_id.clone(),
        task_name: standing.run.info.task_name.clone(),
        trajectory_id: Some(standing.run.id),
        candidate_reward: standing
            .believed_replay(&record.label)
            .and_then(|replay| replay.reward),
        record,
    }
}

pub fn collect(
    library: &Library,
    keys: impl IntoIterator<Item = RunKey>,
    whose: &Whose,
) -> Vec<Line> {
    let (mut lines, mut copies) = (Vec::new(), HashSet::new());
    let standings = keys.into_iter().map(|key| library.standing(key));
    for standing in standings.filter(|standing| copies.insert(standing.run.id)) {
        let dossier = standing.dossier;
        let records: Vec<Record> = match whose {
            Whose::Human => {
                let amended = dossier
                    .blind
                    .iter()
                    .filter(|blind| !dossier.people.contains(blind));
                amended.chain(&dossier.people).cloned().collect()
            }
            Whose::Named(name) if name == "rules" => {
                standing.rules().into_iter().cloned().collect()
            }
            Whose::Effective => standing
                .effective()
                .map(|(record, _)| record.into_owned())
                .into_iter()
                .collect(),
            Whose::Named(name) => dossier
                .records()
                .filter(|r| r.source == *name)
                .cloned()
                .collect(),
        };
        lines.extend(records.into_iter().map(|record| line(&standing, record)));
    }
    lines
}

pub fn render(lines: &[Line], format: Format) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match format {
        Format::Jsonl => lines
            .iter()
            .try_for_each(|line| json::write_line(&mut out, line))?,
        Format::Csv => {
            let mut writer = csv::Writer::from_writer(&mut out);
            writer.write_record(COLUMNS)?;
            for line in lines {
                let fields = serde_json::to_value(line)?;
                writer.write_record(COLUMNS.map(|name| cell(name, &fields[name])))?;
            }
            writer.flush()?;
        }
        Format::Markdown => {
            let row = |Line {
                           case_id, record, ..
                       }: &Line| {
                vec![
                    case_id.clone(),
                    record.label.to_string(),
                    record.source.clone(),
                    record.note.clone(),
                ]
            };
            out =
                markdown::table(&["Run", "Label", "Source", "Note"], lines.iter().map(row)).into();
        }
    }
    Ok(out)
}

/// Lists stay JSON, and a lone address gets brackets, or a spreadsheet would turn 13.10 into 13.1.
fn cell(column: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(address) if column == "first_repair" => format!("[{address}]"),
        Value::String(words) => guard(&text::literal(words)),
        other => text::literal(&other.to_string()).into_owned(),
    }
}

/// Refuses a file whose replacement would lose something.
pub fn check_target(path: &Path, lines: &[Line], library: &Library, store: &Path) -> Result<()> {
    super::refuse_inputs(path, library, store)?;
    let name = path.display();
    let has_content = path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() > 0);
    ensure!(
        !lines.is_empty() || !has_content,
        "there are no labels to write, so {name} was left as it is; check the paths and --db"
    );
    Ok(())
}

/// Says which work the calibration set does not reflect.
pub fn unaccepted(library: &Library, keys: impl IntoIterator<Item = RunKey>) -> Option<String> {
    match keys
        .into_iter()
        .filter(|&key| !library.standing(key).dossier.drafts.is_empty())
        .count()
    {
        0 => None,
        1 => Some("1 run has a draft that is not in it (is:draft,unsure finds yours)".to_owned()),
        n => Some(format!(
            "{n} runs have drafts that are not in it (is:draft,unsure finds yours)"
        )),
    }
}
