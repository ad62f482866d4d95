//! One pass over a run's calls that notes what each wrote, started, committed and looked at.

use super::{
    code::{self, Program},
    commands,
    output::{self, Printed},
    paths,
    task::{Files, Task},
    test_files::TestFiles,
};
use crate::trajectory::{
    Action, Address, Call, Step, Trajectory,
    shell::{self, Command},
};
use std::collections::HashMap;

/// No real directory is longer, and the limit keeps endless `cd`s from taking quadratic time.
const LONGEST_DIRECTORY: usize = 512;
const MOST_SOURCES: usize = 16;

/// What one call did. Whatever plainly failed is left out.
pub struct Deed<'a> {
    pub at: Address,
    pub step: &'a Step,
    pub printed: Printed<'a>,
    pub written: Files,
    /// Only touched, or copied from a test file, a backup or another of the task's files.
    pub stubbed: Files,
    /// Named in a command, with no complaint that they are missing.
    pub seen: Files,
    /// The first file, other than scratch, that it writes by hand.
    pub work: Option<String>,
    pub edits_in_place: bool,
    /// A test that it changes or removes, and that the agent did not write.
    pub given_test: Option<String>,
    /// It ran a program that may have written anything.
    pub runs_a_program: bool,
    /// That program was not git, which says nothing of whether the work is right.
    pub exercises: bool,
    /// It ran a program of the agent's that writes files which the task does not name.
    pub writes_by_program: bool,
    pub service: Option<String>,
    pub commits: bool,
    pub builds: bool,
    pub looks: bool,
    /// It fetches evidence after its last write, start or commit.
    pub looks_afterwards: bool,
    has_produced: bool,
}

impl Deed<'_> {
    /// It writes one of the deliverables or, where the task names none, anything but scratch.
    pub fn changes(&self, deliverables: Files) -> bool {
        match deliverables {
            0 => self.work.is_some() || self.writes_by_program,
            _ => (self.written | self.stubbed) & deliverables != 0,
        }
    }
}

struct Reader<'t> {
    task: &'t Task<'t>,
    directory: String,
    /// The agent's scripts and binaries, by file name.
    programs: HashMap<String, Program>,
    tests: TestFiles,
}

pub fn read<'a>(trajectory: &'a Trajectory, task: &Task) -> Vec<Deed<'a>> {
    let mut reader = Reader {
        task,
        directory: String::new(),
        programs: HashMap::new(),
        tests: TestFiles::of(task),
    };
    let mut deeds = Vec::new();
    for step in &trajectory.steps {
        for ((at, call), printed) in step.own_calls().zip(output::of_step(step)) {
            let mut deed = Deed {
                at,
                step,
                printed,
                written: 0,
                stubbed: 0,
                seen: 0,
                work: None,
                edits_in_place: false,
                given_test: None,
                runs_a_program: false,
                exercises: false,
                writes_by_program: false,
                service: None,
                commits: false,
                builds: false,
                looks: false,
                looks_afterwards: false,
                has_produced: false,
            };
            reader.call(call, &mut deed);
            deeds.push(deed);
        }
    }
    deeds
}

