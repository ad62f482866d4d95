//! Reward files, read by Harbor's rules.

use crate::trajectory::Reward;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

/// The contents of `reward.txt`: one finite number, as Python's `float` reads it.
pub fn from_text(bytes: &[u8]) -> Result<Reward> {
    ensure!(!bytes.is_empty(), "reward.txt is empty");
    let text = String::from_utf8_lossy(bytes);
    let is_digit = |c: char| c.is_ascii_digit();
    let underscores_join_digits = text
        .match_indices('_')
        .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit));
    let number = text.trim().replace('_', "").parse().ok();
    number
        .filter(|_| underscores_join_digits)
        .and_then(Reward::new)
        .ok_or_else(|| {
            anyhow!(
                "reward.txt holds {:?}, not one finite number",
                text.trim().chars().take(40).collect::<String>()
            )
        })
}

/// The contents of `reward.json`: a flat object of numbers, of which `reward` or the only one counts.
pub fn from_json(bytes: &[u8]) -> Result<Reward> {
    ensure!(!bytes.is_empty(), "reward.json is empty");
    let object: Map<String, Value> =
        serde_json::from_slice(bytes).context("reward.json is not a JSON object")?;
    let mut chosen = None;
    for (name, value) in &object {
        let number = value.as_f64().or(value.as_bool().map(f64::from));
        let Some(reward) = number.and_then(Reward::new) else {
            bail!("in reward.json, {name:?} is not a finite number");
        };
        if name == "reward" || object.len() == 1 {
            chosen = Some(reward);
        }
    }
    chosen.context("reward.json has neither a key \"reward\" nor exactly one key")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_one_finite_number() {
        for (text, value) in [("1\n", 1.0), (" .5 ", 0.5), ("-2e1", -20.0), ("1_0", 10.0)] {
            assert_eq!(from_text(text.as_bytes()).unwrap().value(), value);
        }
        for text in ["", "\n", "nan", "inf", "1 0", "1\n0", "_1", "pass"] {
            assert!(from_text(text.as_bytes()).is_err(), "{text:?}");
        }
    }

    #[test]
    fn json_is_a_flat_object_of_numbers() {
        for (text, value) in [
            (r#"{"speed": 3, "reward": 0}"#, 0.0),
            (r#"{"accuracy": 0.5}"#, 0.5),
            (r#"{"reward": true}"#, 1.0),
        ] {
            assert_eq!(from_json(text.as_bytes()).unwrap().value(), value);
        }
        for text in [
            "",
            "1",
            "{}",
            r#"{"a": 1, "b": 1}"#,
            r#"{"reward": "1"}"#,
            r#"{"reward": null}"#,
            r#"{"reward": 1, "parts": {"a": 1}}"#,
        ] {
            assert!(from_json(text.as_bytes()).is_err(), "{text:?}");
        }
    }
}
