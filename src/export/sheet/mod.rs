//! A page of figures, described once and drawn as text, Markdown, HTML or a screen.
//! A figure can carry the runs behind it.

mod html;
mod text;

pub use text::Line;

use super::markdown;
use crate::{library::RunKey, stats::Rate};
use std::{path::Path, sync::Arc};

#[derive(Debug, Clone, Default)]
pub struct Sheet {
    pub title: String,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone)]
pub enum Part {
    Heading(String),
    Note(Tone, String),
    Table(Table),
    /// A table of counts, which HTML draws shaded.
    Matrix(Table),
    Bars(Vec<Bar>),
    Scatter(Scatter),
}

#[derive(Debug, Clone, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

pub type Cell = Vec<Span>;

/// Its text is untrusted; each writer makes it inert.
#[derive(Debug, Clone, Default)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
    pub pick: Option<Arc<Pick>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Heading,
    Good,
    Bad,
    Warning,
    Accent,
}

/// The runs behind a figure.
#[derive(Debug)]
pub struct Pick {
    pub description: String,
    pub keys: Vec<RunKey>,
}

#[derive(Debug, Clone)]
pub struct Bar {
    pub label: String,
    pub tone: Tone,
    pub rate: Rate,
    pub caption: Cell,
}

/// Both axes run from 0 to 1.
#[derive(Debug, Clone)]
pub struct Scatter {
    pub across: &'static str,
    pub up: &'static str,
    pub points: Vec<(Span, f64, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

impl Format {
    pub fn for_file(path: &Path) -> Format {
        match path
            .extension()
            .and_then(|extension| extension.to_str())
            .map(str::to_lowercase)
            .as_deref()
        {
            Some("json") => Format::Json,
            Some("csv") => Format::Csv,
            Some("md" | "markdown") => Format::Markdown,
            Some("html" | "htm") => Format::Html,
            _ => Format::Text,
        }
    }
}

impl Span {
    pub fn new(tone: Tone, text: impl ToString) -> Span {
        Span {
            text: text.to_string(),
            tone,
            pick: None,
        }
    }

    pub fn opening(
        self,
        description: impl Into<String>,
        keys: impl IntoIterator<Item = RunKey>,
    ) -> Span {
        Span {
            pick: Some(Arc::new(Pick {
                description: description.into(),
                keys: keys.into_iter().collect(),
            })),
            ..self
        }
    }

    /// How many runs there are; it opens them.
    pub fn count(
        tone: Tone,
        description: impl Into<String>,
        keys: impl IntoIterator<Item = RunKey>,
    ) -> Span {
        let keys: Vec<RunKey> = keys.into_iter().collect();
        Span::new(if keys.is_empty() { Tone::Dim } else { tone }, keys.len())
            .opening(description, keys)
    }
}

pub fn plain(text: impl ToString) -> Cell {
    vec![Span::new(Tone::Plain, text)]
}

pub fn dim(text: impl ToString) -> Cell {
    vec![Span::new(Tone::Dim, text)]
}

/// The share and its interval, padded so that a column of them lines up.
pub fn share(rate: Rate) -> Cell {
    match [rate.value, rate.low, rate.high].map(|share| share.map(|share| share * 100.0)) {
        [Some(value), Some(low), Some(high)] => {
            let interval = format!(
                "({}{}{high:.0})",
                low.round() + 0.0,
                if low < -0.5 { " to " } else { "–" }
            );
            vec![
                Span::new(Tone::Plain, format!("{value:5.1}%")),
                Span::new(Tone::Dim, format!(" {interval:<9}")),
            ]
        }
        _ => dim(format!("{:>6}{:10}", "-", "")),
    }
}

/// [`share`], then k/n, of which each half opens its own runs.
pub fn figure(rate: Rate, description: &str, counted: Vec<RunKey>, all: Vec<RunKey>) -> Cell {
    let mut cell = share(rate);
    if rate.n > 0 {
        cell.extend([
            Span::new(Tone::Plain, " "),
            Span::new(Tone::Accent, rate.k).opening(description, counted),
            Span::new(Tone::Dim, "/"),
            Span::new(Tone::Accent, rate.n).opening(format!("the base of {description}"), all),
        ]);
    }
    cell
}

fn words(cell: &[Span]) -> String {
    let whole: String = cell.iter().map(|span| &*span.text).collect();
    whole.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Table {
    pub fn new(
        header: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Table {
        Table {
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().collect(),
        }
    }
}

impl Sheet {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Heading(text.into()));
    }

    pub fn note(&mut self, tone: Tone, text: impl Into<String>) {
        self.parts.push(Part::Note(tone, text.into()));
    }

    pub fn table(
        &mut self,
        header: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) {
        self.parts.push(Part::Table(Table::new(header, rows)));
    }

    /// JSON and CSV are made from the figures and not from their page, so here they are text.
    pub fn render(&self, format: Format, width: usize) -> Vec<u8> {
        match format {
            Format::Html => self.html(),
            Format::Markdown => self.markdown(),
            Format::Text | Format::Json | Format::Csv => self.text(width),
        }
        .into()
    }

    pub fn markdown(&self) -> String {
        let part = |part: &Part| match part {
            Part::Heading(text) => format!("## {}\n", markdown::inline(text)),
            Part::Note(_, text) => format!("{}\n", markdown::inline(text)),
            Part::Table(Table { header, rows }) | Part::Matrix(Table { header, rows }) => {
                let header: Vec<&str> = header.iter().map(String::as_str).collect();
                markdown::table(
                    &header,
                    rows.iter()
                        .map(|row| row.iter().map(|cell| words(cell)).collect()),
                )
            }
            chart => markdown::fenced("text", &text::joined(&text::lines(chart, 100))),
        };
        let title = format!("# {}\n", markdown::inline(&self.title));
        [title]
            .into_iter()
            .chain(self.parts.iter().map(part))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
