//! The one-line prompt at the foot of the screen, and the command palette that rides on it.

use super::{App, input::moved};
use crate::{
    library::{
        filter::{BadFilter, Filter},
        search::{Field, Query},
    },
    store::BOOKMARK,
    trajectory::text::is_unsafe,
    tui::actions::{ACTIONS, Spec},
};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_input::{Input, InputRequest};

const FIGURES_FILE: &str = "report.html";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Note,
    Search,
    Filter,
    SaveFilter,
    Tags,
    Export,
    ExportFigures,
    Command,
    /// Enter starts the proposed batch.
    Confirm,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct SearchMode {
    pub regex: bool,
    pub only: Option<Field>,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    /// Shown above the prompt: why the text cannot be used, or what is to be confirmed.
    pub message: Option<String>,
    /// The palette's cursor.
    pub choice: usize,
    initial: String,
    /// What the last word could become.
    pub completions: Vec<String>,
}

impl Prompt {
    /// Extends the last term as far as all its completions agree.
    fn complete(&mut self) {
        let completions = &self.completions;
        let Some(first) = completions.first() else {
            return;
        };
        let agree = |&end: &usize| {
            first
                .get(..end)
                .is_some_and(|start| completions.iter().all(|other| other.starts_with(start)))
        };
        let shared = &first[..(0..=first.len()).rfind(agree).unwrap_or(0)];
        let start = self.input.value().rfind(' ').map_or(0, |space| space + 1);
        let space = if completions.len() == 1 && !shared.ends_with(':') {
            " "
        } else {
            ""
        };
        self.input = Input::new(format!("{}{shared}{space}", &self.input.value()[..start]));
    }
}

fn edit_request(key: KeyEvent) -> Option<InputRequest> {
    use InputRequest::*;
    Some(
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => DeletePrevChar,
            (KeyCode::Delete, _) => DeleteNextChar,
            (KeyCode::Left, false) => GoToPrevChar,
            (KeyCode::Left, true) => GoToPrevWord,
            (KeyCode::Right, false) => GoToNextChar,
            (KeyCode::Right, true) => GoToNextWord,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => GoToStart,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => GoToEnd,
            (KeyCode::Char('u'), true) => DeleteLine,
            (KeyCode::Char('k'), true) => DeleteTillEnd,
            (KeyCode::Char('w'), true) => DeletePrevWord,
            (KeyCode::Char(c), false) if !is_unsafe(c) => InsertChar(c),
            _ => return None,
        },
    )
}

impl App {
    pub(super) fn ask(&mut self, purpose: Purpose) {
        let initial = match (purpose, &self.review) {
            (Purpose::Note, Some(review)) => self.note_to_edit(review.key),
            (Purpose::Filter, _) => {
                self.close_review();
                let query = self.list.filter.query();
                format!("{query}{}", if query.is_empty() { "" } else { " " })
            }
            (Purpose::Tags, _) => self
                .current_tags()
                .iter()
                .map(|tag| format!("{tag} "))
                .collect(),
            _ => String::new(),
        };
        let input = Input::new(initial.clone());
        self.prompt = Some(Prompt {
            purpose,
            input,
            message: None,
            choice: 0,
            initial,
            completions: Vec::new(),
        });
        self.offer_completions();
    }

    fn offer_completions(&mut self) {
        let Some(prompt) = &mut self.prompt else {
            return;
        };
        let word = prompt.input.value().rsplit(' ').next().unwrap_or("");
        let unused = |tag: &&str| {
            tag.starts_with(word)
                && *tag != BOOKMARK
                && !prompt.input.value().split(' ').any(|typed| typed == *tag)
        };
        prompt.completions = match prompt.purpose {
            Purpose::Filter => Filter::completions(word, &self.library, &self.saved_filters),
            Purpose::Tags => self
                .library
                .tags()
                .into_iter()
                .filter(unused)
                .map(str::to_owned)
                .collect(),
            _ => Vec::new(),
        };
    }

    pub(super) fn ask_with(&mut self, purpose: Purpose, message: String) {
        self.ask(purpose);
        self.prompt
            .iter_mut()
            .for_each(|prompt| prompt.message = Some(message.clone()));
    }

    /// What an empty export prompt stands for.
    pub fn default_export_path(&self) -> &str {
        if self.shown_board().is_some() {
            FIGURES_FILE
        } else {
            &self.export_path
        }
    }

