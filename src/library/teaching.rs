//! Has a teacher continue open runs, and writes each result as a Harbor trial.
//!
//! A trial's name follows from all that made it, so a batch resumes by finding its trials in the folder.

use super::{
    Run, Settings, Standing,
    asking::{Account, Desk, Estimate, Question, Terms},
    batch::Progress,
    replaying,
};
use crate::{
    distill::{DEFAULT_INSTRUCTION, Ending, Lesson, Limits},
    formats::{
        self, harbor,
        trial::{self, Trial},
    },
    judge::Setup,
    label::Verdict,
    llm::{Client, Failure, Request},
    replay::{self, Cancel, Event, Report, SandboxKind, Stop},
    trajectory::{Address, HandOver, Reward, Trajectory},
};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Once},
};

const USUAL_ANSWER_TOKENS: u64 = 400;

/// The config's `[continue]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Choices {
    pub output: PathBuf,
    pub gate: Option<String>,
    pub max_gate_returns: usize,
    pub max_turns: usize,
    pub max_seconds: f64,
    pub max_cost: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Job {
    pub run: Arc<Run>,
    pub at: Address,
    /// Counts further tries at the same run, from 0.
    pub attempt: usize,
}

/// How the teacher's part went, as the trial records it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Course {
    pub ending: Ending,
    pub turns: usize,
    pub gate_returns: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Taught {
    pub trial: PathBuf,
    pub verdict: Verdict,
    pub reward: Option<Reward>,
    #[serde(flatten)]
    pub course: Course,
    /// `None` for a trial that was already in the folder.
    #[serde(skip)]
    pub report: Option<Box<Report>>,
}

pub enum News {
    Planned {
        sandbox: SandboxKind,
        calls: usize,
        notices: Vec<String>,
    },
    Event(Event),
}

pub struct Teaching {
    pub name: String,
    client: Client,
    instruction: String,
    pub choices: Choices,
    pub jobs: Vec<Job>,
    terms: Terms,
}

impl Default for Choices {
    fn default() -> Self {
        Choices {
            output: "continued".into(),
            gate: None,
            max_gate_returns: 3,
            max_turns: 30,
            max_seconds: 1800.0,
            max_cost: None,
        }
    }
}

impl fmt::Debug for Teaching {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Teaching({} jobs)", self.jobs.len())
    }
}

impl Job {
    /// At the effective boundary. A run that a teacher has already continued is no student's.
    pub fn of(run: &Arc<Run>, standing: &Standing) -> Option<Job> {
        let at = standing
            .effective()?
            .0
            .label
            .boundary()
            .filter(|_| run.hand_over.is_none())?;
        Some(Job {
            run: run.clone(),
            at,
            attempt: 0,
        })
    }
}

impl Teaching {
    pub fn new(
        settings: &Settings,
        (name, setup): &(String, Setup),
        mut jobs: Vec<Job>,
    ) -> Result<Teaching> {
        let client =
            Client::new(setup.endpoint.clone()).with_context(|| format!("the teacher {name}"))?;
        let choices = settings.teaching.clone();
        ensure!(
            choices.max_cost.is_none() || client.endpoint.cost(0, 0).is_some(),
            "a limit on cost needs the input and output prices of {name}"
        );
        if let Ok(folder) = choices.output.canonicalize() {
            let is_home = |job: &Job| {
                job.run.source.path.parent() == Some(&folder)
                    || folder.starts_with(&job.run.source.path)
            };
            ensure!(
                !jobs.iter().any(is_home),
                "{} holds the students' runs, whose figures the new ones would enter; choose another folder",
                folder.display()
            );
        }
        let mut distinct = std::collections::HashSet::new();
        jobs.retain(|job| distinct.insert((job.run.id, job.attempt)));
        Ok(Teaching {
            name: name.clone(),
            terms: Terms::new(settings, [&client])?,
            client,
            instruction: setup.prompt_or(DEFAULT_INSTRUCTION)?,
            choices,
            jobs,
        })
    }

    fn question<'a>(&'a self, request: &'a Request) -> Question<'a> {
        Question {
            asker: &self.name,
            client: &self.client,
            request,
        }
    }

    fn lesson(&self, job: &Job, student: &Trajectory) -> Lesson {
        let hand_over = HandOver {
            student_case_id: job.run.info.case_id.clone(),
            student_trajectory_id: job.run.id,
            at: job.at,
            teacher: self.name.clone(),
            gate: self.choices.gate.clone(),
        };
        Lesson::new(student, hand_over, &self.instruction)
    }

