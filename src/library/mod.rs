//! What is open: the runs found on disk, joined with the labels and verdicts in the store.

pub mod asking;
pub mod auditing;
pub mod batch;
mod brief;
pub mod filter;
pub mod import;
pub mod index;
pub mod judging;
pub mod link;
mod open;
pub mod replaying;
pub mod report;
mod run;
pub mod samples;
pub mod scorecard;
pub mod scoring;
pub mod search;
pub mod sort;
mod standing;
pub mod teaching;
pub mod training;
mod trust;

pub mod verification;

pub use open::{Settings, open, settle};
pub use run::Run;
pub use standing::{LabelSource, Progress, Standing, Tally};
pub use trust::Trust;

use crate::{
    label::Panel,
    store::{Dossier, Ledger},
    trajectory::TrajectoryId,
};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
    sync::Arc,
};

/// A run's place in the library. It stays the same while runs are added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunKey(usize);

#[derive(Debug, Default)]
pub struct Library {
    runs: Vec<Arc<Run>>,
    briefs: brief::Briefs,
    /// By the hash of the source's path, and the part.
    places: HashMap<(u64, usize), RunKey>,
    /// Runs whose files have gone. They keep their keys, since one may be on screen.
    gone: HashSet<RunKey>,
    ledger: Ledger,
    /// For a run whose steps changed, the id under which its old labels are kept.
    former_ids: HashMap<RunKey, TrajectoryId>,
    pub panel: Panel,
    pub reviewer: String,
    /// The least reward that counts as a pass.
    pub pass_at: f64,
    /// In blind review, each run without what would give its result away.
    veiled: Option<Vec<Run>>,
    /// When only a sample is open, each member's place in it.
    sample_order: Option<HashMap<TrajectoryId, usize>>,
    /// The only judges who vote, if the user has named them.
    chosen_judges: BTreeSet<String>,
    /// The judges set up in the config, who may have no labels yet.
    runnable_judges: BTreeSet<String>,
}

impl Library {
    pub fn new(settings: &Settings) -> Self {
        Library {
            reviewer: settings.reviewer.clone(),
            pass_at: settings.pass_at.unwrap_or(1.0),
            runnable_judges: settings.panel.keys().cloned().collect(),
            veiled: settings.blind.then(Vec::new),
            sample_order: (settings.sample.as_ref()).map(|sample| {
                sample
                    .members
                    .iter()
                    .map(|m| m.trajectory_id)
                    .zip(0..)
                    .collect()
            }),
            chosen_judges: settings.judges.iter().cloned().collect(),
            panel: Panel {
                tie_breaker: settings.tie_breaker.clone(),
                ..Panel::default()
            },
            ..Library::default()
        }
    }

    pub fn apply(&mut self, updates: Vec<index::Update>) {
        for update in updates {
            let beyond =
                (update.runs.len()..).map_while(|part| self.places.get(&(update.source, part)));
            self.gone.extend(beyond);
            for run in update.runs {
                let new = RunKey(self.runs.len());
                match *self.places.entry((update.source, run.part)).or_insert(new) {
                    key if key == new => {
                        self.veiled
                            .iter_mut()
                            .for_each(|veiled| veiled.push(run.veiled()));
                        self.briefs.set(key, &run);
                        self.runs.push(run);
                    }
                    key => {
                        self.gone.remove(&key);
                        self.replace(key, run);
                    }
                }
            }
        }
    }

    pub fn replace(&mut self, key: RunKey, run: Arc<Run>) {
        self.veiled
            .iter_mut()
            .for_each(|veiled| veiled[key.0] = run.veiled());
        self.briefs.set(key, &run);
        let old = std::mem::replace(&mut self.runs[key.0], run).id;
        let was_labelled = self
            .ledger
            .get(&old)
            .is_some_and(|dossier| dossier.records().next().is_some());
        if was_labelled && old != self.run(key).id {
            self.former_ids.insert(key, old);
        }
    }

    /// Joins the runs with the store. The panel is every judge with a label on an open run, and
    /// every judge whose file was just imported.
    pub fn set_ledger(&mut self, ledger: Ledger, imported_judges: BTreeSet<String>) {
        self.ledger = ledger;
        self.ledger
            .values_mut()
            .for_each(|dossier| limit_panel(dossier, &self.chosen_judges));
        let open: HashSet<TrajectoryId> = self.runs.iter().map(|run| run.id).collect();
        let (mut judges, mut orphans) = (imported_judges, HashMap::new());
        for (id, dossier) in &self.ledger {
            if open.contains(id) {
                judges.extend(dossier.judges.iter().map(|judge| judge.source.clone()));
            } else if dossier.records().next().is_some() {
                orphans.insert((&dossier.case_id, &dossier.task_name), *id);
            }
        }
        let former_id = |(key, run): (RunKey, &Arc<Run>)| {
            Some((
                key,
                *orphans.get(&(&run.info.case_id, &run.info.task_name))?,
            ))
        };
        self.former_ids = (0..)
            .map(RunKey)
            .zip(&self.runs)
            .filter_map(former_id)
            .collect();
        if !judges.is_disjoint(&self.runnable_judges) {
            judges.extend(self.runnable_judges.iter().cloned());
        }
        self.panel.judges = if self.chosen_judges.is_empty() {
            judges
        } else {
            self.chosen_judges.clone()
        };
    }

