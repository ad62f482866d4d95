//! The binary in a real pseudo-terminal, watched through an emulator.

use super::{BINARY, Home};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use std::{
    io::{Read, Write},
    sync::mpsc::{Receiver, channel},
    time::{Duration, Instant},
};

/// Only a hang reaches this.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    modes_before: String,
    emulator: vt100::Parser,
    pub printed: Vec<u8>,
}

impl Terminal {
    pub fn start(home: &Home, arguments: &str) -> Terminal {
        Terminal::start_with(home, arguments, &[])
    }

    pub fn start_with(home: &Home, arguments: &str, variables: &[(&str, &str)]) -> Terminal {
        Terminal::spawn(home, BINARY, arguments, variables)
    }

    /// A shell with job control, in which `$TRAJLENS` is the binary.
    pub fn start_shell(home: &Home) -> Terminal {
        Terminal::spawn(
            home,
            "bash",
            "--norc --noediting -i",
            &[("TRAJLENS", BINARY)],
        )
    }

    fn spawn(home: &Home, program: &str, arguments: &str, variables: &[(&str, &str)]) -> Terminal {
        let (rows, cols) = (30, 120);
        let pty = native_pty_system()
            .openpty(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        let modes_before = format!("{:?}", pty.master.get_termios());
        let mut command = CommandBuilder::new(program);
        command.args(shlex::split(arguments).unwrap());
        command.cwd(home.path(""));
        command.env_clear();
        home.environment()
            .into_iter()
            .for_each(|(name, value)| command.env(name, value));
        variables
            .iter()
            .for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command).unwrap();
        let (sender, output) = channel();
        let mut reader = pty.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        Terminal {
            child,
            keyboard: pty.master.take_writer().unwrap(),
            master: pty.master,
            output,
            modes_before,
            emulator: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
            printed: Vec::new(),
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// `false` when nothing came in time, or the program has ended.
    pub fn read(&mut self, wait: Duration) -> bool {
        let Ok(bytes) = self.output.recv_timeout(wait) else {
            return false;
        };
        self.emulator.process(&bytes);
        self.printed.extend(bytes);
        true
    }

    pub fn screen(&self) -> String {
        self.emulator.screen().contents()
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let start = Instant::now();
        while !holds(&self.screen()) {
            let more = self.read(PATIENCE.saturating_sub(start.elapsed()));
            assert!(more, "{what:?} never came:\n{}", self.screen());
        }
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contains(text))
    }

    pub fn resize(&mut self, rows: u16, cols: u16) -> &mut Self {
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
        self
    }

    pub fn wait_for_exit(&mut self) -> &mut Self {
        while self.read(PATIENCE) {}
        self.child.wait().unwrap();
        self
    }

    #[track_caller]
    pub fn assert_screen_restored(&self) {
        let screen = self.emulator.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        self.assert_screen_restored();
        assert_eq!(
            format!("{:?}", self.master.get_termios()),
            self.modes_before
        );
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = self.child.kill();
        }
    }
}
