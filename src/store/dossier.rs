//! What the store holds about each trajectory, as it stands now.

use super::{Store, labels, scores, verdicts};
use crate::{
    label::{Draft, Finding, Line, Record, Verdict},
    replay::{SandboxKind, Stop},
    trajectory::{Address, Reward, TrajectoryId},
};
use anyhow::Result;
use rusqlite::{Connection, Row, Transaction, params};
use std::collections::{BTreeMap, BTreeSet};

pub type Ledger = foldhash::HashMap<TrajectoryId, Dossier>;

/// The run that something is stored about.
#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    pub id: TrajectoryId,
    pub case_id: String,
    pub task_name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dossier {
    pub case_id: String,
    pub task_name: Option<String>,
    /// Each judge's latest label, by name.
    pub judges: Vec<Record>,
    /// Each person's latest accepted label, oldest first.
    pub people: Vec<Record>,
    /// Labels that have no vote: rules', an earlier vote's, and those of judges outside the panel.
    pub advisory: Vec<Record>,
    /// Each person's latest blind label, amended or not; oldest first.
    pub blind: Vec<Record>,
    /// Judges' labels from before their prompts changed.
    pub earlier: Vec<Record>,
    /// The reviewers who have seen this run with nothing hidden, and so cannot label it blind.
    pub unveiled_to: Vec<String>,
    pub drafts: BTreeMap<String, Draft>,
    /// Oldest first.
    pub replays: Vec<Replayed>,
    /// From the models that audited the run.
    pub findings: Vec<Finding>,
    pub tags: BTreeSet<String>,
    /// The verifier's, by the newest recipe.
    pub score: Option<f64>,
    /// Its scores for the run as far as each of these calls.
    pub curve: BTreeMap<Address, f64>,
}

/// A stored verdict. Its full report is fetched by `id`.
#[derive(Debug, Clone, PartialEq)]
pub struct Replayed {
    pub id: i64,
    pub at: Stop,
    /// `None` for a result that came in a label file.
    pub task_digest: Option<String>,
    pub sandbox: Option<SandboxKind>,
    pub verdict: Verdict,
    pub reward: Option<Reward>,
    /// Why it is invalid.
    pub reason: Option<String>,
}

impl Dossier {
    pub const EMPTY: &Dossier = &Dossier {
        case_id: String::new(),
        task_name: None,
        judges: Vec::new(),
        people: Vec::new(),
        advisory: Vec::new(),
        blind: Vec::new(),
        earlier: Vec::new(),
        unveiled_to: Vec::new(),
        drafts: BTreeMap::new(),
        replays: Vec::new(),
        findings: Vec::new(),
        tags: BTreeSet::new(),
        score: None,
        curve: BTreeMap::new(),
    };

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.judges.iter().chain(&self.people).chain(&self.advisory)
    }

    /// Whether importing the line would add nothing.
    pub fn holds(&self, line: &Line) -> bool {
        let replayed = |at| (self.replay_at(Stop::At(at))).is_some_and(|r| r.reward.is_some());
        self.records().any(|record| *record == line.record)
            && (line.candidate_reward.is_none()
                || line.record.label.boundary().is_none_or(replayed))
    }

    /// The newest replay to this point. An invalid one never hides a valid one.
    pub fn replay_at(&self, at: Stop) -> Option<&Replayed> {
        let here = self.replays.iter().filter(|replay| replay.at == at);
        here.max_by_key(|replay| (replay.verdict != Verdict::Invalid, replay.id))
    }
}

impl Store {
    pub fn ledger(&self) -> Result<Ledger> {
        self.read(|connection| load(connection, None))
    }

    pub fn dossier(&self, id: TrajectoryId) -> Result<Dossier> {
        self.read(|connection| load_one(connection, id))
    }
}

pub(super) fn load_one(connection: &Connection, id: TrajectoryId) -> Result<Dossier> {
    Ok(load(connection, Some(id))?.remove(&id).unwrap_or_default())
}

fn load(connection: &Connection, only: Option<TrajectoryId>) -> Result<Ledger> {
    let mut ledger = Ledger::default();
    let mut each = |select: &str, order: &str, add: fn(&mut Dossier, &Row) -> Result<()>| {
        let narrowed = only.map_or("", |_| "WHERE trajectory_id = ?");
        let mut statement = connection.prepare_cached(&format!("{select} {narrowed} {order}"))?;
        let mut rows =
            statement.query(rusqlite::params_from_iter(only.map(|id| id.to_string())))?;
        while let Some(row) = rows.next()? {
            let id = row.get_ref(0)?.as_str()?.parse()?;
            add(ledger.entry(id).or_default(), row)?;
        }
        anyhow::Ok(())
    };
    each(
        "SELECT trajectory_id, case_id, task_name FROM runs",
        "",
        |dossier, row| {
            (dossier.case_id, dossier.task_name) = (row.get(1)?, row.get(2)?);
            Ok(())
        },
    )?;
    each(labels::SELECT, "ORDER BY id", labels::add)?;
    let unveiled = "SELECT * FROM (SELECT trajectory_id, reviewer FROM visits WHERE unveiled
                    UNION ALL SELECT trajectory_id, source FROM entries WHERE action = 'accept')";
    each(unveiled, "", |dossier, row| {
        dossier.unveiled_to.push(row.get(1)?);
        Ok(())
    })?;
    each(verdicts::SELECT, "ORDER BY id", verdicts::add)?;
    each(scores::SELECT, "", scores::add)?;
    each(
        "SELECT trajectory_id, body FROM findings",
        "ORDER BY source",
        |dossier, row| {
            dossier
                .findings
                .extend(serde_json::from_str::<Vec<_>>(row.get_ref(1)?.as_str()?)?);
            Ok(())
        },
    )?;
    each("SELECT trajectory_id, tag FROM tags", "", |dossier, row| {
        dossier.tags.insert(row.get(1)?);
        Ok(())
    })?;
    Ok(ledger)
}

pub(super) fn register(transaction: &Transaction, subject: &Subject) -> Result<()> {
    let upsert = "INSERT INTO runs VALUES (?1, ?2, ?3)
                  ON CONFLICT DO UPDATE SET case_id = ?2, task_name = ?3";
    let values = params![subject.id.to_string(), subject.case_id, subject.task_name];
    transaction.prepare_cached(upsert)?.execute(values)?;
    Ok(())
}
