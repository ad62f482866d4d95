//! Which files belong to a task, and their digest.

use anyhow::{Context, Result, ensure};
use ignore::{WalkBuilder, gitignore::GitignoreBuilder};
use sha2::{Digest, Sha256};
use std::{
    fs::File,
    io::{BufRead, BufReader},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const SINGLE_FILES: [&str; 4] = [
    "task.toml",
    "instruction.md",
    "README.md",
    "trajectory.json",
];
const DEFAULT_IGNORES: [&str; 6] = ["__pycache__/", "*.pyc", ".DS_Store", "*.swp", "*.swo", "*~"];

/// The real path of `relative`, unless `..` or a link leads it out of `folder`.
pub fn resolve_within(folder: &Path, relative: &Path) -> Result<PathBuf> {
    let real = folder.join(relative).canonicalize();
    let real = real.with_context(|| format!("cannot find {}", relative.display()))?;
    ensure!(
        real.starts_with(folder.canonicalize()?),
        "{} leads out of {}",
        relative.display(),
        folder.display()
    );
    Ok(real)
}

/// Everything under `folder`, relative to it, parents first. Links are listed and not followed.
pub fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    list(WalkBuilder::new(folder).standard_filters(false), folder)
}

/// As [`walk`] in one folder of a task, less what `.harborignore` files in the task exclude.
pub fn walk_unignored(task_dir: &Path, name: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let folder = task_dir.join(name);
    let wanted = folder.clone();
    // Starting from the task lets its own ignore file apply, and none above it.
    let mut walker = WalkBuilder::new(task_dir);
    walker
        .standard_filters(false)
        .add_custom_ignore_filename(".harborignore")
        .filter_entry(move |entry| {
            entry.path().starts_with(&wanted) || wanted.starts_with(entry.path())
        });
    list(&mut walker, &folder)
}

fn list(walker: &mut WalkBuilder, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if folder.is_dir() {
        for entry in walker.sort_by_file_name(Ord::cmp).build() {
            let entry = entry?;
            let relative = entry.path().strip_prefix(folder).ok();
            paths.extend(relative.filter(|path| *path != "").map(Path::to_owned));
        }
    }
    Ok(paths)
}

/// Harbor's `task.digest`: a hash over the sorted names and hashes of the files.
pub fn digest(dir: &Path) -> Result<String> {
    let mut files = Vec::from(SINGLE_FILES.map(PathBuf::from));
    for name in ["environment", "tests", "solution", "steps"] {
        let found = match name {
            "environment" => walk(&dir.join(name))?,
            _ => walk_unignored(dir, name)?,
        };
        files.extend(found.iter().map(|file| Path::new(name).join(file)));
    }

    let mut ignored = GitignoreBuilder::new("");
    let own_rules = super::read_text(dir, ".gitignore")?;
    for rule in own_rules.unwrap_or(DEFAULT_IGNORES.join("\n")).lines() {
        // Git skips a malformed rule too.
        let _ = ignored.add_line(None, rule);
    }
    let ignored = ignored.build()?;
    files.retain(|file| {
        resolve_within(dir, file).is_ok_and(|real| real.is_file())
            && !ignored.matched_path_or_any_parents(file, false).is_ignore()
    });
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));

    let mut hasher = Sha256::new();
    for file in files {
        hasher.update(file.as_os_str().as_bytes());
        hasher.update(format!("\0{}\n", hash_file(&dir.join(&file))?));
    }
    Ok(format!("sha256:{}", hex(hasher)))
}

/// Harbor's older `task_checksum`: a hash of each folder's entries, from the leaves up.
pub fn checksum(dir: &Path) -> Result<String> {
    let mut files = walk(dir)?;
    for name in ["tests", "solution", "steps"] {
        files.retain(|file| !file.starts_with(name));
        let kept = walk_unignored(dir, name)?;
        files.extend(kept.iter().map(|file| Path::new(name).join(file)));
    }
    files.retain(|file| resolve_within(dir, file).is_ok_and(|real| real.is_file()));
    hash_folder(dir, &files)
}

fn hash_folder(dir: &Path, files: &[PathBuf]) -> Result<String> {
    let mut entries = Vec::new();
    for group in files.chunk_by(|a, b| a.iter().next() == b.iter().next()) {
        let name = group[0].iter().next().unwrap_or_default();
        let path = dir.join(name);
        let content = if group[0] == name {
            format!("data:{}", hash_file(&path)?)
        } else {
            let inner = group.iter().map(|file| file.iter().skip(1).collect());
            format!(
                "dirhash:{}",
                hash_folder(&path, &inner.collect::<Vec<_>>())?
            )
        };
        entries.push(format!("{content}\0name:{}", name.display()));
    }
    entries.sort();
    Ok(hex(Sha256::new_with_prefix(entries.join("\0\0"))))
}

pub fn hash_file(path: &Path) -> Result<String> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex(hasher))
}

fn hex(hasher: Sha256) -> String {
    let bytes = hasher.finalize();
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
