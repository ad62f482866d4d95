//! Review, label and replay what AI agents did in a terminal.

mod formats;
mod label;
#[cfg(test)]
mod testing;
mod trajectory;
