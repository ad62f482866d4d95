//! The workers' side of replays, one at a time and in bulk.

use super::workers::{Context, described};
use crate::{
    library::{
        Run,
        replaying::{
            self,
            bulk::{Bulk, Job, Summary},
        },
    },
    replay::{Cancel, Stop},
    store::{Replayed, Store},
    trajectory::Trajectory,
    tui::message::{BatchNews, Message, Purpose, ReplayNews, Ticket},
};
use anyhow::{Context as _, Result, ensure};

impl Context {
    pub(super) fn replay(
        &self,
        ticket: Ticket,
        run: &Run,
        trajectory: &Trajectory,
        (stop, purpose): (Stop, Purpose),
        cancel: &Cancel,
    ) {
        let tell = |news| self.send(Message::Replay(ticket, news));
        let replay = || {
            let (plan, caveat) = match purpose {
                Purpose::Changes(Some(split)) => {
                    replaying::plan_changes(run, trajectory, split, &self.settings)?
                }
                _ => (
                    replaying::plan(run, trajectory, stop, &self.settings)?,
                    None,
                ),
            };
            caveat
                .into_iter()
                .for_each(|caveat| self.send(Message::Failed(caveat)));
            tell(ReplayNews::Planned {
                sandbox: plan.sandbox(),
                calls: plan.call_count(),
                notices: plan.notices(),
            });
            let on_event = |event| tell(ReplayNews::Event(event));
            Ok(match purpose {
                Purpose::Shell => ReplayNews::Held(plan.hold(&on_event, cancel)?),
                Purpose::Changes(split) => {
                    ReplayNews::Changes(plan.changes(split, &on_event, cancel)?, split)
                }
                Purpose::Verdict | Purpose::Teacher => {
                    let report = plan.run(&on_event, cancel).context("cancelled")?;
                    let mut store = Store::open(&self.settings.db)?;
                    store.add_verdict(
                        &run.subject(),
                        stop,
                        &replaying::digest(plan.task(), trajectory, &self.settings),
                        &report,
                    )?;
                    let dossier = replaying::current_dossier(run, &store, &self.settings)?;
                    ReplayNews::Finished(Box::new(report), Box::new(dossier))
                }
            })
        };
        tell(match described(replay()) {
            Err(_) if cancel.is_cancelled() => ReplayNews::Cancelled,
            news => news.unwrap_or_else(ReplayNews::Refused),
        });
    }

    pub(super) fn recall(&self, ticket: Ticket, replayed: &Replayed) {
        let report = || {
            let report = Store::open(&self.settings.db)?.report(replayed)?;
            report.context("Its verdict came in a label file, without the evaluator's output.")
        };
        let news = described(report())
            .map_or_else(ReplayNews::Refused, |r| ReplayNews::Recalled(Box::new(r)));
        self.send(Message::Replay(ticket, news));
    }

    pub(super) fn replay_in_bulk(
        &self,
        jobs: &[Job],
        bulk: &Bulk,
        cancel: &Cancel,
    ) -> Result<String> {
        let mut summary = Summary::default();
        let on_notice =
            |notice: &str| self.send(Message::Batch(BatchNews::Notice(notice.to_owned())));
        bulk.run(
            jobs,
            &self.settings,
            cancel,
            &on_notice,
            |index, outcome, progress| {
                summary.count(&outcome);
                self.batch_step(&jobs[index].run, progress);
            },
        )?;
        ensure!(summary.invalid.is_empty(), "{summary}");
        Ok(summary.to_string())
    }
}
