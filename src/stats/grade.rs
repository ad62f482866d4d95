//! A verifier's grades, and the scores that follow from them.

use super::bootstrap::mean;
use crate::trajectory::{Address, TrajectoryId};
use serde::{Deserialize, Serialize};

pub const LETTERS: usize = 20;

/// From A, the best, to T.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "char", into = "char")]
pub struct Letter(u8);

/// One of the tokens that could have stood where the letter does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    pub token: String,
    pub logprob: f64,
    pub letter: Option<Letter>,
}

/// This is also the stored form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    /// What the reply said. Without it there is no score of either kind.
    pub letter: Option<Letter>,
    /// The likeliest first.
    pub top: Vec<Alternative>,
}

/// How the run was shown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Showing {
    Alone,
    Before(TrajectoryId),
    After(TrajectoryId),
    /// Alone, and only as far as this call.
    Through(Address),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    pub criterion: String,
    pub repeat: usize,
    pub showing: Showing,
    pub grade: Grade,
    pub shortened: bool,
}

/// Both run from 0 to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Scores {
    pub continuous: Option<f64>,
    pub discrete: Option<f64>,
}

/// Which readings make a score. This is also the stored form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub verifier: String,
    pub criteria: Vec<String>,
    /// By criterion: grades given to another wording or by another model do not count.
    pub versions: std::collections::BTreeMap<String, String>,
    /// K.
    pub repeats: usize,
    /// G.
    pub top: usize,
    pub paired: bool,
}

impl TryFrom<char> for Letter {
    type Error = &'static str;

    fn try_from(letter: char) -> Result<Letter, Self::Error> {
        match letter.to_ascii_uppercase() {
            letter @ 'A'..='T' => Ok(Letter(letter as u8 - b'A')),
            _ => Err("a grade is a letter from A to T"),
        }
    }
}

impl From<Letter> for char {
    fn from(letter: Letter) -> char {
        char::from(b'A' + letter.0)
    }
}

fn worth(position: usize) -> f64 {
    (LETTERS - 1 - position) as f64 / (LETTERS - 1) as f64
}

impl Grade {
    /// Over the letters among the `top` likeliest tokens, from A on. Spellings of one letter add up.
    pub fn distribution(&self, top: usize) -> Option<[f64; LETTERS]> {
        let letters = || {
            self.top
                .iter()
                .take(top)
                .filter_map(|token| Some((token.letter?, token.logprob)))
                .filter(|_| self.letter.is_some())
        };
        // Relative to the likeliest, so that tiny probabilities do not round to nothing.
        let (peak, mut weights) = (letters().next()?.1, [0.0; LETTERS]);
        letters()
            .for_each(|(letter, logprob)| weights[usize::from(letter.0)] += (logprob - peak).exp());
        let total: f64 = weights.iter().sum();
        Some(weights.map(|weight| weight / total))
    }

    pub fn scores(&self, top: usize) -> Scores {
        let distribution = self.distribution(top);
        let likeliest = distribution.and_then(|shares| {
            (0..LETTERS)
                .rev()
                .max_by(|&a, &b| shares[a].total_cmp(&shares[b]))
        });
        Scores {
            continuous: distribution.map(|shares| {
                (0..LETTERS)
                    .map(|position| shares[position] * worth(position))
                    .sum()
            }),
            discrete: likeliest
                .or(self.letter.map(|letter| letter.0.into()))
                .map(worth),
        }
    }
}

impl Scores {
    pub fn mean(all: impl IntoIterator<Item = Scores>) -> Scores {
        let (continuous, discrete): (Vec<_>, Vec<_>) = all
            .into_iter()
            .map(|scores| (scores.continuous, scores.discrete))
            .unzip();
        Scores {
            continuous: mean(continuous.into_iter().flatten()),
            discrete: mean(discrete.into_iter().flatten()),
        }
    }

    /// The continuous score, where there is one.
    pub fn best(self) -> Option<f64> {
        self.continuous.or(self.discrete)
    }
}

impl Recipe {
    /// Whether it takes every reading that `other` takes.
    pub fn covers(&self, other: &Recipe) -> bool {
        (&self.verifier, self.paired) == (&other.verifier, other.paired)
            && self.repeats >= other.repeats
            && other
                .versions
                .iter()
                .all(|(name, version)| self.versions.get(name) == Some(version))
    }

    pub fn takes(&self, reading: &Reading) -> bool {
        let is_shown_so = match reading.showing {
            Showing::Alone => !self.paired,
            Showing::Before(_) | Showing::After(_) => self.paired,
            Showing::Through(_) => false,
        };
        is_shown_so && reading.repeat < self.repeats && self.criteria.contains(&reading.criterion)
    }

    /// The mean over repeats, then over criteria. Of paired readings, `beside` keeps those of one pair.
    pub fn scores(&self, readings: &[Reading], beside: Option<TrajectoryId>) -> Scores {
        let is_of_pair = |reading: &Reading| match (reading.showing, beside) {
            (Showing::Before(other) | Showing::After(other), Some(wanted)) => other == wanted,
            _ => true,
        };
        Scores::mean(self.criteria.iter().map(|criterion| {
            let own = readings.iter().filter(|reading| {
                reading.criterion == *criterion && self.takes(reading) && is_of_pair(reading)
            });
            Scores::mean(own.map(|reading| reading.grade.scores(self.top)))
        }))
    }
}
