//! A call in one line and in full, worded alike whichever agent made it.

use super::{Action, Call, Replacement, shell, text::one_line};
use std::{borrow::Cow, time::Duration};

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

    /// Model APIs and ATIF allow only an object.
    pub fn arguments_object(&self) -> serde_json::Value {
        if self.arguments.is_object() {
            self.arguments.clone()
        } else {
            serde_json::json!({"input": self.arguments})
        }
    }

    /// What the agent sent, and its language as a file extension. An edit is given as a diff.
    pub fn input(&self) -> (&'static str, Cow<'_, str>) {
        match &self.action {
            Action::Keys { keys, .. } => ("sh", keys.into()),
            Action::Shell(shell) => ("sh", shell.command.as_str().into()),
            Action::Write { path, content } => ("text", format!("{path}\n{content}").into()),
            Action::Edit { path, replacements } => {
                let hunks: String = replacements.iter().map(Replacement::as_diff).collect();
                ("diff", format!("--- {path}\n+++ {path}\n{hunks}").into())
            }
            Action::Patch { patch } => ("diff", patch.into()),
            _ if self
                .arguments
                .as_object()
                .is_none_or(|fields| fields.is_empty()) =>
            {
                ("json", "".into())
            }
            _ => ("json", format!("{:#}", self.arguments).into()),
        }
    }
}

impl Replacement {
    fn as_diff(&self) -> String {
        let mut config = similar::TextDiff::configure();
        let diff = config
            .timeout(Duration::from_millis(50))
            .diff_lines(&self.old, &self.new);
        let heading = if self.all {
            "@@ every occurrence @@"
        } else {
            "@@"
        };
        let lines = diff.iter_all_changes().map(|change| {
            format!(
                "{}{}\n",
                change.tag(),
                change.value().trim_end_matches('\n')
            )
        });
        format!("{heading}\n{}", lines.collect::<String>())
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
