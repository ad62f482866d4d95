//! Calls that are one command each.

use super::*;
use crate::trajectory::Output;

in_both_sandboxes!(
    each_command_has_a_fresh_shell,
    claude_code_keeps_its_folder_but_not_its_variables,
    a_command_that_overruns_is_stopped,
    background_processes_may_go_on_printing,
    a_flood_of_output_is_cut,
);

fn each_command_has_a_fresh_shell(sandbox: SandboxChoice) {
    let elsewhere = ShellCommand {
        workdir: Some("sub".to_owned()),
        ..command("touch inner")
    };
    Fixture::new(sandbox, "grep -x unset seen; [ -e sub/inner ]").passes(&run([
        shell("mkdir sub; cd sub; export NAME=kept; exit 3"),
        Action::Think,
        shell("echo hi > /dev/stderr && echo ${NAME-unset} > seen"),
        Action::Shell(elsewhere),
    ]));
}

fn claude_code_keeps_its_folder_but_not_its_variables(sandbox: SandboxChoice) {
    let mut run = run([
        shell("mkdir sub; cd sub; export NAME=kept"),
        shell("echo ${NAME-unset} > seen"),
    ]);
    run.agent = Some("claude-code".to_owned());
    Fixture::new(sandbox, "grep -x unset sub/seen").passes(&run);
}

fn a_command_that_overruns_is_stopped(sandbox: SandboxChoice) {
    let slow = ShellCommand {
        timeout: Some(Duration::from_millis(200)),
        ..command("sleep 900; touch finished")
    };
    let mut run = run([Action::Shell(slow), shell("touch after")]);
    let task = Fixture::new(sandbox, r#"[ "$(ls)" = after ]"#);
    task.passes(&run);

    run.steps[0].calls[0].output = Some(Output {
        exit_code: Some(0),
        ..Output::default()
    });
    let replayed = task.replay(&run, Stop::End);
    replayed.is_invalid_because("finished in the recording");
}

fn background_processes_may_go_on_printing(sandbox: SandboxChoice) {
    let ticker = |file| format!("while echo tick; do touch {file}; sleep 0.05; done");
    let asked = ShellCommand {
        background: true,
        ..command(&ticker("a"))
    };
    let check = "rm -f a b; timeout 30 sh -c 'until [ -e a -a -e b ]; do sleep 0.05; done'";
    let run = run([Action::Shell(asked), shell(&format!("{} &", ticker("b")))]);
    let replayed = Fixture::new(sandbox, check).replay(&run, Stop::End);
    replayed.is(Verdict::Pass);
    let tests_begin = Event::Stage(crate::replay::Stage::Tests);
    let mut during_tests = replayed.events.iter().skip_while(|e| **e != tests_begin);
    assert!(!during_tests.any(|e| matches!(e, Event::Output(text) if text.contains("tick"))));
}

fn a_flood_of_output_is_cut(sandbox: SandboxChoice) {
    let run = run([shell("yes | head -c 20000000"), shell("echo $((6 * 7))")]);
    let replayed = Fixture::new(sandbox, "true").replay(&run, Stop::End);
    replayed.is(Verdict::Pass);
    let log = replayed.log();
    assert!(log.len() < 1 << 20 && log.contains("not shown") && log.contains("42"));
}
