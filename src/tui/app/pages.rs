//! The pages that open over the screen: the task, the evaluator's output, labels, warnings and help.

use super::{App, Popup, review::Review};
use crate::{
    label::{self, Record},
    trajectory::{Evaluation, TestStatus},
    tui::{
        actions::{ACTIONS, Action},
        text::{Block, Pager},
        theme::Role,
    },
};

const MARKS: &[(&str, &str)] = &[
    (
        "◆",
        "The boundary: the call after which the first candidate existed",
    ),
    (
        "+",
        "After an address: that call also holds the first check",
    ),
    (
        "✗ ✓ ?",
        "A check of the first round, which exposes an error, supports a pass or gives no result",
    ),
    (
        "◇ ~",
        "The boundary and the label that the rules suggest, where nobody has given one",
    ),
    (
        "◌",
        "Likely a check: suggested by rules, and no part of the label",
    ),
    ("↻", "The first repair"),
    (
        "✎ ⚑ »",
        "A call that writes a file; the completion signal; a subagent",
    ),
    ("a b c", "The judges who put the boundary on this call"),
    (
        "≠",
        "Differs from the label on screen; on a call, the first whose replayed output really differs",
    ),
    ("P F", "A replay to this call passed or failed"),
    (
        "▁▄█",
        "Under the strip: the verifier's score of the run so far",
    ),
    (
        "†",
        "An audit finding: the claim and the evidence come apart",
    ),
    ("★ #tag", "A bookmark, and a tag"),
    ("!", "The run has warnings"),
];

impl App {
    pub(super) fn show_page(&mut self, opener: Action) {
        let (title, blocks) = match (opener, self.focused()) {
            (Action::Task, Some(review)) => ("Task", task(review)),
            (Action::Evaluation, Some(review)) => {
                ("Recorded evaluator output", self.recorded(review))
            }
            (Action::Labels, Some(review)) => ("Labels", self.labels(review)),
            (Action::Rubric, _) => ("How to label", document(label::RUBRIC)),
            (Action::Warnings, _) => ("Warnings", self.warnings()),
            _ => ("Help", self.help()),
        };
        self.pop_up(opener, title, blocks);
    }

    pub(super) fn pop_up(&mut self, opener: Action, title: &str, blocks: Vec<Block>) {
        self.popup = Some(Popup {
            opener,
            title: title.to_owned(),
            page: blocks.into_iter().collect(),
            pager: Pager::default(),
        });
    }

    fn recorded(&self, review: &Review) -> Vec<Block> {
        let info = &self.library.run(review.key).info;
        let reward = info
            .reward
            .map_or("No reward was recorded".to_owned(), |r| {
                format!("Reward {r}")
            });
        let mut blocks = vec![Block::prose(&reward, Role::Heading)];
        blocks.extend(
            info.exception
                .as_ref()
                .map(|e| Block::prose(e, Role::Warning)),
        );
        let none = format!(
            "The files hold no evaluator output. {} replays the run to a call and gets it.",
            self.key(Action::ReplayHere)
        );
        blocks.extend(
            review
                .evaluation
                .as_ref()
                .map_or_else(|| vec![Block::prose(&none, Role::Dim)], evaluation),
        );
        blocks
    }

    fn labels(&self, review: &Review) -> Vec<Block> {
        let standing = self.library.standing(review.key);
        let reviewer = &self.library.reviewer;
        let amended = standing
            .dossier
            .blind
            .iter()
            .filter(|r| r.source == *reviewer && Some(*r) != standing.my_label());
        let all = standing
            .others()
            .chain(amended.map(|record| (record, false)))
            .chain(standing.my_label().map(|mine| (mine, false)));
        let mut blocks: Vec<Block> = all
            .flat_map(|(record, stale)| describe(record, stale))
            .collect();
        if standing.hidden {
            blocks.push(Block::prose(
                "This review is blind: the labels appear once you accept yours.",
                Role::Dim,
            ));
        } else if blocks.is_empty() {
            blocks.push(Block::prose(
                "Nobody has labelled this run. Import judges' files with --labels.",
                Role::Dim,
            ));
        } else if let Some(vote) = standing.vote() {
            let how = match self.library.panel.tie_breaker().filter(|_| vote.tie_break) {
                Some(judge) => format!("No majority, so {judge} decides"),
                None => "The judges' vote".to_owned(),
            };
            blocks.push(Block::prose(
                &format!("{how}: {}", vote.label),
                Role::Heading,
            ));
        }
        blocks
    }

