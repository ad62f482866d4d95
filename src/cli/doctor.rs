//! `trajlens doctor`. It sends no request to any model.

use super::{
    Done,
    args::{Paths, Shared},
    count, print, print_json,
};
use crate::{
    config::Config,
    export::rows,
    library::{self, Settings, replaying},
    llm::Client,
    replay::{self, SandboxChoice},
    store::Store,
    tui,
};
use anyhow::{Result, ensure};
use serde::Serialize;
use std::{collections::BTreeMap, process::Command};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Only some features need it.
    Missing,
    Broken,
}

#[derive(Serialize)]
struct Check {
    check: String,
    status: Status,
    detail: String,
}

fn check(name: &str, otherwise: Status, result: Result<String>) -> Check {
    let (status, detail) = result.map_or_else(
        |error| (otherwise, format!("{error:#}")),
        |detail| (Status::Ok, detail),
    );
    Check {
        check: name.to_owned(),
        status,
        detail,
    }
}

fn program(words: &[&str], need: &str) -> Result<String> {
    let output = Command::new(words[0])
        .args(&words[1..])
        .output()
        .ok()
        .filter(|output| output.status.success());
    let output = output.ok_or_else(|| anyhow::anyhow!("{need}"))?;
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .unwrap_or("installed")
        .to_owned())
}

fn machine() -> Vec<Check> {
    let sandboxes = [
        ("built-in sandbox", SandboxChoice::Builtin),
        ("docker", SandboxChoice::Docker),
        ("podman", SandboxChoice::Podman),
    ];
    let mut checks = Vec::from(sandboxes.map(|(name, choice)| {
        check(
            name,
            Status::Missing,
            replay::probe(choice).map(|()| "replays can use it".to_owned()),
        )
    }));
    if checks.iter().all(|check| check.status != Status::Ok) {
        checks.push(check(
            "replay",
            Status::Broken,
            Err(anyhow::anyhow!(
                "no sandbox works; install Docker or Podman"
            )),
        ));
    }
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let colours = match (variable("NO_COLOR"), variable("COLORTERM").as_deref()) {
        (Some(_), _) => "none, as NO_COLOR asks",
        (_, Some("truecolor" | "24bit")) => "all",
        _ => "256; set COLORTERM=truecolor if your terminal has more",
    };
    let clipboard = match variable("SSH_CONNECTION").is_none() && arboard::Clipboard::new().is_ok()
    {
        true => "the desktop's",
        false if variable("TMUX").is_some() => {
            "through the terminal (OSC 52); tmux needs `set -g set-clipboard on`"
        }
        false => "through the terminal (OSC 52)",
    };
    checks.extend([
        check(
            "compose",
            Status::Missing,
            program(
                &["docker", "compose", "version"],
                "tasks with several containers need the `docker compose` plugin",
            ),
        ),
        check(
            "harbor",
            Status::Missing,
            program(
                &["harbor", "--version"],
                "`replay --engine harbor` needs it: pip install harbor",
            ),
        ),
        check("colours", Status::Ok, Ok(colours.to_owned())),
        check("clipboard", Status::Ok, Ok(clipboard.to_owned())),
    ]);
    checks
}

fn store(settings: &Settings) -> Result<String> {
    Store::open(&settings.db)?.examine()?;
    Ok(format!(
        "{}, as {}",
        settings.db.display(),
        settings.reviewer
    ))
}

fn runs(settings: &Settings) -> Vec<Check> {
    let Ok(opened) = library::open(&Settings {
        labels: Vec::new(),
        ..settings.clone()
    }) else {
        return Vec::new();
    };
    let runs: Vec<_> = opened
        .library
        .keys()
        .map(|key| opened.library.run(key))
        .collect();
    let read = || {
        ensure!(
            !runs.is_empty(),
            "none were found; give a Harbor job folder or a trajectory file"
        );
        let broken = runs.iter().filter(|run| run.info.unreadable).count();
        ensure!(
            broken == 0,
            "{broken} of {} cannot be read; `trajlens list --filter is:warned` says why",
            runs.len()
        );
        Ok(count(runs.len(), "run"))
    };
    let tasks: BTreeMap<&str, _> = runs.iter().map(|run| (run.task(), run)).collect();
    let lost: Vec<_> = tasks
        .values()
        .filter_map(|run| replaying::find_task(run, settings).err())
        .collect();
    let found = match lost.first() {
        Some(first) => Err(anyhow::anyhow!(
            "{} of {} cannot be replayed: {first:#}",
            lost.len(),
            count(tasks.len(), "task")
        )),
        None => Ok(format!("{} found", count(tasks.len(), "task"))),
    };
    vec![
        check("runs", Status::Broken, read()),
        check("tasks", Status::Missing, found),
    ]
}

fn models(settings: &Settings) -> Vec<Check> {
    let roles = [
        ("auditor", &settings.auditor),
        ("verifier", &settings.verifier),
        ("teacher", &settings.teacher),
    ];
    let judges = settings
        .panel
        .iter()
        .map(|(name, setup)| (format!("judge {name}"), setup));
    let all = judges.chain(
        roles
            .into_iter()
            .filter_map(|(role, setup)| Some((role.to_owned(), setup.as_ref()?))),
    );
    let describe = |(name, setup): (String, &crate::judge::Setup)| {
        check(
            &name,
            Status::Broken,
            setup
                .prompt_or("")
                .and_then(|_| Client::new(setup.endpoint.clone()))
                .map(|client| client.describe()),
        )
    };
    let mut checks: Vec<Check> = all.map(describe).collect();
    if checks.is_empty() {
        checks.push(check("models", Status::Missing, Err(anyhow::anyhow!("the interface's judging, scoring and teaching need [judge.NAME], [verifier] or [teacher] in config.toml"))));
    }
    checks
}

pub fn run(shared: &Shared, paths: &Paths) -> Result<Done> {
    let configured = |config: &Config| {
        tui::preferences(shared.theme.as_deref(), false, config)?;
        let usual = crate::folders::config_folder()
            .unwrap_or_default()
            .join("config.toml");
        Ok(config.source.as_ref().map_or(
            format!("none; it would be {}", usual.display()),
            |(path, _)| path.display().to_string(),
        ))
    };
    let mut checks = match shared.resolve(paths) {
        Ok((settings, config)) => {
            let own = vec![
                check("config", Status::Broken, configured(&config)),
                check("store", Status::Broken, store(&settings)),
            ];
            [own, runs(&settings), models(&settings)]
                .into_iter()
                .flatten()
                .collect()
        }
        Err(error) => vec![check("settings", Status::Broken, Err(error))],
    };
    checks.extend(machine());
    if shared.json {
        print_json(&checks)?;
    } else {
        let row = |check: &Check| {
            vec![
                ["ok", "missing", "BROKEN"][check.status as usize].to_owned(),
                check.check.clone(),
                check.detail.clone(),
            ]
        };
        print(rows::table(
            &["STATE", "WHAT", "DETAIL"],
            checks.iter().map(row),
        ))?;
    }
    Ok(Done::unless(
        checks.iter().any(|check| check.status == Status::Broken),
    ))
}
