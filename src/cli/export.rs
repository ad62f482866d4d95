//! `trajlens export`.

use super::{Done, Session, WrongCall, args::Paths, count, note, print, print_json};
use crate::export::{
    atomic,
    labels::{self, Format, Whose},
};
use anyhow::{Result, bail};
use std::{collections::BTreeSet, path::PathBuf};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// human (every accepted label), effective (one label a run), or a judge's or reviewer's name
    #[arg(long, value_name = "SOURCE", default_value = "human")]
    source: Whose,
    /// [default: by the output's extension, else jsonl]
    #[arg(long)]
    format: Option<Format>,
    /// Replace this file, whole or not at all, instead of printing
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(session: &Session, args: &Args) -> Result<Done> {
    let library = &session.library;
    if let Whose::Named(name) = &args.source {
        let records = library
            .keys()
            .flat_map(|key| library.standing(key).dossier.records());
        let mut known = BTreeSet::from(["human", "effective", "rules"]);
        known.extend(records.map(|record| record.source.as_str()));
        if !known.contains(name.as_str()) {
            let known = Vec::from_iter(known).join(", ");
            bail!(WrongCall(format!(
                "{name} has labelled none of these runs; --source takes {known}"
            )));
        }
    }
    let lines = labels::collect(library, session.selected.iter().copied(), &args.source);
    match &args.output {
        None if session.json && args.format.is_some_and(|format| format != Format::Jsonl) => {
            bail!(WrongCall(
                "--json and --format both claim standard output; drop one, or add -o".into()
            ))
        }
        None if session.json => print_json(&lines)?,
        None => print(labels::render(
            &lines,
            args.format.unwrap_or(Format::Jsonl),
        )?)?,
        Some(path) => {
            let content = labels::render(&lines, args.format.unwrap_or(Format::for_file(path)))?;
            labels::check_target(path, &lines, library, &session.settings.db)?;
            atomic::write(path, &content)?;
            note(format_args!(
                "wrote {} to {}",
                count(lines.len(), "label"),
                path.display()
            ));
            if session.json {
                print_json(
                    &serde_json::json!({"exported": lines.len(), "path": path.to_string_lossy()}),
                )?;
            }
        }
    }
    if args.source == Whose::Human {
        labels::unaccepted(library, session.selected.iter().copied())
            .into_iter()
            .for_each(note);
        match library.human_labels_elsewhere() {
            0 if lines.is_empty() => note(
                "nobody has accepted a label on these runs yet; `--source effective` exports the judges' vote",
            ),
            0 => {}
            n => note(format_args!(
                "left out: {} on runs that are not under these paths",
                count(n, "accepted label")
            )),
        }
    }
    Ok(session.inputs)
}
