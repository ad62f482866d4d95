//! A terminal of endless width that keeps everything scrolled past.
//!
//! It honours what progress bars and coloured logs use. Clearing the screen is ignored, since a
//! reviewer wants to see what was there.

use super::is_unsafe;
use std::collections::VecDeque;
use vte::{Params, Parser, Perform};

/// How far up the cursor can go; older lines are final.
const HEIGHT: usize = 50;
/// How far past the text the cursor can go, so that a few bytes cannot ask for gigabytes.
const WIDTH: usize = 200;
const CANCEL_SEQUENCE: &[u8] = b"\x18";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Styled {
    pub text: String,
    /// Each run starts at a byte offset and lasts until the next.
    pub runs: Vec<(usize, Attributes)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Attributes {
    pub foreground: Option<Color>,
    pub background: Option<Color>,
    pub bold: bool,
    pub underline: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Color {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

type Cell = (char, Attributes);

#[derive(Default)]
struct Screen {
    finished: Styled,
    lines: VecDeque<Vec<Cell>>,
    row: usize,
    column: usize,
    pen: Attributes,
}

pub(super) fn emulate(raw: &str) -> Styled {
    let mut screen = Screen::default();
    screen.lines.push_back(Vec::new());
    let mut parser = Parser::new();
    for line in raw.split('\n') {
        parser.advance(&mut screen, line.as_bytes());
        // A sequence that is never closed must not swallow the lines after it.
        parser.advance(&mut screen, CANCEL_SEQUENCE);
        screen.line_feed();
    }
    while !screen.lines.is_empty() {
        screen.finish_top_line();
    }
    let Styled { mut text, mut runs } = screen.finished;
    text.truncate(text.trim_end().len());
    runs.retain(|(at, _)| *at < text.len());
    Styled { text, runs }
}

impl Screen {
    fn line_feed(&mut self) {
        self.column = 0;
        self.row += 1;
        if self.row == self.lines.len() {
            self.lines.push_back(Vec::new());
        }
        if self.lines.len() > HEIGHT {
            self.finish_top_line();
            self.row -= 1;
        }
    }

    fn finish_top_line(&mut self) {
        let Styled { text, runs } = &mut self.finished;
        for (c, look) in self.lines.pop_front().unwrap_or_default() {
            if runs.last().map(|run| run.1).unwrap_or_default() != look {
                runs.push((text.len(), look));
            }
            text.push(c);
        }
        if !text.is_empty() {
            text.push('\n');
        }
    }

    fn put(&mut self, c: char) {
        let line = &mut self.lines[self.row];
        if line.len() <= self.column {
            line.resize(self.column + 1, (' ', Attributes::default()));
        }
        line[self.column] = (c, self.pen);
        self.column += 1;
    }

    fn select_graphics(&mut self, params: &Params) {
        let mut codes = params.iter().flatten().map(|&code| code.min(255) as u8);
        while let Some(code) = codes.next() {
            let pen = &mut self.pen;
            match code {
                0 => *pen = Attributes::default(),
                1 | 22 => pen.bold = code == 1,
                4 | 24 => pen.underline = code == 4,
                30..=37 => pen.foreground = Some(Color::Indexed(code - 30)),
                90..=97 => pen.foreground = Some(Color::Indexed(code - 82)),
                40..=47 => pen.background = Some(Color::Indexed(code - 40)),
                100..=107 => pen.background = Some(Color::Indexed(code - 92)),
                38 => pen.foreground = extended_color(&mut codes),
                48 => pen.background = extended_color(&mut codes),
                39 => pen.foreground = None,
                49 => pen.background = None,
                _ => {}
            }
        }
    }
}

fn extended_color(codes: &mut impl Iterator<Item = u8>) -> Option<Color> {
    match codes.next()? {
        5 => Some(Color::Indexed(codes.next()?)),
        2 => Some(Color::Rgb(codes.next()?, codes.next()?, codes.next()?)),
        _ => None,
    }
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        if !is_unsafe(c) {
            self.put(c);
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.column = 0,
            b'\t' => self.put('\t'),
            0x08 => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        if !intermediates.is_empty() {
            return;
        }
        let first = params.iter().flatten().next().map_or(0, |&n| n as usize);
        let count = first.max(1);
        let line = &mut self.lines[self.row];
        let furthest = line.len().max(WIDTH);
        match action {
            'm' => self.select_graphics(params),
            'A' => self.row = self.row.saturating_sub(count),
            'B' => self.row = (self.row + count).min(self.lines.len() - 1),
            'C' => self.column = (self.column + count).min(furthest),
            'D' => self.column = self.column.saturating_sub(count),
            'G' => self.column = (count - 1).min(furthest),
            'K' if first == 0 => line.truncate(self.column),
            'K' if first == 2 => line.clear(),
            _ => {}
        }
        if matches!(action, 'A' | 'B' | 'K') {
            self.column = self.column.min(self.lines[self.row].len().max(WIDTH));
        }
    }
}
