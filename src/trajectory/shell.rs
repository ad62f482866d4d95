//! Shell text split into simple commands: enough to tell what a call runs and what it writes.
//!
//! Nothing is expanded or run. Any text is accepted, since agents also type into editors and REPLs.

mod lexer;

use std::{borrow::Cow, ops::Range};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command<'a> {
    /// Unquoted, from the program's name on: keywords, assignments and `sudo` are left out.
    pub words: Vec<Cow<'a, str>>,
    /// The targets of `>` and `>>`.
    pub redirects: Vec<Cow<'a, str>>,
    /// The body's place in the script.
    pub heredoc: Option<Range<usize>>,
    /// Where the command starts in the script.
    pub start: usize,
    /// It reads the previous command's output.
    pub piped: bool,
    pub background: bool,
}

pub fn commands(script: &str) -> Vec<Command<'_>> {
    let mut commands = lexer::split(script);
    for command in &mut commands {
        let preamble = preamble_length(&command.words);
        command.words.drain(..preamble);
    }
    commands.retain(|command| !command.words.is_empty() || !command.redirects.is_empty());
    commands
}

fn preamble_length(words: &[Cow<str>]) -> usize {
    let mut wrapped = false;
    let is_preamble = |word: &&Cow<str>| match word.as_ref() {
        "if" | "then" | "else" | "elif" | "fi" | "while" | "until" | "do" | "done" | "esac"
        | "!" | "{" | "}" => true,
        "sudo" | "env" | "nohup" | "time" | "timeout" | "nice" | "setsid" | "stdbuf" | "exec" => {
            wrapped = true;
            true
        }
        word if wrapped && word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => true,
        word => word.split_once('=').is_some_and(|(name, _)| {
            !name.is_empty() && name.bytes().all(|b| b == b'_' || b.is_ascii_alphanumeric())
        }),
    };
    words.iter().take_while(is_preamble).count()
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path)
}

impl Command<'_> {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| file_name(word))
    }

    pub fn arguments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.words.iter().skip(1).map(AsRef::as_ref)
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.arguments().filter(|word| !word.starts_with('-'))
    }

    /// The files that the command plainly writes. A program may write others besides.
    pub fn written_files(&self) -> Vec<&str> {
        let mut files: Vec<&str> = self.redirects.iter().map(AsRef::as_ref).collect();
        let in_place = || {
            let short = |word: &str| matches!(word, "-pi" | "-Ei" | "-ri" | "-0pi");
            (self.arguments()).any(|w| w.starts_with("-i") || w == "--in-place" || short(w))
        };
        match self.program() {
            "tee" | "touch" => files.extend(self.operands()),
            "cp" | "mv" | "ln" | "install" => files.extend(self.operands().next_back()),
            "sed" | "perl" if in_place() => files.extend(self.operands().next_back()),
            "grep" | "egrep" | "rg" | "find" | "ps" | "set" | "test" | "[" | "ssh" | "unzip"
            | "mount" | "ls" | "uname" => {}
            _ => files.extend(self.arguments().skip_while(|word| *word != "-o").nth(1)),
        }
        files.retain(|file| !file.is_empty() && !file.starts_with("/dev/") && *file != "-");
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn programs(script: &str) -> Vec<String> {
        let commands = commands(script);
        commands.iter().map(|c| c.program().to_owned()).collect()
    }

    #[test]
    fn a_here_document_is_not_commands_but_what_follows_it_is() {
        let script = "cat > a.py <<'EOF' && chmod +x a.py\nrm -rf / # it's text\nEOF\npython3 a.py";
        assert_eq!(programs(script), ["cat", "chmod", "python3"]);
        let body = commands(script)[0].heredoc.clone().unwrap();
        assert_eq!(&script[body], "rm -rf / # it's text\n");
    }

    #[test]
    fn quotes_comments_and_wrappers_hide_no_program() {
        for (script, expected) in [
            ("echo 'a; b' \"c && d\" # e; f", &["echo"][..]),
            ("A=1 sudo -E timeout 5 /bin/ls | wc", &["ls", "wc"]),
            ("if test -f x; then (make); fi", &["test", "make"]),
            (
                "git commit -m \"$(cat <<E\nit's\nE\n)\"; ls",
                &["cat", "git", "ls"],
            ),
            ("echo $((1<<2))\nls", &["echo", "ls"]),
            ("grep x <<< 'y'\nls \\\n -l", &["grep", "ls"]),
            ("cat <<-E\n\tx\n\tE\nls", &["cat", "ls"]),
        ] {
            assert_eq!(programs(script), expected, "{script}");
        }
    }

    #[test]
    fn written_files_are_told_from_read_ones() {
        let script = "sort <in >'a b' 2>/dev/null 2>&1; cp x y; sed -i s/a/b/ z; sed -n p q; \
                      gcc m.c -o m; grep -o r s; ls | tee -a t";
        let commands = commands(script);
        let written: Vec<_> = commands.iter().flat_map(Command::written_files).collect();
        assert_eq!(written, ["a b", "y", "z", "m", "t"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_text_splits_at_character_boundaries(script in "(<<-?|E|\n|\\$\\(|[ -/:-?\\\\`|é\t]){0,60}") {
            for command in commands(&script) {
                prop_assert!(script.is_char_boundary(command.start));
                prop_assert!(command.heredoc.is_none_or(|body| script.get(body).is_some()));
            }
        }
    }
}
