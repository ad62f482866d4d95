//! `trajlens report`.

use super::{
    Done, Session,
    args::{Paths, find_sample},
    note,
    output::PageArgs,
};
use crate::{
    export::report::{self, View},
    library::report::{Grouping, Study},
    stats::diagnostics::Pooling,
    store::Store,
};
use anyhow::Result;
use std::sync::Arc;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[arg(long, default_value = "model")]
    by: Grouping,
    /// Average the models' own figures, as the study does, instead of pooling their runs
    #[arg(long)]
    average: bool,
    /// Correct for the judges' errors with this sample [default: the newest that people have labelled]
    #[arg(long, value_name = "NAME")]
    audit_sample: Option<String>,
    #[command(flatten)]
    page: PageArgs,
}

pub fn run(session: &Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    args.page.check(session)?;
    let samples = match &args.audit_sample {
        Some(name) => vec![find_sample(&session.settings.db, name)?],
        None => Store::open(&session.settings.db)?
            .samples()?
            .into_iter()
            .map(Arc::new)
            .collect(),
    };
    let study = Study::gather(&session.library, &session.selected, &samples);
    if let Some(name) = args
        .audit_sample
        .as_ref()
        .filter(|_| study.sample.is_none())
    {
        note(format_args!(
            "warning: nobody has labelled these runs of {name}; review it with `trajlens --in-sample {name}`"
        ));
    }
    let view = View {
        by: args.by,
        pooling: if args.average {
            Pooling::Averaged
        } else {
            Pooling::Pooled
        },
    };
    args.page.deliver(session, |format, width| {
        report::render(&study, view, format, width)
    })?;
    Ok(session.inputs)
}
