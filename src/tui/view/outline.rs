//! The outline of calls and the timeline strip, which carry the same marks.

use super::{Canvas, meaning_role};
use crate::{
    label::{BoundaryType, Label, Meaning, Outcome, Verdict},
    tui::{
        actions::Action,
        app::{
            grades::{column, score_role},
            replays::verdict_role,
            review::Review,
        },
        layout::{self, Pane, Strip},
        theme::Role,
        transcript::{Nature, RowKind},
    },
};
use ratatui::{
    layout::{Margin, Rect},
    style::Modifier,
    text::Span,
};

pub(super) struct Mark {
    pub glyph: &'static str,
    pub role: Role,
    pub meaning: &'static str,
    /// Where one cell of the strip covers several rows, the lowest rank shows.
    rank: u8,
}

pub(super) fn mark(review: &Review, row: usize) -> Mark {
    let marks = &review.marks;
    let label = marks.label.as_ref();
    let is_check = marks.checks.contains(&row);
    let (glyph, role, meaning, rank) = match &review.reader.transcript.rows[row].kind {
        _ if marks.boundary == Some(row) && marks.suggested => {
            ("◇", Role::Suggestion, "suggested boundary", 0)
        }
        _ if marks.repair == Some(row) && marks.suggested => (
            "↻",
            Role::Suggestion,
            "likely the first repair (suggested)",
            2,
        ),
        _ if marks.boundary == Some(row) => match label.and_then(Label::typed_boundary) {
            Some((_, BoundaryType::IncludesFirstVerification)) => {
                ("◆", Role::Boundary, "boundary and first check", 0)
            }
            _ => ("◆", Role::Boundary, "boundary", 0),
        },
        _ if marks.repair == Some(row) => ("↻", Role::Focus, "first repair", 2),
        _ if is_check && marks.checks_suggested => {
            ("◌", Role::Suggestion, "likely a check (suggested)", 1)
        }
        _ if is_check => {
            let meaning = label.map_or(Meaning::Unchecked, Label::meaning);
            let glyph = match meaning {
                Meaning::Checked(Outcome::ExposesError) => "✗",
                Meaning::Checked(Outcome::SupportsPass) => "✓",
                _ => "?",
            };
            (glyph, meaning_role(meaning), "check", 1)
        }
        RowKind::Call {
            nature: Nature::Done,
            ..
        } => ("⚑", Role::Plain, "", 3),
        RowKind::Subagent(_) => ("»", Role::Focus, "subagent", 4),
        RowKind::Call {
            nature: Nature::Writes,
            ..
        } => ("✎", Role::Dim, "", 5),
        _ => (" ", Role::Dim, "", 6),
    };
    Mark {
        glyph,
        role,
        meaning,
        rank,
    }
}

