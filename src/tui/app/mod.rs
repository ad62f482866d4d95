//! The interface's state, and how each message changes it. Nothing here touches a file or the screen.

pub mod batch;
pub mod board;
mod browsing;
pub mod grades;
mod input;
mod inside;
mod labelling;
pub mod list;
pub mod marks;
mod mouse;
mod opening;
pub mod pages;
pub mod pair;
pub mod prompt;
pub mod replays;
pub mod review;

pub mod search;

use super::{
    actions::{Action, Scope},
    keys::Keymap,
    message::{Effect, Message, Ticket},
    text::{Page, Pager},
    theme::Role,
};
use crate::{
    library::{
        Library, RunKey, Settings,
        filter::{Filter, Saved},
    },
    stats::sampling::Sample,
    trajectory::Address,
};
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

pub struct App {
    pub library: Library,
    settings: Settings,
    pub keymap: Keymap,
    pub screen: Rect,
    pub list: list::List,
    pub review: Option<review::Review>,
    pub popup: Option<Popup>,
    pub prompt: Option<prompt::Prompt>,
    /// Stays until the next key.
    pub notice: Option<(Role, String)>,
    pub replays: HashMap<RunKey, replays::Replay>,
    pub batch: Option<batch::Batch>,
    /// Work that waits for the reviewer's consent.
    proposed: Option<(Action, super::message::Work)>,
    board: Option<board::Board>,
    /// The figures that a worker is laying out.
    pub computing: Option<(Ticket, super::figures::Figures)>,
    pub pair: Option<pair::Pair>,
    samples: Vec<Arc<Sample>>,
    pub saved_filters: Saved,
    /// The call that the command line named.
    pub start_at: Option<Address>,
    after_opening: opening::Then,
    pub scanning: bool,
    pub problems: Vec<String>,
    pub opening: Option<(Ticket, RunKey)>,
    /// Keys typed while a run loads. They are meant for that run, not for the one still on screen.
    typed_ahead: VecDeque<KeyEvent>,
    /// The runs changed since the start, one element a change.
    undo: Vec<RunKey>,
    export_path: String,
    /// A note that the store has not taken, so that it need not be typed again.
    unsaved_note: Option<(RunKey, String)>,
    /// How the search prompt takes its text; it stays as last set.
    pub search_mode: prompt::SearchMode,
    last_ticket: Ticket,
    effects: Vec<Effect>,
    pub quit: bool,
}

pub struct Popup {
    /// The action that opened it also closes it.
    pub opener: Action,
    pub title: String,
    pub page: Page,
    pub pager: Pager,
}

impl App {
    pub fn new(settings: &Settings, filter: Filter, screen: Rect) -> App {
        App {
            library: Library::new(settings),
            settings: settings.clone(),
            keymap: Keymap::default(),
            screen,
            list: list::List::new(filter),
            review: None,
            popup: None,
            prompt: None,
            notice: None,
            replays: HashMap::new(),
            batch: None,
            proposed: None,
            board: None,
            computing: None,
            pair: None,
            samples: Vec::new(),
            saved_filters: Saved::new(),
            start_at: None,
            after_opening: opening::Then::Stay,
            scanning: true,
            problems: Vec::new(),
            opening: None,
            typed_ahead: VecDeque::new(),
            undo: Vec::new(),
            unsaved_note: None,
            export_path: "calibration.jsonl".to_owned(),
            search_mode: prompt::SearchMode::default(),
            last_ticket: Ticket::default(),
            effects: Vec::new(),
            quit: false,
        }
    }

    pub fn update(&mut self, message: Message) -> Vec<Effect> {
        match message {
            Message::Input(event) => {
                self.catch_up();
                self.input(event);
            }
            Message::Found(updates) => self.found(updates),
            Message::Reloaded(key, opened) => self.reloaded(key, *opened),
            Message::RunsFound(ticket, hits, searched) => self.runs_found(ticket, hits, searched),
            Message::Settled(Ok(settled)) => self.settled(*settled),
            Message::Settled(Err(error)) => {
                self.scanning = false;
                self.problems.push(error.clone());
                self.warn(error);
            }
            Message::Opened(ticket, opened) => self.opened(ticket, opened),
            Message::Stored(key, change, dossier) => self.stored(key, change, *dossier),
            Message::Hits(ticket, hits) => self.hits_found(ticket, hits),
            Message::Replay(ticket, news) => self.replay_news(ticket, news),
            Message::Batch(news) => self.batch_news(news),
            Message::Figures(ticket, figures, sheet) => self.show_figures(ticket, figures, sheet),
            Message::FilterSaved(name, filters) => {
                self.tell(if filters.contains_key(&name) {
                    format!("Saved: @{name} in a filter now stands for this one")
                } else {
                    format!("Forgot @{name}")
                });
                self.saved_filters = filters;
            }
            Message::Estimated(action, work, terms) => self.confirm(action, work, terms),
            Message::Grades(key, recipe, readings) => self.show_grades(key, &recipe, &readings),
            Message::Highlighted => {}
            Message::Noted(key, note) => self.save_note(key, &note),
            Message::Done(what) => self.tell(what),
            Message::Failed(why) => (self.notice, self.computing) = (Some((Role::Fail, why)), None),
        }
        self.keep_cursors_in_view();
        std::mem::take(&mut self.effects)
    }

    /// Rebuilds the list once for however many batches of rows have arrived.
    pub fn catch_up(&mut self) {
        if self.list.outdated {
            self.refresh_list();
            self.keep_cursors_in_view();
        }
    }

    /// The next key that was typed ahead, once there is a run for it to act on.
    pub fn take_typed_ahead(&mut self) -> Option<Message> {
        let key = self
            .opening
            .is_none()
            .then(|| self.typed_ahead.pop_front())??;
        Some(Message::Input(crossterm::event::Event::Key(key)))
    }

    pub fn is_blind(&self) -> bool {
        self.settings.blind
    }

    pub fn scope(&self) -> Scope {
        if self.review.is_some() {
            Scope::Review
        } else {
            Scope::List
        }
    }

    fn ticket(&mut self) -> Ticket {
        self.last_ticket.0 += 1;
        self.last_ticket
    }

    fn tell(&mut self, message: impl Into<String>) {
        self.notice = Some((Role::Pass, message.into()));
    }

    fn warn(&mut self, message: impl Into<String>) {
        self.notice = Some((Role::Warning, message.into()));
    }

    fn key(&self, action: Action) -> String {
        self.keymap.key(action)
    }
}
