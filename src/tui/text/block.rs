//! A piece of text that has been made safe and indexed by line.

use super::highlight::Syntax;
use crate::{
    library::search::{Field, Query},
    trajectory::text::{self, Attributes},
    tui::theme::Role,
};
use std::{ops::Range, sync::OnceLock};

/// Longer lines are indexed in pieces, so that wrapping one never costs more than this.
const LONGEST_LINE: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Look {
    Role(Role),
    Recorded(Attributes),
}

/// Each run starts at a byte offset and lasts until the next.
pub type Runs = Vec<(usize, Look)>;

/// The lines that stay visible while a block is folded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fold {
    pub head: usize,
    pub tail: usize,
    /// What the hidden lines are, if the marker should say.
    pub subject: &'static str,
}

#[derive(Debug, Default)]
pub struct Block {
    pub text: String,
    starts: Vec<usize>,
    /// Set late for code, which a worker highlights.
    pub(super) runs: OnceLock<Runs>,
    pub(super) syntax: Option<Syntax>,
    pub(super) role: Role,
    pub(super) fold: Option<Fold>,
    /// Before the first line; the others are indented to match.
    pub(super) gutter: String,
    pub(super) gutter_role: Role,
    pub(super) wrap_words: bool,
    /// `None` for our own words around the recording, which a search passes over.
    field: Option<Field>,
}

impl Block {
    fn new(text: String, role: Role) -> Block {
        let mut starts = Vec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            while end - start > LONGEST_LINE {
                starts.push(start);
                start = text.floor_char_boundary(start + LONGEST_LINE);
            }
            starts.push(start);
            start = end + 1;
        }
        Block {
            text,
            starts,
            role,
            ..Block::default()
        }
    }

    pub fn prose(raw: &str, role: Role) -> Block {
        Block {
            wrap_words: true,
            ..Block::new(text::plain(raw).into_owned(), role)
        }
    }

    pub fn of(self, field: Field) -> Block {
        Block {
            field: Some(field),
            ..self
        }
    }

    pub fn is_searched_by(&self, query: &Query) -> bool {
        self.field.is_some_and(|field| query.covers(field))
    }

    pub fn gap() -> Block {
        Block::prose("", Role::Plain)
    }

    /// Pieces of differing roles that flow on as one text.
    pub fn spans<S: AsRef<str>>(spans: impl IntoIterator<Item = (Role, S)>) -> Block {
        let (mut whole, mut runs) = (String::new(), Vec::new());
        for (role, piece) in spans {
            runs.push((whole.len(), Look::Role(role)));
            whole += &text::literal(piece.as_ref());
        }
        Block {
            runs: runs.into(),
            wrap_words: true,
            ..Block::new(whole, Role::Plain)
        }
    }

    pub fn code(raw: &str, syntax: Syntax) -> Block {
        let safe = text::literal(raw.trim_end_matches('\n')).into_owned();
        Block {
            syntax: Some(syntax),
            ..Block::new(safe, Role::Plain)
        }
    }

    pub fn output(raw: &str) -> Block {
        let styled = text::as_terminal(raw);
        let runs: Runs = (styled.runs.into_iter())
            .map(|(at, a)| (at, Look::Recorded(a)))
            .collect();
        Block {
            runs: runs.into(),
            ..Block::new(styled.text, Role::Plain)
        }
    }

    /// Folds only where that hides enough to be worth a key press.
    pub fn folded(mut self, fold: Fold) -> Block {
        let slack = if fold.head == 0 { 0 } else { 4 };
        self.fold = (self.line_count() > fold.head + fold.tail + slack).then_some(fold);
        self
    }

    pub fn with_gutter(self, gutter: impl Into<String>) -> Block {
        self.with_mark(gutter, Role::Key)
    }

    pub fn with_mark(self, mark: impl Into<String>, role: Role) -> Block {
        Block {
            gutter: mark.into(),
            gutter_role: role,
            ..self
        }
    }

    pub fn line_count(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn line(&self, number: usize) -> Range<usize> {
        let end = self
            .starts
            .get(number + 1)
            .copied()
            .unwrap_or(self.text.len());
        let start = self.starts[number];
        start..end - usize::from(self.text[start..end].ends_with('\n'))
    }

    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }
}
