//! `trajlens export`.

use super::{
    Done, Session, WrongCall,
    args::Paths,
    count, note, print, print_json,
    training::{self, TrainingArgs},
};
use crate::export::{
    atomic,
    labels::{self, Format, Whose},
    training::Shape,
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
    format: Option<Kind>,
    /// Replace this file, whole or not at all, instead of printing
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    training: TrainingArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Jsonl,
    Csv,
    Markdown,
    /// Training data: chat messages with weights
    Sft,
    /// Training data: TRL's prompts and completions
    Trl,
}

pub fn run(session: &Session, args: &Args) -> Result<Done> {
    if session.json && args.output.is_none() && args.format.is_some_and(|kind| kind != Kind::Jsonl)
    {
        bail!(WrongCall(
            "--json and --format both claim standard output; drop one, or add -o".into()
        ));
    }
    session.refuse_if_blind()?;
    let train = |shape| training::run(session, &args.training, shape, args.output.as_deref());
    let format = match args.format {
        Some(Kind::Sft) => return train(Shape::Weighted),
        Some(Kind::Trl) => return train(Shape::PromptAndCompletion),
        _ if args.training.are_given() => bail!(WrongCall(
            "--method, --match and --include-gated need --format sft or trl".into()
        )),
        Some(Kind::Jsonl) => Format::Jsonl,
        Some(Kind::Csv) => Format::Csv,
        Some(Kind::Markdown) => Format::Markdown,
        None => args
            .output
            .as_deref()
            .map_or(Format::Jsonl, Format::for_file),
    };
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
        None if session.json => print_json(&lines)?,
        None => print(labels::render(&lines, format)?)?,
        Some(path) => {
            let content = labels::render(&lines, format)?;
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
