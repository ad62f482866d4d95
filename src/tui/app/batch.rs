//! Work on many runs, or many points of one, while the review goes on. One batch runs at a time.

use super::{App, prompt::Purpose};
use crate::{
    library::{
        RunKey,
        batch::Progress,
        replaying::{
            self,
            bulk::{self, Bulk, Job, Target},
        },
        teaching,
    },
    replay::Stop,
    tui::{
        actions::Action,
        message::{BatchNews, Effect, Ticket, Work},
    },
};

pub struct Batch {
    pub(super) ticket: Ticket,
    pub doing: &'static str,
    pub progress: Progress,
    /// The action that started it, and the run that was open then.
    origin: (Action, Option<RunKey>),
}

impl App {
    /// In a run it starts at once; from the list it asks first, since it may take hours.
    pub(super) fn propose(&mut self, action: Action) {
        match (self.work_for(action), self.obstacle()) {
            (_, Some(why_not)) | (Err(why_not), _) => self.warn(why_not),
            (Ok(work), _) if self.review.is_some() => self.start_batch(action, work),
            (Ok(work), _) => {
                let terms = format!("Replays: {}. Stored verdicts are reused.", work.size());
                self.confirm(action, work, terms);
            }
        }
    }

    /// This always asks first, with an estimate, since it costs money.
    pub(super) fn propose_asking(&mut self, action: Action) {
        match self.obstacle() {
            Some(why_not) => self.warn(why_not),
            None => {
                let runs = self
                    .chosen()
                    .into_iter()
                    .map(|key| self.library.run(key).clone());
                self.effects.push(Effect::Estimate(action, runs.collect()));
            }
        }
    }

    /// In a run, from the boundary on screen.
    pub(super) fn propose_teaching(&mut self) {
        let job = |key: RunKey| {
            let job = teaching::Job::of(self.library.run(key), &self.library.standing(key));
            match self.boundary_stop() {
                Some(Stop::At(at)) if self.library.run(key).hand_over.is_none() => {
                    Some(teaching::Job {
                        run: self.library.run(key).clone(),
                        at,
                        attempt: 0,
                    })
                }
                _ => job.filter(|_| self.review.is_none()),
            }
        };
        match (
            self.obstacle(),
            self.chosen()
                .into_iter()
                .filter_map(job)
                .collect::<Vec<_>>(),
        ) {
            (Some(why_not), _) => self.warn(why_not),
            (None, jobs) if jobs.is_empty() => self.warn(
                "A teacher needs a run with a boundary, and one that no teacher has continued",
            ),
            (None, jobs) => self.effects.push(Effect::EstimateTeaching(jobs)),
        }
    }

    fn obstacle(&self) -> Option<String> {
        match self.batch {
            Some(_) => Some(format!(
                "A batch is still running: {} stops it",
                self.key(Action::StopReplay)
            )),
            None => self
                .scanning
                .then(|| "Runs are still being read; try again in a moment".to_owned()),
        }
    }

    fn chosen(&self) -> Vec<RunKey> {
        self.review
            .as_ref()
            .map_or_else(|| self.list.keys.clone(), |review| vec![review.key])
    }

    pub(super) fn confirm(&mut self, action: Action, work: Work, terms: String) {
        if self.prompt.is_none() && self.batch.is_none() {
            self.proposed = Some((action, work));
            self.ask_with(Purpose::Confirm, terms);
        }
    }

