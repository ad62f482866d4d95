//! A sheet as one page with SVG charts. It has no scripts and loads nothing.

use super::{Bar, Part, Scatter, Sheet, Span, Table, Tone, words};
use crate::trajectory::text::literal;

const STYLE: &str = include_str!("page.css");

fn escaped(text: &str) -> String {
    literal(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// What stands between backticks is a command.
fn with_code(text: &str) -> String {
    let piece = |(index, piece): (usize, &str)| {
        if index % 2 == 1 {
            format!("<code>{}</code>", escaped(piece))
        } else {
            escaped(piece)
        }
    };
    text.split('`').enumerate().map(piece).collect()
}

fn class(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}

impl Sheet {
    pub fn html(&self) -> String {
        let part = |part: &Part| match part {
            Part::Heading(text) => format!("<h2>{}</h2>\n", escaped(text)),
            Part::Note(tone, text) => {
                format!("<p class=\"{}\">{}</p>\n", class(*tone), with_code(text))
            }
            Part::Table(rows) => table(rows),
            Part::Matrix(counts) => matrix(counts),
            Part::Bars(bars) => bar_chart(bars),
            Part::Scatter(scatter) => plot(scatter),
        };
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{}</body>\n</html>\n",
            self.parts.iter().map(part).collect::<String>(),
            title = escaped(&self.title),
        )
    }
}

/// Further columns go on below, beside the first one again, so that the page can be printed.
fn table(Table { header, rows }: &Table) -> String {
    const MOST_COLUMNS: usize = 5;
    let span = |span: &Span| {
        format!(
            "<span class=\"{}\">{}</span>",
            class(span.tone),
            escaped(&span.text)
        )
    };
    let band = |others: &[usize]| {
        let columns = || [&0].into_iter().chain(others).copied();
        let head: String = columns()
            .map(|column| format!("<th>{}</th>", escaped(&header[column])))
            .collect();
        let cells = |row: &Vec<Vec<Span>>| {
            columns()
                .map(|column| {
                    format!(
                        "<td>{}</td>",
                        row[column].iter().map(span).collect::<String>()
                    )
                })
                .collect::<String>()
        };
        let body: String = rows
            .iter()
            .map(|row| format!("<tr>{}</tr>\n", cells(row)))
            .collect();
        format!("<div class=\"table\"><table>\n<tr>{head}</tr>\n{body}</table></div>\n")
    };
    Vec::from_iter(1..header.len())
        .chunks(MOST_COLUMNS)
        .map(band)
        .collect()
}

fn svg(width: f64, height: f64, shapes: &str) -> String {
    format!(
        "<svg role=\"img\" viewBox=\"0 0 {width} {height}\" width=\"{width}\">\n{shapes}</svg>\n"
    )
}

fn label(x: f64, y: f64, anchor: &str, tone: Tone, text: &str) -> String {
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" class=\"{}\">{}</text>\n",
        class(tone),
        escaped(text)
    )
}

fn rectangle([x, y, width, height]: [f64; 4], tone: Tone, opacity: f64) -> String {
    format!(
        "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" class=\"{}\" opacity=\"{opacity:.2}\"/>\n",
        class(tone)
    )
}

/// The end of a name, which is what tells models apart.
fn tail(text: &str) -> String {
    match text.char_indices().rev().nth(37) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text.to_owned(),
    }
}

