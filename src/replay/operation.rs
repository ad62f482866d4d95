//! Decides what one recorded call comes to in a replay, by the rules of the agent that made it.

use super::{
    agent::Agent,
    files::FileOperation,
    live::{Input, Wait},
    mapping::{self, ToolMapping},
    shell::{Ending, ShellCall, ShellMemory},
    terminal::Keystrokes,
};
use crate::trajectory::{Action, Call, ShellCommand, shell};
use anyhow::{Context, Result, bail};
use std::{collections::BTreeMap, time::Duration};

/// Tools that only start, message or await subagents, whose own calls are what is replayed.
const STARTS_SUBAGENT: [&str; 3] = ["task", "agent", "spawn_agent"];
const TALKS_TO_SUBAGENT: [&str; 8] = [
    "wait",
    "wait_agent",
    "send_input",
    "send_message",
    "followup_task",
    "list_agents",
    "resume_agent",
    "close_agent",
];

#[derive(Debug)]
pub enum Operation {
    Type(Keystrokes),
    /// In a shell of its own.
    Run(ShellCall),
    /// In the agent's one shell.
    Enter(ShellCommand, Wait),
    /// A command that outlived its call, known to later calls by this id.
    Start(String, ShellCall),
    Feed(Input),
    /// Ends the command that was started with this id.
    Kill(String),
    File(FileOperation),
}

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub agent: Agent,
    pub tools: &'a BTreeMap<String, ToolMapping>,
    pub in_subagent: bool,
}

/// The harness did not carry the call out.
pub fn was_rejected(call: &Call) -> bool {
    let Some(output) = call.output.as_ref().filter(|output| output.failed) else {
        return false;
    };
    match call.action {
        Action::Keys { .. } => false,
        // A command is also flagged when it ran and went wrong.
        Action::Shell(_) => output.exit_code.is_none() && Ending::of(call) != Ending::Unfinished,
        _ => true,
    }
}

pub fn starts_subagent(call: &Call) -> bool {
    STARTS_SUBAGENT.contains(&call.tool.to_lowercase().as_str())
}

pub fn talks_to_subagent(call: &Call) -> bool {
    TALKS_TO_SUBAGENT.contains(&call.tool.as_str())
}

impl Rules<'_> {
    /// `None` for a call that does nothing itself, and for keys, whose timing takes the whole run.
    pub fn operation(&self, call: &Call) -> Result<Option<Operation>> {
        if was_rejected(call) {
            return Ok(None);
        }
        let action = match self.tools.get(&call.tool) {
            Some(mapping) => mapping.action(call)?,
            None if starts_subagent(call) || talks_to_subagent(call) => return Ok(None),
            None => match follow_up(call, self.agent) {
                Some(operation) => return Ok(Some(operation)),
                None => call.action.clone(),
            },
        };
        Ok(Some(Operation::File(match action {
            Action::Shell(command) => return self.command(call, command).map(Some),
            Action::Write { path, content } => FileOperation::Write { path, content },
            Action::Edit { path, replacements } => FileOperation::Edit {
                path,
                replacements,
                agent: self.agent,
            },
            Action::Patch { patch } => FileOperation::Patch(patch),
            Action::Unknown => editor_command(call).with_context(|| mapping::advice(call))?,
            Action::Keys { .. } | Action::Read { .. } | Action::Think | Action::Done => {
                return Ok(None);
            }
        })))
    }

    fn command(&self, call: &Call, command: ShellCommand) -> Result<Operation> {
        let own_programs: &[&str] = match self.agent {
            Agent::Codex => &["apply_patch", "applypatch"],
            Agent::Swe => &["edit", "insert", "append", "create", "str_replace_editor"],
            _ => &[],
        };
        for part in shell::commands(&command.command) {
            let program = part.program();
            if own_programs.contains(&program) {
                bail!("it runs the agent's own `{program}`, which no sandbox has; stop before it");
            }
        }
        let ending = Ending::of(call);
        if self.agent.keeps_one_shell() {
            let wait = Wait::new(ending, command.timeout.unwrap_or(self.agent.patience()));
            return Ok(Operation::Enter(command, wait));
        }
        let printed = call.output.as_ref().map_or("", |output| &output.text);
        let mut shell = ShellCall {
            memory: match self.agent {
                Agent::ClaudeCode if self.in_subagent => ShellMemory::Nothing,
                Agent::ClaudeCode if printed.contains("Shell cwd was reset") => ShellMemory::Reset,
                Agent::ClaudeCode => ShellMemory::Folder,
                _ => ShellMemory::Nothing,
            },
            login: self.agent == Agent::Codex && call.arguments["login"] != false,
            patience: yield_time(call).unwrap_or(self.agent.patience()),
            command,
            ending,
        };
        Ok(match session_started(call) {
            Some(id) => {
                if shell.command.background {
                    shell.patience = Duration::ZERO;
                }
                Operation::Start(id, shell)
            }
            None => Operation::Run(shell),
        })
    }
}

