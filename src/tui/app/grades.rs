//! The page of one run's grades: a histogram for each criterion, with the verifier's reasoning.

use super::App;
use crate::{
    library::RunKey,
    stats::grade::{LETTERS, Reading, Recipe, Scores},
    tui::{actions::Action, message::Effect, text::Block, theme::Role},
};

const HISTOGRAM_ROWS: usize = 3;
const MOST_REASONINGS: usize = 4;

/// A bar of this share of one row's height.
pub fn column(share: f64) -> char {
    [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(share.clamp(0.0, 1.0) * 8.0).round() as usize]
}

pub fn score_role(score: f64) -> Role {
    match score {
        ..0.4 => Role::Fail,
        ..0.7 => Role::Warning,
        _ => Role::Pass,
    }
}

fn figures(scores: Scores) -> String {
    let shown = |score: Option<f64>| score.map_or("none".to_owned(), |score| format!("{score:.3}"));
    format!(
        "  continuous {}, discrete {}",
        shown(scores.continuous),
        shown(scores.discrete)
    )
}

fn histogram(readings: &[&(Reading, String)], top: usize) -> Vec<Block> {
    let distributions: Vec<[f64; LETTERS]> = readings
        .iter()
        .filter_map(|(reading, _)| reading.grade.distribution(top))
        .collect();
    if distributions.is_empty() {
        return vec![Block::prose(
            "No letters came with logprobs, so there is no distribution.",
            Role::Dim,
        )];
    }
    let shares: [f64; LETTERS] = std::array::from_fn(|letter| {
        distributions
            .iter()
            .map(|shares| shares[letter])
            .sum::<f64>()
            / distributions.len() as f64
    });
    let peak = shares.into_iter().fold(0.0, f64::max);
    let row = |row: usize| {
        let axis = if row + 1 == HISTOGRAM_ROWS {
            format!("{:>4.0}% ", peak * 100.0)
        } else {
            " ".repeat(6)
        };
        let bars = shares.iter().flat_map(|share| {
            [
                column(share / peak * HISTOGRAM_ROWS as f64 - row as f64),
                ' ',
            ]
        });
        Block::spans([(Role::Focus, bars.collect::<String>())]).with_mark(axis, Role::Dim)
    };
    let letters: String = ('A'..='T').flat_map(|letter| [letter, ' ']).collect();
    (0..HISTOGRAM_ROWS)
        .rev()
        .map(row)
        .chain([Block::spans([(Role::Dim, letters + "worst")]).with_mark(" best ", Role::Dim)])
        .collect()
}

impl App {
    pub(super) fn ask_for_grades(&mut self) {
        match self
            .current()
            .filter(|&key| self.library.standing(key).dossier.score.is_some())
        {
            Some(key) => self
                .effects
                .push(Effect::FetchGrades(key, self.library.run(key).id)),
            None => self.warn(format!(
                "This run has no score to show: {} asks the verifier",
                self.key(Action::Score)
            )),
        }
    }

    pub(super) fn show_grades(
        &mut self,
        key: RunKey,
        recipe: &Recipe,
        readings: &[(Reading, String)],
    ) {
        if self.current() != Some(key) {
            return;
        }
        let (mut blocks, mut all) = (Vec::new(), Vec::new());
        for criterion in &recipe.criteria {
            let own: Vec<_> = readings
                .iter()
                .filter(|(reading, _)| reading.criterion == *criterion && recipe.takes(reading))
                .collect();
            let scores = Scores::mean(
                own.iter()
                    .map(|(reading, _)| reading.grade.scores(usize::MAX)),
            );
            all.push(scores);
            blocks.push(Block::spans([
                (Role::Heading, criterion.clone()),
                (Role::Dim, figures(scores)),
            ]));
            blocks.extend(histogram(&own, usize::MAX));
            blocks.extend(
                own.iter()
                    .take(MOST_REASONINGS)
                    .map(|(reading, reasoning)| {
                        Block::prose(reasoning, Role::Plain).with_gutter(format!(
                            "   {}  ",
                            reading.grade.letter.map_or('-', char::from)
                        ))
                    }),
            );
            blocks.push(Block::gap());
        }
        self.pop_up(
            Action::ScoreDetails,
            &format!(
                "Grades by {}:{}",
                recipe.verifier,
                &figures(Scores::mean(all))[1..]
            ),
            blocks,
        );
    }
}
