//! A batch of work that asks models: judging, auditing, scoring and continuing all run through here.
//!
//! Each reply is stored before it is read, so none is paid for twice, and a batch that was cut off
//! resumes by being run again.

use super::{
    Run, Settings,
    batch::{self, Progress},
};
use crate::{
    llm::{Client, Failure, Reply, Request},
    replay::Cancel,
    store::Store,
    trajectory::{TrajectoryId, text::count},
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

#[derive(Debug, Clone)]
pub struct Terms {
    pub workers: usize,
    /// Dollars.
    budget: Option<f64>,
    /// Replies stored under another salt are not reused.
    pub salt: String,
}

/// A request, with the name under which its reply is kept.
pub struct Question<'a> {
    pub asker: &'a str,
    pub client: &'a Client,
    pub request: &'a Request,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Account {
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

#[derive(Debug, Clone, Serialize)]
pub struct Estimate {
    pub requests: usize,
    pub stored: usize,
    pub shortened: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

/// What an estimate keeps of a request, so that the texts need not all be held at once.
pub struct Planned {
    key: String,
    shortened: bool,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
}

/// One job's way to the models and the store.
pub struct Desk<'a> {
    shared: &'a Shared<'a>,
    paid: Cell<bool>,
}

struct Shared<'a> {
    terms: &'a Terms,
    store: Mutex<Store>,
    account: Mutex<Account>,
    stop: OnceLock<String>,
    cancel: &'a Cancel,
}

/// The runs that are worth a request: those with steps, and one of each set of copies.
pub fn distinct(runs: impl IntoIterator<Item = Arc<Run>>) -> Vec<Arc<Run>> {
    let mut seen = HashSet::new();
    let worthwhile = |run: &Arc<Run>| run.steps > 0 && seen.insert(run.id);
    runs.into_iter().filter(worthwhile).collect()
}

impl Terms {
    pub fn new<'a>(
        settings: &Settings,
        clients: impl IntoIterator<Item = &'a Client>,
    ) -> Result<Terms> {
        for endpoint in clients.into_iter().map(|client| &client.endpoint) {
            ensure!(
                settings.budget.is_none() || endpoint.cost(0, 0).is_some(),
                "a budget needs the input and output prices of {}",
                endpoint.model
            );
        }
        Ok(Terms {
            workers: settings.workers.unwrap_or(4),
            budget: settings.budget,
            salt: String::new(),
        })
    }

    fn key(
        &self,
        Question {
            asker,
            client,
            request,
        }: &Question,
    ) -> String {
        let hash = Sha256::digest(format!(
            "{}\n{asker}\n{}",
            self.salt,
            client.fingerprint(request)
        ));
        hash.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn plan(&self, question: &Question, shortened: bool, output_tokens: u64) -> Planned {
        let input_tokens = question.request.estimated_tokens();
        let cost_usd = question.client.endpoint.cost(input_tokens, output_tokens);
        Planned {
            key: self.key(question),
            shortened,
            input_tokens,
            output_tokens,
            cost_usd,
        }
    }

    /// Hands each job's result, or why it failed, to `on_done` with the job's position.
    pub fn run<J: Sync, R: Send>(
        &self,
        jobs: &[J],
        settings: &Settings,
        cancel: &Cancel,
        work: impl Fn(&J, &Desk) -> Result<R, Failure> + Sync,
        mut on_done: impl FnMut(usize, Result<R, String>, Progress),
    ) -> Result<Account> {
        let shared = Shared {
            terms: self,
            store: Mutex::new(Store::open(&settings.db)?),
            account: Mutex::default(),
            stop: OnceLock::new(),
            cancel,
        };
        let attempt = |job: &J| {
            let desk = Desk {
                shared: &shared,
                paid: Cell::new(false),
            };
            match work(job, &desk) {
                Err(Failure::Stopped) => None,
                Err(Failure::Fatal(why)) => {
                    _ = shared.stop.set(why);
                    cancel.cancel();
                    None
                }
                result => Some((
                    result.map_err(|failure| failure.to_string()),
                    desk.paid.get(),
                )),
            }
        };
        let mut progress = Progress::new(jobs.len());
        batch::run(
            jobs,
            self.workers,
            cancel,
            attempt,
            |index, (result, paid)| {
                locked(&shared.account).failed += usize::from(result.is_err());
                on_done(index, result, progress.advance(!paid));
            },
        );
        let account = locked(&shared.account).clone();
        Ok(Account {
            not_reached: progress.total - progress.done,
            stopped: shared.stop.into_inner(),
            ..account
        })
    }
}

