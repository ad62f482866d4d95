//! Splits a Dockerfile instruction's arguments into words, with quotes and variables resolved.

use crate::replay::sandbox::Env;
use anyhow::{Context, Result, bail, ensure};
use std::{iter::Peekable, str::Chars};

pub fn split(text: &str, variables: &Env) -> Result<Vec<String>> {
    scan(text, variables, char::is_whitespace)
}

/// All of `text` as one word, spaces included.
pub fn expand(text: &str, variables: &Env) -> Result<String> {
    Ok(scan(text, variables, |_| false)?.concat())
}

fn scan(text: &str, variables: &Env, separates: fn(char) -> bool) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if quote.is_none() && separates(c) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (c, quote) {
            (_, Some(open)) if c == open => quote = None,
            (_, Some('\'')) => word.push(c),
            ('"' | '\'', None) => quote = Some(c),
            ('\\', None) => word.extend(chars.next()),
            ('\\', _) => word.push(chars.next_if(|c| "\"$\\".contains(*c)).unwrap_or(c)),
            ('$', _) => word.push_str(&variable(&mut chars, variables)?),
            _ => word.push(c),
        }
        ensure!(word.len() <= 1 << 17, "a word is too long");
    }
    ensure!(quote.is_none(), "a quote is not closed");
    words.extend(word);
    Ok(words)
}

/// Reads what follows a `$`.
fn variable(chars: &mut Peekable<Chars>, variables: &Env) -> Result<String> {
    let braced = chars.next_if_eq(&'{').is_some();
    let name: String =
        std::iter::from_fn(|| chars.next_if(|c| c.is_alphanumeric() || *c == '_')).collect();
    let value = variables.get(&name).cloned().unwrap_or_default();
    if !braced {
        return Ok(if name.is_empty() {
            "$".to_owned()
        } else {
            value
        });
    }
    let modifier: String = std::iter::from_fn(|| chars.next_if(|c| *c != '}')).collect();
    chars.next().context("a ${ is not closed")?;
    match modifier.split_at_checked(2) {
        _ if modifier.is_empty() => Ok(value),
        Some((":-", word)) if value.is_empty() => expand(word, variables),
        Some((":+", word)) if !value.is_empty() => expand(word, variables),
        Some((":-" | ":+", word)) if !word.contains("${") => Ok(value),
        _ => bail!("${{{name}{modifier}}} is not supported"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_variables_follow_docker() {
        let variables = Env::from([("A".to_owned(), "x y".to_owned())]);
        let text = r#"p=$A/b "q=${A} \"z\"" '$A' \$A ${B:-none} ${A:+set} a\ b """#;
        let words = [
            "p=x y/b",
            "q=x y \"z\"",
            "$A",
            "$A",
            "none",
            "set",
            "a b",
            "",
        ];
        assert_eq!(split(text, &variables).unwrap(), words);
        for broken in ["\"a", "${A", "${A%x}"] {
            assert!(split(broken, &variables).is_err(), "{broken}");
        }
    }
}
