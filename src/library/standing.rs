//! Where one run stands: its vote, its effective label, its verdict and its classes.

use super::Run;
use crate::{
    label::{self, Draft, Finding, Kind, Label, Panel, Record, Rule, Verdict, Vote},
    replay::Stop,
    stats::{Class, Facts},
    store::{BOOKMARK, Dossier, Replayed},
    trajectory::Reward,
};
use serde::{Serialize, Serializer};
use std::borrow::Cow;

#[derive(Debug, Clone, Copy)]
pub struct Standing<'a> {
    pub run: &'a Run,
    pub dossier: &'a Dossier,
    /// Labels given before the run's steps changed. They are shown, and count for nothing.
    pub stale: Option<&'a Dossier>,
    /// Blind review hides this run's results and labels, until the reviewer accepts one.
    pub hidden: bool,
    /// Never hidden, and read only for the reviewer's own work.
    pub(super) own: &'a Dossier,
    pub(super) panel: &'a Panel,
    pub(super) reviewer: &'a str,
    pub(super) pass_at: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LabelSource {
    Adjudicated,
    Human,
    Vote,
    TieBreak,
    Rules,
}

/// How far the present reviewer has got with a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Progress {
    Untouched,
    Draft,
    Unsure,
    Accepted,
}

impl LabelSource {
    pub const ALL: [Self; 5] = [
        Self::Adjudicated,
        Self::Human,
        Self::Vote,
        Self::TieBreak,
        Self::Rules,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Adjudicated => "adjudicated",
            Self::Human => "human",
            Self::Vote => "vote",
            Self::TieBreak => "tie-break",
            Self::Rules => "rules",
        }
    }
}

impl Serialize for LabelSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'a> Standing<'a> {
    pub fn vote(&self) -> Option<Vote> {
        self.panel.vote(&self.dossier.judges)
    }

