//! What a replayed command cannot do to the host, and that nothing outlives a replay.

use super::*;
use std::{net::TcpListener, os::unix::fs::PermissionsExt};

in_both_sandboxes!(
    our_files_and_variables_are_out_of_reach,
    cancelling_leaves_nothing_running,
);

fn our_files_and_variables_are_out_of_reach(sandbox: SandboxChoice) {
    let task = Fixture::new(sandbox, "[ -e tried ]");
    let outside = task.outside.path();
    let secret = outside.join("secret");
    fs::write(&secret, "swordfish").unwrap();
    // Open to all, so that only the sandbox stands in the way.
    fs::set_permissions(outside, fs::Permissions::from_mode(0o777)).unwrap();
    fs::set_permissions(&secret, fs::Permissions::from_mode(0o666)).unwrap();
    let attempt = format!(
        "for d in {0} /proc/1/root{0} /usr/../..{0}; do \
         cat $d/secret; echo x > $d/secret; touch $d/new; done; env; touch tried\n",
        outside.display()
    );
    let replayed = task.replay(&run([shell(&attempt), keys(&attempt)]), Stop::End);
    replayed.is(Verdict::Pass);
    assert!(!replayed.log().contains("swordfish"));
    assert!(!replayed.log().contains("CARGO"));
    assert_eq!(fs::read_to_string(secret).unwrap(), "swordfish");
    assert!(!outside.join("new").exists());
}

fn cancelling_leaves_nothing_running(sandbox: SandboxChoice) {
    // A length of sleep that no other process on the machine has.
    let seconds = format!("900.{}{}", std::process::id(), sandbox as u8);
    let is_running = || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut commands = processes.flat_map(|p| fs::read_to_string(p.path().join("cmdline")));
        commands.any(|command| command == format!("sleep\0{seconds}\0"))
    };
    let typed = format!("setsid nohup sleep {seconds} & sleep {seconds}\n");
    let task = Fixture::new(sandbox, "true");
    let plan = task.plan(&run([keys(&typed)]), Stop::End).unwrap();
    let cancel = Cancel::default();
    std::thread::scope(|scope| {
        let replay = scope.spawn(|| plan.run(&|_| {}, &cancel));
        while !is_running() && !replay.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        cancel.cancel();
        assert_eq!(replay.join().unwrap(), None);
    });
    assert!(!is_running());
}

#[test]
fn the_builtin_sandbox_has_little_of_the_host_and_cannot_change_it() {
    let check = r#"
        for path in /usr /usr/bin /etc/alternatives; do [ ! -w $path ]; done
        grep -E '^\S+ /usr \S+ ro,' /proc/mounts
        bounding=$(sed -n 's/^CapBnd:\s*//p' /proc/self/status)
        may_mount=$((0x$bounding >> 21 & 1))
        [ $may_mount = 0 ]
        read -r inside outside count < /proc/self/uid_map
        [ $outside != 0 -a $count = 1 ]
        [ ! -e /sys -a ! -e /etc/shadow ]
        [ -z "$(find /proc/sys /home /root -mindepth 1)" ]
        [ "$(ulimit -Hu)" -le 512 ]
        [ $(($(stat -f -c '%b * %S' /))) = $((1 << 30)) ]
        [ "$(cat /proc/1/comm)" = cat -a "$(uname -n)" = sandbox ]
        [ -z "$(ls /proc/1/fd/0 2> /dev/null)" ]"#;
    Fixture::new(SandboxChoice::Builtin, check).passes(&run([]));
}

#[test]
fn the_builtin_sandbox_has_a_loopback_of_its_own() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    // A loopback that is down would be unreachable instead.
    let check = format!("(: > /dev/tcp/localhost/{port}) 2>&1 | grep refused");
    Fixture::new(SandboxChoice::Builtin, &check).passes(&run([]));
}
