//! Host processes that can be timed out and cancelled, and never outlive their handle.

use super::monitor::{Log, Monitor};
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use std::{
    io::{self, Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex, PoisonError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

pub const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// For our own small commands, which only take this long when something is broken.
pub const CHORE_TIMEOUT: Duration = Duration::from_secs(60);
const KEPT_BYTES: usize = 8 << 20;
/// A background process may hold the output open for ever, so its end is awaited only briefly.
const DRAIN_TIME: Duration = Duration::from_millis(500);
const STOP_TIME: Duration = Duration::from_secs(5);

pub struct Process(pub Child);

impl Process {
    /// Consumes the command, since it holds copies of the child's pipes.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }

    /// Waits without heeding cancellation, as tearing down must.
    pub fn ends_within(&mut self, time: Duration) -> bool {
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < time {
            thread::sleep(POLL_INTERVAL);
        }
        self.has_ended()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_ended() {
            // Asked first, because the process stands for another that it must stop.
            let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
            if !self.ends_within(STOP_TIME) {
                let _ = self.0.kill();
                let _ = self.0.wait();
            }
        }
    }
}

/// What a stream has produced so far, up to a limit.
///
/// Once this is dropped, the stream is still drained, but nothing more is kept or logged.
pub struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    pub fn start(stream: impl Read + Send + 'static, log: Option<Log>) -> io::Result<Self> {
        Self::up_to(KEPT_BYTES, stream, log)
    }

    fn up_to(
        limit: usize,
        stream: impl Read + Send + 'static,
        log: Option<Log>,
    ) -> io::Result<Self> {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let shared = Arc::downgrade(&bytes);
        let reader = read_in_background(stream, move |chunk| {
            let Some(bytes) = shared.upgrade() else {
                return;
            };
            if let Some(log) = &log {
                log.write(chunk);
            }
            let mut bytes = bytes.lock().unwrap_or_else(PoisonError::into_inner);
            let room = limit - bytes.len();
            bytes.extend(&chunk[..chunk.len().min(room)]);
        })?;
        Ok(Self { bytes, reader })
    }

    pub fn so_far(&self) -> Vec<u8> {
        let bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.clone()
    }

    /// Everything written by a process that has ended.
    pub fn drained(&self) -> Vec<u8> {
        let start = Instant::now();
        while !self.reader.is_finished() && start.elapsed() < DRAIN_TIME {
            thread::sleep(POLL_INTERVAL);
        }
        self.so_far()
    }
}

pub fn read_in_background(
    mut stream: impl Read + Send + 'static,
    mut on_chunk: impl FnMut(&[u8]) + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(move || {
        let mut buffer = [0; 16 << 10];
        loop {
            match stream.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
                Ok(length) => on_chunk(&buffer[..length]),
            }
        }
    })
}

/// A command to run to its end.
pub struct Job {
    command: Command,
    input: Option<Vec<u8>>,
    timeout: Duration,
    logged: bool,
    kept_bytes: usize,
}

pub struct Finished {
    /// `None` when time ran out.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Job {
    pub fn new(command: Command) -> Self {
        Self {
            command,
            input: None,
            timeout: CHORE_TIMEOUT,
            logged: false,
            kept_bytes: KEPT_BYTES,
        }
    }

    pub fn input(mut self, bytes: Vec<u8>) -> Self {
        self.input = Some(bytes);
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Keeps this much of the standard output.
    pub fn keeping(mut self, bytes: usize) -> Self {
        self.kept_bytes = bytes;
        self
    }

    /// Streams the output to the caller too.
    pub fn logged(mut self) -> Self {
        self.logged = true;
        self
    }

    pub fn run(mut self, monitor: &Monitor) -> Result<Finished> {
        monitor.pause(Duration::ZERO)?;
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        let stdin = self
            .input
            .as_ref()
            .map_or(Stdio::null(), |_| Stdio::piped());
        self.command.stdin(stdin);
        self.command.stdout(stdout_writer).stderr(stderr_writer);
        let program = self.command.get_program().display().to_string();
        let mut process =
            Process::spawn(self.command).with_context(|| format!("cannot run {program}"))?;
        if let (Some(mut stdin), Some(input)) = (process.0.stdin.take(), self.input) {
            thread::Builder::new().spawn(move || stdin.write_all(&input))?;
        }
        let log = self.logged.then(|| monitor.log().clone());
        let stdout = Capture::up_to(self.kept_bytes, stdout, log.clone())?;
        let stderr = Capture::start(stderr, log)?;

        let start = Instant::now();
        while !process.has_ended() && start.elapsed() < self.timeout {
            monitor.pause(POLL_INTERVAL)?;
        }
        let status = process.0.try_wait()?;
        drop(process);
        Ok(Finished {
            status,
            stdout: stdout.drained(),
            stderr: stderr.drained(),
        })
    }

    /// Runs a command that has to work, and gives its standard output.
    pub fn succeed(self, monitor: &Monitor) -> Result<Vec<u8>> {
        let timeout = self.timeout;
        let finished = self.run(monitor)?;
        match finished.status {
            Some(status) if status.success() => Ok(finished.stdout),
            Some(status) => match last_lines(&finished.stderr) {
                complaint if complaint.is_empty() => bail!("{status}"),
                complaint => bail!("{complaint}"),
            },
            None => bail!("it took longer than {timeout:?}"),
        }
    }
}

/// The end of a program's output, where it says what went wrong, as one short line.
pub fn last_lines(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(&output[output.len().saturating_sub(600)..]);
    let lines = text.lines().map(str::trim);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(2)..].join(" ")
}
