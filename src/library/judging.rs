//! Runs the panel over open runs.

use super::{
    Run, Settings,
    asking::{self, Account, Desk, Estimate, Question, Terms},
    batch::Progress,
};
use crate::{
    judge::{Answer, Judge},
    llm::{Failure, Request},
    replay::Cancel,
};
use anyhow::{Result, ensure};
use serde::Serialize;
use std::{fmt, sync::Arc};

/// For estimates: a label with its reason, and no reasoning before it.
const USUAL_ANSWER_TOKENS: u64 = 300;

pub struct Judging {
    pub judges: Vec<Judge>,
    runs: Vec<Arc<Run>>,
    pub terms: Terms,
}

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub labelled: usize,
    pub no_vote: usize,
    #[serde(flatten)]
    pub account: Account,
}

impl fmt::Debug for Judging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Judging({} jobs)", self.size())
    }
}

fn question<'a>(judge: &'a Judge, request: &'a Request) -> Question<'a> {
    Question {
        asker: &judge.name,
        client: &judge.client,
        request,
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
        let terms = Terms::new(settings, judges.iter().map(|judge| &judge.client))?;
        Ok(Judging {
            judges,
            runs: asking::distinct(runs),
            terms,
        })
    }

    pub fn size(&self) -> usize {
        self.runs.len() * self.judges.len()
    }

    pub fn estimate(&self, settings: &Settings) -> Result<Estimate> {
        Estimate::of(&self.runs, settings, |run| {
            let trajectory = run.load()?;
            let plan = |judge: &Judge| {
                let (request, shortened) = judge.request(&trajectory);
                self.terms
                    .plan(&question(judge, &request), shortened, USUAL_ANSWER_TOKENS)
            };
            Ok(self.judges.iter().map(plan).collect())
        })
    }

    /// An `Err` given to `on_done` means that no reply came, so running again will try again.
    pub fn run(
        &self,
        settings: &Settings,
        cancel: &Cancel,
        mut on_done: impl FnMut(&Run, &Judge, Result<Answer, String>, Progress),
    ) -> Result<Summary> {
        let jobs: Vec<(&Run, &Judge)> = self
            .runs
            .iter()
            .flat_map(|run| self.judges.iter().map(move |judge| (&**run, judge)))
            .collect();
        let (mut labelled, mut no_vote) = (0, 0);
        let account = self.terms.run(
            &jobs,
            settings,
            cancel,
            judge_one,
            |index, answer, progress| {
                labelled += usize::from(matches!(answer, Ok(Answer::Label(_))));
                no_vote += usize::from(matches!(answer, Ok(Answer::NoVote { .. })));
                on_done(jobs[index].0, jobs[index].1, answer, progress);
            },
        )?;
        Ok(Summary {
            labelled,
            no_vote,
            account,
        })
    }
}

fn judge_one(&(run, judge): &(&Run, &Judge), desk: &Desk) -> Result<Answer, Failure> {
    let ask = |request: &Request| desk.ask(run.id, &question(judge, request));
    let answer = judge.label(&run.load()?, &ask)?;
    let record = match &answer {
        Answer::Label(record) => Some(record),
        Answer::NoVote { .. } => None,
    };
    desk.store(|store| store.set_judge_label(&run.subject(), &judge.name, record))?;
    Ok(answer)
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.account.summary(&format!(
            "{} labelled, {} no vote",
            self.labelled, self.no_vote
        )))
    }
}
