//! Starts the services of a Compose file, under names that no other replay uses.

use super::{Container, Engine, leftovers};
use crate::replay::{
    monitor::Monitor,
    process::Job,
    task::{
        Task,
        compose::{Build, MAIN, Project},
    },
};
use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

pub fn start(
    engine: Engine,
    project: &Project,
    task: &Task,
    monitor: &Monitor,
) -> Result<Container> {
    let container = Container {
        engine,
        name: leftovers::new_name(),
        agent_env: task.config().agent.env.clone(),
        is_offline: None,
        client: None,
    };
    let mut project = project.clone();
    let mut built = BTreeMap::new();
    for service in project.services.values_mut() {
        if let Some(build) = Build::of(service)? {
            let image = json!(engine.build(&build, task, monitor)?);
            let own_name = service.insert("image".into(), image.clone());
            // Another service may use the image under that name.
            built.extend(own_name.map(|name| (name.to_string(), image)));
            service.remove("build");
        }
    }
    for (name, service) in &mut project.services {
        let image = service.get("image").unwrap_or(&Value::Null);
        let image = built.get(&image.to_string()).unwrap_or(image).as_str();
        let image = image.with_context(|| format!("the service {name} has no image"))?;
        let mut image = engine.pull(image, task, monitor)?;
        if name == MAIN {
            image = engine.equip(image, task, monitor)?;
            apply_task(service, engine, task, monitor);
        }
        service.insert("image".into(), json!(image));
        service.insert("pull_policy".into(), json!("never"));
        rename(service, container.name_of(name));
        label(service);
    }
    if task.config().is_offline() {
        for network in project.networks.values_mut() {
            network.insert("internal".into(), json!(true));
        }
    }
    let parts = project
        .networks
        .values_mut()
        .chain(project.volumes.values_mut());
    for part in parts.filter(|part| part.get("external").is_none_or(|e| e == false)) {
        part.remove("name");
        label(part);
    }

    let file = serde_json::to_vec(&project)?;
    let compose = |args: &[&str]| {
        let mut command =
            engine.command(&["compose", "--file=-", "--project-name", &container.name]);
        // Compose would read a `.env` in the folder that trajlens was started in.
        command.current_dir("/").args(args);
        let timeout = task.config().environment.build_timeout_sec.0;
        Job::new(command)
            .input(file.clone())
            .timeout(timeout)
            .logged()
    };
    // Not to be cancelled: what the engine creates after our clean-up would stay.
    let created = compose(&["create"]).succeed(&Monitor::silent());
    let started = created.and_then(|_| compose(&["up", "--detach", "--wait"]).succeed(monitor));
    started.context("Compose could not start the task's services")?;
    Ok(container)
}

fn apply_task(main: &mut Map<String, Value>, engine: Engine, task: &Task, monitor: &Monitor) {
    let environment = &task.config().environment;
    for (name, value) in &environment.env {
        table(main, "environment")[name] = json!(value.replace('$', "$$"));
    }
    if let Some(workdir) = &environment.workdir {
        main.insert("working_dir".into(), json!(workdir));
    }
    for mount in &environment.mounts {
        let mount = json!({"type": "bind", "source": mount.source, "target": mount.target, "read_only": mount.read_only});
        append(main.entry("volumes").or_insert(Value::Null), mount);
    }
    // The Compose file's own limits win, as under Harbor.
    let cpus = environment
        .cpus
        .map(|cpus| json!(cpus.min(engine.cores(monitor))));
    let memory = environment.memory_limit().map(Value::from);
    for (key, own_key, limit) in [("cpus", "cpus", cpus), ("memory", "mem_limit", memory)] {
        if let Some(limit) = limit.filter(|_| !main.contains_key(own_key)) {
            let slot = &mut table(main, "deploy")["resources"]["limits"][key];
            if slot.is_null() {
                *slot = limit;
            }
        }
    }
}

/// Other services can still reach it by the name that the file gave it.
fn rename(service: &mut Map<String, Value>, name: String) {
    let given = service.insert("container_name".into(), json!(name));
    if let (Some(given), Some(Value::Object(networks))) = (given, service.get_mut("networks")) {
        for network in networks.values_mut() {
            append(&mut network["aliases"], given.clone());
        }
    }
}

fn label(part: &mut Map<String, Value>) {
    for (name, value) in leftovers::labels() {
        table(part, "labels")[name] = json!(value);
    }
}

fn table<'a>(part: &'a mut Map<String, Value>, key: &str) -> &'a mut Value {
    let value = part.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = json!({});
    }
    value
}

fn append(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
