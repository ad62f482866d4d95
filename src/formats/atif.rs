//! ATIF of every version, as Harbor and looser writers save it, bare or wrapped with its reward.
//!
//! Leaves are `Value`s because writers disagree on their types; fields not named here are skipped
//! without being built, which matters for token ids and logprobs.

use super::{
    file, json,
    recorded::{Recorded, RecordedCall, RecordedResult, RecordedStep, Transcribed},
    reply::ReplyFormat,
};
use crate::trajectory::{Reward, RunInfo, Speaker, Subagent, Trajectory, Usage};
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

const DEEPEST_SUBAGENT: usize = 16;

#[derive(Deserialize, Default)]
#[serde(default, expecting = "an ATIF object")]
struct Document {
    trial_name: Value,
    task_name: Value,
    reward: Value,
    trajectory: Option<Box<Document>>,
    trajectory_id: Value,
    agent: Value,
    steps: Option<Vec<Step>>,
    final_metrics: Value,
    continued_trajectory_ref: Value,
    subagent_trajectories: Option<Vec<Document>>,
}

#[derive(Deserialize, Default)]
#[serde(default, expecting = "a step object")]
struct Step {
    step_id: Value,
    source: Value,
    message: Value,
    reasoning_content: Value,
    timestamp: Value,
    model_name: Value,
    tool_calls: Option<Vec<Call>>,
    observation: Value,
    is_copied_context: Value,
    extra: Option<StepExtra>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct StepExtra {
    is_sidechain: Value,
    trajlens_hand_over: Value,
}

#[derive(Deserialize, Default)]
#[serde(default, expecting = "a tool call object")]
struct Call {
    tool_call_id: Value,
    id: Value,
    function_name: Value,
    tool_name: Value,
    name: Value,
    arguments: Value,
}

impl Step {
    fn speaker(&self) -> Speaker {
        match self.source.as_str() {
            Some("user" | "human") => Speaker::User,
            Some("system" | "tool" | "environment") => Speaker::System,
            _ => Speaker::Agent,
        }
    }

    fn has_calls(&self) -> bool {
        self.tool_calls.as_ref().is_some_and(|c| !c.is_empty())
    }
}

/// Whether a file, perhaps a broken one, is meant to be ATIF.
pub fn resembles(bytes: &[u8]) -> bool {
    let has = |word| json::mentions(bytes, word);
    has("steps")
        && (has("step_id")
            || memchr::memmem::find(bytes, b"\"ATIF-").is_some()
            || has("source") && has("message"))
}

/// Whether this is a continuation or summarisation file, which is read as a part of its main file.
pub fn is_companion(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".cont-", ".summarization-"].iter().any(|marker| {
        let main = |(stem, _)| file::stored(&path.with_file_name(format!("{stem}.json")));
        name.rsplit_once(marker)
            .is_some_and(|parts| main(parts).is_some())
    })
}

/// `None` for JSON of another kind.
pub fn transcribe(bytes: &[u8], path: &Path) -> Result<Option<Transcribed>> {
    let mut outer: Document = json::parse(bytes).map_err(json::explain)?;
    let reward = json::number(&outer.reward).or(json::number(&outer.reward["reward"]));
    let info = RunInfo {
        case_id: json::string(&outer.trial_name).unwrap_or_default(),
        task_name: json::string(&outer.task_name),
        reward: reward.and_then(Reward::new),
        ..RunInfo::default()
    };
    let document = outer.trajectory.take().map_or(outer, |inner| *inner);
    let mut reader = Reader::new(path);
    let recorded = document.steps.is_some().then(|| reader.run(document, 0));
    let warnings = reader.warnings;
    Ok(recorded.map(|run| Transcribed {
        info,
        run: Recorded { warnings, ..run },
    }))
}

