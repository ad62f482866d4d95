//! The list of runs: its rows, cursor, filter and order.

use super::{
    App,
    input::{moved, rows_moved},
};
use crate::{
    library::{
        Run, RunKey, Tally,
        filter::Filter,
        sort::{Column, Order},
    },
    tui::{
        actions::Action,
        layout,
        message::{Change, Effect, Settled},
    },
};
use std::{collections::HashMap, sync::Arc};

#[derive(Default)]
pub struct List {
    /// Frozen while a run is open, so that labelling one does not shuffle its neighbours.
    pub keys: Vec<RunKey>,
    pub cursor: usize,
    pub first: usize,
    pub filter: Filter,
    pub order: Order,
    pub tally: Tally,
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
pub fn columns(width: u16) -> Vec<(Column, u16)> {
    let wide = |from| width >= from;
    let model = (width / 7).min(34);
    let fixed = [
        (Column::Model, model, true),
        (Column::Calls, 6, wide(110)),
        (Column::Reward, 7, true),
        (Column::Label, 19, true),
        (Column::Judges, 7, true),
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
    pub(super) fn found(&mut self, runs: Vec<Arc<Run>>) {
        self.library.add(runs);
        self.refresh_list();
    }

    pub(super) fn settled(&mut self, settled: Settled) {
        self.scanning = false;
        self.library
            .set_ledger(settled.ledger, settled.imported.judges);
        self.problems = settled.problems;
        self.problems.extend(self.library.panel.fault());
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
        if !self.list.touched {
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
            if self.list.filter.cases().len() == 1 && self.list.keys.len() == 1 {
                self.open_selected();
            }
        }
        if let Some(first) = self.problems.first() {
            let (count, key) = (self.problems.len(), self.key(Action::Warnings));
            self.warn(format!("Problems: {count} ({key} lists them). {first}"));
        }
    }

    pub(super) fn refresh_list(&mut self) {
        let selected = self.list.selected();
        self.list.keys = self.library.select(&self.list.filter, self.list.order);
        self.list.cursor = moved(self.list.cursor, 0, self.list.keys.len());
        if let Some(key) = selected {
            self.list.select(key);
        }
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

    pub(super) fn clear_filter(&mut self) {
        self.list.filter = Filter::default();
        self.refresh_list();
    }

    pub(super) fn sort_by_neighbour(&mut self, by: isize) {
        let shown = columns(self.screen.width)
            .into_iter()
            .map(|(column, _)| column);
        let all: Vec<Column> = [Column::Path].into_iter().chain(shown).collect();
        let now = all
            .iter()
            .position(|&column| column == self.list.order.column)
            .unwrap_or(0);
        self.sort_by(all[(now as isize + by).rem_euclid(all.len() as isize) as usize]);
    }

    /// Choosing the present column again reverses it.
    pub(super) fn sort_by(&mut self, column: Column) {
        let descending = self.list.order.column == column && !self.list.order.descending;
        self.list.order = Order { column, descending };
        self.refresh_list();
        self.move_list_cursor(isize::MIN);
    }
}