/// The id that Codex or Claude Code gave to a command that went on running.
fn session_started(call: &Call) -> Option<String> {
    let output = call.output.as_ref()?;
    let remark = output.remark.as_deref().unwrap_or_default();
    let in_background = || {
        let first = output.text.lines().next()?.strip_prefix("Command ")?;
        Some(first.split_once("background with ID: ")?.1)
    };
    let rest = (remark.strip_prefix("still running as session ")).or_else(in_background)?;
    rest.split(['.', ' ']).next().map(str::to_owned)
}

fn yield_time(call: &Call) -> Option<Duration> {
    let milliseconds = call.arguments["yield_time_ms"].as_u64();
    milliseconds.map(Duration::from_millis)
}

/// A call that types into, waits for or ends a command that is already running.
pub fn follow_up(call: &Call, agent: Agent) -> Option<Operation> {
    let arguments = &call.arguments;
    let id = || {
        let names = ["session_id", "task_id", "shell_id", "bash_id"];
        let id = names.iter().find_map(|name| arguments.get(name))?;
        Some(id.as_str().map_or_else(|| id.to_string(), str::to_owned))
    };
    let wait = |patience| Wait::new(Ending::of(call), patience);
    Some(Operation::Feed(match call.tool.to_lowercase().as_str() {
        "killshell" | "killbash" | "taskstop" => return id().map(Operation::Kill),
        "write_stdin" => Input {
            session: Some(id()?),
            text: arguments["chars"].as_str().unwrap_or_default().to_owned(),
            wait: wait(yield_time(call).unwrap_or(Duration::from_millis(250))),
        },
        "bashoutput" | "taskoutput" => {
            let is_over = call.output.as_ref()?.text.contains("<exit_code>");
            Input {
                session: Some(id()?),
                text: String::new(),
                wait: is_over.then_some(Wait::ToEnd)?,
            }
        }
        "execute_bash" | "terminal" => {
            let typed = arguments["command"].as_str()?.trim();
            let is_input = arguments["is_input"] == true || arguments["is_input"] == "true";
            let text = match typed.as_bytes() {
                [] => String::new(),
                [b'C', b'-', key] => char::from(key & 0x1f).to_string(),
                _ => is_input.then(|| format!("{typed}\n"))?,
            };
            Input {
                session: None,
                text,
                wait: wait(agent.patience()),
            }
        }
        _ => return None,
    }))
}

/// The commands of `str_replace_editor` that no other editor has.
fn editor_command(call: &Call) -> Option<FileOperation> {
    let arguments = &call.arguments;
    let is_editor = call.tool.ends_with("_editor") || call.tool == "str_replace_based_edit_tool";
    let path = arguments["path"].as_str().filter(|_| is_editor)?.to_owned();
    let line = &arguments["insert_line"];
    match arguments["command"].as_str()? {
        "undo_edit" => Some(FileOperation::Undo { path }),
        "insert" => Some(FileOperation::Insert {
            path,
            after_line: (line.as_u64().and_then(|line| line.try_into().ok()))
                .or_else(|| line.as_str()?.parse().ok())?,
            text: (arguments["new_str"].as_str())
                .or(arguments["insert_text"].as_str())?
                .to_owned(),
        }),
        _ => None,
    }
}
