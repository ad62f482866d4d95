//! What the instruction asks for: files, a running service, a commit or a build.

use super::paths;
use crate::trajectory::{Speaker, Trajectory, shell};
use memchr::memmem::Finder;

/// A set of the task's files, one bit each.
pub type Files = u64;

const LONGEST_INSTRUCTION: usize = 12_000;

#[derive(Default)]
pub struct Task<'a> {
    pub files: Vec<NamedFile<'a>>,
    /// Those that the instruction says to make or change.
    pub wanted: Files,
    pub wants_service: bool,
    pub wants_commit: bool,
    pub wants_build: bool,
    /// It asks for tests to be written.
    pub wants_tests: bool,
}

pub struct NamedFile<'a> {
    pub path: &'a str,
    pub name: &'a str,
    pub finder: Finder<'a>,
}

/// Whether a word announces files to be made (`true`) or files that are only used.
fn cue(word: &str) -> Option<bool> {
    match word {
        "create" | "write" | "save" | "saved" | "generate" | "produce" | "output" | "outputs"
        | "store" | "stored" | "put" | "place" | "install" | "implement" | "implemented"
        | "implementation" | "complete" | "fix" | "repair" | "edit" | "modify" | "update"
        | "make" | "replace" | "deliverable" | "deliverables" | "export" | "summarise"
        | "summarize" | "add" | "your" => Some(true),
        "given" | "provided" | "have" | "i've" | "input" | "inputs" | "from" | "read" | "reads"
        | "run" | "running" | "using" | "use" | "with" | "not" | "don't" | "example" | "e.g"
        | "test" | "load" | "will" | "original" | "existing" | "-o" | "legacy" | "by" => {
            Some(false)
        }
        _ => None,
    }
}

fn looks_like_a_file(word: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "/._-+".contains(c);
    let has_extension = word.rsplit_once('.').is_some_and(|(stem, extension)| {
        stem.len() > 1
            && (1..=8).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
    });
    let is_absolute = word.starts_with('/') && word[1..].contains('/');
    (has_extension || is_absolute) && !word.ends_with('/') && word.chars().all(plain)
}

impl<'a> Task<'a> {
    pub fn of(trajectory: &'a Trajectory) -> Self {
        let first_request = || {
            let mut steps = trajectory.steps.iter();
            let request = steps.find(|step| step.speaker == Speaker::User)?;
            Some(request.message.as_str())
        };
        let text = (trajectory.instruction.as_deref().or_else(first_request)).unwrap_or("");
        let mut task = Task::default();
        let mut heading_wants = false;
        for line in text[..text.floor_char_boundary(LONGEST_INSTRUCTION)].lines() {
            let line = line.trim();
            let is_item = line.starts_with(|c: char| "-*/`".contains(c) || c.is_ascii_digit());
            let wants = task.read_line(line, is_item && heading_wants);
            if line.ends_with(':') || !(is_item || line.is_empty()) {
                heading_wants = wants;
            }
        }
        task
    }

    /// The nearest cue in its sentence decides a file's role. Returns the cue left in force.
    fn read_line(&mut self, line: &'a str, mut wants: bool) -> bool {
        let (mut word, mut previous) = (String::new(), String::new());
        let mut negated = false;
        // "With" and the like interrupt a request that "to" or "called" then takes up again.
        let mut requested = wants;
        let separates = |c: char| c.is_whitespace() || "`\"()[],*;=".contains(c);
        for raw in line.split(separates).filter(|raw| !raw.is_empty()) {
            let token = raw.trim_end_matches(['.', ':', '\'', '?', '!']);
            let token = token.trim_start_matches('\'');
            std::mem::swap(&mut word, &mut previous);
            word.clear();
            word.push_str(token);
            word.make_ascii_lowercase();
            let is_number = token.bytes().all(|b| b.is_ascii_digit());
            negated |= matches!(word.as_str(), "not" | "don't" | "never" | "i" | "i've");
            let is_bare_name = matches!(token, "Makefile" | "Dockerfile")
                || (matches!(previous.as_str(), "called" | "named") && token.contains('_'));
            if is_bare_name || looks_like_a_file(token) {
                self.name(token.trim_start_matches("./"), wants);
            } else if let Some(cue) = cue(&word) {
                wants = cue && !negated;
                requested |= wants;
            }
            match (previous.as_str(), word.as_str()) {
                (_, "to" | "into" | "called" | "named" | "titled") => wants = requested,
                ("the", "background") | ("it" | "left" | "keep", "running") | (_, "daemon") => {
                    self.wants_service = true;
                }
                ("port", _) if is_number => self.wants_service = true,
                (_, "server" | "webserver") if !self.wants_service => {
                    self.wants_service = ["et up", "tart ", "onfigure", "pin up"]
                        .iter()
                        .any(|verb| line[..line.floor_char_boundary(200)].contains(verb));
                }
                (_, "merge" | "commit" | "branch" | "git") => self.wants_commit = true,
                (_, "build" | "compile") => self.wants_build = true,
                (
                    "add" | "write" | "update" | "create" | "new" | "unit" | "regression",
                    "test" | "tests",
                )
                | ("a", "test") => self.wants_tests |= !negated,
                _ => {}
            }
            if raw.ends_with(['.', '?', '!']) && !is_number && word != "e.g" {
                (wants, requested, negated) = (false, false, false);
            }
        }
        wants
    }

    fn name(&mut self, path: &'a str, wanted: bool) {
        let same = |file: &NamedFile| {
            paths::ends_with(file.path, path) || paths::ends_with(path, file.path)
        };
        let index = self.files.iter().position(same).unwrap_or(self.files.len());
        let name = shell::file_name(path);
        if index == Files::BITS as usize || name.is_empty() {
            return;
        }
        if index == self.files.len() {
            let finder = Finder::new(name);
            self.files.push(NamedFile { path, name, finder });
        }
        self.wanted |= Files::from(wanted) << index;
    }

    pub fn select(&self, among: Files, holds: impl Fn(&NamedFile) -> bool) -> Files {
        let chosen = (self.files.iter().enumerate())
            .filter(|(index, file)| among >> index & 1 == 1 && holds(file));
        chosen.fold(0, |files, (index, _)| files | 1 << index)
    }

    /// The task's files that `path` may mean, as written in `directory`.
    pub fn files_at(&self, directory: &str, path: &str) -> Files {
        self.select(Files::MAX, |file| {
            paths::ends_with(path, file.name) && {
                let path = paths::resolve(directory, path);
                match file.path.starts_with('/') {
                    _ if path.starts_with('$') => true,
                    true => paths::ends_with(file.path, &path),
                    false => paths::ends_with(&path, file.path) && !paths::is_temporary(&path),
                }
            }
        })
    }

    pub fn first_of(&self, files: Files) -> &'a str {
        (self.files.get(files.trailing_zeros() as usize)).map_or("", |file| file.path)
    }
}
