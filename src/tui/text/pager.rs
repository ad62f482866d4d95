//! Scrolling through blocks. A position is a line and a wrapped row of it, so nothing above the
//! screen is ever measured.

use super::{Block, Look, wrap};
use crate::{
    library::search::Query,
    tui::theme::{Role, Theme},
};
use ratatui::{
    layout::Size,
    style::Style,
    text::{Line, Span},
};

use std::{ops::Range, sync::Arc};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

#[derive(Debug, Clone, Default)]
pub struct Page {
    pub blocks: Vec<Arc<Block>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    line: usize,
    row: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pager {
    top: Position,
    pub unfolded: bool,
}

/// A page as laid out in one pane.
struct Viewport<'a> {
    page: &'a Page,
    size: Size,
    unfolded: bool,
}

enum Shown {
    Line(usize),
    FoldMarker { hidden: usize },
}

impl Page {
    pub fn push(&mut self, block: impl Into<Arc<Block>>) {
        self.blocks.push(block.into());
    }

    pub fn has_folds(&self) -> bool {
        self.blocks.iter().any(|block| block.fold.is_some())
    }

    pub fn text(&self) -> String {
        let texts = self
            .blocks
            .iter()
            .map(|block| format!("{}{}\n", block.gutter, block.text));
        texts.collect()
    }
}

impl FromIterator<Block> for Page {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Self {
        Page {
            blocks: blocks.into_iter().map(Arc::new).collect(),
        }
    }
}

impl Pager {
    pub fn new(unfolded: bool) -> Self {
        Pager {
            unfolded,
            ..Pager::default()
        }
    }

    fn viewport<'a>(&self, page: &'a Page, size: Size) -> Viewport<'a> {
        Viewport {
            page,
            size,
            unfolded: self.unfolded,
        }
    }

    /// `isize::MIN` and `isize::MAX` go to the ends.
    pub fn scroll(&mut self, page: &Page, size: Size, rows: isize) {
        let view = self.viewport(page, size);
        let last = view.last_top();
        self.top = match rows {
            isize::MIN => Position::default(),
            isize::MAX => last,
            rows => view.step(self.top.min(last), rows).min(last),
        };
    }

    /// Brings a byte of a block into view, unfolding the page if a fold hides it.
    pub fn reveal(&mut self, page: &Page, size: Size, block_index: usize, offset: usize) {
        let Some(block) = page.blocks.get(block_index) else {
            return;
        };
        let number = block.line_at(offset);
        self.unfolded |= block.fold.is_some();
        let view = self.viewport(page, size);
        let above: usize = page.blocks[..block_index]
            .iter()
            .map(|b| view.shown_lines(b))
            .sum();
        let within = offset - block.line(number).start;
        let row = view
            .rows(block, number)
            .iter()
            .rposition(|row| row.start <= within);
        let target = Position {
            line: above + number,
            row: row.unwrap_or(0),
        };
        self.top = view
            .step(target, -(size.height as isize / 2))
            .min(view.last_top());
    }

    /// How far down the page the pane's last row is, unless everything is in view.
    pub fn percent(&self, page: &Page, size: Size) -> Option<usize> {
        let view = self.viewport(page, size);
        let last = view.last_top();
        let bottom = view.step(self.top, size.height as isize - 1);
        let percent = if self.top >= last {
            100
        } else {
            100 * bottom.line / view.line_count()
        };
        (last != Position::default()).then_some(percent)
    }

    pub fn lines(
        &self,
        page: &Page,
        size: Size,
        theme: &Theme,
        search: Option<&Query>,
    ) -> Vec<Line<'static>> {
        let view = self.viewport(page, size);
        let top = self.top.min(view.last_top());
        let mut lines = Vec::new();
        for index in top.line.. {
            let Some((block, shown)) = view.locate(index) else {
                break;
            };
            let room = size.height as usize - lines.len();
            let skipped = if index == top.line { top.row } else { 0 };
            match shown {
                _ if room == 0 => break,
                Shown::FoldMarker { hidden } => lines.push(fold_marker(block, hidden, theme)),
                Shown::Line(number) => {
                    let line = block.line(number);
                    let found = search
                        .filter(|query| block.is_searched_by(query))
                        .into_iter();
                    let found =
                        found.flat_map(|query| query.pattern.find_iter(&block.text[line.clone()]));
                    let found: Vec<Range<usize>> = found.map(|hit| hit.range()).collect();
                    let rows = view
                        .rows(block, number)
                        .into_iter()
                        .skip(skipped)
                        .take(room);
                    lines.extend(rows.map(|row| paint(block, line.start, row, &found, theme)));
                }
            }
        }
        lines
    }
}

