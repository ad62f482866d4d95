//! A whole trajectory as text, Markdown or JSON.

use super::{markdown, rows::Row, rows::or_dash};
use crate::{
    label::Label,
    library::{Standing, link::Link},
    trajectory::{Address, Call, Output, Step, Trajectory, text},
};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Markdown,
}

struct Page {
    format: Format,
    text: String,
    /// Long texts lose their middles.
    abridged: bool,
}

/// The most of one text that an excerpt quotes, from each end.
const EXCERPT_LINES: usize = 30;

fn introduction(standing: &Standing, title: &str, format: Format) -> Page {
    let (info, mut page) = (
        &standing.run.info,
        Page {
            format,
            text: String::new(),
            abridged: false,
        },
    );
    page.heading(1, title);
    page.fact("Task", &or_dash(info.task_name.as_ref()));
    page.fact("Agent", &or_dash(info.agent.as_ref()));
    page.fact("Model", &or_dash(info.model.as_ref()));
    page.fact("Reward", &or_dash(info.reward));
    if let Some((record, source)) = standing.effective() {
        page.fact("Label", &format!("{} ({})", record.label, source.name()));
    }
    for finding in standing.findings() {
        page.fact(
            "Finding",
            &format!(
                "{} at {}: {}",
                finding.rule.name(),
                finding.at.map_or("the end".to_owned(), |at| at.to_string()),
                finding.message
            ),
        );
    }
    page
}

/// One call with what a bug report needs around it.
pub fn excerpt(
    standing: &Standing,
    trajectory: &Trajectory,
    at: Address,
    format: Format,
) -> Option<String> {
    let (step, call) = (trajectory.step(at.step)?, trajectory.call(at)?);
    let mut page = Page {
        abridged: true,
        ..introduction(
            standing,
            &format!("{} at {at}", standing.run.info.case_id),
            format,
        )
    };
    page.heading(2, &format!("Step {}: {}", step.id, step.speaker));
    page.block("text", &text::plain(&step.message));
    page.call(
        at,
        call,
        standing
            .effective()
            .as_ref()
            .map(|(record, _)| &record.label),
    );
    page.shared_outputs(step);
    page.heading(2, "To open it");
    page.block(
        "sh",
        &text::literal(&format!("trajlens {}", Link::to(standing.run, Some(at)))),
    );
    Some(page.text)
}

pub fn render(standing: &Standing, trajectory: &Trajectory, format: Format) -> String {
    let mut page = introduction(standing, &standing.run.info.case_id, format);
    let effective = standing.effective();
    let label = effective.as_ref().map(|(record, _)| &record.label);
    for warning in standing.warnings() {
        page.fact("Warning", &warning);
    }
    if let Some(instruction) = &trajectory.instruction {
        page.heading(2, "Instruction");
        page.block("text", &text::plain(instruction));
    }
    for step in trajectory.steps.iter().filter(|step| !step.copied) {
        page.step(step, label);
    }
    page.text
}

impl Page {
    fn heading(&mut self, level: usize, title: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &match self.format {
            Format::Text => format!(
                "{gap}{} {}\n",
                ["====", "==", "--"][level - 1],
                text::one_line(title)
            ),
            Format::Markdown => {
                format!("{gap}{} {}\n\n", "#".repeat(level), markdown::inline(title))
            }
        };
    }

    fn fact(&mut self, name: &str, value: &str) {
        self.text += &match self.format {
            Format::Text => format!("{name}: {}\n", text::one_line(value)),
            Format::Markdown => format!("- {name}: {}\n", markdown::inline(value)),
        };
    }

    fn block(&mut self, language: &str, safe: &str) {
        let lines: Vec<&str> = safe.lines().filter(|_| self.abridged).collect();
        let abridged = lines
            .len()
            .checked_sub(2 * EXCERPT_LINES)
            .filter(|cut| *cut > 1)
            .map(|cut| {
                format!(
                    "{}\n[{cut} lines left out]\n{}",
                    lines[..EXCERPT_LINES].join("\n"),
                    lines[EXCERPT_LINES + cut..].join("\n")
                )
            });
        let safe = abridged.as_deref().unwrap_or(safe);

        match self.format {
            _ if safe.is_empty() => {}
            Format::Text => self
                .text
                .extend(safe.lines().map(|line| format!("    {line}\n"))),
            Format::Markdown => self.text += &markdown::fenced(language, safe),
        }
    }

    fn step(&mut self, step: &Step, label: Option<&Label>) {
        if let Some(hand_over) = &step.hand_over {
            self.heading(1, &format!("{} takes over", hand_over.teacher));
        }
        if let Some(heading) = &step.heading {
            self.heading(1, heading);
        }
        self.heading(2, &format!("Step {}: {}", step.id, step.speaker));
        self.block("text", &text::plain(&step.message));
        step.own_calls()
            .for_each(|(at, call)| self.call(at, call, label));
        self.shared_outputs(step);
    }

    fn call(&mut self, at: Address, call: &Call, label: Option<&Label>) {
        self.heading(3, &format!("{at} {}{}", call.tool, role(at, label)));
        let (language, input) = call.input();
        self.block(language, &text::literal(&input));
        if let Some(output) = &call.output {
            self.output(&format!("Output of {at}"), output);
        }
    }

    fn shared_outputs(&mut self, step: &Step) {
        for output in &step.shared_outputs {
            self.output(&format!("Output of all of step {}", step.id), output);
        }
    }

    fn output(&mut self, title: &str, output: &Output) {
        let exit = output.exit_code.map(|code| format!(", exit {code}"));
        self.heading(3, &format!("{title}{}", exit.unwrap_or_default()));
        self.block("text", &text::plain(&output.text));
        if let Some(remark) = &output.remark {
            self.fact("Harness", remark);
        }
    }
}

fn role(at: Address, label: Option<&Label>) -> &'static str {
    match label.and_then(|label| label.candidate.as_ref()) {
        Some(candidate) if candidate.boundary == at => " (candidate boundary)",
        Some(candidate) if candidate.checks.contains(&at) => " (check)",
        Some(candidate) if candidate.first_repair == Some(at) => " (first repair)",
        _ => "",
    }
}

pub fn as_json(standing: Standing, trajectory: &Trajectory) -> Value {
    let output = |o: &Output| json!({"text": o.text, "exit_code": o.exit_code, "remark": o.remark});
    let call = |(at, call): (Address, &Call)| json!({"at": at, "tool": call.tool, "arguments": call.arguments, "output": call.output.as_ref().map(output)});
    let step = |step: &Step| {
        json!({
            "step": step.id.to_string(),
            "source": step.speaker.to_string(),
            "message": step.message,
            "reasoning": step.reasoning,
            "calls": step.own_calls().map(call).collect::<Value>(),
            "shared_outputs": step.shared_outputs.iter().map(output).collect::<Value>(),
        })
    };
    let mut document = json!(Row::new(standing));
    document["instruction"] = json!(trajectory.instruction);
    document["transcript"] = trajectory
        .steps
        .iter()
        .filter(|s| !s.copied)
        .map(step)
        .collect();
    document
}
