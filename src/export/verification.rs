//! A verifier's scores, and how well they rank runs.

use super::{
    json,
    rows::or_dash,
    sheet::{self, Bar, Cell, Format, Part, Sheet, Span, Tone, dim, plain},
};
use crate::{
    label::file::table::guard,
    library::{
        RunKey,
        verification::{Both, Contest, Entrant, Field, Kind},
    },
    stats::{
        Rate,
        grade::{Recipe, Scores},
    },
    trajectory::text::{count, literal},
};
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::{cmp::Ordering, collections::BTreeSet};

const SHORT_LIST: usize = 10;
/// The name of each list of variants in JSON, the name of what varies, and its heading.
const VARIANTS: [(&str, &str, &str); 3] = [
    ("by_repeats", "K", "Over repeats, K"),
    ("by_top_logprobs", "G", "Over logprobs, G"),
    ("by_criterion", "criterion", "Each criterion alone"),
];

fn scored(field: &Field) -> impl Iterator<Item = &Entrant> {
    field
        .entrants
        .iter()
        .filter(|entrant| !entrant.readings.is_empty())
}

fn row_json(entrant: &Entrant) -> Value {
    let (
        info,
        Scores {
            continuous,
            discrete,
        },
    ) = (&entrant.run.info, entrant.scores);
    json!({"case_id": info.case_id, "trajectory_id": entrant.run.id, "task_name": info.task_name, "continuous": continuous, "discrete": discrete, "reward": info.reward})
}

pub fn picks(field: &Field) -> Vec<Value> {
    let pick = |(entrant, tied, among): (&Entrant, usize, usize)| {
        let mut row = row_json(entrant);
        (row["tied"], row["among"], row["path"]) = (
            tied.into(),
            among.into(),
            entrant.run.source.path.to_string_lossy().into(),
        );
        row
    };
    field.picks().into_iter().map(pick).collect()
}

/// The rows must have the same fields, none of them nested.
pub fn as_csv(rows: &[Value]) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    for (index, row) in rows.iter().filter_map(Value::as_object).enumerate() {
        if index == 0 {
            table.write_record(row.keys())?;
        }
        table.write_record(row.values().map(|value| match value {
            Value::Null => String::new(),
            Value::String(words) => guard(&literal(words)),
            other => other.to_string(),
        }))?;
    }
    Ok(table.into_inner()?)
}

pub fn as_json(field: &Field, recipe: &Recipe) -> Value {
    let row = |entrant: &Entrant| {
        let alone = |name: &String| {
            (
                name.clone(),
                json!(
                    Recipe {
                        criteria: vec![name.clone()],
                        ..recipe.clone()
                    }
                    .scores(&entrant.readings, None)
                ),
            )
        };
        let mut row = row_json(entrant);
        row["criteria"] = recipe
            .criteria
            .iter()
            .map(alone)
            .collect::<Map<_, _>>()
            .into();
        row
    };
    let mut document = json!({
        "scores": scored(field).map(row).collect::<Value>(),
        "verifier": recipe.verifier, "criteria": recipe.criteria, "repeats": recipe.repeats, "top_logprobs": recipe.top, "paired": recipe.paired,
        "pairs": field.contests.len(),
        "tasks_with_pairs": field.contested_tasks(),
        "pairwise": field.pairwise(recipe),
        "best_of_n": Both::by(|kind| field.best_of_n(kind)),
        "picks": picks(field),
        "cautions": field.cautions(),
    });
    for ((name, ..), variants) in VARIANTS.into_iter().zip(field.variants(recipe)) {
        document[name] = variants
            .into_iter()
            .map(|(value, recipe)| (value, json!(field.pairwise(&recipe))))
            .collect::<Map<_, _>>()
            .into();
    }
    document
}

