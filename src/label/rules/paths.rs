//! Paths as a run's commands give them. A path stays relative while the directory is unknown.

use crate::trajectory::shell;

pub fn resolve(directory: &str, path: &str) -> String {
    let base = match path.starts_with(['/', '~', '$']) {
        true => "",
        false => directory,
    };
    let mut resolved = String::with_capacity(base.len() + path.len() + 1);
    resolved.push_str(if path.starts_with('/') { "/" } else { base });
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => resolved.truncate(resolved.rfind('/').map_or(0, |slash| slash.max(1))),
            _ => {
                if !resolved.is_empty() && !resolved.ends_with('/') {
                    resolved.push('/');
                }
                resolved.push_str(part);
            }
        }
    }
    resolved
}

/// Whether `tail` is the whole of `path` or its last components.
pub fn ends_with(path: &str, tail: &str) -> bool {
    (path.strip_suffix(tail)).is_some_and(|head| head.is_empty() || head.ends_with('/'))
}

pub fn is_temporary(path: &str) -> bool {
    ["/tmp", "/var/tmp", "/dev/shm"].iter().any(|folder| {
        (path.strip_prefix(folder)).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

/// A draft, test, log or backup, and so not the work itself.
pub fn is_scratch(path: &str) -> bool {
    const WORDS: [&str; 10] = [
        "test", "check", "verif", "debug", "valid", "repro", ".log", ".bak", ".orig", "_orig",
    ];
    let name = shell::file_name(path);
    is_temporary(path) || WORDS.iter().any(|word| name.contains(word))
}
