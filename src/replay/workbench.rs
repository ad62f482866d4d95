//! A replayed sandbox in which someone else goes on working, with the agent's own terminal and tools.

use super::{
    agent::Agent,
    drift::Printed,
    monitor::Monitor,
    operation::{Operation, Rules},
    player::Player,
    sandbox::{Sandbox, User},
    shell::{Ending, ShellCall, ShellMemory},
    terminal::{Keystrokes, Overtime},
};
use crate::trajectory::{Action, Address, Call, Output, ShellCommand, StepId, text};
use anyhow::Result;
use std::{collections::BTreeMap, time::Duration};

/// Terminus-2's limits on an observation, and the size of its terminal.
const MOST_BYTES: usize = 10_000;
const HISTORY_LINES: usize = 2000;
const SCREEN: (u16, u16) = (40, 160);
const GATE_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Workbench<'a, 's> {
    pub(super) player: &'a mut Player<'s>,
    pub(super) sandbox: &'s dyn Sandbox,
    pub(super) user: Option<&'s User>,
    pub(super) monitor: &'a Monitor<'a>,
    pub(super) agent: Agent,
    pub(super) replayed: Vec<(Address, &'a Printed)>,
    /// What is needed to draw the terminal's next output, once it has been looked at.
    pub(super) line: Option<Vec<u8>>,
}

fn within_limit(text: &str) -> String {
    match text.len().saturating_sub(MOST_BYTES) {
        0 => text.to_owned(),
        cut => {
            let (head, tail) = (
                text.floor_char_boundary(MOST_BYTES / 2),
                text.ceil_char_boundary(text.len() - MOST_BYTES / 2),
            );
            format!(
                "{}\n[{cut} bytes left out]\n{}",
                &text[..head],
                &text[tail..]
            )
        }
    }
}

fn output(bytes: &[u8], exit_code: Option<i64>) -> Output {
    let text = text::plain(&String::from_utf8_lossy(bytes)).into_owned();
    Output {
        text: within_limit(&text) + if text.is_empty() { "" } else { "\n" },
        exit_code,
        ..Output::default()
    }
}

/// Where a full-screen program began that has not ended.
fn full_screen_start(bytes: &[u8]) -> Option<usize> {
    let last = |sequence: &[u8]| memchr::memmem::rfind(bytes, sequence);
    last(b"\x1b[?1049h").filter(|&start| Some(start) > last(b"\x1b[?1049l"))
}

/// The prompt's line, or all that a full-screen program has drawn.
fn unfinished(bytes: &[u8]) -> Vec<u8> {
    bytes[full_screen_start(bytes)
        .unwrap_or_else(|| memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1))..]
        .to_vec()
}

fn draw(bytes: &[u8]) -> Output {
    let needed =
        memchr::memchr_iter(b'\n', bytes).count() + bytes.len() / usize::from(SCREEN.1) + 1;
    let rows = if full_screen_start(bytes).is_some() {
        SCREEN.0
    } else {
        needed.clamp(SCREEN.0.into(), HISTORY_LINES) as u16
    };
    let Some((rows, columns)) = rows.try_into().ok().zip(SCREEN.1.try_into().ok()) else {
        return Output::default();
    };
    let mut terminal = vt100::Parser::new(rows, columns, 0);
    terminal.process(bytes);
    let lines: Vec<String> = terminal
        .screen()
        .rows(0, SCREEN.1)
        .map(|row| row.trim_end().to_owned())
        .collect();
    Output {
        text: within_limit(lines.join("\n").trim_matches('\n')) + "\n",
        ..Output::default()
    }
}

impl Workbench<'_, '_> {
    /// A line of our own in what the caller sees.
    pub fn note(&self, text: &str) {
        self.monitor.note(text);
        self.monitor.flush();
    }

    fn replayed_bytes(&self, holds: impl Fn(Address) -> bool) -> Vec<u8> {
        self.replayed
            .iter()
            .filter(|(at, _)| holds(*at))
            .flat_map(|(_, printed)| &printed.bytes)
            .copied()
            .collect()
    }

    /// What the terminal showed for the replayed calls of a step.
    pub fn replayed_screen(&self, step: StepId) -> Output {
        draw(
            &[
                unfinished(&self.replayed_bytes(|at| at.step < step)),
                self.replayed_bytes(|at| at.step == step),
            ]
            .concat(),
        )
    }

    pub fn replayed_output(&self, call: Address) -> Option<Output> {
        self.replayed
            .iter()
            .find(|(at, _)| *at == call)
            .map(|(_, printed)| output(&printed.bytes, printed.exit_code))
    }

    pub fn type_keys(&mut self, keys: &str, duration: Duration) -> Result<()> {
        self.send(keys, duration, Overtime::None)
    }

    /// Gives a command that is still running a moment to end, before anything judges the state.
    pub fn settle(&mut self) -> Result<()> {
        self.send("", Duration::ZERO, Overtime::Brief)
    }

    fn send(&mut self, keys: &str, duration: Duration, overtime: Overtime) -> Result<()> {
        self.monitor.renew();
        let keystrokes = Keystrokes {
            keys: keys.to_owned(),
            duration,
            gap: duration,
            overtime,
        };
        self.player
            .perform(&Operation::Type(keystrokes), self.monitor)
            .map(drop)
    }

    /// What the terminal has shown since the last look.
    pub fn screen(&mut self) -> Output {
        let mut bytes = self
            .line
            .take()
            .unwrap_or_else(|| unfinished(&self.replayed_bytes(|_| true)));
        bytes.extend(self.monitor.log().take_printed().bytes);
        self.line = Some(unfinished(&bytes));
        draw(&bytes)
    }

    /// A call that cannot be carried out gets the reason as its output.
    pub fn call(&mut self, call: &Call) -> Result<Output> {
        let refusal = |text: String| Output {
            text,
            failed: true,
            ..Output::default()
        };
        let rules = Rules {
            agent: self.agent,
            tools: &BTreeMap::new(),
            in_subagent: false,
        };
        let is_command = matches!(call.action, Action::Shell(_));
        self.monitor.renew();
        match rules.operation(call) {
            Ok(Some(operation)) if is_command => {
                let exit_code = self.player.perform(&operation, self.monitor)?;
                let remark = exit_code
                    .is_none()
                    .then(|| "The command had not ended when its time was up.".to_owned());
                Ok(Output {
                    remark,
                    ..output(&self.monitor.log().take_printed().bytes, exit_code)
                })
            }
            Ok(Some(operation @ Operation::File(_))) => {
                Ok(match self.player.perform(&operation, self.monitor) {
                    Ok(_) => output(b"Done.", None),
                    Err(error) => refusal(format!("{error:#}")),
                })
            }
            _ => Ok(refusal(
                "This tool is not available, or its arguments are wrong. Use the shell tool."
                    .to_owned(),
            )),
        }
    }

    /// In a shell of its own, which nothing that was typed can have redefined.
    pub fn check(&mut self, command: &str) -> Result<Output> {
        let command = ShellCommand {
            command: command.to_owned(),
            timeout: Some(GATE_TIMEOUT),
            ..ShellCommand::default()
        };
        let call = ShellCall {
            command,
            memory: ShellMemory::Nothing,
            login: false,
            patience: GATE_TIMEOUT,
            ending: Ending::Unrecorded,
        };
        self.monitor.renew();
        let exit_code = call.run(self.sandbox, self.user, self.monitor)?;
        Ok(output(&self.monitor.log().take_printed().bytes, exit_code))
    }
}
