//! Reading an input file without trusting its size, its kind or the paths that it names.

use anyhow::{Result, bail, ensure};
use std::{
    fs,
    path::{Component, Path, PathBuf},
};

const LARGEST_FILE: u64 = 2 << 30;

/// The file's content, with any byte-order mark gone and UTF-16 turned into UTF-8.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    // Opening a FIFO would wait for ever.
    ensure!(metadata.is_file(), "not a regular file");
    ensure!(
        metadata.len() <= LARGEST_FILE,
        "larger than the limit of 2 GiB; split the file"
    );
    Ok(to_utf8(fs::read(path)?))
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

fn to_utf8(mut bytes: Vec<u8>) -> Vec<u8> {
    let (body, unit): (_, fn([u8; 2]) -> u16) = match bytes[..] {
        [0xef, 0xbb, 0xbf, ..] => return bytes.split_off(3),
        [0xff, 0xfe, ..] => (&bytes[2..], u16::from_le_bytes),
        [0xfe, 0xff, ..] => (&bytes[2..], u16::from_be_bytes),
        [1..0x80, 0, 1..0x80, 0, ..] => (&bytes[..], u16::from_le_bytes),
        [0, 1..0x80, 0, 1..0x80, ..] => (&bytes[..], u16::from_be_bytes),
        _ => return bytes,
    };
    let units: Vec<u16> = body.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).into_bytes()
}

/// Finds a file that `holder` refers to, which must be in the holder's own folder or below it.
pub fn referenced(holder: &Path, reference: &str) -> Result<PathBuf> {
    let folder = match holder.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    };
    let mut parts = Path::new(reference).components();
    let descends = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(descends, "it is outside the run's folder");
    let path = folder.join(reference);
    let Ok(real) = path.canonicalize() else {
        bail!("it is missing")
    };
    let inside = real.starts_with(folder.canonicalize()?);
    ensure!(inside, "it is outside the run's folder");
    Ok(path)
}