impl Canvas<'_> {
    pub(super) fn strip(&mut self, area: Rect, review: &Review) {
        let strip = Strip::new(review.reader.transcript.rows.len(), area);
        let cell = |cell| {
            let mark = strip
                .rows_of(cell)
                .map(|row| mark(review, row))
                .min_by_key(|mark| mark.rank)?;
            let mut span = self.span(mark.role, if mark.glyph == " " { "·" } else { mark.glyph });
            if cell == strip.cell_of(review.reader.cursor) {
                span.style = span.style.add_modifier(Modifier::REVERSED);
            }
            Some(span)
        };
        let spans = (0..strip.cells).filter_map(cell).collect();
        self.line(area, spans);
        let mut below = area.rows().skip(1);
        if !review.marks.curve.is_empty()
            && let Some(area) = below.next()
        {
            self.curve_strip(area, review, strip);
        }
        if let Some(area) = below.next() {
            self.verdict_strip(area, review, strip);
        }
    }

    /// Each score holds until the next.
    fn curve_strip(&mut self, area: Rect, review: &Review, strip: Strip) {
        let score_before = |row: usize| {
            review
                .marks
                .curve
                .range(..row)
                .next_back()
                .map(|(_, &score)| score)
        };
        let cell = |cell| match score_before(strip.rows_of(cell).end) {
            Some(score) => self.span(
                score_role(score),
                column((1.0 + 7.0 * score) / 8.0).to_string(),
            ),
            None => self.span(Role::Plain, " "),
        };
        let here = score_before(review.reader.cursor + 1)
            .map(|score| self.span(Role::Dim, format!("  score so far {score:.2}")));
        self.line(area, (0..strip.cells).map(cell).chain(here).collect());
    }

    /// Each verdict holds until the next change, so one sees where the work became right and where it broke.
    fn verdict_strip(&mut self, area: Rect, review: &Review, strip: Strip) {
        let transcript = &review.reader.transcript;
        let changing: Vec<usize> = transcript
            .changing_calls
            .iter()
            .filter_map(|&at| transcript.row_of(at))
            .collect();
        let changes_between = |graded: usize, end: usize| {
            changing
                .get(changing.partition_point(|&row| row <= graded))
                .is_some_and(|&row| row < end)
        };
        let cell = |cell| {
            let rows = strip.rows_of(cell);
            match review.marks.verdicts.range(..rows.end).next_back() {
                Some((row, &verdict)) if rows.contains(row) => {
                    self.span(verdict_role(verdict), verdict_letter(verdict))
                }
                Some((&row, &verdict)) if !changes_between(row, rows.end) => {
                    self.span(verdict_role(verdict), "─")
                }
                _ => self.span(Role::Plain, " "),
            }
        };
        let spans = (0..strip.cells).map(cell).collect();
        self.line(area, spans);
    }

    pub(super) fn outline(&mut self, area: Rect, review: &Review) {
        let (reader, focused) = (&review.reader, review.focus == Pane::Outline);
        let rows = &reader.transcript.rows;
        let (title, foot) = match review.parents.last().and_then(|parent| parent.row()) {
            Some(row) => (
                format!("» {}", row.headline),
                self.hint(Action::Back, "leaves").into(),
            ),
            None => ("Calls".to_owned(), Vec::new()),
        };
        self.frame(area, vec![self.span(Role::Heading, title)], foot, focused);
        let inside = area.inner(Margin::new(1, 1));
        let last_places = rows.iter().rev().take(8).map(|row| row.place().len());
        let place_width = last_places.max().unwrap_or(0).max(3);
        for (line, area) in
            (reader.first..).zip(inside.rows().take(layout::inside(area).height as usize))
        {
            match review.marks.row_at(line) {
                Some(row) if row >= rows.len() => break,
                Some(row) => self.outline_row(area, review, row, place_width),
                None if review.marks.suggested => {
                    let rule = format!("{:┄^1$}", " suggested candidate ", area.width as usize);
                    self.line(area, vec![self.span(Role::Suggestion, rule)]);
                }
                None => {
                    let rule = format!("{:━^1$}", " candidate ", area.width as usize);
                    self.line(area, vec![self.span(Role::Boundary, rule)]);
                }
            }
        }
    }

    pub(super) fn headline(
        &self,
        review: &Review,
        index: usize,
        place_width: usize,
    ) -> Vec<Span<'static>> {
        let (row, mark) = (&review.reader.transcript.rows[index], mark(review, index));
        let role = match row.kind {
            RowKind::Words => Role::Dim,
            _ if mark.meaning.is_empty() => Role::Plain,
            _ => mark.role,
        };
        vec![
            self.span(mark.role, mark.glyph),
            self.span(Role::Dim, format!(" {:<place_width$} ", row.place())),
            self.span(role, &row.headline[..row.headline.floor_char_boundary(400)]),
        ]
    }

    pub(super) fn finding_mark(&self, review: &Review, index: usize) -> Vec<Span<'static>> {
        review
            .marks
            .findings_at(index)
            .take(1)
            .map(|_| self.span(Role::Warning, "†"))
            .collect()
    }

    fn outline_row(&mut self, area: Rect, review: &Review, index: usize, place_width: usize) {
        let (row, left) = (
            &review.reader.transcript.rows[index],
            self.headline(review, index, place_width),
        );
        let judges = review.marks.judges.iter().filter(|(row, _)| *row == index);
        let letters: String = judges.map(|(_, letter)| *letter).collect();
        if index == review.reader.cursor {
            self.fill(
                area,
                if review.focus == Pane::Outline {
                    Role::Cursor
                } else {
                    Role::IdleCursor
                },
            );
        }
        let report = self
            .app
            .shown_replay()
            .and_then(|replay| replay.report())
            .filter(|_| review.parents.is_empty());
        let differs = report
            .and_then(|report| report.first_difference())
            .is_some_and(|at| row.address() == Some(at));
        let mut right = vec![
            self.span(Role::Warning, if differs { "≠" } else { "" }),
            self.span(Role::Judge, letters),
        ];
        right.extend(self.finding_mark(review, index));
        let verdict = review.marks.verdicts.get(&index);
        right.extend(verdict.map(|&verdict| {
            self.span(
                verdict_role(verdict),
                format!(" {}", verdict_letter(verdict)),
            )
        }));
        self.split_line(area, left, right);
    }
}

fn verdict_letter(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "P",
        Verdict::Fail => "F",
        Verdict::Invalid => "!",
    }
}
