//! Work on many runs, or many points of one, while the review goes on. One batch runs at a time.

use super::{App, prompt::Purpose};
use crate::{
    library::{
        RunKey,
        batch::Progress,
        replaying::bulk::{self, Bulk, Job, Target},
    },
    replay::{self, Stop},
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
        if self.batch.is_some() {
            return self.warn(format!(
                "A batch is still running: {} stops it",
                self.key(Action::StopReplay)
            ));
        }
        if self.scanning {
            return self.warn("Runs are still being read; try again in a moment");
        }
        match (self.work_for(action), &self.review) {
            (Err(why_not), _) => self.warn(why_not),
            (Ok(_), Some(_)) => self.start_batch(action),
            (Ok(work), None) => self.ask_with(Purpose::Confirm(action), work.describe()),
        }
    }

    fn work_for(&self, action: Action) -> Result<Work, String> {
        let stops = |key: RunKey| {
            let standing = self.library.standing(key);
            match (action, &self.review) {
                (Action::Timeline, Some(review)) => {
                    let calls = replay::changing_calls(&review.outermost().transcript.trajectory);
                    calls.into_iter().map(Stop::At).collect()
                }
                (Action::ReplayJudges, _) if !standing.disputed() => Vec::new(),
                (Action::ReplayJudges, _) => Target::Judges.stops(&standing).unwrap_or_default(),
                (Action::Controls, Some(_)) => vec![self.boundary_stop().unwrap_or(Stop::End)],
                _ => Target::Boundary.stops(&standing).unwrap_or_default(),
            }
        };
        let keys = self
            .review
            .as_ref()
            .map_or_else(|| self.list.keys.clone(), |review| vec![review.key]);
        let jobs = keys.into_iter().flat_map(|key| {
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

    pub(super) fn start_batch(&mut self, action: Action) {
        let Ok(work) = self.work_for(action) else {
            return;
        };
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
            (Action::Controls, Some(doubt), _) => {
                self.warn(format!("The verdicts of {name} are untrusted: {doubt}"))
            }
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
