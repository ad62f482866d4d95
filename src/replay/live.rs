//! Programs that stay alive from call to call: an agent's one shell, and its numbered sessions.

use super::{
    monitor::{Log, Monitor},
    process::{CHORE_TIMEOUT, POLL_INTERVAL, Process, read_in_background},
    sandbox::{Exec, Sandbox, User},
    shell::{Ending, FOLDER_MEMORY, LONGEST_TIMEOUT, ShellCall, TIME_TO_FINISH},
};
use anyhow::{Result, ensure};
use std::{
    fmt::Write as _,
    io::Write,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

/// An escape sequence that shows as nothing, followed by an exit code and a bell.
const PROMPT_MARK: &[u8] = b"\x1b]133;D;";
const KEPT_BYTES: usize = 256 << 10;
const DRAIN_TIME: Duration = Duration::from_millis(200);

/// The first mark gives the process id, and says that input will now reach the right program.
const SESSION: &str = r#"
export TERM=dumb PAGER=cat GIT_PAGER=cat NO_COLOR=1
printf '\033]133;D;%s\a' $$
[ -s "$4" ] && cd -- "$(< "$4")"
[ -z "$2" ] || cd -- "$2" || exit
exec bash "$3" "$1"
"#;
const SHELL: &str = r#"
export TERM=screen PAGER=cat GIT_PAGER=cat
stty -echo
printf '\033]133;D;%s\a' $$
exec bash --noediting +o history -i
"#;

#[derive(Debug)]
pub struct Input {
    /// `None` for the agent's one shell.
    pub session: Option<String>,
    pub text: String,
    pub wait: Wait,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wait {
    /// The command ended during this call in the recording, so it has to here.
    ToEnd,
    AtMost(Duration),
}

impl Wait {
    pub fn new(ending: Ending, patience: Duration) -> Self {
        match ending {
            Ending::Exited(_) => Wait::ToEnd,
            Ending::Unfinished | Ending::Unrecorded => Wait::AtMost(patience.min(LONGEST_TIMEOUT)),
        }
    }
}

pub struct Live {
    process: Process,
    /// Written by a thread, since a program that reads nothing would block the writer.
    input: mpsc::Sender<String>,
    printed: Arc<Mutex<Printed>>,
    reader: JoinHandle<()>,
    /// As the sandbox numbers it.
    pid: i64,
}

/// Output is held back until a call asks for it, as the agents do.
#[derive(Default)]
struct Printed {
    unread: Vec<u8>,
    recent: Vec<u8>,
    /// The number in the latest mark, until a new command is entered.
    mark: Option<i64>,
}

impl Printed {
    fn record(&mut self, chunk: &[u8]) {
        let room = KEPT_BYTES - self.unread.len();
        self.unread.extend(&chunk[..chunk.len().min(room)]);
        self.recent.extend(chunk);
        if let Some(at) = memchr::memmem::rfind(&self.recent, PROMPT_MARK)
            && let rest = &self.recent[at + PROMPT_MARK.len()..]
            && let Some(end) = memchr::memchr(7, rest)
        {
            self.mark = String::from_utf8_lossy(&rest[..end]).parse().ok();
            self.recent.drain(..at + PROMPT_MARK.len());
        }
        self.recent.drain(..self.recent.len().saturating_sub(32));
    }
}

impl Live {
    pub fn session(
        call: &ShellCall,
        sandbox: &dyn Sandbox,
        user: Option<&User>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let exec = Exec::bash(SESSION)
            .arg(&call.command.command)
            .arg(call.command.workdir.as_deref().unwrap_or_default())
            .arg(call.flags())
            .arg(call.memory.file());
        Self::start(exec.user(user), sandbox, monitor)
    }

    pub fn shell(sandbox: &dyn Sandbox, user: Option<&User>, monitor: &Monitor) -> Result<Self> {
        let mut shell = Self::start(Exec::bash(SHELL).user(user), sandbox, monitor)?;
        // The prompt is emptied every time, since activating a virtual environment sets it.
        shell.send(format!(
            "PROMPT_COMMAND='__code=$?; PS1= PS2=; pwd 2> /dev/null > {FOLDER_MEMORY}; \
             printf \"\\033]133;D;%s\\a\" $__code'\n"
        ));
        shell.await_end(CHORE_TIMEOUT, &Log::default(), monitor)?;
        ensure!(shell.is_at_prompt(), "the agent's shell shows no prompt");
        Ok(shell)
    }

    fn start(exec: Exec, sandbox: &dyn Sandbox, monitor: &Monitor) -> Result<Self> {
        let mut pty = sandbox.open_pty()?;
        let mut command = sandbox.command(&exec.on_terminal());
        command.stdin(pty.theirs.try_clone()?);
        command.stdout(pty.theirs.try_clone()?).stderr(pty.theirs);
        let process = Process::spawn(command)?;
        let printed = Arc::<Mutex<Printed>>::default();
        let shared = Arc::clone(&printed);
        let reader = read_in_background(pty.ours.try_clone()?, move |chunk| {
            lock(&shared).record(chunk);
        })?;
        let (input, typed) = mpsc::channel::<String>();
        thread::Builder::new()
            .spawn(move || (typed.iter()).try_for_each(|t| pty.ours.write_all(t.as_bytes())))?;

        let start = Instant::now();
        let pid = loop {
            let is_silent = reader.is_finished() || start.elapsed() > CHORE_TIMEOUT;
            if let Some(pid) = lock(&printed).mark.take() {
                break pid;
            }
            ensure!(!is_silent, "the command did not start");
            monitor.pause(POLL_INTERVAL)?;
        };
        Ok(Self {
            process,
            input,
            printed,
            reader,
            pid,
        })
    }

    pub fn pid(&self) -> i64 {
        self.pid
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.has_ended()
    }

    pub fn is_at_prompt(&self) -> bool {
        lock(&self.printed).mark.is_some()
    }

    /// Types a whole script at the prompt as one command, in lines short enough for a terminal.
    pub fn enter(&self, script: &str) {
        let mut line = "eval ".to_owned();
        for chunk in script.as_bytes().chunks(500) {
            line += "$'";
            for byte in chunk {
                let _ = write!(line, "\\x{byte:02x}");
            }
            line += "'\\\n";
        }
        lock(&self.printed).mark = None;
        self.send(line + "\n");
    }

    /// A program that has ended takes no input, which the comparison of outputs will show.
    pub fn send(&self, text: String) {
        let _ = self.input.send(text);
    }

    /// Logs the output meanwhile. Gives the exit code if the command has ended.
    pub fn wait(&mut self, wait: Wait, monitor: &Monitor) -> Result<Option<i64>> {
        let limit = match wait {
            Wait::ToEnd => TIME_TO_FINISH,
            Wait::AtMost(limit) => limit,
        };
        let has_ended = self.await_end(limit, monitor.log(), monitor)?;
        ensure!(
            has_ended || wait != Wait::ToEnd,
            "it was still running after {limit:?}, though it finished in the recording"
        );
        let exit_code = self.process.0.try_wait()?.and_then(|status| status.code());
        Ok(lock(&self.printed).mark.or(exit_code.map(i64::from)))
    }

    fn await_end(&mut self, limit: Duration, log: &Log, monitor: &Monitor) -> Result<bool> {
        let start = Instant::now();
        let mut ended_at = None;
        loop {
            if self.has_ended() {
                ended_at.get_or_insert_with(Instant::now);
            }
            let is_drained = |at: Instant| self.reader.is_finished() || at.elapsed() > DRAIN_TIME;
            let is_over = self.is_at_prompt() || ended_at.is_some_and(is_drained);
            log.write(&std::mem::take(&mut lock(&self.printed).unread));
            if is_over || ended_at.is_none() && start.elapsed() >= limit {
                return Ok(is_over);
            }
            monitor.pause(POLL_INTERVAL)?;
        }
    }
}

fn lock(printed: &Mutex<Printed>) -> MutexGuard<'_, Printed> {
    printed.lock().unwrap_or_else(PoisonError::into_inner)
}
