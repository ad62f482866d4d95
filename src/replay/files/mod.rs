//! Replays the tools that write, edit and patch files, as the agent's user inside the sandbox.

mod patch;
mod replace;

use super::{
    agent::Agent,
    monitor::Monitor,
    process::Job,
    sandbox::{Exec, Sandbox, User},
    shell::FOLDER_MEMORY,
};
use crate::trajectory::Replacement;
use anyhow::{Context, Result, ensure};
use patch::FilePatch;
use std::collections::HashMap;

const LARGEST_FILE: usize = 64 << 20;
const READ: &str = r#"[ -f "$1" ] || exit 0; printf +; cat -- "$1""#;
/// In place, which keeps the file's mode, owner and links.
const WRITE: &str = r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#;
const REMOVE: &str = r#"rm -- "$1""#;

#[derive(Debug)]
pub enum FileOperation {
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        replacements: Vec<Replacement>,
        agent: Agent,
    },
    Insert {
        path: String,
        after_line: usize,
        text: String,
    },
    Undo {
        path: String,
    },
    Patch(String),
}

pub struct Editor<'a> {
    sandbox: &'a dyn Sandbox,
    user: Option<&'a User>,
    /// What each file held before its last few edits.
    history: HashMap<String, Vec<String>>,
}

impl<'a> Editor<'a> {
    pub fn new(sandbox: &'a dyn Sandbox, user: Option<&'a User>) -> Self {
        let history = HashMap::new();
        Self {
            sandbox,
            user,
            history,
        }
    }

    /// Only edits that applied in the recording come here, so any failure is a divergence.
    pub fn apply(&mut self, operation: &FileOperation, monitor: &Monitor) -> Result<()> {
        match operation {
            FileOperation::Write { path, content } => self.write(path, content, monitor),
            FileOperation::Edit {
                path,
                replacements,
                agent,
            } => self.edit(path, monitor, |text| {
                let mut all = replacements.iter();
                all.try_fold(text.to_owned(), |text, r| replace::apply(&text, r, *agent))
            }),
            FileOperation::Insert {
                path,
                after_line,
                text,
            } => self.edit(path, monitor, |old| insert(old, *after_line, text)),
            FileOperation::Undo { path } => {
                let earlier = self.history.get_mut(path).and_then(Vec::pop);
                let earlier = earlier.with_context(|| format!("{path} has no edit to undo"))?;
                self.write(path, &earlier, monitor)
            }
            FileOperation::Patch(text) => {
                (patch::parse(text)?.iter()).try_for_each(|file| self.patch(file, monitor))
            }
        }
    }

    /// A missing file counts as empty, which is how edit tools create one.
    fn edit(
        &mut self,
        path: &str,
        monitor: &Monitor,
        change: impl FnOnce(&str) -> Result<String>,
    ) -> Result<()> {
        const UNDO_DEPTH: usize = 10;
        let old = self.read(path, monitor)?;
        let state = old.as_ref().map_or(", which is missing", |_| "");
        let old = old.unwrap_or_default();
        let new = change(&old).with_context(|| format!("the edit does not fit {path}{state}"))?;
        let history = self.history.entry(path.to_owned()).or_default();
        history.push(old);
        history.drain(..history.len().saturating_sub(UNDO_DEPTH));
        self.write(path, &new, monitor)
    }

    fn patch(&self, file: &FilePatch, monitor: &Monitor) -> Result<()> {
        match file {
            FilePatch::Add { path, content } => self.write(path, content, monitor),
            FilePatch::Delete { path } => self.remove(path, monitor),
            FilePatch::Update { path, to, hunks } => {
                let old = self.read(path, monitor)?.context("it is missing");
                let new = old.and_then(|old| patch::apply(&old, hunks));
                let new = new.with_context(|| format!("the patch does not fit {path}"))?;
                self.write(to, &new, monitor)?;
                if to != path {
                    self.remove(path, monitor)?;
                }
                Ok(())
            }
        }
    }

    fn read(&self, path: &str, monitor: &Monitor) -> Result<Option<String>> {
        let job = self.job(READ, path, None).keeping(LARGEST_FILE);
        let reply = (job.succeed(monitor)).with_context(|| format!("cannot read {path}"))?;
        ensure!(reply.len() < LARGEST_FILE, "{path} is too large to edit");
        let text = String::from_utf8(reply).with_context(|| format!("{path} is not UTF-8"))?;
        Ok(text.strip_prefix('+').map(str::to_owned))
    }

    fn write(&self, path: &str, content: &str, monitor: &Monitor) -> Result<()> {
        let job = self.job(WRITE, path, Some(content));
        (job.succeed(monitor)).with_context(|| format!("cannot write {path}"))?;
        monitor.log().write(format!("wrote {path}\n").as_bytes());
        Ok(())
    }

    fn remove(&self, path: &str, monitor: &Monitor) -> Result<()> {
        let job = self.job(REMOVE, path, None);
        (job.succeed(monitor)).with_context(|| format!("cannot remove {path}"))?;
        monitor.log().write(format!("removed {path}\n").as_bytes());
        Ok(())
    }

    /// A relative path starts from where the agent's shell is.
    fn job(&self, script: &str, path: &str, input: Option<&str>) -> Job {
        let script = format!(r#"[ -s "$2" ] && cd -- "$(< "$2")"; {script}"#);
        let exec = Exec::bash(&script).user(self.user);
        let exec = exec.arg(path).arg(FOLDER_MEMORY);
        match input {
            Some(text) => Job::new(self.sandbox.command(&exec.reading_stdin())).input(text.into()),
            None => Job::new(self.sandbox.command(&exec)),
        }
    }
}

fn insert(old: &str, after_line: usize, text: &str) -> Result<String> {
    let mut lines: Vec<_> = old.split('\n').collect();
    ensure!(after_line <= lines.len(), "it has no line {after_line}");
    lines.insert(after_line, text);
    Ok(lines.join("\n"))
}

/// Typographic quotes, dashes and spaces as the ASCII that a model writes for them.
fn as_ascii(c: char) -> char {
    match c {
        '‘'..='‛' => '\'',
        '“'..='‟' => '"',
        '‐'..='―' | '−' => '-',
        _ if !c.is_ascii() && c.is_whitespace() => ' ',
        _ => c,
    }
}
