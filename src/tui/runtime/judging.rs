//! The workers' side of running the panel.

use super::workers::{Context, described};
use crate::{
    library::{Run, judging::Judging},
    replay::Cancel,
    tui::message::Message,
};
use anyhow::{Result, ensure};
use std::sync::Arc;

impl Context {
    pub(super) fn estimate(&self, runs: Vec<Arc<Run>>) {
        let estimate = || {
            let judging = Judging::new(&self.settings, runs)?;
            let names: Vec<&str> = judging.judges.iter().map(|judge| &*judge.name).collect();
            let terms = format!(
                "{}: {}",
                names.join(", "),
                judging.estimate(&self.settings)?
            );
            Ok(Message::Estimated(Box::new(judging), terms))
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
}
