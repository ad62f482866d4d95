//! A trajectory laid out for reading: one row a call, each with its page. Built on a worker.

use super::{
    text::{Block, Fold, Page, highlight::Syntax},
    theme::Role,
};
use crate::library::search::{Field, Query};
use crate::trajectory::{
    Action, Address, Call, Output, Speaker, Step, StepId, Trajectory, shell, text::one_line,
};
use std::{collections::HashSet, sync::Arc};

const WORDS: Fold = Fold {
    head: 8,
    tail: 4,
    subject: "",
};
const REASONING: Fold = Fold {
    head: 0,
    tail: 0,
    subject: " of reasoning",
};
const REPEATED_WORDS: Fold = Fold {
    head: 2,
    tail: 0,
    subject: "",
};
const INPUT: Fold = Fold {
    head: 24,
    tail: 8,
    subject: "",
};
const OUTPUT: Fold = Fold {
    head: 16,
    tail: 16,
    subject: "",
};
const MOST_HITS: usize = 100_000;

#[derive(Debug)]
pub struct Transcript {
    pub trajectory: Arc<Trajectory>,
    pub rows: Vec<Row>,
    /// The calls past which a verdict cannot be carried.
    pub changing_calls: Vec<Address>,
    pub deliverable_writes: Vec<Address>,
}

#[derive(Debug)]
pub struct Row {
    pub step: StepId,
    pub kind: RowKind,
    pub headline: String,
    pub page: Page,
    /// How many blocks at the top of the page repeat the previous row's.
    repeated: usize,
}

