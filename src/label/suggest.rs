//! What rules can suggest where a label is silent. Suggestions are shown as such and never stored.

use super::{
    BoundaryType, Label,
    rules::{commands, paths},
};
use crate::trajectory::{Action, Address, Call, Trajectory, shell};

/// The calls that probably make up the first round, for a label that gives no positions.
pub fn likely_checks(trajectory: &Trajectory, label: &Label) -> Vec<Address> {
    let checked = label.candidate.as_ref().filter(|c| c.outcome.is_some());
    let Some(candidate) = checked.filter(|candidate| candidate.checks.is_empty()) else {
        return Vec::new();
    };
    let mut checks = Vec::new();
    if candidate.boundary_type == BoundaryType::IncludesFirstVerification {
        checks.push(candidate.boundary);
    }
    for (at, call) in trajectory
        .calls()
        .filter(|(at, _)| *at > candidate.boundary)
    {
        let repairs = candidate.first_repair == Some(at) || changes_the_work(call);
        if repairs && !checks.is_empty() {
            break;
        }
        if fetches_evidence(call) {
            checks.push(at);
        }
    }
    checks
}

fn changes_the_work(call: &Call) -> bool {
    let commands = shell::commands(call.action.script().unwrap_or(""));
    let by_hand = commands
        .iter()
        .filter(|c| c.heredoc.is_some() || c.program() == "sed");
    let mut written = by_hand
        .flat_map(shell::Command::written_files)
        .chain(call.action.edited_files());
    written.any(|path| !paths::is_scratch(path))
}

fn fetches_evidence(call: &Call) -> bool {
    match call.action.script() {
        Some(script) => shell::commands(script)
            .iter()
            .any(commands::fetches_evidence),
        None => matches!(call.action, Action::Read { .. }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shell_run;

    #[test]
    fn the_round_runs_from_the_boundary_to_the_first_repair() {
        let run = shell_run(&[
            "ls",
            "sort in > out",
            "cd /app",
            "cat out",
            "cat > /tmp/t.sh <<E\ndiff a out\nE",
            "bash /tmp/t.sh",
            "sed -i 1d out",
            "cat out",
        ]);
        let likely = |label: &str| {
            let checks = likely_checks(&run, &label.parse().unwrap());
            checks.iter().map(Address::to_string).collect::<Vec<_>>()
        };
        assert_eq!(likely("2.0 exposes error"), ["4.0", "6.0"]);
        assert_eq!(likely("2.0+ exposes error"), ["2.0", "4.0", "6.0"]);
        assert!(likely("2.0 not checked").is_empty());
    }
}
