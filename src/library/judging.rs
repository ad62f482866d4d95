//! Runs the panel over open runs. Each reply is stored before it is read, so none is paid for twice.

use super::{
    Run, Settings,
    batch::{self, Progress},
};
use crate::{
    judge::{Answer, Judge},
    llm::{Failure, Reply, Request},
    replay::Cancel,
    store::Store,
};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::{
    cell::Cell,
    collections::HashSet,
    fmt,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

/// For estimates: a label with its reason, and no reasoning before it.
const USUAL_ANSWER_TOKENS: u64 = 300;

pub struct Judging {
    pub judges: Vec<Judge>,
    runs: Vec<Arc<Run>>,
    pub workers: usize,
    /// Dollars.
    budget: Option<f64>,
    /// Replies stored under another salt are not reused.
    pub salt: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Answered(Answer),
    /// No reply came, so running again will try again.
    Failed(String),
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Summary {
    pub labelled: usize,
    pub no_vote: usize,
    pub failed: usize,
    pub not_reached: usize,
    /// Replies that came from the store.
    pub reused: usize,
    pub requests: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
    /// Why the batch ended early.
    pub stopped: Option<String>,
    /// The most that the requests under way can cost.
    #[serde(skip)]
    reserved: f64,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Estimate {
    pub requests: usize,
    pub stored: usize,
    pub shortened: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl fmt::Debug for Judging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Judging({} jobs)", self.size())
    }
}

impl Judging {
    pub fn new(settings: &Settings, runs: impl IntoIterator<Item = Arc<Run>>) -> Result<Judging> {
        let chosen = settings
            .panel
            .iter()
            .filter(|(name, _)| settings.judges.is_empty() || settings.judges.contains(name));
        let judges: Vec<Judge> = chosen
            .map(|(name, setup)| Judge::new(name, setup))
            .collect::<Result<_>>()?;
        ensure!(
            !judges.is_empty(),
            "no judge is set up: add [judge.NAME] with base_url and model to config.toml, or run `trajlens judge --base-url URL --model NAME`"
        );
        for judge in judges.iter().filter(|_| settings.budget.is_some()) {
            ensure!(
                judge.client.endpoint.cost(0, 0).is_some(),
                "a budget needs the input and output prices of {}",
                judge.name
            );
        }
        let mut copies = HashSet::new();
        Ok(Judging {
            judges,
            runs: runs
                .into_iter()
                .filter(|run| run.steps > 0 && copies.insert(run.id))
                .collect(),
            workers: 4,
            budget: settings.budget,
            salt: String::new(),
        })
    }

    pub fn size(&self) -> usize {
        self.runs.len() * self.judges.len()
    }

    fn key(&self, judge: &Judge, request: &Request) -> String {
        let hash = Sha256::digest(format!(
            "{}\n{}\n{}",
            self.salt,
            judge.name,
            judge.client.fingerprint(request)
        ));
        hash.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn estimate(&self, store: &Store) -> Result<Estimate> {
        let of_run = |run: &Arc<Run>| {
            let trajectory = run.load()?;
            let requests = self
                .judges
                .iter()
                .map(|judge| (judge, judge.request(&trajectory)));
            Ok(requests
                .map(|(judge, (request, cut))| {
                    (
                        judge,
                        self.key(judge, &request),
                        request.estimated_tokens(),
                        cut,
                    )
                })
                .collect())
        };
        let planned: Vec<Vec<_>> = self.runs.par_iter().map(of_run).collect::<Result<_>>()?;
        let mut estimate = Estimate {
            cost_usd: Some(0.0),
            ..Estimate::default()
        };
        for (judge, key, tokens, shortened) in planned.into_iter().flatten() {
            if store.answer(&key)?.is_some() {
                estimate.stored += 1;
                continue;
            }
            estimate.requests += 1;
            estimate.shortened += usize::from(shortened);
            estimate.input_tokens += tokens;
            estimate.output_tokens += USUAL_ANSWER_TOKENS;
            estimate.cost_usd = estimate
                .cost_usd
                .zip(judge.client.endpoint.cost(tokens, USUAL_ANSWER_TOKENS))
                .map(|(a, b)| a + b);
        }
        Ok(estimate)
    }

    pub fn run(
        &self,
        settings: &Settings,
        cancel: &Cancel,
        mut on_done: impl FnMut(&Run, &Judge, Outcome, Progress),
    ) -> Result<Summary> {
        let jobs: Vec<(&Arc<Run>, &Judge)> = self
            .runs
            .iter()
            .flat_map(|run| self.judges.iter().map(move |judge| (run, judge)))
            .collect();
        let shared = Shared {
            store: Mutex::new(Store::open(&settings.db)?),
            summary: Mutex::default(),
            stop: OnceLock::new(),
            cancel,
        };
        let mut progress = Progress::new(jobs.len());
        batch::run(
            &jobs,
            self.workers,
            cancel,
            |(run, judge)| self.judge_one(&shared, run, judge),
            |index, (outcome, paid)| {
                let mut summary = locked(&shared.summary);
                match outcome {
                    Outcome::Answered(Answer::Label(_)) => summary.labelled += 1,
                    Outcome::Answered(Answer::NoVote { .. }) => summary.no_vote += 1,
                    Outcome::Failed(_) => summary.failed += 1,
                }
                drop(summary);
                on_done(
                    jobs[index].0,
                    jobs[index].1,
                    outcome,
                    progress.advance(!paid),
                );
            },
        );
        let summary = locked(&shared.summary).clone();
        Ok(Summary {
            not_reached: progress.total - progress.done,
            stopped: shared.stop.into_inner(),
            ..summary
        })
    }

    /// With whether any request was sent; `None` when the batch was stopped first.
    fn judge_one(&self, shared: &Shared, run: &Run, judge: &Judge) -> Option<(Outcome, bool)> {
        let paid = Cell::new(false);
        let trajectory = match run.load() {
            Ok(trajectory) => trajectory,
            Err(error) => return Some((Outcome::Failed(format!("{error:#}")), false)),
        };
        // A store that cannot keep replies must stop the spending.
        let fatal = |error: anyhow::Error| Failure::Fatal(format!("{error:#}"));
        let ask = |request: &Request| {
            let key = self.key(judge, request);
            let stored = locked(&shared.store).answer(&key).map_err(fatal)?;
            if let Some(reply) = stored {
                locked(&shared.summary).reused += 1;
                return Ok(reply);
            }
            paid.set(true);
            let reply = self.pay_for(shared, judge, request)?;
            locked(&shared.store)
                .add_answer(&key, &judge.name, run.id, &reply)
                .map_err(fatal)?;
            Ok(reply)
        };
        let outcome = judge.label(&trajectory, &ask).and_then(|answer| {
            let record = if let Answer::Label(record) = &answer {
                Some(record)
            } else {
                None
            };
            locked(&shared.store)
                .set_judge_label(&run.subject(), &judge.name, record)
                .map_err(fatal)?;
            Ok(Outcome::Answered(answer))
        });
        match outcome {
            Ok(outcome) => Some((outcome, paid.get())),
            Err(Failure::Stopped) => None,
            Err(Failure::Fatal(why)) => {
                _ = shared.stop.set(format!("{}: {why}", judge.name));
                shared.cancel.cancel();
                None
            }
            Err(failure) => Some((Outcome::Failed(failure.to_string()), true)),
        }
    }

    /// Reserves the most that the request can cost, so that requests side by side cannot pass the budget.
    fn pay_for(&self, shared: &Shared, judge: &Judge, request: &Request) -> Result<Reply, Failure> {
        let endpoint = &judge.client.endpoint;
        let most = endpoint
            .cost(request.estimated_tokens(), endpoint.output_tokens() as u64)
            .unwrap_or(0.0);
        loop {
            let mut summary = locked(&shared.summary);
            let left = self.budget.unwrap_or(f64::INFINITY) - summary.cost_usd.unwrap_or(0.0);
            if most > left {
                return Err(Failure::Fatal(
                    "the next request could pass the budget; raise it and run again".into(),
                ));
            }
            if most + summary.reserved <= left + 1e-12 {
                summary.reserved += most;
                break;
            }
            drop(summary);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let result = judge.client.ask(request, &|| shared.cancel.is_cancelled());
        let mut summary = locked(&shared.summary);
        summary.reserved -= most;
        let reply = result?;
        summary.requests += 1;
        summary.input_tokens += reply.input_tokens;
        summary.output_tokens += reply.output_tokens;
        // A server that reports no usage must not make the budget endless.
        let cost = if reply.input_tokens == 0 {
            reply.cost_usd.map(|_| most)
        } else {
            reply.cost_usd
        };
        summary.cost_usd = summary
            .cost_usd
            .into_iter()
            .chain(cost)
            .reduce(|a, b| a + b);
        Ok(reply)
    }
}

struct Shared<'a> {
    store: Mutex<Store>,
    summary: Mutex<Summary>,
    stop: OnceLock<String>,
    cancel: &'a Cancel,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn dollars(cost: Option<f64>) -> String {
    cost.map_or("cost unknown without prices".to_owned(), |cost| {
        format!("${cost:.4}")
    })
}

impl Summary {
    pub fn is_complete(&self) -> bool {
        self.failed + self.not_reached == 0
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary {
            labelled,
            no_vote,
            failed,
            not_reached,
            reused,
            requests,
            input_tokens,
            output_tokens,
            ..
        } = self;
        if let Some(why) = &self.stopped {
            writeln!(f, "Stopped. {why}")?;
        }
        write!(
            f,
            "{labelled} labelled, {no_vote} no vote, {failed} failed, {not_reached} not reached; "
        )?;
        write!(f, "{requests} requests and {reused} stored replies")?;
        if *requests > 0 {
            write!(
                f,
                "; {input_tokens} tokens in, {output_tokens} out, {}",
                dollars(self.cost_usd)
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Estimate {
            requests,
            stored,
            shortened,
            input_tokens,
            output_tokens,
            cost_usd,
        } = self;
        write!(
            f,
            "{requests} requests ({shortened} shortened), {stored} already answered; "
        )?;
        write!(
            f,
            "about {input_tokens} tokens in, {output_tokens} out, {}; reasoning adds to that",
            dollars(*cost_usd)
        )
    }
}
