//! The commands and flags.

use super::{
    WrongCall, audit, calibrate, export, judge, list, replay, report, sample, score, show, tag,
    teach,
};
use crate::{
    config::{self, Config},
    library::{
        Settings,
        filter::Filter,
        link::{self, Link},
        samples,
    },
    replay::SandboxChoice,
    stats::sampling::Sample,
    store::Store,
    trajectory::{Address, text},
};
use anyhow::{Result, bail};
use clap::{Args, Parser, Subcommand};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Review, label and replay what AI agents did in a terminal
#[derive(Debug, Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print one row a trajectory
    List(list::Args),
    /// Print trajectories as text or Markdown
    Show(show::Args),
    /// Import the label files given by --labels, and say what became of each row
    Import(Paths),
    /// Write the calibration set, another source's labels, or training data
    Export(export::Args),
    /// Replay runs in a sandbox and let the task's evaluator grade the result
    Replay(replay::Args),
    /// Have LLM judges label runs
    Judge(judge::Args),
    /// Freeze a seeded audit sample, to be reviewed blind
    Sample(sample::Args),
    /// Score the judges, the rules and the vote against people's labels
    Calibrate(calibrate::Args),
    /// Diagnose self-verification: pass rates, error detection, repair, cost
    Report(report::Args),
    /// Test what agents claimed against what their runs show
    Audit(audit::Args),
    /// Have a verifier model score runs, to find likely failures and pick the best of N
    Score(score::Args),
    /// Let a teacher model take over at the boundary, and write the new runs
    Continue(teach::Args),
    /// Add or remove tags on runs, or count them
    Tag(tag::Args),
    /// Say what works on this machine, and how to mend the rest
    Doctor(Paths),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    /// Print the licences and notices of what trajlens is built from
    Notices,
}

#[derive(Debug, Default, Args)]
pub struct Paths {
    /// Folders or files of runs, PATH@3.1 for one call, or - for standard input [default: the built-in samples]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Shared {
    /// The store of labels and verdicts [default: in your data folder]
    #[arg(long, global = true, value_name = "FILE", env = "TRAJLENS_DB")]
    pub db: Option<PathBuf>,
    /// Import these label files first; repeatable, and safe to repeat
    #[arg(long, global = true, value_name = "FILE_OR_DIR")]
    pub labels: Vec<PathBuf>,
    /// Only these judges vote [default: every judge with a label on these runs]
    #[arg(long, global = true, value_name = "NAME,…", value_delimiter = ',')]
    pub judges: Vec<String>,
    /// The judge whose label stands when a vote has no winner [default: the first by name]
    #[arg(long, global = true, value_name = "NAME")]
    pub tie_breaker: Option<String>,
    /// Where task folders are, if not in a `tasks` folder beside or above the runs; repeatable
    #[arg(long, global = true, value_name = "DIR")]
    pub tasks: Vec<PathBuf>,
    /// Only the run with this name or trajectory id; repeatable
    #[arg(long, global = true, value_name = "ID")]
    pub case: Vec<String>,
    /// Only the runs that match, as in "reward:0 model:qwen is:disputed"
    #[arg(long, global = true, value_name = "QUERY", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// The least reward that counts as a pass [default: 1]
    #[arg(long, global = true, value_name = "REWARD")]
    pub pass_at: Option<f64>,
    /// The call named by a path or a case that ends in `@STEP.CALL`.
    #[arg(skip)]
    pub at: Option<Address>,
    /// Only the runs of this frozen sample; reviewing, listing and showing them is blind
    #[arg(long, global = true, value_name = "NAME")]
    pub in_sample: Option<String>,
    /// Hide a run's labels, suggestions, reward and verdicts until you have accepted a label for it
    #[arg(long, global = true)]
    pub blind: bool,
    /// Whose labels you are making [default: your login name]
    #[arg(long, global = true, value_name = "NAME", env = "TRAJLENS_REVIEWER")]
    pub reviewer: Option<String>,
    /// Where replays run [default: auto]
    #[arg(long, global = true)]
    pub sandbox: Option<SandboxChoice>,
    /// Let tasks have the host mounts, privileges and environment variables that they ask for
    #[arg(long, global = true)]
    pub allow_host: bool,
    /// Settings to use instead of your own config.toml
    #[arg(long, global = true, value_name = "FILE", env = "TRAJLENS_CONFIG")]
    pub config: Option<PathBuf>,
    /// dark, light, high-contrast, colour-blind, terminal, or a theme file
    #[arg(long, global = true, value_name = "NAME", env = "TRAJLENS_THEME")]
    pub theme: Option<String>,
    /// Draw marks, borders and charts with ASCII characters
    #[arg(long, global = true, env = "TRAJLENS_ASCII", value_parser = clap::builder::FalseyValueParser::new())]
    pub ascii: bool,
    /// Read every file afresh, and keep no index
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
}

