//! The open run: its cursor and its panes.

use super::{
    App,
    input::{moved, rows_moved},
    marks::Marks,
    search::Search,
};
use crate::{
    library::RunKey,
    trajectory::{Address, Evaluation},
    tui::{
        actions::Action,
        layout::{self, Pane, ReviewLayout},
        message::Effect,
        text::Pager,
        transcript::{Row, RowKind, Transcript},
    },
};
use std::{collections::BTreeSet, sync::Arc};

/// How many rows either side of the cursor are highlighted ahead of need.
const HIGHLIGHT_REACH: usize = 3;

pub struct Review {
    pub key: RunKey,
    pub reader: Reader,
    /// The readers of the runs that a subagent on screen is nested in, outermost first.
    pub parents: Vec<Reader>,
    pub evaluation: Option<Evaluation>,
    pub focus: Pane,
    pub unfold_all: bool,
    pub marks: Marks,
    pub search: Option<Search>,
}

pub struct Reader {
    pub transcript: Arc<Transcript>,
    pub cursor: usize,
    /// The outline's first line. The rule under the boundary is a line too.
    pub first: usize,
    pub pager: Pager,
}

impl Review {
    /// The run itself, also while one of its subagents is on screen.
    pub fn outermost(&self) -> &Reader {
        self.parents.first().unwrap_or(&self.reader)
    }

    pub fn new(
        key: RunKey,
        transcript: Arc<Transcript>,
        evaluation: Option<Evaluation>,
        unfold_all: bool,
    ) -> Self {
        Review {
            key,
            reader: Reader::new(transcript),
            parents: Vec::new(),
            evaluation,
            focus: Pane::Outline,
            unfold_all,
            marks: Marks::default(),
            search: None,
        }
    }
}

impl Reader {
    fn new(transcript: Arc<Transcript>) -> Self {
        Reader {
            transcript,
            cursor: 0,
            first: 0,
            pager: Pager::default(),
        }
    }

    pub fn row(&self) -> Option<&Row> {
        self.transcript.rows.get(self.cursor)
    }
}

impl App {
    pub fn review_layout(&self) -> ReviewLayout {
        let (label_rows, focus) = self.review.as_ref().map_or((0, Pane::Outline), |review| {
            let standing = self.library.standing(review.key);
            (
                standing.others().count() + 1 + usize::from(standing.findings().next().is_some()),
                review.focus,
            )
        });
        let graded = self
            .review
            .as_ref()
            .is_some_and(|review| review.marks.verdicts.len() > 1);
        layout::review(
            self.screen,
            1 + u16::from(graded)
                + u16::from(
                    self.review
                        .as_ref()
                        .is_some_and(|review| !review.marks.curve.is_empty()),
                ),
            label_rows,
            self.shown_replay().is_some(),
            focus,
        )
    }

    pub(super) fn refresh_marks(&mut self) {
        if let Some(review) = &mut self.review {
            review.marks = match review.parents.is_empty() {
                true => Marks::new(
                    &self.library.standing(review.key),
                    &review.reader.transcript,
                ),
                false => Marks::default(),
            };
        }
    }

    pub(super) fn keep_cursors_in_view(&mut self) {
        self.board
            .iter_mut()
            .for_each(|board| board.fit(layout::board(self.screen)));
        let (list, height) = (
            &mut self.list,
            layout::list(self.screen).rows.height as usize,
        );
        list.first = layout::follow(list.first, list.cursor, height, list.keys.len());
        let height = layout::inside(self.review_layout().outline).height as usize;
        let has_replay = self.shown_replay().is_some();
        if let Some(Review {
            reader,
            marks,
            focus,
            ..
        }) = &mut self.review
        {
            let lines = reader.transcript.rows.len() + usize::from(marks.boundary.is_some());
            reader.first =
                layout::follow(reader.first, marks.line_of(reader.cursor), height, lines);
            if *focus == Pane::Replay && !has_replay {
                *focus = Pane::Outline;
            }
        }
    }

    pub(super) fn go_to_row(&mut self, row: usize) {
        let height = layout::inside(self.review_layout().outline).height as usize;
        let Some(Review {
            reader, unfold_all, ..
        }) = &mut self.review
        else {
            return;
        };
        let rows = &reader.transcript.rows;
        reader.cursor = moved(row, 0, rows.len());
        reader.pager = Pager::new(*unfold_all);
        if !(reader.first..reader.first + height).contains(&reader.cursor) {
            reader.first = reader.cursor.saturating_sub(height / 3);
        }
        self.highlight_near_cursor();
    }

    pub(super) fn highlight_near_cursor(&mut self) {
        let Some(Review { reader, .. }) = &self.review else {
            return;
        };
        let rows = &reader.transcript.rows;
        let near = (0..=HIGHLIGHT_REACH)
            .flat_map(|by| [reader.cursor + by, reader.cursor.wrapping_sub(by)]);
        let beside = self.pair.as_ref().and_then(|pair| pair.right.reader.row());
        let blocks = beside
            .into_iter()
            .chain(near.filter_map(|row| rows.get(row)))
            .flat_map(|row| &row.page.blocks);
        let pending: Vec<_> = blocks
            .filter(|block| block.needs_highlighting())
            .cloned()
            .collect();
        if !pending.is_empty() {
            self.effects.push(Effect::Highlight(pending));
        }
    }

    pub(super) fn pane_height(&self, pane: Pane) -> u16 {
        layout::inside(self.review_layout().pane(pane)).height
    }

    pub(super) fn move_in_review(&mut self, action: Action) {
        let Some(focus) = self.review.as_ref().map(|review| review.focus) else {
            return;
        };
        self.scroll(
            focus,
            rows_moved(action, self.pane_height(focus)).unwrap_or(0),
        );
    }

