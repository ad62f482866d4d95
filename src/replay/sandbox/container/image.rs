//! Images: pulled or built once, however many replays and processes want them at the same time.

use super::Engine;
use crate::replay::{
    monitor::Monitor,
    process::{Job, POLL_INTERVAL},
    task::{self, AgentTools, Task, compose::Build},
};
use anyhow::{Context, Result};
use directories::ProjectDirs;
use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    hash::Hash,
    os::unix::fs::MetadataExt,
    sync::{Mutex, PoisonError},
    time::Duration,
};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// Terminus-2's own limit.
const INSTALL_TIMEOUT: Duration = Duration::from_secs(240);
/// Like Terminus-2, it installs only what is missing, and leaves the package index behind.
const INSTALL_TOOLS: &str = r#"
has() { command -v "$1" > /dev/null; }
missing=
for tool; do has "$tool" || missing="$missing $tool"; done
[ -n "$missing" ] || exit 0
export DEBIAN_FRONTEND=noninteractive
if has apt-get; then apt-get update && apt-get install -y $missing
elif has dnf; then dnf install -y $missing
elif has yum; then yum install -y $missing
elif has apk; then apk add --no-cache $missing
elif has pacman; then pacman -S --noconfirm $missing
elif has zypper; then zypper install -y -n $missing
fi
case $missing in *asciinema) has asciinema || pip3 install asciinema;; esac
for tool; do has "$tool" || { echo "$tool could not be installed" >&2; exit 1; }; done
"#;

impl Engine {
    pub(super) fn pull(self, image: &str, task: &Task, monitor: &Monitor) -> Result<String> {
        let pull = Job::new(self.command(&["pull", "--", image]));
        let pull = pull.timeout(task.config().environment.build_timeout_sec.0);
        let pulled = self.fetch_once(image, || pull.logged().succeed(monitor), monitor);
        pulled.with_context(|| format!("cannot pull the image {image}"))
    }

    pub(super) fn build(self, build: &Build, task: &Task, monitor: &Monitor) -> Result<String> {
        let image = content_tag(build)?;
        let mut command = self.command(&["build", "--force-rm", "--tag", &image]);
        if let Some(dockerfile) = &build.dockerfile {
            command.arg("--file").arg(build.context.join(dockerfile));
        }
        // Compose doubles the dollar signs in what it prints.
        let args = build
            .args
            .iter()
            .flat_map(|(k, v)| Some((k, v.as_ref()?.replace("$$", "$"))));
        command.args(args.map(|(name, value)| format!("--build-arg={name}={value}")));
        command.args(
            build
                .target
                .iter()
                .map(|target| format!("--target={target}")),
        );
        command.args(
            build
                .network
                .iter()
                .map(|network| format!("--network={network}")),
        );
        command.arg(&build.context);
        let job = Job::new(command).timeout(task.config().environment.build_timeout_sec.0);
        let built = self.fetch_once(&image, || job.logged().succeed(monitor), monitor);
        built.with_context(|| format!("cannot build the image {image}"))
    }

    /// `image` as the agent's own set-up left it or, with a note, as it is.
    pub(super) fn equip(self, image: String, task: &Task, monitor: &Monitor) -> Result<String> {
        // With no network, the agent could install nothing either.
        let Some(tools) = task.agent_tools.filter(|_| !task.config().starts_offline()) else {
            return Ok(image);
        };
        let names = match tools {
            AgentTools::Tmux => &["tmux"][..],
            AgentTools::TmuxAndAsciinema => &["tmux", "asciinema"],
        };
        let format = "--format={{.Id}} {{.Config.User}}";
        let facts = self.ask(&["image", "inspect", format, "--", &image], monitor)?;
        let run = serde_json::to_string(&[&["sh", "-c", INSTALL_TOOLS, "sh"], names].concat())?;
        let dockerfile = match facts.split_once(' ') {
            Some((_, user)) => format!("FROM {image}\nUSER root\nRUN {run}\nUSER {user}\n"),
            None => format!("FROM {image}\nRUN {run}\n"),
        };
        let tag = tag_of((&facts, &run));
        let install = || {
            // A failure is slow, and would only repeat itself for every replay of the task.
            static FAILURES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
            let failures = || FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(failure) = failures().get(&tag) {
                anyhow::bail!("{failure}");
            }
            let build = Job::new(self.command(&["build", "--force-rm", "--tag", &tag, "-"]));
            let build = build.input(dockerfile.into()).timeout(INSTALL_TIMEOUT);
            let built = build.logged().succeed(monitor);
            monitor.pause(Duration::ZERO)?;
            let cause = "the installation failed; does the engine reach a package mirror?";
            built
                .context(cause)
                .inspect_err(|_| drop(failures().insert(tag.clone(), cause.to_owned())))
        };
        self.fetch_once(&tag, install, monitor).or_else(|error| {
            monitor.pause(Duration::ZERO)?;
            monitor.note(&format!(
                "Terminus-2 had {}, which this replay may lack: {error}",
                names.join(" and ")
            ));
            Ok(image)
        })
    }

    fn fetch_once(
        self,
        image: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>>,
        monitor: &Monitor,
    ) -> Result<String> {
        let inspect = ["image", "inspect", "--format={{.Id}}", "--", image];
        let is_missing = || self.ask(&inspect, monitor).is_err();
        if is_missing() {
            let _turn = wait_for_turn(image, monitor)?;
            if is_missing() {
                fetch()?;
            }
        }
        Ok(image.to_owned())
    }
}

/// Covers only what a build sees, so tasks that share an environment share its image.
fn content_tag(build: &Build) -> Result<String> {
    let mut files = Vec::new();
    for file in task::walk(&build.context)? {
        let path = build.context.join(&file);
        let metadata = fs::symlink_metadata(&path)?;
        let content = metadata
            .is_file()
            .then(|| task::hash_file(&path))
            .transpose()?;
        files.push((file, metadata.mode(), content, fs::read_link(&path).ok()));
    }
    let dockerfile = build.dockerfile.as_deref().unwrap_or("Dockerfile".as_ref());
    let dockerfile = task::hash_file(&build.context.join(dockerfile))?;
    Ok(tag_of((files, dockerfile, &build.args, &build.target)))
}

fn tag_of(content: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    content.hash(&mut hasher);
    format!("localhost/trajlens-task:{:032x}", hasher.digest128())
}

/// A file lock, which ends with its process. Without one, the worst is a second build.
fn wait_for_turn(image: &str, monitor: &Monitor) -> Result<Option<File>> {
    let open = || {
        let folder = ProjectDirs::from("", "", "trajlens")?
            .cache_dir()
            .join("image-locks");
        fs::create_dir_all(&folder).ok()?;
        // Lock files cannot be removed safely, so images share a fixed number of them.
        File::create(folder.join((xxh3_64(image.as_bytes()) % 256).to_string())).ok()
    };
    let lock = open();
    while let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
        monitor.pause(POLL_INTERVAL)?;
    }
    Ok(lock)
}
