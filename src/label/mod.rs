//! The label of a trajectory, and what replay says about its candidate.

mod verdict;

pub use verdict::Verdict;
