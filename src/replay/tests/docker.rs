//! What only a container can honour.

use super::*;

#[test]
#[ignore = "needs Docker"]
fn users_and_the_entrypoint_are_honoured() {
    if !docker_is_ready() {
        return;
    }
    let dockerfile = r#"RUN useradd agent && useradd judge && chmod 777 /app
ENTRYPOINT ["sh", "-c", "touch /app/entered; exec \"$@\"", "sh"]"#;
    let check = r#"[ -e entered ]; [ "$(echo $(cat typed ran; whoami))" = "agent agent judge" ]"#;
    Fixture::new(SandboxChoice::Docker, check)
        .dockerfile(dockerfile)
        .file("task.toml", "agent.user = 'agent'\nverifier.user = 'judge'")
        .passes(&run([keys("whoami > typed\n"), shell("whoami > ran")]));
}

#[test]
#[ignore = "needs Docker"]
fn a_task_with_only_an_image_has_its_files_in_the_working_directory() {
    if !docker_is_ready() {
        return;
    }
    let config = "[environment]\ndocker_image = 'debian:bookworm-slim'\nworkdir = '/srv/job'
        cpus = 1\nmemory = '1G'\nnetwork_mode = 'no-network'";
    let check = "grep given /srv/job/input; [ ! -e /sys/class/net/eth0 ]";
    let task = Fixture::new(SandboxChoice::Auto, check)
        .file("task.toml", config)
        .file("environment/input", "given");
    fs::remove_file(task.dir().join("environment/Dockerfile")).unwrap();
    task.passes(&run([]));
}

#[test]
#[ignore = "needs Docker"]
fn parallel_replays_build_their_image_once() {
    if !docker_is_ready() {
        return;
    }
    let task = Fixture::new(SandboxChoice::Docker, "true");
    let never_seen = task.dir().display().to_string();
    let task = task
        .file("environment/unique", &never_seen)
        .dockerfile(&format!("RUN echo building\nLABEL test={never_seen}"));
    let logs = std::thread::scope(|scope| {
        let replay = || task.replay(&run([]), Stop::End).log();
        [scope.spawn(replay), scope.spawn(replay)].map(|replay| replay.join().unwrap())
    });
    let filter = format!("--filter=label=test={never_seen}");
    let prune = ["image", "prune", "--all", "--force", &filter];
    Command::new("docker").args(prune).output().unwrap();
    let builds = logs.iter().filter(|log| log.contains("RUN echo building"));
    assert_eq!(builds.count(), 1);
}

#[test]
#[ignore = "needs Docker"]
fn the_agent_and_the_tests_each_have_their_own_network() {
    if !docker_is_ready() {
        return;
    }
    let count = "grep -c eth /proc/net/dev";
    for (offline, expected) in [("agent", "0 1"), ("verifier", "1 0")] {
        let check = format!(r#"[ "$(cat seen) $({count})" = "{expected}" ]"#);
        Fixture::new(SandboxChoice::Docker, &check)
            .file(
                "task.toml",
                &format!("{offline}.network_mode = 'no-network'"),
            )
            .passes(&run([shell(&format!("{count} > seen"))]));
    }
}
