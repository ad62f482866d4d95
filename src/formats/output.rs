//! Takes the harness's wrapping off a call's output.

use super::recorded::RecordedResult;
use crate::trajectory::{Action, Output};
use serde::Deserialize;

/// How Terminus-2 begins its request to confirm the end.
pub const QUESTION: &str = "Are you sure you want to mark the task as complete?";
/// How harnesses begin the answer to a call that they did not carry out.
const REJECTIONS: [&str; 11] = [
    "exec_command failed",
    "write_stdin failed",
    "Command rejected",
    "Your bash command contained syntax errors",
    "<tool_use_error>",
    "apply_patch verification failed",
    "exec command rejected",
    "patch rejected",
    "failed to parse function arguments",
    "Your proposed edit has introduced new syntax error",
    "Your command contained syntax errors",
];
/// The same for editing tools only: a command may well print these itself.
const EDIT_REJECTIONS: [&str; 9] = [
    "Failed to edit",
    "File not found",
    "No changes to apply",
    "ERROR:",
    "Error:",
    "No replacement was performed",
    "File already exists at",
    "The path ",
    "Invalid ",
];

/// `action` is that of the call that the result answers.
pub fn interpret(result: RecordedResult, action: Option<&Action>) -> Output {
    let is_shell = matches!(action, Some(Action::Shell(_)));
    // Harbor adds this to Claude Code's errors, in some versions without the flag.
    let is_marked = result.content.ends_with("[error] tool reported failure");
    if is_shell
        && (result.failed || is_marked)
        && let Some(output) = claude_exit(&result.content)
    {
        return output;
    }
    let mut output = unwrap(result.content);
    output.exit_code = output.exit_code.or(result.exit_code);
    let opens_with = |openings: &[&str]| openings.iter().any(|o| output.text.starts_with(o));
    let edits = matches!(
        action,
        Some(Action::Write { .. } | Action::Edit { .. } | Action::Patch { .. })
    );
    let was_withheld = output.remark.as_deref() == Some("action was not executed")
        || output
            .text
            .lines()
            .any(|line| line.starts_with("[Your command \"") && line.contains("is NOT executed"))
        || output
            .text
            .starts_with("ERROR: Cannot execute multiple commands at once");
    if was_withheld {
        output.exit_code = None;
    }
    output.failed = result.failed
        || was_withheld
        || edits && is_marked
        || match output.exit_code {
            Some(code) => edits && code != 0,
            None => opens_with(&REJECTIONS) || edits && opens_with(&EDIT_REJECTIONS),
        };
    output
}

/// Claude Code flags every command that ends with an error, although it did run.
fn claude_exit(content: &str) -> Option<Output> {
    let rest = content.strip_prefix("Exit code ")?;
    let (code, text) = rest.split_once('\n').unwrap_or((rest, ""));
    Some(exited(text, code.parse().ok()?))
}

fn exited(text: &str, code: i64) -> Output {
    Output {
        text: text.to_owned(),
        exit_code: Some(code),
        ..Output::default()
    }
}

pub fn unwrap(content: String) -> Output {
    json_wrapper(&content)
        .or_else(|| tag_wrapper(&content))
        .or_else(|| codex_json(&content))
        .or_else(|| codex_header(&content))
        .or_else(|| terminus_screen(&content))
        .or_else(|| openhands_trailer(&content))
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

/// mini-swe-agent's other form.
fn tag_wrapper(content: &str) -> Option<Output> {
    fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
        let (_, rest) = text.split_once(&format!("<{tag}>"))?;
        let (inside, _) = rest.rsplit_once(&format!("</{tag}>"))?;
        Some(inside.strip_prefix('\n').unwrap_or(inside))
    }
    if !content.starts_with("<returncode>") && !content.starts_with("<exception>") {
        return None;
    }
    let (before, rest) = content.split_once("<returncode>")?;
    let (code, rest) = rest.split_once("</returncode>")?;
    let text = match rest.trim_start().starts_with("<output>") {
        true => inside(rest, "output")?.to_owned(),
        false => format!(
            "{}[the harness cut the output here]\n{}",
            inside(rest, "output_head")?,
            inside(rest, "output_tail")?
        ),
    };
    Some(Output {
        text,
        exit_code: Some(code.parse().ok()?),
        remark: inside(before, "exception").map(str::to_owned),
        failed: false,
    })
}

fn codex_json(content: &str) -> Option<Output> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wrapper {
        output: String,
        metadata: serde_json::Value,
    }
    if !content.starts_with("{\"output\"") {
        return None;
    }
    let wrapper: Wrapper = super::json::parse(content.as_bytes()).ok()?;
    Some(exited(
        &wrapper.output,
        wrapper.metadata["exit_code"].as_i64()?,
    ))
}

fn codex_header(content: &str) -> Option<Output> {
    const OPENINGS: [&str; 3] = ["Exit code: ", "Chunk ID: ", "Wall time: "];
    OPENINGS
        .iter()
        .find(|opening| content.starts_with(*opening))?;
    let (header, text) = content.split_once("\nOutput:")?;
    let line = |opening| header.lines().find_map(|line| line.strip_prefix(opening));
    line("Wall time: ")?;
    let code = line("Exit code: ").or(line("Process exited with code "));
    Some(Output {
        text: text.strip_prefix('\n').unwrap_or(text).to_owned(),
        exit_code: code.and_then(|code| code.parse().ok()),
        remark: line("Process running with session ID ")
            .map(|id| format!("still running as session {id}")),
        failed: false,
    })
}

fn openhands_trailer(content: &str) -> Option<Output> {
    let (rest, last) = content.strip_suffix(']')?.rsplit_once('\n')?;
    let code: i64 = last
        .strip_prefix("[Command finished with exit code ")?
        .parse()
        .ok()?;
    let trailer = format!("\n[The command completed with exit code {code}.]");
    Some(exited(
        rest.rsplit_once(&trailer).map_or(rest, |(text, _)| text),
        code,
    ))
}

fn terminus_screen(content: &str) -> Option<Output> {
    const HEADINGS: [&str; 2] = ["New Terminal Output:", "Current Terminal Screen:"];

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
