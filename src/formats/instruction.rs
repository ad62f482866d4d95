//! Finds the task's own words inside a harness's prompt.

use crate::trajectory::{Speaker, Step};

/// What each harness writes just before and just after the instruction.
const FRAMES: [(&str, &str); 6] = [
    ("Task Description:\n", "\nCurrent terminal state:"),
    (
        "Please solve this issue: ",
        "\nYou can execute bash commands",
    ),
    (
        "<pr_description>\nConsider the following PR description:\n",
        "</pr_description>",
    ),
    ("<pr_description>\n", "</pr_description>"),
    ("\nISSUE:\n", "\nINSTRUCTIONS:"),
    (
        "- NEW TASK DESCRIPTION ---------------------\n",
        "\n--------------------- END OF NEW TASK",
    ),
];

pub fn find(steps: &[Step]) -> Option<String> {
    let own = steps.iter().filter(|step| !step.sidechain);
    let opening: Vec<&Step> = own
        .take_while(|step| step.speaker != Speaker::Agent)
        .filter(|step| !step.message.trim().is_empty())
        .collect();
    let framed = opening.iter().find_map(|step| unframe(&step.message));
    let by_user = || opening.iter().rfind(|step| step.speaker == Speaker::User);
    let whole = || Some(by_user().or(opening.last())?.message.as_str());
    framed.or_else(whole).map(|text| text.trim().to_owned())
}

fn unframe(prompt: &str) -> Option<&str> {
    FRAMES.iter().find_map(|(before, after)| {
        let (_, rest) = prompt.split_once(before)?;
        Some(rest.rsplit_once(after)?.0)
    })
}
