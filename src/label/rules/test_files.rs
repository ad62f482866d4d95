//! Tells the tests that came with the task from those that the agent wrote itself.

use super::{commands, output::Printed, paths, task::Task};
use crate::trajectory::shell::{self, Command};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Given,
    Own,
}

/// By file name, since the directory is often unknown.
pub struct TestFiles(HashMap<String, Origin>);

/// The stem of a source file's name.
fn code_stem(path: &str) -> Option<&str> {
    const CODE: [&str; 14] = [
        "py", "sh", "js", "ts", "jsx", "tsx", "rs", "go", "c", "cpp", "java", "rb", "R", "bats",
    ];
    shell::file_name(path)
        .rsplit_once('.')
        .filter(|(_, extension)| CODE.contains(extension))
        .map(|(stem, _)| stem)
}

/// By its name: a folder of tests also holds fixtures and the code under test.
fn is_test(path: &str) -> bool {
    let is_in_tests = || {
        path.split('/')
            .rev()
            .skip(1)
            .any(|folder| matches!(folder, "tests" | "test"))
    };
    code_stem(path).is_some_and(|stem| {
        stem.starts_with("test_")
            || stem == "conftest"
            || ["_test", ".test", ".spec", "Test"]
                .iter()
                .any(|end| stem.ends_with(end))
            || (["test", "check"].iter().any(|word| stem.contains(word)) && is_in_tests())
    })
}

impl TestFiles {
    /// A test that the instruction asks for is the agent's own.
    pub fn of(task: &Task) -> Self {
        let named = task
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| is_test(file.path));
        let origin = |index: usize| {
            if task.wanted >> index & 1 == 1 && task.wants_tests {
                Origin::Own
            } else {
                Origin::Given
            }
        };
        TestFiles(
            named
                .map(|(index, file)| (file.name.to_owned(), origin(index)))
                .collect(),
        )
    }

    /// The first sight of a test settles its origin.
    fn origin(&mut self, directory: &str, path: &str, at_first_sight: Origin) -> Option<Origin> {
        (is_test(path)
            && !path.contains('*')
            && !paths::is_temporary(&paths::resolve(directory, path)))
        .then(|| {
            *self
                .0
                .entry(shell::file_name(path).to_owned())
                .or_insert(at_first_sight)
        })
    }

    pub fn found(&mut self, directory: &str, path: &str) {
        self.origin(directory, path, Origin::Given);
    }

    /// Whether that was a test of the task's.
    pub fn changed(&mut self, directory: &str, path: &str, was_there: bool) -> bool {
        self.origin(
            directory,
            path,
            if was_there {
                Origin::Given
            } else {
                Origin::Own
            },
        ) == Some(Origin::Given)
    }

    /// The test of the task's that the command changes or removes, if any.
    pub fn follow(
        &mut self,
        directory: &str,
        command: &Command,
        printed: Printed,
    ) -> Option<String> {
        if !command
            .words
            .iter()
            .chain(&command.redirects)
            .any(|word| is_test(word))
        {
            return None;
        }
        let mut changed = command.written_files();
        let removes = command.program() == "rm"
            || command.program() == "git" && command.operands().next() == Some("rm");
        changed.extend(command.operands().filter(|_| removes));
        for path in command
            .operands()
            .filter(|path| !changed.contains(path) && !printed.cannot_reach(path))
        {
            self.found(directory, path);
        }
        let in_place = commands::edits_in_place(command);
        // One edit across sources and their tests is a port or a renaming.
        if in_place
            && command
                .operands()
                .any(|path| code_stem(path).is_some() && !is_test(path))
        {
            return None;
        }
        changed.retain(|path| {
            !printed.cannot_reach(path) && self.changed(directory, path, in_place || removes)
        });
        changed
            .first()
            .filter(|_| command.program() != "touch")
            .map(|path| (*path).to_owned())
    }
}
