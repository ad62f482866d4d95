//! Finds out what a terminal's shell is doing, without typing into it or changing its prompt.
//!
//! A small loop inside the sandbox reports its processes and the terminal's mode on request.

use crate::replay::{
    monitor::Monitor,
    process::{POLL_INTERVAL, Process, read_in_background},
    sandbox::{Exec, Sandbox, User},
};
use anyhow::Result;
use std::{
    io::{self, Write},
    process::Stdio,
    sync::mpsc::{self, Receiver, TryRecvError},
    time::{Duration, Instant},
};

const REPORT: &str = r#"
while read -r shell; do
    echo $$
    cat /proc/[0-9]*/stat
    stty -a < "/proc/$shell/fd/0"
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
        let stdin = self.process.0.stdin.as_mut();
        if stdin.is_none_or(|stdin| stdin.write_all(format!("{shell}\n").as_bytes()).is_err()) {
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
        let activity = interpret(&String::from_utf8_lossy(&report), shell);
        Ok(Some(
            activity.unwrap_or(Activity::Busy(Foreground::default())),
        ))
    }
}

fn interpret(report: &str, shell: u32) -> Option<Activity> {
    let probe: u32 = report.lines().next()?.parse().ok()?;
    let processes = report.lines().filter_map(Stat::parse);
    let processes: Vec<_> = processes.filter(|p| p.state != "Z").collect();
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
    let is_background = |p: &Stat| {
        (p.started, p.pid) > (shell.started, shell.pid)
            && p.group != shell.foreground
            && ![p.pid, p.parent].contains(&probe)
            && p.state != "T"
    };
    Some(if processes.iter().any(is_background) {
        Activity::BackgroundOnly
    } else {
        Activity::Idle
    })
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
