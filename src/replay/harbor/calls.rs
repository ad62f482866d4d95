//! What the replay agent is to do for one job, or why it cannot.

use super::HarborJob;
use crate::replay::{
    operation::Operation,
    script::{self, Stop},
    shell::Ending,
    task::{Config, NeedsConsent},
    terminal::Overtime,
};
use anyhow::{Result, bail, ensure};
use serde::Serialize;
use std::fs;

/// One job has one set of settings for all its trials.
const OVERRIDES_IGNORED: &str = "the trial's own variables, mounts and limits are not passed to Harbor; give them with --harbor-arg";

/// As `agent.py` reads it. Times are in seconds.
#[derive(Debug, Serialize)]
pub struct Call {
    address: String,
    #[serde(flatten)]
    work: Work,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Work {
    Keys {
        keys: String,
        gap: f64,
        overtime: f64,
        sleep_is_work: bool,
    },
    Program {
        arguments: Vec<String>,
        timeout: f64,
        succeeded: bool,
    },
}

pub struct Accepted {
    pub calls: Vec<Call>,
    pub notices: Vec<String>,
}

pub fn compile(job: &HarborJob, allow_host: bool) -> Result<Accepted> {
    ensure!(
        job.stop != Stop::Solution,
        "the Harbor engine does not run solutions; use the local engine"
    );
    let script = script::compile(&job.trajectory, job.stop, &Default::default())?;
    let text = fs::read_to_string(job.task.dir().join("task.toml"))?;
    let written: Config = toml::from_str(&text)?;
    ensure!(
        written.steps.is_empty(),
        "the Harbor engine cannot replay a task of several steps; use the local engine"
    );
    if !allow_host {
        check_leaves_host_alone(job, &text.parse()?)?;
    }
    let mut notices = [job.task.notices(), &script.notices].concat();
    if was_overridden(&written, job.task.config()) {
        notices.push(OVERRIDES_IGNORED.to_owned());
    }

    let mut calls = Vec::new();
    let scripted = script.calls.into_iter();
    let operations = scripted.flat_map(|call| std::iter::repeat(call.address).zip(call.operations));
    for (address, operation) in operations {
        let work = match operation {
            Operation::Type(typed) => Work::Keys {
                gap: typed.gap.as_secs_f64(),
                overtime: typed.overtime.limit().as_secs_f64(),
                sleep_is_work: typed.overtime == Overtime::ToFinish,
                keys: typed.keys,
            },
            Operation::Run(call) => Work::Program {
                arguments: call.exec().command_line(),
                timeout: call.timeout().as_secs_f64(),
                succeeded: matches!(call.ending, Ending::Exited(_)),
            },
            _ => bail!(
                "call {address} edits a file or uses a live session, which the Harbor engine cannot replay; use the local engine"
            ),
        };
        let address = address.to_string();
        calls.push(Call { address, work });
    }
    Ok(Accepted { calls, notices })
}

fn check_leaves_host_alone(job: &HarborJob, config: &toml::Table) -> Result<()> {
    // Harbor fills in templates in more places than a local replay does, so any of them counts.
    ensure!(
        !config.to_string().contains("${"),
        NeedsConsent(vec!["variables from the host's environment".to_owned()])
    );
    let compose_file = |folder| job.task.dir().join(folder).join("docker-compose.yaml");
    if compose_file("environment").exists() || compose_file("tests").exists() {
        job.task.clone().prepare(&job.trajectory, false)?;
    }
    Ok(())
}

fn was_overridden(written: &Config, run: &Config) -> bool {
    let time_limit = |config: &Config| config.verifier.timeout_sec.unwrap_or_default().0;
    let (before, after) = (&written.environment, &run.environment);
    (&before.env, before.cpus, before.memory_limit())
        != (&after.env, after.cpus, after.memory_limit())
        || !after.mounts.is_empty()
        || !run.agent.env.is_empty()
        || written.verifier.env != run.verifier.env
        || time_limit(written) != time_limit(run)
}
