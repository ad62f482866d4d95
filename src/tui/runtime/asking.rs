//! The workers' side of all that asks a model.

use super::workers::{Context, described};
use crate::{
    judge::Setup,
    label::Verdict,
    library::{
        Run, RunKey, Settings,
        index::Index,
        judging::Judging,
        scoring::{Job, Scoring},
        teaching::{self, News, Teaching},
    },
    replay::Cancel,
    store::Store,
    trajectory::TrajectoryId,
    tui::{
        actions::Action,
        message::{Message, ReplayNews, Ticket, Work},
    },
};
use anyhow::{Context as _, Result, ensure};
use std::sync::Arc;

fn configured(role: &str, setup: &Option<Setup>) -> Result<(String, Setup)> {
    let setup = setup.clone().with_context(|| {
        format!("No {role} is set up: add [{role}] with base_url and model to config.toml")
    })?;
    Ok((setup.endpoint.model.clone(), setup))
}

impl Context {
    pub(super) fn estimate(&self, action: Action, runs: Vec<Arc<Run>>) {
        let settings = &*self.settings;
        let estimate = || {
            let (terms, work) = if action == Action::Judge {
                let judging = Judging::new(settings, runs)?;
                let names: Vec<&str> = judging.judges.iter().map(|judge| &*judge.name).collect();
                (
                    format!("{}: {}", names.join(", "), judging.estimate(settings)?),
                    Work::Judging(Box::new(judging)),
                )
            } else {
                let jobs = match &runs[..] {
                    [run] if action == Action::Curve => Job::curve(run)?,
                    _ => Job::all(runs, settings.score.paired),
                };
                let scoring =
                    Scoring::new(settings, &configured("verifier", &settings.verifier)?, jobs)?;
                ensure!(
                    !scoring.jobs.is_empty(),
                    "There is nothing to score: paired scoring needs two listed runs of a task"
                );
                (
                    format!(
                        "{}: {}",
                        scoring.recipe.verifier,
                        scoring.estimate(settings)?
                    ),
                    Work::Scoring(Box::new(scoring)),
                )
            };
            Ok(Message::Estimated(action, work, terms))
        };
        self.send(described(estimate()).unwrap_or_else(Message::Failed));
    }

    pub(super) fn judge(&self, judging: &Judging, cancel: &Cancel) -> Result<String> {
        let summary = judging.run(&self.settings, cancel, |run, _, _, progress| {
            self.batch_step(run, progress)
        })?;
        ensure!(summary.account.is_complete(), "{summary}");
        Ok(summary.to_string())
    }

    pub(super) fn score(&self, scoring: &Scoring, cancel: &Cancel) -> Result<String> {
        let mut trouble = None;
        let account = scoring.run(&self.settings, cancel, |job, result, progress| {
            trouble = result.err().or(trouble.take());
            job.shown()
                .into_iter()
                .for_each(|(run, _)| self.batch_step(run, progress));
        })?;
        let summary = account.summary(&format!(
            "{} answered",
            scoring.jobs.len() - account.failed - account.not_reached
        ));
        ensure!(
            account.is_complete(),
            "{summary}{}",
            trouble.map(|why| format!(": {why}")).unwrap_or_default()
        );
        Ok(summary)
    }

    pub(super) fn estimate_teaching(&self, jobs: Vec<teaching::Job>) {
        let estimate = || {
            let teaching = Teaching::new(
                &self.settings,
                &configured("teacher", &self.settings.teacher)?,
                jobs,
            )?;
            let (turns, folder) = (
                teaching.choices.max_turns,
                teaching.choices.output.display(),
            );
            let terms = format!(
                "{} gets up to {turns} turns a run, and new runs go to {folder}. First turns: {}",
                teaching.name,
                teaching.estimate(&self.settings)?
            );
            Ok(Message::Estimated(
                Action::Continue,
                Work::Teaching(Box::new(teaching)),
                terms,
            ))
        };
        self.send(described(estimate()).unwrap_or_else(Message::Failed));
    }

    /// A lone run is streamed to its pane. Each new run joins the list, wherever its folder is.
    pub(super) fn teach(
        &self,
        ticket: Ticket,
        teaching: &Teaching,
        cancel: &Cancel,
    ) -> Result<String> {
        let show = |news| {
            if teaching.jobs.len() == 1 {
                self.send(Message::Replay(ticket, news))
            }
        };
        let on_news = |news| {
            show(match news {
                News::Planned {
                    sandbox,
                    calls,
                    notices,
                } => ReplayNews::Planned {
                    sandbox,
                    calls,
                    notices,
                },
                News::Event(event) => ReplayNews::Event(event),
            })
        };
        let (mut passing, mut last) = (0, ReplayNews::Cancelled);
        let account = teaching.run(&self.settings, cancel, &on_news, |job, taught, progress| {
            if let Ok(taught) = &taught {
                passing += usize::from(taught.verdict == Verdict::Pass);
                Index::new(&Settings {
                    paths: vec![taught.trial.clone()],
                    ..Settings::default()
                })
                .scan(&mut |updates| self.found(updates));
            }
            last = match taught {
                Ok(teaching::Taught {
                    report: Some(report),
                    ..
                }) => ReplayNews::Recalled(report),
                Ok(taught) => ReplayNews::Refused(format!(
                    "This teacher has continued it before, with the verdict {}: {}",
                    taught.verdict,
                    taught.trial.display()
                )),
                Err(why) => ReplayNews::Refused(why),
            };
            self.batch_step(&job.run, progress);
        });
        show(last);
        let account = account?;
        let summary = account.summary(&format!("{passing} of {} pass", teaching.jobs.len()));
        ensure!(account.is_complete(), "{summary}");
        Ok(summary)
    }

    pub(super) fn fetch_grades(&self, key: RunKey, id: TrajectoryId) {
        let fetch = || {
            let store = Store::open(&self.settings.db)?;
            let recipe = store.recipes()?.pop().context("No scores are stored")?;
            let readings = store.reasoned_readings(&recipe, id)?;
            Ok(Message::Grades(key, recipe, readings))
        };
        self.send(described(fetch()).unwrap_or_else(Message::Failed));
    }
}
