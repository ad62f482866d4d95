//! Standard input and other pipes. They can be read only once, so they are copied to files first.

use super::WrongCall;
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    path::{Path, PathBuf},
};
use tempfile::TempDir;

const LARGEST: u64 = 2 << 30;

/// Whether something was piped or redirected in.
pub fn is_redirected() -> bool {
    let metadata = io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .and_then(|fd| File::from(fd).metadata());
    metadata.is_ok_and(|stdin| stdin.is_file() || stdin.file_type().is_fifo())
}

/// Replaces `-` and the shell's `<(…)` by copies, which last as long as the folder returned.
pub fn spool(paths: &mut [PathBuf]) -> Result<Option<TempDir>> {
    let is_stdin = |path: &Path| path == "-" || path == "/dev/stdin";
    let mut pipes = paths
        .iter_mut()
        .filter(|path| is_stdin(path) || path.starts_with("/dev/fd"))
        .peekable();
    if pipes.peek().is_none() {
        return Ok(None);
    }
    let folder = tempfile::tempdir().context("no room to copy the input to; set TMPDIR")?;
    for (number, path) in (1..).zip(pipes) {
        let (name, pipe): (_, Box<dyn Read>) = match is_stdin(path) {
            true if io::stdin().is_terminal() => bail!(WrongCall(
                "`-` reads standard input; pipe a trajectory in".into()
            )),
            true => ("stdin".to_owned(), Box::new(io::stdin())),
            false => (format!("pipe-{number}"), Box::new(File::open(&*path)?)),
        };
        *path = folder.path().join(name);
        let copied = io::copy(
            &mut pipe.take(LARGEST + 1),
            &mut File::options().create(true).append(true).open(&*path)?,
        );
        let copied = copied.context("the input could not be copied; set TMPDIR")?;
        ensure!(copied > 0, "the piped input is empty");
        ensure!(
            copied <= LARGEST,
            "the input is over the limit of 2 GiB; split it"
        );
    }
    Ok(Some(folder))
}
