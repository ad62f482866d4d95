//! A task's reference solution, run as Harbor's oracle agent runs it.

use super::{
    NeedsConsent, Stage, Task, config::Timeout, consent, files, read_text, resolve_within,
};
use crate::replay::{
    archive::{self, Entry},
    monitor::Monitor,
    process::Job,
    sandbox::{Env, Exec, Sandbox, User},
    shell::LONGEST_TIMEOUT,
};
use crate::trajectory::StepId;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::{path::Path, time::Duration};

const SCRIPT: &str = "/solution/solve.sh";
/// The output goes to a file, so that the solution's servers never meet a closed pipe.
const RUN: &str = r#"
output=/logs/agent/oracle.txt
(/solution/solve.sh) > "$output" 2>&1
code=$?
cat "$output"
exit $code
"#;

#[derive(Debug, Clone)]
pub struct Solution {
    /// Where the run began the step that this solves.
    pub start: StepId,
    entries: Vec<Entry>,
    env: Env,
    timeout: Duration,
}

/// The parts of `task.toml` that only the solution needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    solution: Section,
    agent: Section,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Section {
    env: Env,
    timeout_sec: Option<Timeout>,
}

impl Task {
    /// One for each step; a step without its own takes the task's.
    pub(in crate::replay) fn solutions(&self, allow_host: bool) -> Result<Vec<Solution>> {
        let shared = Path::new("solution");
        if self.stages.is_empty() {
            return Ok(vec![self.solution(
                shared,
                StepId::default(),
                allow_host,
            )?]);
        }
        let of_stage = |stage: &Stage| {
            let own = Path::new("steps").join(&stage.step.name).join(shared);
            let name = if self.dir.join(&own).exists() {
                &own
            } else {
                shared
            };
            self.solution(name, stage.start, allow_host)
        };
        self.stages.iter().map(of_stage).collect()
    }

    fn solution(&self, name: &Path, start: StepId, allow_host: bool) -> Result<Solution> {
        let folder = self.dir.join(name);
        ensure!(
            folder.join("solve.sh").is_file(),
            "{} has no solution/solve.sh; pass --tasks DIR with the whole task",
            self.dir.display()
        );
        resolve_within(&self.dir, name)?;
        let files = files::walk_unignored(&self.dir, name)?;
        let mut entries = Entry::all(&folder, &files, Path::new("/solution"));
        for entry in &mut entries {
            if entry.destination == Path::new(SCRIPT) {
                entry.mode = Some(0o755);
            }
        }
        let settings = read_text(&self.dir, "task.toml")?.unwrap_or_default();
        let settings: Settings = toml::from_str(&settings).context("task.toml is malformed")?;
        let mut env = Env::from([("DEBIAN_FRONTEND".into(), "noninteractive".into())]);
        env.extend(settings.solution.env);
        let mut needs = Vec::new();
        consent::resolve(&mut env, allow_host, &mut needs)?;
        ensure!(needs.is_empty(), NeedsConsent(needs));
        let timeout = settings.agent.timeout_sec;
        Ok(Solution {
            start,
            entries,
            env,
            timeout: timeout.map_or(LONGEST_TIMEOUT, |timeout| timeout.0),
        })
    }
}

impl Solution {
    /// As under Harbor, the tests follow even if it fails or runs out of time.
    pub fn run(&self, sandbox: &dyn Sandbox, user: Option<&User>, monitor: &Monitor) -> Result<()> {
        sandbox.unpack(archive::pack(&self.entries)?, monitor)?;
        monitor.echo(SCRIPT);
        let exec = Exec::bash(RUN).user(user).env(&self.env);
        let job = Job::new(sandbox.command(&exec)).timeout(self.timeout);
        match job.logged().run(monitor)?.status {
            Some(status) if status.success() => {}
            Some(status) => monitor.note(&format!("the solution ended with {status}")),
            None => monitor.note(&format!("stopped after {:?}", self.timeout)),
        }
        Ok(())
    }
}