#[derive(Debug)]
pub enum RowKind {
    Call {
        at: Address,
        nature: Nature,
    },
    /// A step without calls, or the heading of a part of a multi-step trial.
    Words,
    Subagent(Arc<Transcript>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Nature {
    Writes,
    Done,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub row: usize,
    pub block: usize,
    pub offset: usize,
}

impl Row {
    pub fn address(&self) -> Option<Address> {
        match self.kind {
            RowKind::Call { at, .. } => Some(at),
            _ => None,
        }
    }

    pub fn place(&self) -> String {
        self.address()
            .map_or_else(|| self.step.to_string(), |at| at.to_string())
    }
}

impl Transcript {
    pub fn new(trajectory: Arc<Trajectory>) -> Self {
        let mut rows = Vec::new();
        for step in trajectory.steps.iter().filter(|step| !step.copied) {
            rows.extend(heading_row(step));
            rows.extend(step_rows(step));
            rows.extend(step.subagents.iter().map(|subagent| {
                let inner = Transcript::new(subagent.trajectory.clone());
                let summary = format!(
                    "A subagent's run of {} steps.",
                    inner.trajectory.step_count()
                );
                let blocks = [
                    Block::prose(&subagent.name, Role::Heading),
                    Block::prose(&summary, Role::Dim),
                ];
                Row {
                    step: step.id,
                    kind: RowKind::Subagent(Arc::new(inner)),
                    headline: one_line(&subagent.name),
                    page: blocks.into_iter().collect(),
                    repeated: 0,
                }
            }));
        }
        Transcript {
            changing_calls: crate::replay::changing_calls(&trajectory),
            deliverable_writes: crate::label::rules::deliverable_writes(&trajectory),
            trajectory,
            rows,
        }
    }

    pub fn row_of(&self, at: Address) -> Option<usize> {
        let first = self.rows.partition_point(|row| row.step < at.step);
        let has_heading = self.rows.get(first)?.address().is_none();
        let index = first + usize::from(has_heading) + at.call as usize;
        (self.rows.get(index)?.address() == Some(at)).then_some(index)
    }

    /// Folded text included. Text that several rows show counts once.
    pub fn search(&self, query: &Query) -> Vec<Hit> {
        let (mut hits, mut searched) = (Vec::new(), HashSet::new());
        for (index, row) in self.rows.iter().enumerate() {
            if matches!(&row.kind, RowKind::Subagent(inner) if !inner.search(query).is_empty()) {
                hits.push(Hit {
                    row: index,
                    block: 0,
                    offset: 0,
                });
            }
            for (number, block) in row.page.blocks.iter().enumerate().skip(row.repeated) {
                if block.is_searched_by(query) && searched.insert(Arc::as_ptr(block)) {
                    let found = query
                        .pattern
                        .find_iter(&block.text)
                        .take(MOST_HITS.saturating_sub(hits.len()));
                    hits.extend(found.map(|found| Hit {
                        row: index,
                        block: number,
                        offset: found.start(),
                    }));
                }
            }
        }
        hits
    }
}

fn heading_row(step: &Step) -> Option<Row> {
    let (name, words) = match &step.hand_over {
        Some(hand_over) => {
            let gate = hand_over
                .gate
                .as_ref()
                .map(|gate| format!(" Its done counted only when this passed: {gate}"))
                .unwrap_or_default();
            let name = format!(
                "{} takes over{}",
                hand_over.teacher,
                if gate.is_empty() { "" } else { ", gated" }
            );
            (
                name,
                format!(
                    "Above is {} as far as {}; from here on, a teacher works.{gate}",
                    hand_over.student_case_id, hand_over.at
                ),
            )
        }
        None => (
            step.heading.clone()?,
            "This step of the trial begins here.".to_owned(),
        ),
    };
    let name = one_line(&name);
    Some(Row {
        step: step.id,
        kind: RowKind::Words,
        headline: format!("── {name} ──"),
        page: [
            Block::prose(&name, Role::Heading),
            Block::prose(&words, Role::Dim),
        ]
        .into_iter()
        .collect(),
        repeated: 0,
    })
}

fn step_rows(step: &Step) -> Vec<Row> {
    let calls: Vec<(Address, &Call)> = step.own_calls().collect();
    let shared_title = match calls[..] {
        [(first, _), .., (last, _)] => format!("output of {first} to {last} together"),
        _ => "output".to_owned(),
    };
    let shared: Page = (step.shared_outputs.iter())
        .flat_map(|o| output_blocks(&shared_title, o))
        .collect();
    let said = !step.message.trim().is_empty();
    let field = if step.speaker == Speaker::Agent {
        Field::Words
    } else {
        Field::Prompts
    };
    let mut opening = Page::default();
    if !step.reasoning.trim().is_empty() {
        opening.push(
            Block::prose(&step.reasoning, Role::Dim)
                .of(field)
                .folded(REASONING),
        );
    }
    if said {
        let words = Block::prose(&step.message, Role::Plain).of(field);
        let stands_alone = calls.is_empty() && shared.blocks.is_empty();
        opening.push(if stands_alone {
            words
        } else {
            words.folded(WORDS)
        });
    }
    if calls.is_empty() {
        opening.blocks.extend(shared.blocks);
        let (kind, headline) = (RowKind::Words, words_headline(step));
        return vec![Row {
            step: step.id,
            kind,
            headline,
            page: opening,
            repeated: 0,
        }];
    }
    let mut reminder = Page::default();
    if said && calls.len() > 1 {
        reminder.push(Block::prose(&step.message, Role::Dim).folded(REPEATED_WORDS));
    }
    let row = |(at, call): (Address, &Call)| {
        let mut page = if at.call == 0 {
            opening.clone()
        } else {
            reminder.clone()
        };
        let repeated = if at.call == 0 { 0 } else { page.blocks.len() };
        if !page.blocks.is_empty() {
            page.push(Block::gap());
        }
        let output = call
            .output
            .iter()
            .flat_map(|output| output_blocks("output", output));
        input_blocks(call)
            .into_iter()
            .chain(output)
            .for_each(|block| page.push(block));
        page.blocks.extend(shared.blocks.iter().cloned());
        if call.output.is_none() && shared.blocks.is_empty() {
            page.push(Block::prose("── no output was recorded", Role::Dim));
        }
        let by_subagent = if step.sidechain { "subagent: " } else { "" };
        Row {
            step: step.id,
            kind: RowKind::Call {
                at,
                nature: nature(call),
            },
            headline: format!("{by_subagent}{}", call.headline()),
            page,
            repeated,
        }
    };
    calls.into_iter().map(row).collect()
}

fn words_headline(step: &Step) -> String {
    let output = step.shared_outputs.first().map(|output| &output.text);
    let mut texts = [Some(&step.message), Some(&step.reasoning), output]
        .into_iter()
        .flatten();
    let words = one_line(
        texts
            .find(|text| !text.trim().is_empty())
            .map_or("", |text| text),
    );
    match step.speaker {
        Speaker::Agent if step.parse_error => "unparsable reply: nothing ran".to_owned(),
        _ if step.sidechain => format!("subagent: {words}"),
        speaker => format!("{speaker}: {words}"),
    }
}

fn nature(call: &Call) -> Nature {
    let commands = shell::commands(call.action.script().unwrap_or(""));
    let writes = commands
        .iter()
        .any(|command| !command.written_files().is_empty());
    match call.action {
        Action::Done => Nature::Done,
        _ if writes || !call.action.edited_files().is_empty() => Nature::Writes,
        _ => Nature::Other,
    }
}

fn input_blocks(call: &Call) -> Vec<Block> {
    let title = || Block::prose(&call.headline(), Role::Heading).of(Field::Commands);
    let code = |text: &str, syntax| Block::code(text, syntax).of(Field::Commands).folded(INPUT);
    match &call.action {
        Action::Keys { keys, .. } if keys.trim().is_empty() => vec![title()],
        Action::Keys { keys, .. } if !keys.ends_with('\n') => vec![
            code(keys, Syntax::Shell).with_gutter("$ "),
            Block::prose("sent without Enter", Role::Dim).with_gutter("  "),
        ],
        Action::Keys { keys, .. } => vec![code(keys, Syntax::Shell).with_gutter("$ ")],
        Action::Shell(shell) => vec![code(&shell.command, Syntax::Shell).with_gutter("$ ")],
        Action::Write { path, content } => {
            vec![
                title(),
                code(content, Syntax::File(path.clone())).with_gutter("  "),
            ]
        }
        Action::Edit { .. } | Action::Patch { .. } => vec![code(&call.input().1, Syntax::Diff)],
        _ => match call.input() {
            (_, arguments) if arguments.is_empty() => vec![title()],
            (language, arguments) => {
                vec![title(), code(&arguments, Syntax::File(language.to_owned()))]
            }
        },
    }
}

fn output_blocks(title: &str, output: &Output) -> Vec<Block> {
    let text = Block::output(&output.text)
        .of(Field::Outputs)
        .folded(OUTPUT);
    let empty = if text.text.is_empty() { ", empty" } else { "" };
    let status = match output.exit_code {
        Some(0) => (Role::Dim, " · exit 0".to_owned()),
        Some(code) => (Role::Fail, format!(" · exit {code}")),
        None if output.failed => (Role::Fail, " · failed".to_owned()),
        None => (Role::Dim, String::new()),
    };
    let heading = Block::spans([(Role::Dim, format!("── {title}{empty}")), status]);

    let mut blocks = vec![Block::gap(), heading];
    blocks.extend((!text.text.is_empty()).then_some(text));
    let remark = |remark: &String| {
        Block::prose(remark, Role::Dim)
            .of(Field::Outputs)
            .folded(WORDS)
            .with_gutter("harness: ")
    };
    blocks.extend(output.remark.as_ref().map(remark));
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_has_a_row_and_calls_are_still_found() {
        let mut run = crate::testing::shell_run(&["ls", "make"]);
        run.steps[1].heading = Some("build".to_owned());
        let second = run.steps[1].id.call(0);
        let transcript = Transcript::new(Arc::new(run));
        assert_eq!(transcript.rows[1].headline, "── build ──");
        assert_eq!(transcript.row_of(second), Some(2));
    }
}
