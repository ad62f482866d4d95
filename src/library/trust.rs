//! Whether a verdict can be believed, going by its controls and its repeats.

use super::Standing;
use crate::{label::Verdict, replay::Stop, store::Replayed};
use std::{collections::BTreeSet, fmt};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The whole run has not been checked against its reward in this verdict's sandbox.
    Untested,
    /// Every control that was run holds.
    Confirmed,
    Untrusted(Doubt),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    Flaky,
    EndDiffers,
    SolutionFails,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Doubt::Flaky => "repeats of one replay disagree",
            Doubt::EndDiffers => "the whole run does not give its recorded reward",
            Doubt::SolutionFails => "the task's reference solution does not pass",
        })
    }
}

impl Trust {
    pub fn doubt(self) -> Option<Doubt> {
        match self {
            Trust::Untrusted(doubt) => Some(doubt),
            _ => None,
        }
    }
}

impl<'a> Standing<'a> {
    pub fn trust(&self, replayed: &Replayed) -> Trust {
        let alike = |at: Stop| {
            let replays = self.dossier.replays.iter();
            replays.filter(move |other| other.at == at && other.sandbox == replayed.sandbox)
        };
        let valid = |at| alike(at).filter(|other| other.verdict != Verdict::Invalid);
        let flaky =
            |at| valid(at).any(|other| valid(at).any(|third| third.verdict != other.verdict));
        let latest = |at| valid(at).next_back().or(alike(at).next_back());
        let end_holds = latest(Stop::End)
            .zip(self.run.info.reward)
            .map(|(end, recorded)| {
                end.reward
                    .is_some_and(|reward| (reward.value() - recorded.value()).abs() < 1e-6)
            });
        let solution_holds =
            latest(Stop::Solution).map(|solution| solution.verdict == Verdict::Pass);
        match (end_holds, solution_holds) {
            _ if [replayed.at, Stop::End, Stop::Solution]
                .into_iter()
                .any(flaky) =>
            {
                Trust::Untrusted(Doubt::Flaky)
            }
            (Some(false), _) => Trust::Untrusted(Doubt::EndDiffers),
            (_, Some(false)) => Trust::Untrusted(Doubt::SolutionFails),
            (Some(true), _) => Trust::Confirmed,
            (None, _) => Trust::Untested,
        }
    }

    /// The only kind of replay that may enter a figure or an export.
    pub fn believed_replay(&self, label: &crate::label::Label) -> Option<&'a Replayed> {
        self.replay_of(label)
            .filter(|replayed| self.trust(replayed).doubt().is_none())
    }

    /// `None` unless the judges give several boundaries, each validly replayed.
    pub fn dispute_changes_verdict(&self) -> Option<bool> {
        let boundaries: BTreeSet<_> = self
            .dossier
            .judges
            .iter()
            .filter_map(|j| j.label.boundary())
            .collect();
        let verdict = |&at| {
            Some(self.dossier.replay_at(Stop::At(at))?.verdict).filter(|v| *v != Verdict::Invalid)
        };
        let verdicts: BTreeSet<Verdict> = boundaries.iter().map(verdict).collect::<Option<_>>()?;
        (boundaries.len() > 1).then_some(verdicts.len() > 1)
    }
}
