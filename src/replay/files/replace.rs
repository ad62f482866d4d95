//! Replaces text in a file, forgiving what each agent's edit tool forgives.

use super::as_ascii;
use crate::{replay::agent::Agent, trajectory::Replacement};
use anyhow::{Result, bail, ensure};
use similar::TextDiff;
use std::ops::Range;

type Places = Vec<Range<usize>>;
type Search = fn(&str, &str) -> Places;

pub fn apply(text: &str, replacement: &Replacement, agent: Agent) -> Result<String> {
    let Replacement { old, new, all } = replacement;
    if old.is_empty() {
        let may_overwrite = agent == Agent::OpenCode || text.trim().is_empty();
        ensure!(may_overwrite, "it was to be created, but has content");
        return Ok(new.clone());
    }
    let unix = |text: &str| text.replace("\r\n", "\n");
    let edited = match text.contains("\r\n") && agent != Agent::Other {
        true => replace(&unix(text), &unix(old), &unix(new), *all, agent)?.replace('\n', "\r\n"),
        false => replace(text, old, new, *all, agent)?,
    };
    Ok(edited)
}

fn replace(text: &str, old: &str, new: &str, all: bool, agent: Agent) -> Result<String> {
    let searches: &[Search] = match agent {
        Agent::ClaudeCode => &[exact, any_quotes],
        Agent::OpenHands => &[exact, trimmed],
        Agent::GeminiCli => &[exact, trimmed_lines, any_spacing],
        Agent::OpenCode => &[exact, trimmed_lines, similar_block, any_spacing],
        _ => &[exact],
    };
    let mut found = searches.iter().map(|search| search(text, old));
    let Some(places) = found.find(|places| !places.is_empty()) else {
        bail!("it does not contain {old:.60?}");
    };
    let count = places.len();
    ensure!(all || count == 1, "it contains {old:.60?} {count} times");

    let (mut edited, mut copied) = (String::new(), 0);
    for mut place in places {
        if place.start < copied {
            continue;
        }
        let matched = &text[place.clone()];
        edited += &text[copied..place.start];
        match agent {
            Agent::OpenHands if matched != old => edited += new.trim(),
            Agent::GeminiCli if matched != old => {
                let indent = &matched[..matched.len() - matched.trim_start().len()];
                let lines: Vec<_> = new.lines().map(|line| [indent, line].concat()).collect();
                edited += &lines.join("\n");
            }
            // Deleting up to the end of a line takes the line feed too.
            Agent::ClaudeCode if new.is_empty() && !old.ends_with('\n') => {
                place.end += usize::from(text[place.end..].starts_with('\n'));
            }
            _ => edited += new,
        }
        copied = place.end;
    }
    Ok(edited + &text[copied..])
}

fn exact(text: &str, old: &str) -> Places {
    let starts = text.match_indices(old).filter(|_| !old.is_empty());
    starts.map(|(at, _)| at..at + old.len()).collect()
}

fn trimmed(text: &str, old: &str) -> Places {
    exact(text, old.trim())
}

fn any_quotes(text: &str, old: &str) -> Places {
    let piece = |c: char| match as_ascii(c) {
        '\'' => "['‘’]".to_owned(),
        '"' => "[\"“”]".to_owned(),
        _ => regex::escape(&c.to_string()),
    };
    matches(text, &old.chars().map(piece).collect::<String>())
}

fn any_spacing(text: &str, old: &str) -> Places {
    let words: Vec<_> = old.split_whitespace().map(regex::escape).collect();
    matches(text, &words.join(r"\s+"))
}

fn matches(text: &str, pattern: &str) -> Places {
    let Ok(pattern) = regex::Regex::new(pattern) else {
        return Places::new();
    };
    let found = pattern.find_iter(text).filter(|found| !found.is_empty());
    found.map(|found| found.range()).collect()
}

fn trimmed_lines(text: &str, old: &str) -> Places {
    let wanted = || old.lines().map(str::trim);
    let fits = |place: &Range<usize>| text[place.clone()].split('\n').map(str::trim).eq(wanted());
    blocks(text, wanted().count()).filter(fits).collect()
}

/// The block with the same first and last lines that is most like `old` in between.
fn similar_block(text: &str, old: &str) -> Places {
    const LEAST_LIKENESS: f32 = 0.65;
    let wanted: Vec<_> = old.lines().map(str::trim).collect();
    let [first, middle @ .., last] = &wanted[..] else {
        return Places::new();
    };
    let score = |place: Range<usize>| {
        let mut lines = text[place.clone()].split('\n').map(str::trim);
        (lines.next()? == *first && lines.next_back()? == *last).then_some(())?;
        let pairs = lines.zip(middle.iter().copied());
        let sum: f32 = pairs.map(|(a, b)| TextDiff::from_chars(a, b).ratio()).sum();
        let likeness = sum / middle.len().max(1) as f32;
        (likeness >= LEAST_LIKENESS).then_some((likeness, place))
    };
    let scored = blocks(text, wanted.len()).filter_map(score);
    let best = scored.min_by(|a, b| b.0.total_cmp(&a.0));
    best.into_iter().map(|(_, place)| place).collect()
}

/// Every run of `height` lines, without its last line feed.
fn blocks(text: &str, height: usize) -> impl Iterator<Item = Range<usize>> {
    let breaks = text.match_indices('\n').map(|(at, _)| at);
    let starts = [0].into_iter().chain(breaks.clone().map(|at| at + 1));
    let ends = breaks.chain([text.len()]).skip(height.saturating_sub(1));
    starts.zip(ends).map(|(start, end)| start..end)
}
