//! Types recorded keys into one persistent terminal, and decides how long to wait after each.

mod background;
mod keys;
mod probe;
mod pty;
mod session;

pub use keys::interrupts;
pub use pty::Pty;

use super::{
    monitor::Monitor,
    sandbox::{Sandbox, User},
};
use anyhow::{Result, ensure};
use background::Watch;
use probe::{Activity, Foreground, Probe};
use session::Session;
use std::time::{Duration, Instant};

/// Looks come quickly at first, when most commands end, and then cost less.
const FIRST_INTERVAL: Duration = Duration::from_millis(8);
const LAST_INTERVAL: Duration = Duration::from_millis(100);
/// Harbor takes about this long to deliver keys, so no recorded gap was shorter.
const SHORTEST_GAP: Duration = Duration::from_millis(200);
const LOGIN_TIME: Duration = Duration::from_secs(5);
/// A program that does nothing for this long is waiting for a client or a key.
const STILLNESS: Duration = Duration::from_secs(2);
/// Terminus-2's default. An agent that asks for more expects something to happen meanwhile.
const USUAL_DURATION: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Keystrokes {
    pub keys: String,
    /// How long the agent asked to wait.
    pub duration: Duration,
    /// How long the recording left the terminal alone after these keys.
    pub gap: Duration,
    pub overtime: Overtime,
}

/// What a command gets when it is still at work after its recorded gap.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Overtime {
    /// The next keys are due.
    None,
    /// The recorded tests did not wait for it, but this machine may be slower.
    Brief,
    /// Its result is what the replay is to grade.
    ToFinish,
}

impl Overtime {
    pub fn limit(self) -> Duration {
        Duration::from_secs(match self {
            Overtime::None => 0,
            Overtime::Brief => 5,
            Overtime::ToFinish => 120,
        })
    }
}

/// Opens on the first keys, so that runs which type nothing need no terminal.
pub struct Terminal<'a> {
    sandbox: &'a dyn Sandbox,
    user: Option<&'a User>,
    session: Option<Session>,
    probe: Option<Probe>,
    background: Watch,
    reopened: bool,
}

impl<'a> Terminal<'a> {
    pub fn new(sandbox: &'a dyn Sandbox, user: Option<&'a User>) -> Self {
        Self {
            sandbox,
            user,
            session: None,
            probe: None,
            background: Watch::default(),
            reopened: false,
        }
    }

    pub fn send(&mut self, keystrokes: &Keystrokes, monitor: &Monitor) -> Result<()> {
        let mut session = self.live_session(monitor)?;
        let before = session.bytes_printed();
        self.background.keys_sent();
        let wait = Wait {
            echo_after: session.send(&keystrokes.keys).then_some(before),
            gap: keystrokes.gap.max(SHORTEST_GAP),
            overtime: keystrokes.overtime,
            on_purpose: keystrokes.keys.is_empty()
                || keystrokes.duration > USUAL_DURATION
                || keystrokes.overtime != Overtime::None,
        };
        let waited = self.wait(&mut session, wait, monitor);
        self.session = Some(session);
        waited
    }

    /// Keeps what the agent's servers print out of the evaluator's output.
    pub fn stop_logging(&self) {
        self.session.iter().for_each(Session::stop_logging);
    }

    fn live_session(&mut self, monitor: &Monitor) -> Result<Session> {
        if let Some(mut session) = self.session.take() {
            if !session.has_ended() {
                return Ok(session);
            }
            // Terminus-2 records with asciinema, whose shell runs inside a second one.
            ensure!(!self.reopened, "the terminal's shell has exited");
            self.reopened = true;
            monitor.note("the shell exited; going on in a new one");
        }
        self.probe = Some(Probe::start(self.sandbox, self.user)?);
        let mut session = Session::start(self.sandbox, self.user, monitor)?;
        let login = Wait {
            echo_after: None,
            gap: LOGIN_TIME,
            overtime: Overtime::None,
            on_purpose: false,
        };
        self.wait(&mut session, login, monitor)?;
        Ok(session)
    }

    fn wait(&mut self, session: &mut Session, wait: Wait, monitor: &Monitor) -> Result<()> {
        let start = Instant::now();
        let mut last_progress = start;
        let mut previous = None;
        while !session.has_ended() {
            let activity = self.look(session, monitor)?;
            let printed = session.bytes_printed();
            // Two like looks with no output between them: no typed line is still on its way.
            let steady = previous.replace((activity, printed)) == Some((activity, printed));
            let echoed = wait.echo_after.is_none_or(|before| printed > before);
            let overdue = start.elapsed() >= wait.gap;
            let progress = match activity {
                Activity::Idle if steady && echoed => return Ok(()),
                Activity::BackgroundOnly if steady && echoed => {
                    let at_rest = self.background_rests(session, monitor)?;
                    if overdue || at_rest && !wait.on_purpose {
                        return Ok(());
                    }
                    false
                }
                Activity::Idle | Activity::BackgroundOnly => !steady,
                Activity::Busy(foreground) => {
                    let waits_on_purpose =
                        foreground.sleeping && wait.overtime == Overtime::ToFinish;
                    !steady || foreground.runnable || waits_on_purpose
                }
            };
            if progress {
                last_progress = Instant::now();
            }
            let out_of_time = start.elapsed() >= wait.gap + wait.overtime.limit();
            if out_of_time || overdue && last_progress.elapsed() >= STILLNESS {
                if wait.overtime != Overtime::None && matches!(activity, Activity::Busy(_)) {
                    monitor.note("the last command is still running; testing as things stand");
                }
                return Ok(());
            }
            monitor.pause((start.elapsed() / 10).clamp(FIRST_INTERVAL, LAST_INTERVAL))?;
        }
        Ok(())
    }

    fn background_rests(&mut self, session: &Session, monitor: &Monitor) -> Result<bool> {
        let Some(probe) = self.probe.as_mut().filter(|_| self.background.is_due()) else {
            return Ok(false);
        };
        let processes = probe.background(session.shell_pid, monitor)?;
        Ok(processes.is_some_and(|processes| self.background.is_at_rest(processes)))
    }

    /// Without a probe the shell counts as busy, which leaves the recorded timing.
    fn look(&mut self, session: &Session, monitor: &Monitor) -> Result<Activity> {
        if let Some(probe) = &mut self.probe
            && let Some(activity) = probe.look(session.shell_pid, monitor)?
        {
            return Ok(activity);
        }
        self.probe = None;
        Ok(Activity::Busy(Foreground::default()))
    }
}

struct Wait {
    /// How much had been printed when keys were sent. More shows that they have arrived.
    echo_after: Option<u64>,
    gap: Duration,
    overtime: Overtime,
    /// Background processes get the whole gap, even if they seem to be at rest.
    on_purpose: bool,
}