/// The first steps of an ATIF file, through the one that holds this byte, without parsing the rest.
/// They are those of the whole run if it is in this one file and reading it gave no warning.
pub fn opening(bytes: &[u8], through: usize) -> Option<Trajectory> {
    const KEY: &[u8] = b"\"steps\"";
    let after_key = &bytes[memchr::memmem::find(bytes, KEY)? + KEY.len()..];
    let mut rest = after(after(after_key, b':')?, b'[')?;
    // Closing the file here shows that the key is the run's own, bare or wrapped.
    let header = &bytes[..bytes.len() - rest.len()];
    let closed = |end: &[u8]| serde_json::from_slice::<Document>(&[header, end].concat()).ok();
    let mut document = closed(b"]}").or_else(|| Some(*closed(b"]}}")?.trajectory?))?;
    let steps = document.steps.as_mut()?;
    // Until a step has calls of its own, it is open whether the agent's replies hold them.
    let (mut has_replies, mut has_calls) = (false, false);
    loop {
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<Step>();
        let step = values.next()?.ok()?;
        has_replies |= step.speaker() == Speaker::Agent;
        has_calls |= step.has_calls();
        steps.push(step);
        rest = after(&rest[values.byte_offset()..], b',')?;
        if bytes.len() - rest.len() > through && (has_calls || !has_replies) {
            break;
        }
    }
    let read = &bytes[..bytes.len() - rest.len()];
    let first_steps = Document {
        steps: document.steps,
        ..Document::default()
    };
    let run = resembles(read).then(|| Reader::new(Path::new("")).run(first_steps, 0))?;
    Some(run.assemble())
}

fn after(text: &[u8], mark: u8) -> Option<&[u8]> {
    text.trim_ascii_start().strip_prefix(&[mark])
}

