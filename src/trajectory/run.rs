//! What is known about a run besides its steps.

use super::{Address, Reward};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{fmt, num::ParseIntError, str::FromStr};

/// A hash of the steps as recorded. It survives moving, renaming and re-indenting the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrajectoryId(pub u128);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    /// The trial's name, by which label files refer to the run.
    pub case_id: String,
    pub task_name: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub reward: Option<Reward>,
    pub exception: Option<String>,
    /// A file that should hold the steps is broken.
    pub unreadable: bool,
    /// It is broken only in that it ends early, as it does while it is being written.
    pub cut_short: bool,
}

/// Where a run passes from a student's recording to a teacher. This is also its form in ATIF.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HandOver {
    pub student_case_id: String,
    pub student_trajectory_id: TrajectoryId,
    /// The student's last call, as the student's own run numbers it.
    pub at: Address,
    pub teacher: String,
    /// The command that had to pass before "done" was accepted.
    pub gate: Option<String>,
}

impl fmt::Display for TrajectoryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for TrajectoryId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

impl Serialize for TrajectoryId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_u128(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for TrajectoryId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let text = String::deserialize(deserializer)?;
            text.parse().map_err(serde::de::Error::custom)
        } else {
            u128::deserialize(deserializer).map(Self)
        }
    }
}
