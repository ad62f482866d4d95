//! Runs the real binary, with a home folder of its own.
#![allow(dead_code, reason = "each test program uses a part of this")]

pub mod model;
pub mod terminal;

use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_trajlens");

pub struct Home(tempfile::TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Home {
        Home(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The whole environment of the binary: none of the user's settings, store or clipboard.
    pub fn environment(&self) -> Vec<(String, String)> {
        let kept =
            std::env::vars().filter(|(name, _)| name == "PATH" || name.starts_with("DOCKER_"));
        let (cache, store) = (self.path("cache"), self.path("store.db"));
        let own = [
            ("HOME", self.0.path().to_str().unwrap()),
            ("XDG_CACHE_HOME", cache.to_str().unwrap()),
            ("TRAJLENS_DB", store.to_str().unwrap()),
            ("USER", "me"),
            ("TERM", "xterm-256color"),
        ];
        kept.chain(own.map(|(name, value)| (name.to_owned(), value.to_owned())))
            .collect()
    }

    /// The arguments are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.0.path());
        command.env_clear().envs(self.environment());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        let output = self.command(arguments).output().unwrap();
        Ran {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let ran = self.run(&format!("{arguments} --json"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {}", ran.stderr))
    }

    #[track_caller]
    pub fn rows(&self, arguments: &str) -> Vec<Value> {
        serde_json::from_value(self.json(arguments)).unwrap()
    }
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
