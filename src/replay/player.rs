//! Carries out operations in one sandbox, and holds what the agent's tools keep between calls.

use super::{
    files::Editor,
    live::{Input, Live, Wait},
    monitor::Monitor,
    operation::Operation,
    process::Job,
    sandbox::{Exec, Sandbox, User},
    shell::LONGEST_TIMEOUT,
    terminal::Terminal,
};
use anyhow::{Result, ensure};
use std::collections::HashMap;

/// Dropping it hangs up on the agent's servers, so it has to outlive the tests.
pub struct Player<'a> {
    sandbox: &'a dyn Sandbox,
    user: Option<&'a User>,
    terminal: Terminal<'a>,
    editor: Editor<'a>,
    shell: Option<Live>,
    /// By the ids that they had in the recording.
    sessions: HashMap<String, Live>,
}

impl<'a> Player<'a> {
    pub fn new(sandbox: &'a dyn Sandbox, user: Option<&'a User>) -> Self {
        Self {
            sandbox,
            user,
            terminal: Terminal::new(sandbox, user),
            editor: Editor::new(sandbox, user),
            shell: None,
            sessions: HashMap::new(),
        }
    }

    /// Gives the exit code, if the operation saw a command end.
    pub fn perform(&mut self, operation: &Operation, monitor: &Monitor) -> Result<Option<i64>> {
        match operation {
            Operation::Type(keystrokes) => self.terminal.send(keystrokes, monitor).map(|()| None),
            Operation::Run(call) => call.run(self.sandbox, self.user, monitor),
            Operation::Enter(command, wait) => {
                let shell = self.idle_shell(monitor)?;
                monitor.echo(&command.command);
                shell.enter(&command.command);
                shell.wait(*wait, monitor)
            }
            Operation::Start(id, call) => {
                monitor.echo(&call.command.command);
                let live = Live::session(call, self.sandbox, self.user, monitor)?;
                let mut entry = self.sessions.entry(id.clone()).insert_entry(live);
                let wait = Wait::AtMost(call.patience.min(LONGEST_TIMEOUT));
                entry.get_mut().wait(wait, monitor)
            }
            Operation::Feed(input) => self.feed(input, monitor),
            Operation::Kill(id) => self.kill(id, monitor).map(|()| None),
            Operation::File(operation) => self.editor.apply(operation, monitor).map(|()| None),
        }
    }

    /// Keeps what the agent's servers print out of the evaluator's output.
    pub fn stop_logging(&self) {
        self.terminal.stop_logging();
    }

    /// The recorded shell took a new command, so the one before it had ended.
    fn idle_shell(&mut self, monitor: &Monitor) -> Result<&mut Live> {
        if let Some(shell) = &mut self.shell {
            shell.wait(Wait::ToEnd, monitor)?;
        }
        self.shell.take_if(Live::has_ended);
        let shell = match self.shell.take() {
            Some(shell) => shell,
            None => Live::shell(self.sandbox, self.user, monitor)?,
        };
        Ok(self.shell.insert(shell))
    }

    fn feed(&mut self, input: &Input, monitor: &Monitor) -> Result<Option<i64>> {
        let live = match &input.session {
            Some(id) => self.sessions.get_mut(id),
            None => self.shell.as_mut(),
        };
        let Some(live) = live else {
            ensure!(
                input.text.is_empty(),
                "it types into a command whose start is not in the recording"
            );
            return Ok(None);
        };
        // At a prompt, input meant for a program would run as a command.
        if !live.is_at_prompt() {
            live.send(input.text.clone());
        }
        live.wait(input.wait, monitor)
    }

    fn kill(&mut self, id: &str, monitor: &Monitor) -> Result<()> {
        if let Some(mut live) = self.sessions.remove(id)
            && !live.has_ended()
        {
            let kill = Exec::bash(r#"kill -KILL -- "-$1""#).arg(live.pid().to_string());
            Job::new(self.sandbox.command(&kill.user(self.user).at_root())).run(monitor)?;
        }
        Ok(())
    }
}
