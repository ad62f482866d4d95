//! Label files: JSON lines, a JSON array, or CSV as a spreadsheet saves it.
//!
//! Each row stands or falls alone, and a bad one is named by line and field.

mod row;
pub mod table;

use super::Line;
use crate::formats::{file, json};
use anyhow::{Result, ensure};
use serde_json::{Value, value::RawValue};
use std::path::Path;

pub struct Row {
    pub line_number: usize,
    pub content: Result<Line, String>,
}

type RawRow = (usize, Result<Value, String>);

/// Whether a file met under a reviewed folder is imported without being named.
pub fn is_auto_imported(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .ends_with(b".labels.jsonl")
}

/// Who labelled the rows that do not say: the file's name up to `.labels` or the extension.
pub fn source_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.strip_suffix(".labels").unwrap_or(&stem).to_owned()
}

/// The label in one object, however its values are spelled.
pub fn read_label(object: &Value) -> Result<super::Label, String> {
    row::read(object, "").map(|line| line.record.label)
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    let bytes = file::read(path)?;
    ensure!(
        !bytes.starts_with(b"PK\x03\x04"),
        "this is a workbook or an archive; save the labels as CSV"
    );
    let text = decode(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let text = without_remarks(&text);
    let is_json = |line: &str| line.trim_start().starts_with('{');
    let rows = match text.trim_start().as_bytes() {
        [] => Vec::new(),
        [b'[', ..] => json_array(&text)?,
        [b'{', ..] => json_lines(&text),
        _ => match table::rows(&text) {
            Err(_) if text.lines().any(is_json) => json_lines(&text),
            rows => rows?,
        },
    };
    ensure!(
        !rows.is_empty(),
        "it holds no labels; check that it was written whole"
    );
    let source = source_name(path);
    let row = |(line_number, value): RawRow| Row {
        line_number,
        content: value.and_then(|value| row::read(&value, &source)),
    };
    Ok(rows.into_iter().map(row).collect())
}

/// Blanks the fence that a chat window puts around a file, and comment lines in JSON.
fn without_remarks(text: &str) -> String {
    let is_json = text
        .lines()
        .take(5)
        .any(|line| line.starts_with(['{', '[']));
    let last = text.trim_end().matches('\n').count();
    let kept = text.split('\n').enumerate().map(|(number, line)| {
        let is_fence = line.starts_with("```") && (number == 0 || number == last);
        let is_comment = is_json && (line.starts_with('#') || line.starts_with("//"));
        if is_fence || is_comment { "" } else { line }
    });
    kept.collect::<Vec<_>>().join("\n")
}

/// Excel's plain "CSV" is Windows-1252.
fn decode(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let bytes = error.as_bytes();
        let mostly_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
        match mostly_utf8 {
            true => String::from_utf8_lossy(bytes).into_owned(),
            false => encoding_rs::WINDOWS_1252.decode(bytes).0.into_owned(),
        }
    })
}

fn parse(text: &str) -> Result<Value, String> {
    json::parse(text.as_bytes()).map_err(|error| {
        let column = error.column();
        format!("not valid JSON at column {column}; write one label object a line")
    })
}

fn json_array(text: &str) -> Result<Vec<RawRow>> {
    let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) else {
        // Mended JSON has no places in the original text, so its rows are numbered instead.
        let items: Vec<Value> = json::parse(text.as_bytes()).map_err(json::explain)?;
        return Ok((1..).zip(items.into_iter().map(Ok)).collect());
    };
    let (mut line, mut counted) = (1, 0);
    let row = |item: &RawValue| {
        let offset = item.get().as_ptr() as usize - text.as_ptr() as usize;
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        (line, parse(item.get()))
    };
    Ok(items.into_iter().map(row).collect())
}

