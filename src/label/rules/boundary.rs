//! Where the first candidate formed: the call that supplies the last thing the task asks for.

use super::{
    commands::START_SCRIPT,
    deeds::Deed,
    task::{Files, Task},
};
use std::collections::HashSet;

pub struct Boundary {
    /// The position among the run's calls.
    pub deed: usize,
    pub reason: String,
}

fn at(deed: usize, reason: impl Into<String>) -> Boundary {
    let reason = reason.into();
    Boundary { deed, reason }
}

/// The wanted files that the run writes or, if there are none, any named files that it writes.
pub fn deliverables(task: &Task, deeds: &[Deed]) -> Files {
    let written = deeds.iter().fold(0, |files, deed| files | deed.written);
    let stubbed = deeds.iter().fold(0, |files, deed| files | deed.stubbed);
    match (written | stubbed) & task.wanted {
        0 => written,
        wanted => wanted,
    }
}

/// The error says why there is no candidate.
pub fn find(task: &Task, deeds: &[Deed], ends_by_choice: bool) -> Result<Boundary, String> {
    let files = last_file(task, deeds);
    let service = service(deeds, files.as_ref().map(|files| files.deed));
    let files = files.or_else(|| last_file_to_appear(task, deeds).filter(|_| service.is_none()));
    if task.wants_service && !ends_by_choice && service.is_none() {
        return Err("The run is cut off before it starts the service.".into());
    }
    let commit = (deeds.iter().position(|deed| deed.commits))
        .filter(|_| task.wants_commit && service.is_none())
        .map(|deed| at(deed, "This call makes the first commit or merge."));
    let signs = [files, commit, service].into_iter().flatten();
    if let Some(boundary) = signs.max_by_key(|sign| sign.deed) {
        return Ok(through_further_edits(deeds, boundary));
    }
    if task.wanted != 0 && !ends_by_choice {
        let path = task.first_of(task.wanted);
        return Err(format!("The run is cut off before it writes {path}."));
    }
    (without_a_named_file(deeds).map(|boundary| through_further_edits(deeds, boundary)))
        .ok_or_else(|| "No call writes anything but scratch files.".into())
}

fn each(files: Files) -> impl Iterator<Item = Files> {
    (0..Files::BITS)
        .map(|index| 1 << index)
        .filter(move |file| file & files != 0)
}

fn last_file(task: &Task, deeds: &[Deed]) -> Option<Boundary> {
    let deliverables = deliverables(task, deeds);
    let first_write = |file: Files| {
        let written = deeds.iter().position(|deed| deed.written & file != 0);
        let deed = written.or_else(|| deeds.iter().position(|deed| deed.stubbed & file != 0))?;
        Some((deed, file))
    };
    let (deed, file) = each(deliverables).filter_map(first_write).max()?;
    let path = task.first_of(file);
    Some(match deliverables.count_ones() {
        1 => at(deed, format!("This call first writes {path}.")),
        count => at(
            deed,
            format!("This call writes {path}, the last of {count} deliverables."),
        ),
    })
}

/// Files that a program made out of sight show when the agent first uses them.
fn last_file_to_appear(task: &Task, deeds: &[Deed]) -> Option<Boundary> {
    let appearance = |file: Files| {
        let seen = deeds.iter().position(|deed| deed.seen & file != 0)?;
        let made = deeds[..seen].iter().rposition(|deed| deed.runs_a_program);
        let made_and_seen = deeds[seen].builds.then_some(seen);
        Some((made_and_seen.or(made)?, file))
    };
    let (deed, file) = each(task.wanted).filter_map(appearance).max()?;
    let path = task.first_of(file);
    Some(at(
        deed,
        format!("This call runs the last program before {path} is first seen."),
    ))
}

/// The first start once the files exist, or the start of a further daemon if that comes later.
fn service(deeds: &[Deed], files_exist: Option<usize>) -> Option<Boundary> {
    let starts = (deeds.iter().enumerate())
        .filter_map(|(index, deed)| Some((index, deed.service.as_deref()?)));
    let mut started = HashSet::new();
    // A start script that comes later only wraps what was already started by hand.
    let firsts = (starts.clone())
        .filter(|(_, name)| (started.is_empty() || *name != START_SCRIPT) && started.insert(*name));
    let all_running = firsts.map(|(index, _)| index).max()?;
    let mut starts = starts.map(|(index, _)| index);
    let with_files = starts.find(|index| Some(*index) >= files_exist);
    let deed = all_running.max(with_files.unwrap_or(0));
    Some(at(
        deed,
        "This call starts the service that the task asks for.",
    ))
}

fn without_a_named_file(deeds: &[Deed]) -> Option<Boundary> {
    let edit = (deeds.iter()).position(|deed| deed.work.is_some() && deed.edits_in_place);
    // A build before the first edit only shows what is wrong.
    if let Some(deed) = (edit.unwrap_or(0)..deeds.len()).find(|&index| deeds[index].builds) {
        return Some(at(
            deed,
            "This call is the first build of the work that does not fail.",
        ));
    }
    let by_program = deeds.iter().position(|deed| deed.writes_by_program);
    if let Some(deed) = by_program.filter(|_| edit.is_none()) {
        return Some(at(
            deed,
            "No named file is written, and this call's program writes others.",
        ));
    }
    let deed = edit.or_else(|| deeds.iter().position(|deed| deed.work.is_some()))?;
    let path = deeds[deed].work.as_deref()?;
    Some(at(
        deed,
        format!("No named file is written, and this call changes {path}."),
    ))
}

/// Edits that follow one another with no look in between are one attempt.
fn through_further_edits(deeds: &[Deed], boundary: Boundary) -> Boundary {
    let continues = |pair: &&[Deed]| {
        !pair[0].looks_afterwards && pair.iter().all(|d| d.edits_in_place && d.work.is_some())
    };
    match deeds[boundary.deed..]
        .windows(2)
        .take_while(continues)
        .count()
    {
        0 => boundary,
        more => at(
            boundary.deed + more,
            "This call ends the first unbroken series of edits.",
        ),
    }
}
