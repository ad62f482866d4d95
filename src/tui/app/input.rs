//! Sends each key to whatever is on top, and each action to its handler.

use super::{App, prompt::Purpose};
use crate::{
    label::{Edit, Outcome},
    store::{BOOKMARK, EXCLUDE},
    tui::{
        actions::{Action, Scope},
        layout::{self, Pane},
        message::{Borrower, Effect},
    },
};
use crossterm::event::{Event, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::layout::Rect;

impl App {
    pub(super) fn input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key_press(key),
            Event::Mouse(mouse) if self.opening.is_none() && self.prompt.is_none() => {
                self.mouse(mouse)
            }
            // Outside a prompt a paste is dropped: its letters would be commands.
            Event::Paste(text) => self.paste(&text),
            Event::Resize(width, height) => self.screen = Rect::new(0, 0, width, height),
            _ => {}
        }
    }

    fn key_press(&mut self, key: KeyEvent) {
        let action = self.keymap.action(key);
        if self.opening.is_some() && action != Some(Action::Interrupt) {
            return self.typed_ahead.push_back(key);
        }
        self.notice = None;
        match action {
            Some(Action::Suspend)
                if self.prompt.is_none() || key.modifiers.contains(KeyModifiers::CONTROL) =>
            {
                self.perform(Action::Suspend)
            }
            _ if self.prompt.is_some() => self.prompt_key(key),
            Some(Action::Pager) => self.perform(Action::Pager),
            Some(action) if self.popup.is_some() => self.popup_action(action),
            Some(action) if self.shown_board().is_some() => self.board_action(action),
            Some(action) if self.pair.is_some() => self.pair_action(action),
            Some(action) => self.perform(action),
            None => {}
        }
    }

    fn popup_action(&mut self, action: Action) {
        use Action::*;
        let size = layout::inside(layout::popup(self.screen)).as_size();
        let Some(popup) = &mut self.popup else { return };
        let motion = match action {
            ScrollDown => PageDown,
            ScrollUp => PageUp,
            other => other,
        };
        match (action, rows_moved(motion, size.height)) {
            (_, Some(rows)) => popup.pager.scroll(&popup.page, size, rows),
            (Copy, _) => self.effects.push(Effect::Copy(popup.page.text())),
            (Back | Quit | Open | Interrupt, _) => self.popup = None,
            _ if action == popup.opener => self.popup = None,
            (Task | Evaluation | Labels | Rubric | Warnings | Help, _) => self.perform(action),
            _ => {}
        }
    }

    pub(super) fn perform(&mut self, action: Action) {
        use Action::*;
        if !action.spec().offered_in(self.scope()) {
            return self.warn(match self.scope() {
                Scope::Review => {
                    format!("That works in the list: {} goes back to it", self.key(Back))
                }
                _ => format!("That works inside a run: {} opens one", self.key(Open)),
            });
        }
        let hidden = self
            .focused()
            .is_some_and(|review| self.library.standing(review.key).hidden);
        let is_empty =
            self.review.is_none() && self.list.keys.is_empty() && self.shown_board().is_none();
        match action {
            Open | Copy | CopyLink | Pager | SideBySide | Tag | Bookmark | Exclude | Replay
            | Controls | ReplayJudges | Judge | Score | ScoreDetails | Continue | Report
            | Scores | Verifier
                if is_empty && !self.scanning && self.list.picked.is_none() =>
            {
                self.warn(match self.library.count() {
                    0 => format!(
                        "There are no runs: quit with {}, and give trajlens a folder that has some",
                        self.key(Quit)
                    ),
                    _ => format!("No run is listed: {} brings them back", self.key(Back)),
                });
            }
            Evaluation | Replay | ReplayHere | ReplayPane | Controls | ReplayJudges | Timeline
            | Compare | NextWrite | PreviousWrite | NextFinding | ScoreDetails | Curve
            | Continue
                if hidden =>
            {
                self.warn(format!(
                    "This review is blind: that waits until you accept a label with {}",
                    self.key(Accept)
                ));
            }
            Curve
                if self
                    .review
                    .as_ref()
                    .is_some_and(|review| !review.marks.curve.is_empty()) =>
            {
                self.tell("The curve is drawn under the strip")
            }
            Judge | Score | Curve => self.propose_asking(action),
            ScoreDetails => self.ask_for_grades(),
            Scores | Report | Verifier => self.ask_for_figures(action),
            NextFinding => self.go_to_finding(),
            SideBySide => self.pair_up(),
            Tag => self.ask(Purpose::Tags),
            Bookmark => self.toggle_tag(BOOKMARK),
            Exclude => self.toggle_tag(EXCLUDE),
            Continue => self.propose_teaching(),
            CopyLink => self.copy_link(),
            CopyExcerpt => self.copy_excerpt(),
            SaveFilter => self.ask_for_filter_name(),
            Queue => self.put_disputed_first(),
            NextWrite => self.go_to_write(true),
            PreviousWrite => self.go_to_write(false),
            Down | Up | PageDown | PageUp | Top | Bottom => match self.scope() {
                Scope::Review => self.move_in_review(action),
                _ => self.move_in_list(action),
            },
            Open if self.review.is_some() => self.open_row(),
            Open => self.open_selected(),
            Back if self.review.is_some() => self.back_from_review(),
            Back => self.widen_list(),
            NextPane => self.switch_pane(1),
            PreviousPane => self.switch_pane(-1),
            ScrollDown => self.scroll_half(Pane::Detail, 1),
            ScrollUp => self.scroll_half(Pane::Detail, -1),
            NextRun => self.open_neighbour(1),
            PreviousRun => self.open_neighbour(-1),
            ToBoundary => self.go_to_boundary(),
            NextCheck => self.go_to_check(true),
            PreviousCheck => self.go_to_check(false),
            NextJudge => self.go_to_next_judge(),

            Accept => self.accept(false),
            Adjudicate => self.accept(true),
            Skip => self.skip(),
            Undo => self.undo(),
            SetBoundary => self.edit_at_cursor(Edit::Boundary),
            MarkCheck => self.edit_at_cursor(Edit::ToggleCheck),
            MarkRepair => self.edit_at_cursor(Edit::ToggleRepair),
            SwitchType => self.edit(Edit::SwitchType),
            NoCandidate => self.edit(Edit::NoCandidate),
            ExposesError => self.edit(Edit::Outcome(Some(Outcome::ExposesError))),
            SupportsPass => self.edit(Edit::Outcome(Some(Outcome::SupportsPass))),
            NoResult => self.edit(Edit::Outcome(Some(Outcome::NoEffectiveResult))),
            NotChecked => self.edit(Edit::Outcome(None)),

            Note => self.ask(Purpose::Note),
            Search => self.ask(Purpose::Search),
            Filter => self.ask(Purpose::Filter),
            Export => self.ask(Purpose::Export),
            Palette => self.ask(Purpose::Command),
            Task | Evaluation | Labels | Rubric | Warnings | Help => self.show_page(action),
            Fold => self.toggle_fold(false),
            FoldAll => self.toggle_fold(true),
            NextHit => self.go_to_hit(1),
            PreviousHit => self.go_to_hit(-1),
            Copy => self.copy(),
            Pager => self.page_elsewhere(),
            EditNote => self.edit_note(),
            Suspend => self.effects.push(Effect::Lend(Borrower::Suspension)),

            Replay if self.review.is_some() => self.replay_to_boundary(),
            Replay | Controls | ReplayJudges | Timeline => self.propose(action),
            Compare => self.compare_outputs(),
            Changes => self.ask_for_changes(),
            Shell => self.open_shell(),
            ReplayHere => self.replay_to_cursor(),
            ReplayPane => self.toggle_replay_pane(),
            StopReplay => self.stop_replays(self.review.as_ref().map(|review| review.key)),

            SortNext => self.sort_by_neighbour(1),
            SortPrevious => self.sort_by_neighbour(-1),
            SortReverse => self.sort_by(self.list.order.column),

            Interrupt if self.running_replays() > 0 || self.batch.is_some() => {
                self.stop_replays(None)
            }
            Interrupt | Quit => self.quit = true,
        }
    }

    fn page_elsewhere(&mut self) {
        let text = match (&self.popup, self.shown_board(), self.focused()) {
            (Some(popup), ..) => Some(popup.page.text()),
            (_, Some(board), _) => Some(board.sheet.text(self.screen.width.into())),
            (.., Some(review)) if review.focus == Pane::Replay => {
                self.shown_replay().map(|replay| replay.page.text())
            }
            (.., review) => review
                .and_then(|review| review.reader.row())
                .map(|row| row.page.text()),
        };
        match text {
            Some(text) => self.effects.push(Effect::Lend(Borrower::Pager(text))),
            None => self.warn(format!(
                "There is no text here to page: {} opens a run",
                self.key(Action::Open)
            )),
        }
    }

    fn copy(&mut self) {
        let text = match self.focused() {
            None => self
                .list
                .selected()
                .map(|key| self.library.run(key).info.case_id.clone()),
            Some(review) if review.focus == Pane::Replay => {
                self.shown_replay().map(|r| r.page.text())
            }
            Some(review) => review.reader.row().map(|row| {
                let call = row
                    .address()
                    .and_then(|at| review.reader.transcript.trajectory.call(at));
                match call.filter(|_| review.focus == Pane::Outline) {
                    Some(call) => call.input().1.into_owned(),
                    None => row.page.text(),
                }
            }),
        };
        match text.filter(|text| !text.is_empty()) {
            Some(text) => self.effects.push(Effect::Copy(text)),
            None => self.warn("There is nothing here to copy"),
        }
    }
}

/// How far a motion goes in a pane of this height; the ends of `isize` mean the ends of the pane.
pub(super) fn rows_moved(action: Action, height: u16) -> Option<isize> {
    let page = (height as isize - 2).max(1);
    Some(match action {
        Action::Down => 1,
        Action::Up => -1,
        Action::PageDown => page,
        Action::PageUp => -page,
        Action::Top => isize::MIN,
        Action::Bottom => isize::MAX,
        _ => return None,
    })
}

pub(super) fn moved(index: usize, by: isize, count: usize) -> usize {
    index.saturating_add_signed(by).min(count.saturating_sub(1))
}
