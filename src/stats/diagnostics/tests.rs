use super::*;
use proptest::prelude::*;

const ERROR: Meaning = Meaning::Checked(Outcome::ExposesError);
const PASS: Meaning = Meaning::Checked(Outcome::SupportsPass);
const UNRESOLVED: Meaning = Meaning::Checked(Outcome::NoEffectiveResult);

fn run(
    task: usize,
    meaning: Meaning,
    candidate_passed: Option<bool>,
    passed: Option<bool>,
) -> Observation {
    let facts = Some(Facts {
        meaning,
        candidate_passed,
        final_passed: passed,
    });
    Observation {
        task,
        passed,
        facts,
        judged: facts,
        ..Observation::default()
    }
}

fn coin(seed: u64, toss: usize) -> f64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&toss.to_le_bytes(), seed) as f64 / u64::MAX as f64
}

#[test]
fn each_metric_has_the_denominator_of_its_definition() {
    let (right, wrong) = (Some(true), Some(false));
    let runs = [
        run(0, ERROR, wrong, right),
        run(0, ERROR, wrong, wrong),
        run(1, ERROR, right, wrong),
        run(1, PASS, wrong, wrong),
        run(2, PASS, right, right),
        run(2, UNRESOLVED, wrong, right),
        run(3, PASS, None, right),
        run(3, Meaning::Unchecked, wrong, wrong),
        run(4, Meaning::NoCandidate, None, None),
    ];
    let counts = Metric::ALL.map(|metric| {
        let rate = metric.rate(&runs, Pooling::Pooled);
        format!("{} {}/{}", metric.name(), rate.k, rate.n)
    });
    let expected = "pass@1 4/8, pass@2 3/4, pass@3 0/0, pass@5 0/0, pass@10 0/0, oracle 3/4, VTR 7/8, VOR 6/7, EDR 2/4, \
        ESP 2/3, CPR 1/2, VPR 1/2, RSR 1/2, ICA 2/6, W2R 2/6, R2W 1/6, net gain 1/6, final 3/6";
    assert_eq!(counts.join(", "), expected);
    assert_eq!(Metric::PassAt(3).rate(&runs, Pooling::Pooled).value, None);
    assert!((pass_at(2, 2, 5) - 0.7).abs() < 1e-12);
}

#[test]
fn averaging_gives_each_model_one_voice() {
    let mut runs = vec![run(0, PASS, None, Some(true)); 9];
    runs.push(Observation {
        model: 1,
        ..run(1, PASS, None, Some(false))
    });
    let values = [Pooling::Pooled, Pooling::Averaged]
        .map(|pooling| Metric::PassAt(1).rate(&runs, pooling).value);
    assert_eq!(values, [Some(0.9), Some(0.5)]);
}

#[test]
fn the_studys_ten_models_give_its_correlation() {
    let points = [
        (23.65, 26.60),
        (32.70, 46.44),
        (25.35, 38.20),
        (36.11, 47.94),
        (54.95, 56.93),
        (30.62, 45.32),
        (75.46, 78.65),
        (71.21, 77.53),
        (67.90, 77.15),
        (75.68, 78.65),
    ];
    assert_eq!(format!("{:.2}", pearson(&points).unwrap()), "0.98");
    assert_eq!(pearson(&points[..2]), None);
    assert_eq!(pearson(&[(0.1, 1.0), (0.1, 2.0), (0.1, 3.0)]), None);
}

#[test]
fn intervals_cover_the_truth_when_runs_of_a_task_are_alike() {
    let (mut covered, mut covered_by_wilson) = (0, 0);
    for seed in 0..100 {
        let runs: Vec<_> = (0..400)
            .map(|index| run(index / 10, PASS, None, Some(coin(seed, index / 10) < 0.6)))
            .collect();
        let rate = Metric::PassAt(1).rate(&runs, Pooling::Pooled);
        let plain = wilson(rate.value.unwrap(), 400.0);
        covered += u32::from((rate.low..=rate.high).contains(&Some(0.6)));
        covered_by_wilson += u32::from((plain.0..=plain.1).contains(&0.6));
    }
    assert!(
        covered >= 90 && covered_by_wilson < 65,
        "{covered} and {covered_by_wilson}"
    );
}

#[test]
fn the_correction_removes_a_judges_bias() {
    // Six in ten wrong candidates are seen to be wrong, and the judge misses half of those.
    let (mut corrected, mut plain, mut covered) = (0.0, 0.0, 0);
    for seed in 0..40 {
        let observe = |index: usize| {
            let toss = coin(seed, index);
            let by = |bound| {
                run(
                    index / 10,
                    if toss < bound { ERROR } else { PASS },
                    Some(false),
                    Some(false),
                )
            };
            let audited = (coin(seed + 1000, index) < 0.2).then(|| (by(0.6).facts.unwrap(), 5.0));
            Observation { audited, ..by(0.3) }
        };
        let runs: Vec<_> = (0..400).map(observe).collect();
        let rate = Metric::Edr.corrected(&runs, Pooling::Pooled).unwrap();
        corrected += rate.value.unwrap() / 40.0;
        plain += Metric::Edr.rate(&runs, Pooling::Pooled).value.unwrap() / 40.0;
        covered += u32::from((rate.low..=rate.high).contains(&Some(0.6)));
    }
    assert!(
        (corrected - 0.6).abs() < 0.03 && (plain - 0.3).abs() < 0.03 && covered >= 35,
        "{corrected} {plain} {covered}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::testing::seeded() })]
    #[test]
    fn final_accuracy_is_ica_plus_w2r_less_r2w(
        drawn in prop::collection::vec((0..4usize, 0..3usize, 0..5usize, any::<Option<bool>>(), any::<Option<bool>>()), 0..50),
        averaged: bool,
    ) {
        let meanings = [ERROR, PASS, UNRESOLVED, Meaning::Unchecked, Meaning::NoCandidate];
        let observe = |&(task, model, meaning, first, last): &(_, _, usize, _, _)| Observation { model, ..run(task, meanings[meaning], first, last) };
        let runs: Vec<_> = drawn.iter().map(observe).collect();
        let pooling = if averaged { Pooling::Averaged } else { Pooling::Pooled };
        let rates = [Metric::FinalAccuracy, Metric::Ica, Metric::W2r, Metric::R2w, Metric::NetGain].map(|metric| metric.rate(&runs, pooling));
        let [end, ica, w2r, r2w, net] = rates.map(|rate| rate.value.unwrap_or(0.0));
        prop_assert!((end - (ica + w2r - r2w)).abs() < 1e-9 && (net - (w2r - r2w)).abs() < 1e-9);
        prop_assert!(rates.iter().all(|rate| rate.n == rates[0].n && rate.low <= rate.value && rate.value <= rate.high));
    }
}