    fn warnings(&self) -> Vec<Block> {
        let item = |text: &String| Block::prose(text, Role::Plain).with_gutter("! ");
        let mut blocks = Vec::new();
        let keys = self
            .review
            .as_ref()
            .map_or_else(|| self.list.keys.clone(), |review| vec![review.key]);
        if self.review.is_none() {
            blocks.extend(self.problems.iter().take(1000).map(item));
        }
        let warned = keys
            .iter()
            .map(|&key| self.library.standing(key))
            .filter(|s| !s.warnings().is_empty());
        for standing in warned.take(300) {
            blocks.push(Block::prose(&standing.run.info.case_id, Role::Heading));
            blocks.extend(standing.warnings().iter().map(item));
        }
        if blocks.is_empty() {
            blocks.push(Block::prose("There are no warnings here.", Role::Dim));
        }
        blocks
    }

    fn help(&self) -> Vec<Block> {
        let line = |keys: &str, help| {
            Block::prose(help, Role::Plain).with_gutter(format!("  {keys:<16} "))
        };
        let offered: Vec<_> = ACTIONS
            .iter()
            .filter(|spec| spec.offered_in(self.scope()))
            .collect();
        let mut blocks = Vec::new();
        for group in offered.chunk_by(|a, b| a.group == b.group) {
            blocks.push(Block::prose(group[0].group, Role::Heading));
            blocks.extend(
                group
                    .iter()
                    .map(|spec| match &self.keymap.keys(spec.action)[..] {
                        [] => line(&self.key(spec.action), spec.help),
                        keys => line(&keys.join(" "), spec.help),
                    }),
            );
            blocks.push(Block::gap());
        }
        blocks.push(Block::prose("Marks", Role::Heading));
        blocks.extend(MARKS.iter().map(|(mark, meaning)| line(mark, meaning)));
        blocks
    }
}

fn task(review: &Review) -> Vec<Block> {
    match &review.reader.transcript.trajectory.instruction {
        Some(instruction) => vec![Block::prose(instruction, Role::Plain)],
        None => vec![Block::prose(
            "This run does not record its instruction.",
            Role::Dim,
        )],
    }
}

fn document(markdown: &str) -> Vec<Block> {
    let block = |line: &str| match (line.strip_prefix("# "), line.strip_prefix("- ")) {
        (Some(heading), _) => Block::prose(heading, Role::Heading),
        (_, Some(item)) => Block::prose(item, Role::Plain).with_gutter("- "),
        _ => Block::prose(line, Role::Plain),
    };
    markdown.lines().map(block).collect()
}

fn describe(record: &Record, stale: bool) -> Vec<Block> {
    let mut facts = vec![record.kind.name().to_owned()];
    facts.extend(stale.then(|| "stale".to_owned()));
    facts.extend((record.blind == Some(true)).then(|| "blind".to_owned()));
    facts.extend(
        record
            .rubric
            .as_ref()
            .filter(|_| record.votes())
            .map(|version| format!("version {version}")),
    );
    facts.extend(record.adjudicated.then(|| "adjudicated".to_owned()));
    facts.extend(
        record
            .created_at
            .map(|time| time.strftime("%F %R UTC").to_string()),
    );
    let title = [
        (Role::Judge, record.source.clone()),
        (Role::Heading, format!("  {}", record.label)),
        (Role::Dim, format!("  {}", facts.join(", "))),
    ];
    let checks: Vec<String> = record
        .label
        .checks()
        .iter()
        .map(ToString::to_string)
        .collect();
    let repair = record.label.candidate.as_ref().and_then(|c| c.first_repair);
    let details = [
        ("  checks  ", checks.join(" ")),
        (
            "  repair  ",
            repair.map(|at| at.to_string()).unwrap_or_default(),
        ),
        ("  note    ", record.note.clone()),
    ];
    let details = details.into_iter().filter(|(_, text)| !text.is_empty());
    let details = details.map(|(name, text)| Block::prose(&text, Role::Plain).with_gutter(name));
    [Block::spans(title)]
        .into_iter()
        .chain(details)
        .chain([Block::gap()])
        .collect()
}

/// Failed tests come first, since they are what the reviewer is looking for.
pub fn evaluation(evaluation: &Evaluation) -> Vec<Block> {
    let mut tests: Vec<_> = evaluation.tests.iter().collect();
    tests.sort_by_key(|test| test.status != TestStatus::Failed);
    let mut blocks = Vec::new();
    for test in tests.into_iter().take(500) {
        let (role, mark) = match test.status {
            TestStatus::Passed => (Role::Pass, "✔ "),
            TestStatus::Failed => (Role::Fail, "✗ "),
            TestStatus::Skipped => (Role::Dim, "- "),
        };
        blocks.push(Block::prose(&test.name, Role::Plain).with_mark(mark, role));
        let message = test
            .message
            .as_ref()
            .filter(|_| test.status == TestStatus::Failed);
        blocks.extend(message.map(|message| Block::prose(message, Role::Dim).with_gutter("    ")));
    }
    if !evaluation.output.trim().is_empty() {
        blocks.extend([
            Block::prose("── evaluator", Role::Dim),
            Block::output(&evaluation.output),
        ]);
    }
    blocks
}
