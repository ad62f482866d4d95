//! Takes over the terminal, and gives it back however the program ends.

use anyhow::Result;
use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, EnableBracketedPaste},
    execute, queue,
    style::{Print, ResetColor},
    terminal::{
        BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
        disable_raw_mode, enable_raw_mode,
    },
};
use ratatui::{Frame, Terminal, backend::CrosstermBackend};
use std::{
    io::{BufWriter, Stdout, stdout},
    mem::ManuallyDrop,
    sync::atomic::{AtomicBool, Ordering},
};

/// Clicks and the wheel only. Crossterm's capture also reports every movement, each a wake-up.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Never dropped: its destructor prints, and so panics, when the terminal has hung up.
    pub terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
}

impl Screen {
    pub fn enter() -> Result<Screen> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout()));
        let screen = Screen {
            terminal: ManuallyDrop::new(Terminal::new(backend)?),
        };
        take()?;
        Ok(screen)
    }

    /// Gives the terminal to another program for a while.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> Result<T> {
        restore();

        let result = borrower();
        take()?;
        // Resizing makes the next frame a whole one, without asking the terminal anything.
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())?;
        Ok(result)
    }

    /// The frame is marked as one update, so that terminals never show half of it.
    pub fn draw(&mut self, view: impl FnOnce(&mut Frame)) -> Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(view)?;
        Ok(execute!(
            self.terminal.backend_mut(),
            EndSynchronizedUpdate
        )?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn take() -> Result<()> {
    enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    execute!(
        stdout(),
        EnterAlternateScreen,
        EnableBracketedPaste,
        Print(MOUSE_ON)
    )?;
    Ok(())
}

fn restore() {
    // Failures are ignored: the terminal may be gone, and there is nothing else to try.
    if TAKEN.swap(false, Ordering::SeqCst) {
        _ = execute!(
            stdout(),
            EndSynchronizedUpdate,
            Print(MOUSE_OFF),
            DisableBracketedPaste,
            ResetColor,
            LeaveAlternateScreen,
            Show
        );
        _ = disable_raw_mode();
    }
}

#[cfg(test)]
mod tests {
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};
    use std::io::Read;

    const CHILD: &str = "TRAJLENS_TEST_PANICKING_CHILD";

    /// Runs itself in a terminal of its own, where it panics with the screen taken.
    #[test]
    fn a_panic_gives_the_terminal_back_with_its_message_in_view() {
        if std::env::var_os(CHILD).is_some() {
            // Forgotten, so that only the panic hook can restore the terminal.
            std::mem::forget(super::Screen::enter().unwrap());
            panic!("on purpose");
        }
        let pty = native_pty_system()
            .openpty(PtySize {
                rows: 200,
                ..PtySize::default()
            })
            .unwrap();
        let modes_before = pty.master.get_termios().unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["a_panic_gives_the_terminal_back", "--nocapture"]);
        command.env(CHILD, "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut printed = Vec::new();
        _ = pty
            .master
            .try_clone_reader()
            .unwrap()
            .read_to_end(&mut printed);
        assert!(!child.wait().unwrap().success());
        assert!(String::from_utf8_lossy(&printed).contains("\x1b[?1049h"));
        let mut emulator = vt100::Parser::new(200.try_into().unwrap(), 80.try_into().unwrap(), 0);
        emulator.process(&printed);
        let screen = emulator.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(screen.contents().contains("on purpose"));
        assert_eq!(pty.master.get_termios().unwrap(), modes_before);
    }
}
