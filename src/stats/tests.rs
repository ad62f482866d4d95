use super::{
    agreement::{alpha, kappa, mcnemar},
    sampling::{Design, Sample, Split, Unit},
    *,
};
use crate::trajectory::TrajectoryId;
use serde_json::Value;
use std::collections::BTreeSet;

fn cases<T: serde::de::DeserializeOwned>(name: &str) -> Vec<T> {
    let fixtures: Value =
        serde_json::from_str(include_str!("../../tests/fixtures/statistics.json")).unwrap();
    let cases: Vec<T> = serde_json::from_value(fixtures[name].clone()).unwrap();
    assert!(cases.len() >= 5);
    cases
}

#[track_caller]
fn assert_close(ours: Option<f64>, theirs: f64) {
    assert!(
        ours.is_some_and(|ours| (ours - theirs).abs() <= 1e-9 * theirs.abs().max(1e-3)),
        "{ours:?} is not {theirs}"
    );
}

fn counted(k: usize, n: usize) -> Rate {
    Rate::weighted((0..n).map(|i| (i < k, 1.0)))
}

#[test]
fn the_statistics_match_the_reference_libraries() {
    for (k, n, low, high) in cases::<(usize, usize, f64, f64)>("wilson") {
        assert_close(counted(k, n).low, low);
        assert_close(counted(k, n).high, high);
    }
    for (pairs, expected) in cases::<(Vec<(u8, u8, f64)>, f64)>("kappa") {
        assert_close(kappa(&pairs), expected);
    }
    for (units, expected) in cases::<(Vec<Vec<u8>>, f64)>("alpha") {
        assert_close(alpha(&units), expected);
    }
    for (fixed, broken, expected) in cases::<(usize, usize, f64)>("mcnemar") {
        assert_close(Some(mcnemar(fixed, broken)), expected);
    }
}

#[test]
fn what_cannot_be_computed_is_undefined() {
    assert_eq!(counted(0, 0).value, None);
    assert_eq!(kappa(&[(1, 1, 1.0), (0, 1, 1.0)]), None);
    assert_eq!(alpha(&[vec![1, 1], vec![1, 1, 1], vec![0]]), None);
}

#[test]
fn the_labels_needed_do_narrow_the_interval_that_far() {
    let n = 20 + counted(17, 20).labels_needed(0.05);
    let half_width =
        |n: usize| (rate::wilson(0.85, n as f64).1 - rate::wilson(0.85, n as f64).0) / 2.0;
    assert!(half_width(n) <= 0.05 && half_width(n - 1) > 0.05);
}

/// A fifth of the runs are disputed. The judge is right on half of those and on 95% of the rest.
fn population() -> (Vec<Unit>, impl Fn(TrajectoryId) -> bool) {
    let unit = |i: u128| Unit {
        id: TrajectoryId(i),
        case_id: String::new(),
        task: (i % 37).to_string(),
        stratum: (i < 100).to_string(),
    };
    ((0..500).map(unit).collect(), |TrajectoryId(i)| {
        if i < 100 { i % 2 == 0 } else { i % 20 != 0 }
    })
}

#[test]
fn weighting_undoes_a_sample_heavy_with_disagreements() {
    const TRUE_ACCURACY: f64 = 0.86;
    const DRAWS: u64 = 300;
    let (units, is_right) = population();
    let (mut weighted, mut plain, mut covered) = (0.0, 0.0, 0);
    for seed in 0..DRAWS {
        let sample = Sample::draw(
            "s",
            Design {
                size: 80,
                seed,
                equal: true,
                holdout_share: 0.5,
            },
            units.clone(),
        )
        .unwrap();
        // The review stops after three quarters.
        let labelled: BTreeSet<_> = sample.members[..60]
            .iter()
            .map(|member| member.trajectory_id)
            .collect();
        let weights = sample.weights(|member| labelled.contains(&member.trajectory_id));
        let rate = Rate::weighted(weights.iter().map(|(&id, &weight)| (is_right(id), weight)));
        weighted += rate.value.unwrap() / DRAWS as f64;
        plain += rate.k as f64 / rate.n as f64 / DRAWS as f64;
        covered += u64::from((rate.low..=rate.high).contains(&Some(TRUE_ACCURACY)));
    }
    assert!((weighted - TRUE_ACCURACY).abs() < 0.007, "{weighted}");
    assert!(plain < 0.75, "{plain}");
    assert!(covered >= DRAWS * 95 / 100, "{covered}");
}

#[test]
fn a_draw_is_repeatable_proportional_and_splits_no_task() {
    let (mut units, _) = population();
    let design = Design {
        size: 50,
        seed: 1,
        equal: false,
        holdout_share: 0.3,
    };
    let sample = Sample::draw("s", design, units.clone()).unwrap();
    units.reverse();
    assert_eq!(Sample::draw("s", design, units).unwrap(), sample);
    assert!(
        sample
            .members
            .iter()
            .all(|member| member.probability == 0.1)
    );
    let tasks = |split| {
        sample
            .members
            .iter()
            .filter(|m| m.split == split)
            .map(|m| m.trajectory_id.0 % 37)
            .collect::<BTreeSet<_>>()
    };
    assert!(
        !tasks(Split::Holdout).is_empty() && tasks(Split::Dev).is_disjoint(&tasks(Split::Holdout))
    );
}
