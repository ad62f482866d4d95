//! Replays calls that are one command each.

use super::{
    monitor::Monitor,
    process::{CHORE_TIMEOUT, Job, last_lines},
    sandbox::{Exec, Sandbox, User},
};
use crate::trajectory::{Call, ShellCommand};
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};

const SHORTEST_TIMEOUT: Duration = Duration::from_millis(250);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// For a command that finished in the recording, where this machine may be the slower one.
pub const TIME_TO_FINISH: Duration = Duration::from_secs(600);
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
/// Holds the folder that the agent's shell is in.
pub const FOLDER_MEMORY: &str = "/logs/agent/.working-directory";

/// Takes the command, its folder, its time limit, whether it goes to the background, a file
/// that remembers the folder, the shell's flags, and whether to forget the folder afterwards.
/// A colour reset on standard error, which shows as nothing, tells a
/// failed command from one that never started. The second `cat` keeps background processes from
/// dying of a closed pipe once the call is over.
const WRAPPER: &str = r#"
command=$1 folder=$2 seconds=$3 background=$4 memory=$5 flags=$6 forget=$7
type timeout cat > /dev/null || exit
printf '\033[m' >&2
exec 2> /dev/null
exec > >(cat; cat > /dev/null) 2>&1
[ -s "$memory" ] && cd -- "$(< "$memory")"
[ -z "$folder" ] || cd -- "$folder" || exit
if [ "$background" = true ]; then
    set -m
    bash "$flags" "$command" &
    exit
fi
if [ "$forget" = true ]; then
    : > "$memory"
elif [ -n "$memory" ]; then
    command="trap 'pwd > $memory' EXIT; $command"
fi
timeout -k 2 "$seconds" bash "$flags" "$command"
"#;

/// What an agent's shell keeps from one call to the next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ShellMemory {
    Nothing,
    Folder,
    /// It starts in the kept folder, but the harness took it home afterwards.
    Reset,
}

impl ShellMemory {
    pub fn file(self) -> &'static str {
        match self {
            ShellMemory::Nothing => "",
            ShellMemory::Folder | ShellMemory::Reset => FOLDER_MEMORY,
        }
    }
}

/// How a command stood when its call was answered in the recording.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i64),
    /// It was stopped for time, or left running.
    Unfinished,
    Unrecorded,
}

impl Ending {
    pub fn of(call: &Call) -> Self {
        const STOPPED: [&str; 3] = ["timed out", "exceeding timeout", "exceeded the timeout"];
        let Some(output) = &call.output else {
            return Ending::Unrecorded;
        };
        let was_stopped = || STOPPED.iter().any(|words| output.text.contains(words));
        match output.exit_code {
            Some(..0 | 124) => Ending::Unfinished,
            Some(137 | 143) | None if was_stopped() => Ending::Unfinished,
            Some(code) => Ending::Exited(code),
            None => Ending::Unrecorded,
        }
    }
}

#[derive(Debug)]
pub struct ShellCall {
    pub command: ShellCommand,
    pub memory: ShellMemory,
    pub login: bool,
    /// How long the agent waits when the call names no limit.
    pub patience: Duration,
    pub ending: Ending,
}

impl ShellCall {
    pub fn flags(&self) -> &'static str {
        if self.login { "-lc" } else { "-c" }
    }

    pub fn timeout(&self) -> Duration {
        let usual = match self.ending {
            Ending::Exited(_) => TIME_TO_FINISH,
            Ending::Unfinished => self.patience.max(SHORTEST_TIMEOUT),
            Ending::Unrecorded => self.patience.max(DEFAULT_TIMEOUT),
        };
        let timeout = self.command.timeout.filter(|timeout| !timeout.is_zero());
        timeout.unwrap_or(usual).min(LONGEST_TIMEOUT)
    }

    pub fn exec(&self) -> Exec {
        let call = &self.command;
        Exec::bash(WRAPPER)
            .arg(&call.command)
            .arg(call.workdir.as_deref().unwrap_or_default())
            .arg(self.timeout().as_secs_f64().to_string())
            .arg(call.background.to_string())
            .arg(self.memory.file())
            .arg(self.flags())
            .arg((self.memory == ShellMemory::Reset).to_string())
    }

    /// Gives the exit code, unless the command was stopped or left in the background.
    pub fn run(
        &self,
        sandbox: &dyn Sandbox,
        user: Option<&User>,
        monitor: &Monitor,
    ) -> Result<Option<i64>> {
        let (call, timeout) = (&self.command, self.timeout());
        let exec = self.exec().user(user);
        monitor.echo(&call.command);

        let start = Instant::now();
        let finished = Job::new(sandbox.command(&exec))
            .timeout(timeout + CHORE_TIMEOUT)
            .logged()
            .run(monitor)?;
        ensure!(
            finished.stderr.ends_with(b"\x1b[m"),
            "the command did not start: {}",
            last_lines(&[finished.stdout, finished.stderr].concat())
        );
        let code = finished.status.and_then(|status| status.code());
        if code != Some(0) && start.elapsed() >= timeout {
            ensure!(
                !matches!(self.ending, Ending::Exited(_)),
                "it was stopped after {timeout:?}, though it finished in the recording"
            );
            monitor.note(&format!("stopped after {timeout:?}"));
            return Ok(None);
        }
        Ok(code.filter(|_| !call.background).map(i64::from))
    }
}
