//! The user's word on what an unknown tool does: `[tools.NAME]` in the configuration.

use crate::trajectory::{Action, Call, Replacement, ShellCommand};
use anyhow::{Context, Result};
use serde::Deserialize;

/// Each field holds the name of one of the tool's arguments.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "as", rename_all = "snake_case", deny_unknown_fields)]
pub enum ToolMapping {
    Shell {
        command: String,
        workdir: Option<String>,
    },
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Patch {
        patch: String,
    },
    // Braces, because serde lets a unit variant have unknown fields.
    Ignore {},
}

impl ToolMapping {
    pub(super) fn action(&self, call: &Call) -> Result<Action> {
        let text = |name: &String| {
            let value = call.arguments[name].as_str().map(str::to_owned);
            value.with_context(|| {
                let tool = &call.tool;
                format!("it has no text argument {name:?}; correct [tools.{tool:?}] in config.toml")
            })
        };
        Ok(match self {
            Self::Shell { command, workdir } => Action::Shell(ShellCommand {
                command: text(command)?,
                workdir: workdir.as_ref().and_then(|name| text(name).ok()),
                ..ShellCommand::default()
            }),
            Self::Write { path, content } => Action::Write {
                path: text(path)?,
                content: text(content)?,
            },
            Self::Edit { path, old, new } => Action::Edit {
                path: text(path)?,
                replacements: vec![Replacement {
                    old: text(old)?,
                    new: text(new)?,
                    all: false,
                }],
            },
            Self::Patch { patch } => Action::Patch {
                patch: text(patch)?,
            },
            Self::Ignore {} => Action::Think,
        })
    }
}

/// Why a call to an unknown tool is refused, and how to map the tool.
pub fn advice(call: &Call) -> String {
    let names = call.arguments.as_object().into_iter().flatten();
    let names: Vec<_> = names.map(|(name, _)| name).take(8).collect();
    format!(
        "the unknown tool {tool:?} (arguments {names:?}) may have changed something; in \
         config.toml, add [tools.{tool:?}] with as = \"ignore\", or with as = \"shell\" and \
         command = \"ARGUMENT\" (or \"write\", \"edit\", \"patch\")",
        tool = call.tool
    )
}
