//! Tasks with a Compose file, and what is left in an engine when trajlens is killed.

use super::*;
use crate::replay::{NeedsConsent, remove_leftovers};

const FILE: &str = "environment/docker-compose.yaml";

pub(super) fn docker(args: &[&str]) -> String {
    let output = Command::new("docker").args(args).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// The containers, networks and volumes whose names contain `part`.
fn named(part: &str) -> String {
    let filter = format!("--filter=name={part}");
    let lists = [["ps", "-aq"], ["network", "ls"], ["volume", "ls"]];
    lists
        .map(|list| docker(&[list[0], list[1], "-q", &filter]))
        .concat()
}

#[test]
#[ignore = "needs Docker"]
fn docker_compose_services_run_beside_the_agent_and_end_with_it() {
    if !docker_is_ready() {
        return;
    }
    let compose = r#"
services:
  main:
    depends_on: {web: {condition: service_healthy}}
    environment: ["OWN=$$${GIVEN}"]
    volumes: ["${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}", "data:/data"]
  web:
    build: .
    container_name: shop
    command: sh -c 'echo served > /data/page; cd /data; exec python3 -m http.server 80'
    volumes: ["data:/data"]
    healthcheck: {test: "bash -c ': < /dev/tcp/127.0.0.1/80'", interval: 300ms, retries: 200}
volumes: {data: }
"#;
    let config = "artifacts = [{source = '/saved', service = 'web'}, '/app/got']
        environment = {env = {GIVEN = 'x'}, cpus = 1, memory_mb = 512, network_mode = 'no-network'}
        verifier.environment.workdir = '/app'
        verifier.collect = [{command = 'cp /data/page /saved', service = 'web'}]";
    let task = Fixture::new(
        SandboxChoice::Auto,
        "grep served /saved; grep -F 'served $x' got",
    )
    .file("task.toml", config)
    .file("tests/Dockerfile", &format!("{BASE}COPY test.sh /tests/\n"))
    .file(FILE, compose);
    let fetch = r"exec 3<> /dev/tcp/shop/80; printf 'GET /page HTTP/1.0\r\n\r\n' >&3
        echo $(tail -1 <&3) $OWN > got";
    let replayed = task.replay(&run([shell(fetch)]), Stop::End);
    replayed.is(Verdict::Pass);
    let project = regex::Regex::new(r"trajlens-\d+-[0-9a-f]{16}").unwrap();
    assert_eq!(named(project.find(&replayed.log()).unwrap().as_str()), "");
}

#[test]
#[ignore = "needs Docker"]
fn docker_compose_settings_that_reach_the_host_need_consent() {
    if !docker_is_ready() {
        return;
    }
    for (setting, need) in [
        ("volumes: ['./data:/data']", "a mount of"),
        ("privileged: ${UNSET_HERE:-true}", "privileged"),
        ("cap_add: [SYS_ADMIN]", "SYS_ADMIN"),
        ("devices: [/dev/null]", "devices"),
        ("pid: host", "pid: host"),
        ("network_mode: host", "network_mode: host"),
        ("ports: ['8080:80']", "port 80"),
        ("environment: [CARGO_PKG_NAME]", "CARGO_PKG_NAME"),
        ("hostname: $CARGO_PKG_NAME", "CARGO_PKG_NAME"),
        ("env_file: ../../outside.env", "outside.env"),
        ("build: ../..", "a build of main"),
    ] {
        let task = Fixture::new(SandboxChoice::Auto, "true")
            .file("../outside.env", "A=1")
            .file(FILE, &format!("services:\n  main:\n    {setting}\n"));
        let refusal = task.plan(&run([]), Stop::End).unwrap_err();
        let NeedsConsent(needs) = refusal.downcast().unwrap();
        assert!(needs.len() == 1 && needs[0].contains(need), "{needs:?}");
    }
}

#[test]
#[ignore = "needs Docker"]
fn only_docker_leftovers_of_our_own_dead_processes_are_removed() {
    if !docker_is_ready() {
        return;
    }
    let mut ended = Command::new("true").spawn().unwrap();
    ended.wait().unwrap();
    let [_, (key, machine)] = crate::replay::sandbox::labels();
    let create = |pid: u32, suffix: &str, machine: &str| {
        let (name, label) = (
            format!("trajlens-{pid}-{suffix}"),
            format!("--label={key}={machine}"),
        );
        docker(&[
            "create",
            &label,
            "--name",
            &name,
            "debian:bookworm-slim",
            "true",
        ]);
        docker(&["network", "create", &label, &name]);
        docker(&["volume", "create", &label, &name]);
        name
    };
    let orphan = create(ended.id(), "orphan", machine);
    let kept = [
        create(std::process::id(), "alive", machine),
        create(ended.id(), "foreign", "elsewhere"),
    ];
    remove_leftovers();
    let counts = [&orphan, &kept[0], &kept[1]].map(|name| named(name).lines().count());
    for name in &kept {
        for kind in ["container", "network", "volume"] {
            docker(&[kind, "rm", name]);
        }
    }
    assert_eq!(counts, [0, 3, 3]);
}
