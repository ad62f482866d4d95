//! A sheet as lines of a given width, for printing and for the screen.

use super::{Bar, Cell, Part, Scatter, Sheet, Span, Table, Tone, dim, plain};
use crate::trajectory::text::literal;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Its text is safe to show.
pub type Line = Vec<Span>;

const GAP: usize = 2;
const PLOT_ROWS: usize = 11;

impl Sheet {
    pub fn lines(&self, width: usize) -> Vec<Line> {
        let mut all = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            let follows_on = matches!(
                (index.checked_sub(1).map(|before| &self.parts[before]), part),
                (None | Some(Part::Heading(_)), _) | (Some(Part::Note(..)), Part::Note(..))
            );
            all.extend((!follows_on).then(Line::new));
            all.extend(lines(part, width.max(20)));
        }
        all
    }

    pub fn text(&self, width: usize) -> String {
        format!("{}\n\n{}", safe(&self.title), joined(&self.lines(width)))
    }
}

pub(super) fn joined(lines: &[Line]) -> String {
    lines
        .iter()
        .map(|line| {
            line.iter()
                .map(|span| &*span.text)
                .collect::<String>()
                .trim_end()
                .to_owned()
                + "\n"
        })
        .collect()
}

fn safe(text: &str) -> String {
    literal(text).replace(['\n', '\t'], " ")
}

pub(super) fn lines(part: &Part, width: usize) -> Vec<Line> {
    match part {
        Part::Heading(text) => wrapped(Tone::Heading, text, width),
        Part::Note(tone, text) => wrapped(*tone, text, width),
        Part::Table(table) | Part::Matrix(table) => banded(table, width),
        Part::Bars(bars) => bar_chart(bars, width),
        Part::Scatter(scatter) => plot(scatter, width),
    }
}

fn wrapped(tone: Tone, text: &str, width: usize) -> Vec<Line> {
    let mut rows: Vec<String> = Vec::new();
    for word in safe(text).split(' ') {
        match rows
            .last_mut()
            .filter(|row| row.width() + word.width() < width)
        {
            Some(row) => row.extend([" ", word]),
            None => rows.push(word.to_owned()),
        }
    }
    rows.into_iter()
        .map(|row| vec![Span::new(tone, row)])
        .collect()
}

fn width_of(cell: &[Span]) -> usize {
    cell.iter().map(|span| safe(&span.text).width()).sum()
}

/// Exactly `width` wide. A name that is too long loses its start, since providers' prefixes are alike.
fn fitted(cell: &[Span], width: usize) -> Line {
    let mut spans: Line = cell
        .iter()
        .map(|span| Span {
            text: safe(&span.text),
            ..span.clone()
        })
        .collect();
    let excess = width_of(&spans).saturating_sub(width);
    if let Some(first) = spans.first_mut().filter(|_| excess > 0) {
        let mut dropped = 0;
        let rest = first.text.chars().skip_while(|c| {
            let drop = dropped <= excess;
            dropped += c.width().unwrap_or(0);
            drop
        });
        first.text = ['…'].into_iter().chain(rest).collect();
    }
    spans.push(Span::new(
        Tone::Plain,
        " ".repeat(width.saturating_sub(width_of(&spans))),
    ));
    spans
}

/// Columns that do not fit go on in a further table below, beside the first column again.
fn banded(table: &Table, width: usize) -> Vec<Line> {
    let header: Vec<Cell> = table.header.iter().map(dim).collect();
    let has_header = table.header.iter().any(|name| !name.is_empty());
    let rows = || has_header.then_some(&header).into_iter().chain(&table.rows);
    let mut widths: Vec<usize> = (0..header.len())
        .map(|column| rows().map(|row| width_of(&row[column])).max().unwrap_or(0))
        .collect();
    let widest_other = widths[1..].iter().max().map_or(0, |widest| widest + GAP);
    widths[0] = widths[0].min(width.saturating_sub(widest_other).max(width / 3));
    let mut bands: Vec<(usize, Vec<usize>)> = Vec::new();
    for column in 1..widths.len() {
        if bands
            .last()
            .is_none_or(|(used, _)| used + GAP + widths[column] > width)
        {
            bands.push((widths[0], vec![0]));
        }
        if let Some((used, columns)) = bands.last_mut() {
            *used += GAP + widths[column];
            columns.push(column);
        }
    }
    let line = |row: &Vec<Cell>, columns: &[usize]| {
        let cells = columns
            .iter()
            .flat_map(|&column| [fitted(&row[column], widths[column]), plain(" ".repeat(GAP))]);
        cells.flatten().collect()
    };
    let tables = bands
        .iter()
        .map(|(_, columns)| rows().map(|row| line(row, columns)).collect::<Vec<Line>>());
    tables.collect::<Vec<_>>().join(&Line::new())
}

fn bar_chart(bars: &[Bar], width: usize) -> Vec<Line> {
    let caption = bars
        .iter()
        .map(|bar| width_of(&bar.caption))
        .max()
        .unwrap_or(0);
    let label = bars
        .iter()
        .map(|bar| safe(&bar.label).width())
        .max()
        .unwrap_or(0)
        .min(width / 3);
    let length = width.saturating_sub(label + caption + 2 * GAP).clamp(5, 50);
    let line = |bar: &Bar| {
        let filled =
            (bar.rate.value.unwrap_or(0.0).clamp(0.0, 1.0) * length as f64).round() as usize;
        let drawn = vec![
            Span::new(bar.tone, "■".repeat(filled)),
            Span::new(Tone::Dim, "·".repeat(length - filled)),
        ];
        [
            fitted(&plain(&bar.label), label + GAP),
            drawn,
            plain(" ".repeat(GAP)),
            fitted(&bar.caption, caption),
        ]
        .concat()
    };
    bars.iter().map(line).collect()
}

fn plot(scatter: &Scatter, width: usize) -> Vec<Line> {
    let columns = (width - 8).min(51);
    let letter = |index: usize| char::from(b'A' + (index % 26) as u8);
    let mut grid = vec![vec![' '; columns]; PLOT_ROWS];
    for (index, (_, across, up)) in scatter.points.iter().enumerate() {
        let place = |share: f64, steps: usize| {
            (share.clamp(0.0, 1.0) * (steps - 1) as f64).round() as usize
        };
        let spot = &mut grid[PLOT_ROWS - 1 - place(*up, PLOT_ROWS)][place(*across, columns)];
        *spot = if *spot == ' ' { letter(index) } else { '*' };
    }
    let mut lines = vec![dim(format!("{} ↑", scatter.up))];
    lines.extend(grid.into_iter().enumerate().map(|(row, spots)| {
        let axis = if row % 5 == 0 {
            format!("{:>3}% ┤", 100 - 10 * row)
        } else {
            "     │".to_owned()
        };
        vec![
            Span::new(Tone::Dim, axis),
            Span::new(Tone::Accent, String::from_iter(spots)),
        ]
    }));
    lines.push(dim(format!("     └{}", "─".repeat(columns))));
    lines.push(dim(format!(
        "      0%{:^1$}100%",
        format!("{} →", scatter.across),
        columns - 6
    )));
    let legend = scatter
        .points
        .iter()
        .enumerate()
        .map(|(index, (name, across, up))| {
            let name = Span {
                text: format!("{} {}", letter(index), name.text),
                ..name.clone()
            };
            vec![
                vec![name],
                plain(format!("{:5.1}%", across * 100.0)),
                plain(format!("{:5.1}%", up * 100.0)),
            ]
        });
    lines.extend(banded(
        &Table::new(["", scatter.across, scatter.up], legend),
        width,
    ));
    lines
}
