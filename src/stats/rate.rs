//! A share, always with its counts and a 95% interval.

use serde::{Deserialize, Serialize};
use std::fmt;

const Z: f64 = 1.959_963_984_540_054;

/// With `n` of 0 the figures are `None`, not zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    /// Below 0 only for a difference, such as net gain.
    pub k: i64,
    pub n: usize,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

pub fn wilson(share: f64, n: f64) -> (f64, f64) {
    let centre = share + Z * Z / (2.0 * n);
    let spread = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt();
    let scale = 1.0 + Z * Z / n;
    (
        ((centre - spread) / scale).max(0.0),
        ((centre + spread) / scale).min(1.0),
    )
}

impl Rate {
    /// `k` and `n` stay plain counts. The interval is Wilson's at Kish's effective sample size,
    /// which is `n` when the weights are equal.
    pub fn weighted(observations: impl IntoIterator<Item = (bool, f64)>) -> Rate {
        let (mut rate, mut hits, mut total, mut squares) = (Rate::default(), 0.0, 0.0, 0.0);
        for (hit, weight) in observations {
            (rate.k, rate.n) = (rate.k + i64::from(hit), rate.n + 1);
            (hits, total, squares) = (
                hits + weight * f64::from(hit),
                total + weight,
                squares + weight * weight,
            );
        }
        if rate.n > 0 {
            let (low, high) = wilson(hits / total, total * total / squares);
            (rate.value, rate.low, rate.high) = (Some(hits / total), Some(low), Some(high));
        }
        rate
    }

    /// How many more labels would bring the interval within `margin` either side, if the share and
    /// the weighting stay as they are.
    pub fn labels_needed(&self, margin: f64) -> usize {
        // A few labels that all agree do not show a share of 0 or 1.
        let middle = self
            .low
            .zip(self.high)
            .map_or(0.5, |(low, high)| low.midpoint(high));
        let share = self
            .value
            .filter(|share| share.fract() != 0.0)
            .unwrap_or(middle);
        let half_width = |share: f64, n: usize| {
            let (low, high) = wilson(share, n as f64);
            (high - low) / 2.0
        };
        let size_for = |share: f64, margin: f64| {
            (1..10_000_000)
                .find(|&n| half_width(share, n) <= margin + 1e-12)
                .unwrap_or(10_000_000)
        };
        let effective = self
            .value
            .zip(self.low.zip(self.high))
            .map(|(value, (low, high))| size_for(value, (high - low) / 2.0));
        let inflation = effective.map_or(1.0, |effective| self.n as f64 / effective as f64);
        ((size_for(share, margin) as f64 * inflation).ceil() as usize).saturating_sub(self.n)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            &match [self.value, self.low, self.high].map(|share| share.map(|share| share * 100.0)) {
                [Some(value), Some(low), Some(high)] => {
                    format!("{}/{} {value:.0}% ({low:.0}-{high:.0})", self.k, self.n)
                }
                _ => "0/0".to_owned(),
            },
        )
    }
}
