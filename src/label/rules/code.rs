//! Which of the task's files a program writes when it runs, going by its source in any language.

use super::{
    paths,
    task::{Files, NamedFile, Task},
};
use regex::Regex;
use std::sync::LazyLock;

/// Bounds that keep the time linear in the source's length.
const MOST_MENTIONS: usize = 12;
const LINE_REACH: usize = 160;

static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)["'][wa][bt+]?["']|\.to_[a-z]+\(|save[a-z_A-Z]*\(|(?:write[a-zA-Z_.]+|[a-z]write|Write[a-zA-Z]*|dump|ofstream [a-z_]*|copy[a-z2]*|sink|export)\(|file ?= ?|(?:^| )>>? ?["$/]|cp "#;
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Clone, Copy, Default)]
pub struct Program {
    pub writes: Files,
    /// After writing, it asserts something or reads a file back.
    pub checks_itself: bool,
    /// It writes files that are not plainly temporary. Only looked for if the task wants none.
    pub writes_others: bool,
}

pub fn read(source: &str, task: &Task) -> Program {
    let mut program = Program {
        writes_others: task.wanted == 0 && !source.contains("/tmp/") && WRITES.is_match(source),
        ..Program::default()
    };
    for (index, file) in task.files.iter().enumerate() {
        if let Some(at) = place_of_write(source, file) {
            program.writes |= 1 << index;
            let rest = &source[at..];
            program.checks_itself |=
                (["assert ", "erif", ".load("].iter()).any(|sign| rest.contains(sign));
        }
    }
    program
}

/// The line's text before and after a position, without going far.
fn around(source: &str, at: usize) -> (&str, &str) {
    let before = &source[source.ceil_char_boundary(at.saturating_sub(LINE_REACH))..at];
    let after = &source[at..source.floor_char_boundary(at + LINE_REACH)];
    (
        before.rsplit('\n').next().unwrap_or(""),
        after.split('\n').next().unwrap_or(""),
    )
}

fn line_writes(source: &str, at: usize) -> bool {
    let (before, after) = around(source, at);
    let is_remark = ["#", "//", "print"].map(|start| before.trim_start().starts_with(start));
    !is_remark.contains(&true) && WRITES.is_match(&source[at - before.len()..at + after.len()])
}

fn is_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn place_of_write(source: &str, file: &NamedFile) -> Option<usize> {
    let mentions = file.finder.find_iter(source.as_bytes());
    mentions.take(MOST_MENTIONS).find_map(|at| {
        let (before, after) = around(source, at);
        let in_path = |c: char| is_identifier(c) || "/.-".contains(c);
        let folder = &before[before.trim_end_matches(in_path).len()..];
        let rest = after.get(file.name.len()..).unwrap_or("");
        let is_another_file = !(folder.is_empty() || folder.ends_with('/'))
            || rest.starts_with(in_path)
            || (paths::is_temporary(folder) && !paths::is_temporary(file.path));
        if is_another_file {
            return None;
        }
        if line_writes(source, at) {
            return Some(at);
        }
        let variable = variable_holding_the_path(before)?;
        let uses = memchr::memmem::find_iter(&source.as_bytes()[at..], variable);
        uses.take(MOST_MENTIONS * 4)
            .map(|offset| at + offset)
            .find(|&used| {
                !source[..used].ends_with(is_identifier)
                    && !source[used + variable.len()..].starts_with(is_identifier)
                    && line_writes(source, used)
            })
    })
}

/// `before` is what precedes a path on its line.
fn variable_holding_the_path(before: &str) -> Option<&str> {
    let (left, value) = before.split_once('=').or_else(|| before.split_once("<-"))?;
    let holds_content = ["read", "load", "open"].iter().any(|w| value.contains(w));
    let variable = left.trim_end().rsplit(|c| !is_identifier(c)).next()?;
    (!holds_content && !variable.is_empty()).then_some(variable)
}
