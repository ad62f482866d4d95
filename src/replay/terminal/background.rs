//! Decides when background processes only wait for work, so that waiting for them is pointless.
//!
//! Quiet alone proves nothing: a timer or a stalled download is quiet too. So each job must also
//! look like a server or a polling loop.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

/// Long enough for a quick polling loop to go round and notice what the last command did.
const WINDOW: Duration = Duration::from_millis(400);
/// What waking up to find nothing may cost within a window, in hundredths of a second.
const IDLE_TICKS: u64 = 2;
const SHELLS: [&str; 3] = ["bash", "sh", "dash"];

/// By process id.
pub type Processes = BTreeMap<u32, Resident>;

#[derive(Debug, Clone, Default)]
pub struct Resident {
    pub group: u32,
    pub name: String,
    pub ticks: u64,
    pub runnable: bool,
    /// `None` where the kernel does not tell.
    pub bytes_written: Option<u64>,
    pub listens: bool,
    pub is_parent_of_sleep: bool,
}

#[derive(Default)]
pub struct Watch {
    /// The process groups seen before the last keys. A newer one may still be starting up.
    known: BTreeSet<u32>,
    latest: BTreeSet<u32>,
    window: Option<(Instant, Processes)>,
}

impl Watch {
    pub fn keys_sent(&mut self) {
        self.known.clone_from(&self.latest);
        self.window = None;
    }

    pub fn is_due(&self) -> bool {
        let window = self.window.as_ref();
        window.is_none_or(|(start, _)| start.elapsed() >= WINDOW)
    }

    /// Whether nothing has happened since the look before, nor is about to.
    pub fn is_at_rest(&mut self, now: Processes) -> bool {
        self.latest = now.values().map(|process| process.group).collect();
        let at_rest = self.window.as_ref().is_some_and(|(_, before)| {
            let mut groups = self.latest.iter();
            self.latest.is_subset(&self.known) && groups.all(|group| rests(*group, before, &now))
        });
        self.window = Some((Instant::now(), now));
        at_rest
    }
}

fn rests(group: u32, before: &Processes, now: &Processes) -> bool {
    let members = || now.iter().filter(|(_, process)| process.group == group);
    let is_quiet = |(pid, process): (&u32, &Resident)| match before.get(pid) {
        // A sleep that outlasts the window may be counting down to something.
        Some(earlier) => {
            process.name != "sleep"
                && !process.runnable
                && process.bytes_written.is_some()
                && process.bytes_written == earlier.bytes_written
                && process.ticks.saturating_sub(earlier.ticks) <= IDLE_TICKS
        }
        None => process.name == "sleep",
    };
    let polls = |(pid, process): (&u32, &Resident)| {
        let slept_before = before.get(pid).is_some_and(|p| p.is_parent_of_sleep);
        process.name == "sleep"
            || process.is_parent_of_sleep && slept_before
            || SHELLS.contains(&process.name.as_str()) && members().any(|(_, p)| p.name == "sleep")
    };
    members().all(is_quiet) && (members().any(|(_, p)| p.listens) || members().all(polls))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn process(name: &str) -> Resident {
        Resident {
            name: name.to_owned(),
            bytes_written: Some(0),
            ..Resident::default()
        }
    }

    fn server() -> Resident {
        Resident {
            listens: true,
            ..process("nginx")
        }
    }

    fn looping(sleep_pid: u32) -> Processes {
        let script = Resident {
            is_parent_of_sleep: true,
            ..process("worker")
        };
        [(1, script), (sleep_pid, process("sleep"))].into()
    }

    #[test]
    fn only_quiet_servers_and_polling_loops_rest() {
        let alone = |process| Processes::from([(1, process)]);
        assert!(rests(0, &alone(server()), &alone(server())));
        assert!(rests(0, &looping(2), &looping(3)));

        assert!(!rests(0, &looping(2), &looping(2)));
        assert!(!rests(0, &alone(process("curl")), &alone(process("curl"))));
        let (mut computing, mut writing) = (server(), server());
        computing.ticks = 30;
        writing.bytes_written = Some(1);
        for working in [computing, writing] {
            assert!(!rests(0, &alone(server()), &alone(working)));
        }
    }

    #[test]
    fn a_job_does_not_rest_in_the_call_that_started_it() {
        let mut watch = Watch::default();
        assert!(!watch.is_at_rest(looping(2)));
        assert!(!watch.is_at_rest(looping(3)));
        watch.keys_sent();
        assert!(!watch.is_at_rest(looping(4)));
        assert!(watch.is_at_rest(looping(5)));
    }
}
