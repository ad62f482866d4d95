//! Untrusted text inside Markdown.

use crate::trajectory::text;

/// For a heading or a table cell.
pub fn inline(raw: &str) -> String {
    let mut escaped = String::new();
    for c in text::literal(raw).chars() {
        match c {
            '\n' => escaped.push(' '),
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '!' | '$' => {
                escaped.extend(['\\', c])
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A code block whose fence is longer than any inside it. The text must already be safe to show.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}\n",
        text.trim_end_matches('\n')
    )
}

pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut table = line(header.iter().map(|name| inline(name)).collect());
    table += &line(vec!["---".to_owned(); header.len()]);
    table.extend((rows.into_iter()).map(|row| line(row.iter().map(|cell| inline(cell)).collect())));
    table
}
