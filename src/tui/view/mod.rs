//! Drawing: pure functions of the state and the theme.

mod board;
mod footer;
mod labels;
mod list;
mod outline;
mod pair;
mod replay;
mod review;

use super::{
    actions::Action,
    app::App,
    layout,
    text::{Page, Pager, fit},
    theme::{Role, Theme},
};
use crate::{
    label::{Meaning, Outcome},
    library::search::Query,
};
use ratatui::{
    Frame,
    buffer::Buffer,
    layout::{Position, Rect},
    style::{Modifier, Style},
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Widget},
};

const SMALLEST: (u16, u16) = (50, 12);

struct Canvas<'a> {
    app: &'a App,
    theme: &'a Theme,
    buffer: &'a mut Buffer,
    cursor: Option<Position>,
}

pub fn draw(frame: &mut Frame, app: &App, theme: &Theme) {
    let area = frame.area();
    let mut canvas = Canvas {
        app,
        theme,
        buffer: frame.buffer_mut(),
        cursor: None,
    };
    canvas.fill(area, Role::Text);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        return canvas.line(
            area,
            vec![canvas.span(
                Role::Warning,
                format!("Enlarge the window to {}×{}", SMALLEST.0, SMALLEST.1),
            )],
        );
    }
    match (&app.review, app.shown_board()) {
        (_, Some(board)) => canvas.board(board),
        (Some(review), _) if let Some(pair) = &app.pair => canvas.pair(review, pair),
        (Some(review), _) => canvas.review(review),
        (None, _) => canvas.list(),
    }
    if let Some(popup) = &app.popup {
        let area = layout::popup(app.screen);
        canvas.clear(area);
        let title = vec![canvas.span(Role::Heading, &popup.title)];
        canvas.paged(area, title, true, (&popup.page, popup.pager), None);
    }
    canvas.footer();
    for cell in canvas
        .buffer
        .content
        .iter_mut()
        .filter(|cell| theme.ascii && !cell.symbol().is_ascii())
    {
        cell.set_symbol(
            &cell
                .symbol()
                .chars()
                .map(crate::export::ascii::stand_in)
                .collect::<String>(),
        );
    }
    if let Some(cursor) = canvas.cursor {
        frame.set_cursor_position(cursor);
    }
}

impl Canvas<'_> {
    /// Whatever the text's origin, it is made safe here.
    fn span(&self, role: Role, text: impl AsRef<str>) -> Span<'static> {
        let safe = crate::trajectory::text::literal(text.as_ref()).replace(['\n', '\t'], " ");
        Span::styled(safe, self.theme.style(role))
    }

    fn cell(&self, role: Role, text: &str, width: usize) -> Span<'static> {
        let start = &text[..text.floor_char_boundary(width * 8 + 8)];
        let span = self.span(role, start);
        Span::styled(fit(&span.content, width), span.style)
    }

    fn fill(&mut self, area: Rect, role: Role) {
        self.buffer.set_style(area, self.theme.style(role));
    }

    fn clear(&mut self, area: Rect) {
        Clear.render(area.intersection(self.buffer.area), self.buffer);
        self.fill(area, Role::Text);
    }

    fn line(&mut self, area: Rect, spans: Vec<Span>) {
        self.render(area, Line::from(spans));
    }

    /// On a reversed row, the spans' own colours would become a patchwork of backgrounds.
    fn render(&mut self, area: Rect, line: Line) {
        let reversed = self
            .buffer
            .cell(area.as_position())
            .filter(|cell| cell.modifier.contains(Modifier::REVERSED))
            .map(|cell| cell.fg);
        line.render(area, self.buffer);
        if let Some(colour) = reversed {
            self.buffer
                .set_style(area, Style::new().fg(colour).remove_modifier(Modifier::DIM));
        }
    }

    /// The right part wins where the two do not fit.
    fn split_line(&mut self, area: Rect, left: Vec<Span>, right: Vec<Span>) {
        let right = Line::from(right).right_aligned();
        let mut room = (area.width as usize).saturating_sub(right.width() + 1);
        let fitted = left.into_iter().map(|mut span| {
            if span.width() > room {
                span.content = fit(&span.content, room).into();
            }
            room -= span.width();
            span
        });
        self.line(area, fitted.collect());
        self.render(area, right);
    }

    /// A focused pane has a heavier border, which shows without colour too.
    fn frame(&mut self, area: Rect, title: Vec<Span>, foot: Vec<Span>, focused: bool) {
        fn padded<'a>(spans: Vec<Span<'a>>) -> Line<'a> {
            let pad = Span::raw(if spans.is_empty() { "" } else { " " });
            [pad.clone()]
                .into_iter()
                .chain(spans)
                .chain([pad])
                .collect()
        }
        Block::bordered()
            .border_type(if focused {
                BorderType::Thick
            } else {
                BorderType::Plain
            })
            .border_style(
                self.theme
                    .style(if focused { Role::Focus } else { Role::Border }),
            )
            .title(padded(title))
            .title_bottom(padded(foot).right_aligned())
            .render(area, self.buffer);
    }

    fn paged(
        &mut self,
        area: Rect,
        title: Vec<Span>,
        focused: bool,
        (page, pager): (&Page, Pager),
        search: Option<&Query>,
    ) {
        let inside = layout::inside(area);
        let mut foot = Vec::new();
        if page.has_folds() {
            foot.extend(self.hint(Action::Fold, if pager.unfolded { "fold" } else { "unfold" }));
        }
        if let Some(percent) = pager.percent(page, inside.as_size()) {
            foot.extend((!foot.is_empty()).then(|| Span::raw("  ")));
            if percent < 100 {
                foot.extend(self.hint(Action::ScrollDown, "more  "));
            }
            foot.push(self.span(Role::Dim, format!("{percent}%")));
        }
        self.frame(area, title, foot, focused);
        self.page(inside, page, pager, search);
    }

    fn page(&mut self, area: Rect, page: &Page, pager: Pager, search: Option<&Query>) {
        let lines = pager.lines(page, area.as_size(), self.theme, search);
        for (line, row) in lines.into_iter().zip(area.rows()) {
            line.render(row, self.buffer);
        }
    }

    fn hint(&self, action: Action, words: &str) -> [Span<'static>; 2] {
        [
            self.span(Role::Key, self.app.keymap.key(action)),
            self.span(Role::Dim, format!(" {words}")),
        ]
    }
}

fn meaning_role(meaning: Meaning) -> Role {
    match meaning {
        Meaning::Checked(Outcome::ExposesError) => Role::Fail,
        Meaning::Checked(Outcome::SupportsPass) => Role::Pass,
        Meaning::Checked(Outcome::NoEffectiveResult) => Role::Warning,
        Meaning::Unchecked | Meaning::NoCandidate => Role::Plain,
    }
}

/// A model's name without its provider, for narrow places.
fn short_model(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

fn tags(standing: &crate::library::Standing) -> String {
    standing
        .dossier
        .tags
        .iter()
        .filter(|tag| *tag != crate::store::BOOKMARK)
        .map(|tag| format!(" #{tag}"))
        .collect()
}
