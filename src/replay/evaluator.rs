//! Runs a task's tests in a live sandbox, in the order that Harbor's verifier does.

use super::{
    archive::{self, Entry},
    monitor::Monitor,
    process::Job,
    reward,
    sandbox::{Exec, Sandbox},
    task::Task,
};
use crate::{
    formats::ctrf,
    trajectory::{Evaluation, Reward},
};
use anyhow::{Context, Result, bail, ensure};
use std::{path::Path, time::Instant};

const PREPARE: &str =
    "rm -f /logs/verifier/reward.txt /logs/verifier/reward.json && mkdir -p /tests";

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
    let verifier = &task.config().verifier;
    let start = Instant::now();
    upload_tests(sandbox, task, monitor).context("the tests could not be put in place")?;

    let tests = Exec::bash(RUN_TESTS)
        .user(verifier.user.as_ref())
        .env(&verifier.env);
    let finished = Job::new(sandbox.command(&tests))
        .timeout(verifier.timeout_sec.0.saturating_sub(start.elapsed()))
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
        "the evaluator did not finish within its {:?}",
        verifier.timeout_sec.0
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
    let mut entries = Entry::all(&task.tests_dir(), &task.test_files()?, Path::new("/tests"));
    for entry in &mut entries {
        if entry.destination == Path::new("/tests/test.sh") {
            entry.mode = Some(0o755);
        }
    }
    sandbox.unpack(archive::pack(&entries)?, monitor)
}
