//! Runs a task's tests in a live sandbox, in the order that Harbor's verifier does.

use super::{
    archive,
    monitor::Monitor,
    process::Job,
    reward,
    sandbox::{Exec, Sandbox},
    task::{Task, compose::MAIN, config::Hook},
};
use crate::{
    formats::ctrf,
    trajectory::{Evaluation, Reward},
};
use anyhow::{Context, Result, bail, ensure};
use std::{path::Path, time::Instant};

const PREPARE: &str =
    "rm -f /logs/verifier/reward.txt /logs/verifier/reward.json && mkdir -p /tests &&
    { chmod +x /tests/test.sh 2> /dev/null; true; }";

/// The tests write to a file, as under Harbor; `tail` lets the caller watch meanwhile.
const RUN_TESTS: &str = r#"
output=/logs/verifier/test-stdout.txt
: > "$output"
tail -n +1 -f "$output" 2> /dev/null &
(/tests/test.sh) > "$output" 2>&1
kill $! 2> /dev/null
wait
"#;

const READ_FILE: &str = r#"
file=/logs/verifier/$1
[ -e "$file" ] || exit 0
[ -f "$file" ] || { echo "it is not a regular file" >&2; exit 1; }
printf +
tail -c "$2" "$file"
"#;

const OUTPUT_BYTES: usize = 1 << 20;
const REPORT_BYTES: usize = 4 << 20;

/// Fills in `evaluation` as far as it gets, since the output explains a missing reward.
pub fn evaluate(
    sandbox: &dyn Sandbox,
    task: &Task,
    monitor: &Monitor,
    evaluation: &mut Evaluation,
) -> Result<Reward> {
    for hook in &task.config().verifier.collect {
        // As under Harbor, a hook that fails is left for the tests to notice.
        if let Err(error) = collect(sandbox, hook, monitor) {
            monitor.note(&format!(
                "the collect hook `{:.80}` failed: {error:#}",
                hook.command
            ));
        }
    }
    let Some(verifier) = &task.verifier else {
        sandbox.set_offline(task.config().tests_are_offline(), monitor)?;
        let reward = run_tests(sandbox, task, monitor, evaluation)?;
        sandbox.set_offline(task.config().is_offline(), monitor)?;
        return Ok(reward);
    };
    let container = sandbox
        .as_container()
        .context("a separate verifier needs containers")?;
    let separate = container.hand_over(verifier, monitor);
    let separate = separate.context("the verifier's environment did not start")?;
    run_tests(&*separate, verifier, monitor, evaluation)
}

fn collect(sandbox: &dyn Sandbox, hook: &Hook, monitor: &Monitor) -> Result<Vec<u8>> {
    let user = hook.user.as_ref();
    let command = match hook.service.as_deref() {
        None | Some(MAIN) => sandbox.command(&Exec::bash(&hook.command).user(user).for_harness()),
        Some(service) => {
            let container = sandbox
                .as_container()
                .context("there are no other services")?;
            container.command_in(service, &Exec::sh(&hook.command).user(user))
        }
    };
    Job::new(command)
        .timeout(hook.timeout_sec.0)
        .succeed(monitor)
}

fn run_tests(
    sandbox: &dyn Sandbox,
    task: &Task,
    monitor: &Monitor,
    evaluation: &mut Evaluation,
) -> Result<Reward> {
    let verifier = &task.config().verifier;
    let timeout = verifier.timeout_sec.unwrap_or_default().0;
    let start = Instant::now();
    upload_tests(sandbox, task, monitor).context("the tests could not be put in place")?;

    let tests = Exec::bash(RUN_TESTS)
        .user(verifier.user.as_ref())
        .for_harness()
        .env(&verifier.env);
    let finished = Job::new(sandbox.command(&tests))
        .timeout(timeout.saturating_sub(start.elapsed()))
        .logged()
        .run(monitor)?;

    let read = |name: &str, limit: usize| -> Result<Option<Vec<u8>>> {
        let exec = Exec::chore(READ_FILE).arg(name).arg(limit.to_string());
        let reply = Job::new(sandbox.command(&exec)).succeed(monitor);
        let reply = reply.with_context(|| format!("cannot read the evaluator's {name}"))?;
        Ok(reply.strip_prefix(b"+").map(<[u8]>::to_vec))
    };
    let output = read("test-stdout.txt", OUTPUT_BYTES)?.unwrap_or_default();
    let unseen = output.strip_prefix(finished.stdout.as_slice());
    monitor.log().write(unseen.unwrap_or_default());
    if output.len() == OUTPUT_BYTES {
        evaluation.output = "[earlier output is not shown]\n".to_owned();
    }
    evaluation.output += &String::from_utf8_lossy(&output);
    ensure!(
        finished.status.is_some(),
        "the evaluator did not finish within its {timeout:?}"
    );

    if let Ok(Some(report)) = read("ctrf.json", REPORT_BYTES) {
        evaluation.tests = ctrf::read(&report);
    }
    if let Some(json) = read("reward.json", REPORT_BYTES)? {
        reward::from_json(&json)
    } else if let Some(text) = read("reward.txt", REPORT_BYTES)? {
        reward::from_text(&text)
    } else {
        bail!("the evaluator wrote no reward.txt or reward.json in /logs/verifier")
    }
}

fn upload_tests(sandbox: &dyn Sandbox, task: &Task, monitor: &Monitor) -> Result<()> {
    Job::new(sandbox.command(&Exec::chore(PREPARE))).succeed(monitor)?;
    let mut entries = task.test_entries()?;
    // The image holds the tests, and Podman refuses an empty archive.
    if entries.is_empty() {
        return Ok(());
    }
    for entry in &mut entries {
        if entry.destination == Path::new("/tests/test.sh") {
            entry.mode = Some(0o755);
        }
    }
    sandbox.unpack(archive::pack(&entries)?, monitor)
}
