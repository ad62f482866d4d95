//! Carries the agent's artifacts over to a separate verifier, never unpacking them on the host.

use super::Container;
use crate::replay::{
    archive::LARGEST_ARCHIVE,
    monitor::Monitor,
    process::{Job, POLL_INTERVAL, Process},
    sandbox::{Blueprint, Exec, Sandbox},
    task::{Task, compose::MAIN, config::Artifact},
};
use anyhow::{Context, Result, ensure};
use globset::{Glob, GlobSet};
use std::{
    io::{BufReader, Read, Seek},
    path::{Path, PathBuf},
    process::Stdio,
};
use tar::{Archive, Builder};

const CONVENTIONAL: &str = "/logs/artifacts";
const EMPTY_FOLDER: &str =
    r#"rm -rf -- "$1"/* "$1"/.[!.]* "$1"/..?*; mkdir -p -- "$1" && chmod 777 -- "$1""#;

impl Container {
    /// A fresh environment for `verifier`, with this one's artifacts at their own paths.
    pub fn hand_over(&self, verifier: &Task, monitor: &Monitor) -> Result<Box<dyn Sandbox>> {
        let conventional = Artifact::Path(CONVENTIONAL.to_owned());
        let mut copies = Vec::new();
        for artifact in [&conventional]
            .into_iter()
            .chain(&verifier.config().artifacts)
        {
            let (source, exclude, service) = match artifact {
                Artifact::Path(source) => (source, &[][..], None),
                Artifact::Detailed {
                    source,
                    exclude,
                    service,
                } => (source, &exclude[..], service.as_deref()),
            };
            let path = Path::new("/").join(source);
            let copy = self.download(service.unwrap_or(MAIN), &path, exclude, monitor);
            match copy.with_context(|| format!("cannot collect the artifact {source}"))? {
                Some(copy) => copies.push((source, copy)),
                None => monitor.note(&format!("the artifact {source} is missing")),
            }
        }
        let sandbox = Blueprint::Container(self.engine).start(verifier, monitor)?;
        for (source, copy) in copies {
            if copy.is_folder {
                let empty = Exec::chore(EMPTY_FOLDER).arg(source);
                Job::new(sandbox.command(&empty)).succeed(monitor)?;
            }
            sandbox.unpack(copy.archive, monitor)?;
        }
        Ok(sandbox)
    }

    fn download(
        &self,
        service: &str,
        path: &Path,
        exclude: &[String],
        monitor: &Monitor,
    ) -> Result<Option<Download>> {
        let mut file = tempfile::tempfile()?;
        let source = format!("{}:{}", self.name_of(service), path.display());
        let mut copy = self.engine.command(&["cp", &source, "-"]);
        copy.stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(Stdio::null());
        let mut copy = Process::spawn(copy)?;
        while !copy.has_ended() {
            ensure!(
                file.metadata()?.len() <= LARGEST_ARCHIVE,
                "it exceeds 1 GiB"
            );
            monitor.pause(POLL_INTERVAL)?;
        }
        if !copy.0.wait()?.success() {
            // A missing file is the agent's failure, but a missing container is ours.
            let inspect = ["container", "inspect", &self.name_of(service)];
            return self.engine.ask(&inspect, monitor).map(|_| None);
        }
        file.rewind()?;
        rebase(BufReader::new(file), path, exclude).map(Some)
    }
}

struct Download {
    /// To unpack at `/`.
    archive: Vec<u8>,
    is_folder: bool,
}

/// An engine names the entries from the last component of `path` on.
fn rebase(archive: impl Read, path: &Path, exclude: &[String]) -> Result<Download> {
    let parent = path.parent().unwrap_or(path).strip_prefix("/")?;
    let patterns = exclude
        .iter()
        .map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'));
    let globs = patterns.map(|pattern| Glob::new(&format!("**/{pattern}")));
    let excluded = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?;
    let mut rebased = Builder::new(Vec::new());
    let mut is_folder = false;
    for entry in Archive::new(archive).entries()? {
        let entry = entry?;
        let name = entry.path()?.into_owned();
        let inner: PathBuf = name.iter().skip(1).collect();
        if inner
            .ancestors()
            .any(|part| part != "" && excluded.is_match(part))
        {
            continue;
        }
        let mut header = entry.header().clone();
        let kind = header.entry_type();
        is_folder |= kind.is_dir();
        header.set_uid(0);
        header.set_gid(0);
        let name = parent.join(name);
        match entry.link_name()?.map(|target| target.into_owned()) {
            Some(target) if kind.is_hard_link() => {
                rebased.append_link(&mut header, name, parent.join(target))?
            }
            Some(target) => rebased.append_link(&mut header, name, target)?,
            None => rebased.append_data(&mut header, name, entry)?,
        }
    }
    Ok(Download {
        archive: rebased.into_inner()?,
        is_folder,
    })
}
