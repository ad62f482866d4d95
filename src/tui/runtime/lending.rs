//! What runs while another program has the terminal.

use crate::{
    formats::file,
    signals,
    trajectory::text,
    tui::message::{Borrower, Message},
};
use anyhow::{Context, Result, ensure};
use std::{io::Write, process::Command};
use tempfile::NamedTempFile;

/// Gives the message that the loan ends in, if any.
pub fn run(borrower: &Borrower) -> Result<Option<Message>> {
    match borrower {
        Borrower::Shell(held) => {
            writeln!(
                std::io::stdout(),
                "A shell in the replayed state. `exit` discards it and returns to the review."
            )?;
            held.shell()?;
        }
        Borrower::Suspension => signals::suspend()?,
        Borrower::Pager(text) => {
            let pager = program(&["PAGER"], "$(command -v less || echo more)");
            wait_for(&format!("{{ {pager}\n}} < \"$1\""), &holding(text)?)
                .with_context(|| format!("The pager failed; check $PAGER ({pager})"))?;
        }
        Borrower::Editor(key, note) => {
            let (editor, draft) = (program(&["VISUAL", "EDITOR"], "vi"), holding(note)?);
            wait_for(&format!("{editor} \"$1\""), &draft).with_context(|| {
                format!("The editor failed, so the note is as it was; check $EDITOR ({editor})")
            })?;
            let note = file::read_text(draft.path())?.replace("\r\n", "\n");
            return Ok(Some(Message::Noted(
                *key,
                text::literal(note.trim()).into_owned(),
            )));
        }
    }
    Ok(None)
}

/// It may carry arguments, as in `code --wait`, so a shell reads it.
fn program(variables: &[&str], fallback: &str) -> String {
    variables
        .iter()
        .flat_map(std::env::var)
        .find(|value| !value.trim().is_empty())
        .unwrap_or(fallback.to_owned())
}

fn holding(text: &str) -> Result<NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix("trajlens-")
        .suffix(".txt")
        .tempfile()?;
    file.write_all(text::literal(text).as_bytes())?;
    Ok(file)
}

fn wait_for(script: &str, file: &NamedTempFile) -> Result<()> {
    // The trap keeps the shell waiting when Ctrl-C is meant for the program.
    let script = format!("trap : INT QUIT\n{script}");
    let status = signals::leaving_keys_to_child(|| {
        Command::new("sh")
            .args(["-c", &script, "sh"])
            .arg(file.path())
            .status()
    })?;
    ensure!(status.success(), "{status}");
    Ok(())
}
