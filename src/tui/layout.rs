//! Where things are on screen. Drawing, scrolling and the mouse all ask here.

use ratatui::layout::{Constraint::*, Layout, Margin, Rect};

/// From this width on, the replay pane stands beside the call; below it, under the call.
const THREE_COLUMNS: u16 = 130;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Outline,
    Detail,
    Replay,
}

pub struct ListLayout {
    pub title: Rect,
    pub header: Rect,
    pub rows: Rect,
    pub selected: Rect,
}

pub struct ReviewLayout {
    pub title: Rect,
    pub strip: Rect,
    pub outline: Rect,
    pub detail: Rect,
    /// Empty while there is no replay to show.
    pub replay: Rect,
    pub labels: Rect,
}

/// The screen's body and its last line.
pub fn body_and_footer(screen: Rect) -> [Rect; 2] {
    Layout::vertical([Fill(1), Length(1)]).areas(screen)
}

pub fn list(screen: Rect) -> ListLayout {
    let rows = [Length(1), Length(1), Fill(1), Length(1)];
    let [title, header, rows, selected] = Layout::vertical(rows).areas(body_and_footer(screen)[0]);
    ListLayout {
        title,
        header,
        rows,
        selected,
    }
}

pub fn review(
    screen: Rect,
    strip_rows: u16,
    label_rows: usize,
    has_replay: bool,
    focus: Pane,
) -> ReviewLayout {
    let label_height = (label_rows + 1).min(screen.height as usize / 3) as u16;
    let rows = [Length(1), Length(strip_rows), Fill(1), Length(label_height)];
    let [title, strip, panes, labels] = Layout::vertical(rows).areas(body_and_footer(screen)[0]);
    let share = if has_replay { 24 } else { 32 };
    let outline_width = (u32::from(screen.width) * share / 100).clamp(32, 64) as u16;
    let [outline, rest] = Layout::horizontal([Length(outline_width), Fill(1)]).areas(panes);
    let [detail, replay] = match focus {
        _ if !has_replay => [rest, Rect::ZERO],
        _ if screen.width >= THREE_COLUMNS => Layout::horizontal([Fill(3), Fill(2)]).areas(rest),
        Pane::Replay => [Rect::ZERO, rest],
        _ => Layout::vertical([Fill(1), Fill(1)]).areas(rest),
    };
    let strip = strip.inner(Margin::new(1, 0));
    ReviewLayout {
        title,
        strip,
        outline,
        detail,
        replay,
        labels,
    }
}

/// The room for a page of figures.
pub fn board(screen: Rect) -> Rect {
    inside(body_and_footer(screen)[0])
}

/// For each of two runs side by side: its title, its outline and its call.
pub fn pair(screen: Rect) -> [[Rect; 3]; 2] {
    let sides: [Rect; 2] = Layout::horizontal([Fill(1); 2]).areas(body_and_footer(screen)[0]);
    sides.map(|side| Layout::vertical([Length(1), Fill(2), Fill(3)]).areas(side))
}

pub fn popup(screen: Rect) -> Rect {
    let [body, _] = body_and_footer(screen);
    let margin = Margin::new(
        body.width.saturating_sub(110) / 2,
        body.height.saturating_sub(30) / 4,
    );
    body.inner(margin)
}

/// The room for text inside a bordered pane.
pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

/// The first line to show so that the cursor is in view, with some lines around it.
pub fn follow(first: usize, cursor: usize, height: usize, total: usize) -> usize {
    let margin = (height / 4).min(4);
    let earliest = (cursor + margin + 1).saturating_sub(height);
    let first = first.max(earliest).min(cursor.saturating_sub(margin));
    first.min(total.saturating_sub(height))
}

/// The timeline has a cell a row until rows outnumber its columns; then cells share rows evenly.
#[derive(Debug, Clone, Copy)]
pub struct Strip {
    pub rows: usize,
    pub cells: usize,
}

impl Strip {
    pub fn new(rows: usize, area: Rect) -> Self {
        Strip {
            rows,
            cells: rows.min(area.width as usize),
        }
    }

    pub fn rows_of(self, cell: usize) -> std::ops::Range<usize> {
        let first_row = |cell: usize| (cell * self.rows).div_ceil(self.cells.max(1));
        first_row(cell)..first_row(cell + 1)
    }

    pub fn cell_of(self, row: usize) -> usize {
        row * self.cells / self.rows.max(1)
    }
}

impl ReviewLayout {
    pub fn pane(&self, pane: Pane) -> Rect {
        match pane {
            Pane::Outline => self.outline,
            Pane::Detail => self.detail,
            Pane::Replay => self.replay,
        }
    }
}
