//! Changing, accepting and undoing labels. State changes only once the store has the change.

use super::App;
use crate::{
    export::labels::{self, Whose},
    label::{self, BoundaryType, Draft, Edit, Kind, Label, Record, Refusal, Seen},
    library::{Progress, RunKey},
    store::{Dossier, Entry},
    trajectory::{self, Address, Call},
    tui::{
        actions::Action,
        message::{Borrower, Change, Effect},
    },
};
use std::path::Path;

impl App {
    fn store(&mut self, key: RunKey, change: Change) {
        self.effects
            .push(Effect::Store(key, self.library.run(key).clone(), change));
    }

    /// The open run, unless its label is out of sight.
    fn labelled_run(&mut self) -> Option<RunKey> {
        let review = self.review.as_ref()?;
        if review.parents.is_empty() {
            return Some(review.key);
        }
        self.warn(format!(
            "This is a subagent: {} returns to the run",
            self.key(Action::Back)
        ));
        None
    }

    fn draft(&self, key: RunKey) -> Draft {
        let standing = self.library.standing(key);
        Draft {
            label: standing.my_draft().and_then(|draft| draft.label.clone()),
            note: standing.my_note().to_owned(),
            unsure: false,
        }
    }

    pub(super) fn edit_at_cursor(&mut self, edit: fn(Address) -> Edit) {
        if let Some(at) = self.call_at_cursor() {
            self.edit(edit(at));
        }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        let Some(key) = self.labelled_run() else {
            return;
        };
        let shown = self.library.standing(key).shown();
        match edit.apply(shown.as_ref()) {
            Ok(label) if Some(&label) == shown.as_ref() => self.tell("The label already says so"),
            Ok(label) => {
                if let Some(caution) = self.caution(edit, shown.as_ref(), &label) {
                    self.warn(caution);
                }
                let draft = Draft {
                    label: Some(label),
                    ..self.draft(key)
                };
                self.store(key, Change::Append(Entry::Draft(draft)));
            }
            Err(refusal) => self.refuse(refusal),
        }
    }

    /// What the reviewer may not have meant by an edit that is allowed.
    fn caution(&self, edit: Edit, before: Option<&Label>, after: &Label) -> Option<String> {
        use Action::*;
        let [one, two, three, undo, switch] =
            [ExposesError, SupportsPass, NoResult, Undo, SwitchType].map(|a| self.key(a));
        let trajectory = &self.review.as_ref()?.reader.transcript.trajectory;
        let is_done = |call: &Call| call.action == trajectory::Action::Done;
        let nothing_after = |boundary| {
            trajectory
                .calls()
                .all(|(at, call)| at <= boundary || is_done(call))
        };
        Some(match (edit, after.typed_boundary()) {
            (Edit::Boundary(at), _) if trajectory.call(at).is_some_and(is_done) => {
                format!(
                    "Saying done forms no candidate: the boundary is the call that built it ({undo} undoes)"
                )
            }
            (Edit::Boundary(_), _) if before.and_then(Label::boundary).is_none() => {
                format!(
                    "It says not checked so far. If there were checks: {one} error, {two} pass, {three} no result"
                )
            }
            (Edit::Outcome(Some(_)), Some((at, BoundaryType::Clean))) if nothing_after(at) => {
                format!(
                    "No call after the boundary can be a check: {switch} says that the boundary call held it"
                )
            }
            (Edit::Outcome(None) | Edit::NoCandidate, _) if !before?.checks().is_empty() => {
                format!("The marked checks went with it ({undo} brings them back)")
            }
            _ => return None,
        })
    }

    fn refuse(&mut self, refusal: Refusal) {
        use Action::*;
        let [boundary, none, one, two, three] = [
            SetBoundary,
            NoCandidate,
            ExposesError,
            SupportsPass,
            NoResult,
        ]
        .map(|action| self.key(action));
        self.warn(match refusal {
            Refusal::NeedsBoundary => {
                format!("First put the boundary on a call with {boundary}, or say no candidate with {none}")
            }
            Refusal::NeedsOutcome => format!("First say what the checks showed: {one} error, {two} pass, {three} no result"),
            Refusal::NotAfterBoundary => "Checks and repairs come after the boundary".to_owned(),
        });
    }

    pub(super) fn note_to_edit(&self, key: RunKey) -> String {
        let unsaved = self.unsaved_note.as_ref().filter(|(of, _)| *of == key);
        unsaved
            .map_or(self.library.standing(key).my_note(), |(_, note)| note)
            .to_owned()
    }

    pub(super) fn edit_note(&mut self) {
        if let Some(key) = self.labelled_run() {
            self.effects
                .push(Effect::Lend(Borrower::Editor(key, self.note_to_edit(key))));
        }
    }

    pub(super) fn set_note(&mut self, note: &str) {
        self.labelled_run()
            .into_iter()
            .for_each(|key| self.save_note(key, note));
    }

    pub(super) fn save_note(&mut self, key: RunKey, note: &str) {
        self.unsaved_note = None;
        if note != self.library.standing(key).my_note() {
            self.unsaved_note = Some((key, note.to_owned()));
            let draft = Draft {
                note: note.to_owned(),
                ..self.draft(key)
            };
            self.store(key, Change::Append(Entry::Draft(draft)));
        }
    }

    pub(super) fn skip(&mut self) {
        if let Some(key) = self.labelled_run() {
            let draft = Draft {
                unsure: true,
                ..self.draft(key)
            };
            self.store(key, Change::Append(Entry::Draft(draft)));
        }
    }

