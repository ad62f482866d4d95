//! Keys reach one persistent terminal as tmux would deliver them, and at the right moments.

use super::*;

in_both_sandboxes!(
    the_terminal_is_one_login_shell_of_the_recorded_size,
    key_names_and_split_lines_follow_tmux,
    a_long_paste_arrives_whole,
    calls_after_the_stop_and_copied_steps_never_run,
    a_command_has_the_time_that_the_model_spent_thinking,
    the_boundary_call_is_left_to_finish,
    a_foreground_server_does_not_hang_the_replay,
    an_interrupt_stops_a_running_command,
    a_background_job_has_its_recorded_wait_and_outlives_the_calls,
    a_program_reads_the_keys_that_follow_it,
    the_shell_may_exit_once,
);

fn the_terminal_is_one_login_shell_of_the_recorded_size(sandbox: SandboxChoice) {
    let check = r#"[ "$(cat sub/seen)" = "kept 40 160" ]; [ -z "$NAME" ]"#;
    Fixture::new(sandbox, check).passes(&run([
        keys("mkdir sub; cd sub; export NAME=kept\n"),
        keys(""),
        keys("shopt -q login_shell && tty > /dev/stdout && echo $NAME $(stty size) > seen\n"),
    ]));
}

fn key_names_and_split_lines_follow_tmux(sandbox: SandboxChoice) {
    let check = r#"[ "$(echo $(cat lines))" = "ab ab" ]; [ ! -e dropped ]"#;
    Fixture::new(sandbox, check).passes(&run([
        keys("touch dropped"),
        keys("C-u"),
        keys("echo a;"),
        keys("b >> lines"),
        keys("Enter"),
        keys("C-p"),
        keys("Enter"),
    ]));
}

fn a_long_paste_arrives_whole(sandbox: SandboxChoice) {
    let lines: String = (1..=5000).map(|n| format!("{n}\n")).collect();
    let paste = format!("cat > numbers <<'EOF'\n{lines}EOF\n");
    Fixture::new(sandbox, "seq 5000 | cmp - numbers").passes(&run([keys(&paste)]));
}

fn calls_after_the_stop_and_copied_steps_never_run(sandbox: SandboxChoice) {
    let mut run = run([keys("touch copied\n")]);
    run.steps[0].copied = true;
    let calls = [keys("touch first\n"), keys("touch second\n"), Action::Done];
    run.steps.push(step(2, calls));
    let task = Fixture::new(sandbox, r#"[ "$(ls)" = first ]"#);
    task.replay(&run, at("2.0")).is(Verdict::Pass);
    task.replay(&run, Stop::End).is(Verdict::Fail);
}

fn a_command_has_the_time_that_the_model_spent_thinking(sandbox: SandboxChoice) {
    let mut run = run([keys_for("sleep 1 && touch finished\n", 0.1)]);
    run.steps.push(step(2, [keys_for("C-c", 0.1)]));
    run.steps[0].timestamp = "2026-01-01T00:00:00Z".parse().ok();
    run.steps[1].timestamp = "2026-01-01T00:10:00Z".parse().ok();
    Fixture::new(sandbox, "[ -e finished ]").passes(&run);
}

fn the_boundary_call_is_left_to_finish(sandbox: SandboxChoice) {
    let run = run([keys_for("sleep 3; touch finished\n", 0.1)]);
    let task = Fixture::new(sandbox, "[ -e finished ]");
    task.replay(&run, at("1.0")).is(Verdict::Pass);
}

fn a_foreground_server_does_not_hang_the_replay(sandbox: SandboxChoice) {
    let server = "mkfifo requests; while read -r line < requests; do :; done\n";
    let task = Fixture::new(
        sandbox,
        "timeout 30 sh -c 'test -p requests && echo hi > requests'",
    );
    let replayed = task.replay(&run([keys_for(server, 0.1)]), at("1.0"));
    replayed.is(Verdict::Pass);
    assert!(replayed.log().contains("still running"));
}

fn an_interrupt_stops_a_running_command(sandbox: SandboxChoice) {
    let run = run([
        keys_for("touch began; sleep 900 && touch finished\n", 1.5),
        keys("C-c"),
        keys("touch after\n"),
    ]);
    Fixture::new(sandbox, r#"[ "$(echo *)" = "after began" ]"#).passes(&run);
}

fn a_background_job_has_its_recorded_wait_and_outlives_the_calls(sandbox: SandboxChoice) {
    let check = r#"[ -e copy ]; kill -0 "$(cat pid)""#;
    Fixture::new(sandbox, check).passes(&run([
        keys_for("(sleep 1; touch late) &\n", 0.1),
        keys(""),
        keys("cp late copy\n"),
        keys_for("sleep 900 & echo $! > pid\n", 0.1),
    ]));
}

fn a_program_reads_the_keys_that_follow_it(sandbox: SandboxChoice) {
    Fixture::new(sandbox, "grep -x typed note").passes(&run([
        keys_for("cat > note\n", 1.5),
        keys_for("typed\n", 0.1),
        keys("C-d"),
    ]));
}

fn the_shell_may_exit_once(sandbox: SandboxChoice) {
    let task = Fixture::new(sandbox, "[ -e after ]");
    let calls = ["exit\n", "touch after\n", "exit\n", "true\n"];
    let run = run(calls.map(keys));
    task.replay(&run, at("1.2")).is(Verdict::Pass);
    let whole = task.replay(&run, Stop::End);
    whole.is_invalid_because("shell has exited");
}
