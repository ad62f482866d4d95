//! Intervals that respect tasks. Runs of one task are alike, so whole tasks are resampled.

use super::{Rate, rate::wilson};
use std::collections::BTreeMap;

const MOST_DRAWS: usize = 1000;
const FEWEST_DRAWS: usize = 200;
/// Draws times cells. Corpora with thousands of tasks get fewer draws, to keep a report quick.
const WORK: usize = 1_000_000;

/// A ratio's numerator and denominator, summed by task and stratum. The figure is the mean of the
/// strata's ratios, so one stratum pools everything.
#[derive(Debug, Clone, Default)]
pub struct Ratio {
    cells: BTreeMap<(usize, usize), [f64; 2]>,
    /// It is a difference of shares, and so may be below 0.
    pub signed: bool,
}

impl Ratio {
    pub fn add(&mut self, task: usize, stratum: usize, numerator: f64, denominator: f64) {
        let cell = self.cells.entry((task, stratum)).or_default();
        *cell = [cell[0] + numerator, cell[1] + denominator];
    }

    /// The interval is the seeded percentile bootstrap's, but never narrower than Wilson's. Where
    /// resampling shows no spread, it is Wilson's with each task counted once.
    pub fn rate(&self) -> Rate {
        let cells: Vec<_> = self
            .cells
            .iter()
            .map(|(&(task, stratum), &sums)| (task, stratum, sums))
            .collect();
        let tasks: Vec<_> = cells.chunk_by(|a, b| a.0 == b.0).collect();
        let mut sums = vec![[0.0; 2]; cells.iter().map(|cell| cell.1 + 1).max().unwrap_or(0)];
        let least = if self.signed { -1.0 } else { 0.0 };
        let mut figure = |chosen: &mut dyn Iterator<Item = usize>| {
            sums.fill([0.0; 2]);
            for &(_, stratum, [numerator, denominator]) in chosen.flat_map(|task| tasks[task]) {
                sums[stratum] = [sums[stratum][0] + numerator, sums[stratum][1] + denominator];
            }
            let ratios = sums
                .iter()
                .filter(|[_, denominator]| *denominator > 0.0)
                .map(|[above, below]| above / below);
            Some(mean(ratios)?.clamp(least, 1.0))
        };
        let Some(value) = figure(&mut (0..tasks.len())) else {
            return Rate::default();
        };

        let draws = if tasks.len() > 1 {
            (WORK / cells.len()).clamp(FEWEST_DRAWS, MOST_DRAWS)
        } else {
            0
        };
        let mut random = SplitMix(0);
        let mut draw = |_| figure(&mut (0..tasks.len()).map(|_| random.below(tasks.len())));
        let mut drawn: Vec<f64> = (0..draws).filter_map(&mut draw).collect();
        drawn.sort_unstable_by(f64::total_cmp);
        let percentile = |share: f64| {
            drawn
                .get((share * drawn.len() as f64) as usize)
                .copied()
                .unwrap_or(value)
        };
        let (low, high) = (percentile(0.025), percentile(0.975));

        let [k, n] = [0, 1].map(|part| cells.iter().map(|cell| cell.2[part]).sum::<f64>());
        let size = if high - low < 1e-12 {
            n.min(tasks.len() as f64)
        } else {
            n
        };
        let floor = match wilson(value.abs(), size.max(1.0)) {
            (low, high) if value < 0.0 => (-high, -low),
            (_, high) if value == 0.0 && self.signed => (-high, high),
            bounds => bounds,
        };
        Rate {
            k: k.round() as i64,
            n: n.round() as usize,
            value: Some(value),
            low: Some(low.min(floor.0).min(value)),
            high: Some(high.max(floor.1).max(value)),
        }
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// Our own few lines, because a seed must give the same interval in every release.
struct SplitMix(u64);

impl SplitMix {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(bits ^ (bits >> 31)) * bound as u128) >> 64) as usize
    }
}
