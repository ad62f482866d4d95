//! The scorecard as text and as JSON.

use super::rows::{or_dash, table};
use crate::{
    library::scorecard::{Basis, Scorecard, VOTE},
    stats::score::Score,
    trajectory::text::one_line,
};
use serde_json::{Map, Value, json};

/// How close the interval should come, either side, unless the user says otherwise.
pub const USUAL_MARGIN: f64 = 0.05;

pub fn decimal(value: Option<f64>) -> String {
    or_dash(value.map(|value| format!("{value:.2}")))
}

pub fn as_json(card: &Scorecard, margin: f64) -> Value {
    let rater = |name: &String| {
        let score = card.score(name, Basis::All);
        let mut fields = json!(score);
        fields["unanswered"] = json!(card.labelled(Basis::All) - score.joint.n);
        fields["labels_needed"] = json!(score.joint.labels_needed(margin));
        for basis in [Basis::Blind, Basis::Assisted] {
            fields[basis.name()] = json!(card.score(name, basis));
        }
        (name.clone(), fields)
    };
    json!({
        "sample": card.sample.as_ref().map(|sample| &sample.name),
        "grounds": card.grounds(),
        "labelled": card.labelled(Basis::All),
        "judges": card.raters.iter().map(rater).collect::<Map<_, _>>(),
        "alpha": card.alpha(),
        "tie_breaker": card.tie_breaker(),
        "margin": margin,
    })
}

pub fn overview(card: &Scorecard, basis: Basis) -> String {
    let row = |name: &String| {
        let score = card.score(name, basis);
        let rates = [score.joint, score.boundary_exact, score.boundary_within_one];
        [name.clone()]
            .into_iter()
            .chain(rates.map(|rate| rate.to_string()))
            .collect()
    };
    table(
        &["RATER", "MEANING", "BOUNDARY", "WITHIN ONE CALL"],
        card.raters.iter().map(row),
    )
}

pub fn details(score: &Score) -> String {
    let field = |(name, field): (&&str, &crate::stats::score::FieldScore)| {
        vec![
            name.to_string(),
            field.accuracy.to_string(),
            field.majority_baseline.to_string(),
            decimal(field.kappa),
        ]
    };
    let mut text = table(
        &["FIELD", "ACCURACY", "MAJORITY BASELINE", "KAPPA"],
        score.fields.iter().map(field),
    );
    let classes = score.fields.iter().flat_map(|(name, field)| {
        field.recall.iter().map(move |(class, recall)| {
            let mistakes = field.confusion[class]
                .iter()
                .filter(|(said, _)| *said != class);
            let mistakes: Vec<String> = mistakes
                .map(|(said, count)| format!("{count} {said}"))
                .collect();
            vec![
                format!("{} {class}", name.rsplit('_').next().unwrap_or(name)),
                recall.to_string(),
                mistakes.join(", "),
            ]
        })
    });
    text += &table(&["PEOPLE SAID", "RECALL", "MISTAKEN FOR"], classes);
    let distances: Vec<String> = score
        .boundary_distances
        .iter()
        .map(|(calls, runs)| format!("{calls:+}: {runs}"))
        .collect();
    let mean = decimal(score.boundary_mean_distance);
    text + &format!(
        "Mean of the fields: {}\nBoundary, calls late: mean {mean}; {}\n",
        score.field_mean,
        distances.join(", ")
    )
}

pub fn advice(card: &Scorecard, margin: f64) -> String {
    let mut text = format!(
        "Krippendorff's alpha among judges and people, on the meaning: {}\n",
        decimal(card.alpha())
    );
    if let Some(best) = card.tie_breaker() {
        let runs = if best.on_disputed_runs {
            "disputed"
        } else {
            "labelled"
        };
        text += &format!(
            "Best tie-breaker: {}, wholly right on {} of the {runs} runs\n",
            one_line(&best.judge),
            best.right
        );
    }
    let rater = if card.judges.is_empty() {
        "rules"
    } else {
        VOTE
    };
    let needed = card.score(rater, Basis::All).joint.labels_needed(margin);
    text + &format!(
        "For the {rater}'s accuracy within {} points either side: {needed} more labels\n",
        margin * 100.0
    )
    .replace("rules's", "rules'")
}

pub fn as_text(card: &Scorecard, margin: f64) -> String {
    let mut text = format!(
        "{}\nEach rate is k/n, the share, and its 95% interval.\n",
        one_line(&card.grounds())
    );
    let kinds = [Basis::Blind, Basis::Assisted].map(|basis| card.labelled(basis) > 0);
    for basis in Basis::ALL
        .into_iter()
        .zip([kinds == [true; 2], kinds[0], kinds[1]])
        .filter_map(|(b, shown)| shown.then_some(b))
    {
        text += &format!(
            "\n== Against {} labels\n{}",
            basis.name(),
            overview(card, basis)
        );
    }
    for rater in &card.raters {
        let score = card.score(rater, Basis::All);
        if score.joint.n > 0 {
            text += &format!("\n== {}\n{}", one_line(rater), details(&score));
        }
    }
    format!("{text}\n{}", advice(card, margin))
}
