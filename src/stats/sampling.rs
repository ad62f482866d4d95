//! Audit samples: seeded, with known inclusion probabilities, and split into dev and holdout by task.

use crate::trajectory::TrajectoryId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Dev,
    Holdout,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub size: usize,
    pub seed: u64,
    /// The same number from each stratum, rather than in proportion to their sizes.
    pub equal: bool,
    pub holdout_share: f64,
}

#[derive(Debug, Clone)]
pub struct Unit {
    pub id: TrajectoryId,
    pub case_id: String,
    pub task: String,
    pub stratum: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub trajectory_id: TrajectoryId,
    pub case_id: String,
    pub stratum: String,
    pub probability: f64,
    pub split: Split,
}

/// This is also the stored form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub name: String,
    #[serde(flatten)]
    pub design: Design,
    pub population: usize,
    /// In random order, so that a review that stops early has still covered a random part.
    pub members: Vec<Member>,
}

impl Sample {
    /// The draw goes by hashes of the ids, so it does not depend on the order of the files.
    pub fn draw(name: &str, design: Design, population: Vec<Unit>) -> Result<Sample, String> {
        let rank = |purpose: &str, key: &dyn ToString| {
            xxh3_64_with_seed(
                format!("{purpose}{}", key.to_string()).as_bytes(),
                design.seed,
            )
        };
        let distinct: BTreeMap<TrajectoryId, Unit> =
            population.into_iter().map(|unit| (unit.id, unit)).collect();
        let mut strata: BTreeMap<&str, Vec<&Unit>> = BTreeMap::new();
        distinct
            .values()
            .for_each(|unit| strata.entry(&unit.stratum).or_default().push(unit));
        if design.size < strata.len() {
            return Err(format!(
                "{0} strata need a size of at least {0}",
                strata.len()
            ));
        }
        let sizes: Vec<usize> = strata.values().map(Vec::len).collect();
        let mut drawn = Vec::new();
        for (units, quota) in strata.values_mut().zip(allocate(&sizes, design)) {
            units.sort_by_cached_key(|unit| rank("draw", &unit.id));
            drawn.extend(
                units[..quota]
                    .iter()
                    .map(|unit| (*unit, quota as f64 / units.len() as f64)),
            );
        }
        let mut tasks = Vec::from_iter(
            drawn
                .iter()
                .map(|(unit, _)| &unit.task)
                .collect::<BTreeSet<_>>(),
        );
        tasks.sort_by_cached_key(|task| rank("split", task));
        tasks.truncate((tasks.len() as f64 * design.holdout_share).round() as usize);
        drawn.sort_by_cached_key(|(unit, _)| rank("order", &unit.id));
        let member = |(unit, probability): (&Unit, f64)| Member {
            trajectory_id: unit.id,
            case_id: unit.case_id.clone(),
            stratum: unit.stratum.clone(),
            probability,
            split: if tasks.contains(&&unit.task) {
                Split::Holdout
            } else {
                Split::Dev
            },
        };
        Ok(Sample {
            name: name.to_owned(),
            design,
            population: distinct.len(),
            members: drawn.into_iter().map(member).collect(),
        })
    }

    /// The inverse of each labelled member's probability, raised to stand in for the unlabelled
    /// members of its stratum.
    pub fn weights(&self, is_labelled: impl Fn(&Member) -> bool) -> BTreeMap<TrajectoryId, f64> {
        let mut counts: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
        for member in &self.members {
            let (drawn, labelled) = counts.entry(&member.stratum).or_default();
            (*drawn, *labelled) = (*drawn + 1.0, *labelled + f64::from(is_labelled(member)));
        }
        let weight = |member: &Member| {
            let (drawn, labelled) = counts[&*member.stratum];
            (member.trajectory_id, drawn / labelled / member.probability)
        };
        self.members
            .iter()
            .filter(|member| is_labelled(member))
            .map(weight)
            .collect()
    }
}

/// Every stratum gets one, so that every run can be drawn; each further place goes to the stratum
/// that is furthest behind its due.
fn allocate(sizes: &[usize], design: Design) -> Vec<usize> {
    let mut quotas = vec![1; sizes.len()];
    for _ in sizes.len()..design.size.min(sizes.iter().sum()) {
        let claim = |i: usize| {
            (if design.equal { 1.0 } else { sizes[i] as f64 }) / (quotas[i] as f64 + 0.5)
        };
        let open = (0..sizes.len()).filter(|&i| quotas[i] < sizes[i]);
        let Some(next) = open.max_by(|&a, &b| claim(a).total_cmp(&claim(b))) else {
            break;
        };
        quotas[next] += 1;
    }
    quotas
}
