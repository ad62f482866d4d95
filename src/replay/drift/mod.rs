//! Compares what the calls printed in a replay with what they printed in the recording.

mod lines;

use super::{agent::Agent, shell::Ending};
use crate::trajectory::{Action, Address, Call, Step, text};
use lines::{Line, Screen};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

const SHOWN_BYTES: usize = 16 << 10;
const SHOWN_BYTES_IN_ALL: usize = 1 << 20;
/// A slow command's output can turn up this many observations earlier or later.
const REACH: usize = 4;
const DIFF_TIME: Duration = Duration::from_millis(200);
/// The harness shows only the last screenful when it loses its place in the output.
const FULL_SCREEN: usize = 39;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    Same,
    /// Differs only in times, ids, host names and temporary paths.
    Volatile,
    Differs,
    /// There is nothing to compare, as when the stop is inside a step with one observation.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReplayedOutput {
    pub at: Address,
    /// Untrusted, and cut if long.
    pub text: String,
    pub drift: Drift,
}

/// What one call, or the calls of one step together, printed in the recording.
#[derive(Debug, Default)]
pub struct Observation {
    /// `None` when only the exit code, if anything, can be compared.
    text: Option<String>,
    exit_code: Option<i64>,
    /// The commands that caused it.
    script: String,
    is_screen: bool,
    /// The harness put standard error after standard output.
    is_reordered: bool,
    /// An edit that applied, which is all that its answer says.
    is_edit: bool,
}

#[derive(Debug, Default)]
pub struct Printed {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
    pub exit_code: Option<i64>,
}

impl Observation {
    pub fn of_call(call: &Call, agent: Agent) -> Self {
        let script = call.action.script();
        let is_background = matches!(&call.action, Action::Shell(shell) if shell.background);
        let ending = Ending::of(call);
        let is_whole = script.is_some() && !is_background && ending != Ending::Unfinished;
        let is_session = |remark: &String| remark.starts_with("still running");
        let output = (call.output.as_ref()).filter(|o| !o.remark.as_ref().is_some_and(is_session));
        Self {
            text: output.filter(|_| is_whole).map(|o| o.text.clone()),
            exit_code: match ending {
                Ending::Exited(code) => Some(code),
                _ => None,
            },
            script: script.unwrap_or_default().to_owned(),
            is_screen: matches!(call.action, Action::Keys { .. }),
            is_reordered: !agent.keeps_one_shell() && agent != Agent::MiniSwe,
            is_edit: !call.action.edited_files().is_empty(),
        }
    }

    /// The one observation of a step, which only the whole step can be held to.
    pub fn of_step(step: &Step, is_whole: bool) -> Self {
        let texts: Vec<_> = step.shared_outputs.iter().map(|o| &*o.text).collect();
        let is_keys = |call: &Call| matches!(call.action, Action::Keys { .. });
        let is_screen = step.calls.iter().any(is_keys);
        let scripts = step.calls.iter().filter_map(|call| call.action.script());
        Self {
            text: (is_whole && is_screen).then(|| texts.join("\n")),
            script: scripts.collect(),
            is_screen,
            ..Self::default()
        }
    }
}

pub fn compare(outputs: &[(Address, &Observation, Printed)]) -> Vec<ReplayedOutput> {
    let mut screen = Screen::default();
    let mut seen = HashSet::new();
    let (mut texts, mut comparisons) = (Vec::new(), Vec::new());
    let mut script = "";
    for (_, recorded, printed) in outputs {
        let (text, is_comparable) = match recorded.is_screen {
            true => screen.show(&printed.bytes),
            false => (
                text::plain(&String::from_utf8_lossy(&printed.bytes)).into(),
                true,
            ),
        };
        // A wait shows more of the command before it.
        if !recorded.script.trim().is_empty() {
            script = &recorded.script;
        }
        let mut comparison = Comparison::new(recorded, &text, script, &mut seen);
        comparison.is_comparable &= is_comparable && !printed.is_cut;
        comparisons.push(comparison);
        texts.push(text);
    }
    excuse_late_output(&mut comparisons);

    let mut room = SHOWN_BYTES_IN_ALL;
    let all = outputs.iter().zip(texts).zip(comparisons);
    all.map(|(((at, recorded, printed), mut text), comparison)| {
        if text.len() > SHOWN_BYTES.min(room) {
            text.truncate(text.floor_char_boundary(SHOWN_BYTES.min(room)));
            text += "\n[further output is not shown]";
        }
        room = room.saturating_sub(text.len());
        let drift = match recorded.exit_code.zip(printed.exit_code) {
            Some((then, now)) if then != now => {
                text += &format!("\n[exit code {now}, where the recording has {then}]");
                Drift::Differs
            }
            _ if recorded.is_edit => Drift::Same,
            _ => comparison.drift(),
        };
        let at = *at;
        ReplayedOutput { at, text, drift }
    })
    .collect()
}

