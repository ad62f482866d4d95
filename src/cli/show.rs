//! `trajlens show`.

use super::{Done, Session, WrongCall, args::Paths, note, print, print_json};
use crate::{
    export::transcript::{self, Format},
    trajectory::Address,
};
use anyhow::Result;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(session: &Session, args: &Args, at: Option<Address>) -> Result<Done> {
    let (mut done, mut documents) = (session.inputs, Vec::new());
    for (position, standing) in session.standings().enumerate() {
        match standing.run.load() {
            Ok(trajectory) if session.json => {
                documents.push(transcript::as_json(standing, &trajectory))
            }
            Ok(trajectory) => {
                let gap = if position == 0 { "" } else { "\n" };
                let text = match at {
                    None => transcript::render(&standing, &trajectory, args.format),
                    Some(at) => transcript::excerpt(&standing, &trajectory, at, args.format)
                        .ok_or_else(|| {
                            WrongCall(format!("{} has no call {at}", standing.run.info.case_id))
                        })?,
                };
                print(gap.to_owned() + &text)?;
            }
            Err(error) => {
                note(format_args!("warning: {error:#}"));
                done = Done::Partly;
            }
        }
    }
    if session.json {
        print_json(&documents)?;
    }
    Ok(done)
}
