//! Pure functions from labels and verdicts to figures.

mod class;

pub use class::{Class, Facts};
