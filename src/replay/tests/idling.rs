//! Waits are cut short while background jobs only wait for work, and not otherwise.

use super::*;

in_both_sandboxes!(
    the_thinking_time_is_skipped_beside_a_polling_loop,
    the_thinking_time_is_skipped_beside_a_server,
    a_silent_countdown_gets_the_wait_that_the_agent_asked_for,
);

/// One step for each call, with this many seconds between them.
fn thinking(seconds: i64, calls: impl IntoIterator<Item = Action>) -> Trajectory {
    let stamped = |(number, call)| Step {
        timestamp: jiff::Timestamp::from_second(i64::from(number) * seconds).ok(),
        ..step(number, [call])
    };
    Trajectory {
        steps: (2..).zip(calls).map(stamped).collect(),
        ..Trajectory::default()
    }
}

fn the_thinking_time_is_skipped_beside_a_polling_loop(sandbox: SandboxChoice) {
    let worker = "while :; do [ -e in ] && mv in out; sleep 0.1; done &\n";
    let calls = [keys_for("touch in\n", 1.0), keys_for("cp out copy\n", 0.1)];
    let mut run = thinking(800, calls);
    run.steps.insert(0, step(1, [keys_for(worker, 1.0)]));
    Fixture::new(sandbox, "[ -e copy ]").passes(&run);
}

fn the_thinking_time_is_skipped_beside_a_server(sandbox: SandboxChoice) {
    let listen = "IO::Socket::INET->new(Listen => 1, LocalAddr => q(127.0.0.1))->accept";
    let server = format!("perl -MIO::Socket::INET -e '{listen}' &\n");
    let calls = [keys_for("ls\n", 1.0), keys_for("jobs > jobs\n", 0.1)];
    let mut run = thinking(800, calls);
    run.steps.insert(0, step(1, [keys_for(&server, 1.0)]));
    Fixture::new(sandbox, "grep Running jobs").passes(&run);
}

fn a_silent_countdown_gets_the_wait_that_the_agent_asked_for(sandbox: SandboxChoice) {
    let countdown = "(for i in {1..15}; do sleep 0.1; done; touch late) &\n";
    Fixture::new(sandbox, "[ -e copy ]").passes(&run([
        keys_for(countdown, 0.3),
        keys("ls\n"),
        keys("cp late copy\n"),
    ]));
}
