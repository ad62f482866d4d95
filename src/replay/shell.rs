//! Replays calls that are one command each.

use super::{
    monitor::Monitor,
    process::{CHORE_TIMEOUT, Job, last_lines},
    sandbox::{Exec, Sandbox, User},
};
use crate::trajectory::ShellCommand;
use anyhow::{Result, bail, ensure};
use std::time::{Duration, Instant};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// Takes the command, its folder, its time limit, whether it goes to the background, and a file
/// that remembers the folder. A colour reset on standard error, which shows as nothing, tells a
/// failed command from one that never started. The second `cat` keeps background processes from
/// dying of a closed pipe once the call is over.
const WRAPPER: &str = r#"
command=$1 folder=$2 seconds=$3 background=$4 memory=$5
type timeout cat > /dev/null || exit
printf '\033[m' >&2
exec 2> /dev/null
exec > >(cat; cat > /dev/null) 2>&1
[ -s "$memory" ] && cd -- "$(< "$memory")"
[ -z "$folder" ] || cd -- "$folder" || exit
if [ "$background" = true ]; then
    set -m
    bash -c "$command" &
    exit
fi
[ -z "$memory" ] || command="trap 'pwd > $memory' EXIT; $command"
timeout -k 2 "$seconds" bash -c "$command"
"#;

/// What an agent's shell keeps from one call to the next.
#[derive(Debug, Clone, Copy)]
pub enum ShellMemory {
    Nothing,
    Folder,
}

impl ShellMemory {
    pub fn of(agent: Option<&str>) -> Result<Self> {
        let agent = agent.unwrap_or_default();
        match agent.to_lowercase().replace(['_', ' '], "-").as_str() {
            "claude-code" => Ok(Self::Folder),
            name if name.starts_with("openhands") || name.starts_with("swe-agent") => {
                bail!("{agent} keeps one shell for all its commands, which cannot be replayed")
            }
            _ => Ok(Self::Nothing),
        }
    }
}

#[derive(Debug)]
pub struct ShellCall {
    pub command: ShellCommand,
    pub memory: ShellMemory,
    /// It is known to have exited with 0 in the recording.
    pub succeeded: bool,
}

impl ShellCall {
    pub fn timeout(&self) -> Duration {
        let timeout = self.command.timeout.filter(|timeout| !timeout.is_zero());
        timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT)
    }

    pub fn exec(&self) -> Exec {
        let call = &self.command;
        Exec::bash(WRAPPER)
            .arg(&call.command)
            .arg(call.workdir.as_deref().unwrap_or_default())
            .arg(self.timeout().as_secs_f64().to_string())
            .arg(call.background.to_string())
            .arg(match self.memory {
                ShellMemory::Nothing => "",
                ShellMemory::Folder => "/logs/agent/.working-directory",
            })
    }

    pub fn run(&self, sandbox: &dyn Sandbox, user: Option<&User>, monitor: &Monitor) -> Result<()> {
        let (call, timeout) = (&self.command, self.timeout());
        let exec = self.exec().user(user);
        let echo = format!("$ {}\n", call.command.trim_end());
        monitor.log().write(echo.as_bytes());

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
        let succeeded = finished.status.is_some_and(|status| status.success());
        if !succeeded && start.elapsed() >= timeout {
            ensure!(
                !self.succeeded,
                "it was stopped after {timeout:?}, though it finished in the recording"
            );
            monitor.note(&format!("stopped after {timeout:?}"));
        }
        Ok(())
    }
}
