//! Replays in the side pane. Each stays with its own run while the reviewer moves on.

use super::{App, pages};
use crate::{
    label::{Label, Verdict},
    library::RunKey,
    replay::{Event, Report, SandboxKind, Stage, Stop},
    tui::{
        actions::Action,
        message::{Effect, Purpose, ReplayNews, Ticket},
        text::{Block, Page, Pager},
        theme::Role,
    },
};
use ratatui::layout::Size;

/// The pane keeps this much of the end of each stage's log.
const LOG_BYTES: usize = 64 * 1024;

pub struct Replay {
    ticket: Ticket,
    pub stop: Stop,
    /// It was asked for as "the boundary", so it is not shown beside another boundary.
    of_boundary: bool,
    pub purpose: Purpose,
    notices: Vec<String>,
    hidden: bool,
    pub sandbox: Option<SandboxKind>,
    pub state: State,
    pub stage: Stage,
    pub calls_done: usize,
    /// Unknown for a replay read back from the store.
    pub calls: Option<usize>,
    logs: [String; 3],
    pub page: Page,
    pager: Pager,
    /// The pane shows the end of the log until the reviewer scrolls.
    following: bool,
}

#[derive(Debug, PartialEq)]
pub enum State {
    Running,
    Finished(Box<Report>),
    Refused(String),
    Cancelled,
}

impl Replay {
    fn new(ticket: Ticket, stop: Stop, of_boundary: bool, purpose: Purpose) -> Self {
        Replay {
            ticket,
            stop,
            of_boundary,
            purpose,
            notices: Vec::new(),
            hidden: false,
            sandbox: None,
            state: State::Running,
            stage: Stage::Sandbox,
            calls_done: 0,
            calls: None,
            logs: Default::default(),
            page: Page::default(),
            pager: Pager::default(),
            following: true,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        match &self.state {
            State::Finished(report) => Some(report),
            _ => None,
        }
    }

    /// The pane's first row holds the stages, so the page gets the rest.
    pub fn page_size(pane: Size) -> Size {
        Size::new(pane.width, pane.height.saturating_sub(1))
    }

    pub fn pager(&self, pane: Size) -> Pager {
        let mut pager = self.pager;
        if self.following {
            pager.scroll(&self.page, Self::page_size(pane), isize::MAX);
        }
        pager
    }

    pub(super) fn scroll(&mut self, pane: Size, rows: isize) {
        self.pager = self.pager(pane);
        self.pager.scroll(&self.page, Self::page_size(pane), rows);
        self.following = rows == isize::MAX;
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Stage(stage) => self.stage = stage,
            Event::Call { done, .. } => self.calls_done = done,
            Event::Output(text) => {
                let log = &mut self.logs[self.stage as usize];
                log.push_str(&text);
                log.drain(..log.floor_char_boundary(log.len().saturating_sub(LOG_BYTES)));
            }
        }
    }

    fn end(&mut self, state: State) {
        if let State::Finished(report) = &state {
            (self.sandbox, self.notices) = (Some(report.sandbox), report.notices.clone());
        }
        (self.state, self.pager, self.following) = (state, Pager::default(), false);
    }

    fn rebuild_page(&mut self) {
        let mut blocks = Vec::new();
        let mut logs = vec![
            ("sandbox", &self.logs[0]),
            ("terminal", &self.logs[1]),
            ("evaluator", &self.logs[2]),
        ];
        match &self.state {
            State::Running => {}
            State::Cancelled => blocks.push(Block::prose(
                "Stopped; no verdict was stored.",
                Role::Warning,
            )),
            State::Refused(why) => {
                let refusal = if self.purpose == Purpose::Teacher {
                    "No new run was made."
                } else {
                    "This run cannot be replayed."
                };
                blocks.push(Block::prose(refusal, Role::Warning));
                blocks.push(Block::prose(why, Role::Plain));
            }
            State::Finished(report) => {
                let reward = report.reward.map(|reward| format!("  reward {reward}"));
                let verdict = (
                    verdict_role(report.verdict),
                    report.verdict.to_string().to_uppercase(),
                );
                let figures = format!("{}  {:.1} s", reward.unwrap_or_default(), report.seconds);
                blocks.push(Block::spans([verdict, (Role::Plain, figures)]));
                blocks.extend(
                    report
                        .reason
                        .as_ref()
                        .map(|why| Block::prose(why, Role::Warning)),
                );
                let differs = |at| format!("≠ Output differs from the recording at {at}");
                blocks.extend(
                    report
                        .first_difference()
                        .map(|at| Block::prose(&differs(at), Role::Warning)),
                );
                blocks.extend(pages::evaluation(&report.evaluation));
                logs.pop();
                logs.reverse();
            }
        }
        let place = blocks.len().min(1);
        blocks.splice(
            place..place,
            self.notices
                .iter()
                .map(|notice| Block::prose(notice, Role::Warning).with_mark("! ", Role::Warning)),
        );
        for (title, log) in logs.into_iter().filter(|(_, log)| !log.trim().is_empty()) {
            blocks.extend([
                Block::prose(&format!("── {title}"), Role::Dim),
                Block::output(log),
            ]);
        }
        self.page = blocks.into_iter().collect();
    }
}

pub fn verdict_role(verdict: Verdict) -> Role {
    match verdict {
        Verdict::Pass => Role::Pass,
        Verdict::Fail => Role::Fail,
        Verdict::Invalid => Role::Warning,
    }
}

impl App {
    pub(super) fn boundary_stop(&self) -> Option<Stop> {
        let shown = self.library.standing(self.review.as_ref()?.key).shown();
        shown.as_ref().and_then(Label::boundary).map(Stop::At)
    }

