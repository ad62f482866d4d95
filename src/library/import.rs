//! Matches the rows of label files to open runs and stores them. No row vanishes without a word.

use super::Run;
use crate::{
    label::{self, Kind, Line},
    store::{Store, Subject},
    trajectory::TrajectoryId,
};
use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Imported {
    pub imported: usize,
    pub unchanged: usize,
    pub unmatched: usize,
    pub rejected: usize,
    pub problems: Vec<Problem>,
    /// Everyone who judged in the files, on open runs or not.
    #[serde(skip)]
    pub judges: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub kind: ProblemKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Unmatched,
    Rejected,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

struct Placed<'a> {
    file: &'a Path,
    line_number: usize,
    line: Line,
}

impl Imported {
    fn report(&mut self, kind: ProblemKind, file: &Path, line: Option<usize>, message: String) {
        match kind {
            ProblemKind::Unmatched => self.unmatched += 1,
            ProblemKind::Rejected => self.rejected += 1,
        }
        let file = file.display().to_string();
        self.problems.push(Problem {
            file,
            line,
            kind,
            message,
        });
    }

    fn reject(&mut self, row: &Placed, message: String) {
        self.report(
            ProblemKind::Rejected,
            row.file,
            Some(row.line_number),
            message,
        );
    }
}

pub fn import(
    store: &mut Store,
    runs: &[Arc<Run>],
    found: &[PathBuf],
    named: &[PathBuf],
) -> Result<Imported> {
    let mut outcome = Imported::default();
    let files = label_files(found, named, &mut outcome);
    if files.is_empty() {
        return Ok(outcome);
    }
    let names = Names::new(runs);
    let mut by_run: BTreeMap<TrajectoryId, (&Run, Vec<Placed>)> = BTreeMap::new();
    for row in read_rows(&files, &mut outcome) {
        match names.find(&row.line) {
            Ok(run) => by_run
                .entry(run.id)
                .or_insert((run, Vec::new()))
                .1
                .push(row),
            Err((kind, message)) => outcome.report(kind, row.file, Some(row.line_number), message),
        }
    }
    let ledger = store.ledger()?;
    let mut changed = Vec::new();
    for (id, (run, rows)) in by_run {
        let mut rows = without_repeats(rows, &mut outcome);
        let before = rows.len();
        // What is already stored was checked then, so an unchanged file costs no trajectory reads.
        rows.retain(|row| {
            !ledger
                .get(&id)
                .is_some_and(|dossier| dossier.holds(&row.line))
        });
        outcome.unchanged += before - rows.len();
        changed.extend((!rows.is_empty()).then_some((run, rows)));
    }
    let checked: Vec<_> = (changed.into_par_iter())
        .flat_map_iter(|(run, rows)| check(run, rows))
        .collect();
    let mut lines = Vec::new();
    for (subject, row, fault) in checked {
        match fault {
            Some(fault) => outcome.reject(&row, fault),
            None => lines.push((subject, row.line)),
        }
    }
    if !lines.is_empty() {
        outcome.imported = store.import(&lines)?;
        outcome.unchanged += lines.len() - outcome.imported;
    }
    outcome.problems.sort();
    Ok(outcome)
}

fn label_files(found: &[PathBuf], named: &[PathBuf], outcome: &mut Imported) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in named {
        let Ok(entries) = path.read_dir() else {
            files.push(path.clone());
            continue;
        };
        let is_labels = |path: &PathBuf| {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            ["jsonl", "json", "csv", "tsv"]
                .iter()
                .any(|known| extension == *known)
        };
        let mut inside: Vec<PathBuf> = entries
            .flatten()
            .map(|e| e.path())
            .filter(is_labels)
            .collect();
        // Beside files that are named as labels, the others are something else.
        let is_marked = |path: &PathBuf| {
            path.with_extension("")
                .extension()
                .is_some_and(|e| e == "labels")
        };
        if inside.iter().any(is_marked) {
            inside.retain(is_marked);
        }
        if inside.is_empty() {
            let message = "no .jsonl, .json or .csv file in this folder".to_owned();
            outcome.report(ProblemKind::Rejected, path, None, message);
        }
        inside.sort();
        files.extend(inside);
    }
    files.extend_from_slice(found);
    let mut seen = BTreeSet::new();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    files
}

