//! Leads a sandbox through the steps of a multi-step task. Any other task is just graded.

use super::{
    evaluator,
    monitor::Monitor,
    process::Job,
    sandbox::{self, Exec, Sandbox},
    task::{
        Stage, Task,
        config::{MinReward, RewardStrategy},
    },
};
use crate::trajectory::{Address, Evaluation, Reward};
use anyhow::{Context, Result, ensure};
use std::time::Duration;

/// So that the next step's agent cannot read the last step's tests.
const CLEAR_TESTS: &str = "shopt -s dotglob; rm -rf /tests/* /logs/verifier/*";
/// Harbor sets no limit.
const SETUP_TIMEOUT: Duration = Duration::from_secs(3600);

pub struct Stages<'a> {
    task: &'a Task,
    sandbox: &'a dyn Sandbox,
    begun: usize,
    /// Of the steps that are over.
    rewards: Vec<Reward>,
}

impl<'a> Stages<'a> {
    pub fn new(task: &'a Task, sandbox: &'a dyn Sandbox) -> Self {
        Self {
            task,
            sandbox,
            begun: 0,
            rewards: Vec::new(),
        }
    }

    /// Grades the steps before the one that holds `call`, and sets that one up.
    pub fn reach(&mut self, call: Address, monitor: &Monitor) -> Result<()> {
        let due = self
            .task
            .stages
            .partition_point(|stage| stage.start <= call.step);
        self.begin_up_to(due, monitor)
    }

    /// Goes on through any last steps in which the agent made no call.
    pub fn reach_end(&mut self, monitor: &Monitor) -> Result<()> {
        self.begin_up_to(self.task.stages.len(), monitor)
    }

    /// The reward that the trial would have had, had it ended here.
    pub fn grade(&mut self, monitor: &Monitor, evaluation: &mut Evaluation) -> Result<Reward> {
        self.begin_up_to(1, monitor)?;
        let task = self.current().map_or(self.task, |stage| &stage.task);
        let last = evaluator::evaluate(self.sandbox, task, monitor, evaluation)?;
        if self.task.config().multi_step_reward_strategy == RewardStrategy::Final {
            return Ok(last);
        }
        let sum: f64 = self.rewards.iter().chain([&last]).map(|r| r.value()).sum();
        Reward::new(sum / (self.rewards.len() + 1) as f64).context("the mean reward is not finite")
    }

    fn current(&self) -> Option<&'a Stage> {
        self.task.stages.get(self.begun.checked_sub(1)?)
    }

    fn begin_up_to(&mut self, count: usize, monitor: &Monitor) -> Result<()> {
        for stage in self.task.stages.iter().take(count).skip(self.begun) {
            if let Some(previous) = self.current() {
                let ended = self.end(previous, monitor);
                ended.with_context(|| format!("after the step {:?}", previous.step.name))?;
            }
            let begun = self.begin(stage, monitor);
            begun.with_context(|| format!("cannot set up the step {:?}", stage.step.name))?;
            self.begun += 1;
            // None of this is the next call's output.
            monitor.log().take_printed();
        }
        Ok(())
    }

    fn begin(&self, stage: &Stage, monitor: &Monitor) -> Result<()> {
        monitor.note(&format!("step {} begins", stage.step.name));
        sandbox::copy_to_workdir(self.sandbox, &stage.files, monitor)?;
        if stage.files.join("setup.sh").is_file() {
            let user = self.task.config().agent.user.as_ref();
            let setup = Exec::bash(r#"bash "$PWD/setup.sh""#)
                .user(user)
                .for_harness();
            let setup = Job::new(self.sandbox.command(&setup)).timeout(SETUP_TIMEOUT);
            setup
                .logged()
                .succeed(monitor)
                .context("its setup.sh failed")?;
        }
        let mut checks = stage.step.healthcheck.iter();
        checks.try_for_each(|check| sandbox::await_health(self.sandbox, check, monitor))
    }

    fn end(&mut self, stage: &Stage, monitor: &Monitor) -> Result<()> {
        let evaluation = &mut Evaluation::default();
        let reward = evaluator::evaluate(self.sandbox, &stage.task, monitor, evaluation)?;
        let least = match &stage.step.min_reward {
            Some(MinReward::Overall(least)) => Some(least),
            Some(MinReward::ByKey(least)) => least.get("reward"),
            None => None,
        };
        ensure!(
            least.is_none_or(|least| reward.value() >= *least),
            "its reward of {} is below min_reward, though the recorded run went on",
            reward.value()
        );
        self.rewards.push(reward);
        if stage.task.verifier.is_none() {
            Job::new(self.sandbox.command(&Exec::chore(CLEAR_TESTS))).succeed(monitor)?;
        }
        Ok(())
    }
}
