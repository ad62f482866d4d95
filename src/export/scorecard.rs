//! The scorecard as text and as JSON.

use super::{
    rows::or_dash,
    sheet::{Cell, Part, Sheet, Span, Table, Tone, plain},
};
use crate::{
    label::{Meaning, Outcome},
    library::scorecard::{Basis, Scorecard, VOTE},
    stats::score::{Pair, Score},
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

const MEANINGS: [(Meaning, &str); 5] = [
    (Meaning::Checked(Outcome::ExposesError), "error"),
    (Meaning::Checked(Outcome::SupportsPass), "pass"),
    (Meaning::Checked(Outcome::NoEffectiveResult), "no result"),
    (Meaning::Unchecked, "unchecked"),
    (Meaning::NoCandidate, "none"),
];
const PLACES: [(i64, &str); 5] = [
    (-2, "earlier"),
    (-1, "1 early"),
    (0, "exact"),
    (1, "1 late"),
    (2, "later"),
];

fn overview(sheet: &mut Sheet, card: &Scorecard, basis: Basis, chosen: Option<&str>) {
    let row = |name: &String| {
        let score = card.score(name, basis);
        let name = match chosen {
            Some(chosen) if chosen == name => vec![Span::new(Tone::Heading, format!("▸ {name}"))],
            Some(_) => plain(format!("  {name}")),
            None => plain(name),
        };
        [name]
            .into_iter()
            .chain([score.joint, score.boundary_exact, score.boundary_within_one].map(plain))
            .collect()
    };
    sheet.table(
        ["rater", "meaning", "boundary", "within one call"],
        card.raters.iter().map(row),
    );
}

fn confusion(sheet: &mut Sheet, card: &Scorecard, rater: &str, basis: Basis) {
    let pairs = card.pairs(rater, basis);
    let cell = |agrees: bool, description: String, holds: &dyn Fn(&Pair) -> bool| -> Cell {
        let keys = pairs
            .iter()
            .filter(|(_, pair)| holds(pair))
            .map(|(case, _)| case.key);
        vec![Span::count(
            if agrees { Tone::Good } else { Tone::Bad },
            description,
            keys,
        )]
    };
    let rows = MEANINGS.map(|(truth, _)| {
        let cells = MEANINGS.map(|(said, _)| {
            cell(
                said == truth,
                format!("people: {truth}, {rater}: {said}"),
                &|pair| (pair.human.meaning(), pair.rater.meaning()) == (truth, said),
            )
        });
        [plain(truth)].into_iter().chain(cells).collect()
    });
    let header = [format!("People ↓  {rater} →")]
        .into_iter()
        .chain(MEANINGS.map(|(_, short)| short.to_owned()));
    sheet.parts.push(Part::Matrix(Table::new(header, rows)));
    let places = PLACES.map(|(late, place)| {
        cell(
            late == 0,
            format!("boundary of {rater}: {place}"),
            &|pair| {
                pair.distance
                    .is_some_and(|calls| calls.clamp(-2, 2) == late)
            },
        )
    });
    sheet.table(
        ["Its boundary"]
            .into_iter()
            .chain(PLACES.map(|(_, place)| place)),
        [[plain("runs")].into_iter().chain(places).collect()],
    );
}

fn details(sheet: &mut Sheet, score: &Score) {
    let fields = score.fields.iter().map(|(name, field)| {
        vec![
            plain(name),
            plain(field.accuracy),
            plain(field.majority_baseline),
            plain(decimal(field.kappa)),
        ]
    });
    sheet.table(["field", "accuracy", "majority baseline", "kappa"], fields);
    let classes = score.fields.iter().flat_map(|(name, field)| {
        field.recall.iter().map(move |(class, recall)| {
            let mistakes = field.confusion[class]
                .iter()
                .filter(|(said, _)| *said != class);
            let mistakes: Vec<String> = mistakes
                .map(|(said, count)| format!("{count} {said}"))
                .collect();
            vec![
                plain(format!(
                    "{} {class}",
                    name.rsplit('_').next().unwrap_or(name)
                )),
                plain(recall),
                plain(mistakes.join(", ")),
            ]
        })
    });
    sheet.table(["people said", "recall", "mistaken for"], classes);
    let distances: Vec<String> = score
        .boundary_distances
        .iter()
        .map(|(calls, runs)| format!("{calls:+}: {runs}"))
        .collect();
    sheet.note(
        Tone::Plain,
        format!("Mean of the fields: {}", score.field_mean),
    );
    sheet.note(
        Tone::Plain,
        format!(
            "Boundary, calls late: mean {}; {}",
            decimal(score.boundary_mean_distance),
            distances.join(", ")
        ),
    );
}

/// The screen's page: one rater at a time.
pub fn sheet(card: &Scorecard, rater: &str, basis: Basis) -> Sheet {
    let mut sheet = Sheet {
        title: format!(
            "Scorecard: against {} labels ({})",
            basis.name(),
            card.labelled(basis)
        ),
        parts: Vec::new(),
    };
    sheet.note(
        if card.sample.is_some() {
            Tone::Dim
        } else {
            Tone::Warning
        },
        card.grounds(),
    );
    overview(&mut sheet, card, basis, Some(rater));
    confusion(&mut sheet, card, rater, basis);
    advice(card, USUAL_MARGIN)
        .lines()
        .for_each(|line| sheet.note(Tone::Plain, line));
    details(&mut sheet, &card.score(rater, basis));
    sheet
}

fn advice(card: &Scorecard, margin: f64) -> String {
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
        "For the {rater}'s accuracy within {} points either side: about {needed} more labels\n",
        margin * 100.0
    )
    .replace("rules's", "rules'")
}

pub fn as_text(card: &Scorecard, margin: f64) -> String {
    let mut sheet = Sheet {
        title: card.grounds(),
        parts: Vec::new(),
    };
    sheet.note(
        Tone::Dim,
        "Each rate is k/n, the share, and its 95% interval.",
    );
    let kinds = [Basis::Blind, Basis::Assisted].map(|basis| card.labelled(basis) > 0);
    for (basis, _) in Basis::ALL
        .into_iter()
        .zip([kinds == [true; 2], kinds[0], kinds[1]])
        .filter(|(_, shown)| *shown)
    {
        sheet.heading(format!("== Against {} labels", basis.name()));
        overview(&mut sheet, card, basis, None);
    }
    for rater in &card.raters {
        let score = card.score(rater, Basis::All);
        if score.joint.n > 0 {
            sheet.heading(format!("== {rater}"));
            details(&mut sheet, &score);
        }
    }
    format!("{}\n{}", sheet.text(120), advice(card, margin))
}