fn runs_table<'a>(sheet: &mut Sheet, entrants: impl Iterator<Item = &'a Entrant>) {
    let row = |entrant: &Entrant| {
        let name = &entrant.run.info.case_id;
        let [continuous, discrete] = Kind::BOTH.map(|kind| {
            plain(or_dash(
                kind.of(entrant.scores).map(|score| format!("{score:.4}")),
            ))
        });
        let tone = entrant.passed.map_or(
            Tone::Dim,
            |passed| if passed { Tone::Good } else { Tone::Bad },
        );
        vec![
            vec![Span::new(Tone::Plain, name).opening(name, [entrant.key])],
            continuous,
            discrete,
            vec![Span::new(tone, or_dash(entrant.run.info.reward))],
        ]
    };
    sheet.table(["", "continuous", "discrete", "reward"], entrants.map(row));
}

/// Accuracy and ties, each opening the runs of its pairs, and the accuracy alone.
fn pairwise(field: &Field, recipe: &Recipe, kind: Kind, variant: &str) -> ([Cell; 2], Rate) {
    let results = field.results(recipe, kind);
    let rates = crate::stats::ranking::pairwise(
        results
            .iter()
            .map(|(contest, order)| (contest.task, *order)),
    );
    let runs = |holds: fn(Ordering) -> bool| {
        let of = |(contest, _): &(Contest, Ordering)| {
            [contest.passing, contest.failing].map(|position| field.entrants[position].key)
        };
        Vec::from_iter(
            results
                .iter()
                .filter(|(_, order)| holds(*order))
                .flat_map(of)
                .collect::<BTreeSet<RunKey>>(),
        )
    };
    let figure = |rate, words: &str, holds| {
        sheet::figure(
            rate,
            &format!("{words} pairs, {}{variant}", kind.name()),
            runs(holds),
            runs(|_| true),
        )
    };
    (
        [
            figure(rates.accuracy, "rightly ranked", Ordering::is_gt),
            figure(rates.ties, "tied", Ordering::is_eq),
        ],
        rates.accuracy,
    )
}

fn ranking(sheet: &mut Sheet, field: &Field, recipe: &Recipe) {
    sheet.heading("Pairwise accuracy");
    let results = field.results(recipe, Kind::Discrete);
    sheet.note(Tone::Dim, format!(
        "Of a passing and a failing run of one task, how often the passing one scores higher. Pairs: {} in {} tasks, {} of them scored.",
        field.contests.len(), field.contested_tasks(), results.len()
    ));
    if results.is_empty() {
        return;
    }
    let row = |kind: Kind| {
        [plain(kind.name())]
            .into_iter()
            .chain(pairwise(field, recipe, kind, "").0)
            .collect()
    };
    sheet.table(["", " accuracy (95%)", " ties"], Kind::BOTH.map(row));
    for ((_, varied, heading), variants) in VARIANTS
        .into_iter()
        .zip(field.variants(recipe))
        .filter(|(_, variants)| variants.len() > 1)
    {
        let (mut rows, mut bars) = (Vec::new(), Vec::new());
        for (value, recipe) in variants {
            let mut row = vec![plain(&value)];
            for (kind, tone) in Kind::BOTH.into_iter().zip([Tone::Accent, Tone::Dim]) {
                let (cells, rate) = pairwise(field, &recipe, kind, &format!(", {varied} {value}"));
                let label = if kind == Kind::Continuous {
                    value.clone()
                } else {
                    String::new()
                };
                bars.push(Bar {
                    label,
                    tone,
                    rate,
                    caption: [dim(format!("{:<11}", kind.name())), sheet::share(rate)].concat(),
                });
                row.extend(cells);
            }
            rows.push(row);
        }
        sheet.heading(heading);
        sheet.parts.push(Part::Bars(bars));
        sheet.table(
            [varied, " continuous", " its ties", " discrete", " its ties"],
            rows,
        );
    }
}

