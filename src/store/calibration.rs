//! Models' replies, frozen samples, and the history of known-answer checks.

use super::Store;
use crate::{
    llm::Reply,
    stats::{Rate, sampling::Sample},
    trajectory::TrajectoryId,
};
use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

/// How one rater did on the known answers at one time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub at: Timestamp,
    pub sample: Option<String>,
    pub rater: String,
    pub joint: Rate,
    pub min_accuracy: f64,
    pub passed: bool,
}

impl Store {
    pub fn answer(&self, request: &str) -> Result<Option<Reply>> {
        Ok(self
            .documents("SELECT reply FROM answers WHERE request = ?", [request])?
            .pop())
    }

    pub fn add_answer(
        &mut self,
        request: &str,
        judge: &str,
        id: TrajectoryId,
        reply: &Reply,
    ) -> Result<()> {
        let values = params![
            request,
            judge,
            id.to_string(),
            serde_json::to_string(reply)?,
            Timestamp::now().to_string()
        ];
        self.execute(
            "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?)",
            values,
        )
    }

    /// Oldest first.
    pub fn samples(&self) -> Result<Vec<Sample>> {
        self.documents("SELECT body FROM samples ORDER BY rowid", [])
    }

    pub fn add_sample(&mut self, sample: &Sample) -> Result<()> {
        let values = params![
            sample.name,
            serde_json::to_string(sample)?,
            Timestamp::now().to_string()
        ];
        self.execute("INSERT INTO samples VALUES (?, ?, ?)", values)
    }

    /// Oldest first.
    pub fn checks(&self) -> Result<Vec<Check>> {
        self.documents("SELECT body FROM checks ORDER BY id", [])
    }

    pub fn add_check(&mut self, check: &Check) -> Result<()> {
        self.execute(
            "INSERT INTO checks (body) VALUES (?)",
            [serde_json::to_string(check)?],
        )
    }
}