    /// Takes a run's labels and drafts, and keeps its verdicts.
    pub fn set_labels(&mut self, id: TrajectoryId, mut dossier: Dossier) {
        limit_panel(&mut dossier, &self.chosen_judges);
        (self.panel.judges).extend(dossier.judges.iter().map(|judge| judge.source.clone()));
        let known = self.ledger.entry(id).or_default();
        let replays = std::mem::take(&mut known.replays);
        *known = Dossier { replays, ..dossier };
    }

    /// Takes what a worker found, and keeps people's labels, which may have changed since it read them.
    pub fn set_findings(&mut self, id: TrajectoryId, found: Dossier) {
        let known = self.ledger.remove(&id).unwrap_or_default();
        self.set_labels(
            id,
            Dossier {
                people: known.people,
                blind: known.blind,
                unveiled_to: known.unveiled_to,
                drafts: known.drafts,
                tags: known.tags,
                replays: Vec::new(),
                ..found
            },
        );
        self.ledger.entry(id).or_default().replays = found.replays;
    }

    pub fn keys(&self) -> impl Iterator<Item = RunKey> {
        (0..self.runs.len())
            .map(RunKey)
            .filter(|key| !self.gone.contains(key))
    }

    pub fn count(&self) -> usize {
        self.runs.len() - self.gone.len()
    }

    pub fn run(&self, key: RunKey) -> &Arc<Run> {
        &self.runs[key.0]
    }

    /// Everything on screen or in print comes through here, which is what keeps blind review blind.
    pub fn standing(&self, key: RunKey) -> Standing<'_> {
        let run = self.run(key);
        let dossier = self.ledger.get(&run.id).unwrap_or(Dossier::EMPTY);
        let standing = Standing {
            run,
            dossier,
            stale: self
                .former_ids
                .get(&key)
                .filter(|id| **id != run.id)
                .and_then(|id| self.ledger.get(id)),
            hidden: false,
            own: dossier,
            panel: &self.panel,
            reviewer: &self.reviewer,
            pass_at: self.pass_at,
        };
        match self
            .veiled
            .as_ref()
            .filter(|_| standing.my_label().is_none())
        {
            Some(veiled) => Standing {
                run: &veiled[key.0],
                dossier: Dossier::EMPTY,
                stale: None,
                hidden: true,
                ..standing
            },
            None => standing,
        }
    }

    /// The runs that pass the filter, in the order given.
    pub fn select(&self, filter: &filter::Filter, order: sort::Order) -> Vec<RunKey> {
        let mut keys: Vec<RunKey> = self.keys().collect();
        keys.retain(|&key| filter.matches(&self.standing(key)));
        // A continuation shows where its student's boundary was put.
        if self.veiled.is_some() && keys.iter().any(|&key| self.run(key).hand_over.is_some()) {
            let hidden: HashSet<_> = self
                .keys()
                .filter(|&key| self.standing(key).hidden)
                .map(|key| self.run(key).id)
                .collect();
            keys.retain(|&key| {
                self.run(key)
                    .hand_over
                    .as_ref()
                    .is_none_or(|hand_over| !hidden.contains(&hand_over.student_trajectory_id))
            });
        }
        if let Some(places) = &self.sample_order {
            keys.retain(|&key| places.contains_key(&self.run(key).id));
            keys.sort_by_key(|&key| places[&self.run(key).id]);
        }
        order.sort(self, &mut keys);
        keys
    }

    /// Every tag on an open run.
    pub fn tags(&self) -> BTreeSet<&str> {
        self.keys()
            .flat_map(|key| &self.standing(key).dossier.tags)
            .map(String::as_str)
            .collect()
    }

    /// What is wrong with the panel as the user set it up.
    pub fn panel_fault(&self) -> Option<String> {
        let has_labels = |name: &&String| {
            self.runnable_judges.contains(*name)
                || self
                    .ledger
                    .values()
                    .flat_map(|d| &d.judges)
                    .any(|j| j.source == **name)
        };
        let silent = self.chosen_judges.iter().find(|name| !has_labels(name));
        let silent =
            silent.map(|name| format!("--judges: the store has no label by a judge named {name}"));
        silent.or_else(|| self.panel.fault())
    }

    /// Whether an open run is read from this file.
    pub fn reads(&self, file: &Path) -> bool {
        file.canonicalize().is_ok_and(|file| {
            let mut above = self
                .runs
                .iter()
                .filter(|run| file.starts_with(&run.source.path));
            above.any(|run| run.source.dependencies().contains(&file))
        })
    }

    /// How many people's labels the store holds for runs that are not open.
    pub fn human_labels_elsewhere(&self) -> usize {
        let open: HashSet<TrajectoryId> = self.runs.iter().map(|run| run.id).collect();
        let elsewhere = self.ledger.iter().filter(|(id, _)| !open.contains(id));
        elsewhere.map(|(_, dossier)| dossier.people.len()).sum()
    }
}

fn limit_panel(dossier: &mut Dossier, chosen: &BTreeSet<String>) {
    let outside =
        |judge: &mut crate::label::Record| !chosen.is_empty() && !chosen.contains(&judge.source);
    dossier
        .advisory
        .extend(dossier.judges.extract_if(.., outside));
}