fn best_of_n(sheet: &mut Sheet, field: &Field) {
    let Both {
        continuous,
        discrete,
    } = Both::by(|kind| field.best_of_n(kind));
    if discrete.oracle.n == 0 {
        return;
    }
    sheet.heading("Best of N");
    let all: Vec<RunKey> = field
        .whole_tasks()
        .flatten()
        .map(|entrant| entrant.key)
        .collect();
    let passing: Vec<RunKey> = field
        .whole_tasks()
        .flatten()
        .filter(|entrant| entrant.passed == Some(true))
        .map(|entrant| entrant.key)
        .collect();
    let top = |kind: Kind| {
        let leaders = field.whole_tasks().flat_map(|runs| {
            crate::stats::ranking::leaders(runs.iter().map(|run| kind.of(run.scores)))
                .into_iter()
                .map(|position| &runs[position])
        });
        let leaders: Vec<&Entrant> = leaders.collect();
        (
            leaders
                .iter()
                .filter(|run| run.passed == Some(true))
                .map(|run| run.key)
                .collect(),
            leaders.iter().map(|run| run.key).collect(),
        )
    };
    let bars = [
        (
            "pass@1",
            Tone::Dim,
            discrete.pass_at_1,
            (passing.clone(), all.clone()),
        ),
        (
            "discrete pick",
            Tone::Accent,
            discrete.picked,
            top(Kind::Discrete),
        ),
        (
            "continuous pick",
            Tone::Accent,
            continuous.picked,
            top(Kind::Continuous),
        ),
        ("oracle", Tone::Dim, discrete.oracle, (passing, all)),
    ];
    let bar = |(label, tone, rate, (counted, all)): (&str, Tone, Rate, _)| Bar {
        label: label.to_owned(),
        tone,
        rate,
        caption: sheet::figure(rate, label, counted, all),
    };
    sheet.parts.push(Part::Bars(bars.map(bar).into()));
    sheet.note(
        Tone::Dim,
        "Over the tasks whose every run was scored. A tie at the top counts as a pick at random.",
    );
}

pub fn sheet(field: &Field, recipe: &Recipe) -> Sheet {
    let mut sheet = Sheet {
        title: format!(
            "Scores by {} of {}",
            recipe.verifier,
            count(scored(field).count(), "run")
        ),
        parts: Vec::new(),
    };
    let shown = if recipe.paired {
        "two runs a prompt, in both orders"
    } else {
        "one run a prompt"
    };
    sheet.note(
        Tone::Dim,
        format!(
            "K = {}, G = {}, {shown}. Criteria: {}.",
            recipe.repeats,
            recipe.top,
            recipe.criteria.join(", ")
        ),
    );
    field
        .cautions()
        .into_iter()
        .for_each(|caution| sheet.note(Tone::Warning, caution));
    ranking(&mut sheet, field, recipe);
    best_of_n(&mut sheet, field);
    let mut runs: Vec<&Entrant> = scored(field)
        .filter(|entrant| entrant.surprise().is_some_and(|gap| gap > 0.5))
        .collect();
    if !runs.is_empty() {
        runs.sort_by(|a, b| {
            b.surprise()
                .partial_cmp(&a.surprise())
                .unwrap_or(Ordering::Equal)
        });
        sheet.heading("Where score and reward disagree most");
        runs_table(&mut sheet, runs.into_iter().take(SHORT_LIST));
    }
    let mut runs: Vec<&Entrant> = scored(field).collect();
    runs.sort_by(|a, b| {
        a.scores
            .best()
            .unwrap_or(f64::INFINITY)
            .total_cmp(&b.scores.best().unwrap_or(f64::INFINITY))
    });
    sheet.heading("Likely failures first");
    runs_table(&mut sheet, runs.into_iter());
    sheet
}

pub fn render(field: &Field, recipe: &Recipe, format: Format, width: usize) -> Result<Vec<u8>> {
    Ok(match format {
        Format::Json => json::to_line(&as_json(field, recipe))?,
        Format::Csv => as_csv(&scored(field).map(row_json).collect::<Vec<_>>())?,
        _ => sheet(field, recipe).render(format, width),
    })
}
