//! What the replay agent is to do for one job, or why it cannot.

use super::HarborJob;
use crate::replay::{
    Task,
    operation::Operation,
    script::{self, Stop},
    shell::Ending,
    terminal::Overtime,
};
use anyhow::{Result, bail, ensure};
use serde::Serialize;
use std::fs;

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

pub fn compile(job: &HarborJob, allow_host: bool) -> Result<Vec<Call>> {
    check_task(&job.task, allow_host)?;
    let mut calls = Vec::new();
    ensure!(
        job.stop != Stop::Solution,
        "the Harbor engine does not run solutions; use the local engine"
    );
    let scripted = script::compile(&job.trajectory, job.stop, &Default::default())?
        .calls
        .into_iter();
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
    Ok(calls)
}

fn check_task(task: &Task, allow_host: bool) -> Result<()> {
    let text = fs::read_to_string(task.dir().join("task.toml"))?;
    let config: toml::Table = text.parse()?;
    let steps = config.get("steps").and_then(toml::Value::as_array);
    ensure!(
        steps.is_none_or(Vec::is_empty),
        "the Harbor engine cannot replay a task of several steps; use the local engine"
    );
    if allow_host {
        return Ok(());
    }
    if config.to_string().contains("${") {
        bail!("the task reads the host's variables; pass --allow-host if you trust it");
    }
    for folder in ["environment", "tests"] {
        ensure!(
            !task.dir().join(folder).join("docker-compose.yaml").exists(),
            "the task's Compose file may reach the host; pass --allow-host if you trust it"
        );
    }
    Ok(())
}
