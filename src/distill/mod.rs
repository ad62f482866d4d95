//! A teacher model takes over a student's run at its boundary, in the student's own sandbox.

mod conversation;

pub use conversation::Conversation;

use crate::{
    formats::{self, Harness},
    llm::{Failure, Reply, Request},
    replay::Workbench,
    trajectory::{Action, Address, HandOver, Output, Speaker, Step, StepId, Trajectory, Usage},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::{fmt, time::Instant};

pub const DEFAULT_INSTRUCTION: &str = include_str!("instruction.md");

#[derive(Debug, Clone, Serialize)]
pub struct Limits {
    pub turns: usize,
    pub seconds: f64,
    pub dollars: Option<f64>,
    /// How often the gate's output goes back to the teacher.
    pub gate_returns: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    TurnLimit,
    TimeLimit,
    CostLimit,
    GateLimit,
    ContextLimit,
}

/// One run under way: the student's steps, then the teacher's.
pub struct Lesson {
    pub trajectory: Trajectory,
    harness: Harness,
    hand_over: HandOver,
    /// The boundary's step had later calls, so its recorded output cannot be shown.
    was_cut: bool,
    pub turns: usize,
    pub gate_returns: usize,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            [
                "done",
                "out of turns",
                "out of time",
                "out of money",
                "turned back too often",
                "out of context",
            ][*self as usize],
        )
    }
}

impl Lesson {
    pub fn new(student: &Trajectory, hand_over: HandOver, instruction: &str) -> Lesson {
        let at = hand_over.at;
        let was_cut = student
            .call(Address {
                call: at.call + 1,
                ..at
            })
            .is_some();
        let model = format!(
            "{}+{}",
            student.model.as_deref().unwrap_or("student"),
            hand_over.teacher
        );
        let trajectory = Trajectory {
            model: Some(model),
            ..student.through(at)
        };
        let mut lesson = Lesson {
            harness: Harness::of(student),
            trajectory,
            hand_over,
            was_cut,
            turns: 0,
            gate_returns: 0,
        };
        let hand_over = Some(Box::new(lesson.hand_over.clone()));
        lesson.push(Step {
            speaker: Speaker::User,
            message: instruction.trim().to_owned(),
            hand_over,
            ..Step::default()
        });
        lesson
    }

    pub fn request(&self, repeat: usize) -> Request {
        let Conversation {
            system,
            turns,
            tools,
        } = Conversation::prompted(&self.trajectory);
        Request {
            system,
            turns: turns.into_iter().map(|(turn, _)| turn).collect(),
            tools,
            repeat,
            ..Request::default()
        }
    }

    fn push(&mut self, step: Step) {
        let last = self
            .trajectory
            .steps
            .last()
            .map(|step| step.id)
            .unwrap_or_default();
        let id = StepId {
            number: last.number.saturating_add(1),
            ..last
        };
        self.trajectory.steps.push(Step {
            id,
            timestamp: Some(Timestamp::now()),
            ..step
        });
    }

    /// Gives the cut step its replayed output, and moves the student's clock to end now, so that a
    /// later replay finds no long pause at the hand-over.
    fn begin(&mut self, bench: &Workbench) {
        let Some((instruction, earlier)) = self.trajectory.steps.split_last_mut() else {
            return;
        };
        let now = Timestamp::now();
        let shift = earlier
            .iter()
            .rev()
            .find_map(|step| step.timestamp)
            .map(|last| now.duration_since(last));
        earlier.iter_mut().for_each(|step| {
            step.timestamp = step
                .timestamp
                .zip(shift)
                .and_then(|(time, shift)| time.checked_add(shift).ok())
        });
        instruction.timestamp = Some(now);
        // The replay let the boundary call finish, and the rest of its output would be lost between two observations.
        let is_unfinished = |step: &Step| {
            let mut screens = step
                .calls
                .iter()
                .flat_map(|call| &call.output)
                .chain(&step.shared_outputs);
            self.harness.is_terminus()
                && !screens.any(|screen| screen.text.trim_end().ends_with(['#', '$']))
        };
        let Some(step) = earlier
            .last_mut()
            .filter(|step| self.was_cut || is_unfinished(step))
        else {
            return;
        };
        for (index, call) in (0..).zip(&mut step.calls) {
            match call.action {
                _ if self.harness.is_terminus() => call.output = None,
                Action::Shell(_) => {
                    call.output = bench
                        .replayed_output(step.id.call(index))
                        .or(call.output.take())
                }
                _ => {}
            }
        }
        if self.harness.is_terminus() {
            step.shared_outputs = vec![bench.replayed_screen(step.id)];
        }
    }

