//! Reading an input file without trusting its size, its kind or the paths that it names.

use super::json::CutShort;
use anyhow::{Result, bail, ensure};
use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    os::unix::fs::OpenOptionsExt,
    path::{Component, Path, PathBuf},
};

const LARGEST_FILE: u64 = 2 << 30;
const TOO_LARGE: &str = "larger than the limit of 2 GiB; split the file";
pub const UNPACKS_TOO_FAR: &str =
    "unpacks to over 128 MiB and over 500 times its size; if you trust it, unpack it first";
/// How much of a file is searched for a sign that it holds runs.
const HEAD: u64 = 256 << 10;
const COMPRESSED: [&str; 2] = [".gz", ".zst"];
pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// A file of which only the start has been read, and unpacked if it is gzip or Zstandard.
pub struct Opened {
    file: File,
    size: u64,
    head: Vec<u8>,
    unpacker: Option<Box<dyn Read>>,
}

impl Opened {
    pub fn new(path: &Path) -> Result<Self> {
        // Without the flag, opening a FIFO would wait for ever.
        let mut file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        let metadata = file.metadata()?;
        ensure!(metadata.is_file(), "not a regular file");
        let size = metadata.len();
        let mut head = Vec::with_capacity(size.min(HEAD) as usize);
        (&file).take(HEAD).read_to_end(&mut head)?;
        let mut unpacker: Option<Box<dyn Read>> = match head[..] {
            [0x1f, 0x8b, ..] => {
                file.rewind()?;
                Some(Box::new(flate2::read::MultiGzDecoder::new(
                    file.try_clone()?,
                )))
            }
            // The second is a skippable frame, with which `pzstd` opens.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                file.rewind()?;
                Some(Box::new(zstd::Decoder::new(file.try_clone()?)?))
            }
            _ => None,
        };
        if let Some(unpacker) = &mut unpacker {
            head.clear();
            unpacker
                .take(HEAD)
                .read_to_end(&mut head)
                .map_err(explain)?;
        }
        Ok(Opened {
            file,
            size,
            head,
            unpacker,
        })
    }

    pub fn head_matches(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        test(&self.head) || test(&to_utf8(self.head.clone()))
    }

    /// The file itself if it is a zip archive, whose members can be read without the rest.
    pub fn plain_archive(&self) -> Option<io::BufReader<&File>> {
        let is_archive = self.unpacker.is_none() && self.head.starts_with(ZIP_MAGIC);
        is_archive.then(|| io::BufReader::new(&self.file))
    }

    /// The content, with any byte-order mark gone and UTF-16 turned into UTF-8.
    pub fn read_all(self) -> Result<Vec<u8>> {
        ensure!(self.size <= LARGEST_FILE, TOO_LARGE);
        let mut bytes = self.head;
        match self.unpacker {
            _ if (bytes.len() as u64) < HEAD => {}
            Some(unpacker) => read_within(unpacker, most_unpacked(self.size), &mut bytes)?,
            None => {
                bytes.reserve_exact(self.size.saturating_sub(HEAD) as usize);
                read_within(&self.file, LARGEST_FILE, &mut bytes)?;
            }
        }
        Ok(to_utf8(bytes))
    }
}

pub fn most_unpacked(packed: u64) -> u64 {
    packed.saturating_mul(500).max(128 << 20)
}

/// Reads to the end, unless that takes `bytes` past the limit.
pub fn read_within(reader: impl Read, limit: u64, bytes: &mut Vec<u8>) -> Result<()> {
    let room = (limit.min(LARGEST_FILE) + 1).saturating_sub(bytes.len() as u64);
    reader.take(room).read_to_end(bytes).map_err(explain)?;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, TOO_LARGE);
    ensure!(bytes.len() as u64 <= limit, UNPACKS_TOO_FAR);
    Ok(())
}

fn explain(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => CutShort(error.to_string()).into(),
        _ => anyhow::anyhow!("{error}: the file is damaged; copy it again"),
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Opened::new(path)?.read_all()
}

/// The file's name without the suffix of its compression, and with its extension in lower case.
pub fn plain_name(path: &Path) -> String {
    fn lower_extension(name: &str) -> String {
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        stem.to_owned() + &extension.to_ascii_lowercase()
    }
    let name = lower_extension(&path.file_name().unwrap_or_default().to_string_lossy());
    let plain = COMPRESSED
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix));
    plain.map(lower_extension).unwrap_or(name)
}

/// The path, or that of its compressed form, whichever is there.
pub fn stored(path: &Path) -> Option<PathBuf> {
    let mut forms = [""].into_iter().chain(COMPRESSED).map(|suffix| {
        let mut form = path.as_os_str().to_owned();
        form.push(suffix);
        PathBuf::from(form)
    });
    forms.find(|form| form.exists())
}

/// What a folder holds, in order; nothing if it cannot be listed.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    }
}

/// `FILE:LINE`, for a byte of the file's text.
pub fn place(path: &Path, text: &str, offset: usize) -> String {
    format!(
        "{}:{}",
        path.display(),
        text.get(..offset).unwrap_or("").matches('\n').count() + 1
    )
}

/// The error fits on one line, and names the file and the line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let place = place(path, text, error.span().map_or(0, |span| span.start));
        anyhow::anyhow!("{place}: {}", error.message().replace('\n', "; "))
    })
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
    let folder = folder_of(holder);
    let mut parts = Path::new(reference).components();
    let descends = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(descends, "it is outside the run's folder");
    let path = folder.join(reference);
    let path = stored(&path).unwrap_or(path);
    let Ok(real) = path.canonicalize() else {
        bail!("it is missing")
    };
    let inside = real.starts_with(folder.canonicalize()?);
    ensure!(inside, "it is outside the run's folder");
    Ok(path)
}
