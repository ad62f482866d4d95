//! Health checks, collect hooks, several steps, separate verifiers and the agent's own set-up.

use super::*;

in_both_sandboxes!(
    a_health_check_is_awaited_and_hooks_run_before_the_tests,
    earlier_steps_are_set_up_and_graded_again,
);

fn a_health_check_is_awaited_and_hooks_run_before_the_tests(sandbox: SandboxChoice) {
    let config = |retries| {
        format!(
            "verifier.collect = [{{command = 'false'}}, {{command = 'cp seen collected'}}]
        [environment.healthcheck]
        command = 'echo >> tries; [ $(wc -l < tries) = 2 ]'\ninterval_sec = 0\nretries = {retries}"
        )
    };
    let run = run([shell("wc -l < tries > seen")]);
    let task = Fixture::new(sandbox, "grep 2 collected").file("task.toml", &config(2));
    task.passes(&run);
    let task = task.file("task.toml", &config(1));
    task.replay(&run, Stop::End)
        .is_invalid_because("health check");
}

fn earlier_steps_are_set_up_and_graded_again(sandbox: SandboxChoice) {
    let steps = "[[steps]]\nname = 'one'\nmin_reward = 0\n[[steps]]\nname = 'two'";
    let task = Fixture::new(sandbox, ". /tests/check")
        .file("task.toml", steps)
        .file("tests/check", "false")
        .file("steps/one/tests/check", "touch graded; [ -e first ]")
        .file("steps/two/tests/check", "[ -e second ]")
        .file("steps/two/workdir/setup.sh", "mv graded ready");
    let mut run = run([shell("true"), shell("touch first")]);
    run.steps.push(step(
        1,
        [
            shell("true"),
            shell("[ ! -e /tests/check ] && mv ready second"),
        ],
    ));
    run.steps[0].heading = Some("one".to_owned());
    run.steps[1].heading = Some("two".to_owned());
    run.steps[1].id.segment = 1;
    let reward = |task: &Fixture, stop| task.replay(&run, stop).report.reward.map(|r| r.value());
    let early_in_two = Stop::At(run.steps[1].id.call(0));
    assert_eq!(reward(&task, at("1.0")), Some(0.0));
    assert_eq!(reward(&task, early_in_two), Some(0.5));
    assert_eq!(reward(&task, Stop::End), Some(1.0));
    let task = task.file(
        "task.toml",
        &format!("multi_step_reward_strategy = 'final'\n{steps}"),
    );
    assert_eq!(reward(&task, early_in_two), Some(0.0));
    let task = task.file("task.toml", &steps.replace("= 0", "= 2"));
    task.replay(&run, Stop::End)
        .is_invalid_because("min_reward");
}

fn a_separate_verifier_sees_only_the_artifacts(sandbox: SandboxChoice) {
    let config =
        "artifacts = ['/app/absent', '/srv/one', {source = '/app/out', exclude = ['*.tmp']}]
        verifier.environment_mode = 'separate'";
    let check = "cd /app; [ -e out/a/kept ]; [ ! -e out/a/b.tmp ]; [ ! -e other ]
        [ -e /srv/one ]; [ -e /logs/artifacts/note ]";
    let work = "mkdir -p out/a; touch out/a/{kept,b.tmp} other /srv/one /logs/artifacts/note";
    let task = Fixture::new(sandbox, check).file("task.toml", config);
    task.passes(&run([shell(work)]));
    let own_image = format!("{BASE}COPY test.sh /tests/\n");
    task.file("tests/Dockerfile", &own_image)
        .passes(&run([shell(work)]));
}

#[test]
#[ignore = "needs Docker"]
fn a_separate_verifier_runs_in_docker() {
    if docker_is_ready() {
        a_separate_verifier_sees_only_the_artifacts(SandboxChoice::Docker);
    }
}

#[test]
#[ignore = "needs Podman with debian:bookworm-slim"]
fn podman_replays_keys_commands_and_a_separate_verifier() {
    let exists = ["image", "exists", "debian:bookworm-slim"];
    if Command::new("podman")
        .args(exists)
        .status()
        .is_ok_and(|status| status.success())
    {
        let run = run([keys("touch typed\n"), shell("mv typed ran")]);
        Fixture::new(SandboxChoice::Podman, "[ -e ran ]").passes(&run);
        a_separate_verifier_sees_only_the_artifacts(SandboxChoice::Podman);
    }
}

#[test]
#[ignore = "needs Docker"]
fn the_tools_of_terminus_are_installed_in_docker_or_missed_aloud() {
    if !docker_is_ready() {
        return;
    }
    let mut run = run([]);
    run.agent = Some("terminus-2".to_owned());
    let with_apt = |script: &str| {
        let check =
            "[ $(whoami) = nobody ]; grep -x update /apt; grep -x 'install -y asciinema' /apt";
        Fixture::new(SandboxChoice::Docker, check)
            .file("environment/apt-get", &format!("#!/bin/sh\n{script}"))
            .dockerfile("COPY apt-get /usr/local/bin/\nRUN chmod +x /usr/local/bin/apt-get; rm -f /usr/bin/asciinema\nUSER nobody")
    };
    with_apt("echo $* >> /apt; [ $1 = update ] || cp /bin/true /bin/asciinema").passes(&run);
    let log = with_apt("exit 100").replay(&run, Stop::End).log();
    assert!(log.contains("which this replay may lack"), "{log}");
}
