//! `replay --diff` and `replay --shell`: looking at a replayed state instead of grading it.

use super::Args;
use crate::{
    cli::{Done, Session, WrongCall, interrupt, note, print, print_json},
    library::replaying,
    replay::Stop,
    trajectory::text,
};
use anyhow::{Result, bail};
use std::io::IsTerminal;

pub fn run(session: &Session, args: &Args) -> Result<Done> {
    let [key] = session.selected[..] else {
        bail!(WrongCall(
            "--diff and --shell take one run; choose it with --case".into()
        ));
    };
    let standing = session.library.standing(key);
    let [stop] = args.at.stops(&standing)?[..] else {
        bail!(WrongCall(
            "this run has no single boundary to stop at; give --at end or an address".into()
        ));
    };
    if args.shell && !std::io::stdin().is_terminal() {
        bail!(WrongCall("--shell needs a terminal".into()));
    }
    let (cancel, trajectory) = (interrupt::cancel_on_signal()?, standing.run.load()?);
    let split = if let Stop::At(at) = stop {
        Some(at)
    } else {
        None
    };
    let (plan, caveat) = match split.filter(|_| args.diff) {
        Some(split) => {
            replaying::plan_changes(standing.run, &trajectory, split, &session.settings)?
        }
        None => (
            replaying::plan(standing.run, &trajectory, stop, &session.settings)?,
            None,
        ),
    };
    plan.notices()
        .iter()
        .chain(&caveat)
        .for_each(|notice| note(format_args!("warning: {notice}")));
    if args.shell {
        let held = plan.hold(&|_| {}, &cancel)?;
        note(format_args!("the state at {stop}; `exit` discards it"));
        held.shell()?;
        return Ok(Done::All);
    }
    let changes = plan.changes(split, &|_| {}, &cancel)?;
    if session.json {
        print_json(&changes)?;
        return Ok(Done::All);
    }
    for (title, files) in changes.titled(split) {
        print(format!("== {title}\n"))?;
        for file in files {
            print(&*text::literal(&format!(
                "-- {} {}\n{}\n",
                file.kind,
                file.path,
                file.diff.trim_end()
            )))?;
        }
    }
    Ok(Done::All)
}
