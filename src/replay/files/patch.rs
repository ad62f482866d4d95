//! The `*** Begin Patch` format of Codex and OpenCode.

use super::as_ascii;
use anyhow::{Context, Result, bail, ensure};

pub enum FilePatch<'a> {
    Add {
        path: &'a str,
        content: String,
    },
    Delete {
        path: &'a str,
    },
    Update {
        path: &'a str,
        to: &'a str,
        hunks: Vec<Hunk<'a>>,
    },
}

#[derive(Default)]
pub struct Hunk<'a> {
    /// A line somewhere above, such as the start of the function.
    below: Option<&'a str>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    ends_file: bool,
}

pub fn parse(patch: &str) -> Result<Vec<FilePatch<'_>>> {
    let lines = patch.lines().skip_while(|l| l.trim() != "*** Begin Patch");
    let mut files = Vec::new();
    for line in lines
        .skip(1)
        .take_while(|l| l.trim_end() != "*** End Patch")
    {
        let header = |name| line.strip_prefix(name).map(str::trim);
        if let Some(path) = header("*** Add File: ") {
            let content = String::new();
            files.push(FilePatch::Add { path, content });
        } else if let Some(path) = header("*** Delete File: ") {
            files.push(FilePatch::Delete { path });
        } else if let Some(path) = header("*** Update File: ") {
            let (to, hunks) = (path, Vec::new());
            files.push(FilePatch::Update { path, to, hunks });
        } else {
            match (files.last_mut(), line.strip_prefix('+')) {
                (Some(FilePatch::Add { content, .. }), Some(text)) => content.extend([text, "\n"]),
                (Some(FilePatch::Update { to, hunks, .. }), _) => match header("*** Move to: ") {
                    Some(path) => *to = path,
                    None => read_hunk_line(line, hunks)?,
                },
                _ => ensure!(line.trim().is_empty(), "the patch has a stray {line:.60?}"),
            }
        }
    }
    ensure!(!files.is_empty(), "the patch names no file");
    Ok(files)
}

fn read_hunk_line<'a>(line: &'a str, hunks: &mut Vec<Hunk<'a>>) -> Result<()> {
    if line.is_empty() && hunks.last().is_none_or(|hunk| hunk.ends_file) {
        return Ok(());
    }
    let mut hunk = match line.starts_with("@@") {
        true => Hunk::default(),
        false => hunks.pop().unwrap_or_default(),
    };
    match line.split_at_checked(1).unwrap_or((" ", line)) {
        ("@", _) => hunk.below = line.strip_prefix("@@ ").filter(|l| !l.trim().is_empty()),
        ("-", text) => hunk.old.push(text),
        ("+", text) => hunk.new.push(text),
        (" ", text) => {
            hunk.old.push(text);
            hunk.new.push(text);
        }
        _ if line.trim_end() == "*** End of File" => hunk.ends_file = true,
        _ => bail!("the patch has a stray {line:.60?}"),
    }
    hunks.push(hunk);
    Ok(())
}

pub fn apply(text: &str, hunks: &[Hunk]) -> Result<String> {
    let lines: Vec<_> = text.split_terminator('\n').collect();
    let (mut patched, mut appended) = (Vec::new(), Vec::<&str>::new());
    let (mut copied, mut cursor) = (0, 0);
    for hunk in hunks {
        if let Some(line) = hunk.below {
            let found = find(&lines, &[line], cursor);
            cursor = 1 + found.with_context(|| format!("it has no line {line:.60?}"))?;
        }
        let Some(first) = hunk.old.first() else {
            appended.extend(&hunk.new);
            continue;
        };
        let locate = |old: &[&str]| match hunk.ends_file {
            true => find(
                &lines,
                old,
                cursor.max(lines.len().saturating_sub(old.len())),
            ),
            false => find(&lines, old, cursor),
        };
        let (mut old, mut new) = (&hunk.old[..], &hunk.new[..]);
        // A last empty line may stand for the file's final line feed.
        if locate(old).is_none()
            && let Some(shorter) = old.strip_suffix(&[""])
        {
            (old, new) = (shorter, new.strip_suffix(&[""]).unwrap_or(new));
        }
        let at = locate(old).with_context(|| format!("it lacks the lines from {first:.60?} on"))?;
        patched.extend(&lines[copied..at]);
        patched.extend(new);
        cursor = at + old.len();
        copied = cursor;
    }
    patched.extend(&lines[copied..]);
    if !appended.is_empty() {
        let end = patched.len() - usize::from(patched.last() == Some(&""));
        patched.splice(end..end, appended);
    }
    if patched.last() != Some(&"") {
        patched.push("");
    }
    Ok(patched.join("\n"))
}

/// The first place from `start` on, under the strictest comparison that finds one.
fn find(lines: &[&str], wanted: &[&str], start: usize) -> Option<usize> {
    let comparisons: [fn(&str, &str) -> bool; 4] = [
        |a, b| a == b,
        |a, b| a.trim_end() == b.trim_end(),
        |a, b| a.trim() == b.trim(),
        |a, b| (a.trim().chars().map(as_ascii)).eq(b.trim().chars().map(as_ascii)),
    ];
    let last = lines.len().checked_sub(wanted.len())?;
    comparisons.iter().find_map(|same| {
        (start..=last).find(|at| lines[*at..].iter().zip(wanted).all(|(a, b)| same(a, b)))
    })
}
