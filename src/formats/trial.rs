//! Writes a run as a Harbor trial, in a folder that Harbor takes for a job.

use super::{Harness, file, json};
use crate::trajectory::{Evaluation, Reward, Speaker, Step, TestResult, Trajectory};
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};
use uuid::Uuid;

/// What a trial's settings say about how its task is run. The rest may hold a model's key.
const INHERITED: [&str; 6] = [
    "timeout_multiplier",
    "verifier_timeout_multiplier",
    "environment_build_timeout_multiplier",
    "environment",
    "verifier",
    "artifacts",
];

pub struct Trial<'a> {
    pub name: &'a str,
    pub task_name: &'a str,
    pub task_folder: &'a Path,
    pub task_checksum: &'a str,
    /// The trial whose settings this one was run under.
    pub parent: &'a Path,
    pub trajectory: &'a Trajectory,
    /// The error says why the run could not be graded.
    pub reward: Result<Reward, &'a str>,
    pub evaluation: &'a Evaluation,
    pub started: Timestamp,
    pub metadata: Value,
}

fn identifier(of: &Path) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, of.as_os_str().as_encoded_bytes()).to_string()
}

fn save(path: &Path, content: impl ToString) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut staged = builder.tempfile_in(folder)?;
    staged.write_all(content.to_string().as_bytes())?;
    staged.as_file().sync_all()?;
    Ok(staged.persist(path).map(drop)?)
}

fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

fn atif(trajectory: &Trajectory, name: &str) -> Value {
    let (harness, mut teacher) = (Harness::of(trajectory), None);
    let mut step_json = |(number, step): (u32, &Step)| {
        let id = |index: usize| format!("call_{number}_{index}");
        let mut fields = json!({"step_id": number, "timestamp": step.timestamp, "source": step.speaker.to_string(), "message": step.message});
        let own = step
            .calls
            .iter()
            .enumerate()
            .filter_map(|(index, call)| Some((Some(id(index)), call.output.as_ref()?)));
        let results = own.chain(step.shared_outputs.iter().map(|output| (None, output))).map(|(id, output)| {
            let extra = output.failed.then(|| json!({"tool_result_is_error": true}));
            json!({"source_call_id": id, "content": harness.observation(step, output), "extra": extra})
        });
        if let results @ [_, ..] = &results.collect::<Vec<_>>()[..] {
            fields["observation"] = json!({"results": results});
        }
        if step.speaker == Speaker::Agent {
            let calls = step.calls.iter().enumerate().map(|(index, call)| {
                let arguments = call.arguments_object();
                json!({"tool_call_id": id(index), "function_name": call.tool, "arguments": arguments})
            });
            fields["tool_calls"] =
                json!((!step.calls.is_empty()).then(|| calls.collect::<Value>()));
            fields["reasoning_content"] =
                json!(Some(&step.reasoning).filter(|text| !text.is_empty()));
            fields["model_name"] = json!(teacher);
        }
        if let Some(hand_over) = &step.hand_over {
            (fields["extra"], teacher) = (
                json!({"trajlens_hand_over": hand_over}),
                Some(hand_over.teacher.clone()),
            );
        } else if step.sidechain {
            fields["extra"] = json!({"is_sidechain": true});
        }
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        fields
    };
    let steps: Value = (1..)
        .zip(trajectory.steps.iter().filter(|step| !step.copied))
        .map(&mut step_json)
        .collect();
    let usage = trajectory.usage;
    json!({
        "schema_version": "ATIF-v1.6",
        "session_id": name,
        "agent": {"name": trajectory.agent.as_deref().unwrap_or("unknown"), "version": "unknown", "model_name": trajectory.model},
        "steps": steps,
        "final_metrics": {"total_prompt_tokens": usage.input_tokens, "total_completion_tokens": usage.output_tokens, "total_cost_usd": usage.cost_usd},
    })
}

