//! `trajlens replay`.

mod inside;
mod row;

use super::{Done, Session, args::Paths, interrupt, note, print, print_json};
use crate::{
    export::rows,
    library::{
        RunKey,
        replaying::bulk::{self, Bulk, Summary, Target},
    },
    replay::HarborEngine,
};
use anyhow::Result;
use row::Row;
use std::{collections::HashSet, num::NonZeroUsize, sync::Mutex};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// What to grade: boundary (the effective label's), end, STEP.CALL, judges (each one's
    /// boundary), timeline (every call that changes something) or solution (the task's own)
    #[arg(long, value_name = "WHERE", default_value = "boundary")]
    at: Target,
    /// Also check that the whole run gives its recorded reward, and that the reference solution passes
    #[arg(long)]
    controls: bool,
    /// Replay each point this many times, to expose a flaky evaluator
    #[arg(long, value_name = "N", default_value = "1")]
    repeats: NonZeroUsize,
    /// Replay even where a verdict is stored
    #[arg(long)]
    again: bool,
    /// How many replays run at once [default: the cores, from 2 to 8]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the files changed up to that point and after it, instead of grading
    #[arg(long, conflicts_with_all = ["controls", "shell", "engine"])]
    diff: bool,
    /// Open a shell in the replayed state of one run, instead of grading
    #[arg(long, conflicts_with_all = ["controls", "engine"])]
    shell: bool,
    #[arg(long, default_value = "local")]
    engine: Engine,
    /// Harbor's back end, such as docker, daytona, modal or gke
    #[arg(long, value_name = "NAME", default_value = "docker")]
    harbor_env: String,
    /// An argument for `harbor run`; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    harbor_arg: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Engine {
    /// This machine's sandboxes
    Local,
    /// `harbor run`, and so any of its back ends
    Harbor,
}

impl Args {
    fn bulk(&self, session: &Session) -> Bulk {
        let workers = self.jobs.map_or(Bulk::default().workers, usize::from);
        let harbor = (self.engine == Engine::Harbor).then(|| HarborEngine {
            environment: self.harbor_env.clone(),
            concurrency: workers,
            extra_arguments: self.harbor_arg.clone(),
            allow_host: session.settings.replay.allow_host,
        });
        Bulk {
            workers,
            repeats: self.repeats.get(),
            again: self.again,
            harbor,
        }
    }
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    if args.diff || args.shell {
        return inside::run(&session, args);
    }
    // Each job's run, and whether it was asked for in its own right rather than as a control.
    let (mut jobs, mut roles, mut left_out) = (Vec::new(), Vec::<(RunKey, bool)>::new(), 0);
    for &key in &session.selected {
        let stops = args.at.stops(&session.library.standing(key))?;
        left_out += usize::from(stops.is_empty());
        roles.extend(stops.iter().map(|_| (key, true)));
        jobs.extend(bulk::jobs(session.library.run(key), stops, args.controls));
        roles.resize(jobs.len(), (key, false));
    }
    if session.selected.is_empty() {
        note("no run matches, so there is nothing to replay");
    } else if left_out > 0 {
        note(format_args!(
            "left out for want of a boundary: {left_out}; `--at end` replays whole runs"
        ));
    }

    let (cancel, said) = (interrupt::cancel_on_signal()?, Mutex::new(HashSet::new()));
    let on_notice = |notice: &str| {
        if said
            .lock()
            .is_ok_and(|mut said| said.insert(notice.to_owned()))
        {
            note(format_args!("warning: {notice}"));
        }
    };
    let (mut outcomes, mut summary) = (vec![None; jobs.len()], Summary::default());
    args.bulk(&session).run(
        &jobs,
        &session.settings,
        &cancel,
        &on_notice,
        |index, outcome, progress| {
            let job = &jobs[index];
            note(format_args!(
                "[{progress}] {} to {}: {}",
                job.run.info.case_id,
                job.stop,
                outcome.verdict()
            ));
            if roles[index].1 {
                summary.count(&outcome);
            }
            outcomes[index] = Some(row::Brief::of(&outcome));
        },
    )?;

    session.refresh(roles.iter().map(|(key, _)| *key).collect::<HashSet<_>>())?;
    let finished: Vec<_> = (roles.iter().zip(&jobs).zip(&outcomes))
        .filter_map(|((&(key, asked), job), outcome)| {
            Some((key, asked, job.stop, outcome.as_ref()?))
        })
        .collect();
    let mut rows = Vec::new();
    for of_one_run in finished.chunk_by(|a, b| a.0 == b.0) {
        let controls = of_one_run.iter().filter(|(_, asked, ..)| !asked);
        let controls: Vec<_> = controls.map(|&(_, _, stop, brief)| (stop, brief)).collect();
        let asked = of_one_run.iter().filter(|(_, asked, ..)| *asked);
        rows.extend(asked.map(|&(key, _, stop, brief)| {
            Row::new(session.library.standing(key), stop, brief, &controls)
        }));
    }
    if session.json {
        print_json(&rows)?;
    } else {
        print(rows::table(&Row::HEADER, rows.iter().map(Row::cells)))?;
    }
    note(&summary);
    let incomplete = jobs.is_empty() || finished.len() < jobs.len() || !summary.invalid.is_empty();
    Ok(session.inputs.max(Done::unless(incomplete)))
}
