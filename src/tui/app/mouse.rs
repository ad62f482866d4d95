//! The wheel scrolls what it is over; a click chooses a row, a pane or a column to sort by.

use super::{App, list::columns};
use crate::tui::layout::{self, Pane, Strip};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

const WHEEL_ROWS: isize = 3;

impl App {
    pub(super) fn mouse(&mut self, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        match event.kind {
            MouseEventKind::ScrollDown => self.wheel(at, 1),
            MouseEventKind::ScrollUp => self.wheel(at, -1),
            MouseEventKind::Down(MouseButton::Left) => {
                self.notice = None;
                match (&self.popup, &self.review) {
                    (Some(_), _) if layout::popup(self.screen).contains(at) => {}
                    (Some(_), _) => self.popup = None,
                    (None, _) if self.shown_board().is_some() => self.click_on_board(at),
                    (None, Some(_)) if let Some(pair) = &mut self.pair => {
                        pair.right_has_focus = at.x >= self.screen.width / 2
                    }
                    (None, Some(_)) => self.click_in_review(at),
                    (None, None) => self.click_in_list(at),
                }
            }
            _ => {}
        }
    }

    fn pane_at(&self, at: Position) -> Option<Pane> {
        let layout = self.review_layout();
        [Pane::Outline, Pane::Detail, Pane::Replay]
            .into_iter()
            .find(|&pane| layout.pane(pane).contains(at))
    }

    fn wheel(&mut self, at: Position, direction: isize) {
        if let Some(popup) = &mut self.popup {
            let size = layout::inside(layout::popup(self.screen)).as_size();
            return popup
                .pager
                .scroll(&popup.page, size, direction * WHEEL_ROWS);
        }
        let (shows_board, height) = (
            self.shown_board().is_some(),
            layout::board(self.screen).height,
        );
        match self.pane_at(at) {
            _ if let Some(board) = self.board.as_mut().filter(|_| shows_board) => {
                board.scroll(direction * WHEEL_ROWS, height.into())
            }
            _ if self.pair.is_some() => self.move_in_pair(direction),
            _ if self.review.is_none() => self.move_list_cursor(direction * WHEEL_ROWS),
            Some(Pane::Outline) | None => self.scroll(Pane::Outline, direction),
            Some(pane) => self.scroll(pane, direction * WHEEL_ROWS),
        }
    }

    /// A second click on a row opens it.
    fn click_in_list(&mut self, at: Position) {
        let layout = layout::list(self.screen);
        if layout.header.contains(at) {
            let mut right_edge = 2;
            let column = columns(self.screen.width, &self.list)
                .into_iter()
                .find(|(_, width)| {
                    right_edge += width + 1;
                    at.x <= right_edge
                });
            column
                .into_iter()
                .for_each(|(column, _)| self.sort_by(column));
        } else if layout.rows.contains(at) {
            match self.list.first + usize::from(at.y - layout.rows.y) {
                row if row >= self.list.keys.len() => {}
                row if row == self.list.cursor => self.open_selected(),
                row => self.move_list_cursor(row as isize - self.list.cursor as isize),
            }
        }
    }

    fn click_in_review(&mut self, at: Position) {
        let (layout, pane) = (self.review_layout(), self.pane_at(at));
        let Some(review) = &mut self.review else {
            return;
        };
        review.focus = pane.unwrap_or(review.focus);
        let (rows, outline) = (
            review.reader.transcript.rows.len(),
            layout::inside(layout.outline),
        );
        let row = if layout.strip.contains(at) {
            Some(
                Strip::new(rows, layout.strip)
                    .rows_of(usize::from(at.x - layout.strip.x))
                    .start,
            )
        } else if pane == Some(Pane::Outline) && (outline.top()..outline.bottom()).contains(&at.y) {
            review
                .marks
                .row_at(review.reader.first + usize::from(at.y - outline.y))
        } else {
            None
        };
        if let Some(row) = row.filter(|&row| row < rows) {
            self.go_to_row(row);
        }
    }
}
