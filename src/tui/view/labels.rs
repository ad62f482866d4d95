//! The judges and the people side by side, under the panes.

use super::{Canvas, meaning_role};
use crate::{
    label::{BoundaryType, Kind, Label, Meaning, Outcome, Verdict},
    library::{LabelSource, Progress, Standing, Trust},
    trajectory::text::one_line,
    tui::{
        actions::Action,
        app::{marks::judge_letters, replays::verdict_role},
        theme::Role,
    },
};
use ratatui::{layout::Rect, text::Span};
use unicode_width::UnicodeWidthStr;

const BOUNDARY: usize = 10;
const MEANING: usize = 16;

impl Canvas<'_> {
    pub(super) fn labels(&mut self, area: Rect, standing: &Standing) {
        let shown = standing.shown();
        let widest = standing
            .others()
            .map(|(record, _)| record.source.width())
            .max();
        let name_width = widest
            .unwrap_or(0)
            .clamp(7, (area.width as usize / 6).max(7))
            + 1;
        let mut letters = judge_letters(&standing.dossier.judges).into_iter();
        let mut lines = Vec::new();
        for (record, stale) in standing.others() {
            let (role, letter) = match record.kind {
                _ if stale => (Role::Dim, None),
                Kind::Judge => letters
                    .next()
                    .map_or((Role::Dim, None), |letter| (Role::Judge, Some(letter))),
                Kind::Human => (Role::Plain, None),
                Kind::Rules => (Role::Suggestion, None),
            };
            let mut line = vec![
                self.span(role, format!(" {} ", letter.unwrap_or(' '))),
                self.cell(role, &record.source, name_width - 1),
                Span::raw(" "),
            ];
            line.extend(self.label_cells(&record.label, shown.as_ref().filter(|_| !stale)));
            let own_verdict = standing
                .replay_of(&record.label)
                .filter(|_| !stale && standing.dispute_changes_verdict().is_some());
            line.extend(own_verdict.map(|replayed| {
                self.span(
                    verdict_role(replayed.verdict),
                    format!("{} ", replayed.verdict),
                )
            }));
            line.extend(stale.then(|| self.span(Role::Warning, "stale ")));
            line.extend(
                record
                    .shortened
                    .then(|| self.span(Role::Warning, "shortened ")),
            );
            line.extend(
                record
                    .adjudicated
                    .then(|| self.span(Role::Heading, "ruling ")),
            );
            line.push(self.span(Role::Dim, one_line(&record.note)));
            lines.push(line);
        }
        let audit = self.audit_line(standing, name_width);
        let room = (area.height as usize).saturating_sub(2 + usize::from(audit.is_some()));
        if lines.len() > room {
            let hidden = lines.split_off(room.saturating_sub(1)).len();
            let mut more = vec![self.span(Role::Dim, format!("   and {hidden} more: "))];
            more.extend(self.hint(Action::Labels, "shows all"));
            lines.push(more);
        }
        let columns = format!(
            "   {:name_width$}{:BOUNDARY$}{:MEANING$}",
            "", "boundary", "first checks"
        );
        let mut header = vec![self.span(Role::Dim, columns)];
        header.extend(
            shown
                .iter()
                .flat_map(|label| self.story(standing, label, area.width >= 120)),
        );
        let mine = self.my_line(standing, shown.as_ref(), name_width);
        for (line, row) in [header]
            .into_iter()
            .chain(lines)
            .chain([mine])
            .chain(audit)
            .zip(area.rows())
        {
            self.split_line(row, line, Vec::new());
        }
    }

    fn audit_line(&self, standing: &Standing, name_width: usize) -> Option<Vec<Span<'static>>> {
        let names: Vec<&str> = standing
            .findings()
            .map(|finding| finding.rule.name())
            .collect();
        let mut line = vec![
            self.cell(Role::Warning, " † audit", name_width + 3),
            self.span(Role::Warning, format!("{}  ", names.join(", "))),
        ];
        line.extend(self.hint(
            Action::NextFinding,
            &one_line(&standing.findings().next()?.message),
        ));
        Some(line)
    }

    fn label_cells(&self, label: &Label, compared_to: Option<&Label>) -> [Span<'static>; 2] {
        let boundary = match label.typed_boundary() {
            Some((at, BoundaryType::Clean)) => at.to_string(),
            Some((at, BoundaryType::IncludesFirstVerification)) => format!("{at}+"),
            None => "none".to_owned(),
        };
        let cell = |differs: bool, role, text: String, width| match differs {
            true => self.cell(Role::Warning, &format!("{text} ≠"), width),
            false => self.cell(role, &text, width),
        };
        let other = compared_to.unwrap_or(label);
        let meaning = label.meaning();
        [
            cell(
                other.typed_boundary() != label.typed_boundary(),
                Role::Plain,
                boundary,
                BOUNDARY,
            ),
            cell(
                other.meaning() != meaning,
                meaning_role(meaning),
                meaning.to_string(),
                MEANING,
            ),
        ]
    }

    fn my_line(
        &self,
        standing: &Standing,
        shown: Option<&Label>,
        name_width: usize,
    ) -> Vec<Span<'static>> {
        let mut line = vec![self.cell(Role::Heading, "   you", name_width + 3)];
        match shown {
            Some(label) => line.extend(self.label_cells(label, None)),
            None => line.push(self.cell(Role::Dim, "no label yet", BOUNDARY + MEANING)),
        }
        let offered = || match standing.effective() {
            Some((_, LabelSource::Vote)) => "the vote, not yet accepted".to_owned(),
            Some((_, LabelSource::TieBreak)) => "the tie-break, not yet accepted".to_owned(),
            Some((record, _)) => format!("from {}, not yet accepted", record.source),
            None => String::new(),
        };
        line.push(match standing.progress() {
            Progress::Accepted => self.span(Role::Pass, "✔ accepted, saved"),
            Progress::Draft => self.span(Role::Warning, "✎ draft, saved"),
            Progress::Unsure => self.span(Role::Warning, "? unsure, saved"),
            Progress::Untouched => self.span(Role::Dim, offered()),
        });
        line.push(self.span(Role::Plain, format!("  {}", one_line(standing.my_note()))));
        line
    }

    /// What became of the candidate, once a replay at this boundary has said whether it was right.
    fn story(&self, standing: &Standing, label: &Label, in_full: bool) -> Vec<Span<'static>> {
        let Some(replayed) = standing.replay_of(label) else {
            return Vec::new();
        };
        if let Some(doubt) = standing.trust(replayed).doubt() {
            return vec![self.span(
                Role::Warning,
                format!("untrusted {}: {doubt}", replayed.verdict),
            )];
        }
        let facts = standing.facts_of(label);
        let candidate = match replayed.verdict {
            Verdict::Pass => "candidate right",
            Verdict::Fail => "candidate wrong",
            Verdict::Invalid => return vec![self.span(Role::Warning, "the replay was invalid")],
        };
        let mut spans = vec![self.span(verdict_role(replayed.verdict), candidate)];
        if in_full {
            let seen = match facts.meaning {
                Meaning::Checked(Outcome::ExposesError) => " → error seen",
                Meaning::Checked(Outcome::SupportsPass) => " → no error seen",
                Meaning::Checked(Outcome::NoEffectiveResult) => " → checks said nothing",
                Meaning::Unchecked | Meaning::NoCandidate => " → not checked",
            };
            let end = facts.final_passed.map_or("", |passed| {
                if passed {
                    " → final right"
                } else {
                    " → final wrong"
                }
            });
            spans.push(self.span(Role::Plain, format!("{seen}{end}")));
        }
        let classes: Vec<&str> = facts.classes().iter().map(|class| class.name()).collect();
        spans.extend(
            (!classes.is_empty())
                .then(|| self.span(Role::Heading, format!(": {}", classes.join(", ")))),
        );
        spans.extend(
            (standing.trust(replayed) == Trust::Confirmed)
                .then(|| self.span(Role::Dim, " · controls hold")),
        );
        spans
    }
}
