//! From key presses to actions.

use super::actions::{ACTIONS, Action};
use crate::config::Config;
use anyhow::{Result, anyhow, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const NAMED: [&str; 16] = [
    "Enter",
    "Esc",
    "Tab",
    "BackTab",
    "Space",
    "Backspace",
    "Delete",
    "Insert",
    "Up",
    "Down",
    "Left",
    "Right",
    "Home",
    "End",
    "PageUp",
    "PageDown",
];

/// One map for every screen, so that a key never has two meanings.
#[derive(Debug, Clone)]
pub struct Keymap {
    bindings: Vec<(String, Action)>,
}

impl Default for Keymap {
    fn default() -> Self {
        let bound = ACTIONS
            .iter()
            .flat_map(|spec| spec.keys.iter().map(|key| (key.to_string(), spec.action)));
        Keymap {
            bindings: bound.collect(),
        }
    }
}

impl Keymap {
    /// The user's keys replace an action's own, and are taken from any action that had them.
    pub fn new(config: &Config) -> Result<Keymap> {
        let (mut usual, mut chosen) = (Keymap::default().bindings, Vec::<(String, Action)>::new());
        for (name, keys) in &config.keys {
            let place = config.place(name);
            let Some(spec) = ACTIONS
                .iter()
                .find(|spec| spec.name == name.get_ref().replace('_', "-"))
            else {
                bail!(
                    "{place}: there is no action {name}; press : in the interface to see their names"
                );
            };
            usual.retain(|(_, action)| *action != spec.action);
            for written in keys.all() {
                let key = spelling(written).ok_or_else(|| anyhow!("{place}: {written:?} is not a key; write one character, F1 to F12 or one of {}, after Ctrl- if you like (but Ctrl-i, Ctrl-m and Ctrl-[ are Tab, Enter and Esc)", NAMED.join(", ")))?;
                if let Some((_, other)) = chosen
                    .iter()
                    .find(|(taken, other)| *taken == key && *other != spec.action)
                {
                    bail!(
                        "{place}: {key} is given to {} too; choose another key for one of them",
                        other.spec().name
                    );
                }
                usual.retain(|(taken, _)| *taken != key);
                chosen.push((key, spec.action));
            }
        }
        let keymap = Keymap {
            bindings: [chosen, usual].concat(),
        };
        match config.keys.keys().next() {
            Some(first)
                if [Action::Quit, Action::Interrupt]
                    .iter()
                    .all(|&action| keymap.keys(action).is_empty()) =>
            {
                bail!(
                    "{}: no key is left to quit with; give quit one",
                    config.place(first)
                )
            }
            _ => Ok(keymap),
        }
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        let name = name(event);
        let binding = self.bindings.iter().find(|(key, _)| *key == name);
        binding.map(|(_, action)| *action)
    }

    pub fn keys(&self, action: Action) -> Vec<&str> {
        let bound = self.bindings.iter().filter(|(_, bound)| *bound == action);
        bound.map(|(key, _)| key.as_str()).collect()
    }

    /// How to name the action in a hint. One without a key is run from the palette.
    pub fn key(&self, action: Action) -> String {
        match self.keys(action).first() {
            Some(key) => key.to_string(),
            None => format!(
                "{}{}",
                self.keys(Action::Palette).first().unwrap_or(&":"),
                action.spec().name
            ),
        }
    }
}

/// The one spelling that [`name`] gives, from those that people write.
fn spelling(written: &str) -> Option<String> {
    let lower = written.to_ascii_lowercase();
    let controlled = ["ctrl-", "ctrl+", "c-"]
        .iter()
        .find_map(|prefix| lower.strip_prefix(prefix));
    let key = match controlled.unwrap_or(written) {
        " " => "Space".to_owned(),
        // A terminal sends these as Tab, Enter and Esc.
        "i" | "m" | "[" if controlled.is_some() => return None,
        key if key.chars().count() == 1 && !key.contains(char::is_control) => key.to_owned(),
        key if key.eq_ignore_ascii_case("shift-tab") => "BackTab".to_owned(),
        key if key.eq_ignore_ascii_case("escape") => "Esc".to_owned(),
        key => NAMED
            .map(str::to_owned)
            .into_iter()
            .chain((1..=12).map(|number| format!("F{number}")))
            .find(|name| name.eq_ignore_ascii_case(key))?,
    };
    Some(if controlled.is_some() {
        format!("Ctrl-{key}")
    } else {
        key
    })
}

fn name(event: KeyEvent) -> String {
    let control = if event.modifiers.contains(KeyModifiers::CONTROL) {
        "Ctrl-"
    } else {
        ""
    };
    match event.code {
        KeyCode::Char(' ') => format!("{control}Space"),
        KeyCode::Char(c) => format!("{control}{c}"),
        KeyCode::F(number) => format!("{control}F{number}"),
        code => format!("{control}{code:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_key_has_one_action_and_can_be_written_in_the_config() {
        let bindings = Keymap::default().bindings;
        for (key, action) in &bindings {
            assert_eq!(spelling(key).as_ref(), Some(key));
            assert!(
                bindings
                    .iter()
                    .all(|(other, its)| other != key || its == action),
                "{key}"
            );
        }
    }
}
