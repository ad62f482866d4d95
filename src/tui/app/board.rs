//! A page of figures on screen, with a cursor on those that have runs behind them.

use super::{App, input::rows_moved, prompt::Purpose};
use crate::{
    export::{
        self,
        report::View,
        sheet::{Line, Pick, Sheet},
    },
    library::{
        report::Study,
        scorecard::{Basis, Scorecard},
        verification::Field,
    },
    tui::{
        actions::Action,
        figures::Figures,
        layout,
        message::{Effect, Ticket},
    },
};
use ratatui::layout::{Position, Rect};
use std::{path::Path, sync::Arc};
use unicode_width::UnicodeWidthStr;

/// A figure that can be opened.
#[derive(Debug, Clone)]
pub struct Spot {
    pub line: usize,
    pub span: usize,
    columns: std::ops::Range<usize>,
    pub pick: Arc<Pick>,
}

pub struct Board {
    pub figures: Figures,
    pub sheet: Sheet,
    pub lines: Vec<Line>,
    spots: Vec<Spot>,
    width: u16,
    cursor: usize,
    pub top: usize,
    /// The list is showing a figure's runs; going back returns here.
    behind_list: bool,
}

impl Board {
    pub fn spot(&self) -> Option<&Spot> {
        self.spots.get(self.cursor)
    }

    pub(super) fn fit(&mut self, area: Rect) {
        if std::mem::replace(&mut self.width, area.width) != area.width {
            self.lines = self.sheet.lines(area.width.into());
            self.spots.clear();
            for (line, spans) in self.lines.iter().enumerate() {
                let mut end = 0;
                for (index, span) in spans.iter().enumerate() {
                    let columns = end..end + span.text.width();
                    end = columns.end;
                    self.spots.extend(span.pick.clone().map(|pick| Spot {
                        line,
                        span: index,
                        columns,
                        pick,
                    }));
                }
            }
            self.cursor = self.cursor.min(self.spots.len().saturating_sub(1));
        }
        self.top = self
            .top
            .min(self.lines.len().saturating_sub(area.height.into()));
    }

    /// The nearest figure on one of these lines takes the cursor.
    fn settle_in(&mut self, lines: std::ops::Range<usize>) -> bool {
        let (line, column) = self
            .spot()
            .map_or((0, 0), |spot| (spot.line, spot.columns.start));
        let within = self
            .spots
            .iter()
            .enumerate()
            .filter(|(_, spot)| lines.contains(&spot.line));
        let nearest = within.min_by_key(|(_, spot)| {
            (
                spot.line.abs_diff(line),
                spot.columns.start.abs_diff(column),
            )
        });
        nearest.map(|(index, _)| self.cursor = index).is_some()
    }

    pub(super) fn scroll(&mut self, rows: isize, height: usize) {
        self.top = self
            .top
            .saturating_add_signed(rows)
            .min(self.lines.len().saturating_sub(height));
        self.settle_in(self.top..self.top + height);
    }

    /// Goes to the next row of figures, or scrolls while none is in reach, so that no text is skipped.
    fn step(&mut self, down: bool, height: usize) {
        const STRIDE: usize = 3;
        let line = self.spot().map_or(0, |spot| spot.line);
        let reach = if down {
            (line + 1).max(self.top)..self.top + height + STRIDE
        } else {
            self.top.saturating_sub(STRIDE)..line.min(self.top + height)
        };
        match self.settle_in(reach) {
            true => self.follow(height),
            false => self.scroll(
                if down {
                    STRIDE as isize
                } else {
                    -(STRIDE as isize)
                },
                height,
            ),
        }
    }

    fn follow(&mut self, height: usize) {
        self.top = layout::follow(
            self.top,
            self.spot().map_or(0, |spot| spot.line),
            height,
            self.lines.len(),
        );
    }
}

impl App {
    pub fn shown_board(&self) -> Option<&Board> {
        self.board.as_ref().filter(|board| !board.behind_list)
    }

    /// They are about the runs that the filter keeps.
    pub(super) fn ask_for_figures(&mut self, opener: Action) {
        if self.scanning {
            return self.warn("Runs are still being read; try again in a moment");
        }
        let keys = self.library.select(&self.list.filter, self.list.order);
        let figures = match opener {
            _ if keys.is_empty() => {
                self.board = None;
                return self.warn(format!(
                    "No run is listed: {} brings them back",
                    self.key(Action::Back)
                ));
            }
            Action::Scores => {
                let card = Scorecard::gather(&self.library, &keys, self.settings.sample.clone());
                if card.cases.is_empty() {
                    return self.warn(format!(
                        "The scorecard needs people's labels: open a run, and accept one with {}",
                        self.key(Action::Accept)
                    ));
                }
                Figures::Scorecard {
                    card: Arc::new(card),
                    rater: 0,
                    basis: Basis::All,
                }
            }
            Action::Verifier
                if !keys
                    .iter()
                    .any(|&key| self.library.standing(key).dossier.score.is_some()) =>
            {
                return self.warn(format!(
                    "None of these runs has a score yet: {} asks the verifier",
                    self.key(Action::Score)
                ));
            }
            Action::Verifier => {
                Figures::Verifier(Arc::new(Field::gather(&self.library, &keys)), None)
            }
            _ => Figures::Report(
                Arc::new(Study::gather(&self.library, &keys, &self.samples)),
                View::default(),
            ),
        };
        self.lay_out(figures.viewed_like(self.board.as_ref().map(|board| &board.figures)));
    }

