//! The append-only history of labels and drafts.

use super::{
    Dossier, Store, Subject,
    dossier::{load_one, register},
    verdicts,
};
use crate::{
    label::{Draft, Kind, Line, Record},
    replay::Stop,
    trajectory::TrajectoryId,
};
use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row, Transaction, params};

pub(super) const SELECT: &str = "SELECT trajectory_id, source, action, body FROM standing_entries";

/// One thing that a reviewer did.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Draft(Draft),
    Accept(Record),
}

impl Store {
    pub fn append(&mut self, subject: &Subject, reviewer: &str, entry: &Entry) -> Result<()> {
        self.write(|transaction| match entry {
            Entry::Draft(draft) => insert(transaction, subject, reviewer, "draft", draft),
            Entry::Accept(record) => insert(transaction, subject, reviewer, "accept", record),
        })
    }

    /// Takes back the reviewer's latest standing entry on this run; `false` if there is none.
    pub fn undo(&mut self, id: TrajectoryId, reviewer: &str) -> Result<bool> {
        let undo = "INSERT INTO entries (trajectory_id, source, action, undoes, stored_at)
                    SELECT trajectory_id, source, 'undo', id, ?3 FROM standing_entries
                    WHERE trajectory_id = ?1 AND source = ?2 AND action IN ('draft', 'accept')
                    ORDER BY id DESC LIMIT 1";
        let values = params![id.to_string(), reviewer, Timestamp::now().to_string()];
        self.write(|transaction| Ok(transaction.execute(undo, values)? == 1))
    }

    /// No record withdraws the judge's label: one from an earlier prompt must not vote in its place.
    pub fn set_judge_label(
        &mut self,
        subject: &Subject,
        judge: &str,
        record: Option<&Record>,
    ) -> Result<()> {
        self.write(|transaction| {
            let dossier = load_one(transaction, subject.id)?;
            match (
                record,
                dossier
                    .judges
                    .iter()
                    .find(|current| current.source == judge),
            ) {
                (new, current) if new == current => Ok(()),
                (Some(record), _) => insert(transaction, subject, judge, "import", record),
                (None, _) => insert(transaction, subject, judge, "withdraw", &()),
            }
        })
    }

    /// Stores the lines that are new, all or none, and counts them.
    pub fn import(&mut self, lines: &[(Subject, Line)]) -> Result<usize> {
        self.write(|transaction| {
            let mut imported = 0;
            for (subject, line) in lines {
                let (record, dossier) = (&line.record, load_one(transaction, subject.id)?);
                if !is_stored(transaction, subject.id, &dossier, record)? {
                    insert(transaction, subject, &record.source, "import", record)?;
                    imported += 1;
                }
                if let (Some(at), Some(reward)) = (record.label.boundary(), line.candidate_reward)
                    && (dossier.replay_at(Stop::At(at))).is_none_or(|known| known.reward.is_none())
                {
                    verdicts::insert_imported(transaction, subject.id, at, reward)?;
                }
            }
            Ok(imported)
        })
    }
}

/// An old export must not bring back a label that its author has since revised or undone, so a
/// person's label counts as stored if it is anywhere in the history.
fn is_stored(
    connection: &Connection,
    id: TrajectoryId,
    dossier: &Dossier,
    record: &Record,
) -> Result<bool> {
    if record.kind != Kind::Human || record.created_at.is_none() {
        return Ok(dossier.records().any(|current| current == record));
    }
    let history = "SELECT body FROM entries
                   WHERE trajectory_id = ? AND source = ? AND action IN ('import', 'accept')";
    let mut statement = connection.prepare_cached(history)?;
    let mut rows = statement.query(params![id.to_string(), record.source])?;
    while let Some(row) = rows.next()? {
        if serde_json::from_str::<Record>(row.get_ref(0)?.as_str()?)? == *record {
            return Ok(true);
        }
    }
    Ok(false)
}

fn insert(
    transaction: &Transaction,
    subject: &Subject,
    source: &str,
    action: &str,
    body: &impl serde::Serialize,
) -> Result<()> {
    register(transaction, subject)?;
    let insert = "INSERT INTO entries (trajectory_id, source, action, body, stored_at)
                  VALUES (?, ?, ?, ?, ?)";
    let (body, now) = (serde_json::to_string(body)?, Timestamp::now().to_string());
    let values = params![subject.id.to_string(), source, action, body, now];
    transaction.prepare_cached(insert)?.execute(values)?;
    Ok(())
}

pub(super) fn add(dossier: &mut Dossier, row: &Row) -> Result<()> {
    let text = |column| anyhow::Ok(row.get_ref(column)?.as_str()?);
    let (source, action, body) = (text(1)?, text(2)?, text(3)?);
    if action == "draft" {
        dossier
            .drafts
            .insert(source.to_owned(), serde_json::from_str(body)?);
        return Ok(());
    }
    if action == "withdraw" {
        dossier.earlier.extend(
            dossier
                .judges
                .extract_if(.., |judge| judge.source == source),
        );
        return Ok(());
    }
    let made_here = action == "accept";
    if made_here {
        dossier.drafts.remove(source);
    }
    let record: Record = serde_json::from_str(body)?;
    // Files arrive in any order, so a person's imported label goes by its own date.
    let dated = record
        .created_at
        .filter(|_| record.kind == Kind::Human && !made_here);
    let is_newer = |other: &Record| dated.is_some() && other.created_at > dated;
    if record.kind == Kind::Human
        && record.blind == Some(true)
        && !dossier
            .blind
            .iter()
            .any(|b| b.source == source && is_newer(b))
    {
        dossier.blind.retain(|other| other.source != source);
        let place = dossier.blind.iter().position(is_newer);
        dossier
            .blind
            .insert(place.unwrap_or(dossier.blind.len()), record.clone());
    }
    let records = match record.kind {
        Kind::Human => &mut dossier.people,
        _ if record.votes() => &mut dossier.judges,
        _ => &mut dossier.advisory,
    };
    if records
        .iter()
        .any(|other| other.source == source && is_newer(other))
    {
        return Ok(());
    }
    let replaced = records.extract_if(.., |other| other.source == source);
    dossier
        .earlier
        .extend(replaced.filter(|old| old.votes() && old.rubric != record.rubric));
    let place = records.iter().position(|other| match record.kind {
        Kind::Human => is_newer(other),
        Kind::Judge | Kind::Rules => other.source > record.source,
    });
    records.insert(place.unwrap_or(records.len()), record);
    Ok(())
}
