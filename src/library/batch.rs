//! The one way to run many jobs side by side.
//!
//! Each job looks in the store before it starts and writes there as it ends. That is all that
//! resuming takes, after Ctrl-C or a crash.

use crate::replay::Cancel;
use std::{
    fmt,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    /// Jobs whose result was already stored; they say nothing about the pace.
    recalled: usize,
    started: Instant,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        Progress {
            done: 0,
            total,
            recalled: 0,
            started: Instant::now(),
        }
    }

    pub fn advance(&mut self, recalled: bool) -> Progress {
        self.done += 1;
        self.recalled += usize::from(recalled);
        *self
    }

    fn time_left(&self) -> Option<Duration> {
        let (worked, left) = (self.done - self.recalled, self.total - self.done);
        (worked > 0 && left > 0)
            .then(|| self.started.elapsed().mul_f64(left as f64 / worked as f64))
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.done, self.total)?;
        match self.time_left().map(|left| left.as_secs() + 1) {
            None => Ok(()),
            Some(seconds @ ..100) => write!(f, ", {seconds} s left"),
            Some(seconds @ ..6000) => write!(f, ", {} min left", seconds / 60),
            Some(seconds) => write!(f, ", {:.1} h left", seconds as f64 / 3600.0),
        }
    }
}

/// Hands each result to `on_done` as it comes, with its job's position. A job that was cancelled
/// midway gives none.
pub fn run<J: Sync, R: Send>(
    jobs: &[J],
    workers: usize,
    cancel: &Cancel,
    work: impl Fn(&J) -> Option<R> + Sync,
    mut on_done: impl FnMut(usize, R),
) {
    let (next, (sender, results)) = (AtomicUsize::new(0), mpsc::channel());
    std::thread::scope(|scope| {
        for _ in 0..workers.max(1).min(jobs.len()) {
            let (next, work, sender) = (&next, &work, sender.clone());
            scope.spawn(move || {
                while !cancel.is_cancelled() {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(job) = jobs.get(index) else { break };
                    work(job)
                        .into_iter()
                        .for_each(|result| _ = sender.send((index, result)));
                }
            });
        }
        drop(sender);
        results
            .into_iter()
            .for_each(|(index, result)| on_done(index, result));
    });
}
