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

#[test]
#[ignore = "needs the corpus"]
fn the_whole_corpus_opens_as_one_library() {
    let home = Home::new();
    let mut total = 0;
    for (folder, runs, calls) in [
        ("atif-golden", 6, 24),
        ("atif-loose", 1, 5),
        ("claude-code", 15, 8),
        ("codex", 3, 10),
        ("harbor-claude-code", 2, 125),
        ("inspect", 101, 0),
        ("mini-swe-agent", 7, 144),
        ("openai-chat", 1, 12),
        ("openhands", 1, 4),
        ("swe-agent", 4, 33),
        ("tb21", 445, 23743),
        ("tb21-labels", 0, 0),
        ("terminus-2", 2, 51),
    ] {
        let rows = home.rows(&format!("list {}/{folder}", corpus()));
        assert_eq!(
            (rows.len(), sum(&rows, "tool_calls")),
            (runs, calls),
            "{folder}"
        );
        total += runs;
    }
    let rows = home.rows(&format!("list {}", corpus()));
    let names: std::collections::HashSet<_> = rows.iter().map(|row| &row["case_id"]).collect();
    assert_eq!((rows.len(), names.len()), (total, total));
    // An unreadable run has no steps, and its reason among its warnings.
    assert_eq!(count(&rows, |row| row["steps"] == 0), 0);
}

#[test]
#[ignore = "needs the corpus"]
fn the_report_gives_the_published_pass_rates() {
    let overall = &Home::new().json(&format!("report {}/tb21", corpus()))["overall"];
    let percent =
        |metric: &str| format!("{:.1}", overall[metric]["value"].as_f64().unwrap() * 100.0);
    assert_eq!([percent("pass_at_1"), percent("oracle")], ["78.7", "96.6"]);
}
