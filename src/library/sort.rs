//! The orders in which runs can be listed.

use super::{Library, RunKey, Standing};
use crate::label::Label;
use std::{collections::HashMap, hash::Hash};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Column {
    /// As found on disk, by path.
    #[default]
    Path,
    Task,
    Model,
    Calls,
    Reward,
    Score,
    Label,
    Judges,
    Verdict,
    Reviewed,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Order {
    pub column: Column,
    pub descending: bool,
}

impl Order {
    /// Ties stay in the order of their paths.
    pub fn sort(self, library: &Library, keys: &mut [RunKey]) {
        let by = Sorter {
            library,
            descending: self.descending,
        };
        match self.column {
            Column::Path if self.descending => keys.reverse(),
            Column::Path => {}
            Column::Task => by.value(keys, |s| {
                s.run.info.task_name.as_ref().or(Some(&s.run.info.case_id))
            }),
            Column::Model => by.value(keys, |s| s.run.info.model.as_ref()),
            Column::Calls => by.value(keys, |s| Some(s.run.tool_calls)),
            Column::Reward => by.value(keys, |s| Some((s.run.info.reward?.value() * 1e9) as i64)),
            Column::Score => by.value(keys, |s| Some((s.dossier.score? * 1e15) as i64)),
            Column::Label => by.value(keys, |s| s.with_shown(Label::meaning)),
            Column::Judges => by.value(keys, |s| s.dossier.judges.first().map(|_| !s.disputed())),
            Column::Verdict => by.value(keys, |s| s.verdict()),
            Column::Reviewed => by.value(keys, |s| Some(s.progress())),
        }
    }
}

struct Sorter<'a> {
    library: &'a Library,
    descending: bool,
}

impl<'a> Sorter<'a> {
    /// Runs without a value go last in either direction.
    fn value<T: Ord + Hash>(&self, keys: &mut [RunKey], of: impl Fn(Standing<'a>) -> Option<T>) {
        // In a loop of their own, the rows' fetches from memory overlap.
        let values = Vec::from_iter(keys.iter().map(|&key| of(self.library.standing(key))));
        // Values repeat a great deal, so it is the distinct ones that are sorted.
        let mut alike: HashMap<Option<T>, Vec<RunKey>> = HashMap::new();
        for (value, &key) in values.into_iter().zip(&*keys) {
            alike.entry(value).or_default().push(key);
        }
        let mut groups = Vec::from_iter(alike);
        groups.sort_unstable_by(|(a, _), (b, _)| match (a, b) {
            (Some(a), Some(b)) if !self.descending => a.cmp(b),
            _ => b.cmp(a),
        });
        keys.iter_mut()
            .zip(groups.into_iter().flat_map(|(_, keys)| keys))
            .for_each(|(place, key)| *place = key);
    }
}
