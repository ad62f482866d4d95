//! JSON as Python really writes it, and values whose type varies by writer.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses strictly, then once more with invalid UTF-8, `NaN` and lone surrogates mended.
/// Mending keeps every line and column, so that errors point into the user's file.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    // Lossy decoding checks valid text many times slower than this does.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    serde_json::from_str(&text).or_else(|error| match mend(&text) {
        Some(mended) if !error.is_eof() => serde_json::from_slice(&mended),
        _ => Err(error),
    })
}

fn mend(text: &str) -> Option<Vec<u8>> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut in_string) = (0, false);
    let surrogate = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        let unit = u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
        (0xd800..0xe000).contains(&unit).then_some(unit)
    };
    while let Some(&byte) = bytes.get(at) {
        let mut length = 1;
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => match (surrogate(&bytes, at), surrogate(&bytes, at + 6)) {
                (Some(..0xdc00), Some(0xdc00..)) => length = 12,
                (Some(_), _) => bytes[at..at + 6].copy_from_slice(b"\\ufffd"),
                _ => length = 2,
            },
            b'N' | b'I' | b'-' if !in_string => {
                // `null` is one byte longer than `NaN`; an empty list reads as no number too.
                for (word, blank) in [
                    ("NaN", "[] "),
                    ("Infinity", "null    "),
                    ("-Infinity", "null     "),
                ] {
                    if bytes[at..].starts_with(word.as_bytes()) {
                        bytes[at..at + word.len()].copy_from_slice(blank.as_bytes());
                    }
                }
            }
            _ => {}
        }
        at += length;
    }
    (bytes != text.as_bytes()).then_some(bytes)
}

/// Says what is wrong with a JSON file and what to do about it.
pub fn explain(error: serde_json::Error) -> anyhow::Error {
    let problem = error.to_string();
    if error.is_eof() {
        CutShort(problem).into()
    } else if problem.starts_with("recursion limit") {
        let (line, column) = (error.line(), error.column());
        anyhow::anyhow!(
            "nested deeper than the limit of 127 levels at line {line} column {column}: flatten the value there"
        )
    } else {
        anyhow::anyhow!("{problem}: mend the file there")
    }
}

/// The file ends early, as one does while it is being written.
#[derive(Debug, thiserror::Error)]
#[error("{0}: the file is cut short; copy it again, or wait until it is written")]
pub struct CutShort(pub String);

/// Whether the word is a whole key or string somewhere in the text, found without parsing it.
pub fn mentions(bytes: &[u8], word: &str) -> bool {
    memchr::memmem::find(bytes, format!("\"{word}\"").as_bytes()).is_some()
}

/// Moves out the first of these fields that has a value.
pub fn take(object: &mut Value, keys: &[&str]) -> Value {
    let key = keys.iter().find(|key| !object[key].is_null());
    key.and_then(|key| object.get_mut(key))
        .map(Value::take)
        .unwrap_or_default()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A list's items; a value on its own counts as a list of one.
pub fn into_items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

pub fn first_string(object: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| string(&object[key]))
}

/// An identifier, which some writers make a number.
pub fn id(value: &Value) -> Option<String> {
    string(value).or_else(|| value.as_number().map(ToString::to_string))
}

pub fn string(value: &Value) -> Option<String> {
    let text = value.as_str().filter(|text| !text.is_empty());
    text.map(str::to_owned)
}

/// A number, also when it was written in quotes.
pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.trim().parse().ok().filter(|n: &f64| n.is_finite()),
        Value::Bool(flag) => Some(f64::from(*flag)),
        _ => value.as_f64(),
    }
}

/// A count, also when it was written in quotes or with a decimal point.
pub fn count(value: &Value) -> Option<u64> {
    number(value).filter(|n| *n >= 0.0).map(|n| n as u64)
}

/// A timestamp without a zone is taken as UTC: only the gaps between steps matter.
pub fn timestamp(value: &Value) -> Option<jiff::Timestamp> {
    let text = value.as_str()?;
    (text.parse().or_else(|_| format!("{text}Z").parse())).ok()
}

pub fn unix_time(seconds: &Value) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_microsecond((seconds.as_f64()? * 1e6) as i64).ok()
}

/// The text of a message or result: a string, or a list of parts with placeholders for media.
pub fn content(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(parts) => (parts.into_iter().map(content).collect::<Vec<_>>()).join("\n"),
        mut part if part["text"].is_string() => content(part["text"].take()),
        part => match part["type"].as_str() {
            Some(kind) if kind.contains("image") || kind.contains("audio") => {
                match part["source"]["path"].as_str() {
                    Some(path) if !path.starts_with("data:") => format!("[{kind}: {path}]"),
                    _ => format!("[{kind}]"),
                }
            }
            _ => part.to_string(),
        },
    }
}

/// A call's arguments, which some writers save as a string of JSON.
pub fn arguments(value: Value) -> Value {
    match value {
        Value::String(text) => match parse(text.as_bytes()) {
            Ok(object @ Value::Object(_)) => object,
            _ => serde_json::json!({ "input": text }),
        },
        value => value,
    }
}
