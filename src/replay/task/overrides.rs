//! Applies a trial's own settings on top of its task's.

use super::config::{Config, Timeout, Verifier};
use crate::{replay::sandbox::Env, trajectory::Overrides};
use serde::Deserialize;

/// Harbor writes this in place of most of a secret.
const MASK: &str = "****";

/// Returns a notice for each setting that is left out.
pub fn apply(config: &mut Config, trial: &Overrides) -> Vec<String> {
    let mut secrets = Vec::new();
    let mut usable = |env: &Env, is_secret: fn(&str) -> bool| {
        let (hidden, plain): (Env, Env) = env.clone().into_iter().partition(|v| is_secret(&v.1));
        secrets.extend(hidden.into_keys());
        plain
    };
    let is_masked = |value: &str| value.contains(MASK);
    // These are the keys to the agent's model, which a replay never calls.
    config.agent.env = usable(&trial.agent.env, |v| {
        v.contains(MASK) || v.starts_with("${")
    });
    config.agent.records_terminal = trial.agent.kwargs["record_terminal_session"] != false;
    let environment_env = usable(&trial.environment.env, is_masked);
    let verifier_env = usable(&trial.verifier.env, is_masked);

    let factor = |own: Option<f64>| own.or(trial.timeout_multiplier).unwrap_or(1.0);
    let environment = &mut config.environment;
    environment.env.extend(environment_env);
    environment.cpus = trial.environment.override_cpus.or(environment.cpus);
    environment.memory_mb = (trial.environment.override_memory_mb).or(environment.memory_mb);
    environment.gpus = trial.environment.override_gpus.or(environment.gpus);
    environment.mounts = trial.environment.mounts.clone().unwrap_or_default();
    let build_seconds = environment.build_timeout_sec.0.as_secs_f64();
    let build_seconds = build_seconds * factor(trial.environment_build_timeout_multiplier);
    environment.build_timeout_sec = build_seconds.try_into().unwrap_or_default();

    let adjust = |verifier: &mut Verifier, inherited: Option<Timeout>| {
        let own = verifier.timeout_sec.or(inherited).unwrap_or_default();
        let seconds = (trial.verifier.override_timeout_sec).unwrap_or(own.0.as_secs_f64());
        let seconds = seconds.min(trial.verifier.max_timeout_sec.unwrap_or(f64::MAX));
        let scaled = Timeout::try_from(seconds * factor(trial.verifier_timeout_multiplier));
        verifier.timeout_sec = Some(scaled.unwrap_or(own));
        verifier.env.extend(verifier_env.clone());
    };
    for step in &mut config.steps {
        adjust(&mut step.verifier, config.verifier.timeout_sec);
    }
    adjust(&mut config.verifier, None);
    let artifacts = trial.artifacts.iter().flat_map(Deserialize::deserialize);
    config.artifacts.extend::<Vec<_>>(artifacts.collect());

    let notice = |name| format!("the trial set {name} without recording it, so it is left unset");
    secrets.into_iter().map(notice).collect()
}