/// Follows references between a run's files, opening each at most once.
struct Reader<'a> {
    main: &'a Path,
    opened: HashSet<PathBuf>,
    warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    fn new(main: &'a Path) -> Self {
        Reader {
            main,
            opened: HashSet::from([main.to_owned()]),
            warnings: Vec::new(),
        }
    }

    fn run(&mut self, first: Document, depth: usize) -> Recorded {
        let agent = &first.agent;
        let mut run = Recorded {
            agent: json::string(&agent["name"]).or(json::string(agent)),
            model: json::string(&agent["model_name"]).or(json::string(&agent["model"])),
            reply_format: match (agent["extra"]["parser"].as_str(), agent["name"].as_str()) {
                (Some("xml"), _) => Some(ReplyFormat::TerminusXml),
                (Some("json"), _) | (_, Some("terminus-2")) => Some(ReplyFormat::TerminusJson),
                (_, Some("mini-swe-agent")) => Some(ReplyFormat::Fenced),
                (_, Some("openhands")) => Some(ReplyFormat::FunctionTags),
                _ => None,
            },
            ..Recorded::default()
        };
        let mut next = Some(first);
        while let Some(document) = next {
            let mut embedded = document.subagent_trajectories.unwrap_or_default();
            let steps = document.steps.unwrap_or_default();
            if run.model.is_none() {
                run.model = steps.iter().find_map(|step| json::string(&step.model_name));
            }
            if steps.iter().any(Step::has_calls) {
                run.reply_format = None;
            }
            let steps = steps
                .into_iter()
                .map(|step| self.step(step, &mut embedded, depth));
            run.segments.push(steps.collect());
            // A continuation's totals include those of the files before it.
            if document.final_metrics.is_object() {
                run.usage = usage(&document.final_metrics);
            }
            let reference = document.continued_trajectory_ref;
            next = (reference.as_str()).and_then(|name| self.open("continuation", name));
        }
        run
    }

    fn step(&mut self, step: Step, embedded: &mut Vec<Document>, depth: usize) -> RecordedStep {
        let speaker = step.speaker();
        let mut results = match step.observation {
            Value::Null => Vec::new(),
            Value::Array(results) => results,
            Value::Object(mut fields) => match fields.remove("results") {
                Some(Value::Array(results)) => results,
                _ => vec![Value::Object(fields)],
            },
            text => vec![text],
        };
        let references = results
            .iter()
            .flat_map(|r| r["subagent_trajectory_ref"].as_array());
        let subagents = (references.flatten())
            .filter_map(|reference| self.subagent(reference, embedded, depth))
            .collect();
        results.retain(|result| result.is_string() || !result["content"].is_null());
        RecordedStep {
            number: json::number(&step.step_id).map(|number| number as u32),
            heading: None,
            hand_over: step
                .extra
                .as_ref()
                .and_then(|extra| Option::deserialize(&extra.trajlens_hand_over).ok()?),
            speaker,
            message: json::content(step.message),
            reasoning: json::content(step.reasoning_content),
            timestamp: json::timestamp(&step.timestamp),
            calls: step.tool_calls.into_iter().flatten().map(call).collect(),
            results: results.into_iter().map(result).collect(),
            copied: step.is_copied_context == true,
            sidechain: step.extra.is_some_and(|extra| extra.is_sidechain == true),
            subagents,
        }
    }

    fn subagent(
        &mut self,
        reference: &Value,
        embedded: &mut Vec<Document>,
        depth: usize,
    ) -> Option<Subagent> {
        if depth == DEEPEST_SUBAGENT {
            let warning = format!("subagents nested over {DEEPEST_SUBAGENT} deep are left out");
            self.warnings.push(warning);
            return None;
        }
        let id = &reference["trajectory_id"];
        let position = (embedded.iter()).position(|d| id.is_string() && d.trajectory_id == *id);
        let document = match position {
            Some(position) => embedded.remove(position),
            None => self.open("subagent", reference["trajectory_path"].as_str()?)?,
        };
        let trajectory = self.run(document, depth + 1).assemble();
        let name = json::string(&reference["extra"]["summary"]).or(trajectory.agent.clone());
        Some(Subagent {
            name: name.unwrap_or_else(|| "subagent".to_owned()),
            trajectory: Arc::new(trajectory),
        })
    }

    fn open(&mut self, role: &str, reference: &str) -> Option<Document> {
        let opened = self.try_open(reference);
        let warn = |error| format!("the {role} file {reference} was not read: {error:#}");
        opened.map_err(|error| self.warnings.push(warn(error))).ok()
    }

    fn try_open(&mut self, reference: &str) -> Result<Document> {
        // People who gather runs in one folder put the run's name before each of its files.
        let name = file::plain_name(self.main);
        let prefix = name.strip_suffix("trajectory.json").unwrap_or("");
        let path = file::referenced(self.main, &format!("{prefix}{reference}"))
            .or_else(|_| file::referenced(self.main, reference))?;
        ensure!(self.opened.insert(path.clone()), "it is named twice");
        json::parse(&file::read(&path)?).map_err(json::explain)
    }
}

fn call(call: Call) -> RecordedCall {
    let names = [&call.function_name, &call.tool_name, &call.name];
    RecordedCall {
        id: json::string(&call.tool_call_id).or_else(|| json::string(&call.id)),
        tool: (names.into_iter().find_map(json::string)).unwrap_or_else(|| "unnamed".to_owned()),
        arguments: json::arguments(call.arguments),
    }
}

fn result(mut result: Value) -> RecordedResult {
    RecordedResult {
        call_id: json::string(&result["source_call_id"]),
        exit_code: None,
        failed: result["extra"]["tool_result_is_error"] == true,
        content: json::content(match result.get_mut("content") {
            Some(content) => content.take(),
            None => result,
        }),
    }
}

fn usage(totals: &Value) -> Usage {
    Usage {
        input_tokens: json::count(&totals["total_prompt_tokens"]),
        output_tokens: json::count(&totals["total_completion_tokens"]),
        cost_usd: json::number(&totals["total_cost_usd"]),
    }
}
