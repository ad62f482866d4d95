//! Finds the folder of a run's task, of which a trial keeps no copy.

use super::cache;
use crate::trajectory::{TaskOrigin, TaskRef};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

pub fn task_dir(reference: &TaskRef, run_path: &Path, task_dirs: &[PathBuf]) -> Result<PathBuf> {
    let run_path = run_path.canonicalize().unwrap_or(run_path.to_owned());
    let recorded = reference.path.as_deref();
    // Only the last component, which drops the `org/` of a package and any `..`.
    let names = [recorded, reference.name.as_deref().map(Path::new)];
    let names: Vec<_> = names.iter().flatten().flat_map(|n| n.file_name()).collect();
    let Some(name) = names.last() else {
        return match task_dirs {
            [only] if is_task(only) => Ok(only.clone()),
            _ => bail!("the run does not name its task; pass the task's own folder as --tasks DIR"),
        };
    };
    let inside = |dir: PathBuf| names.iter().map(move |name| dir.join(name));
    let is_named = |dir: &PathBuf| dir.file_name().is_some_and(|name| names.contains(&name));

    // The launch folder was not recorded, but is usually above the job.
    let as_recorded = run_path.ancestors().flat_map(|a| Some(a.join(recorded?)));
    // A git task's path is within its repository, so a match here is only a last resort.
    let is_local = reference.origin == TaskOrigin::Local;
    let mut candidates = as_recorded
        .clone()
        .filter(|_| is_local)
        .chain(task_dirs.iter().cloned().flat_map(inside))
        .chain(
            task_dirs
                .iter()
                .flat_map(|d| d.canonicalize())
                .filter(is_named),
        )
        .chain(cache::places(reference, &run_path))
        .chain(as_recorded)
        .chain(run_path.ancestors().flat_map(|a| inside(a.join("tasks"))));
    if let Some(found) = candidates.find(|dir| is_task(dir)) {
        return Ok(found);
    }

    let mut places = Vec::from_iter(recorded.map(|path| format!("at {}", path.display())));
    places.extend(task_dirs.iter().map(|dir| format!("in {}", dir.display())));
    places.extend((!is_local).then(|| "in Harbor's cache".to_owned()));
    let nearby = format!("in a tasks folder beside or above {}", run_path.display());
    places.push(nearby);
    bail!(
        "the task {} is not {}; pass --tasks DIR with the folder that holds it",
        name.display(),
        places.join(", nor ")
    )
}

fn is_task(dir: &Path) -> bool {
    dir.join("task.toml").is_file()
}
