//! Pure functions from labels and verdicts to figures.

pub mod agreement;
pub mod bootstrap;
mod class;
pub mod diagnostics;
pub mod grade;
pub mod ranking;
mod rate;
pub mod sampling;
pub mod score;
#[cfg(test)]
mod tests;

pub use class::{Class, Facts};
pub use rate::Rate;
