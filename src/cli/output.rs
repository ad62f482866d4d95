//! The flags that say where a page of figures goes, and in what form.

use super::{Session, WrongCall, note, print};
use crate::export::{self, atomic, sheet::Format};
use anyhow::{Result, bail};
use std::{io::IsTerminal, path::PathBuf};

const PRINTED_WIDTH: usize = 120;

#[derive(Debug, clap::Args)]
pub struct PageArgs {
    /// [default: by the output's extension, else text]
    #[arg(long)]
    format: Option<Format>,
    /// Replace this file, whole or not at all, instead of printing
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl PageArgs {
    /// Refuses before any work is paid for.
    pub fn check(&self, session: &Session) -> Result<()> {
        match &self.output {
            None if session.json && self.format.is_some_and(|format| format != Format::Json) => {
                bail!(WrongCall(
                    "--json and --format both claim standard output; drop one, or add -o".into()
                ))
            }
            None => Ok(()),
            Some(path) => export::refuse_inputs(path, &session.library, &session.settings.db),
        }
    }

    /// `render` is given the width for text.
    pub fn deliver(
        &self,
        session: &Session,
        render: impl Fn(Format, usize) -> Result<Vec<u8>>,
    ) -> Result<()> {
        if let Some(path) = &self.output {
            atomic::write(
                path,
                &render(self.format.unwrap_or(Format::for_file(path)), PRINTED_WIDTH)?,
            )?;
            note(format_args!("wrote {}", path.display()));
        }
        if session.json {
            print(render(Format::Json, PRINTED_WIDTH)?)?;
        } else if self.output.is_none() {
            let terminal = crossterm::terminal::size()
                .ok()
                .filter(|size| size.0 > 0 && std::io::stdout().is_terminal());
            let format = self.format.unwrap_or(Format::Text);
            let page = render(format, terminal.map_or(PRINTED_WIDTH, |size| size.0.into()))?;
            match session.ascii && format == Format::Text {
                true => print(
                    String::from_utf8_lossy(&page)
                        .chars()
                        .map(export::ascii::stand_in)
                        .collect::<String>(),
                )?,
                false => print(page)?,
            }
        }
        Ok(())
    }
}
