//! The user's `config.toml`. Nothing here is ever read from a
//! folder under review.

use crate::{
    folders::{config_folder, expand_home},
    formats::file,
};
use anyhow::{Context, Result};

use serde::Deserialize;
use std::path::{Path, PathBuf};
use toml::Spanned;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub db: Option<PathBuf>,
    pub reviewer: Option<String>,
    pub judges: Vec<String>,
    pub tie_breaker: Option<String>,
    pub tasks: Vec<PathBuf>,
    pub sandbox: Option<crate::replay::SandboxChoice>,
    pub tools: std::collections::BTreeMap<String, crate::replay::ToolMapping>,
    pub judge: std::collections::BTreeMap<String, crate::judge::Setup>,
    pub auditor: Option<crate::judge::Setup>,
    pub verifier: Option<crate::judge::Setup>,
    pub score: crate::library::scoring::Choices,
    pub teacher: Option<crate::judge::Setup>,
    #[serde(rename = "continue")]
    pub teaching: crate::library::teaching::Choices,
    pub budget: Option<f64>,
    pub pass_at: Option<f64>,
    pub theme: Option<Spanned<String>>,
    pub ascii: bool,
    /// By the action's name.
    pub keys: std::collections::BTreeMap<Spanned<String>, Keys>,
    /// The file and its text, for naming the line of a value that turns out to be wrong.
    #[serde(skip)]
    pub source: Option<(PathBuf, String)>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    expecting = "write a key such as \"a\", or a list such as [\"a\", \"Ctrl-n\"]"
)]
pub enum Keys {
    One(String),
    Several(Vec<String>),
}

impl Keys {
    pub fn all(&self) -> &[String] {
        match self {
            Keys::One(key) => std::slice::from_ref(key),
            Keys::Several(keys) => keys,
        }
    }
}

impl Config {
    /// The named file, which must exist, or else the user's own, which need not.
    pub fn load(named: Option<&Path>) -> Result<Config> {
        let own = || Some(config_folder()?.join("config.toml")).filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or_else(own) else {
            return Ok(Config::default());
        };
        let text = file::read_text(&path).with_context(|| path.display().to_string())?;
        let mut config: Config = file::parse_toml(&text, &path)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let prompts = config
            .judge
            .values_mut()
            .chain(&mut config.auditor)
            .chain(&mut config.verifier)
            .chain(&mut config.teacher)
            .flat_map(|setup| &mut setup.prompt);
        for path in config
            .db
            .iter_mut()
            .chain(&mut config.tasks)
            .chain(prompts)
            .chain(&mut config.score.criteria)
        {
            *path = folder.join(expand_home(path));
        }
        config.teaching.output = expand_home(&config.teaching.output);
        config.source = Some((path, text));
        Ok(config)
    }

    /// `FILE:LINE`.
    pub fn place<T>(&self, value: &Spanned<T>) -> String {
        self.source
            .as_ref()
            .map(|(path, text)| file::place(path, text, value.span().start))
            .unwrap_or_default()
    }
}

pub fn login_name() -> String {
    let mut names = ["USER", "LOGNAME", "USERNAME"]
        .into_iter()
        .flat_map(std::env::var);
    let from_system = || {
        let output = std::process::Command::new("id").arg("-un").output().ok()?;
        let name = String::from_utf8(output.stdout).ok()?;
        output.status.success().then(|| name.trim().to_owned())
    };
    (names.find(|name| !name.is_empty()).or_else(from_system)).unwrap_or_else(|| "reviewer".into())
}
