//! One pass over shell text. Every run is read this way when it is indexed, which a full grammar
//! would be far too slow for.

use super::Command;
use std::borrow::Cow;

const DEEPEST_SUBSTITUTION: usize = 16;

struct Lexer<'a> {
    script: &'a str,
    at: usize,
    commands: Vec<Command<'a>>,
}

/// A here-document whose body starts after the current line.
struct Pending<'a> {
    delimiter: Cow<'a, str>,
    /// Where its command starts.
    owner: usize,
}

pub(super) fn split(script: &str) -> Vec<Command<'_>> {
    let mut lexer = Lexer {
        script,
        at: 0,
        commands: Vec::new(),
    };
    lexer.list(0);
    lexer.commands
}

impl<'a> Lexer<'a> {
    fn peek(&self) -> Option<u8> {
        self.script.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.script.as_bytes()[self.at..].starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Moves up to the next `end`, or to the end of the script, and returns the text passed.
    fn until(&mut self, end: char) -> &'a str {
        let rest = &self.script[self.at..];
        let passed = &rest[..rest.find(end).unwrap_or(rest.len())];
        self.at += passed.len();
        passed
    }

    /// Reads commands to the end of the script or, inside `$(`, to its closing parenthesis.
    fn list(&mut self, depth: usize) {
        let mut command = Command::default();
        let mut pending = Vec::new();
        let mut open_subshells = 0;
        while let Some(byte) = self.peek() {
            if command.words.is_empty() && command.redirects.is_empty() {
                command.start = self.at;
            }
            match byte {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'#' => _ = self.until('\n'),
                b'\\' if self.eat("\\\n") => {}
                b'&' if self.eat("&>") => self.redirect(&mut command, depth),
                b'>' => self.redirect(&mut command, depth),
                b'<' if self.eat("<<<") => _ = self.word(depth),
                b'<' if self.eat("<<-") || self.eat("<<") => pending.push(Pending {
                    delimiter: self.word(depth),
                    owner: command.start,
                }),
                b'<' => {
                    self.at += 1;
                    self.word(depth);
                }
                b'\n' | b';' | b'&' | b'|' | b'(' | b')' => {
                    let chained = self.eat("&&") || self.eat("||");
                    self.at += usize::from(!chained);
                    command.background = byte == b'&' && !chained;
                    self.finish(std::mem::take(&mut command));
                    command.piped = byte == b'|' && !chained;
                    match byte {
                        b'\n' => pending.drain(..).for_each(|doc| self.heredoc(&doc)),
                        b'(' => open_subshells += 1,
                        b')' if open_subshells > 0 => open_subshells -= 1,
                        b')' if depth > 0 => return,
                        _ => {}
                    }
                }
                _ => {
                    let word = self.word(depth);
                    let descriptor = self.peek() == Some(b'>') && matches!(&*word, "1" | "2");
                    if !descriptor {
                        command.words.push(word);
                    }
                }
            }
        }
        self.finish(command);
    }

    fn finish(&mut self, command: Command<'a>) {
        if !command.words.is_empty() || !command.redirects.is_empty() {
            self.commands.push(command);
        }
    }

    fn redirect(&mut self, command: &mut Command<'a>, depth: usize) {
        while self.eat(">") {}
        let duplicates_descriptor = self.eat("&");
        self.eat("|");
        let target = self.word(depth);
        if !duplicates_descriptor {
            command.redirects.push(target);
        }
    }

    fn heredoc(&mut self, doc: &Pending) {
        let start = self.at;
        let mut end = self.script.len();
        while self.peek().is_some() {
            let line_start = self.at;
            let closes = self.until('\n').trim() == doc.delimiter;
            self.eat("\n");
            if closes {
                end = line_start;
                break;
            }
        }
        let mut recent = self.commands.iter_mut().rev().take(64);
        if let Some(owner) = recent.find(|command| command.start == doc.owner) {
            owner.heredoc = Some(start..end);
        }
    }

    fn word(&mut self, depth: usize) -> Cow<'a, str> {
        while self.eat(" ") || self.eat("\t") {}
        let mut word = Cow::Borrowed("");
        let mut double_quoted = false;
        while let Some(byte) = self.peek() {
            let from = self.at;
            let piece = match byte {
                _ if !double_quoted && ends_word(byte) => break,
                b'"' => {
                    double_quoted = !double_quoted;
                    self.at += 1;
                    continue;
                }
                b'\'' if !double_quoted => {
                    self.at += 1;
                    let quoted = self.until('\'');
                    self.eat("'");
                    quoted
                }
                b'\\' => {
                    self.at = self.script.ceil_char_boundary(from + 2);
                    let special = matches!(&self.script[from + 1..self.at], "\"" | "\\" | "$");
                    &self.script[from + usize::from(!double_quoted || special)..self.at]
                }
                b'$' if self.eat("$((") => {
                    self.until(')');
                    while self.eat(")") {}
                    &self.script[from..self.at]
                }
                b'$' if depth < DEEPEST_SUBSTITUTION && self.eat("$(") => {
                    self.list(depth + 1);
                    &self.script[from..self.at]
                }
                _ => {
                    let rest = self.script.as_bytes()[from + 1..].iter();
                    let ordinary = |b: &&u8| {
                        !matches!(b, b'"' | b'\'' | b'\\' | b'$')
                            && (double_quoted || !ends_word(**b))
                    };
                    self.at += 1 + rest.take_while(ordinary).count();
                    &self.script[from..self.at]
                }
            };
            if word.is_empty() {
                word = Cow::Borrowed(piece);
            } else {
                word.to_mut().push_str(piece);
            }
        }
        word
    }
}

fn ends_word(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
    )
}