    fn lay_out(&mut self, figures: Figures) {
        let ticket = self.ticket();
        self.computing = Some((ticket, figures.clone()));
        self.effects.push(Effect::LayOut(ticket, figures));
    }

    pub(super) fn show_figures(&mut self, ticket: Ticket, figures: Figures, sheet: Sheet) {
        if self
            .computing
            .take_if(|(awaited, _)| *awaited == ticket)
            .is_none()
        {
            return;
        }
        let earlier = self
            .board
            .take()
            .filter(|board| board.figures.opener() == figures.opener());
        let regrouped = match (earlier.as_ref().map(|board| &board.figures), &figures) {
            (Some(Figures::Report(_, before)), Figures::Report(_, now)) if before.by != now.by => {
                Some(now.by.name())
            }
            _ => None,
        };
        let (cursor, top) = earlier.map_or((0, 0), |board| (board.cursor, board.top));
        self.board = Some(Board {
            figures,
            sheet,
            lines: Vec::new(),
            spots: Vec::new(),
            width: u16::MAX,
            cursor,
            top,
            behind_list: false,
        });
        self.list.picked = None;
        self.close_review();
        regrouped.into_iter().for_each(|by| self.show_groups(by));
    }

    fn show_groups(&mut self, by: &str) {
        let (Some(board), area) = (&mut self.board, layout::board(self.screen)) else {
            return;
        };
        board.fit(area);
        match board.lines.iter().position(|line| {
            line.first()
                .is_some_and(|span| span.text == format!("By {by}"))
        }) {
            Some(heading) => {
                board.scroll(heading as isize - board.top as isize, area.height.into())
            }
            None => self.warn(format!("By {by}: there is only one")),
        }
    }

    pub(super) fn board_action(&mut self, action: Action) {
        use Action::*;
        let area = layout::board(self.screen);
        let (Some(board), height) = (&mut self.board, usize::from(area.height)) else {
            return;
        };
        if let Some(figures) = self
            .computing
            .as_ref()
            .map_or(&board.figures, |(_, awaited)| awaited)
            .after(action)
        {
            return self.lay_out(figures);
        }
        match action {
            Down | Up => board.step(action == Down, height),
            NextPane | PreviousPane => {
                board.cursor = super::input::moved(
                    board.cursor,
                    if action == NextPane { 1 } else { -1 },
                    board.spots.len(),
                );
                board.follow(height);
            }
            ScrollDown | ScrollUp => board.scroll(
                height as isize / if action == ScrollDown { 2 } else { -2 },
                height,
            ),
            PageDown | PageUp | Top | Bottom => {
                board.scroll(rows_moved(action, area.height).unwrap_or(0), height)
            }
            Copy | CopyExcerpt => self.effects.push(Effect::Copy(if action == Copy {
                board.sheet.text(area.width.into())
            } else {
                board.sheet.markdown()
            })),
            Open => self.open_spot(),
            Export => self.ask(Purpose::ExportFigures),
            _ if action == Back || action == board.figures.opener() => {
                (self.board, self.computing) = (None, None)
            }
            Help | Rubric | Quit | Interrupt | Filter | Scores | Report | Verifier => {
                self.perform(action)
            }
            _ => self.warn(format!(
                "That works in the list or in a run: {} goes back",
                self.key(Back)
            )),
        }
    }

    fn open_spot(&mut self) {
        let Some(board) = &mut self.board else { return };
        let Some(pick) = board
            .spot()
            .map(|spot| spot.pick.clone())
            .filter(|pick| !pick.keys.is_empty())
        else {
            return self.warn("No run is behind this figure");
        };
        (board.behind_list, self.list.picked) = (
            true,
            Some((
                pick.description.clone(),
                pick.keys.iter().copied().collect(),
            )),
        );
        self.search_list(None);
        self.move_list_cursor(isize::MIN);
        if self.list.keys.len() == 1 {
            self.open_selected();
        }
    }

    /// A second click on a figure opens it.
    pub(super) fn click_on_board(&mut self, at: Position) {
        let area = layout::board(self.screen);
        let Some(board) = self.board.as_mut().filter(|_| area.contains(at)) else {
            return;
        };
        let (line, column) = (
            board.top + usize::from(at.y - area.y),
            usize::from(at.x - area.x),
        );
        match board
            .spots
            .iter()
            .position(|spot| spot.line == line && spot.columns.contains(&column))
        {
            Some(spot) if spot == board.cursor => self.open_spot(),
            spot => board.cursor = spot.unwrap_or(board.cursor),
        }
    }

    pub(super) fn export_figures(&mut self, typed: &str) {
        let path = crate::folders::expand_home(Path::new(typed));
        match (
            export::refuse_inputs(&path, &self.library, &self.settings.db),
            &self.board,
        ) {
            (Err(refusal), _) => self.warn(refusal.to_string()),
            (_, board) => self.effects.extend(
                board
                    .as_ref()
                    .map(|board| Effect::ExportFigures(path, board.figures.clone())),
            ),
        }
    }
}
