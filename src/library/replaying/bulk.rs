//! Many replays at once: which to run, and running those whose verdict is not stored yet.

use super::{digest, find_task, plan, timeline};
use crate::{
    label::Verdict,
    library::{
        Run, Settings, Standing,
        batch::{self, Progress},
    },
    replay::{self, Cancel, HarborEngine, HarborJob, Report, SandboxKind, Stop},
    store::Store,
    trajectory::Address,
};
use anyhow::Result;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    str::FromStr,
    sync::{Arc, Mutex, PoisonError},
};

/// The points of a run to grade.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    Boundary,
    /// Each judge's own boundary.
    Judges,
    /// Every call that may change something.
    Timeline,
    Stop(Stop),
}

#[derive(Debug, Clone)]
pub struct Job {
    pub run: Arc<Run>,
    pub stop: Stop,
}

#[derive(Debug, Clone)]
pub struct Bulk {
    pub workers: usize,
    /// How many valid verdicts each point should have.
    pub repeats: usize,
    /// Stored verdicts do not count.
    pub again: bool,
    pub harbor: Option<HarborEngine>,
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Replayed(Report),
    Recalled(Report),
    /// Why nothing was started.
    Refused(String),
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text {
            "boundary" => Target::Boundary,
            "judges" => Target::Judges,
            "timeline" => Target::Timeline,
            _ => Target::Stop(text.parse().or(Err(
                "write boundary, end, judges, timeline, solution, or an address such as 12.0",
            ))?),
        })
    }
}

impl Target {
    pub fn stops(self, standing: &Standing) -> Result<Vec<Stop>> {
        let addresses: BTreeSet<_> = match self {
            Target::Stop(stop) => return Ok(vec![stop]),
            Target::Boundary => standing
                .effective()
                .and_then(|(record, _)| record.label.boundary())
                .into_iter()
                .collect(),
            Target::Judges => standing
                .dossier
                .judges
                .iter()
                .filter_map(|judge| judge.label.boundary())
                .collect(),
            Target::Timeline => return Ok(timeline(&standing.run.load()?)),
        };
        Ok(addresses.into_iter().map(Stop::At).collect())
    }
}

/// The jobs for one run. The controls come last, and only if there is something to control.
pub fn jobs(run: &Arc<Run>, mut stops: Vec<Stop>, controls: bool) -> Vec<Job> {
    for control in [Stop::End, Stop::Solution] {
        if controls && !stops.is_empty() && !stops.contains(&control) {
            stops.push(control);
        }
    }
    stops
        .into_iter()
        .map(|stop| Job {
            run: run.clone(),
            stop,
        })
        .collect()
}

impl Outcome {
    pub fn report(&self) -> Option<&Report> {
        match self {
            Outcome::Replayed(report) | Outcome::Recalled(report) => Some(report),
            Outcome::Refused(_) => None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.report()
            .map_or(Verdict::Invalid, |report| report.verdict)
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Outcome::Refused(why) => Some(why),
            _ => self.report()?.reason.as_deref(),
        }
    }

    fn refused(error: anyhow::Error) -> Outcome {
        Outcome::Refused(format!("{error:#}"))
    }
}

impl Default for Bulk {
    fn default() -> Self {
        let workers = std::thread::available_parallelism()
            .map_or(2, usize::from)
            .clamp(2, 8);
        Bulk {
            workers,
            repeats: 1,
            again: false,
            harbor: None,
        }
    }
}

impl Bulk {
    /// `on_notice` hears what cannot be honoured, before the sandbox concerned starts.
    pub fn run(
        &self,
        jobs: &[Job],
        settings: &Settings,
        cancel: &Cancel,
        on_notice: &(dyn Fn(&str) + Sync),
        mut on_done: impl FnMut(usize, Outcome, Progress) + Send,
    ) -> Result<()> {
        let mut progress = Progress::new(jobs.len());
        let mut report = |index, outcome: Outcome| {
            let progress = progress.advance(!matches!(outcome, Outcome::Replayed(_)));
            on_done(index, outcome, progress);
        };
        if let Some(engine) = &self.harbor {
            return self.run_in_harbor(engine, jobs, settings, cancel, &mut report);
        }
        let (turns, cleaned) = (Turns::default(), std::sync::Once::new());
        let work = |job: &Job| {
            let prepare = || {
                let trajectory = job.run.load()?;
                let plan = plan(&job.run, &trajectory, job.stop, settings)?;
                anyhow::Ok((digest(plan.task(), &trajectory, settings), plan))
            };
            let outcome = prepare().and_then(|(digest, plan)| {
                plan.notices().iter().for_each(|notice| on_notice(notice));
                if plan.sandbox() != SandboxKind::Builtin {
                    cleaned.call_once(|| _ = replay::remove_leftovers());
                }
                // Runs of one task share their reference solution, so one waits for the other's result.
                let turn = (job.stop == Stop::Solution).then(|| turns.of(&digest));
                let _held = turn.as_ref().map(|turn| turn.lock());
                let mut store = Store::open(&settings.db)?;
                let (missing, mut outcome) =
                    self.recall(&mut store, job, &digest, plan.sandbox())?;
                for _ in 0..missing {
                    let Some(report) = plan.run(&|_| {}, cancel) else {
                        return Ok(None);
                    };
                    store.add_verdict(&job.run.subject(), job.stop, &digest, &report)?;
                    outcome = Some(Outcome::Replayed(report));
                }
                Ok(outcome)
            });
            outcome.unwrap_or_else(|error| Some(Outcome::refused(error)))
        };
        batch::run(jobs, self.workers, cancel, work, report);
        Ok(())
    }