impl Cli {
    pub fn paths(&mut self) -> &mut Paths {
        match &mut self.command {
            None | Some(Command::Completions { .. } | Command::Man | Command::Notices) => {
                &mut self.paths
            }
            Some(Command::List(args)) => &mut args.paths,
            Some(Command::Show(args)) => &mut args.paths,
            Some(Command::Import(paths) | Command::Doctor(paths)) => paths,
            Some(Command::Export(args)) => &mut args.paths,
            Some(Command::Replay(args)) => &mut args.paths,
            Some(Command::Judge(args)) => &mut args.paths,
            Some(Command::Sample(args)) => &mut args.paths,
            Some(Command::Calibrate(args)) => &mut args.paths,
            Some(Command::Audit(args)) => &mut args.paths,
            Some(Command::Report(args)) => &mut args.paths,
            Some(Command::Score(args)) => &mut args.paths,
            Some(Command::Continue(args)) => &mut args.paths,
            Some(Command::Tag(args)) => &mut args.paths,
        }
    }
}

impl Shared {
    pub fn filter(&self, settings: &Settings) -> Result<Filter> {
        let query = self.filter.as_deref().unwrap_or("");
        let saved = if query.contains('@') {
            Store::open(&settings.db)?.filters()?
        } else {
            Default::default()
        };
        let filter = Filter::parse(query, &saved)
            .map_err(|fault| WrongCall(format!("--filter: {fault}")))?;
        Ok(filter.with_cases(self.case.clone()))
    }

    /// Takes a call's address, and the run's name, off a lone path or case.
    pub fn follow_link(&mut self, paths: &mut [PathBuf]) {
        if let [case] = &mut self.case[..] {
            let (name, at) = link::split_address(case);
            (*case, self.at) = (name.to_owned(), at);
        }
        if let [path] = paths
            && let Some(link) = Link::read(path)
        {
            (*path, self.at) = (link.path, link.at.or(self.at));
            self.case.extend(link.case);
        }
    }

    /// Flags and the environment win over the config file.
    pub fn resolve(&self, Paths { paths }: &Paths) -> Result<(Settings, Config)> {
        let config =
            Config::load(self.config.as_deref()).map_err(|e| WrongCall(format!("{e:#}")))?;

        let all_missing = paths
            .first()
            .filter(|_| paths.iter().all(|path| !path.exists()));
        let mut named = all_missing
            .into_iter()
            .chain(&self.labels)
            .chain(&self.tasks);
        if let Some(missing) = named.find(|path| !path.exists()) {
            let is_a_word = missing
                .to_str()
                .is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
            let or_command = if is_a_word && all_missing.is_some() {
                ", or see `trajlens --help` for the commands"
            } else {
                ""
            };
            bail!(WrongCall(format!(
                "{}: no such file or folder; check the path{or_command}",
                missing.display()
            )));
        }
        let reviewer = self.reviewer.clone().or(config.reviewer.clone());
        let reviewer = text::one_line(&reviewer.unwrap_or_else(config::login_name));
        if reviewer.is_empty() {
            bail!(WrongCall(
                "the reviewer's name is empty; give one with --reviewer".into()
            ));
        }
        let db = self
            .db
            .clone()
            .or(config.db.clone())
            .map_or_else(crate::folders::default_store, Ok)?;
        let sample = self
            .in_sample
            .as_ref()
            .map(|name| find_sample(&db, name))
            .transpose()?;
        let settings = Settings {
            paths: if paths.is_empty() {
                vec![samples::unpack()?]
            } else {
                paths.clone()
            },
            db,
            sample,
            blind: self.blind,
            panel: config.judge.clone(),
            auditor: config.auditor.clone(),
            verifier: config.verifier.clone(),
            score: config.score.clone(),
            teacher: config.teacher.clone(),
            teaching: config.teaching.clone(),
            pass_at: self.pass_at.or(config.pass_at),
            budget: config.budget,
            workers: None,
            labels: self.labels.clone(),
            judges: if self.judges.is_empty() {
                &config.judges
            } else {
                &self.judges
            }
            .clone(),
            tie_breaker: self.tie_breaker.clone().or(config.tie_breaker.clone()),
            task_folders: self.tasks.iter().chain(&config.tasks).cloned().collect(),
            reviewer,
            cache: crate::folders::cache_folder().filter(|_| !self.no_cache),
            replay: crate::replay::Options {
                allow_host: self.allow_host,
                tools: config.tools.clone(),
                sandbox: self.sandbox.or(config.sandbox).unwrap_or_default(),
            },
        };
        Ok((settings, config))
    }
}

pub fn find_sample(db: &Path, name: &str) -> Result<Arc<Sample>> {
    let samples = Store::open(db)?.samples()?;
    let names: Vec<&str> = samples.iter().map(|sample| &*sample.name).collect();
    let cure = if names.is_empty() {
        "draw one with `trajlens sample`".to_owned()
    } else {
        format!("use {}", names.join(", "))
    };
    let sample = samples.into_iter().find(|sample| sample.name == name);
    Ok(Arc::new(sample.ok_or_else(|| {
        WrongCall(format!("there is no sample {name}; {cure}"))
    })?))
}
