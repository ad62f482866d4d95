//! The list screen.

use super::{Canvas, meaning_role, short_model};
use crate::{
    library::{Progress, RunKey, Standing, Tally, sort::Column},
    trajectory::{RunInfo, text::one_line},
    tui::{
        actions::Action,
        app::{
            grades::score_role,
            list::columns,
            replays::{State, verdict_role},
        },
        layout,
        text::fit_middle,
        theme::Role,
    },
};
use ratatui::{layout::Rect, text::Span};

impl Canvas<'_> {
    pub(super) fn list(&mut self) {
        let (app, layout) = (self.app, layout::list(self.app.screen));
        let columns = columns(app.screen.width, &app.list);
        self.list_title(layout.title);
        let mut header = vec![Span::raw("   ")];
        for &(column, width) in &columns {
            let order = app.list.order;
            let (role, arrow) = match (order.column == column, order.descending) {
                (false, _) => (Role::Dim, ""),
                (true, descending) => (Role::Key, if descending { "▼" } else { "▲" }),
            };
            header.push(self.cell(
                role,
                &format!("{}{arrow}", heading(column, width)),
                width as usize + 1,
            ));
        }
        header.extend(app.list.search.as_ref().map(|search| {
            let place = search
                .query
                .only
                .map(|field| format!(" in {field}"))
                .unwrap_or_default();
            self.span(
                Role::Dim,
                format!("First hit of {}{place}", search.query.text),
            )
        }));
        self.line(layout.header, header);
        let shown = app.list.keys.iter().enumerate().skip(app.list.first);
        for ((index, &key), area) in shown.zip(layout.rows.rows()) {
            self.list_row(area, key, &columns, index == app.list.cursor);
        }
        match app.list.selected() {
            Some(key) => self.selected_run(layout.selected, &app.library.standing(key)),
            None => self.empty_list(layout.rows),
        }
    }

    fn list_title(&mut self, area: Rect) {
        let app = self.app;
        let Tally {
            runs,
            passing,
            voted,
            disputed,
            reviewed,
            ..
        } = app.list.tally;
        let count = match app.library.count() {
            1 if runs == 1 => " 1 run".to_owned(),
            all if all == runs => format!(" {runs} runs"),
            all => format!(" {runs} of {all} runs"),
        };
        let mut left = vec![self.span(Role::Heading, count)];
        let searching = app
            .list
            .search
            .as_ref()
            .filter(|search| search.searched < search.keys.len());
        left.extend(searching.map(|search| {
            self.span(
                Role::Warning,
                format!(
                    " · searching, {}%",
                    100 * search.searched / search.keys.len()
                ),
            )
        }));
        left.push(match app.scanning {
            true => self.span(Role::Warning, " · reading…"),
            false if app.is_blind() => {
                self.span(Role::Key, " · blind: results show once you accept a label")
            }
            false => self.span(
                Role::Plain,
                format!(" · {passing} passing · {voted} with a vote · {disputed} disputed"),
            ),
        });
        let width = if area.width >= 110 {
            20
        } else if area.width >= 90 {
            10
        } else {
            0
        };
        let done = reviewed * width / runs.max(1);
        let right = vec![
            self.span(Role::Pass, "━".repeat(done)),
            self.span(Role::Border, "─".repeat(width - done)),
            self.span(Role::Plain, format!(" {reviewed}/{runs} reviewed ")),
        ];
        self.fill(area, Role::Bar);
        self.split_line(area, left, right);
    }

    fn list_row(&mut self, area: Rect, key: RunKey, columns: &[(Column, u16)], selected: bool) {
        let standing = self.app.library.standing(key);
        let mut spans = vec![
            self.span(Role::Key, if selected { "▌" } else { " " }),
            self.span(
                Role::Warning,
                if standing.warnings().is_empty() {
                    if standing.findings().next().is_some() {
                        "†"
                    } else {
                        " "
                    }
                } else {
                    "!"
                },
            ),
            self.span(Role::Key, if standing.is_bookmarked() { "★" } else { " " }),
        ];
        for &(column, width) in columns {
            let (role, text) = self.list_cell(key, &standing, column, width as usize);
            spans.extend([self.cell(role, &text, width as usize), Span::raw(" ")]);
        }
        let search = self.app.list.search.as_ref();
        if let Some((search, hit)) =
            search.and_then(|search| Some((search, search.hits.get(&key)?)))
        {
            let found = search
                .query
                .pattern
                .find(&hit.excerpt)
                .map_or(0..0, |found| found.range());
            spans.extend([
                self.span(Role::Dim, format!("{:<6}", hit.at)),
                self.span(Role::Plain, &hit.excerpt[..found.start]),
                self.span(Role::Found, &hit.excerpt[found.clone()]),
                self.span(Role::Plain, &hit.excerpt[found.end..]),
            ]);
        }
        if selected {
            self.fill(area, Role::Cursor);
        }
        self.line(area, spans);
    }

    fn list_cell(
        &self,
        key: RunKey,
        standing: &Standing,
        column: Column,
        width: usize,
    ) -> (Role, String) {
        let info = &standing.run.info;
        let cell = match column {
            Column::Path | Column::Task => Some((
                Role::Plain,
                fit_middle(&task_and_run(info), width).trim_end().to_owned()
                    + &super::tags(standing),
            )),
            Column::Model => info.model.as_ref().map(|model| {
                let name = if model.len() > width {
                    short_model(model)
                } else {
                    model
                };
                (Role::Dim, fit_middle(&one_line(name), width))
            }),
            Column::Calls if standing.run.pending => None,
            Column::Calls => Some((Role::Dim, format!("{:>5}", standing.run.tool_calls))),
            Column::Reward if !standing.hidden => info.reward.map(|reward| {
                let (role, mark) = if standing.passed() == Some(true) {
                    (Role::Pass, '✔')
                } else {
                    (Role::Fail, '✗')
                };
                (role, format!("{mark} {reward}"))
            }),
            Column::Score => standing
                .dossier
                .score
                .map(|score| (score_role(score), format!("{score:.3}"))),
            Column::Label if info.unreadable => Some((Role::Warning, "cannot be read".to_owned())),
            Column::Label if info.cut_short => Some((Role::Dim, "being written".to_owned())),
            Column::Reward => Some((Role::Dim, "hidden".to_owned())),
            Column::Label if standing.is_suggested() => standing
                .shown()
                .map(|label| (Role::Suggestion, format!("~{label}"))),
            Column::Label => standing
                .shown()
                .map(|label| (meaning_role(label.meaning()), label.to_string())),
            Column::Judges => match standing.dossier.judges.len() {
                0 => None,
                _ if standing.vote().is_some_and(|vote| vote.tie_break) => {
                    Some((Role::Warning, "≠ tie".to_owned()))
                }
                _ if standing.disputed() => Some((Role::Warning, "≠ split".to_owned())),
                1 => Some((Role::Dim, "one".to_owned())),
                _ => Some((Role::Dim, "agree".to_owned())),
            },
            Column::Verdict
                if self
                    .app
                    .replays
                    .get(&key)
                    .is_some_and(|r| r.state == State::Running) =>
            {
                Some((Role::Focus, "running".to_owned()))
            }
            Column::Verdict if standing.untrusted() => Some((
                Role::Warning,
                if width > 8 { "untrusted" } else { "doubted" }.to_owned(),
            )),
            Column::Verdict => {
                let classes = standing.classes().into_iter().filter(|_| width > 8);
                let classes = classes
                    .map(|class| class.name())
                    .collect::<Vec<_>>()
                    .join(" ");
                match standing.verdict() {
                    Some(verdict) => Some((
                        verdict_role(verdict),
                        format!("{verdict:<4} {classes}").trim_end().to_owned(),
                    )),
                    None => Some((Role::Border, "·".to_owned())),
                }
            }
            Column::Reviewed => {
                let marked = |mark: &str, word| {
                    if width > 8 {
                        format!("{mark} {word}")
                    } else {
                        mark.to_owned()
                    }
                };
                match standing.progress() {
                    Progress::Untouched => None,
                    Progress::Draft => Some((Role::Warning, marked("✎", "draft"))),
                    Progress::Unsure => Some((Role::Warning, marked("?", "unsure"))),
                    Progress::Accepted => Some((Role::Pass, marked("✔", "accepted"))),
                }
            }
        };
        cell.unwrap_or((Role::Border, "·".to_owned()))
    }

    fn selected_run(&mut self, area: Rect, standing: &Standing) {
        let (run, list) = (standing.run, &self.app.list);
        let facts = [
            Some(&run.info.case_id),
            run.info.agent.as_ref(),
            run.info.model.as_ref(),
        ];
        let facts: Vec<&str> = facts.into_iter().flatten().map(String::as_str).collect();
        let left = match standing.warnings().first() {
            Some(warning) => self.span(Role::Warning, format!(" ! {}", one_line(warning))),
            None => self.span(
                Role::Dim,
                format!(
                    "{} {} · {} steps",
                    super::tags(standing),
                    facts.join(" · "),
                    run.steps
                ),
            ),
        };
        let mut right = Vec::new();
        right.extend(
            list.picked
                .as_ref()
                .map(|(figure, _)| self.span(Role::Key, format!("{figure}  "))),
        );
        if !list.filter.query().is_empty() {
            right.push(self.span(Role::Key, format!("{}  ", list.filter.query())));
        }
        right.push(self.span(
            Role::Dim,
            format!("{} of {} ", list.cursor + 1, list.keys.len()),
        ));
        self.fill(area, Role::Bar);
        self.split_line(area, vec![left], right);
    }

    fn empty_list(&mut self, area: Rect) {
        let key = |action| self.app.keymap.key(action);
        let lines = match self.app.library.count() {
            _ if self.app.scanning => ["Looking for runs…".to_owned(), String::new()],
            1.. if let Some(search) = &self.app.list.search => {
                match search.searched < search.keys.len() {
                    true => ["Searching…".to_owned(), String::new()],
                    false => [
                        format!("No listed run holds {}", search.query.text),
                        format!(
                            "{} searches again, and {} goes back.",
                            key(Action::Search),
                            key(Action::Back)
                        ),
                    ],
                }
            }
            0 => [
                "No trajectories were found here.".to_owned(),
                "Give a Harbor job folder or a trajectory file, or no path for the samples."
                    .to_owned(),
            ],
            _ => [
                format!("No run matches the filter {}", self.app.list.filter.query()),
                format!(
                    "{} changes it, and {} clears it.",
                    key(Action::Filter),
                    key(Action::Back)
                ),
            ],
        };
        for (text, row) in lines.iter().zip(area.rows().skip(1)) {
            self.line(row, vec![self.span(Role::Dim, format!("   {text}"))]);
        }
    }
}

fn heading(column: Column, width: u16) -> &'static str {
    match column {
        Column::Path | Column::Task => "Task and run",
        Column::Model => "Model",
        Column::Calls => "Calls",
        Column::Reward => "Reward",
        Column::Score => "Score",
        Column::Label => "Label",
        Column::Judges => "Judges",
        Column::Verdict => "Replay",
        Column::Reviewed if width > 8 => "Reviewed",
        Column::Reviewed => "You",
    }
}

/// Harbor's trial names start with their task's, which then need not be said twice.
fn task_and_run(info: &RunInfo) -> String {
    let prefix = info.case_id.split("__").next().unwrap_or("");
    one_line(&match &info.task_name {
        Some(task) if !task.contains(prefix) => format!("{task} · {}", info.case_id),
        _ => info.case_id.clone(),
    })
}
