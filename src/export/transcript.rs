//! A whole trajectory as text, Markdown or JSON.

use super::{markdown, rows::Row, rows::or_dash};
use crate::{
    label::Label,
    library::Standing,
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
}

pub fn render(standing: &Standing, trajectory: &Trajectory, format: Format) -> String {
    let info = &standing.run.info;
    let mut page = Page {
        format,
        text: String::new(),
    };
    let effective = standing.effective();
    let label = effective.as_ref().map(|(record, _)| &record.label);
    page.heading(1, &info.case_id);
    page.fact("Task", &or_dash(info.task_name.as_ref()));
    page.fact("Agent", &or_dash(info.agent.as_ref()));
    page.fact("Model", &or_dash(info.model.as_ref()));
    page.fact("Reward", &or_dash(info.reward));
    if let Some((record, source)) = &effective {
        page.fact("Label", &format!("{} ({})", record.label, source.name()));
    }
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
        match self.format {
            _ if safe.is_empty() => {}
            Format::Text => self
                .text
                .extend(safe.lines().map(|line| format!("    {line}\n"))),
            Format::Markdown => self.text += &markdown::fenced(language, safe),
        }
    }

    fn step(&mut self, step: &Step, label: Option<&Label>) {
        if let Some(heading) = &step.heading {
            self.heading(1, heading);
        }
        self.heading(2, &format!("Step {}: {}", step.id, step.speaker));
        self.block("text", &text::plain(&step.message));
        for (at, call) in step.own_calls() {
            self.heading(3, &format!("{at} {}{}", call.tool, role(at, label)));
            let (language, input) = call.input();
            self.block(language, &text::literal(&input));
            if let Some(output) = &call.output {
                self.output(&format!("Output of {at}"), output);
            }
        }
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
