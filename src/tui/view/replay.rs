//! The replay pane.

use super::Canvas;
use crate::{
    label::Verdict,
    replay::Stage,
    tui::{
        actions::Action,
        app::replays::{Replay, State},
        layout,
        message::Purpose,
        theme::Role,
    },
};
use ratatui::{
    layout::{Constraint, Layout, Rect},
    text::Span,
};

impl Canvas<'_> {
    pub(super) fn replay(&mut self, area: Rect, replay: &Replay, focused: bool) {
        let inside = layout::inside(area);
        let [stages, body] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
        let pager = replay.pager(inside.as_size());
        let mut title = vec![self.span(
            Role::Heading,
            format!(
                "{} {}",
                if replay.purpose == Purpose::Teacher {
                    "Teacher from"
                } else {
                    "Replay to"
                },
                replay.stop
            ),
        )];
        title.extend(
            replay
                .sandbox
                .map(|sandbox| self.span(Role::Dim, format!(" · {sandbox}"))),
        );
        let mut foot = Vec::from(match replay.state {
            State::Running => self.hint(Action::StopReplay, "stop"),
            _ => self.hint(Action::ReplayPane, "hide"),
        });
        if let Some(percent) = pager.percent(&replay.page, body.as_size()) {
            foot.push(Span::raw("  "));
            foot.extend(
                self.hint(Action::NextPane, "to scroll  ")
                    .into_iter()
                    .filter(|_| !focused),
            );
            foot.push(self.span(Role::Dim, format!("{percent}%")));
        }
        self.frame(area, title, foot, focused);
        self.line(stages, self.stages(replay));
        self.page(body, &replay.page, pager, None);
    }

    fn stages(&self, replay: &Replay) -> Vec<Span<'static>> {
        let Some(calls) = replay.calls else {
            let stored = matches!(replay.state, State::Finished(_));
            return vec![self.span(
                Role::Dim,
                if stored {
                    "an earlier replay, from the store"
                } else {
                    ""
                },
            )];
        };
        let graded =
            matches!(&replay.state, State::Finished(report) if report.verdict != Verdict::Invalid);
        let done = if replay.stage > Stage::Calls {
            calls
        } else {
            replay.calls_done
        };
        let stages = [
            (Stage::Sandbox, "sandbox".to_owned()),
            (
                Stage::Calls,
                if replay.purpose == Purpose::Teacher && done == calls {
                    "teacher".to_owned()
                } else {
                    format!("{done}/{calls} calls")
                },
            ),
            (
                Stage::Tests,
                match replay.purpose {
                    Purpose::Verdict | Purpose::Teacher => "tests",
                    Purpose::Shell => "shell",
                    Purpose::Changes(_) => "files",
                }
                .to_owned(),
            ),
        ];
        let span = |(stage, name): (Stage, String)| {
            let (role, mark) = match replay.state {
                _ if stage < replay.stage || graded => (Role::Dim, '✔'),
                _ if stage > replay.stage => (Role::Dim, '·'),
                State::Running => (Role::Key, '▸'),
                State::Cancelled => (Role::Dim, '■'),
                _ => (Role::Warning, '✗'),
            };
            self.span(role, format!("{mark} {name}  "))
        };
        stages.map(span).into()
    }
}
