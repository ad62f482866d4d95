//! The dashboard: the diagnostics as a sheet.

use super::{COVERAGE, View, cautions, is_in, sorted_by};
use crate::{
    export::{
        rows::or_dash,
        sheet::{self, Bar, Cell, Part, Scatter, Sheet, Span, Table, Tone, dim, plain},
    },
    label::{Meaning, Outcome},
    library::{
        LabelSource, RunKey,
        report::{self, Case, Group, Grouping, Study},
    },
    stats::{
        Class,
        diagnostics::{Metric, Pooling},
    },
    trajectory::text,
};

fn keys<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Vec<RunKey> {
    cases.into_iter().map(|case| case.key).collect()
}

fn count<'a>(description: &str, cases: impl IntoIterator<Item = &'a Case>) -> Cell {
    vec![Span::count(Tone::Accent, description, keys(cases))]
}

fn figure(group: &Group, metric: Metric) -> Cell {
    let those = |wanted: fn(Option<bool>) -> bool| {
        keys(
            group
                .cases
                .iter()
                .copied()
                .filter(|case| wanted(metric.counts(&case.seen))),
        )
    };
    let description = format!("{} for {}", metric.name(), group.name);
    sheet::figure(
        group.rates[&metric],
        &description,
        those(|counts| counts == Some(true)),
        those(|counts| counts.is_some()),
    )
}

fn name(group: &Group) -> Span {
    Span::new(Tone::Plain, group.name).opening(group.name, keys(group.cases.iter().copied()))
}

pub fn sheet(study: &Study, view: View) -> Sheet {
    let overall = study.overall(view.pooling);
    let mut sheet = Sheet {
        title: format!(
            "Diagnostics of {}, {}",
            text::count(study.cases.len(), "run"),
            view.pooling.name()
        ),
        parts: Vec::new(),
    };
    cautions(study)
        .into_iter()
        .for_each(|caution| sheet.note(Tone::Warning, caution));
    let metrics: Vec<Metric> = Metric::ALL
        .into_iter()
        .filter(|metric| overall.rates[metric].n > 0 || !matches!(metric, Metric::PassAt(2..)))
        .collect();
    headline(&mut sheet, study, &overall, &metrics);
    outcomes(&mut sheet, study);
    let mut groups = study.groups(view.by, view.pooling);
    if view.by == Grouping::Task {
        // The hardest first, since those are the ones to look into.
        let passing = |group: &Group| {
            group.rates[&Metric::PassAt(1)]
                .value
                .unwrap_or(f64::INFINITY)
        };
        groups.sort_by(|a, b| passing(a).total_cmp(&passing(b)));
    }
    let computed: Vec<Metric> = metrics
        .into_iter()
        .filter(|metric| overall.rates[metric].n > 0)
        .collect();
    by_group(&mut sheet, &groups, &computed, view.by);
    let models = if view.by == Grouping::Model {
        groups
    } else {
        study.groups(Grouping::Model, Pooling::Pooled)
    };
    repair(&mut sheet, &models);
    cost(&mut sheet, study);
    marks(&mut sheet, &models);
    coverage(&mut sheet, study);
    sheet
}

fn headline(sheet: &mut Sheet, study: &Study, overall: &Group, metrics: &[Metric]) {
    sheet.heading("Overall");
    let has_corrections = !overall.corrected.is_empty();
    let row = |&metric: &Metric| {
        let mut row = vec![
            vec![Span::new(Tone::Heading, metric.name())],
            figure(overall, metric),
            dim(metric.meaning()),
        ];
        let corrected = overall
            .corrected
            .get(&metric)
            .map_or_else(Cell::new, |&rate| sheet::share(rate));
        row.splice(2..2, has_corrections.then_some(corrected));
        row
    };
    let header = ["", " share (95%)      k/n", "corrected", "of"]
        .into_iter()
        .filter(|name| has_corrections || *name != "corrected");
    sheet.table(header, metrics.iter().map(row));
    sheet.note(
        Tone::Dim,
        format!(
            "Intervals come from resampling whole tasks. A reward passes at {}.",
            study.pass_at
        ),
    );
    sheet.note(Tone::Dim, match &study.sample {
        Some(sample) => {
            let audited = study.cases.iter().filter(|case| case.seen.audited.is_some()).count();
            format!("Corrected: the judges' figure, less their error on the {audited} reviewed runs of the sample {}.", sample.name)
        }
        None => "To correct these for the judges' errors, draw an audit sample with `trajlens sample` and review it.".to_owned(),
    });
}

