//! One login shell on a terminal: bytes in, bytes out.

use super::{
    keys::{self, CursorKeys},
    pty::SIZE,
};
use crate::replay::{
    monitor::{Log, Monitor},
    process::{CHORE_TIMEOUT, POLL_INTERVAL, Process, last_lines, read_in_background},
    sandbox::{Exec, Sandbox, User},
};
use anyhow::{Result, bail, ensure};
use std::{
    io::Write,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::Instant,
};

/// The first line of output is the shell's process id. The size is set again inside because a
/// container's client applies it only after the start. `TERM` is what tmux sets, if it is known here.
const LOGIN: &str = r#"
stty rows "$1" cols "$2" 2> /dev/null
echo $$
kind=screen
for folder in /etc /lib /usr/lib /usr/share; do
    [ -e $folder/terminfo/t/tmux-256color ] && kind=tmux-256color
done
TERM=$kind SHELL=/bin/bash exec bash --login
"#;

pub struct Session {
    process: Process,
    /// Written by a thread, since a program that reads nothing would block the writer.
    input: mpsc::Sender<Vec<u8>>,
    seen: Arc<Mutex<Seen>>,
    /// As the sandbox numbers it.
    pub shell_pid: u32,
}

#[derive(Default)]
struct Seen {
    first_line: Vec<u8>,
    bytes_after: u64,
    cursor_keys: CursorKeys,
    /// The last few bytes, in which a mode's escape sequence is recognised across reads.
    recent: [u8; 5],
    log: Option<Log>,
}

impl Seen {
    fn record(&mut self, mut chunk: &[u8]) {
        while !self.first_line.ends_with(b"\n")
            && self.first_line.len() < 1000
            && let Some(byte) = chunk.split_off_first()
        {
            self.first_line.push(*byte);
        }
        for byte in chunk {
            let [_, b, c, d, e] = self.recent;
            self.recent = [b, c, d, e, *byte];
            match &self.recent {
                b"\x1b[?1h" => self.cursor_keys = CursorKeys::Application,
                b"\x1b[?1l" => self.cursor_keys = CursorKeys::Normal,
                _ => {}
            }
        }
        self.bytes_after += chunk.len() as u64;
        if let Some(log) = &self.log {
            log.write(chunk);
        }
    }
}

impl Session {
    pub fn start(sandbox: &dyn Sandbox, user: Option<&User>, monitor: &Monitor) -> Result<Self> {
        let login = Exec::bash(LOGIN).user(user).on_terminal();
        let login = login
            .arg(SIZE.ws_row.to_string())
            .arg(SIZE.ws_col.to_string());
        let mut pty = sandbox.open_pty()?;
        let mut command = sandbox.command(&login);
        command.stdin(pty.theirs.try_clone()?);
        command.stdout(pty.theirs.try_clone()?).stderr(pty.theirs);
        let process = Process::spawn(command)?;

        let seen = Arc::new(Mutex::new(Seen {
            log: Some(monitor.log().clone()),
            ..Seen::default()
        }));
        let shared = Arc::clone(&seen);
        let reader = read_in_background(pty.ours.try_clone()?, move |chunk| {
            lock(&shared).record(chunk);
        })?;
        let (input, typed) = mpsc::channel::<Vec<u8>>();
        thread::Builder::new()
            .spawn(move || typed.iter().try_for_each(|keys| pty.ours.write_all(&keys)))?;

        let start = Instant::now();
        while lock(&seen).bytes_after == 0 && !reader.is_finished() {
            ensure!(start.elapsed() < CHORE_TIMEOUT, "the shell shows no prompt");
            monitor.pause(POLL_INTERVAL)?;
        }
        let first_line = last_lines(&lock(&seen).first_line);
        let Ok(shell_pid) = first_line.parse() else {
            bail!("the shell did not start: {first_line}");
        };
        Ok(Self {
            process,
            input,
            seen,
            shell_pid,
        })
    }

    /// Says whether the keys came to any bytes at all.
    pub fn send(&self, keys: &str) -> bool {
        let bytes = keys::encode(keys, lock(&self.seen).cursor_keys);
        !bytes.is_empty() && self.input.send(bytes).is_ok()
    }

    pub fn bytes_printed(&self) -> u64 {
        lock(&self.seen).bytes_after
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.has_ended()
    }

    pub fn stop_logging(&self) {
        lock(&self.seen).log = None;
    }
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}
