//! The review screen: its title and the pane that shows one call.

use super::{Canvas, short_model};
use crate::{
    library::Standing,
    tui::{
        actions::Action,
        app::review::Review,
        layout::{self, Pane},
        text::{Block, Page, Pager},
        theme::Role,
        transcript::RowKind,
    },
};
use ratatui::{layout::Rect, text::Span};
use std::collections::HashMap;

impl Canvas<'_> {
    pub(super) fn review(&mut self, review: &Review) {
        let (standing, layout) = (
            self.app.library.standing(review.key),
            self.app.review_layout(),
        );
        self.review_title(layout.title, &standing);
        self.strip(layout.strip, review);
        self.outline(layout.outline, review);
        self.detail(layout.detail, review, &standing);
        if let Some(replay) = self.app.shown_replay() {
            self.replay(layout.replay, replay, review.focus == Pane::Replay);
        }
        self.labels(layout.labels, &standing);
    }

    pub(super) fn result(&self, standing: &Standing) -> Span<'static> {
        match standing.run.info.reward {
            Some(_) if standing.passed() == Some(true) => self.span(Role::Pass, "final PASS"),
            Some(reward) if reward.value() == 0.0 => self.span(Role::Fail, "final FAIL"),
            Some(reward) => self.span(Role::Fail, format!("final FAIL {reward}")),
            None if standing.hidden => self.span(Role::Key, "blind"),
            None => self.span(Role::Dim, "no reward"),
        }
    }

    fn review_title(&mut self, area: Rect, standing: &Standing) {
        let (info, list, wide) = (&standing.run.info, &self.app.list, area.width >= 110);
        let mut left = vec![self.span(Role::Heading, format!(" {}", info.case_id))];
        left.push(self.span(
            Role::Key,
            format!(
                "{}{}",
                if standing.is_bookmarked() { " ★" } else { "" },
                super::tags(standing)
            ),
        ));
        let agent = info.agent.as_deref().filter(|_| wide);
        for name in [agent, info.model.as_deref().map(short_model)]
            .into_iter()
            .flatten()
        {
            left.push(self.span(Role::Dim, format!(" · {name}")));
        }
        let mut right = Vec::new();
        if !standing.warnings().is_empty() {
            right.push(self.span(Role::Warning, "!  "));
        }
        right.extend(standing.dossier.score.map(|score| {
            self.span(
                crate::tui::app::grades::score_role(score),
                format!("score {score:.2}  "),
            )
        }));
        right.push(self.result(standing));
        if standing.disputed() {
            let judges = if wide { "judges " } else { "" };
            right.push(self.span(
                Role::Warning,
                format!("  {judges}split {}", split(standing)),
            ));
        }
        let (place, count, reviewed) = (list.cursor + 1, list.keys.len(), list.tally.reviewed);
        right.push(self.span(
            Role::Plain,
            match wide {
                true => format!("  {place} of {count}, {reviewed} reviewed "),
                false => format!("  {place}/{count}, {reviewed} ✔ "),
            },
        ));
        self.fill(area, Role::Bar);
        self.split_line(area, left, right);
    }

    fn detail(&mut self, area: Rect, review: &Review, standing: &Standing) {
        let (reader, focused) = (&review.reader, review.focus == Pane::Detail);
        if area.is_empty() {
            return;
        }
        let Some(row) = reader.row() else {
            let reasons = standing
                .warnings()
                .into_iter()
                .map(|why| Block::prose(&why, Role::Warning));
            let page: Page = [Block::prose("This run has no steps.", Role::Plain)]
                .into_iter()
                .chain(reasons)
                .collect();
            return self.paged(area, Vec::new(), focused, (&page, Pager::default()), None);
        };
        let mut title = vec![self.span(Role::Heading, row.place())];
        title.extend(
            review
                .marks
                .findings_at(reader.cursor)
                .map(|finding| self.span(Role::Warning, format!("  † {}", finding.rule.name()))),
        );
        let mark = super::outline::mark(review, reader.cursor);
        if !mark.meaning.is_empty() {
            title.push(self.span(mark.role, format!("  {} {}", mark.glyph, mark.meaning)));
        }

        if matches!(row.kind, RowKind::Subagent(_)) {
            title.push(self.span(Role::Plain, "  "));
            title.extend(self.hint(Action::Open, "goes in"));
        }
        let search = review.search.as_ref();
        if let Some(search) = search.filter(|search| !search.hits.is_empty()) {
            let (current, count) = (search.current + 1, search.hits.len());
            let room = (layout::inside(area).width as usize / 3).min(search.query.text.len());
            title.push(self.span(Role::Plain, "  "));
            title.push(self.cell(Role::Found, &search.query.text, room));
            title.push(self.span(Role::Plain, format!(" {current} of {count}")));
        }
        self.paged(
            area,
            title,
            focused,
            (&row.page, reader.pager),
            search.map(|s| &s.query),
        );
    }
}

/// The sizes of the camps among the judges, as in `2:1`.
fn split(standing: &Standing) -> String {
    let mut camps = HashMap::new();
    for judge in &standing.dossier.judges {
        *camps
            .entry((judge.label.typed_boundary(), judge.label.meaning()))
            .or_insert(0) += 1;
    }
    let mut sizes: Vec<usize> = camps.into_values().collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes
        .iter()
        .map(usize::to_string)
        .collect::<Vec<_>>()
        .join(":")
}
