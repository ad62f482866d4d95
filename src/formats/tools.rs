//! Each agent's tool names and arguments, mapped to actions.

use super::{json, shell_tools};
use crate::trajectory::{Action, Replacement, ShellCommand};
use serde_json::Value;
use std::time::Duration;

const LONGEST_KEY_WAIT: f64 = 60.0;
const PATH: &[&str] = &["file_path", "filePath", "path"];

pub fn action(tool: &str, arguments: &Value) -> Action {
    known_action(tool, arguments).unwrap_or(Action::Unknown)
}

pub fn known_action(tool: &str, arguments: &Value) -> Option<Action> {
    let text = |names: &[&str]| first_text(arguments, names);
    Some(match tool.to_ascii_lowercase().as_str() {
        "bash_command" if arguments["keystrokes"].is_string() => {
            let seconds = json::number(&arguments["duration"]).unwrap_or(1.0);
            Action::Keys {
                keys: text(&["keystrokes"])?,
                duration: Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_KEY_WAIT)),
            }
        }
        // Typed into a program that is already running, so not a command.
        "execute_bash" | "terminal"
            if arguments["is_input"] == true || arguments["is_input"] == "true" =>
        {
            return None;
        }
        "write_stdin" if text(&["chars"]).unwrap_or_default().is_empty() => Action::Read {
            target: format!("session {}", json::id(&arguments["session_id"])?),
        },
        "bash" | "bash_command" | "local_shell" | "container.exec" | "terminal" | "shell"
        | "shell_command" | "exec_command" | "execute_bash" | "run_shell_command"
        | "swe_agent_action" => shell(tool, arguments)?,
        "write" | "write_file" => Action::Write {
            path: text(PATH)?,
            content: text(&["content"])?,
        },
        "edit" | "replace" => Action::Edit {
            path: text(PATH)?,
            replacements: vec![replacement(arguments)?],
        },
        "multiedit" => Action::Edit {
            path: text(PATH)?,
            replacements: (arguments["edits"].as_array()?.iter())
                .map(replacement)
                .collect::<Option<_>>()?,
        },
        "str_replace_editor" | "str_replace_based_edit_tool" | "text_editor" | "file_editor" => {
            match arguments["command"].as_str()? {
                "view" => known_action("read", arguments)?,
                "str_replace" => known_action("edit", arguments)?,
                "create" => Action::Write {
                    path: text(PATH)?,
                    content: text(&["file_text"])?,
                },
                _ => return None,
            }
        }
        "apply_patch" => Action::Patch {
            patch: text(&["input", "patchText", "patch"])?,
        },
        "read"
        | "read_file"
        | "read_many_files"
        | "ls"
        | "list"
        | "list_directory"
        | "glob"
        | "grep"
        | "grep_search"
        | "search_file_content"
        | "view_image"
        | "webfetch"
        | "web_fetch"
        | "websearch"
        | "web_search"
        | "google_web_search"
        | "tool_search"
        | "toolsearch"
        | "bashoutput"
        | "taskoutput" => Action::Read {
            target: text(&["pattern", "query", "url"])
                .or_else(|| text(PATH))
                .or_else(|| text(&["absolute_path", "dir_path", "task_id", "bash_id"]))
                .unwrap_or_default(),
        },
        "todowrite" | "todoread" | "write_todos" | "think" | "update_plan" | "task_tracker"
        | "enterplanmode" | "exitplanmode" => Action::Think,
        "mark_task_complete" | "finish" | "submit" => Action::Done,
        _ => return None,
    })
}

pub fn call(tool: String, arguments: Value) -> crate::trajectory::Call {
    crate::trajectory::Call {
        action: action(&tool, &arguments),
        tool,
        arguments,
        output: None,
    }
}

fn first_text(arguments: &Value, names: &[&str]) -> Option<String> {
    let text = names.iter().find_map(|name| arguments[name].as_str());
    text.map(str::to_owned)
}

/// mini-swe-agent's completion signal, alone or after a `cd`.
fn is_submission(command: &str) -> bool {
    let before = command
        .trim()
        .strip_suffix("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT");
    before.is_some_and(|before| {
        crate::trajectory::shell::commands(before)
            .iter()
            .all(|command| command.program() == "cd")
    })
}

fn shell(tool: &str, arguments: &Value) -> Option<Action> {
    // Some converters call the field `keystrokes` although the tool runs one command a call.
    let command = first_text(arguments, &["command", "cmd", "keystrokes", "raw_action"])
        .or_else(|| argv_as_script(&arguments["command"]))?;
    if is_submission(&command) {
        return Some(Action::Done);
    }
    let workdir = first_text(
        arguments,
        &[
            "workdir",
            "dir_path",
            "directory",
            "working_directory",
            "cwd",
        ],
    );
    let own_command = || (tool == "swe_agent_action").then(|| shell_tools::swe_agent(&command))?;
    if let Some(action) = shell_tools::patch(&command, workdir.as_deref()).or_else(own_command) {
        return Some(action);
    }
    let units_a_second = if matches!(tool, "execute_bash" | "terminal") {
        1.0
    } else {
        1000.0
    };
    let timeout = json::number(&arguments["timeout"]).or(json::number(&arguments["timeout_ms"]));
    Some(Action::Shell(ShellCommand {
        command,
        workdir,
        timeout: timeout.and_then(|t| Duration::try_from_secs_f64(t / units_a_second).ok()),
        background: arguments["run_in_background"] == true || arguments["is_background"] == true,
    }))
}

fn argv_as_script(argv: &Value) -> Option<String> {
    let words: Vec<&str> = (argv.as_array()?.iter())
        .map(Value::as_str)
        .collect::<Option<_>>()?;
    match words[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
        _ => shlex::try_join(words).ok(),
    }
}

fn replacement(arguments: &Value) -> Option<Replacement> {
    Some(Replacement {
        old: first_text(arguments, &["old_string", "oldString", "old_str"])?,
        new: first_text(arguments, &["new_string", "newString", "new_str"]).unwrap_or_default(),
        all: (["replace_all", "replaceAll", "allow_multiple"].iter())
            .any(|name| arguments[name] == true)
            || json::number(&arguments["expected_replacements"]).is_some_and(|count| count > 1.0),
    })
}
