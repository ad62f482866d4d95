//! Where Harbor keeps the git and package tasks that it has downloaded.

use crate::trajectory::{TaskOrigin, TaskRef};
use std::path::{Path, PathBuf};
use uuid::Uuid;

const BASE_57: &[u8; 57] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const KEY_LENGTH: u32 = 22;

/// The folders that may hold the task. A relative `download_dir` is tried above the run.
pub fn places(reference: &TaskRef, run_path: &Path) -> Vec<PathBuf> {
    let download_dir = reference.download_dir.as_deref();
    let chosen = run_path
        .ancestors()
        .flat_map(|a| Some(a.join(download_dir?)));
    let default = std::env::home_dir().map(|home| home.join(".cache/harbor/tasks"));
    let roots = chosen.chain(default);
    roots.flat_map(|root| within(&root, reference)).collect()
}

fn within(root: &Path, reference: &TaskRef) -> Vec<PathBuf> {
    match &reference.origin {
        TaskOrigin::Local => Vec::new(),
        TaskOrigin::Git { url, commit } => {
            let path = reference.path.as_deref().unwrap_or(Path::new("."));
            let name = path.file_name().unwrap_or_default();
            let commits = [commit.as_deref(), None];
            let place = |commit| root.join(git_key(url, commit, path)).join(name);
            commits.map(place).into()
        }
        TaskOrigin::Package { name, version } => {
            let digests = [version, &reference.digest].into_iter().flatten();
            let recorded: Vec<_> = digests.flat_map(|d| d.strip_prefix("sha256:")).collect();
            let mut places = Vec::new();
            for package in [root.join("packages").join(name), root.join(name)] {
                places.extend(recorded.iter().map(|digest| package.join(digest)));
                // Another version will do if it is the only one; its hash then gives a notice.
                let versions = package.read_dir().into_iter().flatten().flatten();
                if let [only] = &versions.collect::<Vec<_>>()[..] {
                    places.push(only.path());
                }
            }
            places
        }
    }
}

/// A short UUID of the way that Python prints Harbor's task id.
fn git_key(url: &str, commit: Option<&str>, path: &Path) -> String {
    let commit = commit.map_or("None".to_owned(), |commit| format!("'{commit}'"));
    let path = path.display();
    let id = format!("git_url='{url}' git_commit_id={commit} path=PosixPath('{path}')");
    let number = Uuid::new_v5(&Uuid::NAMESPACE_DNS, id.as_bytes()).as_u128();
    let digit = |place| char::from(BASE_57[(number / 57u128.pow(place) % 57) as usize]);
    (0..KEY_LENGTH).rev().map(digit).collect()
}
