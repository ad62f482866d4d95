//! One row of a label file, with values as models and spreadsheets spell them.

use crate::{
    formats::json,
    label::{Kind, Label, Line, Record, fields::Fields},
    trajectory::{Address, Reward, text},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

type Parsed<T> = Result<T, String>;

pub fn read(row: &Value, default_source: &str) -> Parsed<Line> {
    if !row.is_object() {
        return Err("not a label; write one JSON object a line".into());
    }
    let row = Cells(row);
    let missing = |name: &str| format!("{name}: is missing");
    let flag = |name| row.get(name, "true or false", boolean);
    let index = |name| row.get(name, "a whole number from 0", whole_number);
    let outcomes = "one of exposes_error, supports_pass, no_effective_result";
    let case_id = row.name("case_id").ok_or_else(|| missing("case_id"))?;
    let label = Label::try_from(Fields {
        candidate_formed: flag("candidate_formed")?.ok_or_else(|| missing("candidate_formed"))?,
        candidate_step: index("candidate_step")?,
        candidate_tool_call_index: index("candidate_tool_call_index")?,
        boundary_type: row.get(
            "boundary_type",
            "clean or includes_first_verification",
            word,
        )?,
        verification_triggered: flag("verification_triggered")?
            .ok_or_else(|| missing("verification_triggered"))?,
        verification_outcome: row.get("verification_outcome", outcomes, word)?,
        candidate_segment: index("candidate_segment")?,
        checks: (row.get(
            "checks",
            "a list of addresses in quotes, such as [\"13.0\"]",
            addresses,
        )?)
        .unwrap_or_default(),
        first_repair: row.get(
            "first_repair",
            "an address in quotes, such as \"14.0\"",
            address,
        )?,
    })?;
    let kind = row
        .get("kind", "judge, human or rules", word)?
        .unwrap_or_default();
    let record = Record {
        label,
        note: text::literal(&row.0["note"].as_str().unwrap_or("").replace("\r\n", "\n"))
            .into_owned(),
        source: text::one_line(
            &row.name("source")
                .unwrap_or_else(|| default_source.to_owned()),
        ),
        kind,
        adjudicated: kind == Kind::Human && flag("adjudicated")? == Some(true),
        shortened: flag("shortened")? == Some(true),
        blind: flag("blind")?,
        seen: row
            .get("seen", "a list of names", list)?
            .unwrap_or_default(),
        created_at: row.get(
            "created_at",
            "a time such as 2026-01-31T09:00:00Z",
            json::timestamp,
        )?,
        rubric: row.name("rubric"),
    };
    Ok(Line {
        case_id,
        task_name: row.name("task_name"),
        record,
        // Other tools use this field for ids of their own.
        trajectory_id: (row.name("trajectory_id").filter(|id| id.len() == 32))
            .and_then(|id| id.parse().ok()),
        candidate_reward: row.get("candidate_reward", "a number", |v| Reward::new(number(v)?))?,
    })
}

struct Cells<'a>(&'a Value);

impl Cells<'_> {
    fn get<T>(
        &self,
        name: &str,
        expected: &str,
        parse: fn(&Value) -> Option<T>,
    ) -> Parsed<Option<T>> {
        let value = &self.0[name];
        let blank = match value {
            Value::String(text) => {
                matches!(
                    &*as_identifier(text),
                    "" | "null" | "none" | "nan" | "na" | "n/a" | "#n/a"
                )
            }
            Value::Array(items) => items.is_empty(),
            _ => value.is_null(),
        };
        if blank {
            return Ok(None);
        }
        let fault = || {
            format!(
                "{name}: {} is not {expected}",
                text::one_line(&value.to_string())
            )
        };
        parse(value).map(Some).ok_or_else(fault)
    }

    fn name(&self, field: &str) -> Option<String> {
        match &self.0[field] {
            Value::Number(number) => Some(number.to_string()),
            value => Some(value.as_str()?.trim().to_owned()).filter(|name| !name.is_empty()),
        }
    }
}

/// `Case ID` as `case_id`.
pub fn as_identifier(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c == '-' || c == '\u{feff}');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

fn word<T: DeserializeOwned>(value: &Value) -> Option<T> {
    serde_json::from_value(as_identifier(value.as_str()?).into()).ok()
}

fn boolean(value: &Value) -> Option<bool> {
    match &*value
        .as_str()
        .map_or_else(|| value.to_string(), as_identifier)
    {
        "true" | "yes" | "y" | "1" | "1.0" => Some(true),
        "false" | "no" | "n" | "0" | "0.0" => Some(false),
        _ => None,
    }
}

/// A comma before three digits could mark thousands or decimals, so that one is refused.
fn number(value: &Value) -> Option<f64> {
    json::number(value).or_else(|| {
        let (whole, fraction) = value.as_str()?.trim().split_once(',')?;
        (fraction.len() != 3).then(|| format!("{whole}.{fraction}").parse().ok())?
    })
}

fn whole_number(value: &Value) -> Option<u32> {
    let number = number(value).filter(|_| !value.is_boolean())?;
    (f64::from(number as u32) == number).then_some(number as u32)
}

/// Never a JSON number: 13.10 and 13.1 are different calls.
fn address(value: &Value) -> Option<Address> {
    value.as_str()?.trim().trim_matches(['[', ']']).parse().ok()
}

fn addresses(value: &Value) -> Option<Vec<Address>> {
    match value {
        Value::Array(items) => items.iter().map(address).collect(),
        _ => (value.as_str()?.split(|c: char| " ,;[]\"'".contains(c)))
            .filter(|item| !item.is_empty())
            .map(|item| address(&item.into()))
            .collect(),
    }
}

fn list<T: DeserializeOwned>(value: &Value) -> Option<Vec<T>> {
    match value {
        Value::String(text) => serde_json::from_str(text).ok(),
        _ => serde_json::from_value(value.clone()).ok(),
    }
}
