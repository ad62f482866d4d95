//! Which runs a reviewer opened and when, so that work resumes where it stopped.

use super::Store;
use crate::trajectory::TrajectoryId;
use anyhow::Result;
use rusqlite::params;

impl Store {
    pub fn record_visit(
        &mut self,
        reviewer: &str,
        id: TrajectoryId,
        when: jiff::Timestamp,
        unveiled: bool,
    ) -> Result<()> {
        self.write(|transaction| {
            let values = params![reviewer, id.to_string(), when.as_microsecond(), unveiled];
            let upsert = "INSERT INTO visits VALUES (?1, ?2, ?3, ?4)
                          ON CONFLICT DO UPDATE SET microsecond = ?3, unveiled = unveiled OR ?4";
            transaction.execute(upsert, values)?;
            Ok(())
        })
    }

    /// The latest first.
    pub fn visits(&self, reviewer: &str) -> Result<Vec<TrajectoryId>> {
        self.read(|connection| {
            let select =
                "SELECT trajectory_id FROM visits WHERE reviewer = ? ORDER BY microsecond DESC";
            let mut statement = connection.prepare(select)?;
            let ids = statement.query_map([reviewer], |row| row.get::<_, String>(0))?;
            ids.map(|id| Ok(id?.parse()?)).collect()
        })
    }
}
