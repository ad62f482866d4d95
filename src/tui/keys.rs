//! From key presses to actions.

use super::actions::{ACTIONS, Action};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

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
    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        let name = name(event);
        let binding = self.bindings.iter().find(|(key, _)| *key == name);
        binding.map(|(_, action)| *action)
    }

    pub fn keys(&self, action: Action) -> Vec<&str> {
        let bound = self.bindings.iter().filter(|(_, bound)| *bound == action);
        bound.map(|(key, _)| key.as_str()).collect()
    }

    /// How to name the action in a hint.
    pub fn key(&self, action: Action) -> String {
        let keys = self.keys(action);
        keys.first()
            .map_or_else(|| format!(":{}", action.spec().name), |key| key.to_string())
    }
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
    fn no_key_has_two_meanings() {
        let mut keys: Vec<String> = Keymap::default()
            .bindings
            .into_iter()
            .map(|(key, _)| key)
            .collect();
        keys.sort();
        assert!(keys.windows(2).all(|pair| pair[0] != pair[1]), "{keys:?}");
    }
}
