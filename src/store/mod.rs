//! The SQLite file that holds labels and verdicts: the only place with SQL.
//!
//! Every write is committed and synced before it returns. The rollback journal is used because
//! write-ahead logging is unsafe on the network file systems where many home folders are.

mod browsing;
mod calibration;
mod dossier;
mod labels;
mod scores;
mod verdicts;
mod visits;

pub use browsing::{BOOKMARK, EXCLUDE, Retag};
pub use calibration::Check;
pub use dossier::{Dossier, Ledger, Replayed, Subject};
pub use labels::Entry;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, Params, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use serde::de::DeserializeOwned;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// Append only: users' stores have run the earlier ones.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("schema/1.sql")),
    M::up(include_str!("schema/2.sql")),
    M::up(include_str!("schema/3.sql")),
];
const APPLICATION_ID: i64 = 0x7472_6a6c;
const WAIT_FOR_OTHER_WRITERS: Duration = Duration::from_secs(20);

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    pub fn open(path: &Path) -> Result<Store> {
        let connect = || {
            if let Some(folder) = path.parent() {
                std::fs::create_dir_all(folder)
                    .context("its folder cannot be made; choose another with --db")?;
            }
            // SQLite takes a file of one byte for an empty one.
            ensure!(
                path.metadata().map_or(true, |file| file.len() != 1)
                    || std::fs::read(path)? == b"S",
                "it is not a database; choose another file with --db"
            );
            let mut connection = Connection::open(path)?;
            connection.busy_timeout(WAIT_FOR_OTHER_WRITERS)?;
            connection.pragma_update(None, "synchronous", "EXTRA")?;
            migrate(&mut connection)?;
            Ok(connection)
        };
        Ok(Store {
            connection: connect().map_err(|error| explain(path, error))?,
            path: path.to_owned(),
        })
    }

    /// Says so if nothing can be saved.
    pub fn read_only(&self) -> Option<String> {
        let message = || {
            format!(
                "the store {} is read-only, so nothing can be saved; make it writable, or choose another with --db",
                self.path.display()
            )
        };
        self.connection
            .is_readonly(rusqlite::MAIN_DB)
            .unwrap_or(false)
            .then(message)
    }

    /// Checks every page of the file, and that it can be written.
    pub fn examine(&mut self) -> Result<()> {
        self.write(|transaction| {
            let report: String =
                transaction.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            ensure!(
                report == "ok",
                "it is damaged ({report}); restore a backup, or choose another file with --db"
            );
            Ok(transaction.pragma_update(None, "application_id", APPLICATION_ID)?)
        })
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let snapshot = || query(&*self.connection.unchecked_transaction()?);
        snapshot().map_err(|error| explain(&self.path, error))
    }

    fn documents<T: DeserializeOwned>(&self, select: &str, values: impl Params) -> Result<Vec<T>> {
        self.read(|connection| {
            let mut statement = connection.prepare_cached(select)?;
            let rows = statement.query_map(values, |row| row.get::<_, String>(0))?;
            rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
        })
    }

    fn execute(&mut self, change: &str, values: impl Params) -> Result<()> {
        self.write(|transaction| Ok(transaction.execute(change, values).map(drop)?))
    }

    fn write<T>(&mut self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let connection = &mut self.connection;
        let commit = || {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = change(&transaction)?;
            transaction.commit()?;
            Ok(result)
        };
        commit().map_err(|error| explain(&self.path, error))
    }
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let state = |connection: &Connection| {
        let query = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
                     FROM pragma_user_version, pragma_application_id";
        connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row))
    };
    let latest = MIGRATIONS.len() as i64;
    let (version, application, tables) = state(connection)?;
    ensure!(
        application == APPLICATION_ID || tables == 0,
        "this database belongs to another program; choose another file with --db"
    );
    ensure!(
        version <= latest,
        "a newer trajlens wrote it (schema {version}; this one knows {latest}); upgrade trajlens"
    );
    if version == latest {
        return Ok(());
    }
    // Two processes may both find the store new: the loser's work has then been done for it.
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    let migrated = Migrations::from_slice(MIGRATIONS).to_latest(connection);
    connection.set_transaction_behavior(TransactionBehavior::Deferred);
    match migrated {
        Err(_) if state(connection)?.0 == latest => Ok(()),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
        other => Ok(other?),
    }
}

fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let sqlite = error.downcast_ref::<rusqlite::Error>();
    let cure = match sqlite.and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; free some disk space and try again"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "; make the file and its folder writable, or choose another with --db"
        }
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "; it was left as it is: restore a backup, or choose another file with --db"
        }
        Some(ErrorCode::DatabaseBusy) => "; another process holds it, so try again",
        _ => "",
    };
    let cause = sqlite.map_or_else(|| format!("{error:#}"), ToString::to_string);
    anyhow!("the store {}: {cause}{cure}", path.display())
}

#[cfg(test)]
mod tests;
