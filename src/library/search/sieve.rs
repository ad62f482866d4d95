//! Decides from a file's bytes that a pattern cannot match its text.
//!
//! JSON writers escape punctuation and other scripts in many ways, but never ASCII letters, digits
//! or the underscore. So the words that a match must contain are looked for as they are.

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

const SHORTEST_WORD: usize = 2;

#[derive(Debug)]
pub enum Sieve {
    Word(Regex, usize),
    /// With no parts, it lets everything through.
    All(Vec<Sieve>),
    Any(Vec<Sieve>),
}

impl Sieve {
    pub fn new(pattern: &str) -> Sieve {
        regex_syntax::parse(pattern).map_or(Sieve::All(Vec::new()), |hir| Sieve::of(&hir))
    }

    fn of(hir: &Hir) -> Sieve {
        let word = |word: &[u8]| {
            let mut builder = RegexBuilder::new(str::from_utf8(word).ok()?);
            Some(Sieve::Word(
                builder.unicode(false).case_insensitive(true).build().ok()?,
                word.len(),
            ))
        };
        let mut parts: Vec<Sieve> = match hir.kind() {
            HirKind::Alternation(options) => {
                return Sieve::Any(options.iter().map(Sieve::of).collect());
            }
            HirKind::Capture(group) => return Sieve::of(&group.sub),
            HirKind::Repetition(repeat) if repeat.min > 0 => return Sieve::of(&repeat.sub),
            HirKind::Concat(parts) => parts.iter().map(Sieve::of).collect(),
            HirKind::Literal(literal) => (literal
                .0
                .split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_'))
            .filter(|word| word.len() >= SHORTEST_WORD)
            .filter_map(word)
            .collect(),
            _ => Vec::new(),
        };
        parts.sort_by_key(|part| std::cmp::Reverse(part.strength()));
        Sieve::All(parts)
    }

    /// Longer words are rarer, so they are tried first.
    fn strength(&self) -> usize {
        match self {
            Sieve::Word(_, length) => *length,
            Sieve::All(parts) => parts.iter().map(Sieve::strength).max().unwrap_or(0),
            Sieve::Any(options) => options.iter().map(Sieve::strength).min().unwrap_or(0),
        }
    }

    /// The byte before which no match can end; `None` if there can be none at all.
    pub fn earliest(&self, bytes: &[u8]) -> Option<usize> {
        let is_archive = bytes.starts_with(b"PK");
        match self {
            _ if is_archive => Some(0),
            Sieve::Word(word, _) => word.shortest_match(bytes),
            Sieve::All(parts) => {
                (parts.iter()).try_fold(0, |latest, part| Some(part.earliest(bytes)?.max(latest)))
            }
            Sieve::Any(options) => options.iter().filter_map(|o| o.earliest(bytes)).min(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_file_without_a_needed_word_is_ruled_out() {
        assert_eq!(Sieve::new("(foo|bar)+ \\d* baz").earliest(b"foo bar"), None);
        assert_eq!(
            Sieve::new("(foo|bar)+ \\d* baz").earliest(b"BAR baz baz"),
            Some(7)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 400, ..crate::testing::seeded() })]
        #[test]
        fn no_match_is_ever_ruled_out(
            pattern in r#"(ab|ba|b|é|"|/| |\\n|\\w|\.|\(ab\|é\)|\(ba\)\?|\(ab\)\+|\|){1,4}"#,
            text in "(ab|ba|b|é|\"|/| |\n){0,12}",
        ) {
            let saved = serde_json::to_string(&text)?.replace('é', "\\u00e9").replace('/', "\\/");
            let matches = regex::Regex::new(&pattern)?.is_match(&text);
            prop_assert!(!matches || Sieve::new(&pattern).earliest(saved.as_bytes()).is_some());
        }
    }
}
