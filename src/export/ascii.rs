//! Stand-ins for our own marks and borders, for terminals and fonts that lack them.

const STAND_INS: [(&str, char); 24] = [
    ("─┄–", '-'),
    ("━", '='),
    ("│┃▌", '|'),
    ("┌┐└┘┏┓┗┛┤", '+'),
    ("·", '.'),
    ("…", '~'),
    ("◆", '@'),
    ("◇", 'o'),
    ("◌", ':'),
    ("✓✔", 'v'),
    ("✗×", 'x'),
    ("↻", 'r'),
    ("✎", 'w'),
    ("⚑", '$'),
    ("»▸→", '>'),
    ("≠", '/'),
    ("†▲↑", '^'),
    ("▼↓", 'v'),
    ("★", '*'),
    ("▁", '_'),
    ("▂▃", '.'),
    ("▄▅", '='),
    ("▆▇", '%'),
    ("█■", '#'),
];

/// Each is one column wide, as its original is. Other characters are a run's own text, and stay.
pub fn stand_in(glyph: char) -> char {
    STAND_INS
        .iter()
        .find(|(glyphs, _)| !glyph.is_ascii() && glyphs.contains(glyph))
        .map_or(glyph, |(_, plain)| *plain)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_glyph_that_we_draw_has_one() {
        let source = |folder| {
            ignore::Walk::new(format!("{}/src/{folder}", env!("CARGO_MANIFEST_DIR"))).flatten()
        };
        for file in source("tui").chain(source("export")).filter(|file| {
            file.path().is_file() && !file.path().to_string_lossy().contains("/tests/")
        }) {
            let text = std::fs::read_to_string(file.path()).unwrap();
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            assert_eq!(
                product
                    .chars()
                    .map(super::stand_in)
                    .find(|glyph| !glyph.is_ascii()),
                None,
                "{}",
                file.path().display()
            );
        }
    }
}
