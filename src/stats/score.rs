//! One rater against people's labels.

use super::{Rate, agreement};
use crate::label::{Label, Meaning, Outcome};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Debug, Clone)]
pub struct Pair<'a> {
    pub human: &'a Label,
    pub rater: &'a Label,
    pub weight: f64,
    /// How many calls after the person's boundary the rater's is, where both give one.
    pub distance: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Score {
    /// All three meaning fields at once.
    pub joint: Rate,
    /// The three fields counted one by one.
    pub field_mean: Rate,
    /// The same call, or no candidate on both sides.
    pub boundary_exact: Rate,
    pub boundary_within_one: Rate,
    /// The call and its type.
    pub boundary_with_type: Rate,
    pub boundary_mean_distance: Option<f64>,
    pub boundary_distances: BTreeMap<i64, usize>,
    pub fields: BTreeMap<&'static str, FieldScore>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FieldScore {
    pub accuracy: Rate,
    /// What always giving people's commonest answer would score.
    pub majority_baseline: Rate,
    pub kappa: Option<f64>,
    /// By the person's answer.
    pub recall: BTreeMap<&'static str, Rate>,
    /// Counts by the person's answer, then by the rater's.
    pub confusion: BTreeMap<&'static str, BTreeMap<&'static str, usize>>,
}

type ValueOf = fn(Meaning) -> &'static str;

const FIELDS: [(&str, ValueOf); 3] = [
    ("candidate_formed", |meaning| {
        if meaning == Meaning::NoCandidate {
            "false"
        } else {
            "true"
        }
    }),
    ("verification_triggered", |meaning| {
        if matches!(meaning, Meaning::Checked(_)) {
            "true"
        } else {
            "false"
        }
    }),
    ("verification_outcome", |meaning| match meaning {
        Meaning::Checked(Outcome::ExposesError) => "exposes_error",
        Meaning::Checked(Outcome::SupportsPass) => "supports_pass",
        Meaning::Checked(Outcome::NoEffectiveResult) => "no_effective_result",
        Meaning::Unchecked | Meaning::NoCandidate => "null",
    }),
];

impl Score {
    pub fn of(pairs: &[Pair]) -> Score {
        let rate = |holds: &dyn Fn(&Pair) -> bool| {
            Rate::weighted(pairs.iter().map(|pair| (holds(pair), pair.weight)))
        };
        let exact = |pair: &Pair| pair.human.boundary() == pair.rater.boundary();
        let agrees = |pair: &Pair, value: ValueOf| {
            value(pair.human.meaning()) == value(pair.rater.meaning())
        };
        let placed = || {
            pairs
                .iter()
                .filter_map(|pair| Some((pair.distance?, pair.weight)))
        };
        let mut boundary_distances = BTreeMap::new();
        placed().for_each(|(distance, _)| *boundary_distances.entry(distance).or_default() += 1);
        let placed_weight: f64 = placed().map(|(_, weight)| weight).sum();
        Score {
            joint: rate(&|pair| pair.human.meaning() == pair.rater.meaning()),
            field_mean: Rate::weighted(
                pairs
                    .iter()
                    .flat_map(|pair| FIELDS.map(|(_, value)| (agrees(pair, value), pair.weight))),
            ),
            boundary_exact: rate(&exact),
            boundary_within_one: rate(&|pair| {
                exact(pair) || pair.distance.is_some_and(|calls| calls.abs() <= 1)
            }),
            boundary_with_type: rate(&|pair| {
                pair.human.typed_boundary() == pair.rater.typed_boundary()
            }),
            boundary_mean_distance: (placed_weight > 0.0)
                .then(|| placed().map(|(d, w)| d as f64 * w).sum::<f64>() / placed_weight),
            boundary_distances,
            fields: FIELDS
                .into_iter()
                .map(|(name, value)| (name, FieldScore::of(pairs, value)))
                .collect(),
        }
    }
}

impl FieldScore {
    fn of(pairs: &[Pair], value: ValueOf) -> FieldScore {
        let answers: Vec<_> = pairs
            .iter()
            .map(|p| (value(p.human.meaning()), value(p.rater.meaning()), p.weight))
            .collect();
        let mut confusion: BTreeMap<_, BTreeMap<_, usize>> = BTreeMap::new();
        for &(human, rater, _) in &answers {
            *confusion
                .entry(human)
                .or_default()
                .entry(rater)
                .or_default() += 1;
        }
        let always = |class: &&str| {
            Rate::weighted(
                answers
                    .iter()
                    .map(|(human, _, weight)| (human == class, *weight)),
            )
        };
        let recall = |class: &&'static str| {
            let truly = answers.iter().filter(|(human, ..)| human == class);
            (
                *class,
                Rate::weighted(truly.map(|(_, rater, weight)| (rater == class, *weight))),
            )
        };
        let best = confusion
            .keys()
            .map(always)
            .max_by(|a, b| a.value.unwrap_or(0.0).total_cmp(&b.value.unwrap_or(0.0)));
        FieldScore {
            accuracy: Rate::weighted(
                answers
                    .iter()
                    .map(|(human, rater, weight)| (human == rater, *weight)),
            ),
            majority_baseline: best.unwrap_or_default(),
            kappa: agreement::kappa(&answers),
            recall: confusion.keys().map(recall).collect(),
            confusion,
        }
    }
}
