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
pub use theme::Theme;
