//! Two runs of one task side by side, aligned at their boundaries.

use super::{App, input::rows_moved, marks::Marks, opening::Then, review::Review};
use crate::{
    library::{Run, RunKey, filter::Filter, sort::Order},
    trajectory::Step,
    tui::{actions::Action, figures::turned, layout, text::Pager},
};

/// The open run is on the left.
pub struct Pair {
    pub right: Review,
    /// The rows that line up, the left one first.
    pub anchors: [isize; 2],
    /// The cursor's distance from both boundaries, in rows.
    pub offset: isize,
    pub right_has_focus: bool,
    /// The right run's place among the task's other runs, and their number.
    pub place: (usize, usize),
}

/// The row of `own` that lines up with `other`'s: the hand-over if one continues the other, else the
/// boundary, else the first.
fn anchor(own: &Review, other: &Review) -> isize {
    let (transcript, partner) = (&own.reader.transcript, &other.reader.transcript.trajectory);
    let as_student = partner
        .hand_over()
        .filter(|hand_over| hand_over.student_trajectory_id == transcript.trajectory.id);
    let as_continued = transcript.trajectory.steps.iter().find(|step| {
        step.hand_over
            .as_ref()
            .is_some_and(|hand_over| hand_over.student_trajectory_id == partner.id)
    });
    let last_call = |step: &Step| {
        transcript
            .rows
            .iter()
            .rposition(|row| row.step < step.id && row.address().is_some())
    };
    as_student
        .and_then(|hand_over| transcript.row_of(hand_over.at))
        .or(as_continued.and_then(last_call))
        .or(own.marks.boundary)
        .unwrap_or(0) as isize
}

pub fn row_at(review: &Review, row: isize) -> Option<usize> {
    usize::try_from(row)
        .ok()
        .filter(|&row| row < review.reader.transcript.rows.len())
}

impl App {
    /// The task's other runs, whatever the filter; its student or its continuations come first, then those that ended differently.
    fn partners(&self, key: RunKey) -> Vec<RunKey> {
        let own = self.library.standing(key);
        let is_partner = |&other: &RunKey| {
            other != key
                && self.library.run(other).task() == own.run.task()
                && self.library.run(other).steps > 0
        };
        let mut partners: Vec<RunKey> = self
            .library
            .select(&Filter::default(), Order::default())
            .into_iter()
            .filter(is_partner)
            .collect();
        partners.sort_by_key(|&other| {
            let other = self.library.standing(other);
            let continues = |a: &Run, b: &Run| {
                a.hand_over
                    .as_ref()
                    .is_some_and(|hand_over| hand_over.student_trajectory_id == b.id)
            };
            (
                !continues(own.run, other.run) && !continues(other.run, own.run),
                other.passed() == own.passed(),
                other.run.info.model != own.run.info.model,
            )
        });
        partners
    }

    pub(super) fn pair_up(&mut self) {
        match (&self.review, self.list.selected()) {
            (Some(review), _) if !review.parents.is_empty() => self.warn(format!(
                "This is a subagent: {} returns to the run",
                self.key(Action::Back)
            )),
            (Some(review), _) => match self.partners(review.key).first() {
                Some(&partner) => self.open_then(partner, Then::StandBeside),
                None => self.warn("No other run of this task is open"),
            },
            (None, Some(key)) => self.open_then(key, Then::PairUp),
            (None, None) => {}
        }
    }

    pub(super) fn stand_beside(&mut self, mut right: Review) {
        let Some(left) = &self.review else { return };
        right.marks = Marks::new(&self.library.standing(right.key), &right.reader.transcript);
        let partners = self.partners(left.key);
        let place = (
            partners
                .iter()
                .position(|&key| key == right.key)
                .unwrap_or(0),
            partners.len(),
        );
        let anchors = [anchor(left, &right), anchor(&right, left)];
        let offset = self
            .pair
            .as_ref()
            .map_or(left.reader.cursor as isize - anchors[0], |pair| pair.offset);
        self.review
            .iter_mut()
            .for_each(|left| left.focus = layout::Pane::Outline);
        self.pair = Some(Pair {
            right,
            anchors,
            offset,
            right_has_focus: self.pair.as_ref().is_some_and(|pair| pair.right_has_focus),
            place,
        });
        self.move_in_pair(0);
    }

    pub(super) fn move_in_pair(&mut self, rows: isize) {
        let (Some(left), Some(pair)) = (&mut self.review, &mut self.pair) else {
            return;
        };
        let (last, [own, other]) = (
            |review: &Review| review.reader.transcript.rows.len() as isize - 1,
            pair.anchors,
        );
        pair.offset = pair
            .offset
            .saturating_add(rows)
            .min((last(left) - own).max(last(&pair.right) - other))
            .max(-own.max(other));
        for (review, anchor) in [left, &mut pair.right].into_iter().zip(pair.anchors) {
            review.reader.cursor =
                row_at(review, anchor + pair.offset).unwrap_or(review.reader.cursor);
            review.reader.pager = Pager::new(review.unfold_all);
        }
        self.highlight_near_cursor();
    }

    pub(super) fn pair_action(&mut self, action: Action) {
        use Action::*;
        let [_, outline, detail] = layout::pair(self.screen)[0].map(layout::inside);
        let (Some(left), Some(pair)) = (&mut self.review, &mut self.pair) else {
            return;
        };
        let (own, focused) = (
            left.key,
            if pair.right_has_focus {
                &mut pair.right
            } else {
                left
            },
        );
        match (action, rows_moved(action, outline.height)) {
            (_, Some(rows)) => self.move_in_pair(rows),
            (ToBoundary, _) => {
                pair.offset = 0;
                self.move_in_pair(0);
            }
            (NextPane | PreviousPane, _) => pair.right_has_focus ^= true,
            (Fold, _) => focused.reader.pager.unfolded ^= true,
            (ScrollDown | ScrollUp, _) => {
                let (reader, rows) = (&mut focused.reader, (detail.height as isize / 2).max(1));
                if let Some(row) = reader.transcript.rows.get(reader.cursor) {
                    reader.pager.scroll(
                        &row.page,
                        detail.as_size(),
                        if action == ScrollDown { rows } else { -rows },
                    );
                }
            }
            (NextRun | PreviousRun, _) => {
                let (place, partners) = (pair.place.0, self.partners(own));
                if let Some(&next) =
                    partners.get(turned(place, action == NextRun, partners.len().max(1)))
                {
                    self.open_then(next, Then::StandBeside);
                }
            }
            (Open, _) if pair.right_has_focus => {
                let (key, row) = (focused.key, focused.reader.cursor);
                self.open_then(key, Then::GoToRow(row));
            }
            (Open | Back | SideBySide, _) => self.pair = None,
            (
                Copy | CopyLink | CopyExcerpt | Tag | Bookmark | Evaluation | Labels | Task | Help
                | Rubric | Quit | Interrupt,
                _,
            ) => self.perform(action),
            _ => self.warn(format!(
                "That works in a single run: {} opens the one in focus",
                self.key(Open)
            )),
        }
    }
}
