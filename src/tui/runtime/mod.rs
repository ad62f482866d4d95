//! The event loop. It sleeps until something happens, and draws once for all that has queued up.

mod asking;
mod clipboard;
mod input;

mod lending;
mod replaying;
mod terminal;
mod workers;

pub(super) use workers::Workers;

use super::{
    Theme,
    app::App,
    keys::Keymap,
    message::{Borrower, Effect, Message},
    view,
};
use crate::{
    library::{Settings, filter::Filter},
    signals::Signals,
    trajectory::Address,
};
use anyhow::Result;
use ratatui::layout::Rect;
use std::collections::VecDeque;
use tokio::signal::unix::{SignalKind, signal};

/// Messages from workers handled between two frames, so that a busy one cannot starve the keys.
const MESSAGES_A_FRAME: usize = 64;

pub fn run(
    settings: Settings,
    filter: Filter,
    start_at: Option<Address>,
    (theme, keymap): (Theme, Keymap),
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(async {
        let mut app = App::new(&settings, filter, Rect::ZERO);
        (app.start_at, app.keymap) = (start_at, keymap);
        let mut workers = Workers::new(settings)?;
        let result = interact(app, &mut workers, &theme).await;
        workers.shut_down().await;
        result
    });
    // A scan may still be running; it holds nothing that needs an orderly end.
    runtime.shutdown_background();
    result
}

async fn interact(mut app: App, workers: &mut Workers, theme: &Theme) -> Result<()> {
    let mut signals = Signals::new()?;
    let mut stop = signal(SignalKind::from_raw(libc::SIGTSTP))?;
    workers.perform(Effect::Scan);
    let mut screen = terminal::Screen::enter()?;
    let mut input = input::Input::new();
    while !app.quit {
        if let Some(borrower) = workers.borrower.take() {
            // The keyboard is the borrower's now, so our reader of it has to go.
            drop(input);
            let ended = screen.lend(|| lending::run(&borrower))?;
            input = input::Input::new();
            if let Borrower::Shell(held) = borrower {
                workers.perform(Effect::Release(held));
            }
            if let Some(message) =
                ended.unwrap_or_else(|error| Some(Message::Failed(format!("{error:#}"))))
            {
                deliver(&mut app, workers, message);
            }
        }
        let size = screen.terminal.size()?;
        if size != app.screen.as_size() {
            let resize = crossterm::event::Event::Resize(size.width, size.height);
            deliver(&mut app, workers, Message::Input(resize));
        }
        app.catch_up();
        screen.draw(|frame| view::draw(frame, &app, theme))?;
        tokio::select! {
            biased;
            () = signals.termination() => break,
            _ = stop.recv() => workers.borrower = Some(Borrower::Suspension),
            event = input.next() => deliver(&mut app, workers, Message::Input(event?)),
            message = workers.next() => {
                deliver(&mut app, workers, message?);
                for _ in 0..MESSAGES_A_FRAME {
                    let Some(message) = workers.ready() else { break };
                    deliver(&mut app, workers, message);
                }
            }
        }
    }
    Ok(())
}

/// Handles a message and all that follows from it at once, such as a write to the store.
pub(super) fn deliver(app: &mut App, workers: &mut Workers, message: Message) {
    let mut queue = VecDeque::from([message]);
    while let Some(message) = queue.pop_front().or_else(|| app.take_typed_ahead()) {
        queue.extend(
            app.update(message)
                .into_iter()
                .filter_map(|effect| workers.perform(effect)),
        );
    }
}
