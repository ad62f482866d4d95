//! A verifier's raw grades, from which every score is worked out.

use super::{Dossier, Store};
use crate::{
    stats::grade::{Reading, Recipe, Scores},
    trajectory::TrajectoryId,
};
use anyhow::Result;
use rusqlite::{Row, params};
use serde_json::json;
use std::collections::HashMap;

pub(super) const SELECT: &str = "SELECT trajectory_id, through, continuous, discrete FROM scores";
const OF_RECIPE: &str =
    "trajectory_id = ? AND verifier = ? AND version IN (SELECT value FROM json_each(?))";
const READING: &str = "criterion, repeat, showing, grade, shortened";

pub(super) fn add(dossier: &mut Dossier, row: &Row) -> Result<()> {
    let scores = Scores {
        continuous: row.get(2)?,
        discrete: row.get(3)?,
    };
    match row.get_ref(1)?.as_str_or_null()? {
        Some(at) => dossier.curve.extend(at.parse().ok().zip(scores.best())),
        None => dossier.score = scores.best(),
    }
    Ok(())
}

fn reading(row: &Row) -> Result<Reading> {
    Ok(Reading {
        criterion: row.get(0)?,
        repeat: row.get::<_, u32>(1)? as usize,
        showing: serde_json::from_str(row.get_ref(2)?.as_str()?)?,
        grade: serde_json::from_str(row.get_ref(3)?.as_str()?)?,
        shortened: row.get(4)?,
    })
}

impl Store {
    /// Each with its run and the model's reasoning.
    pub fn add_readings(
        &mut self,
        recipe: &Recipe,
        readings: &[(TrajectoryId, Reading, String)],
    ) -> Result<()> {
        self.write(|transaction| {
            let mut insert = transaction.prepare_cached(
                "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            for (
                id,
                Reading {
                    criterion,
                    repeat,
                    showing,
                    grade,
                    shortened,
                },
                reasoning,
            ) in readings
            {
                let Scores {
                    continuous,
                    discrete,
                } = grade.scores(usize::MAX);
                let (showing, grade) = (
                    serde_json::to_string(showing)?,
                    serde_json::to_string(grade)?,
                );
                insert.execute(params![
                    id.to_string(),
                    recipe.verifier,
                    criterion,
                    recipe.versions.get(criterion),
                    *repeat as i64,
                    showing,
                    continuous,
                    discrete,
                    shortened,
                    grade,
                    reasoning
                ])?;
            }
            Ok(())
        })
    }

    pub fn readings(
        &self,
        recipe: &Recipe,
        of: impl IntoIterator<Item = TrajectoryId>,
    ) -> Result<HashMap<TrajectoryId, Vec<Reading>>> {
        self.read(|connection| {
            let mut select =
                connection.prepare(&format!("SELECT {READING} FROM readings WHERE {OF_RECIPE}"))?;
            let mut of_run = |id: TrajectoryId| {
                select
                    .query_and_then(
                        params![
                            id.to_string(),
                            recipe.verifier,
                            json!(recipe.versions).to_string()
                        ],
                        reading,
                    )?
                    .collect::<Result<Vec<_>>>()
            };
            of.into_iter().map(|id| Ok((id, of_run(id)?))).collect()
        })
    }

    pub fn reasoned_readings(
        &self,
        recipe: &Recipe,
        of: TrajectoryId,
    ) -> Result<Vec<(Reading, String)>> {
        self.read(|connection| {
            let mut select = connection.prepare(&format!(
                "SELECT {READING}, reasoning FROM readings WHERE {OF_RECIPE}"
            ))?;
            select
                .query_and_then(
                    params![
                        of.to_string(),
                        recipe.verifier,
                        json!(recipe.versions).to_string()
                    ],
                    |row| Ok((reading(row)?, row.get(5)?)),
                )?
                .collect()
        })
    }

    /// Oldest first.
    pub fn recipes(&self) -> Result<Vec<Recipe>> {
        self.documents("SELECT body FROM recipes ORDER BY id", [])
    }

    pub fn add_recipe(&mut self, recipe: &Recipe) -> Result<()> {
        self.execute(
            "INSERT INTO recipes (body) VALUES (?)",
            [serde_json::to_string(recipe)?],
        )
    }
}