    pub fn teach(
        &mut self,
        bench: &mut Workbench,
        limits: &Limits,
        repeat: usize,
        ask: &dyn Fn(&Request) -> Result<Reply, Failure>,
    ) -> Result<Ending, Failure> {
        self.begin(bench);
        bench.note(&format!("{} takes over", self.hand_over.teacher));
        let start = Instant::now();
        let ending = loop {
            match limits.dollars.zip(self.trajectory.usage.cost_usd) {
                _ if self.turns >= limits.turns => break Ending::TurnLimit,
                _ if start.elapsed().as_secs_f64() >= limits.seconds => break Ending::TimeLimit,
                Some((most, spent)) if spent >= most => break Ending::CostLimit,
                _ => self.turns += 1,
            }
            let reply = match ask(&self.request(repeat)) {
                Err(Failure::TooLong) if self.turns > 1 => {
                    self.turns -= 1;
                    break Ending::ContextLimit;
                }
                reply => reply?,
            };
            let usage = Usage {
                input_tokens: Some(reply.input_tokens),
                output_tokens: Some(reply.output_tokens),
                cost_usd: reply.cost_usd,
            };
            self.trajectory.usage = self.trajectory.usage.plus(usage);
            let (mut step, says_done) = self.read(&reply);
            bench.note(&format!(
                "turn {}: {}",
                self.turns,
                if step.parse_error {
                    "a reply that cannot be read"
                } else {
                    step.message.trim()
                }
            ));
            self.carry_out(&mut step, bench)?;
            self.push(step);
            if says_done {
                match self.objection(bench)? {
                    None => break Ending::Done,
                    Some(message) => self.push(Step {
                        speaker: Speaker::User,
                        message,
                        ..Step::default()
                    }),
                }
                if self.gate_returns == limits.gate_returns {
                    break Ending::GateLimit;
                }
                self.gate_returns += 1;
            }
        };
        if self.harness.is_terminus() {
            bench.settle()?;
        }
        bench.note(&ending.to_string());
        Ok(ending)
    }

    /// The step that a reply makes, and whether it says that the work is done.
    fn read(&self, reply: &Reply) -> (Step, bool) {
        let text = reply.answer().trim();
        let mut step = Step {
            message: text.to_owned(),
            reasoning: reply.reasoning.clone(),
            ..Step::default()
        };
        match self.harness.parse(text) {
            _ if !self.harness.is_terminus() && !reply.calls.is_empty() => {
                step.calls = reply
                    .calls
                    .iter()
                    .map(|call| formats::call(call.name.clone(), call.arguments.clone()))
                    .collect();
            }
            Some((words, calls)) => (step.message, step.calls) = (words, calls),
            None if self.harness.is_terminus() || reply.cut_off || text.is_empty() => {
                step.parse_error = true;
                step.shared_outputs.push(Output {
                    text: self.harness.parse_error(),
                    ..Output::default()
                });
            }
            None => return (step, true),
        }
        let done = step.calls.iter().any(|call| call.action == Action::Done);
        (step, done)
    }

    fn carry_out(&self, step: &mut Step, bench: &mut Workbench) -> anyhow::Result<()> {
        for call in &mut step.calls {
            match &call.action {
                Action::Done => {}
                Action::Keys { keys, duration } if self.harness.is_terminus() => {
                    bench.type_keys(keys, *duration)?
                }
                _ => call.output = Some(bench.call(call)?),
            }
        }
        if self.harness.is_terminus() && !step.parse_error {
            if step.calls.iter().any(|call| call.action == Action::Done) {
                bench.settle()?;
            }
            step.shared_outputs.push(bench.screen());
        }
        Ok(())
    }

    /// What the teacher is told if the gate does not pass.
    fn objection(&self, bench: &mut Workbench) -> anyhow::Result<Option<String>> {
        let Some(gate) = &self.hand_over.gate else {
            return Ok(None);
        };
        bench.note("the gate");
        let Output {
            text, exit_code, ..
        } = bench.check(gate)?;
        let result = exit_code.map_or("ran out of time".to_owned(), |code| {
            format!("exited with {code}")
        });
        Ok((exit_code != Some(0)).then(|| {
            format!(
                "The task is not complete yet. The check `{gate}` {result}, and printed:\n\n{text}"
            )
        }))
    }
}
