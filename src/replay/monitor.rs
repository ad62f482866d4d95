//! The line between a running replay and its caller: events go out, cancellation comes in.

use super::drift::Printed;
use crate::trajectory::Address;
use anyhow::{Result, ensure};
use std::{
    cell::Cell,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

const FLUSH_INTERVAL: Duration = Duration::from_millis(50);
/// Output is shared out by call, so that one flood does not hide the calls after it.
const BYTES_PER_SECTION: usize = 256 << 10;
const BYTES_PER_STAGE: usize = 4 << 20;

#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Sandbox,
    Calls,
    Tests,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// This stage begins.
    Stage(Stage),
    /// The call at `address` is over, and is the `done`th to be so.
    Call { address: Address, done: usize },
    /// Raw, untrusted text to append to the current stage's log.
    Output(String),
}

/// Where any thread may leave output for the caller.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Pending>>);

#[derive(Default)]
struct Pending {
    bytes: Vec<u8>,
    in_section: usize,
    in_stage: usize,
    /// The output without our own remarks, kept for comparison with the recording.
    printed: Printed,
}

impl Log {
    pub fn write(&self, bytes: &[u8]) {
        let kept = self.show(bytes);
        let printed = &mut self.pending().printed;
        printed.bytes.extend(&bytes[..kept]);
        printed.is_cut |= kept < bytes.len();
    }

    pub fn take_printed(&self) -> Printed {
        std::mem::take(&mut self.pending().printed)
    }

    /// Gives the number of bytes that there was room for.
    fn show(&self, bytes: &[u8]) -> usize {
        let mut pending = self.pending();
        let room = (BYTES_PER_SECTION - pending.in_section).min(BYTES_PER_STAGE - pending.in_stage);
        let kept = &bytes[..bytes.len().min(room)];
        pending.bytes.extend(kept);
        pending.in_section += kept.len();
        pending.in_stage += kept.len();
        if room > 0 && kept.len() == room {
            pending.bytes.extend(b"\n[further output is not shown]\n");
        }
        kept.len()
    }

    /// Takes all but a last character that has not fully arrived.
    fn take_text(&self) -> String {
        let bytes = &mut self.pending().bytes;
        let tail = bytes.utf8_chunks().last().map(|chunk| chunk.invalid());
        let whole = bytes.len() - tail.map_or(0, <[u8]>::len);
        let text = String::from_utf8_lossy(&bytes[..whole]).into_owned();
        bytes.drain(..whole);
        text
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Every wait in a replay goes through [`Monitor::pause`], which keeps both directions alive.
pub struct Monitor<'a> {
    on_event: &'a (dyn Fn(Event) + Sync),
    cancel: Cancel,
    log: Log,
    flushed: Cell<Instant>,
}

impl<'a> Monitor<'a> {
    pub fn new(on_event: &'a (dyn Fn(Event) + Sync), cancel: &Cancel) -> Self {
        Self {
            on_event,
            cancel: cancel.clone(),
            log: Log::default(),
            flushed: Cell::new(Instant::now()),
        }
    }

    /// For brief work that nobody watches.
    pub fn silent() -> Self {
        Self::new(&|_| {}, &Cancel::default())
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// A line of our own among the output.
    pub fn note(&self, text: &str) {
        self.log.show(format!("\n[{text}]\n").as_bytes());
    }

    /// Shows a command above its output, as a terminal would.
    pub fn echo(&self, command: &str) {
        self.log
            .show(format!("$ {}\n", command.trim_end()).as_bytes());
    }

    pub fn begin(&self, stage: Stage) {
        self.end_section();
        self.log.pending().in_stage = 0;
        self.log.take_printed();
        (self.on_event)(Event::Stage(stage));
    }

    pub fn call_over(&self, address: Address, done: usize) {
        self.end_section();
        (self.on_event)(Event::Call { address, done });
    }

    /// Live work has no set length, so each of its calls gets the whole allowance of output.
    pub fn renew(&self) {
        self.end_section();
        self.log.pending().in_stage = 0;
    }

    /// Sleeps, and fails once the replay is cancelled.
    pub fn pause(&self, time: Duration) -> Result<()> {
        ensure!(!self.cancel.is_cancelled(), "cancelled");
        if self.flushed.get().elapsed() >= FLUSH_INTERVAL {
            self.flush();
        }
        thread::sleep(time);
        Ok(())
    }

    pub fn flush(&self) {
        self.flushed.set(Instant::now());
        let text = self.log.take_text();
        if !text.is_empty() {
            (self.on_event)(Event::Output(text));
        }
    }

    fn end_section(&self) {
        self.flush();
        self.log.pending().in_section = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_split_between_reads_arrives_whole() {
        let log = Log::default();
        let (first, second) = "a€".as_bytes().split_at(2);
        log.write(first);
        assert_eq!(log.take_text(), "a");
        log.write(second);
        assert_eq!(log.take_text(), "€");
    }
}