impl Desk<'_> {
    /// Sends the request, or finds its reply from before.
    pub fn ask(&self, about: TrajectoryId, question: &Question) -> Result<Reply, Failure> {
        let key = self.shared.terms.key(question);
        if let Some(reply) = self.store(|store| store.answer(&key))? {
            locked(&self.shared.account).reused += 1;
            return Ok(reply);
        }
        self.paid.set(true);
        let reply = self.pay_for(question).map_err(|failure| match failure {
            Failure::Fatal(why) => Failure::Fatal(format!("{}: {why}", question.asker)),
            other => other,
        })?;
        self.store(|store| store.add_answer(&key, question.asker, about, &reply))?;
        Ok(reply)
    }

    /// A store that cannot keep what was paid for must stop the spending.
    pub fn store<T>(&self, access: impl FnOnce(&mut Store) -> Result<T>) -> Result<T, Failure> {
        access(&mut locked(&self.shared.store))
            .map_err(|error| Failure::Fatal(format!("{error:#}")))
    }

    /// Reserves the most that the request can cost, so that requests side by side cannot pass the budget.
    fn pay_for(
        &self,
        Question {
            client, request, ..
        }: &Question,
    ) -> Result<Reply, Failure> {
        let (shared, endpoint) = (self.shared, &client.endpoint);
        let most = endpoint
            .cost(request.estimated_tokens(), endpoint.output_tokens() as u64)
            .unwrap_or(0.0);
        loop {
            let mut account = locked(&shared.account);
            let left =
                shared.terms.budget.unwrap_or(f64::INFINITY) - account.cost_usd.unwrap_or(0.0);
            if most > left {
                return Err(Failure::Fatal(
                    "the next request could pass the budget; raise it and run again".into(),
                ));
            }
            if most + account.reserved <= left + 1e-12 {
                account.reserved += most;
                break;
            }
            drop(account);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let result = client.ask(request, &|| shared.cancel.is_cancelled());
        let mut account = locked(&shared.account);
        account.reserved -= most;
        let reply = result?;
        account.requests += 1;
        account.input_tokens += reply.input_tokens;
        account.output_tokens += reply.output_tokens;
        // A server that reports no usage must not make the budget endless.
        let cost = if reply.input_tokens == 0 {
            reply.cost_usd.map(|_| most)
        } else {
            reply.cost_usd
        };
        account.cost_usd = account
            .cost_usd
            .into_iter()
            .chain(cost)
            .reduce(|a, b| a + b);
        Ok(reply)
    }
}

impl Estimate {
    pub fn of<J: Sync>(
        jobs: &[J],
        settings: &Settings,
        plan: impl Fn(&J) -> Result<Vec<Planned>> + Send + Sync,
    ) -> Result<Estimate> {
        let planned: Vec<Vec<Planned>> = jobs.par_iter().map(plan).collect::<Result<_>>()?;
        let store = Store::open(&settings.db)?;
        let mut estimate = Estimate {
            requests: 0,
            stored: 0,
            shortened: 0,
            input_tokens: 0,
            output_tokens: 0,
            cost_usd: Some(0.0),
        };
        for request in planned.into_iter().flatten() {
            if store.answer(&request.key)?.is_some() {
                estimate.stored += 1;
                continue;
            }
            estimate.requests += 1;
            estimate.shortened += usize::from(request.shortened);
            estimate.input_tokens += request.input_tokens;
            estimate.output_tokens += request.output_tokens;
            estimate.cost_usd = estimate.cost_usd.zip(request.cost_usd).map(|(a, b)| a + b);
        }
        Ok(estimate)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn dollars(cost: Option<f64>) -> String {
    cost.map_or("cost unknown without prices".to_owned(), |cost| {
        format!("${cost:.4}")
    })
}

impl Account {
    pub fn is_complete(&self) -> bool {
        self.failed + self.not_reached == 0
    }

    /// The whole summary of a batch, around what it achieved, as in "3 labelled".
    pub fn summary(&self, achieved: &str) -> String {
        let Account {
            failed,
            not_reached,
            reused,
            requests,
            input_tokens,
            output_tokens,
            ..
        } = self;
        let mut text = self
            .stopped
            .as_ref()
            .map_or_else(String::new, |why| format!("Stopped. {why}\n"));
        text += &format!(
            "{achieved}, {failed} failed, {not_reached} not reached; {} and {reused} from the store",
            count(*requests, "request")
        );
        if *requests > 0 {
            text += &format!(
                "; {input_tokens} tokens in, {output_tokens} out, {}",
                dollars(self.cost_usd)
            );
        }
        text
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
            "{} ({shortened} shortened), {stored} already answered; ",
            count(*requests, "request")
        )?;
        write!(
            f,
            "about {input_tokens} tokens in, {output_tokens} out, {}; reasoning adds to that",
            dollars(*cost_usd)
        )
    }
}
