//! The results of replays.

use super::{Dossier, Replayed, Store, Subject, dossier::register};
use crate::{
    label::Verdict,
    replay::{Report, SandboxKind, Stop},
    trajectory::{Address, Reward, TrajectoryId},
};
use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Row, Transaction, params};

pub(super) const SELECT: &str =
    "SELECT trajectory_id, id, at, task_digest, verdict, reward, sandbox,
    CASE verdict WHEN 'invalid' THEN report ->> 'reason' END FROM verdicts";
const INSERT: &str = "INSERT INTO verdicts
    (trajectory_id, at, task_digest, sandbox, verdict, reward, stored_at, report)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)";

impl Store {
    pub fn add_verdict(
        &mut self,
        subject: &Subject,
        at: Stop,
        task_digest: &str,
        report: &Report,
    ) -> Result<()> {
        self.write(|transaction| {
            register(transaction, subject)?;
            let values = params![
                subject.id.to_string(),
                at.to_string(),
                task_digest,
                report.sandbox.to_string(),
                report.verdict.to_string(),
                report.reward.map(Reward::value),
                Timestamp::now().to_string(),
                serde_json::to_string(report)?,
            ];
            transaction.execute(INSERT, values)?;
            Ok(())
        })
    }

    /// Oldest first; of one run, or of any.
    pub fn valid_reports(
        &self,
        of: Option<TrajectoryId>,
        at: Stop,
        task_digest: &str,
        sandbox: SandboxKind,
    ) -> Result<Vec<Report>> {
        self.read(|connection| {
            let run = of.map_or("?1 IS NULL", |_| "trajectory_id = ?1");
            let select = format!(
                "SELECT report FROM verdicts WHERE {run} AND at = ?2 AND task_digest = ?3
                 AND sandbox = ?4 AND verdict != 'invalid' ORDER BY id"
            );
            let values = params![
                of.map(|id| id.to_string()),
                at.to_string(),
                task_digest,
                sandbox.to_string()
            ];
            let mut statement = connection.prepare(&select)?;
            let reports = statement.query_map(values, |row| row.get::<_, String>(0))?;
            reports
                .map(|json| Ok(serde_json::from_str(&json?)?))
                .collect()
        })
    }

    /// `None` for a result that came in a label file.
    pub fn report(&self, replayed: &Replayed) -> Result<Option<Report>> {
        self.read(|connection| {
            let select = "SELECT report FROM verdicts WHERE id = ?";
            let json: Option<String> =
                connection.query_row(select, [replayed.id], |row| row.get(0))?;
            Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
        })
    }
}

pub(super) fn insert_imported(
    transaction: &Transaction,
    id: TrajectoryId,
    at: Address,
    reward: Reward,
) -> Result<()> {
    let unknown: Option<&str> = None;
    let values = params![
        id.to_string(),
        at.to_string(),
        unknown,
        unknown,
        Verdict::of(reward).to_string(),
        reward.value(),
        Timestamp::now().to_string(),
        unknown,
    ];
    transaction.prepare_cached(INSERT)?.execute(values)?;
    Ok(())
}

pub(super) fn add(dossier: &mut Dossier, row: &Row) -> Result<()> {
    dossier.replays.push(Replayed {
        id: row.get(1)?,
        at: row.get_ref(2)?.as_str()?.parse()?,
        task_digest: row.get(3)?,
        sandbox: serde_json::from_value(row.get::<_, Option<String>>(6)?.into())?,
        verdict: serde_json::from_value(row.get_ref(4)?.as_str()?.into())?,
        reward: row.get::<_, Option<f64>>(5)?.and_then(Reward::new),
        reason: row.get(7)?,
    });
    Ok(())
}
