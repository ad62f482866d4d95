//! Fitting safe text into columns.

use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: usize = 8;

/// The columns that a grapheme takes when it starts at `column`.
pub fn advance(grapheme: &str, column: usize) -> usize {
    match grapheme {
        "\t" => TAB - column % TAB,
        _ => grapheme.width(),
    }
}

/// The byte ranges of the rows that one line takes; always at least one.
pub fn rows(line: &str, width: usize, at_words: bool) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let (mut start, mut column) = (0, 0);
    // The byte and the column just after the row's last space.
    let mut word_start: Option<(usize, usize)> = None;
    let mut place = |at: usize, grapheme: &str| {
        let hangs = at_words && grapheme == " ";
        while column > 0 && !hangs && column + advance(grapheme, column) > width {
            let (end, used) = word_start.take().unwrap_or((at, column));
            rows.push(start..end);
            (start, column) = (end, column - used);
        }
        column += advance(grapheme, column);
        if hangs {
            word_start = Some((at + 1, column));
        }
    };
    if line.is_ascii() {
        (0..line.len()).for_each(|at| place(at, &line[at..=at]));
    } else {
        line.grapheme_indices(true)
            .for_each(|(at, grapheme)| place(at, grapheme));
    }
    rows.push(start..line.len());
    rows
}

fn take_columns<'a>(graphemes: impl Iterator<Item = &'a str>, width: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= width
    };
    graphemes.take_while(fits).map(str::len).sum()
}

/// Exactly `width` columns: padded, or cut with an ellipsis at the end.
pub fn fit(text: &str, width: usize) -> String {
    fit_keeping(text, width, 0)
}

/// As [`fit`], but the end stays, which is where runs of one task differ.
pub fn fit_middle(text: &str, width: usize) -> String {
    fit_keeping(text, width, (width / 2).min(9))
}

fn fit_keeping(text: &str, width: usize, tail_width: usize) -> String {
    let mut fitted = text.to_owned();
    if text.width() > width {
        let tail = &text[text.len() - take_columns(text.graphemes(true).rev(), tail_width)..];
        let head =
            &text[..take_columns(text.graphemes(true), width.saturating_sub(tail.width() + 1))];
        fitted = if width == 0 {
            String::new()
        } else {
            format!("{head}…{tail}")
        };
    }
    let padding = width.saturating_sub(fitted.width());
    fitted + &" ".repeat(padding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn rows_cover_the_line_and_fit(line in "[a-c 日é]{0,60}", width in 2..20usize, at_words: bool) {
            let rows: Vec<&str> = rows(&line, width, at_words).into_iter().map(|row| &line[row]).collect();
            prop_assert_eq!(rows.concat(), line.clone());
            prop_assert!(rows.iter().all(|row| row.trim_end().width() <= width));
            prop_assert_eq!(fit(&line, width).width(), width);
            prop_assert_eq!(fit_middle(&line, width).width(), width);
        }
    }
}
