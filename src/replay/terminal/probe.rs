//! Finds out what a terminal's shell is doing, without typing into it or changing its prompt.
//!
//! A small loop inside the sandbox reports its processes and the terminal's mode on request.

use super::background::{Processes, Resident};
use crate::replay::{
    monitor::Monitor,
    process::{POLL_INTERVAL, Process, read_in_background},
    sandbox::{Exec, Sandbox, User},
};
use anyhow::Result;
use std::{
    collections::HashSet,
    io::{self, Write},
    process::Stdio,
    sync::mpsc::{self, Receiver, TryRecvError},
    time::{Duration, Instant},
};

const REPORT: &str = r#"
while read -r shell details; do
    echo $$
    cat /proc/[0-9]*/stat
    stty -a < "/proc/$shell/fd/0"
    if [ -n "$details" ]; then
        grep -H wchar /proc/[0-9]*/io
        cat /proc/$$/net/tcp /proc/$$/net/tcp6
        ls -ld /proc/[0-9]*/fd/* | grep socket:
    fi
    printf '\0'
done
"#;
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_REPORT: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Activity {
    /// The shell waits at its prompt, and nothing else that it started is alive.
    Idle,
    /// The shell waits at its prompt, while other processes go on.
    BackgroundOnly,
    Busy(Foreground),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Foreground {
    /// The processor time used so far, which changes while there is progress.
    pub ticks: u64,
    pub runnable: bool,
    /// One of its programs is `sleep`, so it will go on by itself.
    pub sleeping: bool,
}

pub struct Probe {
    process: Process,
    output: Receiver<Vec<u8>>,
}

impl Probe {
    pub fn start(sandbox: &dyn Sandbox, user: Option<&User>) -> Result<Self> {
        let mut command = sandbox.command(&Exec::bash(REPORT).user(user).at_root().reading_stdin());
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::piped());
        command.stdout(writer).stderr(Stdio::null());
        let (sender, output) = mpsc::sync_channel(256);
        read_in_background(reader, move |chunk| drop(sender.send(chunk.to_vec())))?;
        let process = Process::spawn(command)?;
        Ok(Self { process, output })
    }

    /// `None` when the probe is of no more use, as after a replayed `pkill bash`.
    pub fn look(&mut self, shell: u32, monitor: &Monitor) -> Result<Option<Activity>> {
        let report = self.ask(&format!("{shell}\n"), monitor)?;
        let unknown = Activity::Busy(Foreground::default());
        Ok(report.map(|report| interpret(&report, shell).unwrap_or(unknown)))
    }

    /// A closer and dearer look at the background processes.
    pub fn background(&mut self, shell: u32, monitor: &Monitor) -> Result<Option<Processes>> {
        let report = self.ask(&format!("{shell} details\n"), monitor)?;
        Ok(report.and_then(|report| residents(&report, shell)))
    }

    fn ask(&mut self, request: &str, monitor: &Monitor) -> Result<Option<String>> {
        let stdin = self.process.0.stdin.as_mut();
        if stdin.is_none_or(|stdin| stdin.write_all(request.as_bytes()).is_err()) {
            return Ok(None);
        }
        let start = Instant::now();
        let mut report = Vec::new();
        while report.last() != Some(&0) {
            match self.output.try_recv() {
                Ok(chunk) if report.len() < LONGEST_REPORT => report.extend(chunk),
                Err(TryRecvError::Empty) if start.elapsed() < PATIENCE => {
                    monitor.pause(POLL_INTERVAL)?;
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(String::from_utf8_lossy(&report).into_owned()))
    }
}

/// The live processes, less the probe's own.
fn processes(report: &str) -> Option<Vec<Stat<'_>>> {
    let probe: u32 = report.lines().next()?.parse().ok()?;
    let all = report.lines().filter_map(Stat::parse);
    let others = all.filter(|p| p.state != "Z" && ![p.pid, p.parent].contains(&probe));
    Some(others.collect())
}

fn interpret(report: &str, shell: u32) -> Option<Activity> {
    let processes = processes(report)?;
    let shell = processes.iter().find(|p| p.pid == shell)?;
    let foreground = || processes.iter().filter(|p| p.group == shell.foreground);

    // Bash turns off line mode to edit a command, and back on to run it, even for `wait` or `read`.
    let is_editing = report.split_whitespace().any(|word| word == "-icanon");
    let at_prompt = is_editing
        && foreground().next().is_some()
        && foreground().all(|p| p.pid == p.group && p.name == "bash" && p.state == "S");
    if !at_prompt {
        return Some(Activity::Busy(Foreground {
            ticks: foreground().fold(0, |sum, p| sum.wrapping_add(p.ticks)),
            runnable: foreground().any(|p| matches!(p.state, "R" | "D")),
            sleeping: foreground().any(|p| p.name == "sleep"),
        }));
    }
    Some(if processes.iter().any(|p| p.is_background_of(shell)) {
        Activity::BackgroundOnly
    } else {
        Activity::Idle
    })
}

fn residents(report: &str, shell: u32) -> Option<Processes> {
    let processes = processes(report)?;
    let shell = processes.iter().find(|p| p.pid == shell)?;
    let listeners = listeners(report);
    let resident = |p: &Stat| {
        let written = format!("/proc/{}/io:wchar: ", p.pid);
        let written = report.lines().find_map(|line| line.strip_prefix(&written));
        let mut children = processes.iter().filter(|child| child.parent == p.pid);
        Resident {
            group: p.group,
            name: p.name.to_owned(),
            ticks: p.ticks,
            runnable: matches!(p.state, "R" | "D"),
            bytes_written: written.and_then(|bytes| bytes.parse().ok()),
            listens: listeners.contains(&p.pid),
            is_parent_of_sleep: children.any(|child| child.name == "sleep"),
        }
    };
    let background = processes.iter().filter(|p| p.is_background_of(shell));
    Some(background.map(|p| (p.pid, resident(p))).collect())
}

/// The processes that hold a listening TCP socket.
fn listeners(report: &str) -> HashSet<u32> {
    let listening = |line| match str::split_whitespace(line).collect::<Vec<_>>()[..] {
        [_, _, _, "0A", _, _, _, _, _, inode, ..] => Some(inode),
        _ => None,
    };
    let inodes: HashSet<_> = report.lines().filter_map(listening).collect();
    let holder = |line: &str| {
        let (pid, link) = line.split_once(" /proc/")?.1.split_once('/')?;
        let inode = link.split_once("socket:[")?.1.strip_suffix(']')?;
        inodes.contains(inode).then(|| pid.parse().ok())?
    };
    report.lines().filter_map(holder).collect()
}

/// One line of `/proc/PID/stat`.
struct Stat<'a> {
    pid: u32,
    name: &'a str,
    state: &'a str,
    parent: u32,
    group: u32,
    /// The process group that has this process's terminal, or 0 without one.
    foreground: u32,
    ticks: u64,
    started: u64,
}

impl<'a> Stat<'a> {
    fn is_background_of(&self, shell: &Stat) -> bool {
        (self.started, self.pid) > (shell.started, shell.pid)
            && self.group != shell.foreground
            && self.state != "T"
    }

    fn parse(line: &'a str) -> Option<Self> {
        let (pid, rest) = line.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3).copied();
        let times = (14..=17).filter_map(|number| field(number)?.parse().ok());
        Some(Self {
            pid: pid.parse().ok()?,
            name,
            state: field(3)?,
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            foreground: field(8)?.parse().unwrap_or(0),
            ticks: times.fold(0, u64::wrapping_add),
            started: field(22)?.parse().ok()?,
        })
    }
}
