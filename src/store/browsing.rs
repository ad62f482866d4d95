//! What helps to find runs again: tags, saved filters and audit findings.

use super::Store;
use crate::{label::Finding, trajectory::TrajectoryId};
use anyhow::Result;
use rusqlite::params;
use std::collections::BTreeMap;

/// A bookmark is this tag.
pub const BOOKMARK: &str = "bookmark";
/// A run with this tag stays out of training data.
pub const EXCLUDE: &str = "exclude";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Retag {
    pub add: Vec<String>,
    pub remove: Vec<String>,
}

impl Store {
    pub fn retag(&mut self, ids: &[TrajectoryId], change: &Retag) -> Result<()> {
        self.write(|transaction| {
            let statements = [
                ("INSERT OR IGNORE INTO tags VALUES (?, ?)", &change.add),
                (
                    "DELETE FROM tags WHERE trajectory_id = ? AND tag = ?",
                    &change.remove,
                ),
            ];
            for (statement, tags) in statements {
                for (id, tag) in ids
                    .iter()
                    .flat_map(|id| tags.iter().map(move |tag| (id, tag)))
                {
                    transaction
                        .prepare_cached(statement)?
                        .execute(params![id.to_string(), tag])?;
                }
            }
            Ok(())
        })
    }

    pub fn filters(&self) -> Result<BTreeMap<String, String>> {
        self.read(|connection| {
            let mut statement = connection.prepare("SELECT name, query FROM filters")?;
            let rows = statement.query_map([], |row| row.try_into())?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// An empty query removes the filter.
    pub fn save_filter(&mut self, name: &str, query: &str) -> Result<()> {
        match query {
            "" => self.execute("DELETE FROM filters WHERE name = ?", [name]),
            _ => self.execute(
                "INSERT OR REPLACE INTO filters VALUES (?, ?)",
                [name, query],
            ),
        }
    }

    pub fn set_findings(
        &mut self,
        id: TrajectoryId,
        source: &str,
        findings: &[Finding],
    ) -> Result<()> {
        let values = params![id.to_string(), source, serde_json::to_string(findings)?];
        self.execute("INSERT OR REPLACE INTO findings VALUES (?, ?, ?)", values)
    }
}