    /// How many replays the job still needs, and its latest stored verdict.
    fn recall(
        &self,
        store: &mut Store,
        job: &Job,
        digest: &str,
        sandbox: SandboxKind,
    ) -> Result<(usize, Option<Outcome>)> {
        if self.again {
            return Ok((self.repeats, None));
        }
        let mut stored = store.valid_reports(Some(job.run.id), job.stop, digest, sandbox)?;
        if stored.is_empty() && job.stop == Stop::Solution {
            stored = store.valid_reports(None, job.stop, digest, sandbox)?;
            stored.drain(..stored.len().saturating_sub(self.repeats));
            for report in &stored {
                store.add_verdict(&job.run.subject(), job.stop, digest, report)?;
            }
        }
        Ok((
            self.repeats.saturating_sub(stored.len()),
            stored.pop().map(Outcome::Recalled),
        ))
    }

    fn run_in_harbor(
        &self,
        engine: &HarborEngine,
        jobs: &[Job],
        settings: &Settings,
        cancel: &Cancel,
        report: &mut (impl FnMut(usize, Outcome) + Send),
    ) -> Result<()> {
        let mut store = Store::open(&settings.db)?;
        let (mut handed, mut owners, mut awaited) = (Vec::new(), Vec::new(), vec![0; jobs.len()]);
        for (index, job) in jobs.iter().enumerate() {
            let mut prepare = || {
                let task = find_task(&job.run, settings)?;
                let (missing, stored) =
                    self.recall(&mut store, job, task.digest(), SandboxKind::Harbor)?;
                let trajectory = Arc::new(job.run.load()?);
                handed.extend((0..missing).map(|_| HarborJob {
                    trajectory: trajectory.clone(),
                    task: task.clone(),
                    stop: job.stop,
                }));
                owners.resize(handed.len(), index);
                awaited[index] = missing;
                anyhow::Ok(stored.filter(|_| missing == 0))
            };
            let known = prepare().unwrap_or_else(|error| Some(Outcome::refused(error)));
            known.into_iter().for_each(|outcome| report(index, outcome));
        }
        let shared = Mutex::new((store, awaited, report));
        let on_report = |position: usize, result: Result<Report>| {
            let (store, awaited, report) =
                &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            let (index, digest) = (owners[position], handed[position].task.digest());
            let job = &jobs[index];
            let stored = result.and_then(|r| {
                store
                    .add_verdict(&job.run.subject(), job.stop, digest, &r)
                    .map(|()| r)
            });
            awaited[index] -= 1;
            if awaited[index] == 0 {
                report(
                    index,
                    stored.map_or_else(Outcome::refused, Outcome::Replayed),
                );
            }
        };
        if handed.is_empty() {
            Ok(())
        } else {
            engine.run(&handed, &on_report, cancel)
        }
    }
}

#[derive(Default)]
struct Turns(Mutex<HashMap<String, Arc<Mutex<()>>>>);

impl Turns {
    fn of(&self, key: &str) -> Arc<Mutex<()>> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key.to_owned())
            .or_default()
            .clone()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Summary {
    passed: usize,
    failed: usize,
    recalled: usize,
    pub invalid: BTreeMap<String, usize>,
}

impl Summary {
    pub fn count(&mut self, outcome: &Outcome) {
        self.recalled += usize::from(matches!(outcome, Outcome::Recalled(_)));
        match outcome.verdict() {
            Verdict::Pass => self.passed += 1,
            Verdict::Fail => self.failed += 1,
            Verdict::Invalid => {
                *self
                    .invalid
                    .entry(kind_of_reason(outcome.reason().unwrap_or("")))
                    .or_default() += 1
            }
        }
    }
}

/// The reason's start, without the addresses and paths that would set each run's apart.
pub fn kind_of_reason(reason: &str) -> String {
    let is_particular = |word: &str| {
        word.contains('/') || word.trim_end_matches([':', ',']).parse::<Address>().is_ok()
    };
    let words = reason
        .split(['\n', ';'])
        .next()
        .unwrap_or("")
        .split(' ')
        .filter(|word| !is_particular(word));
    words.take(16).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let invalid: usize = self.invalid.values().sum();
        write!(
            f,
            "{} pass, {} fail, {invalid} invalid",
            self.passed, self.failed
        )?;
        if self.recalled > 0 {
            write!(f, " ({} from the store)", self.recalled)?;
        }
        self.invalid
            .iter()
            .try_for_each(|(reason, count)| write!(f, "\n  {count} invalid: {reason}"))
    }
}
