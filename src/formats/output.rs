//! Takes the harness's wrapping off a call's output.

use crate::trajectory::Output;
use serde::Deserialize;

pub fn unwrap(content: String) -> Output {
    json_wrapper(&content)
        .or_else(|| terminus_screen(&content))
        .unwrap_or(Output {
            text: content,
            ..Output::default()
        })
}

/// mini-swe-agent's form. Strict, so that a program's own JSON output is left alone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapper {
    returncode: i64,
    output: Option<String>,
    output_head: Option<String>,
    output_tail: Option<String>,
    elided_chars: Option<u64>,
    warning: Option<String>,
    exception_info: Option<String>,
}

fn json_wrapper(content: &str) -> Option<Output> {
    if !content.starts_with('{') {
        return None;
    }
    let wrapper: Wrapper = super::json::parse(content.as_bytes()).ok()?;
    let text = match wrapper.output {
        Some(whole) => whole,
        None => format!(
            "{}\n[the harness cut {} characters here]\n{}",
            wrapper.output_head?, wrapper.elided_chars?, wrapper.output_tail?
        ),
    };
    Some(Output {
        text,
        exit_code: Some(wrapper.returncode),
        remark: wrapper.exception_info.or(wrapper.warning),
        failed: false,
    })
}

fn terminus_screen(content: &str) -> Option<Output> {
    const HEADINGS: [&str; 2] = ["New Terminal Output:", "Current Terminal Screen:"];
    const QUESTION: &str = "Are you sure you want to mark the task as complete?";
    let rest = content
        .strip_prefix("Current terminal state:\n")
        .unwrap_or(content);
    let heading_at = match rest.starts_with("Previous response had warnings:") {
        true => HEADINGS.iter().filter_map(|h| rest.find(h)).min()?,
        false => 0,
    };
    let (warnings, rest) = rest.split_at(heading_at);
    let screen = HEADINGS.iter().find_map(|h| rest.strip_prefix(h))?;
    let (screen, question) = screen.split_at(screen.rfind(QUESTION).unwrap_or(screen.len()));
    let remark = format!("{warnings}{question}");
    Some(Output {
        text: screen.strip_prefix('\n').unwrap_or(screen).to_owned(),
        remark: Some(remark.trim().to_owned()).filter(|remark| !remark.is_empty()),
        ..Output::default()
    })
}
