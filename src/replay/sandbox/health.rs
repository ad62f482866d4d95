//! Waits for a task's health check, by Docker's rules.

use super::{Exec, Sandbox};
use crate::replay::{
    monitor::Monitor,
    process::{Job, POLL_INTERVAL},
    task::config::HealthCheck,
};
use anyhow::{Result, ensure};
use std::time::Instant;

const DEFAULT_RETRIES: u32 = 3;

pub fn await_health(sandbox: &dyn Sandbox, check: &HealthCheck, monitor: &Monitor) -> Result<()> {
    let start = Instant::now();
    let mut failures = 0;
    loop {
        let is_starting = start.elapsed() < check.start_period_sec.0;
        let probe = Job::new(sandbox.command(&Exec::bash(&check.command).for_harness()));
        let finished = probe.timeout(check.timeout_sec.0).run(monitor)?;
        if finished.status.is_some_and(|status| status.success()) {
            return Ok(());
        }
        failures += u32::from(!is_starting);
        ensure!(
            is_starting || failures < check.retries.unwrap_or(DEFAULT_RETRIES),
            "the health check `{:.80}` keeps failing",
            check.command
        );
        let interval = if is_starting {
            check.start_interval_sec
        } else {
            check.interval_sec
        };
        let failed = Instant::now();
        while failed.elapsed() < interval.0 {
            monitor.pause(POLL_INTERVAL)?;
        }
    }
}
