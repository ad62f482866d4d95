//! Keys in, screens out: the real state, workers and store behind a terminal in memory.

mod calibrating;
mod diagnosing;
mod labelling;
mod listing;
mod reading;
mod replaying;

use super::{
    Theme,
    actions::{ACTIONS, Scope},
    app::App,
    message::{Effect, Message},
    runtime::{Workers, deliver},
    view,
};
use crate::{
    library::{Settings, filter::Filter},
    testing::Folder,
};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use ratatui::{Terminal, backend::TestBackend, layout::Rect};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

struct Session {
    app: App,
    workers: Workers,
    runtime: tokio::runtime::Runtime,
}

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-trajectories")
}

/// A run of shell calls, each given with its output, from `2.0` on.
fn shell_run(calls: &[(&str, &str)]) -> String {
    let step = |(command, output): &(&str, &str)| {
        json!({"tool_calls": [{"function_name": "bash", "arguments": {"command": command}}],
            "observation": {"results": [{"content": output}]}})
    };
    let task = json!({"source": "user", "message": "Sort the words."});
    let steps: Value = [task].into_iter().chain(calls.iter().map(step)).collect();
    json!({"steps": steps}).to_string()
}

/// Letters as they are, and other keys by name in angle brackets: `jj<Enter>`.
fn parse_keys(mut keys: &str) -> Vec<KeyEvent> {
    let named = [
        ("<Enter>", KeyCode::Enter),
        ("<Esc>", KeyCode::Esc),
        ("<Tab>", KeyCode::Tab),
        ("<End>", KeyCode::End),
        ("<PageDown>", KeyCode::PageDown),
        ("<Backspace>", KeyCode::Backspace),
    ];
    let mut events = Vec::new();
    while let Some(first) = keys.chars().next() {
        let name = named.iter().find(|(name, _)| keys.starts_with(name));
        let (length, code) = name.map_or((first.len_utf8(), KeyCode::Char(first)), |(n, code)| {
            (n.len(), *code)
        });
        events.push(code.into());
        keys = &keys[length..];
    }
    events
}

impl Session {
    /// The store is in `home`, so a second session there is a restart.
    fn open(home: &Folder, path: PathBuf, reviewer: &str) -> Session {
        Session::with(Session::settings(home, path, reviewer))
    }

    fn settings(home: &Folder, path: PathBuf, reviewer: &str) -> Settings {
        Settings {
            paths: vec![path],
            db: home.path("store.db"),
            reviewer: reviewer.to_owned(),
            ..Settings::default()
        }
    }

    fn with(settings: Settings) -> Session {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let app = App::new(&settings, Filter::default(), Rect::new(0, 0, 80, 24));
        let mut workers = Workers::new(settings).unwrap();
        runtime.block_on(async { workers.perform(Effect::Scan) });
        let mut session = Session {
            app,
            workers,
            runtime,
        };
        session.settle();
        session
    }

    fn samples(home: &Folder) -> Session {
        Session::open(home, samples(), "me")
    }

    /// The named sample, open for review.
    fn sample(home: &Folder, case: &str) -> Session {
        let mut session = Session::samples(home);
        session.press(&format!("f{case}<Enter><Esc><Enter>"));
        session
    }

    fn reviewing(home: &Folder, trajectory: &str) -> Session {
        let mut session = Session::open(home, home.write("runs/run.json", trajectory), "me");
        session.press("<Enter>");
        session
    }

    /// Delivers input without waiting for the work that it starts.
    fn send(&mut self, event: Event) {
        let _inside = self.runtime.enter();
        deliver(&mut self.app, &mut self.workers, Message::Input(event));
    }

    fn rush(&mut self, keys: &str) {
        parse_keys(keys)
            .into_iter()
            .for_each(|key| self.send(Event::Key(key)));
    }

    fn settle(&mut self) {
        self.runtime.block_on(async {
            while let Some(message) = self.workers.next_until_idle().await {
                deliver(&mut self.app, &mut self.workers, message);
            }
        });
        self.app.catch_up();
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        for key in parse_keys(keys) {
            self.send(Event::Key(key));
            self.settle();
        }
        self
    }

    fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.send(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }));
        self.settle();
        self
    }

    fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.send(Event::Resize(width, height));
        self
    }

    fn screen(&self) -> String {
        let Rect { width, height, .. } = self.app.screen;
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let theme = Theme::load(None).unwrap();
        terminal
            .draw(|frame| view::draw(frame, &self.app, &theme))
            .unwrap();
        let rows = terminal
            .backend()
            .buffer()
            .content
            .chunks(width.max(1).into());
        let rows = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// Runs of spaces count as one.
    fn has(&self, text: &str) -> bool {
        let squeezed = self
            .screen()
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        squeezed.contains(text)
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        assert!(
            self.has(text),
            "{text:?} is not on the screen:\n{}",
            self.screen()
        );
        self
    }

    #[track_caller]
    fn hides(&mut self, text: &str) -> &mut Self {
        assert!(
            !self.has(text),
            "{text:?} is on the screen:\n{}",
            self.screen()
        );
        self
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, ..crate::testing::seeded() })]
    #[test]
    fn any_keys_at_any_size_leave_a_screen_and_an_exportable_store(
        moves in prop::collection::vec(("<Enter>|<Esc>|<Tab>|<End>|[]a-df-qs-xzA-EG-QU-Z0-3#%|*+&~$^{}/?<>日 \\[-]", 0..140u16, 0..40u16), 60),
    ) {
        let home = Folder::new();
        let mut session = Session::sample(&home, "Ku7eZ2g");
        for (keys, width, height) in moves {
            session.resize(width, height).press(&keys);
            session.mouse(MouseEventKind::ScrollDown, width / 2, height / 2);
            prop_assert!(!session.screen().contains(|c: char| c.is_control() && c != '\n'));
        }
        Session::samples(&home).hides("Problems").shows("15 runs");
    }
}

#[test]
fn the_key_reference_is_the_action_table() {
    let mut page =
        "# Keys\n\nGenerated from the action table; `UPDATE_DOCS=1 cargo test` rewrites it. \
                    `:` runs any action by its name.\n"
            .to_owned();
    for group in ACTIONS.chunk_by(|a, b| a.group == b.group) {
        page += &format!(
            "\n## {}\n\n| Keys | Name | Where | Action |\n|---|---|---|---|\n",
            group[0].group
        );
        for spec in group {
            let place = match spec.scope {
                Scope::Everywhere => "anywhere",
                Scope::List => "list",
                Scope::Review => "review",
            };
            page += &format!(
                "| `{}` | {} | {place} | {} |\n",
                spec.keys.join("` `"),
                spec.name,
                spec.help
            );
        }
    }
    crate::testing::assert_document("docs/keys.md", &page);
}
