//! The diagnostics as JSON and CSV; `page` lays them out for reading.

mod page;

use super::{json, sheet::Format};
use crate::{
    label::{Meaning, Rule, file::table::guard},
    library::{
        LabelSource,
        report::{self, Case, Gap, Group, Grouping, Study},
    },
    stats::{
        Class, Rate,
        diagnostics::{Metric, Pooling},
    },
    trajectory::text::literal,
};
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct View {
    pub by: Grouping,
    pub pooling: Pooling,
}

type Test = fn(&Case) -> bool;

/// Each stage's name in JSON, its words, and who reaches it.
const COVERAGE: [(&str, &str, Test); 5] = [
    ("runs", "runs", |_| true),
    ("with_reward", "with a recorded reward", |case| {
        case.seen.passed.is_some()
    }),
    ("with_candidate", "with a candidate", |case| {
        case.seen
            .facts
            .is_some_and(|facts| facts.meaning != Meaning::NoCandidate)
    }),
    ("checked", "checked", |case| {
        case.seen
            .facts
            .is_some_and(|facts| matches!(facts.meaning, Meaning::Checked(_)))
    }),
    ("replayed", "validly replayed", |case| case.gap.is_none()),
];

fn is_in(case: &Case, class: Class) -> bool {
    case.seen.facts.is_some_and(|facts| facts.is(class))
}

fn sorted_by<'a, K: Ord, I: IntoIterator<Item = K>>(
    cases: impl IntoIterator<Item = &'a Case>,
    keys: impl Fn(&'a Case) -> I,
) -> BTreeMap<K, Vec<&'a Case>> {
    let mut sorted: BTreeMap<K, Vec<&Case>> = BTreeMap::new();
    for case in cases {
        keys(case)
            .into_iter()
            .for_each(|key| sorted.entry(key).or_default().push(case));
    }
    sorted
}

/// What a reader must know before trusting the figures, and the command that mends it.
pub fn cautions(study: &Study) -> Vec<String> {
    let count = |test: Test| study.cases.iter().filter(|case| test(case)).count();
    let all = study.cases.len();
    let cautions = [
        (
            count(|case| case.source == Some(LabelSource::Rules)),
            (
                "Labels from the rules alone, not from a judge or a person",
                " `trajlens judge` supplies judges' labels.",
            ),
        ),
        (
            count(|case| case.gap == Some(Gap::NotReplayed)),
            (
                "Checked candidates without a replay",
                " Every figure from EDR on needs one: `trajlens replay` supplies them.",
            ),
        ),
        (
            count(|case| case.seen.passed.is_none()),
            (
                "Runs without a recorded reward",
                " They are in no pass rate, nor in RSR, ICA or net gain.",
            ),
        ),
        (
            count(|case| {
                let replayed = |facts: crate::stats::Facts| {
                    facts.candidate_passed.is_some()
                        || !matches!(facts.meaning, Meaning::Checked(_))
                };
                case.seen
                    .audited
                    .zip(case.seen.judged)
                    .is_some_and(|((human, _), judged)| replayed(human) != replayed(judged))
            }),
            (
                "Audited runs replayed at only one of the person's and the judges' boundaries",
                " They correct only VTR and VOR: `trajlens replay`, also with `--at judges`, supplies the other.",
            ),
        ),
        (
            study.hidden,
            ("Runs left out because blind review hides them", ""),
        ),
    ];
    cautions
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, (what, cure))| format!("{what}: {count} of {}.{cure}", all + study.hidden))
        .collect()
}

fn rates(rates: &BTreeMap<Metric, Rate>) -> Map<String, Value> {
    rates
        .iter()
        .map(|(metric, rate)| (metric.key(), json!(rate)))
        .collect()
}

fn counts<K>(sorted: BTreeMap<K, Vec<&Case>>, name: impl Fn(K) -> String) -> Value {
    sorted
        .into_iter()
        .map(|(key, cases)| (name(key), json!(cases.len())))
        .collect::<Map<_, _>>()
        .into()
}

