//! The `harbor run` process, which is always given the chance to remove its environments.

use super::{HarborEngine, folder::JobFolder};
use crate::replay::process::Process;
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use std::{
    env,
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

const TEARDOWN_TIME: Duration = Duration::from_secs(180);
const QUOTED_LINES: usize = 4;

pub struct Harbor {
    process: Process,
    log: PathBuf,
}

impl Harbor {
    pub fn start(engine: &HarborEngine, folder: &JobFolder) -> Result<Self> {
        let mut command = Command::new("harbor");
        command.args(["run", "--quiet", "--config"]);
        command.arg(folder.config());
        command.args(["--env", &engine.environment]);
        command.args(["--n-concurrent", &engine.concurrency.max(1).to_string()]);
        command.args(engine.allow_host.then_some("--yes"));
        command.args(&engine.extra_arguments);

        let mut modules = vec![folder.path().to_owned()];
        modules.extend(env::var_os("PYTHONPATH").iter().flat_map(env::split_paths));
        command.env("PYTHONPATH", env::join_paths(modules)?);
        // Wide enough that Harbor does not wrap its error messages.
        command.env("COLUMNS", "400");
        for (name, value) in [
            ("HARBOR_TELEMETRY", "0"),
            ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ] {
            command.env(name, env::var_os(name).unwrap_or(value.into()));
        }

        let log = folder.path().join("harbor.log");
        let file = File::create(&log)?;
        command.stdin(Stdio::null());
        command.stdout(file.try_clone()?).stderr(file);
        // Ctrl-C must reach Harbor only once, through us: a second one cuts its teardown short.
        command.process_group(0);
        // SAFETY: the function makes only system calls that are safe after a fork.
        unsafe { command.pre_exec(heed_interrupts) };

        match Process::spawn(command) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(
                "`harbor` is not on the PATH; install it with `uv tool install harbor` \
                 or `pip install harbor` (Python 3.12 or later)"
            ),
            spawned => {
                let process = spawned.context("cannot run `harbor`")?;
                Ok(Self { process, log })
            }
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.has_ended()
    }

    /// The end of Harbor's output, without the frames that it draws around errors.
    pub fn last_words(&self) -> String {
        let output = fs::read(&self.log).unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let is_frame = |c: char| c.is_whitespace() || ('─'..='╿').contains(&c);
        let lines = output.lines().map(|line| line.trim_matches(is_frame));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(QUOTED_LINES)..].join(" ")
    }
}

impl Drop for Harbor {
    fn drop(&mut self) {
        if !self.has_ended() {
            let _ = kill_process(Pid::from_child(&self.process.0), Signal::INT);
            self.process.ends_within(TEARDOWN_TIME);
        }
    }
}

/// A background job inherits "ignore" for interrupts. On Linux, our own death sends one too.
fn heed_interrupts() -> io::Result<()> {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::INT))?;
    Ok(())
}
