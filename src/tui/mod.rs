//! The full-screen interface.
//!
//! Input and finished work become messages; `app` changes its state and returns effects; `runtime`
//! performs them; `view` draws the state and does nothing else.

mod actions;
mod app;
mod figures;
mod keys;
mod layout;
mod message;
mod runtime;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod transcript;
mod view;

pub use runtime::run;
use theme::Theme;

/// How the interface looks and which keys it takes, or what is wrong with the user's choices.
pub fn preferences(
    theme: Option<&str>,
    ascii: bool,
    config: &crate::config::Config,
) -> anyhow::Result<(Theme, keys::Keymap)> {
    let mut theme = theme::chosen(theme, config)?;
    theme.ascii = ascii || config.ascii;
    Ok((theme, keys::Keymap::new(config)?))
}