impl<'a> Viewport<'a> {
    fn shown_lines(&self, block: &Block) -> usize {
        match block.fold.filter(|_| !self.unfolded) {
            Some(fold) => fold.head + 1 + fold.tail,
            None => block.line_count(),
        }
    }

    fn line_count(&self) -> usize {
        self.page
            .blocks
            .iter()
            .map(|block| self.shown_lines(block))
            .sum()
    }

    fn locate(&self, mut index: usize) -> Option<(&'a Block, Shown)> {
        for block in &self.page.blocks {
            let count = self.shown_lines(block);
            if index >= count {
                index -= count;
                continue;
            }
            let shown = match block.fold.filter(|_| !self.unfolded) {
                Some(fold) if index == fold.head => Shown::FoldMarker {
                    hidden: block.line_count() - fold.head - fold.tail,
                },
                Some(fold) if index > fold.head => {
                    Shown::Line(block.line_count() - (count - index))
                }
                _ => Shown::Line(index),
            };
            return Some((block, shown));
        }
        None
    }

    fn rows(&self, block: &Block, number: usize) -> Vec<Range<usize>> {
        let width = (self.size.width as usize).saturating_sub(block.gutter.width());
        wrap::rows(
            &block.text[block.line(number)],
            width.max(1),
            block.wrap_words,
        )
    }

    fn row_count(&self, index: usize) -> usize {
        match self.locate(index) {
            Some((block, Shown::Line(number))) => self.rows(block, number).len(),
            _ => 1,
        }
    }

    fn step(&self, from: Position, rows: isize) -> Position {
        let (mut line, mut row) = (from.line, from.row as isize + rows);
        while row < 0 && line > 0 {
            line -= 1;
            row += self.row_count(line) as isize;
        }
        let lines = self.line_count();
        while line + 1 < lines && row >= self.row_count(line) as isize {
            row -= self.row_count(line) as isize;
            line += 1;
        }
        Position {
            line,
            row: row.max(0) as usize,
        }
    }

    /// The top that puts the page's last row at the bottom of the pane.
    fn last_top(&self) -> Position {
        let end = Position {
            line: self.line_count(),
            row: 0,
        };
        self.step(end, -(self.size.height.max(1) as isize))
    }
}

fn fold_marker(block: &Block, hidden: usize, theme: &Theme) -> Line<'static> {
    let subject = block.fold.map_or("", |fold| fold.subject);
    let plural = if hidden == 1 { "" } else { "s" };
    let marker = format!("▸ {hidden} line{plural}{subject} folded");
    Line::styled(marker, theme.style(Role::Focus))
}

/// `row` and `found` count from the start of the line, which is at `origin` in the block.
fn paint(
    block: &Block,
    origin: usize,
    row: Range<usize>,
    found: &[Range<usize>],
    theme: &Theme,
) -> Line<'static> {
    let runs = block.runs.get().map_or(&[][..], Vec::as_slice);
    let gutter = match origin + row.start {
        0 => block.gutter.clone(),
        _ => " ".repeat(block.gutter.width()),
    };
    let mut spans = vec![Span::styled(gutter, theme.style(block.gutter_role))];
    let (mut column, mut previous) = (0, None);
    let text = &block.text[origin + row.start..origin + row.end];
    for (offset, grapheme) in text.grapheme_indices(true) {
        let at = row.start + offset;
        let run = runs.partition_point(|(start, _)| *start <= origin + at);
        let hit = found.get(found.partition_point(|hit| hit.end <= at));
        let is_found = hit.is_some_and(|hit| hit.start <= at);
        if previous.replace((run, is_found)) != Some((run, is_found)) {
            let style: Style = match run.checked_sub(1).map(|run| runs[run].1) {
                _ if is_found => theme.style(Role::Found),
                Some(Look::Role(role)) => theme.style(role),
                Some(Look::Recorded(attributes)) => theme.recorded(attributes),
                None => theme.style(block.role),
            };
            spans.push(Span::styled(String::new(), style));
        }
        let columns = wrap::advance(grapheme, column);
        column += columns;
        if let Some(span) = spans.last_mut() {
            let shown = if grapheme == "\t" {
                &"        "[..columns]
            } else {
                grapheme
            };
            span.content.to_mut().push_str(shown);
        }
    }
    Line::from(spans)
}