    /// The rules' label: one that came in a file, else our own.
    pub fn rules(&self) -> Option<&'a Record> {
        let imported = self
            .dossier
            .advisory
            .iter()
            .find(|record| record.kind == Kind::Rules);
        imported.or(self.run.suggestion.as_deref())
    }

    /// The label on screen is only the rules' suggestion.
    pub fn is_suggested(&self) -> bool {
        self.my_draft().is_none_or(|draft| draft.label.is_none())
            && self
                .effective()
                .is_some_and(|(_, source)| source == LabelSource::Rules)
    }

    /// The rules' findings, then those of the models that audited the run.
    pub fn findings(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let passed = self.passed() == Some(true);
        let stands = move |finding: &&Finding| !(passed && finding.rule == Rule::FalseSuccess);
        self.run
            .findings
            .iter()
            .filter(stands)
            .chain(&self.dossier.findings)
    }

    fn passes(&self, reward: Reward) -> bool {
        reward.value() >= self.pass_at
    }

    /// By the recorded reward.
    pub fn passed(&self) -> Option<bool> {
        self.run.info.reward.map(|reward| self.passes(reward))
    }

    pub fn is_bookmarked(&self) -> bool {
        self.dossier.tags.contains(BOOKMARK)
    }

    /// The person's label that judges are held to: a ruling, else the blind one, else the newest.
    pub fn truth(&self) -> Option<&'a Record> {
        let Dossier { people, blind, .. } = self.dossier;
        people.last().map(|newest| {
            people
                .iter()
                .rfind(|record| record.adjudicated)
                .or(blind.last())
                .unwrap_or(newest)
        })
    }

    pub fn was_unveiled(&self) -> bool {
        self.own
            .unveiled_to
            .iter()
            .any(|name| name == self.reviewer)
    }

    pub fn disputed(&self) -> bool {
        label::disputed(&self.dossier.judges)
    }

    pub fn effective(&self) -> Option<(Cow<'a, Record>, LabelSource)> {
        let people = &self.dossier.people;
        if let Some(ruling) = people.iter().rfind(|record| record.adjudicated) {
            return Some((Cow::Borrowed(ruling), LabelSource::Adjudicated));
        }
        if let Some(newest) = people.last() {
            return Some((Cow::Borrowed(newest), LabelSource::Human));
        }
        self.judged()
    }

    /// The effective label, had no person looked at the run.
    pub fn judged(&self) -> Option<(Cow<'a, Record>, LabelSource)> {
        let Some(Vote { label, tie_break }) = self.vote() else {
            let imported = |source: LabelSource| {
                let record = match source {
                    LabelSource::Rules => self.rules(),
                    _ => self
                        .dossier
                        .advisory
                        .iter()
                        .find(|record| record.source == source.name()),
                };
                Some((Cow::Borrowed(record?), source))
            };
            return [LabelSource::Vote, LabelSource::TieBreak, LabelSource::Rules]
                .into_iter()
                .find_map(imported);
        };
        let source = if tie_break {
            LabelSource::TieBreak
        } else {
            LabelSource::Vote
        };
        Some((
            Cow::Owned(Record::new(label, source.name(), Kind::Judge)),
            source,
        ))
    }

    pub fn my_label(&self) -> Option<&'a Record> {
        self.dossier
            .people
            .iter()
            .find(|record| record.source == self.reviewer)
    }

    /// Everyone else's labels and then the stale ones, each with whether it is stale.
    pub fn others(&self) -> impl Iterator<Item = (&'a Record, bool)> + use<'a> {
        let reviewer = self.reviewer;
        let not_mine =
            move |record: &&Record| record.kind != Kind::Human || record.source != reviewer;
        let suggestion = self
            .run
            .suggestion
            .as_deref()
            .filter(|own| self.dossier.records().all(|r| r.source != own.source));
        let current = self
            .dossier
            .records()
            .chain(suggestion)
            .filter(not_mine)
            .map(|record| (record, false));
        let stale = self.stale.into_iter().flat_map(Dossier::records);
        current.chain(stale.map(|record| (record, true)))
    }

    pub fn my_draft(&self) -> Option<&'a Draft> {
        self.own.drafts.get(self.reviewer)
    }

    /// The label that the reviewer sees and would accept: their own work, else the effective one.
    pub fn shown(&self) -> Option<Label> {
        self.with_shown(Label::clone)
    }

    /// Without a copy, which would be most of the cost of sorting by it.
    pub fn with_shown<T>(&self, read: impl Fn(&Label) -> T) -> Option<T> {
        let own = self
            .my_draft()
            .and_then(|draft| draft.label.as_ref())
            .or(self.my_label().map(|record| &record.label));
        own.map(&read)
            .or_else(|| Some(read(&self.effective()?.0.label)))
    }

    pub fn my_note(&self) -> &'a str {
        match (self.my_draft(), self.my_label()) {
            (Some(draft), _) => &draft.note,
            (None, label) => label.map_or("", |record| &record.note),
        }
    }

    pub fn progress(&self) -> Progress {
        match (self.my_draft(), self.my_label()) {
            (Some(draft), _) if draft.unsure => Progress::Unsure,
            (Some(_), _) => Progress::Draft,
            (None, Some(_)) => Progress::Accepted,
            (None, None) => Progress::Untouched,
        }
    }

    /// The replay at this label's own boundary, never at another.
    pub fn replay_of(&self, label: &Label) -> Option<&'a Replayed> {
        self.dossier.replay_at(Stop::At(label.boundary()?))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.dossier.replays.first()?;
        Some(self.replay_of(&self.effective()?.0.label)?.verdict)
    }

    /// A control or a repeat casts doubt on the verdict at the effective boundary.
    pub fn untrusted(&self) -> bool {
        let replayed = self
            .effective()
            .and_then(|(record, _)| self.replay_of(&record.label));
        replayed.is_some_and(|replayed| self.trust(replayed).doubt().is_some())
    }

    pub fn facts_of(&self, label: &Label) -> Facts {
        Facts {
            meaning: label.meaning(),
            candidate_passed: self
                .believed_replay(label)
                .and_then(|r| r.reward)
                .map(|reward| self.passes(reward)),
            final_passed: self.passed(),
        }
    }

    pub fn classes(&self) -> Vec<Class> {
        let effective = self.effective();
        effective.map_or_else(Vec::new, |(record, _)| {
            self.facts_of(&record.label).classes()
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let exception = self
            .run
            .info
            .exception
            .iter()
            .map(|e| format!("the trial raised {e}"));
        let stale = self.stale.map(|_| {
            "stale labels: they were given to other steps under this name, and no longer count"
                .to_owned()
        });
        (self
            .run
            .warnings
            .iter()
            .cloned()
            .chain(exception)
            .chain(stale))
        .collect()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub runs: usize,
    pub passing: usize,
    pub voted: usize,
    pub disputed: usize,
    pub reviewed: usize,
    pub scored: usize,
}

impl<'a> FromIterator<Standing<'a>> for Tally {
    fn from_iter<I: IntoIterator<Item = Standing<'a>>>(standings: I) -> Self {
        let mut tally = Tally::default();
        for standing in standings {
            tally.runs += 1;
            tally.scored += usize::from(standing.dossier.score.is_some());
            tally.passing += usize::from(standing.passed() == Some(true));
            tally.voted += usize::from(standing.vote().is_some());
            tally.disputed += usize::from(standing.disputed());
            tally.reviewed += usize::from(standing.my_label().is_some());
        }
        tally
    }
}
