//! Going from run to run.

use super::{App, review::Review};
use crate::{
    library::{Progress, RunKey},
    trajectory::Address,
    tui::{
        actions::Action,
        message::{Effect, Opened, Ticket},
    },
};

/// What a run is being opened for.
#[derive(Clone, Copy)]
pub enum Then {
    Stay,
    GoTo(Address),
    GoToRow(usize),
    PairUp,
    StandBeside,
}

impl App {
    pub(super) fn open(&mut self, key: RunKey) {
        self.open_then(key, Then::Stay);
    }

    pub(super) fn open_then(&mut self, key: RunKey, then: Then) {
        self.after_opening = then;
        let ticket = self.ticket();
        self.list.touched = true;
        self.opening = Some((ticket, key));
        self.effects
            .push(Effect::Open(ticket, self.library.run(key).clone()));
    }

    pub(super) fn open_selected(&mut self) {
        if let Some(key) = self.list.selected() {
            self.open(key);
        }
    }

    pub(super) fn open_neighbour(&mut self, by: isize) {
        let index = self.list.cursor.checked_add_signed(by);
        match index.and_then(|index| self.list.keys.get(index)) {
            Some(&key) => self.open(key),
            None if by > 0 => self.warn("This is the last run in the list"),
            None => self.warn("This is the first run in the list"),
        }
    }

    /// Goes on down the list and round to its top; `false` when no run is left.
    pub(super) fn open_next_unreviewed(&mut self) -> bool {
        let (before, after) = self
            .list
            .keys
            .split_at((self.list.cursor + 1).min(self.list.keys.len()));
        let waits = |key: &&RunKey| {
            let standing = self.library.standing(**key);
            (standing.run.steps > 0 || standing.run.pending)
                && standing.my_label().is_none()
                && standing.progress() != Progress::Unsure
        };
        let next = after.iter().chain(before).find(waits).copied();
        next.map(|key| self.open(key)).is_some()
    }

    pub(super) fn opened(&mut self, ticket: Ticket, opened: Result<Box<Opened>, String>) {
        let Some((_, key)) = self.opening.take_if(|(awaited, _)| *awaited == ticket) else {
            return;
        };
        let Opened {
            run,
            transcript,
            dossier,
            evaluation,
        } = match opened {
            Ok(opened) => *opened,
            Err(error) => {
                self.typed_ahead.clear();
                return self.warn(error);
            }
        };
        let id = run.id;
        self.library.replace(key, run);
        self.library.set_findings(id, dossier.clone());
        self.library.set_labels(id, dossier);
        let unfold_all = self.review.as_ref().is_some_and(|review| review.unfold_all);
        let review = Review::new(key, transcript, evaluation, unfold_all);
        if matches!(self.after_opening, Then::StandBeside) {
            return self.stand_beside(review);
        }
        self.list.select(key);
        (self.review, self.pair) = (Some(review), None);
        self.refresh_marks();
        let Some(review) = &self.review else { return };
        let first_call = review
            .reader
            .transcript
            .rows
            .iter()
            .position(|row| row.address().is_some());
        let start = review.marks.boundary.or(first_call).unwrap_or(0);
        self.go_to_row(start);
        self.search_run(
            self.list.search.as_ref().map(|search| search.query.clone()),
            true,
        );
        match self.after_opening {
            Then::GoTo(at) => self.go_to_address(at),
            Then::GoToRow(row) => self.go_to_row(row),
            Then::PairUp => self.pair_up(),
            Then::Stay | Then::StandBeside => {}
        }
        let warnings = self.library.standing(key).warnings();
        if let Some(first) = warnings.first().filter(|_| self.notice.is_none()) {
            self.warn(format!(
                "{first} ({} shows all)",
                self.key(Action::Warnings)
            ));
        }
    }

    /// The cursor and the scrolling stay where they are.
    pub(super) fn reloaded(&mut self, key: RunKey, opened: Opened) {
        let Opened {
            run,
            transcript,
            dossier,
            evaluation,
        } = opened;
        if run.steps == 0 {
            return;
        }
        self.library.set_labels(run.id, dossier);
        self.library.replace(key, run);
        let Some(review) = self.review.as_mut().filter(|review| review.key == key) else {
            return;
        };
        let reader = review.parents.first_mut().unwrap_or(&mut review.reader);
        reader.cursor = reader.cursor.min(transcript.rows.len().saturating_sub(1));
        reader.transcript = transcript;
        (review.evaluation, review.search) = (evaluation, None);
        self.refresh_marks();
        self.highlight_near_cursor();
    }

    pub(super) fn close_review(&mut self) {
        (self.review, self.pair) = (None, None);
        self.refresh_list();
    }
}
