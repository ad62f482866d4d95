//! Looking inside a replay: its output beside the recording, its changed files, and a shell.

use super::App;
use crate::{
    replay::{Changes, Drift, Held, Stop},
    trajectory::{Address, Trajectory, text},
    tui::{
        actions::Action,
        layout,
        message::{Borrower, Effect, Purpose},
        text::{Block, fit, highlight::Syntax},
        theme::Role,
    },
};
use similar::{DiffTag, TextDiff};
use std::time::Duration;

const MOST_COMPARED_LINES: usize = 2000;

impl App {
    pub(super) fn open_shell(&mut self) {
        if let Some(at) = self.call_at_cursor() {
            self.start_replay(Stop::At(at), false, Purpose::Shell);
        }
    }

    /// Only while the reviewer is still waiting for it; otherwise the sandbox is let go.
    pub(super) fn held(&mut self, held: Held, awaited: bool) {
        let free = self.prompt.is_none() && self.popup.is_none() && self.opening.is_none();
        self.effects.push(if awaited && free {
            Effect::Lend(Borrower::Shell(held))
        } else {
            Effect::Release(held)
        });
    }

    pub(super) fn ask_for_changes(&mut self) {
        let split = self
            .review
            .as_ref()
            .and_then(|review| review.marks.label.as_ref()?.boundary());
        self.start_replay(Stop::End, false, Purpose::Changes(split));
    }

    pub(super) fn show_changes(&mut self, changes: &Changes, split: Option<Address>) {
        let mut blocks = Vec::new();
        for (title, files) in changes.titled(split) {
            blocks.push(Block::prose(&format!("━━ {title}"), Role::Boundary));
            for file in files {
                let diff = Block::code(&file.diff, Syntax::Diff);
                diff.highlight();
                blocks.extend([
                    Block::prose(&format!("{} {}", file.kind, file.path), Role::Heading),
                    diff,
                ]);
            }
            blocks.push(Block::gap());
        }
        self.pop_up(Action::Changes, "Changed files", blocks);
    }

    /// This call's if it was replayed, else the first that differs.
    pub(super) fn compare_outputs(&mut self) {
        let (Some(review), Some(report)) = (
            &self.review,
            self.shown_replay().and_then(|replay| replay.report()),
        ) else {
            let [replay, stored] =
                [Action::Replay, Action::ReplayPane].map(|action| self.key(action));
            return self.warn(format!("There is no replay to compare with: {replay} runs one, and {stored} shows a stored one"));
        };
        let reader = review.outermost();
        let cursor = reader.row().and_then(|row| row.address());
        let here = report
            .calls
            .iter()
            .find(|call| cursor.is_some_and(|at| call.at >= at && call.at.step == at.step));
        let Some(call) = here.or(report
            .calls
            .iter()
            .find(|call| call.drift == Drift::Differs))
        else {
            return self.warn("This call was not replayed, and no replayed call's output differs");
        };
        let width = layout::inside(layout::popup(self.screen)).width as usize;
        let blocks = side_by_side(
            &recorded_output(&reader.transcript.trajectory, call.at),
            &call.text,
            call.drift == Drift::Differs,
            width,
        );
        let finding = match call.drift {
            Drift::Same => "the same",
            Drift::Volatile => "the same but for times, ids or names",
            Drift::Differs => "different",
            Drift::Unknown => "not comparable",
        };
        self.pop_up(
            Action::Compare,
            &format!("Output of {}: {finding}", call.at),
            blocks,
        );
    }
}

fn recorded_output(trajectory: &Trajectory, at: Address) -> String {
    let own = trajectory.call(at).and_then(|call| call.output.as_ref());
    let shared = trajectory
        .step(at.step)
        .into_iter()
        .flat_map(|step| &step.shared_outputs);
    own.into_iter()
        .chain(shared)
        .map(|output| output.text.as_str())
        .collect()
}

fn side_by_side(recorded: &str, replayed: &str, really_differs: bool, width: usize) -> Vec<Block> {
    let lines = |raw| -> Vec<String> {
        let shown = text::plain(raw);
        shown
            .lines()
            .take(MOST_COMPARED_LINES)
            .map(|line| line.trim_end().replace('\t', "    "))
            .collect()
    };
    let (left, right, half) = (
        lines(recorded),
        lines(replayed),
        width.saturating_sub(3) / 2,
    );
    let row = |roles: [Role; 2], left: &str, mark: &str, right: &str| {
        Block::spans([
            (roles[0], fit(left, half)),
            (Role::Dim, format!(" {mark} ")),
            (roles[1], fit(right, half)),
        ])
    };
    let [old, new] =
        [&left, &right].map(|side| side.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(20))
        .diff_slices(&old, &new);
    let mut blocks = vec![row([Role::Heading; 2], "recorded", "│", "replayed")];
    for (tag, before, after) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
        let (roles, mark) = if tag == DiffTag::Equal {
            ([Role::Plain; 2], "│")
        } else if !really_differs {
            ([Role::Plain; 2], "~")
        } else {
            ([Role::Removed, Role::Added], "≠")
        };
        let (before, after) = (&old[before], &new[after]);
        for line in 0..before.len().max(after.len()) {
            blocks.push(row(
                roles,
                before.get(line).unwrap_or(&""),
                mark,
                after.get(line).unwrap_or(&""),
            ));
        }
    }
    blocks
}
