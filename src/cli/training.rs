//! `trajlens export --format sft` and `--format trl`.

use super::{Done, Session, WrongCall, count, note, print, print_json};
use crate::{
    export::{
        self, atomic,
        training::{self as data, Shape},
    },
    library::{
        self, Run, Settings,
        training::{self, Method},
    },
};
use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const NAMES_SHOWN: usize = 3;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Training data (--format sft or trl)")]
pub struct TrainingArgs {
    /// [default: scvd]
    #[arg(long)]
    method: Option<Method>,
    /// Only the tasks that the set of runs at this path has too
    #[arg(long = "match", value_name = "PATH")]
    other: Option<PathBuf>,
    /// Also take the runs that had a gate
    #[arg(long)]
    include_gated: bool,
}

fn names(runs: &[Arc<Run>]) -> Vec<&str> {
    runs.iter().map(|run| &*run.info.case_id).collect()
}

fn some_of(names: &[&str]) -> String {
    format!(
        "{}{}",
        names[..names.len().min(NAMES_SHOWN)].join(", "),
        if names.len() > NAMES_SHOWN {
            ", …"
        } else {
            ""
        }
    )
}

impl TrainingArgs {
    pub fn are_given(&self) -> bool {
        self.method.is_some() || self.other.is_some() || self.include_gated
    }
}

pub fn run(
    session: &Session,
    args: &TrainingArgs,
    shape: Shape,
    output: Option<&Path>,
) -> Result<Done> {
    let method = args.method.unwrap_or_default();
    let other_tasks = |path: &PathBuf| {
        let other = library::open(&Settings {
            paths: vec![path.clone()],
            labels: Vec::new(),
            ..session.settings.clone()
        })?
        .library;
        if other.count() == 0 {
            bail!(WrongCall(format!(
                "--match: {} holds no runs; give the other set's folder",
                path.display()
            )));
        }
        Ok(training::tasks_of(&other, method, args.include_gated))
    };
    let tasks = args.other.as_ref().map(other_tasks).transpose()?;
    let mut selection = training::select(
        &session.library,
        &session.selected,
        method,
        args.include_gated,
        tasks.as_ref(),
    );
    let written = data::write(&mut selection, shape, &session.settings)?;
    note(format_args!(
        "kept {}, as {}",
        count(selection.kept.len(), "run"),
        count(written.lines, "line")
    ));
    for (reason, runs) in &selection.dropped {
        note(format_args!(
            "dropped {} ({}): {}",
            runs.len(),
            some_of(&names(runs)),
            reason.words().1
        ));
    }
    if !written.unfinished.is_empty() {
        let names: Vec<&str> = written.unfinished.iter().map(String::as_str).collect();
        note(format_args!(
            "warning: {} of those kept met a limit and never said done ({}); `trajlens tag --add exclude` keeps a run out",
            names.len(),
            some_of(&names)
        ));
    }
    if !written.canary_tasks.is_empty() {
        let tasks: Vec<&str> = written.canary_tasks.iter().map(String::as_str).collect();
        note(format_args!(
            "warning: a benchmark's canary string asks that these tasks be kept out of training: {}",
            tasks.join(", ")
        ));
    }
    match output {
        None => print(&written.content)?,
        Some(path) => {
            export::refuse_inputs(path, &session.library, &session.settings.db)?;
            ensure!(
                written.lines > 0 || !path.is_file(),
                "nothing was kept, so {} was left as it is",
                path.display()
            );
            atomic::write(path, &written.content)?;
        }
    }
    if let Some(path) = output.filter(|_| session.json) {
        let dropped: Map<String, Value> = selection
            .dropped
            .iter()
            .map(|(reason, runs)| (reason.words().0.to_owned(), json!(names(runs))))
            .collect();
        print_json(
            &json!({"exported": written.lines, "path": path.to_string_lossy(), "kept": names(&selection.kept), "dropped": dropped, "canary_tasks": written.canary_tasks, "unfinished": written.unfinished}),
        )?;
    }
    Ok(session.inputs)
}