fn matrix(Table { header, rows }: &Table) -> String {
    const LEFT: f64 = 140.0;
    const SIZE: (f64, f64) = (170.0, 56.0);
    let count = |cell: &Vec<Span>| {
        cell.first()
            .and_then(|span| span.pick.as_ref())
            .map_or(0, |pick| pick.keys.len())
    };
    let most = rows.iter().flatten().map(count).max().unwrap_or(0).max(1);
    let left = |column: usize| LEFT + SIZE.0 * (column as f64 - 1.0);
    let mut shapes = String::new();
    for (column, name) in header.iter().enumerate().skip(1) {
        shapes += &label(left(column) + SIZE.0 / 2.0, 16.0, "middle", Tone::Dim, name);
    }
    for (index, row) in rows.iter().enumerate() {
        let top = 26.0 + SIZE.1 * index as f64;
        shapes += &label(LEFT - 12.0, top + 32.0, "end", Tone::Dim, &words(&row[0]));
        for (column, cell) in row.iter().enumerate().skip(1) {
            let tone = cell.first().map_or(Tone::Dim, |span| span.tone);
            shapes += &rectangle(
                [left(column), top, SIZE.0 - 3.0, SIZE.1 - 3.0],
                tone,
                0.08 + 0.45 * count(cell) as f64 / most as f64,
            );
            shapes += &label(
                left(column) + SIZE.0 / 2.0,
                top + 32.0,
                "middle",
                Tone::Plain,
                &words(cell),
            );
        }
    }
    svg(
        left(header.len()),
        26.0 + SIZE.1 * rows.len() as f64,
        &shapes,
    )
}

fn bar_chart(bars: &[Bar]) -> String {
    const LENGTH: f64 = 380.0;
    let left = 16.0
        + 8.0
            * bars
                .iter()
                .map(|bar| tail(&bar.label).chars().count())
                .max()
                .unwrap_or(0) as f64;
    let length = |share: Option<f64>| LENGTH * share.unwrap_or(0.0).clamp(0.0, 1.0);
    let mut shapes = String::new();
    for (
        index,
        Bar {
            label: name,
            tone,
            rate,
            caption,
        },
    ) in bars.iter().enumerate()
    {
        let top = 24.0 * index as f64;
        shapes += &label(left - 10.0, top + 14.0, "end", Tone::Plain, &tail(name));
        shapes += &rectangle([left, top, LENGTH, 18.0], Tone::Dim, 0.12);
        shapes += &rectangle([left, top, length(rate.value), 18.0], *tone, 0.75);
        shapes += &rectangle(
            [
                left + length(rate.low),
                top + 8.0,
                length(rate.high) - length(rate.low),
                2.0,
            ],
            Tone::Plain,
            0.8,
        );
        shapes += &label(
            left + LENGTH + 10.0,
            top + 14.0,
            "start",
            Tone::Plain,
            &words(caption),
        );
    }
    svg(left + LENGTH + 230.0, 24.0 * bars.len() as f64, &shapes)
}

fn plot(scatter: &Scatter) -> String {
    const SIDE: f64 = 340.0;
    let place = |across: f64, up: f64| (56.0 + SIDE * across, 30.0 + SIDE * (1.0 - up));
    let mut shapes = label(0.0, 14.0, "start", Tone::Dim, scatter.up)
        + &label(
            place(0.5, 0.0).0,
            SIDE + 70.0,
            "middle",
            Tone::Dim,
            scatter.across,
        );
    for tick in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let ((x, y), (left, top), percent) = (
            place(tick, tick),
            place(0.0, 1.0),
            format!("{}%", tick * 100.0),
        );
        shapes += &(rectangle([x, top, 1.0, SIDE], Tone::Dim, 0.25)
            + &rectangle([left, y, SIDE, 1.0], Tone::Dim, 0.25));
        shapes += &(label(x, top + SIDE + 20.0, "middle", Tone::Dim, &percent)
            + &label(left - 10.0, y + 5.0, "end", Tone::Dim, &percent));
    }
    for (index, (name, across, up)) in scatter.points.iter().enumerate() {
        let (x, y) = place(*across, *up);
        shapes += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"5\" class=\"accent\"><title>{}</title></circle>\n",
            escaped(&name.text)
        );
        shapes += &label(
            x + 8.0,
            y - 6.0,
            "start",
            Tone::Plain,
            &(index + 1).to_string(),
        );
        let legend = format!(
            "{}  {}: {:.1}%, {:.1}%",
            index + 1,
            tail(&name.text),
            across * 100.0,
            up * 100.0
        );
        shapes += &label(
            SIDE + 100.0,
            40.0 + 20.0 * index as f64,
            "start",
            Tone::Plain,
            &legend,
        );
    }
    svg(
        SIDE + 540.0,
        (SIDE + 80.0).max(40.0 + 20.0 * scatter.points.len() as f64),
        &shapes,
    )
}
