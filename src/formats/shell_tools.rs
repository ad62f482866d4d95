//! Editing tools that agents run as shell commands, mapped to the actions of their direct forms.

use super::tools;
use crate::trajectory::Action;
use serde_json::{Map, Value};
use std::path::Path;

const FILE_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// Only when the script does nothing but apply the patch, perhaps after a `cd`.
pub fn patch(script: &str, workdir: Option<&str>) -> Option<Action> {
    let mut script = script.trim();
    let mut folder = Path::new(workdir.unwrap_or("")).to_owned();
    if let Some(rest) = script.strip_prefix("cd ") {
        let (target, rest) = rest.split_once("&&")?;
        let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        folder.push(Some(target.trim()).filter(|target| target.chars().all(is_plain))?);
        script = rest.trim_start();
    }
    let rest = (script.strip_prefix("apply_patch")).or(script.strip_prefix("applypatch"))?;
    let patch = match rest.trim_start().strip_prefix("<<") {
        Some(heredoc) => {
            let (marker, body) = heredoc.split_once('\n')?;
            let marker = marker.trim().trim_matches(['\'', '"']);
            let (patch, after) = body.split_once(&format!("*** End Patch\n{marker}"))?;
            after
                .is_empty()
                .then(|| format!("{patch}*** End Patch\n"))?
        }
        None => <[String; 1]>::try_from(shlex::split(rest)?)
            .ok()
            .map(|[patch]| patch)?,
    };
    // A patch has no folder of its own, so its paths take it.
    let rebase = |line: &str| {
        let header = FILE_HEADERS.iter().find(|header| line.starts_with(*header));
        header.map_or(line.to_owned(), |header| {
            format!("{header}{}", folder.join(&line[header.len()..]).display())
        })
    };
    patch.starts_with("*** Begin Patch").then(|| Action::Patch {
        patch: patch.split_inclusive('\n').map(rebase).collect(),
    })
}

/// The commands that SWE-agent puts on the path.
pub fn swe_agent(script: &str) -> Option<Action> {
    let words = shlex::split(script)?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let stands_alone = !script.trim().contains(['\n', ';', '&', '|', '>']);
    Some(match words[..] {
        ["str_replace_editor", "view", path, ..] if stands_alone => Action::Read {
            target: path.to_owned(),
        },
        ["str_replace_editor", command, path, ref options @ ..] => {
            let mut arguments = Map::new();
            for option in options.chunks(2) {
                let name = option[0].strip_prefix("--")?;
                arguments.insert(name.to_owned(), (*option.get(1)?).into());
            }
            arguments.insert("command".to_owned(), command.into());
            arguments.insert("path".to_owned(), path.into());
            tools::known_action("str_replace_editor", &Value::Object(arguments))?
        }
        _ if !stands_alone => return None,
        ["submit"] => Action::Done,
        ["create", path] => Action::Write {
            path: path.to_owned(),
            content: "\n".to_owned(),
        },
        [
            "open" | "goto" | "scroll_up" | "scroll_down" | "find_file" | "search_dir"
            | "search_file",
            ref operands @ ..,
        ] => Action::Read {
            target: operands.join(" "),
        },
        _ => return None,
    })
}
