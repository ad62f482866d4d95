//! What a task wants from the host, which it gets only if the user agrees.

use crate::replay::sandbox::Env;
use anyhow::{Context, Result};
use std::env;

/// Each thing that the task asks of the host. The texts may quote an untrusted task.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the task asks for {}; if you trust it, pass --allow-host", .0.join(", "))]
pub struct NeedsConsent(pub Vec<String>);

pub fn host_variable(name: &str) -> String {
    format!("{name} from the host's environment")
}

/// The variable and the default in a value that is wholly `${NAME}` or `${NAME:-default}`.
fn template(value: &str) -> Option<(&str, Option<&str>)> {
    let inner = value.strip_prefix("${")?.strip_suffix('}')?;
    let (name, default) = match inner.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (inner, None),
    };
    (!name.is_empty() && !name.contains(['}', ':'])).then_some((name, default))
}

/// Fills in templates as far as is allowed, and adds to `needs` what is not.
pub fn resolve(variables: &mut Env, allow_host: bool, needs: &mut Vec<String>) -> Result<()> {
    for value in variables.values_mut() {
        let Some((name, default)) = template(value) else {
            continue;
        };
        let on_host = env::var(name).ok();
        if !allow_host && (on_host.is_some() || default.is_none()) {
            needs.push(host_variable(name));
            continue;
        }
        let resolved = on_host.or(default.map(str::to_owned));
        *value = resolved.with_context(|| format!("the task needs the variable {name}; set it"))?;
    }
    Ok(())
}
