//! The list of runs: its rows, cursor, filter and order.

use super::{
    App,
    input::{moved, rows_moved},
    opening::Then,
    search::ListSearch,
};
use crate::{
    library::{
        RunKey, Tally,
        filter::Filter,
        index::Update,
        sort::{Column, Order},
    },
    tui::{
        actions::Action,
        layout,
        message::{Change, Effect, Settled},
    },
};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct List {
    /// Only added to while a run is open, so that labelling one does not shuffle its neighbours.
    pub keys: Vec<RunKey>,
    pub cursor: usize,
    pub first: usize,
    pub filter: Filter,
    pub order: Order,
    pub tally: Tally,
    /// The runs behind a figure, and which figure.
    pub picked: Option<(String, HashSet<RunKey>)>,
    pub search: Option<ListSearch>,
    /// Rows have arrived since `keys` was made.
    pub(super) outdated: bool,
    /// The reviewer has chosen a row, so resuming must not move the cursor.
    pub(super) touched: bool,
}

impl List {
    pub fn new(filter: Filter) -> Self {
        List {
            filter,
            ..List::default()
        }
    }

    pub fn selected(&self) -> Option<RunKey> {
        self.keys.get(self.cursor).copied()
    }

    pub(super) fn select(&mut self, key: RunKey) {
        self.cursor = self
            .keys
            .iter()
            .position(|&other| other == key)
            .unwrap_or(self.cursor);
    }
}

/// The columns that fit, with their widths. The first takes whatever is left.
pub fn columns(width: u16, list: &List) -> Vec<(Column, u16)> {
    if list.search.is_some() {
        return vec![
            (Column::Task, (width * 3 / 10).min(45)),
            (Column::Reward, 7),
        ];
    }
    let wide = |from| width >= from;
    let model = (width / 7).min(34);
    let fixed = [
        (Column::Model, model, true),
        (Column::Calls, 6, wide(110)),
        (Column::Reward, 7, true),
        (Column::Score, 6, list.tally.scored > 0),
        (Column::Label, 19, true),
        (Column::Judges, 7, list.tally.scored == 0 || wide(100)),
        (Column::Verdict, if wide(160) { 27 } else { 7 }, wide(100)),
        (Column::Reviewed, if wide(120) { 10 } else { 4 }, true),
    ];
    let fixed = fixed
        .into_iter()
        .filter(|(_, _, fits)| *fits)
        .map(|(column, width, _)| (column, width));
    let rest = width.saturating_sub(fixed.clone().map(|(_, width)| width + 1).sum::<u16>() + 3);
    [(Column::Task, rest.min(70))]
        .into_iter()
        .chain(fixed)
        .collect()
}

impl App {
    pub(super) fn found(&mut self, updates: Vec<Update>) {
        self.list.outdated = true;
        let open = self
            .review
            .as_ref()
            .map(|review| (review.key, self.library.run(review.key).clone()));
        self.library.apply(updates);
        // The row must go on describing the steps on screen until the new ones are there too.
        if let Some((key, shown)) =
            open.filter(|(key, shown)| self.library.run(*key).id != shown.id)
        {
            self.library.replace(key, shown.clone());
            self.effects.push(Effect::Reload(key, shown));
        }
    }

