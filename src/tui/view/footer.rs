//! The last line: a prompt, else a notice, else the keys that matter now.

use super::Canvas;
use crate::tui::{
    actions::Action::{self, *},
    app::prompt::{Prompt, Purpose},
    layout::{self, Pane},
    text::{Block, Page, Pager},
    theme::Role,
};
use ratatui::{
    layout::{Position, Rect},
    text::Span,
};
use unicode_width::UnicodeWidthChar;

const PALETTE_ROWS: usize = 10;
const OUTCOMES: &[Action] = &[ExposesError, SupportsPass, NoResult];

const MOST_COMPLETIONS: usize = 30;
type Hint = (&'static [Action], &'static str);
const PAIR: [Hint; 8] = [
    (&[NextPane], "side"),
    (&[NextRun], "other run"),
    (&[ToBoundary], "boundaries"),
    (&[Open], "open"),
    (&[Back], "back"),
    (&[CopyExcerpt], "excerpt"),
    (&[Evaluation], "evaluator"),
    (&[Task], "task"),
];

impl Canvas<'_> {
    pub(super) fn footer(&mut self) {
        let [_, area] = layout::body_and_footer(self.app.screen);
        match (&self.app.prompt, &self.app.notice) {
            (Some(prompt), _) => self.prompt(area, prompt),
            (None, Some((role, notice))) => self.rising_text(area, *role, notice),
            (None, None) if self.app.opening.is_some() => {
                self.rising_text(area, Role::Dim, "Opening…")
            }
            (None, None) if self.app.computing.is_some() => {
                self.rising_text(area, Role::Dim, "Working the figures out…")
            }
            (None, None) => self.hints(area),
        }
    }

    /// Grows upwards rather than cut a message's cure off.
    fn rising_text(&mut self, last_row: Rect, role: Role, text: &str) {
        let page: Page = [Block::prose(text, role).with_gutter(" ")]
            .into_iter()
            .collect();
        let most = Rect {
            height: 4,
            ..last_row
        }
        .as_size();
        let height = Pager::default().lines(&page, most, self.theme, None).len() as u16;
        let area = Rect {
            y: last_row.bottom().saturating_sub(height),
            height,
            ..last_row
        };
        self.clear(area);
        self.page(area, &page, Pager::default(), None);
    }

    /// The most useful first: those that do not fit are left out.
    fn relevant(&self) -> Vec<&'static [Action]> {
        let app = self.app;
        match &app.review {
            _ if app.popup.is_some() => vec![&[Back], &[Down], &[Up], &[Copy]],
            None if !app.problems.is_empty() => vec![
                &[Open],
                &[Warnings],
                &[Filter],
                &[SortNext],
                &[Export],
                &[Quit],
            ],
            None if app.list.search.is_some() => {
                vec![&[Open], &[Search], &[Back], &[Filter], &[Quit]]
            }
            None if app.list.picked.is_some() => vec![
                &[Open],
                &[Back],
                &[SideBySide],
                &[Tag],
                &[Bookmark],
                &[Filter],
                &[Replay],
            ],
            None => vec![
                &[Open],
                &[Search],
                &[Filter],
                &[Report],
                &[Replay],
                &[Export],
                &[Quit],
                &[SortNext],
                &[Judge],
                &[Scores],
                &[Score],
                &[Verifier],
                &[SideBySide],
                &[NextFinding],
                &[Tag],
                &[Queue],
                &[Palette],
            ],
            Some(review) if review.search.is_some() => {
                vec![&[NextHit], &[PreviousHit], &[Search], &[Back]]
            }
            Some(review) if !review.parents.is_empty() => {
                vec![&[Back], &[NextPane], &[Search], &[Task]]
            }
            Some(review) if review.focus != Pane::Outline => {
                vec![&[Down], &[Up], &[NextPane], &[Copy], &[Accept], &[Back]]
            }
            Some(review) if review.marks.label.is_none() => {
                vec![
                    &[SetBoundary],
                    &[NoCandidate],
                    &[Task],
                    &[Rubric],
                    &[Skip],
                    &[NextRun],
                    &[Back],
                ]
            }
            Some(_)
                if app
                    .shown_replay()
                    .is_some_and(|replay| replay.report().is_some()) =>
            {
                vec![
                    &[Accept],
                    &[Controls],
                    &[Timeline],
                    &[Changes],
                    &[Shell],
                    &[Compare],
                    &[SetBoundary],
                    OUTCOMES,
                ]
            }
            Some(_) if app.screen.width < 100 => {
                vec![&[SetBoundary], OUTCOMES, &[Accept], &[Replay], &[Task]]
            }
            Some(_) => vec![
                &[SetBoundary],
                &[ExposesError],
                &[SupportsPass],
                &[NoResult],
                &[Accept],
                &[Replay],
                &[Task],
                &[NextCheck],
                &[Note],
                &[Skip],
                &[Undo],
                &[Export],
                &[Search],
                &[Back],
            ],
        }
    }

    fn hints(&mut self, area: Rect) {
        let mut right = Vec::new();
        if let running @ 1.. = self.app.running_replays() {
            right.push(self.span(Role::Focus, format!("{running} replaying  ")));
        }
        right.extend(
            self.app.batch.as_ref().map(|batch| {
                self.span(Role::Focus, format!("{} {}  ", batch.doing, batch.progress))
            }),
        );
        right.extend(self.hint(Help, "help "));
        let mut room =
            (area.width as usize).saturating_sub(right.iter().map(Span::width).sum::<usize>() + 1);
        let mut left = Vec::new();
        let worded = |actions: &'static [Action]| {
            (
                actions,
                if actions == OUTCOMES {
                    "outcome"
                } else {
                    actions[0].spec().hint
                },
            )
        };
        let offered: Vec<Hint> = match self.app.shown_board().filter(|_| self.app.popup.is_none()) {
            Some(board) => [
                &[(&[Open][..], "runs")],
                board.figures.hints(),
                &[
                    (&[Back], "back"),
                    (&[Export], "export"),
                    (&[Filter], "filter"),
                    (&[Down, NextPane], "move"),
                ],
            ]
            .concat(),
            None if self.app.pair.is_some() && self.app.popup.is_none() => PAIR.to_vec(),
            None => self.relevant().into_iter().map(worded).collect(),
        };
        for (actions, words) in offered {
            let keys: Vec<String> = actions
                .iter()
                .map(|&action| self.app.keymap.key(action))
                .collect();

            let hint = [
                self.span(Role::Key, format!(" {}", keys.join(" "))),
                self.span(Role::Dim, format!(" {words} ")),
            ];
            let Some(rest) = room.checked_sub(hint.iter().map(Span::width).sum()) else {
                break;
            };
            room = rest;
            left.extend(hint);
        }
        self.split_line(area, left, right);
    }

    fn prompt(&mut self, area: Rect, prompt: &Prompt) {
        let (name, placeholder) = match prompt.purpose {
            Purpose::Note => (" Note: ", ""),
            Purpose::Search => (" Search: ", ""),
            Purpose::Filter => (" Filter: ", "reward:0 model:qwen -is:reviewed"),
            Purpose::SaveFilter => (" Name: @", ""),
            Purpose::Tags => (" Tags: ", ""),
            Purpose::Export | Purpose::ExportFigures => {
                (" Export to: ", self.app.default_export_path())
            }
            Purpose::Command => (" :", ""),
            Purpose::Confirm => (" Enter starts; any other key does not ", ""),
        };
        let room = (area.width as usize).saturating_sub(name.len() + 1);
        let shown: Vec<char> = self
            .span(Role::Plain, prompt.input.value())
            .content
            .chars()
            .collect();
        let cursor = prompt.input.cursor().min(shown.len());
        let (mut start, mut column) = (cursor, 0);
        while let Some(width) = start
            .checked_sub(1)
            .map(|before| shown[before].width().unwrap_or(0))
            && column + width <= room
        {
            (start, column) = (start - 1, column + width);
        }
        let text = match shown.is_empty() {
            true => self.span(Role::Dim, placeholder),
            false => self.span(Role::Plain, String::from_iter(&shown[start..])),
        };
        self.line(area, vec![self.span(Role::Key, name), text]);
        self.cursor = Some(Position::new(area.x + (name.len() + column) as u16, area.y));
        let above = Rect {
            y: area.y.saturating_sub(1),
            ..area
        };
        match (&prompt.message, &prompt.completions) {
            (Some(fault), _) => self.rising_text(above, Role::Warning, fault),
            (None, offers) if !offers.is_empty() => {
                self.rising_text(
                    above,
                    Role::Dim,
                    &format!("Tab completes: {}", offers[..offers.len().min(MOST_COMPLETIONS)].join("  ")),
                );
            }
            _ if prompt.purpose == Purpose::Search => {
                let mode = self.app.search_mode;
                let place = mode
                    .only
                    .map_or("everything".to_owned(), |field| field.to_string());
                let kind = if mode.regex {
                    "a regular expression"
                } else {
                    "plain text"
                };
                self.rising_text(
                    above,
                    Role::Dim,
                    &format!("In {place} (Tab changes), as {kind} (Ctrl-r changes)"),
                );
            }
            _ if prompt.purpose == Purpose::Note => self.rising_text(
                above,
                Role::Dim,
                "Enter saves the note; Esc leaves it as it was",
            ),
            _ if prompt.purpose == Purpose::Export => {
                self.rising_text(
                    above,
                    Role::Dim,
                    "Every accepted label, as .jsonl or .csv. A file of this name is replaced.",
                );
            }
            _ if prompt.purpose == Purpose::ExportFigures => self.rising_text(above, Role::Dim, "These figures, as .html, .md, .csv, .json or .txt. A file of this name is replaced."),
 _ if prompt.purpose == Purpose::Tags => self.rising_text(above, Role::Dim, "Words with spaces between. tag:WORD in a filter finds them, and the report counts them."),
 _ if prompt.purpose == Purpose::SaveFilter => {
   let words = match self.app.list.filter.query() { "" => "There is no filter, so the saved one that you name is forgotten".to_owned(), query => format!("Saves {query}") };
   self.rising_text(above, Role::Dim, &words);
 }
 _ if prompt.purpose == Purpose::Command => self.palette(above, prompt.choice),
            _ => {}
        }
    }

    fn palette(&mut self, last_row: Rect, choice: usize) {
        let specs = self.app.palette();
        let rows = specs.len().min(PALETTE_ROWS).min(last_row.y as usize) as u16;
        let area = Rect {
            y: last_row.bottom() - rows,
            height: rows,
            ..last_row
        };
        self.clear(area);
        self.fill(area, Role::Bar);
        let first = (choice + 1).saturating_sub(rows as usize);
        for ((index, spec), row) in specs.iter().enumerate().skip(first).zip(area.rows()) {
            if index == choice {
                self.fill(row, Role::Cursor);
            }
            let spans = vec![
                self.span(Role::Key, if index == choice { "▌" } else { " " }),
                self.cell(Role::Plain, spec.name, 18),
                self.cell(Role::Key, &self.app.keymap.key(spec.action), 9),
                self.span(Role::Dim, spec.help),
            ];
            self.split_line(row, spans, Vec::new());
        }
    }
}
