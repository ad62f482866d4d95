//! The user's `config.toml`, and where trajlens keeps its files. Nothing here is ever read from a
//! folder under review.

use crate::formats::file;
use anyhow::{Context, Result, anyhow};
use directories::{BaseDirs, ProjectDirs};
use serde::{Deserialize, de::DeserializeOwned};
use std::path::{Path, PathBuf};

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
    pub theme: Option<String>,
}

impl Config {
    /// The named file, which must exist, or else the user's own, which need not.
    pub fn load(named: Option<&Path>) -> Result<Config> {
        let own = || Some(config_folder()?.join("config.toml")).filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or_else(own) else {
            return Ok(Config::default());
        };
        let text = file::read_text(&path).with_context(|| path.display().to_string())?;
        let mut config: Config = parse_toml(&text, &path)?;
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
        Ok(config)
    }
}

/// Parses with an error that fits on one line and names the file and the line.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.unwrap_or("").matches('\n').count() + 1;
        anyhow!(
            "{}:{line}: {}",
            path.display(),
            error.message().replace('\n', "; ")
        )
    })
}

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), BaseDirs::new()) {
        (Ok(rest), Some(folders)) => folders.home_dir().join(rest),
        _ => path.to_owned(),
    }
}

fn folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "trajlens")
}

pub fn config_folder() -> Option<PathBuf> {
    Some(folders()?.config_dir().to_owned())
}

/// Everything in it is safe to delete.
pub fn cache_folder() -> Option<PathBuf> {
    Some(folders()?.cache_dir().to_owned())
}

pub fn default_store() -> Result<PathBuf> {
    let folders =
        folders().context("there is no home folder to keep labels in; name a file with --db")?;
    Ok(folders.data_dir().join("trajlens.db"))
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