#[derive(Default)]
struct Comparison {
    is_comparable: bool,
    is_screen: bool,
    /// Lines that only the recording has, and lines that only the replay has.
    missing: Vec<Line>,
    extra: Vec<Line>,
    /// How many of each are at the end of a screen whose other side had not got that far.
    missing_unfinished: usize,
    extra_unfinished: usize,
    has_volatile_parts: bool,
}

impl Comparison {
    /// `seen` gathers what earlier screens showed.
    fn new(
        recorded: &Observation,
        replayed: &str,
        script: &str,
        seen: &mut HashSet<String>,
    ) -> Self {
        let is_screen = recorded.is_screen;
        let mut now = lines::split(replayed, script, is_screen);
        let Some(raw) = &recorded.text else {
            return Self {
                extra: now,
                is_screen,
                ..Self::default()
            };
        };
        let recorded_text = text::plain(lines::without_harness_notes(raw));
        let (recorded_text, is_cut) = lines::before_cut(&recorded_text);
        let mut then = lines::split(recorded_text, script, is_screen);
        if is_cut {
            now.truncate(then.len());
        }
        let mut comparison = Self {
            is_comparable: true,
            is_screen,
            ..Self::default()
        };
        if is_screen {
            // A whole screen repeats old lines, and may have lost the first of the new ones.
            let surplus = then.len().saturating_sub(now.len());
            let old = then[..surplus].iter().take_while(|l| seen.contains(&l.key));
            then.drain(..old.count());
            let height = recorded_text.lines().count();
            if (FULL_SCREEN..=FULL_SCREEN + 1).contains(&height) && lines::ends_at_prompt(raw) {
                now.drain(..now.len().saturating_sub(then.len()));
            }
            seen.extend(then.iter().map(|line| line.key.clone()));
        }
        if recorded.is_reordered && !is_screen || lines::has_no_fixed_order(script) {
            then.sort();
            now.sort();
        }
        let (missing_last, extra_last) = comparison.align(&then, &now);
        if is_screen && !lines::ends_at_prompt(replayed) {
            comparison.missing_unfinished = missing_last;
        }
        if is_screen && !lines::ends_at_prompt(recorded_text) {
            comparison.extra_unfinished = extra_last;
        }
        comparison
    }

    /// Gives how many lines each side goes on for after the other has ended.
    fn align(&mut self, then: &[Line], now: &[Line]) -> (usize, usize) {
        let keys = |lines: &[Line]| lines.iter().map(|l| l.key.clone()).collect::<Vec<_>>();
        let deadline = Some(Instant::now() + DIFF_TIME);
        let edits =
            capture_diff_slices_deadline(Algorithm::Myers, &keys(then), &keys(now), deadline);
        let mut overhang = (0, 0);
        for edit in edits {
            let (tag, old, new) = edit.as_tag_tuple();
            overhang = match tag {
                DiffTag::Delete | DiffTag::Insert => (old.len(), new.len()),
                DiffTag::Equal | DiffTag::Replace => (0, 0),
            };
            if tag == DiffTag::Equal {
                self.has_volatile_parts |= then[old] != now[new];
            } else {
                self.missing.extend_from_slice(&then[old]);
                self.extra.extend_from_slice(&now[new]);
            }
        }
        overhang
    }

    fn drift(&self) -> Drift {
        let count = |lines: &[Line]| lines.iter().filter(|line| !line.may_be_echo).count();
        let (missing, extra) = (count(&self.missing), count(&self.extra));
        if !self.is_comparable {
            Drift::Unknown
        } else if missing > self.missing_unfinished || extra > self.extra_unfinished {
            Drift::Differs
        } else if missing + extra > 0 {
            Drift::Unknown
        } else if self.has_volatile_parts {
            Drift::Volatile
        } else {
            Drift::Same
        }
    }
}

/// Pairs off the lines that one screen lacks with those that a screen near it has to spare.
fn excuse_late_output(comparisons: &mut [Comparison]) {
    for index in 0..comparisons.len() {
        for other in index.saturating_sub(REACH)..=index + REACH {
            let Ok([here, there]) = comparisons.get_disjoint_mut([index, other]) else {
                continue;
            };
            if !here.is_screen || !there.is_screen {
                continue;
            }
            here.missing.retain(|line| {
                let found = there.extra.iter().position(|l| l.key == line.key);
                if let Some(offset) = found {
                    there.extra.remove(offset);
                    (here.has_volatile_parts, there.has_volatile_parts) = (true, true);
                }
                found.is_none()
            });
        }
    }
}
