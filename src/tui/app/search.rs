//! Searching: across the listed runs, which narrows the list, and inside the open run.

use super::{App, prompt::Purpose};
use crate::{
    library::{
        RunKey,
        search::{self, Query},
    },
    tui::{
        layout,
        message::{Effect, Ticket},
        transcript::Hit,
    },
};
use std::collections::HashMap;

pub struct Search {
    pub query: Query,
    ticket: Ticket,
    /// It came along from the list or from a parent run, so it starts at the top.
    carried: bool,
    pub hits: Vec<Hit>,
    pub current: usize,
}

pub struct ListSearch {
    pub query: Query,
    ticket: Ticket,
    pub keys: Vec<RunKey>,
    pub searched: usize,
    pub hits: HashMap<RunKey, search::Hit>,
}

impl App {
    /// No query ends the search.
    pub(super) fn search(&mut self, query: Option<Query>) {
        match self.review {
            Some(_) => self.search_run(query, false),
            None => self.search_list(query),
        }
    }

    pub(super) fn search_list(&mut self, query: Option<Query>) {
        let ticket = self.ticket();
        let keys: Vec<RunKey> = self.library.keys().filter(|_| query.is_some()).collect();
        let runs = keys
            .iter()
            .map(|&key| self.library.run(key).clone())
            .collect();
        self.effects.push(Effect::SearchRuns(
            ticket,
            query.clone().map(|query| (query, runs)),
        ));
        self.list.search = query.map(|query| ListSearch {
            query,
            ticket,
            keys,
            searched: 0,
            hits: HashMap::new(),
        });
        self.refresh_list();
    }

    pub(super) fn runs_found(
        &mut self,
        ticket: Ticket,
        hits: Vec<(usize, search::Hit)>,
        searched: usize,
    ) {
        let Some(search) = self
            .list
            .search
            .as_mut()
            .filter(|search| search.ticket == ticket)
        else {
            return;
        };
        let any = !hits.is_empty();
        search.hits.extend(
            hits.into_iter()
                .map(|(index, hit)| (search.keys[index], hit)),
        );
        search.searched = searched;
        self.list.outdated |= any;
    }

    pub(super) fn search_run(&mut self, query: Option<Query>, carried: bool) {
        let ticket = self.ticket();
        let Some(review) = &mut self.review else {
            return;
        };
        review.search = query.map(|query| {
            self.effects.push(Effect::Search(
                ticket,
                review.reader.transcript.clone(),
                query.clone(),
            ));
            Search {
                query,
                ticket,
                carried,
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
            let message = format!("\"{}\" is not in this run", search.query.text);
            review.search = None;
            return self.warn(message);
        }
        let from = if search.carried {
            0
        } else {
            review.reader.cursor
        };
        search.current = hits.partition_point(|hit| hit.row < from) % hits.len();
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
            return self.ask(Purpose::Search);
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