fn outcomes(sheet: &mut Sheet, study: &Study) {
    if study.cases.iter().any(|case| case.gap.is_none()) {
        sheet.heading("The candidate against its first checks");
        let outcomes = [
            Outcome::ExposesError,
            Outcome::SupportsPass,
            Outcome::NoEffectiveResult,
        ]
        .map(Meaning::Checked);
        let rows = [
            (
                "candidate wrong",
                false,
                [
                    (Tone::Good, "caught"),
                    (Tone::Bad, "missed error"),
                    (Tone::Warning, ""),
                ],
            ),
            (
                "candidate right",
                true,
                [
                    (Tone::Bad, "false alarm"),
                    (Tone::Good, "correct pass"),
                    (Tone::Warning, ""),
                ],
            ),
        ];
        let rows = rows.map(|(candidate, right, readings)| {
            let cells = outcomes
                .into_iter()
                .zip(readings)
                .map(|(meaning, (tone, reading))| {
                    let here = |case: &&Case| {
                        case.seen.facts.is_some_and(|facts| {
                            facts.meaning == meaning && facts.candidate_passed == Some(right)
                        })
                    };
                    vec![
                        Span::count(
                            tone,
                            format!("{candidate}, {meaning}"),
                            keys(study.cases.iter().filter(here)),
                        ),
                        Span::new(Tone::Dim, format!(" {reading}")),
                    ]
                });
            [plain(candidate)].into_iter().chain(cells).collect()
        });
        sheet.parts.push(Part::Matrix(Table::new(
            [String::new()]
                .into_iter()
                .chain(outcomes.map(|meaning| meaning.to_string())),
            rows,
        )));
    }
    let classes = sorted_by(&study.cases, |case| {
        Class::ALL.into_iter().filter(|&class| is_in(case, class))
    });
    if !classes.is_empty() {
        sheet.heading("Failure classes");
        sheet.table(
            [""; 3],
            classes.into_iter().map(|(class, cases)| {
                vec![
                    plain(class.name()),
                    count(class.name(), cases),
                    dim(class.meaning()),
                ]
            }),
        );
    }
}

fn by_group(sheet: &mut Sheet, groups: &[Group], metrics: &[Metric], by: Grouping) {
    if groups.len() < 2 || metrics.is_empty() {
        return;
    }
    let table = |metrics: &[Metric], cell: &dyn Fn(&Group, Metric) -> Cell| {
        let row = |group| {
            [vec![name(group)]]
                .into_iter()
                .chain(metrics.iter().map(|&metric| cell(group, metric)))
                .collect()
        };
        Part::Table(Table::new(
            [String::new()]
                .into_iter()
                .chain(metrics.iter().map(|metric| format!(" {}", metric.name()))),
            groups.iter().map(row),
        ))
    };
    // Of a single task, these would only repeat pass@1.
    let of_many_tasks = |metric: &Metric| matches!(metric, Metric::PassAt(2..) | Metric::Oracle);
    let metrics: Vec<Metric> = metrics
        .iter()
        .copied()
        .filter(|metric| by != Grouping::Task || !of_many_tasks(metric))
        .collect();
    sheet.heading(format!("By {}", by.name()));
    sheet.parts.push(table(&metrics, &figure));
    let corrected: Vec<Metric> = metrics
        .into_iter()
        .filter(|metric| {
            groups
                .iter()
                .any(|group| group.corrected.contains_key(metric))
        })
        .collect();
    if !corrected.is_empty() {
        sheet.heading(format!(
            "By {}, corrected for the judges' errors",
            by.name()
        ));
        sheet.parts.push(table(&corrected, &|group, metric| {
            sheet::share(group.corrected.get(&metric).copied().unwrap_or_default())
        }));
    }
}