    fn work_for(&self, action: Action) -> Result<Work, String> {
        let stops = |key: RunKey| {
            let standing = self.library.standing(key);
            match (action, &self.review) {
                (Action::Timeline, Some(review)) => {
                    replaying::timeline(&review.outermost().transcript.trajectory)
                }
                (Action::ReplayJudges, _) if !standing.disputed() => Vec::new(),
                (Action::ReplayJudges, _) => Target::Judges.stops(&standing).unwrap_or_default(),
                (Action::Controls, Some(_)) => vec![self.boundary_stop().unwrap_or(Stop::End)],
                _ => Target::Boundary.stops(&standing).unwrap_or_default(),
            }
        };
        let jobs = self.chosen().into_iter().flat_map(|key| {
            bulk::jobs(
                self.library.run(key),
                stops(key),
                action == Action::Controls,
            )
        });
        let jobs: Vec<Job> = jobs.collect();
        match action {
            _ if !jobs.is_empty() => Ok(Work::Replays(jobs, Bulk::default())),
            Action::Timeline => Err("No call of this run changes anything".into()),
            Action::ReplayJudges => Err("The judges do not disagree here".into()),
            _ => Err("No listed run has a boundary to replay to".into()),
        }
    }

    pub(super) fn start_batch(&mut self, action: Action, work: Work) {
        let (ticket, origin) = (
            self.ticket(),
            (action, self.review.as_ref().map(|review| review.key)),
        );
        self.batch = Some(Batch {
            ticket,
            doing: work.doing(),
            progress: Progress::new(work.size()),
            origin,
        });
        if let (Work::Teaching(teaching), Some(key)) = (&work, origin.1)
            && let [job] = &teaching.jobs[..]
        {
            self.watch_teacher(key, ticket, Stop::At(job.at));
        }
        self.effects.push(Effect::Batch(ticket, work));
    }

    pub(super) fn batch_news(&mut self, news: BatchNews) {
        match news {
            BatchNews::Notice(notice) => self.warn(notice),
            BatchNews::Step(progress, findings) => {
                self.batch
                    .iter_mut()
                    .for_each(|batch| batch.progress = progress);
                if let Some((id, dossier)) = findings {
                    self.library.set_findings(id, *dossier);
                    self.list.outdated = true;
                    self.refresh_marks();
                }
            }
            BatchNews::Ended(result) => {
                self.list.outdated = true;
                let Some(Batch {
                    progress, origin, ..
                }) = self.batch.take()
                else {
                    return;
                };
                match result {
                    Err(trouble) => self.warn(trouble),
                    Ok(_) if progress.done < progress.total => {
                        self.warn(format!(
                            "Stopped at {}/{}; the same key resumes",
                            progress.done, progress.total
                        ));
                    }
                    Ok(summary) => self.conclude(origin, summary),
                }
            }
        }
    }

    fn conclude(&mut self, (action, key): (Action, Option<RunKey>), summary: String) {
        let Some(standing) = key.map(|key| self.library.standing(key)) else {
            return self.tell(summary);
        };
        let name = &standing.run.info.case_id;
        let doubt = standing
            .dossier
            .replays
            .last()
            .and_then(|replayed| standing.trust(replayed).doubt());
        match (action, doubt, standing.dispute_changes_verdict()) {
            (Action::Continue, ..) => self.tell(format!(
                "{summary}. {} puts the new run beside this one",
                self.key(Action::SideBySide)
            )),
            (Action::Score, ..) => self.tell(format!(
                "{name}: {summary}. {} shows the grades",
                self.key(Action::ScoreDetails)
            )),
            (Action::Controls, Some(doubt), _) => {
                self.warn(format!("The verdicts of {name} are untrusted: {doubt}"))
            }
            (Action::Controls, None, _) if standing.run.info.reward.is_none() => {
                self.warn(format!("The reference solution passes, but {name} has no recorded reward to check the replay against"));
            }
            (Action::ReplayJudges, _, None) => self.tell(format!(
                "The judges of {name} give one boundary, so the dispute does not change its verdict"
            )),
            (Action::Controls, None, _) => self.tell(format!("The controls of {name} hold")),
            (Action::ReplayJudges, _, Some(true)) => {
                self.warn(format!("The dispute changes the verdict of {name}"))
            }
            (Action::ReplayJudges, _, Some(false)) => {
                self.tell(format!("The dispute does not change the verdict of {name}"))
            }
            _ => self.tell(format!("{name}: {summary}")),
        }
    }
}
