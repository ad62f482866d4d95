//! Searching the open run.

use super::App;
use crate::tui::{
    layout,
    message::{Effect, Ticket},
    transcript::Hit,
};
use regex::{Regex, RegexBuilder};

pub struct Search {
    pub query: String,
    pub pattern: Regex,
    ticket: Ticket,
    pub hits: Vec<Hit>,
    pub current: usize,
}

impl App {
    /// Case matters only when the query has a capital.
    pub(super) fn search(&mut self, query: &str) {
        let ticket = self.ticket();
        let Some(review) = &mut self.review else {
            return;
        };
        let mut builder = RegexBuilder::new(&regex::escape(query));
        let pattern = builder
            .case_insensitive(!query.contains(char::is_uppercase))
            .build();
        review.search = pattern.ok().filter(|_| !query.is_empty()).map(|pattern| {
            self.effects.push(Effect::Search(
                ticket,
                review.reader.transcript.clone(),
                pattern.clone(),
            ));
            Search {
                query: query.to_owned(),
                pattern,
                ticket,
                hits: Vec::new(),
                current: 0,
            }
        });
    }

    pub(super) fn hits_found(&mut self, ticket: Ticket, hits: Vec<Hit>) {
        let Some(review) = &mut self.review else {
            return;
        };
        let Some(search) = review
            .search
            .as_mut()
            .filter(|search| search.ticket == ticket)
        else {
            return;
        };
        if hits.is_empty() {
            let message = format!("\"{}\" is not in this run", search.query);
            review.search = None;
            return self.warn(message);
        }
        search.current = hits.partition_point(|hit| hit.row < review.reader.cursor) % hits.len();
        search.hits = hits;
        self.reveal_hit();
    }

    pub(super) fn go_to_hit(&mut self, by: isize) {
        let Some(review) = &mut self.review else {
            return;
        };
        let Some(search) = review
            .search
            .as_mut()
            .filter(|search| !search.hits.is_empty())
        else {
            return self.ask(super::prompt::Purpose::Search);
        };
        let cursor = review.reader.cursor;
        let next = match search.hits[search.current].row == cursor {
            true => search.current as isize + by,
            false if by > 0 => search.hits.partition_point(|hit| hit.row < cursor) as isize,
            false => search.hits.partition_point(|hit| hit.row <= cursor) as isize - 1,
        };
        search.current = next.rem_euclid(search.hits.len() as isize) as usize;
        self.reveal_hit();
    }

    fn reveal_hit(&mut self) {
        let search = self
            .review
            .as_ref()
            .and_then(|review| review.search.as_ref());
        let Some(&hit) = search.and_then(|search| search.hits.get(search.current)) else {
            return;
        };
        self.go_to_row(hit.row);
        let size = layout::inside(self.review_layout().detail).as_size();
        if let Some(reader) = self.review.as_mut().map(|review| &mut review.reader) {
            reader.pager.reveal(
                &reader.transcript.rows[hit.row].page,
                size,
                hit.block,
                hit.offset,
            );
        }
    }
}