    pub(super) fn accept(&mut self, adjudicated: bool) {
        let Some(key) = self.labelled_run() else {
            return;
        };
        let standing = self.library.standing(key);
        let Some(label) = standing.shown() else {
            return self.refuse(Refusal::NeedsBoundary);
        };
        let as_before =
            |mine: &Record| standing.my_draft().is_none() && (mine.adjudicated || !adjudicated);
        if standing.my_label().is_some_and(as_before) {
            return self.move_on(format!("Kept {}: {label}", standing.run.info.case_id));
        }
        let mut seen: Vec<Seen> = standing
            .others()
            .map(|(record, _)| Seen::label_of(record))
            .collect();
        seen.retain(|seen| !matches!(seen, Seen::Label(name) if name.starts_with("rules:")));
        seen.extend((standing.hidden && standing.was_unveiled()).then_some(Seen::Earlier));
        let suggested = standing.rules().is_some()
            || self
                .review
                .as_ref()
                .is_some_and(|review| review.marks.checks_suggested);
        seen.extend(suggested.then_some(Seen::Suggestions));
        seen.extend(standing.run.info.reward.map(|_| Seen::Reward));
        seen.extend((!standing.dossier.replays.is_empty()).then_some(Seen::Verdict));
        let record = Record {
            note: standing.my_note().to_owned(),
            adjudicated,
            blind: Some(seen.is_empty()),
            seen,
            created_at: jiff::Timestamp::now().round(jiff::Unit::Millisecond).ok(),
            rubric: Some(label::rubric_hash()),
            ..Record::new(label, &self.library.reviewer, Kind::Human)
        };
        self.store(key, Change::Append(Entry::Accept(record)));
    }

    /// The latest change since the start, wherever it was; after those, the open run's older ones.
    pub(super) fn undo(&mut self) {
        let open = self.review.as_ref().map(|review| review.key);
        match self.undo.last().copied().or(open) {
            Some(key) => self.store(key, Change::Undo),
            None => self.warn("Nothing to undo"),
        }
    }

    pub(super) fn stored(&mut self, key: RunKey, change: Change, dossier: Dossier) {
        let was_hidden = self.library.standing(key).hidden;
        self.unsaved_note.take_if(|(of, note)| {
            *of == key
                && matches!(&change, Change::Append(Entry::Draft(draft)) if draft.note == *note)
        });
        self.library.set_labels(self.library.run(key).id, dossier);
        self.refresh_marks();
        self.recount();
        let name = self.library.run(key).info.case_id.clone();
        match change {
            Change::Refresh => {}
            Change::Retag(_) if was_hidden => self.tell("Saved; tags show once you accept a label"),
            Change::Retag(_) => {}
            Change::Undo => {
                self.undo.pop();
                let standing = self.library.standing(key);
                let label = standing
                    .shown()
                    .map_or("no label".into(), |label| label.to_string());
                let state = match standing.progress() {
                    Progress::Untouched => "not accepted",
                    Progress::Draft => "a draft",
                    Progress::Unsure => "unsure",
                    Progress::Accepted => "accepted",
                };
                self.tell(format!("Undone: {name} is now {label}, {state}"));
                match &self.review {
                    Some(review) if review.key != key => self.open(key),
                    Some(_) => {}
                    None => self.refresh_list(),
                }
            }
            Change::Append(entry) => {
                self.undo.push(key);
                match entry {
                    Entry::Accept(_) if was_hidden => {
                        let accept = self.key(Action::Accept);
                        self.tell(format!(
                            "Saved. Now you see the rest: amend your label, or go on with {accept}"
                        ));
                    }
                    Entry::Accept(record) => {
                        self.move_on(format!("Saved {name}: {}", record.label))
                    }
                    Entry::Draft(draft) if draft.unsure => {
                        self.move_on(format!("Skipped {name} as unsure"))
                    }
                    Entry::Draft(_) => {}
                }
            }
        }
    }

    fn move_on(&mut self, what_happened: String) {
        if self.open_next_unreviewed() {
            return self.tell(format!(
                "{what_happened} ({} undoes)",
                self.key(Action::Undo)
            ));
        }
        let progress = self
            .list
            .keys
            .iter()
            .map(|&key| self.library.standing(key).progress());
        let unsure = match progress
            .filter(|&progress| progress == Progress::Unsure)
            .count()
        {
            0 => String::new(),
            count => format!(" but {count} unsure"),
        };
        self.tell(format!(
            "{what_happened}. None left{unsure}: {} exports",
            self.key(Action::Export)
        ));
    }

    /// The whole library's labels, whatever the filter hides.
    pub(super) fn export(&mut self, typed: &str) {
        let path = crate::folders::expand_home(Path::new(typed));
        let lines = labels::collect(&self.library, self.library.keys(), &Whose::Human);
        if self.scanning {
            self.warn(
                "Runs are still being read, so the export would be partial; try again in a moment",
            );
        } else if lines.is_empty() {
            self.warn(format!(
                "No label is accepted yet: open a run and press {}",
                self.key(Action::Accept)
            ));
        } else if let Err(refusal) =
            labels::check_target(&path, &lines, &self.library, &self.settings.db)
        {
            self.warn(refusal.to_string());
        } else {
            self.export_path = typed.to_owned();
            let caveat = labels::unaccepted(&self.library, self.library.keys());
            self.effects.push(Effect::Export {
                path,
                lines,
                caveat,
            });
        }
    }
}
