//! The samples replayed to their ends in our sandboxes and by Harbor. See `docs/performance.md`.
//!
//! usage: PATH=$(.ci/harbor):$PATH cargo bench --bench replay [-- FILTER]

#[path = "../tests/common/mod.rs"]
mod common;

use common::{Home, repository};
use serde_json::Value;
use std::{collections::BTreeMap, env, path::PathBuf, time::Instant};

struct Measured {
    seconds: f64,
    /// By run.
    verdicts: BTreeMap<String, String>,
}

fn main() {
    let filter = env::args().skip(1).find(|word| !word.starts_with('-'));
    let replay = |way| measure(way, filter.as_deref());
    // Builds the images, whose layers Harbor then finds in Docker's cache too.
    replay("--sandbox docker");
    let harbor = replay("--engine harbor");
    let runs = harbor.verdicts.len();
    println!("| {runs} runs | Time | Faster than Harbor | Target |\n|---|---|---|---|");
    println!("| `--engine harbor` | {:.1} s | | |", harbor.seconds);
    for (way, target) in [("--sandbox docker", 5), ("--sandbox builtin", 20)] {
        let ours = replay(way);
        assert_eq!(ours.verdicts, harbor.verdicts, "{way}");
        let ratio = harbor.seconds / ours.seconds;
        println!(
            "| `{way}` | {:.1} s | {ratio:.1}× | {target}× |",
            ours.seconds
        );
    }
}

fn measure(way: &str, filter: Option<&str>) -> Measured {
    let home = Home::new();
    let mut command = home.command(&format!("replay --at end --jobs 1 --again --json {way}"));
    command.arg(repository("sample-trajectories/runs"));
    command.args(filter.map(|filter| format!("--filter={filter}")));
    // Harbor needs the Compose plugin, which may be in the real home folder.
    let own_config = || env::home_dir().map(|home| home.join(".docker"));
    let config = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    command.envs(config.or_else(own_config).map(|dir| ("DOCKER_CONFIG", dir)));

    let start = Instant::now();
    let output = command.output().expect("trajlens starts");
    let seconds = start.elapsed().as_secs_f64();
    assert!(output.status.success(), "{way}: {output:?}");
    let rows: Vec<Value> = serde_json::from_slice(&output.stdout).expect("a list of replays");
    let verdict = |row: &Value| (row["case_id"].to_string(), row["verdict"].to_string());
    Measured {
        seconds,
        verdicts: rows.iter().map(verdict).collect(),
    }
}