fn repair(sheet: &mut Sheet, models: &[Group]) {
    let bars = models
        .iter()
        .filter(|model| model.rates[&Metric::Ica].n > 0)
        .flat_map(|model| {
            [
                (Metric::Ica, Tone::Dim, "initial"),
                (Metric::FinalAccuracy, Tone::Accent, "final"),
            ]
            .map(|(metric, tone, when)| Bar {
                label: if metric == Metric::Ica {
                    model.name.to_owned()
                } else {
                    String::new()
                },
                tone,
                rate: model.rates[&metric],
                caption: [dim(format!("{when:<8}")), figure(model, metric)].concat(),
            })
        });
    let bars: Vec<Bar> = bars.collect();
    if !bars.is_empty() {
        sheet.heading("Initial to final accuracy");
        sheet.parts.push(Part::Bars(bars));
    }
    let points: Vec<_> = models
        .iter()
        .filter_map(|model| {
            model
                .repair_point()
                .map(|(rsr, end)| (name(model), rsr, end))
        })
        .collect();
    if !points.is_empty() {
        sheet.heading("Repair success against final accuracy");
        sheet.note(
            Tone::Plain,
            match report::repair_correlation(models) {
                Some(r) => format!("Pearson's r = {r:.2}, over {} models", points.len()),
                None => "Pearson's r needs three models that differ on both".to_owned(),
            },
        );
        sheet.parts.push(Part::Scatter(Scatter {
            across: "RSR",
            up: "final accuracy",
            points,
        }));
    }
}

fn cost(sheet: &mut Sheet, study: &Study) {
    sheet.heading("The cost of a solution");
    let costs = study.costs();
    let Some(first) = costs.first() else {
        return sheet.note(
            Tone::Dim,
            "No task was solved by every model. Filter by model to compare fewer.",
        );
    };
    sheet.note(
        Tone::Dim,
        format!(
            "Means over passing runs. Tasks that every model solved: {}.",
            first.tasks
        ),
    );
    let row = |cost: &report::Cost| {
        let name = Span::new(Tone::Plain, cost.model).opening(
            format!("solutions by {}", cost.model),
            keys(cost.cases.iter().copied()),
        );
        let figures = [
            (cost.turns, 1),
            (cost.tool_calls, 1),
            (cost.input_tokens, 0),
            (cost.output_tokens, 0),
            (cost.cost_usd, 4),
        ];
        [vec![name]]
            .into_iter()
            .chain(figures.map(|(value, digits)| {
                plain(or_dash(value.map(|value| format!("{value:.digits$}"))))
            }))
            .collect()
    };
    sheet.table(
        [
            "",
            "turns",
            "tool calls",
            "tokens in",
            "tokens out",
            "dollars",
        ],
        costs.iter().map(row),
    );
}

/// Audit findings and tags, counted by model.
fn marks(sheet: &mut Sheet, models: &[Group]) {
    let mut section = |title: &str, of: fn(&Case) -> Vec<&str>| {
        let sorted: Vec<_> = models
            .iter()
            .map(|model| sorted_by(model.cases.iter().copied(), of))
            .collect();
        let names: std::collections::BTreeSet<&str> = sorted
            .iter()
            .flat_map(|marks| marks.keys().copied())
            .collect();
        let row = |mark: &str| {
            let cells = models.iter().zip(&sorted).map(|(model, marks)| {
                count(
                    &format!("{mark} for {}", model.name),
                    marks.get(mark).into_iter().flatten().copied(),
                )
            });
            [plain(mark)].into_iter().chain(cells).collect()
        };
        if !names.is_empty() {
            sheet.heading(title);
            sheet.table(
                [""].into_iter()
                    .chain(models.iter().map(|model| model.name)),
                names.into_iter().map(row),
            );
        }
    };
    section("Runs with audit findings", |case| {
        case.rules.iter().map(|rule| rule.name()).collect()
    });
    section("Tags", |case| {
        case.tags.iter().map(String::as_str).collect()
    });
}

fn coverage(sheet: &mut Sheet, study: &Study) {
    sheet.heading("Coverage");
    let stages = COVERAGE.map(|(_, words, test)| {
        (
            words.to_owned(),
            keys(study.cases.iter().filter(|case| test(case))),
        )
    });
    let gaps = sorted_by(&study.cases, |case| &case.gap)
        .into_iter()
        .map(|(gap, cases)| (format!("left out, {}", gap.reason()), keys(cases)));
    let copies = (!study.copies.is_empty()).then(|| {
        (
            "left out, a copy of another run".to_owned(),
            study.copies.clone(),
        )
    });
    let sources = sorted_by(&study.cases, |case| case.source.map(LabelSource::name)).into_iter();
    let rows = stages
        .into_iter()
        .chain(gaps)
        .chain(copies)
        .chain(sources.map(|(source, cases)| (format!("label source: {source}"), keys(cases))));
    sheet.table(
        ["", ""],
        rows.map(|(words, keys)| vec![plain(&words), vec![Span::count(Tone::Accent, words, keys)]]),
    );
}
