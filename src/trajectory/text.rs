//! Untrusted text, made safe to show.
//!
//! Whatever these functions return holds no control character but line feeds and tabs.

mod screen;

pub use screen::{Attributes, Color, Styled};

use std::borrow::Cow;

/// Program output as a terminal would have shown it, without blank padding around it.
pub fn as_terminal(raw: &str) -> Styled {
    let raw = without_padding(raw);
    if is_inert(raw) {
        Styled {
            text: raw.to_owned(),
            runs: Vec::new(),
        }
    } else {
        screen::emulate(raw)
    }
}

/// [`as_terminal`] without the colours.
pub fn plain(raw: &str) -> Cow<'_, str> {
    let raw = without_padding(raw);
    if is_inert(raw) {
        Cow::Borrowed(raw)
    } else {
        Cow::Owned(screen::emulate(raw).text)
    }
}

/// Source text with its control characters drawn as symbols. Commands are shown this way, because
/// applying a carriage return would hide a part of what ran.
pub fn literal(raw: &str) -> Cow<'_, str> {
    if is_inert(raw) {
        return Cow::Borrowed(raw);
    }
    let symbol = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    Cow::Owned(raw.chars().map(symbol).collect())
}

/// The start of a text as a single line, for names, table cells and titles.
pub fn one_line(raw: &str) -> String {
    const WIDER_THAN_ANY_SCREEN: usize = 2000;
    let raw = raw.trim_start();
    let start = &raw[..raw.floor_char_boundary(WIDER_THAN_ANY_SCREEN)];
    literal(&start.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// "1 run", "2 runs".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Controls, and the characters that reorder or break a line.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_inert(text: &str) -> bool {
    // Every unsafe character starts with one of these bytes; folding lets the check vectorise.
    let suspect = |b: u8| (b < 0x20 && b != b'\n' && b != b'\t') | matches!(b, 0x7f | 0xc2 | 0xe2);
    let mut chunks = text.as_bytes().chunks(256);
    chunks.all(|chunk| !chunk.iter().fold(false, |any, &b| any | suspect(b)))
        || text
            .chars()
            .all(|c| c == '\n' || c == '\t' || !is_unsafe(c))
}

fn without_padding(text: &str) -> &str {
    let text = text.trim_end();
    let blank = text.len() - text.trim_start().len();
    &text[text[..blank].rfind('\n').map_or(0, |end| end + 1)..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn output_reads_as_on_a_terminal() {
        for (raw, shown) in [
            ("10%\r50%\r100%\x1b[K\n", "100%"),
            ("downloading\r\x1b[2Kdone", "done"),
            ("one\r\ntwo\r\n", "one\ntwo"),
            ("abc\x08\x08X", "aXc"),
            ("a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2"),
            ("\n\n  indented\n\n\n   \n", "  indented"),
            ("\x1b[?1049h\x1b[2J\0\x1b]0;x\x07text", "text"),
            ("\x1b]0;never closed\nstill here", "still here"),
            ("all:\n\tcc 日本語.c", "all:\n\tcc 日本語.c"),
        ] {
            assert_eq!(plain(raw), shown, "{raw:?}");
        }
    }

    #[test]
    fn colours_are_kept() {
        let styled = as_terminal("a\x1b[1;31mb\x1b[0;38;5;200mc\x1b[38;2;1;2;3md");
        let colours: Vec<_> = (styled.runs.iter())
            .map(|(at, look)| (*at, look.foreground, look.bold))
            .collect();
        assert_eq!(styled.text, "abcd");
        assert_eq!(
            colours,
            [
                (1, Some(Color::Indexed(1)), true),
                (2, Some(Color::Indexed(200)), false),
                (3, Some(Color::Rgb(1, 2, 3)), false)
            ]
        );
    }

    #[test]
    fn a_command_cannot_hide_behind_a_carriage_return() {
        assert_eq!(literal("rm -rf /\rls"), "rm -rf /␍ls");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn nothing_unsafe_survives(raw in "(\x1b\\[[0-9;?]{0,6}[A-Km]|\x1b[\\]P]|[\0-\u{a0}]|[\u{2020}-\u{2070}]|日|\r|\n){0,80}") {
            for shown in [&*plain(&raw), &*literal(&raw), &one_line(&raw)] {
                prop_assert!(shown.chars().all(|c| c == '\n' || c == '\t' || !is_unsafe(c)));
            }
            let styled = as_terminal(&raw);
            prop_assert!(styled.runs.iter().all(|(at, _)| styled.text.is_char_boundary(*at)));
        }
    }
}
