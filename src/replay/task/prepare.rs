//! Settles, before anything starts, how a task is run: its steps, its verifiers, the host's part.

use super::{
    NeedsConsent, Task, compose,
    config::{Step, VerifierMode},
    consent, resolve_within,
};
use crate::trajectory::{StepId, Trajectory};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

/// One step of a multi-step task, as the run went through it.
#[derive(Debug, Clone)]
pub struct Stage {
    pub step: Step,
    /// Where the run began this step.
    pub start: StepId,
    /// The task with this step's tests and verifier.
    pub task: Task,
    /// Copied into the working directory first.
    pub files: PathBuf,
}

/// What Terminus-2 installs if the image lacks it.
#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub enum AgentTools {
    Tmux,
    TmuxAndAsciinema,
}

impl Task {
    /// Refuses what no sandbox honours, since ignoring it would give a verdict on another task.
    pub(in crate::replay) fn prepare(mut self, run: &Trajectory, allow_host: bool) -> Result<Task> {
        if let Some(feature) = self.unsupported_override {
            bail!("the trial used {feature}, which trajlens cannot replay; run it with Harbor");
        }
        if run
            .agent
            .as_ref()
            .is_some_and(|a| a.starts_with("terminus"))
        {
            self.agent_tools = Some(match self.config.agent.records_terminal {
                true => AgentTools::TmuxAndAsciinema,
                false => AgentTools::Tmux,
            });
        }
        let mut needs = Vec::new();
        self.prepare_environment(allow_host, &mut needs)?;
        if self.config.steps.is_empty() {
            self.prepare_verifier(allow_host, &mut needs)?;
        } else {
            let mut stages = self.stages_of(run)?;
            for stage in &mut stages {
                stage.task.prepare_verifier(allow_host, &mut needs)?;
            }
            self.adopt(stages)?;
        }
        needs.sort();
        needs.dedup();
        ensure!(allow_host || needs.is_empty(), NeedsConsent(needs));
        Ok(self)
    }

    fn prepare_environment(&mut self, allow_host: bool, needs: &mut Vec<String>) -> Result<()> {
        let environment = &mut self.config.environment;
        consent::resolve(&mut environment.env, allow_host, needs)?;
        let mounts = environment.mounts.iter();
        needs.extend(mounts.map(|mount| format!("a mount of {}", mount.source)));
        // Reading it refuses a link out of the task.
        self.dockerfile()?;
        self.compose = compose::load(self, allow_host, needs)?;
        ensure!(
            self.config.environment.docker_image.is_some() || self.defines_environment(),
            "{} has neither environment/Dockerfile nor a docker_image; add one",
            self.dir.display()
        );
        Ok(())
    }

    fn prepare_verifier(&mut self, allow_host: bool, needs: &mut Vec<String>) -> Result<()> {
        self.check_features()?;
        consent::resolve(&mut self.config.verifier.env, allow_host, needs)?;
        if self.config.verifier.mode() == Some(VerifierMode::Separate) {
            let mut verifier = self.separate_verifier();
            verifier.prepare_environment(allow_host, needs)?;
            verifier.check_features()?;
            self.verifier = Some(Box::new(verifier));
        }
        let grader = self.verifier.as_deref().unwrap_or(self);
        let has_script = |folder: &PathBuf| self.dir.join(folder).join("test.sh").is_file();
        ensure!(
            grader.test_folders.is_empty() || grader.test_folders.iter().any(has_script),
            "{} has no tests/test.sh to grade with; pass --tasks DIR with the whole task",
            self.dir.display()
        );
        Ok(())
    }

    fn check_features(&self) -> Result<()> {
        if let Some(feature) = self.config.unsupported_feature() {
            bail!("the task needs {feature}, which trajlens cannot replay; run it with Harbor");
        }
        ensure!(
            self.compose.is_none() || !self.config.tests_switch_network(),
            "the task's Compose services change networks for the tests, which trajlens cannot replay; run it with Harbor"
        );
        Ok(())
    }

    /// The verifier's own image, else one built from the tests, else the agent's with the tests.
    fn separate_verifier(&self) -> Task {
        let mut task = self.clone();
        task.agent_tools = None;
        let config = &mut task.config;
        config.agent.env.clear();
        config.agent.network_mode = config.verifier.network_mode;
        config.environment.mounts.clear();
        let mut has_image = false;
        if let Some(own) = &config.verifier.environment {
            has_image = own.docker_image.is_some();
            config.environment = own.clone();
        }
        for folder in self.test_folders.iter().rev() {
            task.context.clone_from(folder);
            if has_image || task.defines_environment() {
                let image = &mut task.config.environment.docker_image;
                *image = image.take().filter(|_| has_image);
                task.test_folders.clear();
                return task;
            }
        }
        task.context.clone_from(&self.context);
        task.config.environment.docker_image = self.config.environment.docker_image.clone();
        task
    }

    fn stages_of(&self, run: &Trajectory) -> Result<Vec<Stage>> {
        let steps = run.steps.iter();
        let headings: Vec<_> = steps
            .flat_map(|s| Some((s.heading.as_ref()?, s.id)))
            .collect();
        ensure!(
            !headings.is_empty(),
            "the task has several steps, but the run does not mark them; open its trial folder"
        );
        let mut expected = self.config.steps.iter();
        let stage = |(name, start): (&String, StepId)| {
            let step = expected.next().filter(|step| step.name == *name);
            let step = step.with_context(|| {
                format!("the run's step {name:?} is not the task's next; pass --tasks DIR with the task that it ran")
            })?;
            self.stage(step, start)
        };
        headings.into_iter().map(stage).collect()
    }

    fn stage(&self, step: &Step, start: StepId) -> Result<Stage> {
        let folder = Path::new("steps").join(&step.name);
        let (tests, files) = (folder.join("tests"), folder.join("workdir"));
        for part in [&tests, &files] {
            if self.dir.join(part).exists() {
                resolve_within(&self.dir, part)?;
            }
        }
        let mut task = self.clone();
        task.test_folders.push(tests);
        task.config.artifacts.extend(step.artifacts.clone());
        let agent = &mut task.config.agent;
        agent.user = step.agent.user.clone().or(agent.user.take());
        agent.network_mode = step.agent.network_mode.or(agent.network_mode);
        let (verifier, own) = (&mut task.config.verifier, step.verifier.clone());
        verifier.environment_mode = own.mode().or(verifier.mode());
        verifier.environment = own.environment.or(verifier.environment.take());
        verifier.timeout_sec = own.timeout_sec.or(verifier.timeout_sec);
        verifier.user = own.user.or(verifier.user.take());
        verifier.network_mode = own.network_mode.or(verifier.network_mode);
        verifier.env.extend(own.env);
        verifier.collect.extend(own.collect);
        Ok(Stage {
            step: step.clone(),
            start,
            task,
            files: self.dir.join(files),
        })
    }

    /// One sandbox and one terminal serve all steps, so they have to agree on both.
    fn adopt(&mut self, stages: Vec<Stage>) -> Result<()> {
        let settings = |task: &Task| (task.config.agent.user.clone(), task.config.is_offline());
        if let Some(first) = stages.first() {
            self.config.agent = first.task.config.agent.clone();
        }
        ensure!(
            stages.iter().all(|s| settings(&s.task) == settings(self)),
            "the task's steps differ in the agent's user or network, which trajlens cannot replay; run it with Harbor"
        );
        self.stages = stages;
        Ok(())
    }
}
