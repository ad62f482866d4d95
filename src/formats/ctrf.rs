//! `ctrf.json`, the per-test report that many evaluators write.

use crate::trajectory::{TestResult, TestStatus};
use serde_json::Value;

/// The report is only ever displayed, so a malformed one is the same as none.
pub fn read(bytes: &[u8]) -> Vec<TestResult> {
    let report: Value = serde_json::from_slice(bytes).unwrap_or_default();
    let tests = report["results"]["tests"].as_array().into_iter().flatten();
    tests
        .map(|test| TestResult {
            name: test["name"].as_str().unwrap_or("unnamed test").to_owned(),
            status: match test["status"].as_str() {
                Some("passed") => TestStatus::Passed,
                Some("failed") => TestStatus::Failed,
                _ => TestStatus::Skipped,
            },
            message: test["message"]
                .as_str()
                .filter(|message| !message.is_empty())
                .map(str::to_owned),
        })
        .collect()
}
