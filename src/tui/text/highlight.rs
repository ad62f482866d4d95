//! Syntax highlighting with syntect, as roles that any theme can colour.
//!
//! A dense line costs up to a millisecond, so this runs on a worker and stops at a limit.

use super::{Block, Look, block::Runs};
use crate::{trajectory::shell, tui::theme::Role};
use std::{ops::Range, sync::LazyLock};
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

const MOST_BYTES: usize = 100_000;
const LONGEST_LINE: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let roles = [
        ("comment", Role::Comment),
        ("string", Role::String),
        ("constant", Role::Number),
        ("keyword", Role::Keyword),
        ("storage", Role::Keyword),
        ("entity.name", Role::Function),
        ("support", Role::Function),
        ("variable.function", Role::Function),
        ("variable", Role::Variable),
        ("markup.heading", Role::Heading),
    ];
    let scoped = roles
        .into_iter()
        .filter_map(|(name, role)| Some((Scope::new(name).ok()?, role)));
    scoped.collect()
});

#[derive(Debug, Clone, PartialEq)]
pub enum Syntax {
    /// With each here-document in its own language.
    Shell,
    Diff,
    /// By the file's name or extension.
    File(String),
}

impl Block {
    pub fn needs_highlighting(&self) -> bool {
        self.syntax.is_some() && self.runs.get().is_none()
    }

    pub fn highlight(&self) {
        let text = &self.text[..self.text.floor_char_boundary(MOST_BYTES)];
        let Some(syntax) = &self.syntax else { return };
        self.runs.get_or_init(|| {
            let mut runs = Runs::new();
            match syntax {
                Syntax::Shell => shell_script(text, &mut runs),
                Syntax::Diff => diff(text, &mut runs),
                Syntax::File(name) => {
                    Painter::new(for_file(name, text)).paint(text, 0..text.len(), &mut runs)
                }
            }
            runs.push((text.len(), Look::Role(Role::Plain)));
            runs
        });
    }
}

fn for_file(path: &str, content: &str) -> &'static SyntaxReference {
    let name = shell::file_name(path);
    let first_line = content.lines().next().filter(|line| line.starts_with("#!"));
    (SYNTAXES.find_syntax_by_extension(name))
        .or_else(|| SYNTAXES.find_syntax_by_extension(name.rsplit('.').next()?))
        .or_else(|| SYNTAXES.find_syntax_by_first_line(first_line?))
        .unwrap_or_else(|| SYNTAXES.find_syntax_plain_text())
}

fn shell_script(script: &str, runs: &mut Runs) {
    let mut outer = Painter::new(for_file("sh", ""));
    let mut at = 0;
    for command in shell::commands(script) {
        let Some(body) = command.heredoc.clone().filter(|body| body.start >= at) else {
            continue;
        };
        let name = match command.program() {
            program if program.starts_with("python") => "py",
            "node" => "js",
            "perl" => "pl",
            "ruby" => "rb",
            "R" | "Rscript" => "R",
            "bash" | "sh" => "sh",
            "sqlite3" | "psql" | "mysql" => "sql",
            _ => command.written_files().first().copied().unwrap_or("txt"),
        };
        outer.paint(script, at..body.start, runs);
        Painter::new(for_file(name, &script[body.clone()])).paint(script, body.clone(), runs);
        at = body.end;
    }
    outer.paint(script, at..script.len(), runs);
}

fn diff(text: &str, runs: &mut Runs) {
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let role = match line.as_bytes() {
            [b'@', b'@', ..] => Role::Dim,
            [b'*', b'*', b'*', ..]
            | [b'+', b'+', b'+', b' ', ..]
            | [b'-', b'-', b'-', b' ', ..] => Role::Heading,
            [b'+', ..] => Role::Added,
            [b'-', ..] => Role::Removed,
            _ => Role::Plain,
        };
        runs.push((at, Look::Role(role)));
        at += line.len();
    }
}

struct Painter {
    state: ParseState,
    scopes: ScopeStack,
}

impl Painter {
    fn new(syntax: &SyntaxReference) -> Self {
        Painter {
            state: ParseState::new(syntax),
            scopes: ScopeStack::new(),
        }
    }

    fn paint(&mut self, text: &str, range: Range<usize>, runs: &mut Runs) {
        let mut start = range.start;
        for line in text[range].split_inclusive('\n') {
            runs.push((start, self.look()));
            let changes =
                (line.len() <= LONGEST_LINE).then(|| self.state.parse_line(line, &SYNTAXES).ok());
            for (offset, change) in changes.flatten().unwrap_or_default() {
                if self.scopes.apply(&change).is_ok() {
                    runs.push((start + offset, self.look()));
                }
            }
            start += line.len();
        }
        runs.dedup_by_key(|(_, look)| *look);
    }

    fn look(&self) -> Look {
        let role_of = |scope: &Scope| ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        let innermost = self.scopes.as_slice().iter().rev().find_map(role_of);
        Look::Role(innermost.map_or(Role::Plain, |(_, role)| *role))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_here_document_is_in_its_own_language_and_the_shell_resumes_after_it() {
        let script = "cat > a.py <<'EOF'\nimport os  # why\nEOF\nif true; then ls; fi";
        let block = Block::code(script, Syntax::Shell);
        block.highlight();
        let look_of = |word| {
            let at = script.find(word).unwrap();
            block
                .runs
                .get()
                .unwrap()
                .iter()
                .rfind(|(start, _)| *start <= at)
                .unwrap()
                .1
        };
        assert_eq!(look_of("import"), Look::Role(Role::Keyword));
        assert_eq!(look_of("why"), Look::Role(Role::Comment));
        assert_eq!(look_of("then"), Look::Role(Role::Keyword));
    }
}
