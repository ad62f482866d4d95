//! A task's Compose file, merged with Harbor's base and spelled out in full by Compose itself.

mod host;

use super::{Task, read_text};
use crate::replay::{monitor::Monitor, process::Job, sandbox::Env};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, env, io::Write, path::PathBuf, process::Command};

pub const FILE_NAMES: [&str; 2] = ["docker-compose.yaml", "docker-compose.yml"];
/// The service in which the agent works.
pub const MAIN: &str = "main";
/// Stands for the trial's log folders, which older tasks mount themselves.
const LOGS: &str = "/trajlens-logs";
/// The client needs these to find its Compose plugin.
const CLIENT_VARIABLES: [&str; 3] = ["PATH", "HOME", "DOCKER_CONFIG"];

/// Compose's schema is large and open, so the settings of each part stay as JSON.
pub type Parts = BTreeMap<String, Map<String, Value>>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    pub services: Parts,
    pub networks: Parts,
    pub volumes: Parts,
    configs: Parts,
    secrets: Parts,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub context: PathBuf,
    pub dockerfile: Option<PathBuf>,
    #[serde(default)]
    pub args: BTreeMap<String, Option<String>>,
    pub target: Option<String>,
    pub network: Option<String>,
}

impl Build {
    pub fn in_folder(context: PathBuf) -> Build {
        Build {
            context,
            ..Build::default()
        }
    }

    pub fn of(service: &Map<String, Value>) -> Result<Option<Build>> {
        let build = service.get("build").map(Build::deserialize).transpose();
        build.context("trajlens cannot build a service this way; run the task with Harbor")
    }
}

/// Adds to `needs` whatever the file asks of the host.
pub fn load(task: &Task, allow_host: bool, needs: &mut Vec<String>) -> Result<Option<Project>> {
    let folder = task.environment_dir();
    let Some(name) = FILE_NAMES.iter().find(|name| folder.join(name).is_file()) else {
        return Ok(None);
    };
    let text = read_text(&task.dir, task.context.join(name))?.unwrap_or_default();
    let source: Value = serde_saphyr::from_str(&text).context("the Compose file is malformed")?;
    let variables = variables(task);
    needs.extend(host::read_while_loading(task, &source, &variables)?);

    let mut main = json!({"command": ["sh", "-c", "sleep infinity"]});
    match &task.config.environment.docker_image {
        Some(_) => main["image"] = json!("${PREBUILT_IMAGE_NAME}"),
        None if task.dockerfile()?.is_some() => main["build"] = json!({"context": "."}),
        None => {}
    }
    let base = json!({"services": {MAIN: main}}).to_string();
    let mut command = Command::new(client()?);
    if !allow_host {
        command.env_clear();
        command.envs(
            CLIENT_VARIABLES
                .iter()
                .flat_map(|n| Some((n, env::var_os(n)?))),
        );
    }
    // In a file, since through the client's environment a task could steer a host program.
    let mut env_file = tempfile::NamedTempFile::new()?;
    let own = read_text(&task.dir, task.context.join(".env"))?;
    writeln!(env_file, "{}", own.unwrap_or_default())?;
    for (name, value) in &variables {
        let escaped = value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('$', r"\$");
        writeln!(env_file, "{name}=\"{escaped}\"")?;
    }
    command.args(["compose", "--env-file"]).arg(env_file.path());
    command.args(["--project-name=trajlens", "--project-directory"]);
    command
        .arg(&folder)
        .args(["--file=-", "--file"])
        .arg(folder.join(name));
    command.args(["config", "--format=json"]);
    let merged = Job::new(command)
        .input(base.into())
        .succeed(&Monitor::silent());
    let merged = merged.context("Compose cannot read the task's Compose file")?;
    let mut project: Project =
        serde_json::from_slice(&merged).context("cannot read what Compose printed; update it")?;

    for service in project.services.values_mut() {
        if let Some(Value::Array(mounts)) = service.get_mut("volumes") {
            mounts.retain(|mount| mount["source"] != LOGS);
        }
    }
    ensure!(
        project.services.contains_key(MAIN),
        "the Compose file disables the service main"
    );
    needs.extend(host::used_while_running(task, &project)?);
    Ok(Some(project))
}

fn client() -> Result<&'static str> {
    let has_compose = |program: &&str| {
        let mut command = Command::new(program);
        command.args(["compose", "version"]);
        Job::new(command).succeed(&Monitor::silent()).is_ok()
    };
    let found = ["docker", "podman"].into_iter().find(has_compose);
    found.context("the task has a Compose file; install Docker Compose 2 or later")
}

/// What Harbor lets a Compose file refer to.
fn variables(task: &Task) -> Env {
    let environment = &task.config.environment;
    let mut variables = environment.env.clone();
    let mut set = |name: &str, value: String| variables.insert(name.to_owned(), value);
    set("CONTEXT_DIR", task.environment_dir().display().to_string());
    set("MAIN_IMAGE_NAME", "trajlens-main".to_owned());
    set(
        "PREBUILT_IMAGE_NAME",
        environment.docker_image.clone().unwrap_or_default(),
    );
    set("CPUS", environment.cpus.unwrap_or(0.0).to_string());
    set(
        "MEMORY",
        environment.memory_limit().unwrap_or("0".to_owned()),
    );
    set("TEST_DIR", "/tests".to_owned());
    for (name, folder) in [
        ("VERIFIER_LOGS", "verifier"),
        ("AGENT_LOGS", "agent"),
        ("ARTIFACTS", "artifacts"),
    ] {
        set(&format!("HOST_{name}_PATH"), LOGS.to_owned());
        set(&format!("ENV_{name}_PATH"), format!("/logs/{folder}"));
    }
    variables
}
