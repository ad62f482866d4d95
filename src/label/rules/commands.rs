//! What kind of thing a simple command does, going by its program and arguments.

use crate::trajectory::shell::{self, Command};

/// Stands for whatever services a script with "start" in its name starts.
pub const START_SCRIPT: &str = "start script";

/// It neither fetches evidence nor makes anything.
fn is_inert(command: &Command) -> bool {
    match command.program() {
        "" | "cd" | "echo" | "printf" | "export" | "clear" | "sleep" | "mkdir" | "rm" | "rmdir"
        | "chmod" | "chown" | "set" | "true" | "pwd" | "apt-get" | "apt" | "C-c" | "C-d"
        | "Enter" | "cp" | "mv" | "ln" | "touch" | "disown" | "source" | "." | "for" | "exit"
        | "pkill" | "pushd" | "popd" => true,
        "git" => matches!(git_verb(command), "add" | "config" | "checkout"),
        _ => false,
    }
}

/// It shows what is there, and makes nothing new.
pub fn only_looks(command: &Command) -> bool {
    const PROGRAMS: [&str; 27] = [
        "cat", "ls", "head", "tail", "grep", "wc", "file", "stat", "find", "diff", "cmp", "sed",
        "awk", "od", "xxd", "sort", "uniq", "cut", "tr", "which", "du", "jq", "nl", "ps", "test",
        "[", "tee",
    ];
    PROGRAMS.contains(&command.program())
}

pub fn changes_nothing(command: &Command) -> bool {
    command.written_files().is_empty()
        && (only_looks(command)
            || matches!(
                command.program(),
                "" | "cd" | "echo" | "pwd" | "clear" | "sleep"
            ))
}

/// It runs something that may write files of its own choosing.
pub fn is_opaque(command: &Command) -> bool {
    !is_inert(command) && !only_looks(command)
}

pub fn fetches_evidence(command: &Command) -> bool {
    let only_writes =
        (only_looks(command) || edits_in_place(command)) && !command.written_files().is_empty();
    !(is_inert(command) || only_writes || commits(command) || command.piped || command.background)
}

pub fn edits_in_place(command: &Command) -> bool {
    matches!(command.program(), "sed" | "perl") && command.redirects.is_empty()
}

/// The agent typed the content, as opposed to having a program make it.
pub fn writes_by_hand(command: &Command) -> bool {
    matches!(command.program(), "cat" | "tee" | "echo" | "printf") || edits_in_place(command)
}

pub fn copies(command: &Command) -> bool {
    matches!(command.program(), "cp" | "mv" | "install" | "ln")
}

pub fn is_interpreter(command: &Command) -> bool {
    const PROGRAMS: [&str; 12] = [
        "bash", "sh", "node", "Rscript", "R", "ruby", "perl", "php", "uv", "julia", "lua", "go",
    ];
    let program = command.program();
    program.starts_with("python") || program.starts_with('$') || PROGRAMS.contains(&program)
}

/// The files named by the usual options for output, beyond a plain `-o`.
pub fn output_options<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    let names_output = |option: &str| {
        matches!(
            option,
            "-O" | "-out" | "-keyout" | "-output" | "-czf" | "-cf" | "czf"
        ) || option.starts_with("--out")
    };
    let pairs = command.words.windows(2);
    pairs.filter_map(move |pair| match pair[1].split_once('=') {
        Some((option, path)) => (option == "of" || names_output(option)).then_some(path),
        None => names_output(&pair[0]).then_some(&*pair[1]),
    })
}

fn git_verb<'a>(command: &'a Command) -> &'a str {
    let mut operands = command.operands();
    (operands.find(|word| !word.contains(['/', '=']))).unwrap_or("")
}

pub fn commits(command: &Command) -> bool {
    const VERBS: [&str; 7] = [
        "commit",
        "merge",
        "cherry-pick",
        "rebase",
        "filter-branch",
        "filter-repo",
        "gc",
    ];
    command.program() == "git"
        && VERBS.contains(&git_verb(command))
        && !command.arguments().any(|word| word == "--abort")
}

pub fn builds(command: &Command) -> bool {
    let has = |wanted: &str| command.arguments().any(|word| word == wanted);
    match command.program() {
        "make" | "ninja" => !["clean", "-n", "--version"].into_iter().any(has),
        "cargo" | "go" | "npm" | "dune" => has("build") || has("install"),
        "cmake" => has("--build"),
        _ => has("install") && (has(".") || has("setup.py")),
    }
}

/// The name of the daemon that the command starts; empty for any other job left running.
pub fn started_service<'a>(command: &'a Command, in_background: bool) -> Option<&'a str> {
    let has = |wanted: &str| command.arguments().any(|word| word == wanted);
    let starts = || has("start") || has("restart");
    match command.program() {
        "service" | "systemctl" if starts() => {
            (command.operands().find(|word| !word.ends_with("start"))).map(shell::file_name)
        }
        program @ ("nginx" | "sshd" | "apache2" | "httpd" | "supervisord") => {
            (!["-t", "-T", "-v", "-V", "-s"].into_iter().any(has)).then_some(program)
        }
        "apt-get" | "apt" | "pip" | "pip3" | "wget" | "curl" | "make" | "git" => None,
        _ if !is_opaque(command) => None,
        program if starts() => Some(program),
        program if program.starts_with("start") => Some(START_SCRIPT),
        "bash" | "sh"
            if command
                .operands()
                .take(1)
                .any(|path| path.contains("start")) =>
        {
            Some(START_SCRIPT)
        }
        _ => {
            let detaches = ["-daemonize", "--daemonize", "--daemon", "--detach"];
            (in_background || detaches.into_iter().any(has)).then_some("")
        }
    }
}
