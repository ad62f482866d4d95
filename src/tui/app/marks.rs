//! What the label, the judges, the replays and the audit put on a run's rows.

use crate::{
    label::{Finding, Label, Record, Verdict, suggest},
    library::Standing,
    replay::Stop,
    store::Replayed,
    trajectory::Address,
    tui::transcript::Transcript,
};
use std::collections::{BTreeMap, BTreeSet};

/// The label on screen, in rows.
#[derive(Default)]
pub struct Marks {
    pub label: Option<Label>,
    pub boundary: Option<usize>,
    pub checks: BTreeSet<usize>,
    /// The checks are the rules' guess, since the label gives none.
    pub checks_suggested: bool,
    /// The whole label is the rules' guess.
    pub suggested: bool,
    pub repair: Option<usize>,
    /// Each judge's boundary, with the letter that stands for the judge.
    pub judges: Vec<(usize, char)>,
    /// The verdict on the state after each call that has been replayed to.
    pub verdicts: BTreeMap<usize, Verdict>,
    /// The verifier's score of the run as far as each of these rows.
    pub curve: BTreeMap<usize, f64>,
    /// One about the whole run is on its last row.
    pub findings: Vec<(usize, Finding)>,
}

impl Marks {
    pub fn findings_at(&self, row: usize) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |(at, _)| *at == row)
            .map(|(_, finding)| finding)
    }

    pub(super) fn new(standing: &Standing, transcript: &Transcript) -> Self {
        let row = |at: Address| transcript.row_of(at);
        let label = standing.shown();
        let likely = label
            .as_ref()
            .map(|label| suggest::likely_checks(&transcript.trajectory, label));
        let likely = likely.filter(|_| !standing.hidden).unwrap_or_default();
        let given = label.as_ref().map_or(&[][..], Label::checks);
        let judges = &standing.dossier.judges;
        let judged =
            |(judge, letter): (&Record, char)| Some((row(judge.label.boundary()?)?, letter));
        let graded = |replayed: &Replayed| match replayed.at {
            Stop::At(at) => Some((row(at)?, standing.dossier.replay_at(replayed.at)?.verdict)),
            _ => None,
        };
        let last = transcript.rows.len().saturating_sub(1);
        Marks {
            curve: standing
                .dossier
                .curve
                .iter()
                .filter_map(|(&at, &score)| Some((row(at)?, score)))
                .collect(),
            findings: standing
                .findings()
                .map(|finding| (finding.at.and_then(row).unwrap_or(last), finding.clone()))
                .collect(),
            verdicts: standing.dossier.replays.iter().filter_map(graded).collect(),
            boundary: label.as_ref().and_then(|label| row(label.boundary()?)),
            checks: given
                .iter()
                .chain(&likely)
                .copied()
                .filter_map(row)
                .collect(),
            checks_suggested: !likely.is_empty() || standing.is_suggested(),
            suggested: standing.is_suggested(),
            repair: label
                .as_ref()
                .and_then(|label| row(label.candidate.as_ref()?.first_repair?)),
            judges: judges
                .iter()
                .zip(judge_letters(judges))
                .filter_map(judged)
                .collect(),
            label,
        }
    }

    pub fn line_of(&self, row: usize) -> usize {
        row + usize::from(self.boundary.is_some_and(|boundary| row > boundary))
    }

    /// `None` for the rule under the boundary.
    pub fn row_at(&self, line: usize) -> Option<usize> {
        match self.boundary {
            Some(boundary) if line == boundary + 1 => None,
            Some(boundary) if line > boundary => Some(line - 1),
            _ => Some(line),
        }
    }
}

/// Each name's first letter after what all names share, or a, b, c where those would clash.
pub fn judge_letters(judges: &[Record]) -> Vec<char> {
    let letters_at = |index| {
        judges
            .iter()
            .map(|judge| judge.source.chars().nth(index))
            .collect()
    };
    let mut columns = (0..).map_while(letters_at);
    let differing: Option<Vec<char>> = columns
        .find(|column: &Vec<char>| column.iter().any(|c| *c != column[0]) || column.len() < 2);
    let usable = |letters: &Vec<char>| {
        BTreeSet::from_iter(letters).len() == judges.len()
            && letters.iter().all(char::is_ascii_alphanumeric)
    };
    let by_position = || ('a'..='z').cycle().take(judges.len()).collect();
    differing.filter(usable).unwrap_or_else(by_position)
}
