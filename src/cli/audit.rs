//! `trajlens audit`.

use super::{Done, Session, args::Paths};
use anyhow::Result;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
}

pub fn run(session: Session, _: &Args) -> Result<Done> {
    Ok(session.inputs)
}
