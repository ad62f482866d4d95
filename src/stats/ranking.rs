//! How well scores rank the runs of a task: pairwise accuracy, and best-of-N.

use super::{Rate, bootstrap::Ratio};
use serde::Serialize;
use std::cmp::Ordering;

/// Means of the same letters can differ in their last bits.
const SAME: f64 = 1e-12;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Pairwise {
    /// A tie is a miss.
    pub accuracy: Rate,
    pub ties: Rate,
}

/// Each over tasks, so that they can be compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct BestOfN {
    pub pass_at_1: Rate,
    pub picked: Rate,
    pub oracle: Rate,
}

pub fn compare(a: f64, b: f64) -> Ordering {
    if (a - b).abs() <= SAME {
        Ordering::Equal
    } else {
        a.total_cmp(&b)
    }
}

/// Takes each pair's task, and how its passing run's score compares with its failing run's.
pub fn pairwise(pairs: impl IntoIterator<Item = (usize, Ordering)>) -> Pairwise {
    let (mut accuracy, mut ties) = (Ratio::default(), Ratio::default());
    for (task, order) in pairs {
        accuracy.add(task, 0, order.is_gt().into(), 1.0);
        ties.add(task, 0, order.is_eq().into(), 1.0);
    }
    Pairwise {
        accuracy: accuracy.rate(),
        ties: ties.rate(),
    }
}

/// The positions that share the top score. A run without a score is last.
pub fn leaders(scores: impl Iterator<Item = Option<f64>> + Clone) -> Vec<usize> {
    let top = scores.clone().flatten().reduce(f64::max);
    let leads = |score: Option<f64>| {
        top.is_none_or(|top| score.is_some_and(|score| compare(score, top).is_eq()))
    };
    scores
        .enumerate()
        .filter(|&(_, score)| leads(score))
        .map(|(position, _)| position)
        .collect()
}

/// Takes each task's runs, as scores and whether they passed. A tie at the top counts as a pick at random.
pub fn best_of_n(tasks: &[Vec<(Option<f64>, bool)>]) -> BestOfN {
    let mut ratios: [Ratio; 3] = Default::default();
    for (task, runs) in tasks.iter().enumerate() {
        let passing = |among: Vec<usize>| {
            among.iter().filter(|&&run| runs[run].1).count() as f64 / among.len() as f64
        };
        let any = passing((0..runs.len()).collect());
        let shares = [
            any,
            passing(leaders(runs.iter().map(|run| run.0))),
            any.ceil(),
        ];
        ratios
            .iter_mut()
            .zip(shares)
            .for_each(|(ratio, share)| ratio.add(task, 0, share, 1.0));
    }
    let [pass_at_1, picked, oracle] = ratios.map(|ratio| ratio.rate());
    BestOfN {
        pass_at_1,
        picked,
        oracle,
    }
}
