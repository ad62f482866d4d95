//! A replayed sandbox that is kept alive, and an interactive shell in it.

use super::{
    monitor::{Cancel, Event, Monitor},
    process::Process,
    resize::Resizer,
    sandbox::{Exec, Sandbox, User},
    terminal::Pty,
};
use anyhow::{Context, Result, anyhow};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    termios::{
        OptionalActions, Termios, Winsize, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize,
    },
};
use std::{
    fs::File,
    io::{self, Read, Write},
    process::Command,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
};

/// The size is set again inside because a container's client applies it only after the start.
const SHELL: &str = r#"
stty rows "$1" cols "$2" 2> /dev/null
TERM=xterm-256color exec bash -i
"#;
/// Undoes what a program that died in the sandbox may have left on: the alternate screen, mouse
/// reports, bracketed paste, application keys, a scrolling region, a hidden cursor and colours.
const RESET: &str =
    "\x1b7\x1b[?1047l\x1b[?1000;1002;1003;1006;2004;1l\x1b>\x1b[r\x1b8\x1b[?25h\x1b[m";
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

type Request = (Winsize, Sender<Result<(Command, Pty)>>);

/// Dropping it ends the sandbox.
#[derive(Debug)]
pub struct Held {
    requests: Option<Sender<Request>>,
    /// The sandbox lives on a thread of its own, since the agent's shells borrow it.
    keeper: Option<JoinHandle<()>>,
}

enum Progress {
    Event(Event),
    Over(Result<()>),
}

/// The keeper's side of a [`Held`].
pub struct Keeper {
    progress: Sender<Progress>,
    requests: Receiver<Request>,
}

impl Keeper {
    /// Reports that the replay is over, and returns when the [`Held`] is dropped.
    pub fn serve(&self, sandbox: &dyn Sandbox, user: Option<&User>) {
        let _ = self.progress.send(Progress::Over(Ok(())));
        for (size, reply) in &self.requests {
            let exec = Exec::bash(SHELL).user(user).on_terminal();
            let exec = exec
                .arg(size.ws_row.to_string())
                .arg(size.ws_col.to_string());
            let _ = reply.send(sandbox.open_pty().map(|pty| (sandbox.command(&exec), pty)));
        }
    }
}

impl Held {
    /// `replay` has to end by calling [`Keeper::serve`], or fail.
    pub(super) fn start(
        on_event: &(dyn Fn(Event) + Sync),
        cancel: &Cancel,
        replay: impl FnOnce(&Monitor, &Keeper) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (progress, reports) = mpsc::channel();
        let (sender, requests) = mpsc::channel();
        let cancel = cancel.clone();
        let keeper = thread::Builder::new().spawn(move || {
            let forward = |event| drop(progress.send(Progress::Event(event)));
            let keeper = Keeper {
                progress: progress.clone(),
                requests,
            };
            let outcome = replay(&Monitor::new(&forward, &cancel), &keeper);
            let _ = progress.send(Progress::Over(outcome));
        })?;
        let held = Self {
            requests: Some(sender),
            keeper: Some(keeper),
        };
        loop {
            match reports.recv().context("the replay ended unexpectedly")? {
                Progress::Event(event) => on_event(event),
                Progress::Over(outcome) => return outcome.map(|()| held),
            }
        }
    }

    /// Runs bash in the sandbox until the user leaves it, passing bytes between this process's
    /// terminal and one of the sandbox's own. Nothing else may read the keyboard meanwhile.
    pub fn shell(&self) -> Result<()> {
        let _raw = RawMode::enter().context("a shell needs a terminal; run this in one")?;
        let size = tcgetwinsize(io::stdin())?;
        let (reply, answer) = mpsc::channel();
        if let Some(requests) = &self.requests {
            let _ = requests.send((size, reply));
        }
        let (mut command, pty) = answer
            .recv()
            .map_err(|_| anyhow!("the sandbox is gone"))??;
        tcsetwinsize(&pty.ours, size)?;
        command.stdin(pty.theirs.try_clone()?);
        command.stdout(pty.theirs.try_clone()?).stderr(pty.theirs);
        relay(Process::spawn(command)?, pty.ours, size)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.keeper.take().map(JoinHandle::join);
    }
}

/// The keyboard is read on this thread only, so no key is taken once it returns.
fn relay(mut shell: Process, mut pty: File, size: Winsize) -> Result<()> {
    const READS_AFTER_END: usize = 16;
    let (keyboard, mut display) = (io::stdin(), io::stdout());
    // Written by a thread, since a program that reads nothing would block the writer.
    let (input, typed) = mpsc::channel::<Vec<u8>>();
    let mut writer = pty.try_clone()?;
    thread::Builder::new().spawn(move || typed.iter().try_for_each(|k| writer.write_all(&k)))?;

    let mut buffer = [0; 16 << 10];
    let mut resizer = Resizer::new(size);
    let mut reads_left = READS_AFTER_END;
    loop {
        let has_ended = shell.has_ended();
        let mut watched = [
            PollFd::new(&pty, PollFlags::IN),
            PollFd::new(&keyboard, PollFlags::IN),
        ];
        match poll(&mut watched[..if has_ended { 1 } else { 2 }], Some(&TICK)) {
            Err(Errno::INTR) => continue,
            polled => polled?,
        };
        let [has_output, has_keys] = watched.map(|fd| !fd.revents().is_empty());
        if has_output {
            match pty.read(&mut buffer) {
                Ok(0) | Err(_) => return Ok(()),
                Ok(length) => display.write_all(&buffer[..length])?,
            }
            display.flush()?;
        }
        // A background job may keep the terminal open, and go on printing.
        reads_left -= usize::from(has_ended);
        if has_ended && !has_output || reads_left == 0 {
            return Ok(());
        }
        if has_keys {
            match rustix::io::read(&keyboard, &mut buffer)? {
                0 => return Ok(()),
                length => drop(input.send(buffer[..length].to_vec())),
            }
        }
        if !has_ended {
            resizer.follow(tcgetwinsize(&keyboard)?, &pty, &shell)?;
        }
    }
}

struct RawMode(Termios);

impl RawMode {
    fn enter() -> Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = io::stdout().write_all(RESET.as_bytes());
        let _ = io::stdout().flush();
        // Flushing discards the terminal's answers to the sandbox, which would pass for keys.
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}
