//! A command to run inside a sandbox, whichever sandbox that is.

use serde::Deserialize;
use std::{collections::BTreeMap, fmt};

pub type Env = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum User {
    Id(u32),
    Name(String),
}

impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            User::Id(id) => id.fmt(f),
            User::Name(name) => name.fmt(f),
        }
    }
}

/// Unless it says otherwise, it has the environment's user, folder and variables.
#[derive(Debug, Clone, Default)]
pub struct Exec {
    pub(super) program: String,
    pub(super) args: Vec<String>,
    pub(super) user: Option<User>,
    pub(super) workdir: Option<String>,
    pub(super) env: Env,
    pub(super) input: Input,
    pub(super) is_harness: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Input {
    #[default]
    Empty,
    Pipe,
    Terminal,
}

impl Exec {
    /// Further arguments reach the script as `$1` and so on, and need no quoting.
    pub fn bash(script: &str) -> Self {
        Self {
            program: "bash".to_owned(),
            args: vec!["-c".to_owned(), script.to_owned(), "bash".to_owned()],
            ..Self::default()
        }
    }

    /// Our own housekeeping: as root, in a folder that the agent cannot have removed.
    pub fn chore(script: &str) -> Self {
        Self::bash(script)
            .user(Some(&User::Id(0)))
            .at_root()
            .for_harness()
    }

    /// For the services beside the agent's, whose images may lack bash.
    pub fn sh(script: &str) -> Self {
        Self {
            program: "sh".to_owned(),
            ..Self::bash(script)
        }
    }

    /// Not one of the agent's commands, so without the variables that the trial gave the agent.
    pub fn for_harness(mut self) -> Self {
        self.is_harness = true;
        self
    }

    pub(super) fn with_agent_env(&self, agent_env: &Env) -> Self {
        let mut exec = self.clone();
        if !self.is_harness {
            exec.env = agent_env.clone();
            exec.env.extend(self.env.clone());
        }
        exec
    }

    pub fn arg(mut self, arg: impl Into<String>) -> Self {
        self.args.push(arg.into());
        self
    }

    pub fn command_line(self) -> Vec<String> {
        [self.program].into_iter().chain(self.args).collect()
    }

    pub fn user(mut self, user: Option<&User>) -> Self {
        self.user = user.cloned();
        self
    }

    pub fn env(mut self, env: &Env) -> Self {
        self.env.extend(env.clone());
        self
    }

    pub fn at_root(mut self) -> Self {
        self.workdir = Some("/".to_owned());
        self
    }

    pub fn reading_stdin(mut self) -> Self {
        self.input = Input::Pipe;
        self
    }

    pub fn on_terminal(mut self) -> Self {
        self.input = Input::Terminal;
        self
    }
}