    pub fn shown_replay(&self) -> Option<&Replay> {
        let replay = self.replays.get(&self.review.as_ref()?.key)?;
        let outdated = replay.of_boundary && self.boundary_stop() != Some(replay.stop);
        let blind = matches!(replay.purpose, Purpose::Verdict | Purpose::Teacher)
            && self.library.standing(self.review.as_ref()?.key).hidden;
        (!replay.hidden && !outdated && !blind).then_some(replay)
    }

    pub fn running_replays(&self) -> usize {
        self.replays
            .values()
            .filter(|replay| replay.state == State::Running)
            .count()
    }

    pub(super) fn replay_to_boundary(&mut self) {
        let [set, here] = [Action::SetBoundary, Action::ReplayHere].map(|action| self.key(action));
        match self.boundary_stop() {
            Some(stop) => self.start_replay(stop, true, Purpose::Verdict),
            None => self.warn(format!(
                "There is no boundary: {set} sets one, and {here} replays to this call"
            )),
        }
    }

    pub(super) fn replay_to_cursor(&mut self) {
        if let Some(at) = self.call_at_cursor() {
            self.start_replay(Stop::At(at), false, Purpose::Verdict);
        }
    }

    pub(super) fn start_replay(&mut self, stop: Stop, of_boundary: bool, purpose: Purpose) {
        let ticket = self.ticket();
        let Some(review) = &self.review else { return };
        let (key, outermost) = (review.key, review.outermost());
        if let Some(running) = self
            .replays
            .get_mut(&key)
            .filter(|r| r.state == State::Running && (r.stop, r.purpose) == (stop, purpose))
        {
            return running.hidden = false;
        }
        let trajectory = outermost.transcript.trajectory.clone();
        self.replace_replay(key, Replay::new(ticket, stop, of_boundary, purpose));
        self.effects.push(Effect::Replay(
            ticket,
            self.library.run(key).clone(),
            trajectory,
            (stop, purpose),
        ));
    }

    pub(super) fn watch_teacher(&mut self, key: RunKey, ticket: Ticket, from: Stop) {
        self.replace_replay(key, Replay::new(ticket, from, false, Purpose::Teacher));
    }

    fn replace_replay(&mut self, key: RunKey, replay: Replay) {
        if let Some(earlier) = self.replays.insert(key, replay) {
            self.effects.push(Effect::Cancel(earlier.ticket));
        }
    }

    pub(super) fn stop_replays(&mut self, only: Option<RunKey>) {
        let chosen = self
            .replays
            .iter()
            .filter(|(key, _)| only.is_none_or(|only| only == **key));
        let running = chosen.filter(|(_, replay)| replay.state == State::Running);
        let tickets = running
            .map(|(_, replay)| replay.ticket)
            .chain(self.batch.as_ref().map(|batch| batch.ticket));
        let stops: Vec<Effect> = tickets.map(Effect::Cancel).collect();
        if stops.is_empty() {
            self.warn("No replay is running here");
        }
        self.effects.extend(stops);
    }

    pub(super) fn toggle_replay_pane(&mut self) {
        let (was_shown, boundary, ticket) = (
            self.shown_replay().is_some(),
            self.boundary_stop(),
            self.ticket(),
        );
        let Some(key) = self.review.as_ref().map(|review| review.key) else {
            return;
        };
        if let Some(replay) = self.replays.get_mut(&key) {
            replay.hidden =
                was_shown || matches!(replay.state, State::Cancelled | State::Refused(_));
        }
        if was_shown || self.shown_replay().is_some() {
            return;
        }
        match boundary
            .and_then(|stop| self.library.standing(key).dossier.replay_at(stop))
            .cloned()
        {
            Some(stored) => {
                self.replace_replay(key, Replay::new(ticket, stored.at, true, Purpose::Verdict));
                self.effects.push(Effect::Recall(ticket, stored));
            }
            None => self.warn(format!(
                "This boundary has not been replayed: {} does it",
                self.key(Action::Replay)
            )),
        }
    }

    pub(super) fn replay_news(&mut self, ticket: Ticket, news: ReplayNews) {
        let Some((&key, replay)) = self.replays.iter_mut().find(|(_, r)| r.ticket == ticket) else {
            return;
        };
        let (mut verdict, awaited) = (
            None,
            self.review.as_ref().is_some_and(|review| review.key == key),
        );
        match news {
            ReplayNews::Held(held) => {
                self.replays.remove(&key);
                return self.held(held, awaited);
            }
            ReplayNews::Changes(changes, split) => {
                self.replays.remove(&key);
                return if awaited {
                    self.show_changes(&changes, split)
                };
            }
            ReplayNews::Planned {
                sandbox,
                calls,
                notices,
            } => {
                replay.notices = notices;
                (replay.sandbox, replay.calls) = (Some(sandbox), Some(calls))
            }
            ReplayNews::Event(event) => replay.take(event),
            ReplayNews::Refused(why) => replay.end(State::Refused(why)),
            ReplayNews::Cancelled => replay.end(State::Cancelled),
            ReplayNews::Recalled(report) => replay.end(State::Finished(report)),
            ReplayNews::Finished(report, stored) => {
                verdict = Some((report.verdict, replay.stop));
                replay.end(State::Finished(report));
                self.library.set_findings(self.library.run(key).id, *stored);
            }
        }
        replay.rebuild_page();
        if verdict.is_some() {
            self.refresh_marks();
        }
        let in_view = self
            .shown_replay()
            .is_some_and(|shown| shown.ticket == ticket);
        if let Some((verdict, stop)) = verdict.filter(|_| !in_view) {
            let name = &self.library.run(key).info.case_id;
            self.notice = Some((
                verdict_role(verdict),
                format!("Replay of {name} to {stop}: {verdict}"),
            ));
        }
    }
}