    /// In Harbor's style. The task's name is untrusted, so only plain characters of it reach the path.
    fn trial_name(&self, job: &Job) -> String {
        let made_of = json!([
            job.run.id,
            job.at,
            job.attempt,
            self.name,
            self.instruction,
            self.choices.gate
        ]);
        let task = job
            .run
            .task()
            .rsplit('/')
            .next()
            .unwrap_or("")
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c));
        format!(
            "{}__{:010x}",
            task.take(32).collect::<String>(),
            xxhash_rust::xxh3::xxh3_64(made_of.to_string().as_bytes()) >> 24
        )
    }

    fn limits(&self) -> Limits {
        let Choices {
            max_turns,
            max_seconds,
            max_cost,
            max_gate_returns,
            ..
        } = self.choices;
        Limits {
            turns: max_turns,
            seconds: max_seconds,
            dollars: max_cost,
            gate_returns: max_gate_returns,
        }
    }

    /// A trial is made again if it could not be graded, or if it met a limit and the limits have changed.
    fn finished(&self, job: &Job) -> Option<Taught> {
        let trial = std::path::absolute(self.choices.output.join(self.trial_name(job))).ok()?;
        let result: Value =
            formats::json::parse(&formats::file::read(&trial.join("result.json")).ok()?).ok()?;
        let metadata = &result["agent_result"]["metadata"];
        let (reward, course) = (
            harbor::info(&trial).reward?,
            Course::deserialize(&metadata["course"]).ok()?,
        );
        let stands = course.ending == Ending::Done || metadata["limits"] == json!(self.limits());
        stands.then(|| Taught {
            trial,
            verdict: Verdict::of(reward),
            reward: Some(reward),
            course,
            report: None,
        })
    }

    /// Of the first turns only, since nobody knows how many will follow.
    pub fn estimate(&self, settings: &Settings) -> Result<Estimate> {
        Estimate::of(&self.jobs, settings, |job| {
            let request = self.lesson(job, &job.run.load()?).request(job.attempt);
            Ok(Vec::from_iter(self.finished(job).is_none().then(|| {
                self.terms
                    .plan(&self.question(&request), false, USUAL_ANSWER_TOKENS)
            })))
        })
    }

    pub fn run(
        &self,
        settings: &Settings,
        cancel: &Cancel,
        on_news: &(dyn Fn(News) + Sync),
        mut on_done: impl FnMut(&Job, Result<Taught, String>, Progress),
    ) -> Result<Account> {
        trial::write_job(&self.choices.output)?;
        let cleaned = Once::new();
        let teach = |job: &Job, desk: &Desk| {
            self.finished(job).map_or_else(
                || self.teach(job, settings, (desk, cancel, &cleaned), on_news),
                Ok,
            )
        };
        let account = self.terms.run(
            &self.jobs,
            settings,
            cancel,
            teach,
            |index, taught, progress| on_done(&self.jobs[index], taught, progress),
        );
        trial::write_job(&self.choices.output).and(account)
    }

    fn teach(
        &self,
        job: &Job,
        settings: &Settings,
        (desk, cancel, cleaned): (&Desk, &Cancel, &Once),
        on_news: &(dyn Fn(News) + Sync),
    ) -> Result<Taught, Failure> {
        let (student, started) = (job.run.load()?, jiff::Timestamp::now());
        let plan = replaying::plan(&job.run, &student, Stop::At(job.at), settings)?;
        if plan.task().has_steps() {
            return Err(Failure::Failed(
                "a task with several steps cannot be continued".into(),
            ));
        }
        if plan.sandbox() != SandboxKind::Builtin {
            cleaned.call_once(|| _ = replay::remove_leftovers());
        }
        on_news(News::Planned {
            sandbox: plan.sandbox(),
            calls: plan.call_count(),
            notices: plan.notices(),
        });
        let limits = self.limits();
        let (mut lesson, mut ending) = (self.lesson(job, &student), None);
        let report = plan.run_and_then(&|event| on_news(News::Event(event)), cancel, |bench| {
            let ask = |request: &Request| desk.ask(job.run.id, &self.question(request));
            Ok(ending
                .insert(lesson.teach(bench, &limits, job.attempt, &ask))
                .clone()
                .map(drop)?)
        });
        let report = report.ok_or(Failure::Stopped)?;
        let reason = report.reason.clone().unwrap_or_default();
        let ending = ending.ok_or_else(|| Failure::Failed(reason.clone()))??;
        let course = Course {
            ending,
            turns: lesson.turns,
            gate_returns: lesson.gate_returns,
        };
        let trial = Trial {
            name: &self.trial_name(job),
            task_name: job.run.task(),
            task_folder: plan.task().dir(),
            task_checksum: &plan.task().checksum()?,
            parent: &job.run.source.path,
            trajectory: &lesson.trajectory,
            reward: report.reward.ok_or(&reason),
            evaluation: &report.evaluation,
            started,
            metadata: json!({"course": course, "limits": limits}),
        };
        let trial = trial
            .write(&self.choices.output)
            .map_err(|error| Failure::Fatal(format!("{error:#}")))?;
        Ok(Taught {
            trial,
            verdict: report.verdict,
            reward: report.reward,
            course,
            report: Some(Box::new(report)),
        })
    }
}
