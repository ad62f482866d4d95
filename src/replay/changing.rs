//! Tells the calls that may change a sandbox from those that plainly only look.

use super::{
    agent::Agent,
    operation::{self, Operation},
    terminal::interrupts,
};
use crate::trajectory::{
    Action, Address, Call, Trajectory,
    shell::{self, Command},
};

const ONLY_LOOK: &str = "[ [[ basename cat cd clear cmp column comm cut date df diff dirname du \
    echo egrep false fgrep file free grep head hexdump id jobs jq ls lsof md5sum nl nproc od pgrep \
    printenv printf ps pwd readlink realpath rg sha1sum sha256sum sleep stat strings tac tail test \
    tr tree true type uname wc which whoami zcat zgrep";
const GIT_ONLY_LOOKS: &str =
    "blame cat-file diff grep log ls-files ls-tree rev-list rev-parse shortlog show status";

/// When in doubt, a call is included.
pub fn changing_calls(trajectory: &Trajectory) -> Vec<Address> {
    let mut changing = Vec::new();
    // Keys that have yet to make up a whole command.
    let mut typed = String::new();
    for (address, call) in trajectory.calls() {
        let may_change = match &call.action {
            Action::Keys { keys, .. } if keys.is_empty() => false,
            Action::Keys { keys, .. } if keys.ends_with('\n') => {
                !only_looks(&(std::mem::take(&mut typed) + keys))
            }
            Action::Keys { keys, .. } => {
                match interrupts(keys) || keys == "Enter" {
                    true => typed.clear(),
                    false => typed += keys,
                }
                true
            }
            _ => may_change(call),
        };
        if may_change {
            changing.push(address);
        }
    }
    changing
}

fn may_change(call: &Call) -> bool {
    if operation::was_rejected(call) || operation::talks_to_subagent(call) {
        return false;
    }
    match (operation::follow_up(call, Agent::Other), &call.action) {
        (Some(Operation::Feed(input)), _) => !input.text.is_empty(),
        (Some(_), _) => true,
        (None, Action::Shell(shell)) => !only_looks(&shell.command),
        (None, Action::Read { .. } | Action::Think | Action::Done) => false,
        (None, _) => true,
    }
}

fn only_looks(script: &str) -> bool {
    let hides_commands = ["`", "$(", "<(", ">("].iter().any(|s| script.contains(s));
    !hides_commands && shell::commands(script).iter().all(command_only_looks)
}

fn command_only_looks(command: &Command) -> bool {
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let has = |starts: &[&str]| {
        let mut arguments = command.arguments();
        arguments.any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let first_operand = command.operands().next().unwrap_or_default();
    command.written_files().is_empty()
        && !has(&["--output"])
        && match command.program() {
            "git" => is_among(GIT_ONLY_LOOKS, first_operand),
            "find" => !has(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
            "sort" => !has(&["-o"]),
            "uniq" => {
                command
                    .arguments()
                    .filter(|word| *word == "-" || !word.starts_with('-'))
                    .count()
                    < 2
            }
            "sed" => {
                let prints_lines = |c: char| c.is_ascii_digit() || ",$p;".contains(c);
                first_operand.chars().all(prints_lines)
            }
            program => is_among(ONLY_LOOK, program),
        }
}
