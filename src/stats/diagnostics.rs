//! The study's metrics. `docs/metrics.md` defines them.

use super::{
    Facts, Rate,
    bootstrap::{Ratio, mean},
    rate::wilson,
};
use crate::label::{Meaning, Outcome};
use std::collections::BTreeMap;

/// One run. Tasks and models are numbered from 0.
#[derive(Debug, Clone, Copy, Default)]
pub struct Observation {
    pub task: usize,
    pub model: usize,
    pub passed: Option<bool>,
    /// By the effective label.
    pub facts: Option<Facts>,
    /// By the label that it would have if no person had looked at it.
    pub judged: Option<Facts>,
    /// By a person's label, with the run's weight in the audit sample.
    pub audited: Option<(Facts, f64)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pooling {
    #[default]
    Pooled,
    /// The mean of the models' own figures, as in the study.
    Averaged,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    PassAt(usize),
    Oracle,
    Vtr,
    Vor,
    Edr,
    Esp,
    Cpr,
    Vpr,
    Rsr,
    Ica,
    W2r,
    R2w,
    NetGain,
    /// Over the same runs as ICA, where pass@1 is over all.
    FinalAccuracy,
}

impl Pooling {
    pub fn name(self) -> &'static str {
        ["pooled", "averaged over models"][self as usize]
    }

    fn stratum(self, run: &Observation) -> usize {
        if self == Pooling::Pooled {
            0
        } else {
            run.model
        }
    }
}

impl Metric {
    pub const ALL: [Metric; 18] = {
        use Metric::*;
        [
            PassAt(1),
            PassAt(2),
            PassAt(3),
            PassAt(5),
            PassAt(10),
            Oracle,
            Vtr,
            Vor,
            Edr,
            Esp,
            Cpr,
            Vpr,
            Rsr,
            Ica,
            W2r,
            R2w,
            NetGain,
            FinalAccuracy,
        ]
    };

    /// Its name in JSON and CSV.
    pub fn key(self) -> String {
        match self {
            Metric::PassAt(k) => format!("pass_at_{k}"),
            Metric::Oracle => "oracle".into(),
            Metric::NetGain => "net_gain".into(),
            Metric::FinalAccuracy => "final_accuracy".into(),
            initials => format!("{initials:?}").to_uppercase(),
        }
    }

