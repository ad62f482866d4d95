//! What the replay agent is to do for one job, or why it cannot.

use super::HarborJob;
use crate::replay::{
    Task,
    script::{self, Operation},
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
    for (address, operation) in script::compile(&job.trajectory, job.stop)? {
        let work = match operation {
            Operation::Skip => continue,
            Operation::Type(typed) => Work::Keys {
                gap: typed.gap.as_secs_f64(),
                overtime: typed.overtime.limit().as_secs_f64(),
                sleep_is_work: typed.overtime == Overtime::ToFinish,
                keys: typed.keys,
            },
            Operation::Run(call) => Work::Program {
                arguments: call.exec().command_line(),
                timeout: call.timeout().as_secs_f64(),
                succeeded: call.succeeded,
            },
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
