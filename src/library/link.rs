//! A call's address as it is passed around: `PATH@3.1`, or `PATH#RUN@3.1` where a file holds several runs.

use super::Run;
use crate::{formats::SourceKind, trajectory::Address};
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub struct Link {
    pub path: PathBuf,
    pub case: Option<String>,
    pub at: Option<Address>,
}

impl Link {
    /// Quoted for a shell where it has to be.
    pub fn to(run: &Run, at: Option<Address>) -> String {
        let case = if run.source.kind == SourceKind::Trial {
            String::new()
        } else {
            format!("#{}", run.info.case_id)
        };
        let link = format!(
            "{}{case}{}",
            run.source.path.display(),
            at.map(|at| format!("@{at}")).unwrap_or_default()
        );
        let is_plain = link
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-#@:".contains(c));
        if is_plain {
            link
        } else {
            format!("'{}'", link.replace('\'', r"'\''"))
        }
    }

    /// `None` for a path that exists as it is, and for one that is no link either.
    pub fn read(text: &Path) -> Option<Link> {
        let (place, at) = split_address(text.to_str().filter(|_| !text.exists())?);
        let cuts = place
            .rmatch_indices('#')
            .map(|(index, _)| (&place[..index], Some(place[index + 1..].to_owned())));
        let (path, case) = [(place, None)]
            .into_iter()
            .chain(cuts)
            .find(|(path, _)| Path::new(path).exists())?;
        Some(Link {
            path: path.into(),
            case,
            at,
        })
    }
}

pub fn split_address(text: &str) -> (&str, Option<Address>) {
    let split = text
        .rsplit_once('@')
        .and_then(|(place, at)| Some((place, Some(at.parse().ok()?))));
    split.unwrap_or((text, None))
}
