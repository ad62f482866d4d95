//! Marks what we create in an engine with its owner, and removes what has outlived its owner.

use super::Engine;
use crate::replay::monitor::Monitor;
use rustix::{
    io::Errno,
    process::{Pid, getuid, test_kill_process},
};
use std::{
    fs,
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};
use xxhash_rust::xxh3::xxh3_64;

const OWNER: &str = "trajlens.owner";

/// Where our process ids have meaning, since an engine may serve many machines and users.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let system = rustix::system::uname();
    let id = fs::read("/etc/machine-id").ok();
    let namespace = fs::read_link("/proc/self/ns/pid").ok();
    let facts = (system.nodename(), id, namespace, getuid().as_raw());
    format!("{:016x}", xxh3_64(format!("{facts:?}").as_bytes()))
});

pub fn labels() -> [(&'static str, &'static str); 2] {
    [("trajlens.replay", "true"), (OWNER, &MACHINE)]
}

/// Everything that belongs to one sandbox has a name that starts with this.
pub fn new_name() -> String {
    let random = RandomState::new().hash_one(());
    format!("trajlens-{}-{random:016x}", std::process::id())
}

/// Removes the containers, networks and volumes of killed trajlens processes, and counts them.
pub fn remove_leftovers() -> usize {
    let is_orphan = |name: &str| {
        let pid = name
            .strip_prefix("trajlens-")
            .and_then(|rest| rest.split('-').next());
        let pid = pid.and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
    };
    let engines = [Engine::Docker, Engine::Podman];
    engines
        .iter()
        .map(|engine| engine.remove_ours(is_orphan))
        .sum()
}

impl Engine {
    pub(super) fn remove_ours(self, is_chosen: impl Fn(&str) -> bool) -> usize {
        let kinds: [(&[&str], &[&str]); 3] = [
            (
                &["ps", "--all", "--format={{.Names}}"],
                self.remove_containers(),
            ),
            (&["network", "ls", "--format={{.Name}}"], &["network", "rm"]),
            (&["volume", "ls", "--format={{.Name}}"], &["volume", "rm"]),
        ];
        let filter = format!("--filter=label={OWNER}={}", *MACHINE);
        let monitor = Monitor::silent();
        let mut removed = 0;
        for (list, remove) in kinds {
            let Ok(names) = self.ask(&[list, &[&filter]].concat(), &monitor) else {
                break;
            };
            let chosen = names.lines().filter(|name| is_chosen(name));
            removed += chosen
                .flat_map(|name| self.ask(&[remove, &[name]].concat(), &monitor))
                .count();
        }
        removed
    }

    pub(super) fn remove_containers(self) -> &'static [&'static str] {
        match self {
            Engine::Docker => &["rm", "--force", "--volumes"],
            // It would otherwise give them ten seconds to stop.
            Engine::Podman => &["rm", "--force", "--volumes", "--time=0"],
        }
    }
}