    pub(super) fn scroll_half(&mut self, pane: Pane, direction: isize) {
        self.scroll(
            pane,
            direction * (self.pane_height(pane) as isize / 2).max(1),
        );
    }

    pub(super) fn scroll(&mut self, pane: Pane, rows: isize) {
        let size = layout::inside(self.review_layout().pane(pane)).as_size();
        let Some(Review { reader, key, .. }) = &mut self.review else {
            return;
        };
        match pane {
            Pane::Outline => {
                let row = moved(reader.cursor, rows, reader.transcript.rows.len());
                if row != reader.cursor {
                    self.go_to_row(row);
                }
            }
            Pane::Detail => {
                if let Some(row) = reader.transcript.rows.get(reader.cursor) {
                    reader.pager.scroll(&row.page, size, rows);
                }
            }
            Pane::Replay => {
                if let Some(replay) = self.replays.get_mut(key) {
                    replay.scroll(size, rows);
                }
            }
        }
    }

    pub(super) fn switch_pane(&mut self, by: isize) {
        let count = 2 + isize::from(self.shown_replay().is_some());
        if let Some(review) = &mut self.review {
            let next = (review.focus as isize + by).rem_euclid(count);
            review.focus = [Pane::Outline, Pane::Detail, Pane::Replay][next as usize];
        }
    }

    pub(super) fn toggle_fold(&mut self, everywhere: bool) {
        let Some(review) = &mut self.review else {
            return;
        };
        review.unfold_all ^= everywhere;
        let unfolded = if everywhere {
            review.unfold_all
        } else {
            !review.reader.pager.unfolded
        };
        match unfolded {
            true => review.reader.pager.unfolded = true,
            false => review.reader.pager = Pager::default(),
        }
        if everywhere {
            self.tell(if unfolded {
                "Every call is unfolded"
            } else {
                "Long text is folded"
            });
        }
    }

    pub(super) fn open_row(&mut self) {
        let Some(review) = &mut self.review else {
            return;
        };
        let Some(RowKind::Subagent(inner)) = review.reader.row().map(|row| &row.kind) else {
            return self.toggle_fold(false);
        };
        let inner = Reader::new(inner.clone());
        review
            .parents
            .push(std::mem::replace(&mut review.reader, inner));
        let query = review.search.take().map(|search| search.query);
        self.refresh_marks();
        self.go_to_row(0);
        self.search_run(query, true);
    }

    /// One level out: the search, the pane, the subagent, then the run.
    pub(super) fn back_from_review(&mut self) {
        let Some(review) = &mut self.review else {
            return;
        };
        let own_search = review.search.take().is_some() && self.list.search.is_none();
        if own_search || std::mem::take(&mut review.focus) != Pane::Outline {
            return;
        }
        match review.parents.pop() {
            Some(parent) => review.reader = parent,
            None => self.close_review(),
        }
        self.refresh_marks();
    }

    pub(super) fn go_to_boundary(&mut self) {
        match self
            .review
            .as_ref()
            .and_then(|review| review.marks.boundary)
        {
            Some(row) => self.go_to_row(row),
            None => self.warn(format!(
                "There is no boundary: {} puts it on this call",
                self.key(Action::SetBoundary)
            )),
        }
    }

    pub(super) fn go_to_check(&mut self, forward: bool) {
        let checks = self
            .review
            .as_ref()
            .map(|review| review.marks.checks.clone());
        self.cycle(
            &checks.unwrap_or_default(),
            forward,
            "No call is marked as a check",
        );
    }

    pub(super) fn go_to_write(&mut self, forward: bool) {
        let Some(transcript) = self
            .review
            .as_ref()
            .map(|review| review.reader.transcript.clone())
        else {
            return;
        };
        let rows = transcript
            .deliverable_writes
            .iter()
            .filter_map(|&at| transcript.row_of(at))
            .collect();
        self.cycle(&rows, forward, "No call plainly writes a deliverable");
    }

    pub(super) fn go_to_next_judge(&mut self) {
        let judged = self.review.iter().flat_map(|review| &review.marks.judges);
        let rows = judged.map(|(row, _)| *row).collect();
        self.cycle(&rows, true, "No judge gives a boundary in this run");
    }

    pub(super) fn cycle(&mut self, rows: &BTreeSet<usize>, forward: bool, when_empty: &str) {
        let cursor = self
            .review
            .as_ref()
            .map_or(0, |review| review.reader.cursor);
        let next = match forward {
            true => rows.range(cursor + 1..).next().or(rows.first()),
            false => rows.range(..cursor).next_back().or(rows.last()),
        };
        match next {
            Some(&row) => self.go_to_row(row),
            None => self.warn(when_empty),
        }
    }

    pub(super) fn go_to_address(&mut self, at: Address) {
        match self
            .review
            .as_ref()
            .and_then(|review| review.reader.transcript.row_of(at))
        {
            Some(row) => self.go_to_row(row),
            None => self.warn(format!("There is no call {at} here")),
        }
    }

    /// The call under the cursor, if it is one of the run's own; else says why not.
    pub(super) fn call_at_cursor(&mut self) -> Option<Address> {
        let review = self.focused()?;
        let at = review.reader.row().and_then(Row::address);
        if !review.parents.is_empty() {
            self.warn(format!(
                "This is a subagent's call: {} returns to the run",
                self.key(Action::Back)
            ));
            return None;
        }
        if at.is_none() {
            self.warn("This row is not a tool call; move to one");
        }
        at
    }
}
