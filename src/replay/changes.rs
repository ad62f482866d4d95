//! Finds the files that a replay changed, by listing the sandbox before and after.

use super::{
    monitor::Monitor,
    process::Job,
    sandbox::{Exec, Sandbox},
};
use crate::trajectory::Address;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use similar::TextDiff;
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    io::Read,
    time::Duration,
};

const MOST_LISTED: usize = 2000;
const MOST_READ: usize = 400;
const LARGEST_READ: u64 = 256 << 10;
const LONGEST_DIFF: usize = 64 << 10;
const LONGEST_REPLY: usize = 256 << 20;
const LISTING_TIME: Duration = Duration::from_secs(300);
/// Packages land here by the thousand, so these come last.
const SYSTEM: [&str; 5] = ["/usr/", "/var/", "/lib", "/opt/", "/root/."];

/// Each writable mount is searched by itself, which leaves out the host's programs.
const LIST: &str = r#"
find / -maxdepth 0 -printf '' || exit
while read -r _ mount _ options _; do
    case $mount/ in /proc/* | /sys/* | /dev/* | /logs/*) continue ;; esac
    [[ $options = rw* ]] || continue
    find "$(printf %b "$mount")" -xdev \( \
        -path /proc -o -path /sys -o -path /dev -o -path /logs -o -path /run -o -path /var/cache \
        -o -path /var/lib/apt -o -path /var/lib/dpkg -o -path /etc/ld.so.cache -o -path '/tmp/tmux-*' \
        -o -name .git -o -name .cache -o -name '.*_cache' -o -name __pycache__ -o -name .npm \
        -o -name .bash_history -o -name .lesshst \
    \) -prune -o \( -type f -o -type l \) -printf '%p\0%s\0%m\0%C@\0%l\0' 2> /dev/null
done < /proc/self/mounts
true
"#;
const READ: &str = "tar -cPf - --null --no-recursion --hard-dereference -T - 2> /dev/null; true";

#[derive(Debug, Clone, Serialize)]
pub struct Changes {
    pub before: Vec<FileChange>,
    pub after: Vec<FileChange>,
}

/// The path and the diff are untrusted text.
#[derive(Debug, Clone, Serialize)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    /// Unified hunks, or one line that says why there are none.
    pub diff: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

impl Changes {
    /// The files either side of the split, each under a title that counts them.
    pub fn titled(&self, split: Option<Address>) -> Vec<(String, &[FileChange])> {
        let sides = match split {
            Some(at) => vec![
                (format!("up to {at}"), &self.before),
                (format!("after {at}"), &self.after),
            ],
            None => vec![(
                "in all".to_owned(),
                if self.after.is_empty() {
                    &self.before
                } else {
                    &self.after
                },
            )],
        };
        let sides = sides.into_iter();
        sides
            .map(|(side, files)| (format!("Files changed {side}: {}", files.len()), &files[..]))
            .collect()
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            ChangeKind::Added => "added",
            ChangeKind::Modified => "modified",
            ChangeKind::Removed => "removed",
        })
    }
}

type Path = Vec<u8>;

/// Every file at one moment, and the contents of those that have been asked for.
pub struct Snapshot {
    files: BTreeMap<Path, File>,
    contents: BTreeMap<Path, Vec<u8>>,
}

#[derive(PartialEq)]
struct File {
    size: u64,
    mode: String,
    changed_at: String,
    link: String,
}

impl Snapshot {
    pub fn take(sandbox: &dyn Sandbox, monitor: &Monitor) -> Result<Self> {
        let job = Job::new(sandbox.command(&Exec::chore(LIST))).timeout(LISTING_TIME);
        let listing = job.keeping(LONGEST_REPLY).succeed(monitor);
        let listing = listing.context("cannot list the sandbox's files, which takes GNU find")?;
        ensure!(
            listing.len() < LONGEST_REPLY,
            "the sandbox has too many files to compare"
        );
        let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
        let text = |field| String::from_utf8_lossy(field).into_owned();
        let files = fields.as_chunks().0.iter();
        let files = files.map(|&[path, size, mode, changed_at, link]| {
            let file = File {
                size: text(size).parse().unwrap_or(u64::MAX),
                mode: text(mode),
                changed_at: text(changed_at),
                link: text(link),
            };
            (path.to_vec(), file)
        });
        Ok(Self {
            files: files.collect(),
            contents: BTreeMap::new(),
        })
    }

    /// Takes a snapshot with the contents of whatever differs from this one.
    pub fn next(&self, sandbox: &dyn Sandbox, monitor: &Monitor) -> Result<Self> {
        let mut next = Self::take(sandbox, monitor)?;
        next.read(next.wanted(self), sandbox, monitor)?;
        Ok(next)
    }

    /// Reads what the files were before they changed, from a sandbox in which nothing has run.
    pub fn read_originals(
        &mut self,
        [middle, last]: [&Snapshot; 2],
        fresh: impl FnOnce() -> Result<Box<dyn Sandbox>>,
        monitor: &Monitor,
    ) -> Result<()> {
        let mut paths = self.wanted(middle);
        let later = middle.wanted(last).into_iter();
        paths.extend(later.filter(|path| self.files.get(path) == middle.files.get(path)));
        if paths.is_empty() {
            return Ok(());
        }
        self.read(paths, &*fresh()?, monitor)
    }

    /// Takes over the contents of the files that have not changed since `earlier`.
    pub fn inherit(&mut self, earlier: &Snapshot) {
        for (path, content) in &earlier.contents {
            if self.files.get(path) == earlier.files.get(path) {
                self.contents.insert(path.clone(), content.clone());
            }
        }
    }

    fn differing<'a>(&'a self, other: &'a Snapshot) -> Vec<&'a Path> {
        let paths = self.files.keys().chain(other.files.keys());
        let paths = paths.filter(|path| self.files.get(*path) != other.files.get(*path));
        let mut paths: Vec<_> = paths.collect::<BTreeSet<_>>().into_iter().collect();
        paths.sort_by_key(|path| {
            let holds = |part: &str| memchr::memmem::find(path, part.as_bytes()).is_some();
            SYSTEM
                .iter()
                .any(|start| path.starts_with(start.as_bytes()))
                || holds("/node_modules/")
                || holds("/site-packages/")
        });
        paths
    }

    /// The files here that differ in `other` and are worth reading.
    fn wanted(&self, other: &Snapshot) -> Vec<Path> {
        let is_readable = |file: &File| file.link.is_empty() && file.size <= LARGEST_READ;
        let paths = self.differing(other).into_iter().take(MOST_READ);
        let paths = paths.filter(|path| self.files.get(*path).is_some_and(is_readable));
        paths.cloned().collect()
    }

    fn read(&mut self, paths: Vec<Path>, sandbox: &dyn Sandbox, monitor: &Monitor) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let tar = sandbox.command(&Exec::chore(READ).reading_stdin());
        let job = Job::new(tar).input(paths.join(&0)).keeping(LONGEST_REPLY);
        let archive = job.succeed(monitor).context("cannot read changed files")?;
        for entry in tar::Archive::new(&archive[..]).entries()? {
            let entry = entry?;
            let (path, mut content) = (entry.path_bytes().into_owned(), Vec::new());
            entry.take(LARGEST_READ).read_to_end(&mut content)?;
            self.contents.insert(path, content);
        }
        Ok(())
    }

    pub fn changes_to(&self, later: &Snapshot) -> Vec<FileChange> {
        let paths = self.differing(later);
        let listed = paths.iter().take(MOST_LISTED);
        let mut changes: Vec<_> = listed.filter_map(|path| self.change(later, path)).collect();
        if paths.len() > MOST_LISTED {
            changes.push(FileChange {
                path: format!("and {} more files", paths.len() - MOST_LISTED),
                kind: ChangeKind::Modified,
                diff: "too many to list".to_owned(),
            });
        }
        changes
    }

    /// `None` when the file was only touched.
    fn change(&self, later: &Snapshot, path: &Path) -> Option<FileChange> {
        let (kind, modes) = match (self.files.get(path), later.files.get(path)) {
            (Some(old), Some(new)) => (ChangeKind::Modified, Some((&old.mode, &new.mode))),
            (None, _) => (ChangeKind::Added, None),
            (_, None) => (ChangeKind::Removed, None),
        };
        let diff = match (self.content(path), later.content(path)) {
            (Err(reason), _) | (_, Err(reason)) => reason.to_owned(),
            (Ok(old), Ok(new)) if old != new => diff(&old, &new),
            _ => match modes {
                Some((old, new)) if old == new => return None,
                Some((old, new)) => format!("mode {old} became {new}"),
                None => "empty file".to_owned(),
            },
        };
        let path = String::from_utf8_lossy(path).into_owned();
        Some(FileChange { path, kind, diff })
    }

    fn content(&self, path: &Path) -> Result<Vec<u8>, &'static str> {
        match self.files.get(path) {
            None => Ok(Vec::new()),
            Some(file) if !file.link.is_empty() => Ok(format!("link to {}\n", file.link).into()),
            Some(file) if file.size > LARGEST_READ => Err("too large to compare"),
            Some(_) => self.contents.get(path).cloned().ok_or("not compared"),
        }
    }
}

fn diff(old: &[u8], new: &[u8]) -> String {
    let text = |bytes| str::from_utf8(bytes).ok().filter(|t| !t.contains('\0'));
    let (Some(old), Some(new)) = (text(old), text(new)) else {
        return "binary file".to_owned();
    };
    let mut settings = TextDiff::configure();
    let diff = settings
        .timeout(Duration::from_secs(1))
        .diff_lines(old, new);
    let mut hunks = diff.unified_diff().to_string();
    if hunks.len() > LONGEST_DIFF {
        hunks.truncate(hunks.floor_char_boundary(LONGEST_DIFF));
        hunks += "\n[the rest is not shown]\n";
    }
    hunks
}