    pub(super) fn settled(&mut self, settled: Settled) {
        let (first_time, known_problems) =
            (std::mem::take(&mut self.scanning), self.problems.len());
        self.library
            .set_ledger(settled.ledger, settled.imported.judges);
        (self.problems, self.samples, self.saved_filters) =
            (settled.problems, settled.samples, settled.filters);
        self.problems.extend(self.library.panel_fault());
        let unknown = self.list.filter.unknown_case(&self.library);
        self.problems
            .extend(unknown.map(|case| format!("--case: no run is named {case}")));
        self.problems
            .extend(settled.imported.problems.iter().map(ToString::to_string));
        self.refresh_list();
        // The ledger may have been read before these changes were made.
        for key in self.undo.clone() {
            self.effects.push(Effect::Store(
                key,
                self.library.run(key).clone(),
                Change::Refresh,
            ));
        }
        self.refresh_marks();
        if first_time && !self.list.touched {
            self.list.cursor = 0;
            let listed = self
                .list
                .keys
                .iter()
                .rev()
                .map(|&key| (self.library.run(key).id, key));
            let listed: HashMap<_, _> = listed.collect();
            if let Some(&key) = settled.visits.iter().find_map(|id| listed.get(id)) {
                self.list.select(key);
                self.tell(format!(
                    "You left off at this run: {} opens it",
                    self.key(Action::Open)
                ));
            }
            match (&self.list.keys[..], self.start_at.take()) {
                (&[key], Some(at)) => self.open_then(key, Then::GoTo(at)),
                (&[key], None) if self.list.filter.cases().len() == 1 => self.open(key),
                (_, Some(at)) => self.warn(format!("@{at} needs one run: write PATH#RUN@{at}")),
                _ => {}
            }
        }
        if let Some(first) = self
            .problems
            .first()
            .filter(|_| self.problems.len() > known_problems)
        {
            let (count, key) = (self.problems.len(), self.key(Action::Warnings));
            self.warn(format!("Problems: {count} ({key} lists them). {first}"));
        }
    }

    pub(super) fn refresh_list(&mut self) {
        let list = &mut self.list;
        let (selected, rows_above) = (list.selected(), list.cursor.saturating_sub(list.first));
        let mut keys = self.library.select(&list.filter, list.order);
        if let Some(search) = &list.search {
            keys.retain(|key| search.hits.contains_key(key));
        }
        if let Some((_, picked)) = &list.picked {
            keys.retain(|key| picked.contains(key));
        }
        if self.review.is_some() {
            let listed: HashSet<RunKey> = list.keys.iter().copied().collect();
            keys.retain(|key| !listed.contains(key));
            list.keys.extend(keys);
        } else {
            list.keys = keys;
        }
        list.cursor = moved(list.cursor, 0, list.keys.len());
        selected.into_iter().for_each(|key| list.select(key));
        (list.first, list.outdated) = (list.cursor.saturating_sub(rows_above), false);
        self.recount();
    }

    pub(super) fn recount(&mut self) {
        self.list.tally = self
            .list
            .keys
            .iter()
            .map(|&key| self.library.standing(key))
            .collect();
    }

    pub(super) fn move_in_list(&mut self, action: Action) {
        let rows = rows_moved(action, layout::list(self.screen).rows.height);
        self.move_list_cursor(rows.unwrap_or(0));
    }

    pub(super) fn move_list_cursor(&mut self, rows: isize) {
        self.list.touched = true;
        self.list.cursor = moved(self.list.cursor, rows, self.list.keys.len());
    }

    pub(super) fn set_filter(&mut self, filter: Filter) {
        self.list.filter = filter.with_cases(self.list.filter.cases().to_vec());
        self.refresh_list();
    }

    /// One level out: the search, then the filter.
    pub(super) fn widen_list(&mut self) {
        if self.list.search.is_none() && self.list.picked.take().is_some() {
            self.board
                .as_ref()
                .map(|board| board.figures.opener())
                .into_iter()
                .for_each(|opener| self.ask_for_figures(opener));
        } else if self.list.search.is_none() {
            self.list.filter = Filter::default();
        }
        self.search_list(None);
    }

    pub(super) fn sort_by_neighbour(&mut self, by: isize) {
        let shown = columns(self.screen.width, &self.list)
            .into_iter()
            .map(|(column, _)| column);
        let all: Vec<Column> = [Column::Path].into_iter().chain(shown).collect();
        let now = all
            .iter()
            .position(|&column| column == self.list.order.column)
            .unwrap_or(0);
        self.sort_by(all[(now as isize + by).rem_euclid(all.len() as isize) as usize]);
    }

    pub(super) fn put_disputed_first(&mut self) {
        self.list.order = Order::default();
        self.sort_by(Column::Judges);
        self.tell("Disputed runs come first. That finds faults, but says little about accuracy: a sample does");
    }

    /// Choosing the present column again reverses it.
    pub(super) fn sort_by(&mut self, column: Column) {
        let descending = self.list.order.column == column && !self.list.order.descending;
        self.list.order = Order { column, descending };
        self.list.keys.sort_unstable();
        self.list.order.sort(&self.library, &mut self.list.keys);
        self.move_list_cursor(isize::MIN);
    }
}