impl Reader<'_> {
    fn call(&mut self, call: &Call, deed: &mut Deed) {
        match &call.action {
            Action::Keys { keys, .. } => self.script(keys, false, deed),
            Action::Shell(shell) => {
                // These tools keep one shell; the others start each command afresh.
                if !matches!(call.tool.as_str(), "Bash" | "execute_bash") {
                    self.directory.clear();
                }
                if let Some(workdir) = &shell.workdir {
                    self.enter(workdir);
                }
                self.script(&shell.command, shell.background, deed);
            }
            Action::Read { target } => {
                deed.looks = true;
                if !deed.printed.exited_badly {
                    self.tests.found(&self.directory, target);
                }
            }
            _ if deed.printed.exited_badly => {}
            action => {
                for path in action.edited_files() {
                    deed.written |= self.task.files_at(&self.directory, path);
                    self.note_work(path, deed);
                    let was_there = matches!(action, Action::Edit { .. })
                        || matches!(action, Action::Patch { patch } if !patch.contains(&format!("Add File: {path}")));
                    if self.tests.changed(&self.directory, path, was_there) {
                        deed.given_test = Some(path.to_owned());
                    }
                    match action {
                        Action::Write { content, .. } => self.note_source(path, content),
                        _ => deed.edits_in_place = true,
                    }
                }
            }
        }
    }

    fn enter(&mut self, directory: &str) {
        self.directory = paths::resolve(&self.directory, directory);
        if directory == "-" || self.directory.len() > LONGEST_DIRECTORY {
            self.directory.clear();
        }
    }

    fn note_work(&self, path: &str, deed: &mut Deed) {
        if deed.work.is_none() {
            let path = paths::resolve(&self.directory, path);
            deed.work = Some(path).filter(|path| !paths::is_scratch(path));
        }
    }

    fn note_source(&mut self, path: &str, source: &str) {
        let program = code::read(source, self.task);
        (self.programs).insert(shell::file_name(path).to_owned(), program);
    }

    fn program(&self, path: &str) -> Option<Program> {
        self.programs.get(shell::file_name(path)).copied()
    }

    fn script(&mut self, script: &str, in_background: bool, deed: &mut Deed) {
        let commands = shell::commands(script);
        let last_program = commands.iter().rposition(commands::is_opaque);
        let printed = deed.printed;
        let crashed = std::cell::LazyCell::new(|| printed.crashed());
        for (index, command) in commands.iter().enumerate() {
            if matches!(command.program(), "cd" | "pushd") {
                self.enter(command.operands().next().unwrap_or("~"));
                continue;
            }
            // A crash is laid at the last program's door, and the exit code at the last command's.
            let failed = || {
                (Some(index) == last_program && *crashed)
                    || (index + 1 == commands.len() && printed.exited_badly)
            };
            deed.given_test = self
                .tests
                .follow(&self.directory, command, printed)
                .or(deed.given_test.take());
            let looks = commands::fetches_evidence(command);
            deed.looks |= looks;
            let before = (deed.written, deed.service.is_some(), deed.commits);
            let checks_itself = self.writes(script, command, &failed, deed);
            if commands::is_opaque(command) {
                self.effects(command, in_background, &failed, deed);
            }
            if before == (deed.written, deed.service.is_some(), deed.commits) {
                deed.looks_afterwards |= looks && (deed.has_produced || deed.work.is_some());
            } else {
                // What ran before the last thing was made did not check the whole.
                deed.looks_afterwards = checks_itself;
                deed.has_produced = true;
            }
        }
    }

    fn effects(
        &self,
        command: &Command,
        in_background: bool,
        failed: &dyn Fn() -> bool,
        deed: &mut Deed,
    ) {
        deed.runs_a_program = true;
        deed.exercises |= command.program() != "git";
        let service = commands::started_service(command, in_background || command.background);
        if let Some(name) = service.filter(|_| self.task.wants_service && !failed()) {
            deed.service = Some(name.to_owned());
        }
        deed.commits |= commands::commits(command)
            && !paths::is_temporary(&self.directory)
            && !(failed() || deed.printed.crashed());
        deed.builds |= self.task.wants_build && commands::builds(command) && !failed();
    }

    /// Returns whether the command is a program that checks what it wrote.
    fn writes(
        &mut self,
        script: &str,
        command: &Command,
        failed: &dyn Fn() -> bool,
        deed: &mut Deed,
    ) -> bool {
        let task = self.task;
        let body = (command.heredoc.clone()).and_then(|body| script.get(body));
        let operands = (command.words.iter()).fold(0, |files, word| {
            files | task.files_at(&self.directory, word)
        });
        let mut files = self.plain_writes(command, body, deed);
        let run = self.run_by(command, body);
        files |= run.writes;
        deed.writes_by_program |= run.writes_others && !failed();
        let mentioned = (files | (operands & task.wanted)) & !deed.written;
        if mentioned == 0 {
            return false;
        }
        let missing = task.select(mentioned, |file| deed.printed.cannot_reach(file.name));
        if !matches!(command.program(), "echo" | "printf" | "rm" | "mkdir") {
            deed.seen |= operands & !files & !missing;
        }
        if files == 0 || (!commands::writes_by_hand(command) && failed()) {
            return false;
        }
        let is_probe = |source: &str| paths::is_scratch(shell::file_name(source));
        let copies_a_stand_in = commands::copies(command)
            && (operands & !files != 0 || command.operands().take(1).any(is_probe));
        if copies_a_stand_in || command.program() == "touch" {
            deed.stubbed |= files & !missing;
        } else {
            deed.written |= files & !missing;
        }
        run.checks_itself
    }

    /// The task's files among those that the command line itself names as outputs.
    fn plain_writes(&mut self, command: &Command, body: Option<&str>, deed: &mut Deed) -> Files {
        let mut targets = command.written_files();
        targets.extend(commands::output_options(command));
        let Some(&first) = targets.first() else {
            return 0;
        };
        if commands::writes_by_hand(command) {
            if commands::edits_in_place(command) {
                deed.edits_in_place |= !paths::is_scratch(&paths::resolve(&self.directory, first));
            } else if let Some(source) = body.or(command.operands().next_back()) {
                self.note_source(first, source);
            }
            if deed.work.is_none() && !deed.printed.cannot_reach(first) {
                self.note_work(first, deed);
            }
        } else if let Some(program) = self.built_from(command) {
            (self.programs).insert(shell::file_name(first).to_owned(), program);
        }
        let files_at = |path: &str| self.task.files_at(&self.directory, path);
        let mut files = targets.iter().fold(0, |files, path| files | files_at(path));
        let may_be_a_folder = first.ends_with(['/', '.']) || !shell::file_name(first).contains('.');
        if commands::copies(command) && may_be_a_folder {
            for source in command.operands().rev().skip(1).take(MOST_SOURCES) {
                files |= files_at(&format!("{first}/{}", shell::file_name(source)));
            }
        }
        files
    }

    /// A copy of a program, or a binary compiled from it, writes what the program writes.
    fn built_from(&self, command: &Command) -> Option<Program> {
        let mut sources = command.operands().filter_map(|word| self.program(word));
        sources.find(|program| program.writes != 0)
    }

    fn run_by(&self, command: &Command, body: Option<&str>) -> Program {
        if !commands::is_interpreter(command) {
            return self.program(command.program()).unwrap_or_default();
        }
        let mut after_option = (command.arguments()).skip_while(|w| !matches!(*w, "-c" | "-e"));
        match body.or_else(|| after_option.nth(1)) {
            Some(source) => code::read(source, self.task),
            None if command.arguments().any(|word| word == "-m") => Program::default(),
            None => (command.operands().take(3))
                .find_map(|word| self.program(word))
                .unwrap_or_default(),
        }
    }
}
