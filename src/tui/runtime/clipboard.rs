//! Copying: to the desktop's clipboard where there is one, else through the terminal.

use crate::trajectory::text;
use anyhow::{Result, ensure};
use crossterm::{clipboard::CopyToClipboard, execute};

/// Terminals drop longer OSC 52 sequences without a word.
const MOST_THROUGH_TERMINAL: usize = 500_000;

/// Kept for the program's life, because on X11 the text lasts only as long as its owner.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    /// Says what was done.
    pub fn copy(&mut self, raw: &str) -> Result<String> {
        // The text may be pasted into a terminal, so it is made inert like any other output.
        let text = text::literal(raw.trim_end_matches('\n'));
        let amount = match text.lines().count() {
            1 => "1 line".to_owned(),
            lines => format!("{lines} lines"),
        };
        // Over SSH the desktop's clipboard would be that of the wrong machine.
        if self.0.is_none() && std::env::var_os("SSH_CONNECTION").is_none() {
            self.0 = arboard::Clipboard::new().ok();
        }
        if (self.0.as_mut()).is_some_and(|desktop| desktop.set_text(&*text).is_ok()) {
            return Ok(format!("Copied {amount}"));
        }
        ensure!(
            text.len() <= MOST_THROUGH_TERMINAL,
            "That is too long to copy through the terminal; `trajlens show` prints it"
        );
        execute!(
            std::io::stdout(),
            CopyToClipboard::to_clipboard_from(&*text)
        )?;
        Ok(format!("Sent {amount} to the terminal's clipboard"))
    }
}
