//! Finding runs again and passing them on: tags, bookmarks, saved filters, findings and links.

use super::{App, prompt::Purpose, review::Review};
use crate::{
    export::transcript::{self, Format},
    library::{
        RunKey,
        filter::{self, BadFilter, Filter},
        link::Link,
    },
    store::{BOOKMARK, Retag},
    tui::{
        actions::Action,
        message::{Change, Effect},
        transcript::Row,
    },
};

impl App {
    /// The open run or, of two side by side, the one in focus.
    pub(super) fn focused(&self) -> Option<&Review> {
        self.pair
            .as_ref()
            .filter(|pair| pair.right_has_focus)
            .map(|pair| &pair.right)
            .or(self.review.as_ref())
    }

    /// The run in focus, or else the one under the list's cursor.
    pub(super) fn current(&self) -> Option<RunKey> {
        self.focused()
            .map(|review| review.key)
            .or(self.list.selected())
    }

    /// Those that the prompt edits; the bookmark has its own key.
    pub(super) fn current_tags(&self) -> Vec<String> {
        let tags = self
            .current()
            .into_iter()
            .flat_map(|key| &self.library.standing(key).dossier.tags);
        tags.filter(|tag| *tag != BOOKMARK).cloned().collect()
    }

    fn retag(&mut self, change: Retag) {
        match self
            .current()
            .map(|key| (key, self.library.run(key).clone()))
        {
            Some((_, run)) if run.pending => {
                self.warn("This run is still being read; try again in a moment")
            }
            Some((key, run)) => self
                .effects
                .push(Effect::Store(key, run, Change::Retag(change))),
            None => self.warn("There is no run here"),
        }
    }

    pub(super) fn set_tags(&mut self, typed: &str) -> Result<(), BadFilter> {
        let add: Vec<String> = typed
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .map(filter::plain_name)
            .collect::<Result<_, _>>()?;
        let remove = self
            .current_tags()
            .into_iter()
            .filter(|tag| !add.contains(tag))
            .collect();
        self.retag(Retag { add, remove });
        Ok(())
    }

    pub(super) fn toggle_tag(&mut self, name: &str) {
        let tag = vec![name.to_owned()];
        self.retag(
            match self
                .current()
                .is_some_and(|key| self.library.standing(key).dossier.tags.contains(name))
            {
                true => Retag {
                    remove: tag,
                    ..Retag::default()
                },
                false => Retag {
                    add: tag,
                    ..Retag::default()
                },
            },
        );
    }

    pub(super) fn ask_for_filter_name(&mut self) {
        match self.list.filter.query() {
            "" if self.saved_filters.is_empty() => self.warn(format!(
                "There is no filter to save: {} sets one",
                self.key(Action::Filter)
            )),
            _ => self.ask(Purpose::SaveFilter),
        }
    }

    pub(super) fn save_filter(&mut self, typed: &str) -> Result<(), BadFilter> {
        let name = filter::plain_name(typed)?;
        let query = filter::to_save(&name, self.list.filter.query(), &self.saved_filters)?;
        self.effects.push(Effect::SaveFilter(name, query));
        Ok(())
    }

    pub(super) fn go_to_finding(&mut self) {
        let Some(review) = &self.review else {
            let query = format!(
                "{} is:flagged",
                self.list
                    .filter
                    .query()
                    .trim_end_matches("is:flagged")
                    .trim_end()
            );
            return Filter::parse(&query, &self.saved_filters)
                .into_iter()
                .for_each(|filter| self.set_filter(filter));
        };
        let rows = review.marks.findings.iter().map(|(row, _)| *row).collect();
        self.cycle(&rows, true, "The audit found nothing in this run");
        let here = self
            .review
            .iter()
            .flat_map(|review| review.marks.findings_at(review.reader.cursor));
        let messages: Vec<String> = here
            .map(|finding| format!("{}: {}", finding.rule.name(), finding.message))
            .collect();
        if !messages.is_empty() {
            self.warn(messages.join("\n"));
        }
    }

    pub(super) fn copy_link(&mut self) {
        let at = self
            .focused()
            .and_then(|review| review.outermost().row().and_then(Row::address));
        self.effects.extend(
            self.current()
                .map(|key| Effect::Copy(Link::to(self.library.run(key), at))),
        );
    }

    pub(super) fn copy_excerpt(&mut self) {
        if let (Some(at), Some(review)) = (self.call_at_cursor(), self.focused()) {
            let excerpt = transcript::excerpt(
                &self.library.standing(review.key),
                &review.reader.transcript.trajectory,
                at,
                Format::Markdown,
            );
            self.effects.extend(excerpt.map(Effect::Copy));
        }
    }
}
