//! What the list sorts runs by, kept side by side: fetching it from each run costs several frames.

use super::{Run, RunKey};
use crate::{
    label::Meaning,
    trajectory::{Reward, TrajectoryId},
};
use std::sync::Arc;

/// Never veiled, so blind review may use only the task, the model and the calls.
#[derive(Debug)]
pub struct Brief {
    pub id: TrajectoryId,
    pub task: Arc<String>,
    pub model: Option<Arc<String>>,
    pub tool_calls: usize,
    pub reward: Option<Reward>,
    pub suggested: Option<Meaning>,
}

#[derive(Debug, Default)]
pub struct Briefs {
    rows: Vec<Brief>,
    names: foldhash::HashSet<Arc<String>>,
}

impl Briefs {
    pub fn of(&self, key: RunKey) -> &Brief {
        &self.rows[key.0]
    }

    /// The key is one in use, or the next.
    pub fn set(&mut self, key: RunKey, run: &Run) {
        let brief = Brief {
            id: run.id,
            task: self.shared(run.task()),
            model: run.info.model.as_deref().map(|model| self.shared(model)),
            tool_calls: run.tool_calls,
            reward: run.info.reward,
            suggested: run.suggestion.as_ref().map(|rules| rules.label.meaning()),
        };
        match self.rows.get_mut(key.0) {
            Some(row) => *row = brief,
            None => self.rows.push(brief),
        }
    }

    fn shared(&mut self, name: &str) -> Arc<String> {
        let name = Arc::new(name.to_owned());
        self.names.get(&name).cloned().unwrap_or_else(|| {
            self.names.insert(name.clone());
            name
        })
    }
}
