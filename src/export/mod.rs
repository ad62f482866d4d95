//! Writers. Text from trajectories stays inert in everything that they produce.

pub mod atomic;
pub mod json;
pub mod labels;
pub mod markdown;
pub mod rows;
pub mod scorecard;
pub mod transcript;
