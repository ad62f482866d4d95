//! One row of the library: enough to list a run without holding its steps in memory.

use crate::{
    formats::{Recording, Source},
    label::{Finding, Kind, Record, rules},
    store::Subject,
    trajectory::{Action, HandOver, RunInfo, Speaker, Step, Trajectory, TrajectoryId, Usage},
};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub source: Source,
    /// Its position among the runs of its source.
    pub part: usize,
    pub info: RunInfo,
    /// Only `info` is known so far; the fields below are empty until the steps have been read.
    pub pending: bool,
    pub id: TrajectoryId,
    pub steps: usize,
    pub tool_calls: usize,
    /// The agent's steps.
    pub turns: usize,
    /// The calls other than the completion signal.
    pub working_calls: usize,
    pub usage: Usage,
    /// No step comes from a continuation or a subagent, which may be in another file.
    pub in_one_file: bool,
    /// The rules' label, with their reasons as its note.
    #[serde(with = "as_json")]
    pub suggestion: Option<Box<Record>>,
    /// What the audit rules found.
    pub findings: Vec<Finding>,
    /// The agent ended by saying that the work was done.
    pub claims_success: bool,
    pub hand_over: Option<Box<HandOver>>,
    /// The time of its last dated step, in Unix seconds.
    ended: Option<i64>,
    pub warnings: Vec<String>,
}

impl Run {
    pub(super) fn pending(source: Source, info: RunInfo) -> Self {
        Run {
            source,
            part: 0,
            info,
            pending: true,
            id: TrajectoryId::default(),
            steps: 0,
            tool_calls: 0,
            turns: 0,
            working_calls: 0,
            usage: Usage::default(),
            in_one_file: false,
            suggestion: None,
            findings: Vec::new(),
            claims_success: false,
            hand_over: None,
            ended: None,
            warnings: Vec::new(),
        }
    }

    pub(super) fn new(source: &Source, part: usize, recording: &Recording) -> Self {
        let trajectory = &recording.trajectory;
        let mut steps = trajectory.steps.iter();
        let rules::Examination {
            suggestion,
            findings,
            claims_success,
        } = rules::examine(trajectory, recording.info.reward);
        let is_turn = |step: &&Step| step.speaker == Speaker::Agent && !step.copied;
        let mut run = Run {
            source: source.clone(),
            part,
            info: recording.info.clone(),
            pending: false,
            id: trajectory.id,
            steps: trajectory.step_count(),
            tool_calls: trajectory.calls().count(),
            turns: trajectory.steps.iter().filter(is_turn).count(),
            working_calls: trajectory
                .calls()
                .filter(|(_, call)| call.action != Action::Done)
                .count(),
            usage: trajectory.usage,
            in_one_file: steps.all(|step| step.id.segment == 0 && step.subagents.is_empty()),
            suggestion: suggestion.map(|suggestion| {
                Box::new(Record {
                    note: suggestion.reasons.join(" "),
                    ..Record::new(suggestion.label, "rules", Kind::Rules)
                })
            }),
            findings,
            claims_success,
            hand_over: trajectory.hand_over().cloned().map(Box::new),
            ended: trajectory
                .steps
                .iter()
                .rev()
                .find_map(|step| step.timestamp)
                .map(|time| time.as_second()),
            warnings: trajectory.warnings.clone(),
        };
        if run.is_being_written() {
            run.info.unreadable = false;
            run.warnings
                .insert(0, "its file is probably still being written".to_owned());
        }
        run
    }

    /// Cut short, but changed so lately that the rest is probably on its way.
    pub(super) fn is_being_written(&self) -> bool {
        const LATELY: std::time::Duration = std::time::Duration::from_secs(60);
        let changed_lately = || {
            let modified = self
                .source
                .main_file()
                .metadata()
                .and_then(|file| file.modified());
            modified.is_ok_and(|time| time.elapsed().unwrap_or_default() < LATELY)
        };
        self.info.cut_short && changed_lately()
    }

    pub(super) fn veiled(&self) -> Run {
        Run {
            info: RunInfo {
                reward: None,
                exception: None,
                ..self.info.clone()
            },
            suggestion: None,
            findings: Vec::new(),
            ..self.clone()
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        name == self.info.case_id || name.parse() == Ok(self.id)
    }

    /// A run that names no task is a task of its own.
    pub fn task(&self) -> &str {
        self.info.task_name.as_deref().unwrap_or(&self.info.case_id)
    }

    /// By its last step or, where steps have no times, by its file.
    pub fn ended_at(&self) -> Option<jiff::Timestamp> {
        match self.ended {
            Some(second) => jiff::Timestamp::from_second(second).ok(),
            None => self
                .source
                .main_file()
                .metadata()
                .ok()?
                .modified()
                .ok()?
                .try_into()
                .ok(),
        }
    }

    /// The folder that holds the trial or the file.
    pub fn job(&self) -> Option<&str> {
        self.source.path.parent()?.file_name()?.to_str()
    }

    pub fn subject(&self) -> Subject {
        Subject {
            id: self.id,
            case_id: self.info.case_id.clone(),
            task_name: self.info.task_name.clone(),
        }
    }

    /// The run as its files are now, which in a live job may be ahead of this row.
    pub fn reload(&self) -> Result<(Run, Trajectory)> {
        let recording = self.source.read_part(self.part);
        let recording = recording
            .with_context(|| format!("{} no longer holds this run", self.source.path.display()))?;
        Ok((
            Run::new(&self.source, self.part, &recording),
            recording.trajectory,
        ))
    }

    /// The very steps that this row describes.
    pub fn load(&self) -> Result<Trajectory> {
        let (now, trajectory) = self.reload()?;
        ensure!(
            now.id == self.id,
            "{} changed while it was being read; try again",
            self.source.path.display()
        );
        Ok(trajectory)
    }
}

/// The cache's format does not describe itself, which a record's optional fields need.
mod as_json {
    use super::Record;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(
        record: &Option<Box<Record>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(record).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Box<Record>>, D::Error> {
        serde_json::from_str(<&str>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