    /// The actions that match the palette's text, those matching by name first.
    pub fn palette(&self) -> Vec<&'static Spec> {
        let query = self
            .prompt
            .as_ref()
            .map_or("", |prompt| prompt.input.value())
            .trim()
            .to_lowercase();
        let matches = |spec: &&Spec| {
            let text = format!("{} {}", spec.name, spec.help).to_lowercase();
            spec.offered_in(self.scope())
                && query.split_whitespace().all(|word| text.contains(word))
        };
        let mut specs: Vec<&Spec> = ACTIONS.iter().filter(matches).collect();
        specs.sort_by_key(|spec| {
            (
                spec.name != query,
                !spec.name.starts_with(&query),
                !spec.name.contains(&query),
            )
        });
        specs
    }

    pub(super) fn paste(&mut self, text: &str) {
        let Some(prompt) = &mut self.prompt else {
            return;
        };
        let (value, cursor) = (prompt.input.value(), prompt.input.cursor());
        let pasted = text
            .trim_end()
            .chars()
            .map(|c| if is_unsafe(c) { ' ' } else { c });
        let before: String = value.chars().take(cursor).chain(pasted).collect();
        let (after, cursor) = (value.chars().skip(cursor), before.chars().count());
        prompt.input = Input::new(before.chars().chain(after).collect()).with_cursor(cursor);
        self.prompt_changed();
    }

    pub(super) fn prompt_key(&mut self, key: KeyEvent) {
        let choices = self.palette().len();
        let Some(prompt) = &mut self.prompt else {
            return;
        };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) => self.submit(),
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => {
                let before = Filter::parse(&prompt.initial, &self.saved_filters)
                    .ok()
                    .filter(|_| prompt.purpose == Purpose::Filter);
                before
                    .into_iter()
                    .for_each(|filter| self.set_filter(filter));
                self.prompt = None;
            }
            _ if prompt.purpose == Purpose::Confirm => self.prompt = None,
            (KeyCode::Tab, _) if matches!(prompt.purpose, Purpose::Filter | Purpose::Tags) => {
                prompt.complete();
                self.prompt_changed();
            }
            (KeyCode::Tab, _) if prompt.purpose == Purpose::Search => {
                self.search_mode.only = match self.search_mode.only {
                    None => Some(Field::Commands),
                    Some(Field::Commands) => Some(Field::Outputs),
                    Some(Field::Outputs) => Some(Field::Words),
                    Some(Field::Words | Field::Prompts) => None,
                };
            }
            (KeyCode::Char('r'), true) if prompt.purpose == Purpose::Search => {
                (self.search_mode.regex, prompt.message) = (!self.search_mode.regex, None);
            }
            (KeyCode::Down | KeyCode::Tab, _) => prompt.choice = moved(prompt.choice, 1, choices),
            (KeyCode::Up | KeyCode::BackTab, _) => {
                prompt.choice = moved(prompt.choice, -1, choices)
            }
            _ => {
                if let Some(request) = edit_request(key) {
                    prompt.input.handle(request);
                    self.prompt_changed();
                }
            }
        }
    }

    /// A filter applies as it is typed, except where a half-typed word would empty the list.
    fn prompt_changed(&mut self) {
        self.offer_completions();
        let Some(prompt) = &mut self.prompt else {
            return;
        };
        (prompt.choice, prompt.message) = (0, None);
        if prompt.purpose == Purpose::Filter
            && let Ok(filter) = Filter::parse(prompt.input.value(), &self.saved_filters)
            && self
                .library
                .keys()
                .any(|key| filter.matches(&self.library.standing(key)))
        {
            self.set_filter(filter);
        }
    }

    fn submit_filter(&mut self, query: &str) -> Result<(), BadFilter> {
        self.set_filter(Filter::parse(query, &self.saved_filters)?);
        self.shown_board()
            .map(|board| board.figures.opener())
            .into_iter()
            .for_each(|opener| self.ask_for_figures(opener));
        Ok(())
    }

    fn submit(&mut self) {
        let palette = self.palette();
        let Some(mut prompt) = self.prompt.take() else {
            return;
        };
        let text = prompt.input.value().trim();
        match prompt.purpose {
            Purpose::Confirm => self
                .proposed
                .take()
                .into_iter()
                .for_each(|(action, work)| self.start_batch(action, work)),
            Purpose::Note => self.set_note(text),
            Purpose::Search if text.is_empty() => self.search(None),
            Purpose::Search => match Query::new(
                prompt.input.value(),
                self.search_mode.regex,
                self.search_mode.only,
            ) {
                Ok(query) => self.search(Some(query)),
                Err(fault) => {
                    self.prompt = Some(Prompt {
                        message: Some(fault),
                        ..prompt
                    })
                }
            },
            Purpose::Export if text.is_empty() => self.export(&self.export_path.clone()),
            Purpose::Export => self.export(text),
            Purpose::ExportFigures if text.is_empty() => self.export_figures(FIGURES_FILE),
            Purpose::ExportFigures => self.export_figures(text),
            Purpose::Filter | Purpose::SaveFilter | Purpose::Tags => {
                let taken = match prompt.purpose {
                    Purpose::Tags => self.set_tags(text),
                    Purpose::SaveFilter => self.save_filter(text),
                    _ => self.submit_filter(text),
                };
                if let Err(fault) = taken {
                    prompt.message = Some(fault.to_string());
                    self.prompt = Some(prompt);
                }
            }
            Purpose::Command => match (text.parse(), palette.get(prompt.choice)) {
                (Ok(address), _) => self.go_to_address(address),
                (_, Some(spec)) => self.perform(spec.action),
                (_, None) => self.warn(format!("No command here matches \"{text}\"")),
            },
        }
    }
}
