//! A page of figures.

use super::Canvas;
use crate::{
    export::sheet::Tone,
    tui::{actions::Action, app::board::Board, layout, theme::Role},
};
use ratatui::style::Modifier;

pub fn tone_role(tone: Tone) -> Role {
    match tone {
        Tone::Plain => Role::Plain,
        Tone::Dim => Role::Dim,
        Tone::Heading => Role::Heading,
        Tone::Good => Role::Pass,
        Tone::Bad => Role::Fail,
        Tone::Warning => Role::Warning,
        Tone::Accent => Role::Focus,
    }
}

impl Canvas<'_> {
    pub(super) fn board(&mut self, board: &Board) {
        let (area, query) = (layout::board(self.app.screen), self.app.list.filter.query());
        let mut title = vec![self.span(Role::Heading, &board.sheet.title)];
        title.extend((!query.is_empty()).then(|| self.span(Role::Key, format!("  {query}"))));
        let mut foot = Vec::new();
        if let Some(spot) = board.spot() {
            foot.extend(self.hint(
                Action::Open,
                &format!("{} ({})", spot.pick.description, spot.pick.keys.len()),
            ));
        }
        if board.lines.len() > area.height.into() {
            foot.push(self.span(
                Role::Dim,
                format!(
                    "  {}%",
                    100 * (board.top + usize::from(area.height)) / board.lines.len()
                ),
            ));
        }
        self.frame(
            layout::body_and_footer(self.app.screen)[0],
            title,
            foot,
            true,
        );
        for ((number, line), row) in board
            .lines
            .iter()
            .enumerate()
            .skip(board.top)
            .zip(area.rows())
        {
            let spans = line.iter().enumerate().map(|(index, piece)| {
                let mut span = self.span(tone_role(piece.tone), &piece.text);
                if board
                    .spot()
                    .is_some_and(|spot| (spot.line, spot.span) == (number, index))
                {
                    span.style = span.style.add_modifier(Modifier::REVERSED | Modifier::BOLD);
                }
                span
            });
            self.line(row, spans.collect());
        }
    }
}
