//! The command line. Results go to standard output; progress and warnings go to standard error.

mod args;
mod audit;
mod calibrate;
mod doctor;
mod export;
mod import;
mod interrupt;
mod judge;
mod list;
mod manual;
mod model;
mod output;
mod replay;
mod report;
mod sample;
mod score;
mod session;
mod show;
mod stdin;
mod tag;
mod teach;
mod training;

use crate::{
    trajectory::text::{self, count},
    tui,
};
use anyhow::{Result, bail};
use args::{Cli, Command, Paths, Shared};
use clap::FromArgMatches;
use session::Session;
use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

/// Whether all the work that was asked for could be done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Done {
    All,
    Partly,
}

impl Done {
    fn unless(failed: bool) -> Done {
        if failed { Done::Partly } else { Done::All }
    }
}

/// A mistake in the call itself, as opposed to work that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCall(String);

fn wrong_call(error: anyhow::Error) -> WrongCall {
    WrongCall(format!("{error:#}"))
}

pub fn run() -> ExitCode {
    let cli = Cli::from_arg_matches(&manual::command().get_matches())
        .unwrap_or_else(|error| error.exit());
    match dispatch(cli) {
        Ok(Done::All) => ExitCode::SUCCESS,
        Ok(Done::Partly) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<WrongCall>() { 2 } else { 1 })
        }
    }
}

fn dispatch(mut cli: Cli) -> Result<Done> {
    let mut paths = std::mem::take(cli.paths());
    let interactive = cli.command.is_none() && !cli.shared.json;
    if interactive && paths.paths.is_empty() && io::stdout().is_terminal() && stdin::is_redirected()
    {
        paths.paths.push("-".into());
    }
    cli.shared.follow_link(&mut paths.paths);
    let spooled = stdin::spool(&mut paths.paths)?;
    cli.shared.no_cache |= spooled.is_some();
    let reads_runs = matches!(
        cli.command,
        None | Some(Command::List(_) | Command::Show(_))
    );
    cli.shared.blind |= reads_runs && cli.shared.in_sample.is_some();
    let shared = &cli.shared;
    let session = || Session::open(shared, &paths);
    match &cli.command {
        None if interactive => interface(shared, &paths),
        None => list::run(&session()?, &list::Args::default(), None),
        Some(Command::List(args)) => list::run(&session()?, args, shared.filter.as_deref()),
        Some(Command::Show(args)) => show::run(&session()?, args, shared.at),
        Some(Command::Judge(args)) if args.print_prompt => judge::print_prompt(),
        Some(Command::Judge(args)) => judge::run(session()?, args),
        Some(Command::Sample(args)) => sample::run(&session()?, args),
        Some(Command::Calibrate(args)) => calibrate::run(session()?, args),
        Some(Command::Audit(args)) => audit::run(session()?, args),
        Some(Command::Report(args)) => report::run(&session()?, args),
        Some(Command::Score(args)) if args.print_criteria => score::print_criteria(),
        Some(Command::Score(args)) => score::run(session()?, args),
        Some(Command::Continue(args)) if args.print_prompt => teach::print_prompt(),
        Some(Command::Continue(args)) => teach::run(session()?, args),
        Some(Command::Doctor(_)) => doctor::run(shared, &paths),
        Some(Command::Completions { shell }) => manual::completions(*shell),
        Some(Command::Man) => manual::page(),
        Some(Command::Notices) => manual::notices(),
        Some(Command::Tag(args)) => tag::run(session()?, args),
        Some(Command::Import(_)) => import::run(shared, &paths),
        Some(Command::Export(args)) => export::run(&session()?, args),
        Some(Command::Replay(args)) => replay::run(session()?, args),
    }
}

fn interface(shared: &Shared, paths: &Paths) -> Result<Done> {
    let (settings, config) = shared.resolve(paths)?;
    let preferences =
        tui::preferences(shared.theme.as_deref(), shared.ascii, &config).map_err(wrong_call)?;
    if !io::stdout().is_terminal() {
        bail!(WrongCall(
            "the interface needs a terminal; `trajlens list` prints the runs".into()
        ));
    }
    let filter = shared.filter(&settings)?;
    tui::run(settings, filter, shared.at, preferences)?;
    Ok(Done::All)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io = error.downcast_ref::<io::Error>();
    io.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// One message on standard error, made safe for the terminal.
fn note(message: impl std::fmt::Display) {
    // With standard error closed there is nobody left to tell.
    _ = writeln!(io::stderr(), "{}", text::literal(&message.to_string()));
}

fn print(content: impl AsRef<[u8]>) -> Result<()> {
    Ok(io::stdout().lock().write_all(content.as_ref())?)
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    crate::export::json::write_line(&mut out, value)?;
    Ok(out.flush()?)
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("write a share from 0 to 1, such as 0.85")
}