impl Trial<'_> {
    fn config(&self, job: &Path) -> Value {
        let parent: Value = file::read(&self.parent.join("config.json"))
            .ok()
            .and_then(|bytes| json::parse(&bytes).ok())
            .unwrap_or_default();
        let mut config = json!({
            "task": {"path": self.task_folder.to_string_lossy()},
            "trial_name": self.name,
            "trials_dir": job.to_string_lossy(),
            "agent": {"name": self.trajectory.agent, "model_name": self.trajectory.model},
        });
        for key in INHERITED.into_iter().filter(|key| !parent[key].is_null()) {
            config[key] = parent[key].clone();
        }
        if let Some(recording) = parent["agent"]["kwargs"].get("record_terminal_session") {
            config["agent"]["kwargs"] = json!({"record_terminal_session": recording});
        }
        if let Some(variables) = parent["agent"].get("env") {
            config["agent"]["env"] = variables.clone();
        }
        config
    }

    fn result(&self, folder: &Path, config: &Value) -> Value {
        let (run, now) = (self.trajectory, Timestamp::now());
        let exception = |why| json!({"exception_type": "GradingError", "exception_message": why, "exception_traceback": "", "occurred_at": now});
        json!({
            "id": identifier(folder),
            "task_name": self.task_name,
            "trial_name": self.name,
            "trial_uri": format!("file://{}", folder.display()),
            "task_id": config["task"],
            "task_checksum": self.task_checksum,
            "config": config,
            "agent_info": {"name": run.agent.as_deref().unwrap_or("unknown"), "version": "unknown", "model_info": run.model.as_ref().map(|name| json!({"name": name}))},
            "agent_result": {"n_input_tokens": run.usage.input_tokens, "n_output_tokens": run.usage.output_tokens, "cost_usd": run.usage.cost_usd, "metadata": self.metadata},
            "verifier_result": self.reward.ok().map(|reward| json!({"rewards": {"reward": reward}})),
            "exception_info": self.reward.err().map(exception),
            "started_at": self.started,
            "finished_at": now,
        })
    }

    /// The result comes last, as under Harbor, so a trial that has one is whole.
    pub fn write(&self, job: &Path) -> Result<PathBuf> {
        let job = std::path::absolute(job)?;
        let (folder, config) = (job.join(self.name), self.config(&job));
        let write = || {
            save(&folder.join("config.json"), pretty(&config))?;
            save(
                &folder.join("agent/trajectory.json"),
                pretty(&atif(self.trajectory, self.name)),
            )?;
            save(
                &folder.join("verifier/test-stdout.txt"),
                &self.evaluation.output,
            )?;
            let test = |TestResult {
                            name,
                            status,
                            message,
                        }: &TestResult| json!({"name": name, "status": status, "message": message});
            save(
                &folder.join("verifier/ctrf.json"),
                pretty(
                    &json!({"results": {"tests": self.evaluation.tests.iter().map(test).collect::<Value>()}}),
                ),
            )?;
            self.reward
                .iter()
                .try_for_each(|reward| save(&folder.join("verifier/reward.txt"), reward.value()))?;
            save(
                &folder.join("result.json"),
                pretty(&self.result(&folder, &config)),
            )
        };
        write().with_context(|| format!("{} was not written", folder.display()))?;
        Ok(folder)
    }
}

const OUR_JOB: &str = "trajlens-continue";

/// Makes the folder a job, or brings its count up to date. A job of Harbor's own is left as it is.
pub fn write_job(job: &Path) -> Result<()> {
    let write = || {
        let read = |name: &str| {
            file::read(&job.join(name))
                .ok()
                .and_then(|bytes| json::parse::<Value>(&bytes).ok())
        };
        let is_foreign = |name: &str| {
            job.join(name).exists()
                && read("config.json").is_none_or(|config| config["job_name"] != OUR_JOB)
        };
        if is_foreign("config.json") || is_foreign("result.json") {
            return Ok(());
        }
        save(
            &job.join("config.json"),
            pretty(&json!({"job_name": OUR_JOB})),
        )?;
        let (now, trials) = (
            json!(Timestamp::now()),
            file::entries(job)
                .iter()
                .filter(|trial| trial.join("result.json").is_file())
                .count(),
        );
        let started = read("result.json")
            .map(|result| result["started_at"].clone())
            .filter(Value::is_string)
            .unwrap_or(now.clone());
        let result = json!({"id": identifier(&job.canonicalize()?), "started_at": started, "finished_at": now, "n_total_trials": trials, "stats": {"n_completed_trials": trials}});
        save(&job.join("result.json"), pretty(&result))
    };
    write().with_context(|| format!("cannot write in {}; choose another folder", job.display()))
}
