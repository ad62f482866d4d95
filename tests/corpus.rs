//! Checks against public runs, which are not part of the repository. `TRAJLENS_CORPUS` names their folder.

mod common;

use common::Home;
use serde_json::Value;

fn corpus() -> String {
    std::env::var("TRAJLENS_CORPUS").expect("TRAJLENS_CORPUS names the corpus folder")
}

fn count(rows: &[Value], holds: impl Fn(&Value) -> bool) -> usize {
    rows.iter().filter(|row| holds(row)).count()
}

fn sum(rows: &[Value], field: &str) -> u64 {
    rows.iter().map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
#[ignore = "needs the corpus"]
fn terminal_bench_runs_and_their_labels_give_the_published_counts() {
    let rows = Home::new().rows(&format!("list {0}/tb21 --labels {0}/tb21-labels", corpus()));
    assert_eq!(
        (rows.len(), sum(&rows, "steps"), sum(&rows, "tool_calls")),
        (445, 22_739, 23_743)
    );
    assert_eq!(count(&rows, |row| row["reward"] == 1.0), 350);
    assert_eq!(
        count(&rows, |row| row["label_source"] == "vote"
            || row["label_source"] == "tie-break"),
        33
    );
    assert_eq!(count(&rows, |row| row["disputed"] == true), 5);
}

#[test]
#[ignore = "needs the corpus"]
fn harbors_own_files_open_as_one_row_a_run() {
    let rows = Home::new().rows(&format!("list {}/atif-golden/terminus_2", corpus()));
    let calls: Vec<_> = rows
        .iter()
        .map(|row| row["tool_calls"].as_u64().unwrap())
        .collect();
    assert_eq!(calls, [7, 7, 3, 3]);
}
