//! Two runs side by side.

use super::{Canvas, outline::mark, short_model};
use crate::tui::{
    app::{
        pair::{Pair, row_at},
        review::Review,
    },
    layout,
    text::{Page, Pager},
    theme::Role,
};
use ratatui::layout::{Margin, Rect};

impl Canvas<'_> {
    pub(super) fn pair(&mut self, left: &Review, pair: &Pair) {
        let [first, second] = layout::pair(self.app.screen);
        let height = layout::inside(first[1]).height as isize;
        let top = (pair.offset - height / 2).max(-pair.anchors[0].max(pair.anchors[1]));
        let rows = pair
            .anchors
            .map(|anchor| (anchor + top, anchor + pair.offset));
        self.side(first, left, rows[0], !pair.right_has_focus, String::new());
        self.side(
            second,
            &pair.right,
            rows[1],
            pair.right_has_focus,
            format!("{} of {}", pair.place.0 + 1, pair.place.1),
        );
    }

    fn side(
        &mut self,
        [title, outline, detail]: [Rect; 3],
        review: &Review,
        (top, cursor): (isize, isize),
        focused: bool,
        foot: String,
    ) {
        let standing = self.app.library.standing(review.key);
        let model = standing
            .run
            .info
            .model
            .as_deref()
            .map(|model| format!(" · {}", short_model(model)));
        let name = vec![
            self.span(Role::Heading, format!(" {}", standing.run.info.case_id)),
            self.span(Role::Dim, model.unwrap_or_default()),
        ];
        self.fill(title, Role::Bar);
        self.split_line(
            title,
            name,
            vec![self.result(&standing), self.span(Role::Plain, " ")],
        );

        let label = review
            .marks
            .label
            .as_ref()
            .filter(|label| label.boundary().is_some());
        let label = label.map_or("no boundary: aligned at its start".to_owned(), |label| {
            format!("{}{label}", if review.marks.suggested { "~" } else { "" })
        });
        let foot = Vec::from_iter((!foot.is_empty()).then(|| self.span(Role::Dim, foot)));
        self.frame(
            outline,
            vec![self.span(Role::Heading, label)],
            foot,
            focused,
        );
        for (offset, area) in (top..).zip(outline.inner(Margin::new(1, 1)).rows()) {
            if offset == cursor {
                self.fill(
                    area,
                    if focused {
                        Role::Cursor
                    } else {
                        Role::IdleCursor
                    },
                );
            }
            if let Some(row) = row_at(review, offset) {
                self.split_line(
                    area,
                    self.headline(review, row, 5),
                    self.finding_mark(review, row),
                );
            }
        }

        match row_at(review, cursor) {
            Some(index) => {
                let (row, mark) = (&review.reader.transcript.rows[index], mark(review, index));
                let title = vec![
                    self.span(Role::Heading, row.place()),
                    self.span(mark.role, format!("  {}", mark.meaning).trim_end()),
                ];
                self.paged(
                    detail,
                    title,
                    focused,
                    (&row.page, review.reader.pager),
                    None,
                );
            }
            None => {
                let title = self.span(
                    Role::Dim,
                    if cursor < 0 {
                        "before its start"
                    } else {
                        "after its end"
                    },
                );
                self.paged(
                    detail,
                    vec![title],
                    focused,
                    (&Page::default(), Pager::default()),
                    None,
                );
            }
        }
    }
}
