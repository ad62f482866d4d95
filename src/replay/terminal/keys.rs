//! The bytes that `tmux send-keys` gives a program, for one argument as Terminus-2 passes it.

const ESCAPE: u8 = 0x1b;
/// Terminus-2 pastes instead once its quoted `send-keys` command would be longer than this.
const LONGEST_COMMAND: usize = 16_000;
const COMMAND_AROUND_KEYS: &str = "tmux send-keys -t terminus-2 -- ''";

/// Keys that send `ESC [ number ~`.
const NUMBERED_KEYS: [(&str, u8); 20] = [
    ("home", 1),
    ("ic", 2),
    ("insert", 2),
    ("dc", 3),
    ("delete", 3),
    ("end", 4),
    ("ppage", 5),
    ("pageup", 5),
    ("pgup", 5),
    ("npage", 6),
    ("pagedown", 6),
    ("pgdn", 6),
    ("f5", 15),
    ("f6", 17),
    ("f7", 18),
    ("f8", 19),
    ("f9", 20),
    ("f10", 21),
    ("f11", 23),
    ("f12", 24),
];
const ARROWS: [(&str, char); 4] = [("up", 'A'), ("down", 'B'), ("right", 'C'), ("left", 'D')];
const LOW_FUNCTION_KEYS: [(&str, char); 4] = [("f1", 'P'), ("f2", 'Q'), ("f3", 'R'), ("f4", 'S')];
const CHARACTER_KEYS: [(&str, char); 5] = [
    ("enter", '\r'),
    ("tab", '\t'),
    ("space", ' '),
    ("escape", '\x1b'),
    ("bspace", '\x7f'),
];

/// How the program has asked for the arrow keys to be sent.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum CursorKeys {
    #[default]
    Normal,
    Application,
}

pub fn encode(keys: &str, cursor: CursorKeys) -> Vec<u8> {
    // Quoting turns each ' into five characters.
    let quoted = keys.len() + 4 * keys.matches('\'').count();
    if COMMAND_AROUND_KEYS.len() + quoted > LONGEST_COMMAND {
        return keys.replace('\n', "\r").into_bytes();
    }
    // To tmux, a last `;` ends its own command unless it is escaped.
    let keys = match keys.strip_suffix("\\;") {
        Some(start) => format!("{start};"),
        None => keys.strip_suffix(';').unwrap_or(keys).to_owned(),
    };
    named_key(&keys, cursor).unwrap_or(keys.into_bytes())
}

/// Whether the keys stop or suspend the foreground program.
pub fn interrupts(keys: &str) -> bool {
    matches!(encode(keys, CursorKeys::Normal)[..], [0x03 | 0x1a | 0x1c])
}

fn named_key(mut name: &str, cursor: CursorKeys) -> Option<Vec<u8>> {
    let (mut control, mut meta, mut shift) = (false, false, false);
    if let Some(rest) = name.strip_prefix('^').filter(|rest| !rest.is_empty()) {
        (control, name) = (true, rest);
    }
    while let [modifier, b'-', ..] = name.as_bytes() {
        match modifier.to_ascii_uppercase() {
            b'C' => control = true,
            b'M' => meta = true,
            b'S' => shift = true,
            _ => return None,
        }
        name = &name[2..];
    }

    let modifiers = 1 + u8::from(shift) + 2 * u8::from(meta) + 4 * u8::from(control);
    let sequence = if let Some(number) = look_up(&NUMBERED_KEYS, name) {
        match modifiers {
            1 => format!("[{number}~"),
            _ => format!("[{number};{modifiers}~"),
        }
    } else if let Some(letter) = look_up(&ARROWS, name).or(look_up(&LOW_FUNCTION_KEYS, name)) {
        match modifiers {
            1 if cursor == CursorKeys::Normal && letter <= 'D' => format!("[{letter}"),
            1 => format!("O{letter}"),
            _ => format!("[1;{modifiers}{letter}"),
        }
    } else if name.eq_ignore_ascii_case("btab") {
        "[Z".to_owned()
    } else {
        let character = look_up(&CHARACTER_KEYS, name).or(name.parse().ok())?;
        let character = if control {
            with_control(character)?
        } else {
            character
        };
        let prefix = meta.then_some(ESCAPE).into_iter();
        return Some(prefix.chain(character.to_string().bytes()).collect());
    };
    Some([&[ESCAPE], sequence.as_bytes()].concat())
}

fn with_control(character: char) -> Option<char> {
    match character.to_ascii_uppercase() {
        upper @ '@'..='_' => Some(char::from(upper as u8 & 0x1f)),
        ' ' | '2' => Some('\0'),
        '6' => Some('\x1e'),
        '-' | '/' => Some('\x1f'),
        '?' => Some('\x7f'),
        _ => None,
    }
}

fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    let found = table.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| *value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(keys: &str) -> String {
        String::from_utf8(encode(keys, CursorKeys::Normal)).unwrap()
    }

    #[test]
    fn only_a_whole_string_names_a_key() {
        for (keys, bytes) in [
            ("C-c", "\x03"),
            ("^D", "\x04"),
            ("Enter", "\r"),
            ("escape", "\x1b"),
            ("M-x", "\x1bx"),
            ("Up", "\x1b[A"),
            ("C-Left", "\x1b[1;5D"),
            ("F1", "\x1bOP"),
            ("PageDown", "\x1b[6~"),
        ] {
            assert_eq!(sent(keys), bytes, "{keys}");
        }
        for text in ["", "q", "^", "é", "C-", "C-c\n", "ls Enter", "a-b", "é-x"] {
            assert_eq!(sent(text), text);
        }
        assert_eq!(encode("Up", CursorKeys::Application), b"\x1bOA");
    }

    #[test]
    fn a_last_semicolon_is_swallowed_unless_escaped_or_pasted() {
        assert_eq!(sent("a;"), "a");
        assert_eq!(sent("a;\n"), "a;\n");
        assert_eq!(sent("a\\;"), "a;");
        let long = "x".repeat(LONGEST_COMMAND);
        assert_eq!(sent(&format!("{long}\n;")), format!("{long}\r;"));
    }
}
