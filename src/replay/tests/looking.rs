//! Controls and views: the reference solution, drift on the samples, file changes, a held shell.

use super::*;
use crate::{
    formats::Source,
    replay::{
        Drift, Options,
        changes::{ChangeKind, FileChange},
    },
};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use std::{
    io::{Read, Write},
    path::Path,
};

in_both_sandboxes!(
    the_solution_runs_instead_of_the_calls,
    changes_are_split_at_a_call,
    a_held_sandbox_gives_a_shell,
);

fn the_solution_runs_instead_of_the_calls(sandbox: SandboxChoice) {
    let run = run([shell("touch called"), Action::Unknown]);
    let task = Fixture::new(sandbox, "grep -x 42 answer; [ ! -e called ]");
    assert!(task.refusal(&run, Stop::Solution).contains("solve.sh"));
    let task = task
        .file("solution/solve.sh", "#!/bin/sh\necho $ANSWER > answer\n")
        .file("task.toml", "solution.env.ANSWER = '42'");
    task.replay(&run, "solution".parse().unwrap())
        .is(Verdict::Pass);
}

fn changes_are_split_at_a_call(sandbox: SandboxChoice) {
    let task = Fixture::new(sandbox, "touch graded")
        .dockerfile("RUN for f in a b c d e; do echo $f > $f; done");
    let run = run([
        shell(
            r"echo one >> a; touch b; chmod 700 c; mkdir .git; touch .git/x; printf '\0' > '/tmp/-x y'",
        ),
        shell("echo two >> a; echo more >> b; rm d; ln -s a l; head -c 300000 /dev/zero > big"),
    ]);
    let plan = task.plan(&run, Stop::End).unwrap();
    let changes = plan.changes("1.0".parse().ok(), &|_| {}, &Cancel::default());
    let changes = changes.unwrap();
    fn shown(changes: &[FileChange]) -> Vec<(&str, ChangeKind, &str)> {
        changes
            .iter()
            .map(|c| (&*c.path, c.kind, &*c.diff))
            .collect()
    }
    use ChangeKind::*;
    let before = [
        ("/app/a", Modified, "@@ -1 +1,2 @@\n a\n+one\n"),
        ("/app/c", Modified, "mode 644 became 700"),
        ("/tmp/-x y", Added, "binary file"),
    ];
    let after = [
        ("/app/a", Modified, "@@ -1,2 +1,3 @@\n a\n one\n+two\n"),
        ("/app/b", Modified, "@@ -1 +1,2 @@\n b\n+more\n"),
        ("/app/big", Added, "too large to compare"),
        ("/app/d", Removed, "@@ -1 +0,0 @@\n-d\n"),
        ("/app/l", Added, "@@ -0,0 +1 @@\n+link to a\n"),
    ];
    assert_eq!(shown(&changes.before), before);
    assert_eq!(shown(&changes.after), after);
}

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-trajectories/runs")
}

fn replay_sample(trial: &Path, alter: impl Fn(&mut Trajectory)) -> Report {
    let source = Source::trial(trial).unwrap();
    let mut recording = source.read().remove(0);
    alter(&mut recording.trajectory);
    let task = Task::find(&source.task_ref(&recording.info), trial, &[]).unwrap();
    let options = Options {
        sandbox: SandboxChoice::Builtin,
        ..Options::default()
    };
    let plan = Plan::new(&recording.trajectory, task, Stop::End, &options).unwrap();
    plan.run(&|_| {}, &Cancel::default()).unwrap()
}

#[test]
fn the_samples_print_what_they_printed() {
    let trials = fs::read_dir(samples()).unwrap().map(|t| t.unwrap().path());
    let mut problems = String::new();
    for trial in trials.filter(|trial| trial.is_dir()) {
        let calls = replay_sample(&trial, |_| {}).calls;
        assert!(calls.iter().any(|call| call.drift == Drift::Same));
        eprintln!(
            "DRIFT {:?}",
            calls.iter().map(|c| c.drift).collect::<Vec<_>>()
        );
        for call in calls.iter().filter(|call| call.drift == Drift::Differs) {
            problems += &format!("{} {}\n{}\n", trial.display(), call.at, call.text);
        }
    }
    assert!(problems.is_empty(), "{problems}");
}

#[test]
fn a_changed_line_on_a_screen_is_caught() {
    let trial = samples().join("support-bundle__Lr2gA7y");
    for (was, becomes) in [
        ("billing@", "sales@"),
        ("usage: seal DIR\n", ""),
        ("usage:", "error\nusage:"),
    ] {
        let report = replay_sample(&trial, |run| {
            let screen = &mut run.steps[1].shared_outputs[0].text;
            assert!(screen.contains(was));
            *screen = screen.replace(was, becomes);
        });
        assert_eq!(report.first_difference(), "2.1".parse().ok(), "{was}");
    }
}

/// The test runs itself again on a terminal, and plays the user from outside.
fn a_held_sandbox_gives_a_shell(sandbox: SandboxChoice) {
    const ON_TERMINAL: &str = "TRAJLENS_TEST_ON_TERMINAL";
    if std::env::var_os(ON_TERMINAL).is_some() {
        let task = Fixture::new(sandbox, "true");
        let plan = task.plan(&run([keys("echo replayed > f\n")]), Stop::End);
        let held = plan.unwrap().hold(&|_| {}, &Cancel::default()).unwrap();
        std::thread::spawn(move || held.shell())
            .join()
            .unwrap()
            .unwrap();
        println!("back outside");
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).unwrap();
        return assert_eq!(line, "mine\n");
    }
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    let name = std::thread::current().name().unwrap().to_owned();
    command.args([&name, "--exact", "--include-ignored", "--nocapture"]);
    command.env(ON_TERMINAL, "1");
    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    let mut keyboard = terminal.master.take_writer().unwrap();
    let mut display = terminal.master.try_clone_reader().unwrap();
    let mut converse = |keys: &str, awaited: &str| {
        keyboard.write_all(keys.as_bytes()).unwrap();
        let (mut seen, mut buffer) = (String::new(), [0; 4096]);
        while !seen.contains(awaited) {
            let length = display.read(&mut buffer).unwrap_or(0);
            assert!(length > 0, "no {awaited:?} in {seen}");
            seen += &String::from_utf8_lossy(&buffer[..length]);
        }
        seen
    };
    converse("", "# ");
    converse("[ ! -e /tests ] && cat f || exit\r", "replayed");
    let (rows, cols) = (31, 97);
    let size = PtySize {
        rows,
        cols,
        ..PtySize::default()
    };
    terminal.master.resize(size).unwrap();
    let seen = converse(
        "for _ in {1..300}; do stty size | grep 97 && break; sleep 0.1; done; exit\r",
        "back outside",
    );
    assert!(seen.contains("31 97"), "the resize was lost: {seen}");
    converse("mine\r", "test result: ok");
    assert!(child.wait().unwrap().success());
}
