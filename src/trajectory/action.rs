//! What a call does, in terms that are the same for every agent.

use std::time::Duration;

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Typed into one persistent terminal. A whole string that is a tmux key name presses that key.
    Keys {
        keys: String,
        duration: Duration,
    },
    Shell(ShellCommand),
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        replacements: Vec<Replacement>,
    },
    /// In the `*** Begin Patch` format.
    Patch {
        patch: String,
    },
    /// Looks at files or the web and changes nothing.
    Read {
        target: String,
    },
    /// The agent's own bookkeeping, such as a to-do list: it never touches the environment.
    Think,
    /// The completion signal.
    Done,
    /// A tool that is not known, and so may have changed anything.
    Unknown,
}

/// One command, run to its end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ShellCommand {
    pub command: String,
    pub workdir: Option<String>,
    pub timeout: Option<Duration>,
    pub background: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    /// Every occurrence, where otherwise there must be exactly one.
    pub all: bool,
}

impl Action {
    /// The shell text of the call, whether it was typed or passed as a command.
    pub fn script(&self) -> Option<&str> {
        match self {
            Action::Keys { keys, .. } => Some(keys),
            Action::Shell(shell) => Some(&shell.command),
            _ => None,
        }
    }
}
