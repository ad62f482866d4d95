//! Finds what a Compose file asks of the host. A setting that is not known to be harmless counts.

use super::{Build, Project};
use crate::replay::{
    sandbox::Env,
    task::{Task, consent::host_variable, read_text, resolve_within},
};
use anyhow::Result;
use regex::Regex;
use serde_json::Value;
use std::{env, path::Path};

const HARMLESS: &str = "build cap_drop command configs container_name cpu_count cpu_period \
    cpu_quota cpu_shares cpus depends_on dns dns_opt dns_search domainname entrypoint environment \
    expose extra_hosts group_add healthcheck hostname image init labels links mem_limit \
    mem_reservation memswap_limit networks pids_limit platform profiles pull_policy read_only \
    restart secrets shm_size stdin_open stop_grace_period stop_signal sysctls tmpfs tty ulimits \
    user working_dir";

/// Variables and files, which leave no trace once Compose has filled them in.
pub fn read_while_loading(task: &Task, source: &Value, given: &Env) -> Result<Vec<String>> {
    let dotenv = read_text(&task.dir, task.context.join(".env"))?.unwrap_or_default();
    let text = format!("{source}{dotenv}").replace("$$", "");
    let reference = Regex::new(r"\$\{?([A-Za-z_]\w*)")?;
    let mut names: Vec<_> = reference
        .captures_iter(&text)
        .map(|c| c[1].to_owned())
        .collect();
    let mut needs = Vec::new();
    if source.get("include").is_some() {
        needs.push("other Compose files (include)".to_owned());
    }
    for (name, service) in source["services"].as_object().into_iter().flatten() {
        if service["extends"].get("file").is_some() {
            needs.push(format!("another Compose file (extends) in {name}"));
        }
        for file in ["env_file", "label_file"]
            .iter()
            .flat_map(|key| items(&service[key]))
        {
            let path = file
                .get("path")
                .unwrap_or(file)
                .as_str()
                .unwrap_or_default();
            let is_plain = !path.contains(['$', '~']);
            if !is_plain || is_outside(task, &task.context.join(path)) {
                needs.push(format!("the file {path}"));
            }
        }
        // A variable without a value takes the host's.
        for variables in [&service["environment"], &service["build"]["args"]] {
            let listed = items(variables).iter().flat_map(Value::as_str);
            names.extend(
                listed
                    .filter(|entry| !entry.contains('='))
                    .map(str::to_owned),
            );
            let mapped = variables.as_object().into_iter().flatten();
            names.extend(
                mapped
                    .filter(|(_, value)| value.is_null())
                    .map(|(name, _)| name.clone()),
            );
        }
    }
    names.retain(|name| !given.contains_key(name) && env::var_os(name).is_some());
    needs.extend(names.iter().map(|name| host_variable(name)));
    Ok(needs)
}

pub fn used_while_running(task: &Task, project: &Project) -> Result<Vec<String>> {
    let mut needs = Vec::new();
    for (name, service) in &project.services {
        let settings = service
            .iter()
            .flat_map(|(key, value)| of_setting(key, value));
        needs.extend(settings.map(|need| format!("{need} in {name}")));
        if let Some(build) = Build::of(service)? {
            let dockerfile = build
                .context
                .join(build.dockerfile.unwrap_or("Dockerfile".into()));
            let outside = [&build.context, &dockerfile]
                .into_iter()
                .find(|p| is_outside(task, p));
            needs.extend(outside.map(|path| format!("a build of {name} from {}", path.display())));
            let network = build.network.filter(|n| n != "none" && n != "default");
            needs.extend(network.map(|network| format!("the network {network} to build {name}")));
        }
    }
    let kinds = [
        ("network", &project.networks),
        ("volume", &project.volumes),
        ("config", &project.configs),
        ("secret", &project.secrets),
    ];
    for (kind, parts) in kinds {
        for (name, part) in parts {
            let asked = part.iter().filter(|(key, value)| match key.as_str() {
                "name" | "labels" | "internal" | "attachable" | "enable_ipv6" | "content" => false,
                "driver" => *value != "bridge" && *value != "local",
                "ipam" => value
                    .get("driver")
                    .is_some_and(|driver| driver != "default"),
                _ => is_set(key, value),
            });
            needs.extend(asked.map(|(key, value)| format!("{key}: {value} for the {kind} {name}")));
        }
    }
    Ok(needs)
}

fn of_setting(key: &str, value: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let each = items(value).iter();
    let is_harmless = match key {
        "volumes" => {
            let mounts = each.filter(|mount| mount["type"] != "volume" && mount["type"] != "tmpfs");
            return mounts
                .map(|mount| format!("a mount of {}", word(&mount["source"])))
                .collect();
        }
        "ports" => {
            return each
                .map(|port| format!("the published port {}", word(&port["target"])))
                .collect();
        }
        "network_mode" | "pid" | "ipc" => {
            let mode = word(value);
            mode.starts_with("service:") || ["none", "private", "shareable"].contains(&&*mode)
        }
        "deploy" => value["resources"]["reservations"].get("devices").is_none(),
        _ => !is_set(key, value) || HARMLESS.split_whitespace().any(|known| known == key),
    };
    Vec::from_iter((!is_harmless).then(|| format!("{key}: {}", word(value))))
}

fn is_set(key: &str, value: &Value) -> bool {
    !key.starts_with("x-") && !value.is_null() && *value != false
}

fn is_outside(task: &Task, path: &Path) -> bool {
    resolve_within(&task.dir, path).is_err()
}

/// Compose takes one value for a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        only => std::slice::from_ref(only),
    }
}
