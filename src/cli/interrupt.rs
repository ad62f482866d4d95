//! Turns Ctrl-C and its kin into a cancellation, so that long work can end in order.

use super::note;
use crate::{replay::Cancel, signals::Signals};
use anyhow::Result;

/// A second signal ends the program at once.
pub fn cancel_on_signal() -> Result<Cancel> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    let cancel = Cancel::default();
    let shared = cancel.clone();
    std::thread::spawn(move || {
        runtime.block_on(signals.termination());
        shared.cancel();
        note("stopping; what is finished is stored, and the same command resumes");
        runtime.block_on(signals.termination());
        std::process::exit(130);
    });
    Ok(cancel)
}
