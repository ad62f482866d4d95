//! Agreement beyond chance, and whether one rater is really better than another.

use std::collections::BTreeMap;

/// Cohen's kappa over weighted pairs. Undefined when either rater always says the same.
pub fn kappa<T: Ord>(pairs: &[(T, T, f64)]) -> Option<f64> {
    let (mut first, mut second) = (BTreeMap::new(), BTreeMap::new());
    let (mut total, mut agreed) = (0.0, 0.0);
    for (a, b, weight) in pairs {
        *first.entry(a).or_insert(0.0) += weight;
        *second.entry(b).or_insert(0.0) += weight;
        (total, agreed) = (total + weight, agreed + weight * f64::from(a == b));
    }
    let by_chance: f64 = first
        .iter()
        .map(|(class, share)| share * second.get(class).unwrap_or(&0.0) / total)
        .sum();
    (first.len() > 1 && second.len() > 1).then(|| (agreed - by_chance) / (total - by_chance))
}

/// Krippendorff's alpha for nominal data. Each unit lists the answers given on it, so missing ones
/// are simply absent. Undefined when only one answer is ever given.
pub fn alpha<T: Ord>(units: &[Vec<T>]) -> Option<f64> {
    let (mut totals, mut observed) = (BTreeMap::new(), 0.0);
    for unit in units.iter().filter(|unit| unit.len() > 1) {
        for answer in unit {
            *totals.entry(answer).or_insert(0.0) += 1.0;
            observed += unit.iter().filter(|other| *other != answer).count() as f64
                / (unit.len() - 1) as f64;
        }
    }
    let all: f64 = totals.values().sum();
    let expected = totals
        .values()
        .map(|count| count * (all - count))
        .sum::<f64>()
        / (all - 1.0);
    (totals.len() > 1).then(|| 1.0 - observed / expected)
}

/// The exact two-sided McNemar test, from the runs that only one of two raters got right.
pub fn mcnemar(fixed: usize, broken: usize) -> f64 {
    let n = (fixed + broken) as f64;
    // In logarithms, since 2 to the power of -n is 0 for large n.
    let (mut log_term, mut tail) = (-n * std::f64::consts::LN_2, 0.0);
    for k in 0..=fixed.min(broken) {
        tail += log_term.exp();
        log_term += ((n - k as f64) / (k + 1) as f64).ln();
    }
    (2.0 * tail).min(1.0)
}