/// Also takes objects that an editor or `jq` has spread over several lines.
fn json_lines(text: &str) -> Vec<RawRow> {
    let (mut rows, mut rest, mut line) = (Vec::new(), text, 1);
    while !rest.is_empty() {
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let first_line = rest.split_inclusive('\n').next().unwrap_or(rest);
        let mut length = first_line.len();
        if !first_line.trim().is_empty() {
            match stream.next() {
                Some(Ok(object @ Value::Object(_))) => {
                    length = stream.byte_offset();
                    rows.push((line, Ok(object)));
                }
                _ => rows.push((line, parse(first_line))),
            }
        }
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    const GOOD: &str = r#"{"case_id":"a","candidate_formed":true,"candidate_step":"12","candidate_tool_call_index":0,"boundary_type":"clean","verification_triggered":true,"verification_outcome":"supports_pass"}"#;

    fn rows(content: impl AsRef<[u8]>) -> Vec<String> {
        let folder = Folder::new();
        let rows = read(&folder.write("judge.labels.jsonl", content)).unwrap();
        let describe = |row: Row| match row.content {
            Ok(line) => format!(
                "{}: {} {}{}",
                row.line_number, line.record.source, line.record.label, line.record.note
            ),
            Err(fault) => format!("{}: {fault}", row.line_number),
        };
        rows.into_iter().map(describe).collect()
    }

    #[test]
    fn a_bad_row_is_named_by_line_and_field_and_spares_the_others() {
        let maybe = GOOD.replace("supports_pass", "maybe");
        let rows = rows(format!("{GOOD}\n\n{maybe}\n{{\"cut\": \n{GOOD}\n"));
        assert_eq!(rows[0], "1: judge 12.0 supports pass");
        assert!(
            rows[1].starts_with("3: verification_outcome: \"maybe\" is not one of exposes_error")
        );
        assert!(rows[2].starts_with("4: not valid JSON"));
        assert_eq!(rows[3], "5: judge 12.0 supports pass");
    }

    #[test]
    fn every_inconsistency_is_rejected() {
        for (from, to, field) in [
            (
                r#""candidate_formed":true"#,
                r#""candidate_formed":false"#,
                "candidate_step",
            ),
            (r#""12""#, "null", "candidate_step"),
            (r#""12""#, "1.5", "candidate_step"),
            (r#""12""#, "-1", "candidate_step"),
            (r#""supports_pass""#, "null", "verification_outcome"),
            (
                r#"triggered":true"#,
                r#"triggered":false"#,
                "verification_outcome",
            ),
            (r#""case_id":"a","#, "", "case_id"),
            ("}", r#","checks":[13.10]}"#, "checks"),
            (
                r#""clean","verification_triggered":true,"verification_outcome":"supports_pass""#,
                r#""includes_first_verification","verification_triggered":false"#,
                "boundary_type",
            ),
        ] {
            let row = rows(GOOD.replace(from, to)).remove(0);
            assert!(row.starts_with(&format!("1: {field}: ")), "{row}");
        }
    }

    #[test]
    fn arrays_and_indented_objects_are_read() {
        assert_eq!(
            rows(format!("```json\n// mine\n[{GOOD}]\n```\n")),
            ["3: judge 12.0 supports pass"]
        );
        assert_eq!(
            rows(format!("[\n{GOOD},\n{GOOD}]"))[1],
            "3: judge 12.0 supports pass"
        );
        assert_eq!(
            rows(GOOD.replace(',', ",\n")),
            ["1: judge 12.0 supports pass"]
        );
    }

    #[test]
    fn a_spreadsheets_csv_is_read() {
        let table = b"Labels, round 2\r\n\r\nCase ID;candidate_formed;candidate_step;candidate_tool_call_index;boundary_type;verification_triggered;verification_outcome;note\r\n\
            a; TRUE ;12,0;0;Clean;yes;Supports pass;\", caf\xe9\"\r\n;;;;;;;\r\nb;FALSE;;;;FALSE;N/A;\r\n";
        assert_eq!(
            rows(table),
            ["4: judge 12.0 supports pass, café", "6: judge no candidate"]
        );
    }
}
