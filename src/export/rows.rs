//! The list of runs, as JSON rows and as a plain table.

use super::labels;
use crate::{
    label::{Line, Rule, Verdict},
    library::{LabelSource, Standing, search::Hit},
    stats::Class,
    trajectory::{Reward, TrajectoryId, Usage, text::one_line},
};
use serde::Serialize;
use std::{borrow::Cow, collections::BTreeSet};
use unicode_width::UnicodeWidthStr;

#[derive(Serialize)]
pub struct Row<'a> {
    case_id: &'a str,
    trajectory_id: TrajectoryId,
    task_name: Option<&'a str>,
    agent: Option<&'a str>,
    model: Option<&'a str>,
    reward: Option<Reward>,
    steps: usize,
    tool_calls: usize,
    label: Option<Line>,
    label_source: Option<LabelSource>,
    classes: Vec<Class>,
    warnings: Vec<String>,
    usage: Usage,
    disputed: bool,
    reviewed: bool,
    verdict: Option<Verdict>,
    untrusted: bool,
    tags: &'a BTreeSet<String>,
    findings: BTreeSet<Rule>,
    score: Option<f64>,
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hit: Option<Hit>,
}

impl<'a> Row<'a> {
    pub fn new(standing: Standing<'a>) -> Self {
        let (run, info) = (standing.run, &standing.run.info);
        let (record, label_source) = standing.effective().unzip();
        Row {
            case_id: &info.case_id,
            trajectory_id: run.id,
            task_name: info.task_name.as_deref(),
            agent: info.agent.as_deref(),
            model: info.model.as_deref(),
            reward: info.reward,
            steps: run.steps,
            tool_calls: run.tool_calls,
            label: record.map(|record| labels::line(&standing, record.into_owned())),
            label_source,
            classes: standing.classes(),
            warnings: standing.warnings(),
            usage: run.usage,
            disputed: standing.disputed(),
            reviewed: standing.my_label().is_some(),
            verdict: standing.verdict(),
            untrusted: standing.untrusted(),
            tags: &standing.dossier.tags,
            score: standing.dossier.score,
            findings: standing.findings().map(|finding| finding.rule).collect(),
            path: run.source.path.to_string_lossy(),
            hit: None,
        }
    }

    pub fn with_hit(self, hit: Option<Hit>) -> Self {
        Row { hit, ..self }
    }

    pub const HEADER: [&'static str; 7] =
        ["RUN", "MODEL", "CALLS", "REWARD", "LABEL", "FROM", "NOTES"];

    pub fn cells(&self) -> Vec<String> {
        let mut notes: Vec<&str> = self.classes.iter().map(|class| class.name()).collect();
        notes.extend(self.untrusted.then_some("untrusted"));
        notes.extend(self.disputed.then_some("disputed"));
        notes.extend(self.tags.iter().map(String::as_str));
        notes.extend(self.warnings.iter().map(String::as_str));
        vec![
            self.case_id.to_owned(),
            or_dash(self.model),
            self.tool_calls.to_string(),
            or_dash(self.reward),
            or_dash(self.label.as_ref().map(|line| &line.record.label)),
            or_dash(self.label_source.map(LabelSource::name)),
            self.hit.as_ref().map_or_else(
                || notes.join(", "),
                |hit| format!("{}: {}", hit.at, hit.excerpt),
            ),
        ]
    }
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// Columns aligned with spaces.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut lines: Vec<Vec<String>> = vec![header.iter().map(|name| name.to_string()).collect()];
    lines.extend(
        rows.into_iter()
            .map(|row| row.iter().map(|cell| one_line(cell)).collect()),
    );
    let widest = |column: usize| {
        lines
            .iter()
            .map(|line| line[column].width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..header.len()).map(widest).collect();
    let mut table = String::new();
    for line in &lines {
        for (cell, width) in line.iter().zip(&widths) {
            table += cell;
            table.extend(std::iter::repeat_n(' ', width - cell.width() + 2));
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}
