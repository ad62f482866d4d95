//! Has a model audit a seeded share of the runs in which the rules found nothing.

use super::{
    Run, Settings,
    asking::{self, Account, Desk, Estimate, Question, Terms},
    batch::Progress,
};
use crate::{
    judge::{Auditor, Setup},
    label::Finding,
    llm::Request,
    replay::Cancel,
};
use anyhow::Result;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const USUAL_ANSWER_TOKENS: u64 = 150;

pub struct Auditing {
    auditor: Auditor,
    pub runs: Vec<Arc<Run>>,
    terms: Terms,
}

impl Auditing {
    pub fn new(
        settings: &Settings,
        (name, setup): &(String, Setup),
        runs: Vec<Arc<Run>>,
        share: f64,
        seed: u64,
    ) -> Result<Auditing> {
        let auditor = Auditor::new(name, setup)?;
        let mut runs = asking::distinct(
            runs.into_iter()
                .filter(|run| run.findings.is_empty() && run.tool_calls > 0),
        );
        runs.sort_by_key(|run| xxh3_64_with_seed(&run.id.0.to_le_bytes(), seed));
        runs.truncate((share * runs.len() as f64 - 1e-9).ceil() as usize);
        Ok(Auditing {
            terms: Terms::new(settings, [&auditor.client])?,
            auditor,
            runs,
        })
    }

    fn question<'a>(&'a self, request: &'a Request) -> Question<'a> {
        Question {
            asker: &self.auditor.name,
            client: &self.auditor.client,
            request,
        }
    }

    pub fn estimate(&self, settings: &Settings) -> Result<Estimate> {
        Estimate::of(&self.runs, settings, |run| {
            let (request, shortened) = self.auditor.request(&run.load()?);
            Ok(vec![self.terms.plan(
                &self.question(&request),
                shortened,
                USUAL_ANSWER_TOKENS,
            )])
        })
    }

    pub fn run(
        &self,
        settings: &Settings,
        cancel: &Cancel,
        mut on_done: impl FnMut(&Run, Result<Vec<Finding>, String>, Progress),
    ) -> Result<Account> {
        let audit = |run: &Arc<Run>, desk: &Desk| {
            let findings = self.auditor.audit(&run.load()?, &|request| {
                desk.ask(run.id, &self.question(request))
            })?;
            desk.store(|store| store.set_findings(run.id, &self.auditor.name, &findings))?;
            Ok(findings)
        };
        self.terms.run(
            &self.runs,
            settings,
            cancel,
            audit,
            |index, findings, progress| on_done(&self.runs[index], findings, progress),
        )
    }
}