fn group_json(group: &Group) -> Value {
    let cases = || group.cases.iter().copied();
    let mut coverage: Value = COVERAGE
        .map(|(name, _, test)| (name, cases().filter(|case| test(case)).count()))
        .into_iter()
        .collect();
    coverage["left_out"] = counts(sorted_by(cases(), |case| &case.gap), Gap::reason);
    coverage["label_sources"] = counts(
        sorted_by(cases(), |case| case.source.map(LabelSource::name)),
        str::to_owned,
    );
    let mut fields = json!({"name": group.name});
    rates(&group.rates)
        .into_iter()
        .for_each(|(name, rate)| fields[name] = rate);
    fields["corrected"] = json!((!group.corrected.is_empty()).then(|| rates(&group.corrected)));
    fields["coverage"] = coverage;
    fields["classes"] = Class::ALL
        .map(|class| {
            (
                class.name(),
                cases().filter(|case| is_in(case, class)).count(),
            )
        })
        .into_iter()
        .collect();
    fields["findings"] = counts(sorted_by(cases(), |case| &case.rules), |rule: &Rule| {
        rule.name().to_owned()
    });
    fields["tags"] = counts(sorted_by(cases(), |case| &case.tags), String::clone);
    fields
}

pub fn as_json(study: &Study, view: View) -> Value {
    let groups = study.groups(view.by, view.pooling);
    let correlation = match view.by {
        Grouping::Model => report::repair_correlation(&groups),
        _ => report::repair_correlation(&study.groups(Grouping::Model, Pooling::Pooled)),
    };
    json!({
        "overall": group_json(&study.overall(Pooling::Pooled)),
        "averaged": group_json(&study.overall(Pooling::Averaged)),
        "by": view.by.name(),
        "groups_are": view.pooling.name(),
        "groups": groups.iter().map(group_json).collect::<Value>(),
        "rsr_final_correlation": correlation,
        "cost": study.costs(),
        "audit_sample": study.sample.as_ref().map(|sample| &sample.name),
        "pass_at": study.pass_at,
        "copies": study.copies.len(),
        "cautions": cautions(study),
    })
}

/// One figure a row.
fn as_csv(study: &Study, view: View) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record([
        "by",
        "group",
        "pooling",
        "estimate",
        "metric",
        "k",
        "n",
        "value",
        "low",
        "high",
        "runs",
        "runs_labelled_by_rules",
    ])?;
    let overall = [Pooling::Pooled, Pooling::Averaged]
        .map(|pooling| ("overall", pooling, study.overall(pooling)));
    let groups = study
        .groups(view.by, view.pooling)
        .into_iter()
        .map(|group| (view.by.name(), view.pooling, group));
    for (by, pooling, group) in overall.into_iter().chain(groups) {
        let by_rules = group
            .cases
            .iter()
            .filter(|case| case.source == Some(LabelSource::Rules))
            .count();
        for (estimate, rates) in [("labels", &group.rates), ("corrected", &group.corrected)] {
            for (
                metric,
                Rate {
                    k,
                    n,
                    value,
                    low,
                    high,
                },
            ) in rates
            {
                let name = guard(&literal(group.name));
                table.serialize((
                    by,
                    name,
                    pooling.name(),
                    estimate,
                    metric.key(),
                    k,
                    n,
                    value,
                    low,
                    high,
                    group.cases.len(),
                    by_rules,
                ))?;
            }
        }
    }
    Ok(table.into_inner()?)
}

pub use page::sheet;

pub fn render(study: &Study, view: View, format: Format, width: usize) -> Result<Vec<u8>> {
    Ok(match format {
        Format::Json => json::to_line(&as_json(study, view))?,
        Format::Csv => as_csv(study, view)?,
        _ => sheet(study, view).render(format, width),
    })
}
