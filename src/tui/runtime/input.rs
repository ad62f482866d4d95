//! The user's input, without the terminal's own replies.
//!
//! A late reply such as `ESC ] 11;rgb:1a1a/… BEL` would otherwise arrive as the keys `1`, `r` and `a`.

use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyModifiers};
use futures_core::Stream;
use std::{
    future::poll_fn,
    io,
    pin::Pin,
    time::{Duration, Instant},
};

/// A reply comes in one burst, so after such a pause the keys are the user's again.
const PAUSE_THAT_ENDS_A_REPLY: Duration = Duration::from_millis(300);

pub struct Input {
    events: EventStream,
    /// When the latest byte of an unfinished reply came.
    in_reply: Option<Instant>,
    held: Option<KeyEvent>,
}

impl Input {
    pub fn new() -> Self {
        Input {
            events: EventStream::new(),
            in_reply: None,
            held: None,
        }
    }

    pub async fn next(&mut self) -> io::Result<Event> {
        loop {
            if let Some(key) = self.held.take() {
                return Ok(Event::Key(key));
            }
            let event = poll_fn(|context| Pin::new(&mut self.events).poll_next(context)).await;
            match event.unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))? {
                Event::Key(key) => match self.typed(key) {
                    Some(key) => return Ok(Event::Key(key)),
                    None => continue,
                },
                other => return Ok(other),
            }
        }
    }

    fn typed(&mut self, key: KeyEvent) -> Option<KeyEvent> {
        let after_escape = key.modifiers.contains(KeyModifiers::ALT);
        let in_reply = self
            .in_reply
            .take()
            .is_some_and(|last| last.elapsed() < PAUSE_THAT_ENDS_A_REPLY);
        match key.code {
            KeyCode::Char('\\') if after_escape => {}
            KeyCode::Char('g') if in_reply && key.modifiers == KeyModifiers::CONTROL => {}
            KeyCode::Char(']' | 'P' | '_' | '^' | 'X') if after_escape => {
                self.in_reply = Some(Instant::now())
            }
            _ if in_reply => self.in_reply = Some(Instant::now()),
            // Over a slow link, Esc and the next key can arrive together and look like Alt.
            _ if after_escape => {
                self.held = Some(KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT));
                return Some(KeyCode::Esc.into());
            }
            _ => return Some(key),
        }
        None
    }
}
