//! Keeps a sandbox's terminal the size of the user's.

use super::process::Process;
use rustix::{
    process::{Pid, Signal, kill_process},
    termios::{Winsize, tcsetwinsize},
};
use std::{
    fs::File,
    io,
    time::{Duration, Instant},
};

/// A container's client shows the prompt before it listens for resizes, so each is repeated.
const REPEAT_EVERY: Duration = Duration::from_millis(500);
const REPEATS: u8 = 40;

pub struct Resizer {
    size: Winsize,
    signals_left: u8,
    next_signal: Instant,
}

impl Resizer {
    pub fn new(size: Winsize) -> Self {
        Self {
            size,
            signals_left: 0,
            next_signal: Instant::now(),
        }
    }

    /// To be called often, for as long as the client runs.
    pub fn follow(&mut self, size: Winsize, pty: &File, client: &Process) -> io::Result<()> {
        if (size.ws_row, size.ws_col) != (self.size.ws_row, self.size.ws_col) {
            tcsetwinsize(pty, size)?;
            *self = Self::new(size);
            self.signals_left = REPEATS;
        }
        if self.signals_left > 0 && Instant::now() >= self.next_signal {
            // The client does not have this terminal as its controlling one.
            let _ = kill_process(Pid::from_child(&client.0), Signal::WINCH);
            self.signals_left -= 1;
            self.next_signal = Instant::now() + REPEAT_EVERY;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replay::terminal::Pty;
    use rustix::termios::tcgetwinsize;
    use std::process::{Command, Stdio};

    #[test]
    fn a_client_that_listens_late_still_hears_of_a_resize() {
        let mut command = Command::new("bash");
        let script = "read; trap exit WINCH; while :; do sleep 0.05; done";
        command.args(["-c", script]).stdin(Stdio::piped());
        let mut client = Process::spawn(command).unwrap();
        let pty = Pty::relay().unwrap();
        let mut size = tcgetwinsize(&pty.ours).unwrap();
        let mut resizer = Resizer::new(size);

        size.ws_col = 97;
        resizer.follow(size, &pty.ours, &client).unwrap();
        assert_eq!(tcgetwinsize(&pty.theirs).unwrap().ws_col, 97);
        drop(client.0.stdin.take());
        while !client.ends_within(REPEAT_EVERY) {
            assert!(resizer.signals_left > 0, "the client was never told");
            resizer.follow(size, &pty.ours, &client).unwrap();
        }
    }
}
