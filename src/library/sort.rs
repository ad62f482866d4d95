//! The orders in which runs can be listed.

use super::{Library, RunKey};
use crate::label::Label;
use foldhash::HashMap;
use std::hash::Hash;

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
        let (brief, standing) = (|key| library.briefs.of(key), |key| library.standing(key));
        let is_blind = library.veiled.is_some();
        match self.column {
            Column::Path if self.descending => keys.reverse(),
            Column::Path => {}
            Column::Task => self.by(keys, |key| Some(&brief(key).task)),
            Column::Model => self.by(keys, |key| brief(key).model.as_ref()),
            Column::Calls => self.by(keys, |key| Some(brief(key).tool_calls)),
            Column::Reward => self.by(keys, |key| {
                let reward = match is_blind {
                    true => standing(key).run.info.reward,
                    false => brief(key).reward,
                };
                Some((reward?.value() * 1e9) as i64)
            }),
            Column::Score => self.by(keys, |key| {
                Some((standing(key).dossier.score? * 1e15) as i64)
            }),
            Column::Label => self.by(keys, |key| {
                match is_blind || library.ledger.contains_key(&brief(key).id) {
                    true => standing(key).with_shown(Label::meaning),
                    false => brief(key).suggested,
                }
            }),
            Column::Judges => self.by(keys, |key| {
                let standing = standing(key);
                standing
                    .dossier
                    .judges
                    .first()
                    .map(|_| !standing.disputed())
            }),
            Column::Verdict => self.by(keys, |key| standing(key).verdict()),
            Column::Reviewed => self.by(keys, |key| Some(standing(key).progress())),
        }
    }

    /// Runs without a value go last in either direction.
    fn by<T: Ord + Hash>(self, keys: &mut [RunKey], of: impl Fn(RunKey) -> Option<T>) {
        // In a loop of their own, the rows' fetches from memory overlap.
        let values = Vec::from_iter(keys.iter().map(|&key| of(key)));
        // Values repeat a great deal, so it is the distinct ones that are sorted.
        let mut alike: HashMap<Option<T>, Vec<RunKey>> = HashMap::default();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        formats::{Source, SourceKind},
        label::{Kind, Record},
        library::{Run, Settings, Standing, index::Update},
        store::Ledger,
        trajectory::{Reward, RunInfo, TrajectoryId},
    };
    use proptest::{collection::vec, option::of, prelude::*};
    use std::sync::Arc;

    fn no_candidate(kind: Kind) -> Record {
        Record::new(Label { candidate: None }, "someone", kind)
    }

    prop_compose! {
        /// There are few sources, so that runs replace one another.
        fn update()(
            source in 0..8u64,
            (case_id, task_name, model) in ("[a-c]", of("[a-c]"), of("[a-c]")),
            (id, tool_calls, reward, is_suggested) in (0..9u128, 0..3usize, of(0..2u8), any::<bool>()),
        ) -> Update {
            let reward = reward.and_then(|reward| Reward::new(reward.into()));
            let info = RunInfo { case_id, task_name, model, reward, ..RunInfo::default() };
            let mut run = Run::pending(Source { path: "run".into(), kind: SourceKind::Named }, info);
            run.id = TrajectoryId(id);
            run.tool_calls = tool_calls;
            run.suggestion = is_suggested.then(|| Box::new(no_candidate(Kind::Rules)));
            Update { source, runs: vec![Arc::new(run)] }
        }
    }

    fn assert_follows<T: Ord>(library: &Library, column: Column, shown: fn(Standing) -> Option<T>) {
        let mut sorted = Vec::from_iter(library.keys());
        let mut expected = sorted.clone();
        expected.sort_by_key(|&key| {
            let value = shown(library.standing(key));
            (value.is_none(), value)
        });
        let descending = false;
        Order { column, descending }.sort(library, &mut sorted);
        assert_eq!(sorted, expected, "{column:?}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_order_follows_what_is_shown_and_nothing_hidden(
            updates in vec(update(), 0..16),
            labelled in vec(0..9u128, 0..4),
            blind: bool,
        ) {
            let mut library = Library::new(&Settings { blind, ..Settings::default() });
            library.apply(updates);
            let mut ledger = Ledger::default();
            for id in labelled {
                ledger.entry(TrajectoryId(id)).or_default().people = vec![no_candidate(Kind::Human)];
            }
            library.set_ledger(ledger, Default::default());
            assert_follows(&library, Column::Task, |s| Some(s.run.task().to_owned()));
            assert_follows(&library, Column::Model, |s| s.run.info.model.clone());
            assert_follows(&library, Column::Calls, |s| Some(s.run.tool_calls));
            assert_follows(&library, Column::Reward, |s| s.passed());
            assert_follows(&library, Column::Label, |s| s.with_shown(Label::meaning));
        }
    }
}
