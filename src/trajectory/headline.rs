//! A call in one line, worded alike whichever agent made it.

use super::{Action, Call, shell, text::one_line};

impl Call {
    /// Safe to show.
    pub fn headline(&self) -> String {
        one_line(&match &self.action {
            Action::Keys { keys, duration } if keys.is_empty() => {
                format!("wait {} s", duration.as_secs_f64())
            }
            Action::Keys { keys, .. } if keys.trim().is_empty() => "Enter".to_owned(),
            Action::Keys { keys, .. } => script_headline(keys),
            Action::Shell(shell) => script_headline(&shell.command),
            Action::Write { path, .. } => format!("write {path}"),
            Action::Edit { path, .. } => format!("edit {path}"),
            Action::Patch { .. } => format!("patch {}", self.action.edited_files().join(" ")),
            Action::Read { target } => format!("read {target}"),
            Action::Done => "done".to_owned(),
            Action::Think | Action::Unknown => self.tool.clone(),
        })
    }
}

impl Action {
    /// The files that a write, edit or patch tool names.
    pub fn edited_files(&self) -> Vec<&str> {
        match self {
            Action::Write { path, .. } | Action::Edit { path, .. } => vec![path],
            Action::Patch { patch } => (patch.lines())
                .filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "))
                .map(|(_, path)| path.trim())
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// Leaves out a leading `cd`, which would fill the narrow outline with the same words on each row.
fn script_headline(script: &str) -> String {
    let commands = shell::commands(script);
    let mut rest = commands.iter().skip_while(|c| c.program() == "cd");
    let Some(first) = rest.next() else {
        return script.to_owned();
    };
    let written = first.written_files();
    match (first.program(), &first.heredoc, written.first()) {
        ("cat" | "tee", Some(_), Some(path)) => {
            let then: Vec<String> = rest.take(4).map(|next| next.words.join(" ")).collect();
            let separator = if then.is_empty() { "" } else { "; " };
            format!("write {path}{separator}{}", then.join("; "))
        }
        _ if commands[0].program() == "cd" => script[first.start..].to_owned(),
        _ => script.to_owned(),
    }
}