fn read_rows<'a>(files: &'a [PathBuf], outcome: &mut Imported) -> Vec<Placed<'a>> {
    let mut placed = Vec::new();
    for file in files {
        let rows = label::file::read(file).unwrap_or_else(|error| {
            outcome.report(ProblemKind::Rejected, file, None, format!("{error:#}"));
            Vec::new()
        });
        for label::file::Row {
            line_number,
            content,
        } in rows
        {
            match content {
                Ok(line) => placed.push(Placed {
                    file,
                    line_number,
                    line,
                }),
                Err(fault) => outcome.report(ProblemKind::Rejected, file, Some(line_number), fault),
            }
        }
    }
    let judged = placed
        .iter()
        .map(|row| &row.line.record)
        .filter(|r| r.votes());
    outcome
        .judges
        .extend(judged.map(|record| record.source.clone()));
    placed
}

/// Of one source's labels for one run, the last stands. Only a person's dated revisions may differ.
fn without_repeats<'a>(rows: Vec<Placed<'a>>, outcome: &mut Imported) -> Vec<Placed<'a>> {
    let mut kept: Vec<Placed> = Vec::new();
    for row in rows.into_iter().rev() {
        let record = &row.line.record;
        let rival = kept.iter().find(|later| {
            let later = &later.line.record;
            (&later.source, later.kind) == (&record.source, record.kind)
                && (record.kind != Kind::Human || later.created_at == record.created_at)
        });
        match rival {
            None => kept.push(row),
            Some(later) if later.line.record == *record => outcome.unchanged += 1,
            Some(later) => {
                let (source, file) = (&record.source, later.file.display());
                let message = format!(
                    "{source} labels this run again at {file}:{}, which stands; delete one of the two",
                    later.line_number
                );
                outcome.reject(&row, message);
            }
        }
    }
    kept.reverse();
    kept
}

fn check<'a>(run: &Run, rows: Vec<Placed<'a>>) -> Vec<(Subject, Placed<'a>, Option<String>)> {
    let trajectory = run.load();
    let fault = |line: &Line| match &trajectory {
        Ok(trajectory) => line.record.label.fits(trajectory).err(),
        Err(error) => Some(format!("{error:#}")),
    };
    let checked = rows.into_iter().map(|row| (fault(&row.line), row));
    checked
        .map(|(fault, row)| (run.subject(), row, fault))
        .collect()
}

struct Names<'a> {
    by_id: HashMap<TrajectoryId, &'a Run>,
    by_case: HashMap<&'a str, Vec<&'a Run>>,
}

impl<'a> Names<'a> {
    fn new(runs: &'a [Arc<Run>]) -> Self {
        let mut by_case: HashMap<_, Vec<&Run>> = HashMap::new();
        for run in runs {
            by_case
                .entry(run.info.case_id.trim())
                .or_default()
                .push(run);
        }
        let by_id = runs.iter().map(|run| (run.id, &**run)).collect();
        Names { by_id, by_case }
    }

    fn find(&self, line: &Line) -> Result<&'a Run, (ProblemKind, String)> {
        if let Some(run) = line.trajectory_id.and_then(|id| self.by_id.get(&id)) {
            return Ok(run);
        }
        let case = &line.case_id;
        let mut named = self.by_case.get(case.as_str()).cloned().unwrap_or_default();
        if named.iter().any(|run| run.info.task_name == line.task_name) {
            named.retain(|run| run.info.task_name == line.task_name);
        }
        let Some(first) = named.first() else {
            let message =
                format!("no open run is named {case}; correct case_id, or open its folder too");
            return Err((ProblemKind::Unmatched, message));
        };
        if line.trajectory_id.is_some() {
            let message = format!(
                "stale: {case} had other steps when it was labelled; remove trajectory_id to import it anyway"
            );
            return Err((ProblemKind::Unmatched, message));
        }
        match named.iter().find(|run| run.id != first.id) {
            None => Ok(first),
            Some(other) => {
                let (one, two) = (first.source.path.display(), other.source.path.display());
                let message = format!(
                    "{case} is ambiguous: it names both {one} and {two}; add trajectory_id, or open only one"
                );
                Err((ProblemKind::Rejected, message))
            }
        }
    }
}