    pub fn name(self) -> String {
        self.key()
            .replace("_at_", "@")
            .replace("_accuracy", "")
            .replace('_', " ")
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Metric::PassAt(1) => "runs that pass",
            Metric::PassAt(_) => "tasks solved in that many tries",
            Metric::Oracle => "tasks that any run solves",
            Metric::Vtr => "candidates that were checked",
            Metric::Vor => "checks that gave a result",
            Metric::Edr => "wrong candidates seen to be wrong",
            Metric::Esp => "error signals that were true",
            Metric::Cpr => "right candidates seen to pass",
            Metric::Vpr => "pass signals that were true",
            Metric::Rsr => "errors seen, then repaired",
            Metric::Ica => "first candidates that are right",
            Metric::W2r => "wrong at first, right at the end",
            Metric::R2w => "right at first, wrong at the end",
            Metric::NetGain => "W2R less R2W",
            Metric::FinalAccuracy => "right at the end, of ICA's runs",
        }
    }

    pub fn needs_labels(self) -> bool {
        self >= Metric::Vtr
    }

    pub fn needs_replays(self) -> bool {
        self >= Metric::Edr
    }

    /// What the run adds to the numerator, or `None` if it is not in the denominator.
    fn term(self, facts: &Facts) -> Option<i8> {
        let outcome = match (self, facts.meaning) {
            (_, Meaning::NoCandidate) => return None,
            (Metric::Vtr, meaning) => return Some(i8::from(meaning != Meaning::Unchecked)),
            (_, Meaning::Unchecked) => return None,
            (Metric::Vor, Meaning::Checked(outcome)) => {
                return Some(i8::from(outcome != Outcome::NoEffectiveResult));
            }
            (_, Meaning::Checked(outcome)) => outcome,
        };
        let (error, no_error) = (
            outcome == Outcome::ExposesError,
            outcome == Outcome::SupportsPass,
        );
        let (right, end) = (facts.candidate_passed?, facts.final_passed);
        let holds = match self {
            Metric::Edr => (!right).then_some(error),
            Metric::Esp => error.then_some(!right),
            Metric::Cpr => right.then_some(no_error),
            Metric::Vpr => no_error.then_some(right),
            Metric::Rsr => end.filter(|_| !right && error),
            // Without a final reward the run is left out of all five, so that they add up.
            Metric::Ica => end.map(|_| right),
            Metric::W2r => end.map(|end| !right && end),
            Metric::R2w => end.map(|end| right && !end),
            Metric::FinalAccuracy => end,
            Metric::NetGain => return Some(i8::from(end?) - i8::from(right)),
            Metric::PassAt(_) | Metric::Oracle | Metric::Vtr | Metric::Vor => None,
        };
        holds.map(i8::from)
    }

    /// Whether the run is behind the numerator, or `None` if it is not behind the denominator.
    pub fn counts(self, run: &Observation) -> Option<bool> {
        if self.needs_labels() {
            Some(self.term(run.facts.as_ref()?)? != 0)
        } else {
            run.passed
        }
    }

    fn ratio(self) -> Ratio {
        let mut ratio = Ratio::default();
        ratio.signed = self == Metric::NetGain;
        ratio
    }

    pub fn rate(self, runs: &[Observation], pooling: Pooling) -> Rate {
        let mut ratio = self.ratio();
        let mut tries: BTreeMap<(usize, usize), (usize, usize)> = BTreeMap::new();
        for run in runs {
            let stratum = pooling.stratum(run);
            if self.needs_labels() {
                let term = run.facts.and_then(|facts| self.term(&facts));
                term.into_iter()
                    .for_each(|term| ratio.add(run.task, stratum, term.into(), 1.0));
            } else if let Some(passed) = run.passed {
                let (passes, all) = tries.entry((run.task, stratum)).or_default();
                (*passes, *all) = (*passes + usize::from(passed), *all + 1);
            }
        }
        for ((task, stratum), (passes, all)) in tries {
            match self {
                Metric::PassAt(1) => ratio.add(task, stratum, passes as f64, all as f64),
                Metric::PassAt(k) if k > all => {}
                Metric::PassAt(k) => ratio.add(task, stratum, pass_at(k, passes, all), 1.0),
                _ => ratio.add(task, stratum, f64::from(passes > 0), 1.0),
            }
        }
        ratio.rate()
    }

    /// The prediction-powered estimate: the judges' sums over all runs, plus the weighted differences
    /// between people and judges over the sample, for the numerator and the denominator apart.
    /// `k` and `n` are estimates too. `None` if no audited run bears on the metric.
    pub fn corrected(self, runs: &[Observation], pooling: Pooling) -> Option<Rate> {
        let parts = |facts: &Facts| self.term(facts).map_or([0.0; 2], |term| [term.into(), 1.0]);
        // A boundary that was never replayed would look like a run that left the denominator.
        let awaits_replay = |facts: &Facts| {
            self.needs_replays()
                && matches!(facts.meaning, Meaning::Checked(_))
                && facts.candidate_passed.is_none()
        };
        let audit = |run: &Observation| {
            let (judged, (human, weight)) = (run.judged?, run.audited?);
            (!awaits_replay(&judged) && !awaits_replay(&human))
                .then(|| (parts(&judged), parts(&human), weight))
        };
        let counted = || {
            runs.iter()
                .filter(|run| run.judged.is_some_and(|facts| !awaits_replay(&facts)))
        };
        let total_weight: f64 = counted().filter_map(audit).map(|(.., weight)| weight).sum();
        let bearing = counted()
            .filter_map(audit)
            .filter(|(judged, human, _)| judged[1] + human[1] > 0.0)
            .count();
        if bearing == 0 {
            return None;
        }
        let (scale, mut ratio) = (counted().count() as f64 / total_weight, self.ratio());
        for run in counted() {
            let [numerator, denominator] = parts(&run.judged?);
            ratio.add(run.task, pooling.stratum(run), numerator, denominator);
            if let Some((judged, human, weight)) = audit(run) {
                let [above, below] =
                    [0, 1].map(|part| scale * weight * (human[part] - judged[part]));
                ratio.add(run.task, pooling.stratum(run), above, below);
            }
        }
        // Resampling cannot show errors that a small sample happened not to hold.
        let (rate, unseen) = (ratio.rate(), wilson(0.0, bearing as f64).1);
        Some(Rate {
            low: Some(rate.low?.min(rate.value? - unseen).max(if ratio.signed {
                -1.0
            } else {
                0.0
            })),
            high: Some(rate.high?.max(rate.value? + unseen).min(1.0)),
            ..rate
        })
    }
}

/// The chance that `k` of a task's runs, drawn without replacement, hold a pass.
fn pass_at(k: usize, passes: usize, all: usize) -> f64 {
    1.0 - (0..k)
        .map(|drawn| (all - passes).saturating_sub(drawn) as f64 / (all - drawn) as f64)
        .product::<f64>()
}

/// `None` for fewer than three points, which always lie on a line, or for a constant column.
pub fn pearson(points: &[(f64, f64)]) -> Option<f64> {
    let centre = (
        mean(points.iter().map(|point| point.0))?,
        mean(points.iter().map(|point| point.1))?,
    );
    let sum = |of: fn(f64, f64) -> f64| {
        points
            .iter()
            .map(|(x, y)| of(x - centre.0, y - centre.1))
            .sum::<f64>()
    };
    let (across, up) = (sum(|x, _| x * x), sum(|_, y| y * y));
    (points.len() >= 3 && across.min(up) > 1e-18).then(|| sum(|x, y| x * y) / (across * up).sqrt())
}

#[cfg(test)]
mod tests;
