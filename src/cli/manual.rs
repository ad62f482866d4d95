//! What trajlens says about itself. The help, the completions, the manual page and `docs/flags.md`
//! all come from the one definition of the commands.

use super::{Done, args::Cli, print};
use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::Man;

/// One command a line; a test runs them all.
const EXAMPLES: &str = include_str!("examples.txt");
const NOTICES: [&str; 2] = [
    include_str!("../../LICENSE-MIT"),
    include_str!("../../NOTICES.md"),
];

fn examples(is_wanted: impl Fn(&str) -> bool) -> String {
    let chosen = EXAMPLES
        .lines()
        .filter(|line| is_wanted(line.split_whitespace().nth(1).unwrap_or("")));
    format!(
        "Examples:{}",
        chosen.map(|line| format!("\n  {line}")).collect::<String>()
    )
}

pub fn command() -> Command {
    let command = Cli::command();
    let general = examples(|word| {
        command.find_subcommand(word).is_none() || matches!(word, "replay" | "report")
    });
    command.after_help(general).mut_subcommands(|subcommand| {
        let own = examples(|word| word == subcommand.get_name());
        subcommand.after_help(own)
    })
}

pub fn completions(shell: clap_complete::Shell) -> Result<Done> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "trajlens", &mut script);
    print(script).map(|()| Done::All)
}

/// One page for all the commands, so that there is one file to install.
pub fn page() -> Result<Done> {
    let (mut page, whole) = (Vec::new(), Man::new(Cli::command()));
    for section in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        section(&whole, &mut page)?;
    }
    for subcommand in Cli::command().get_subcommands() {
        let (own, mut part) = (
            Man::new(subcommand.clone().disable_help_flag(true)),
            Vec::new(),
        );
        own.render_description_section(&mut part)?;
        own.render_options_section(&mut part)?;
        page.extend(
            format!(
                ".SH \"TRAJLENS {}\"\n",
                subcommand.get_name().to_uppercase()
            )
            .bytes(),
        );
        page.extend(
            String::from_utf8_lossy(&part)
                .lines()
                .filter(|line| !line.starts_with(".SH"))
                .flat_map(|line| line.bytes().chain(*b"\n")),
        );
    }
    page.extend(format!(".SH EXAMPLES\n.nf\n{}.fi\n", EXAMPLES.replace('-', "\\-")).bytes());
    page.extend(b".SH \"EXIT STATUS\"\n0 when the work was done, 1 when some of it could not be, and 2 for a wrong call.\n");
    print(page).map(|()| Done::All)
}

pub fn notices() -> Result<Done> {
    print(format!(
        "{}\n{}",
        NOTICES.join("\n"),
        two_face::acknowledgement::listing().to_md()
    ))
    .map(|()| Done::All)
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Arg;

    fn row(argument: &Arg) -> String {
        let takes_value = argument.get_action().takes_values();
        let choices: Vec<String> = argument
            .get_possible_values()
            .iter()
            .map(|value| value.get_name().to_owned())
            .collect();
        let named = argument.get_value_names().map(|names| names[0].to_string());
        let value = if choices.is_empty() {
            named
        } else {
            Some(choices.join("\\|"))
        }
        .filter(|_| takes_value);
        let names = [
            argument.get_short().map(|short| format!("-{short},")),
            argument.get_long().map(|long| format!("--{long}")),
            value,
        ];
        let default = argument
            .get_default_values()
            .first()
            .filter(|_| takes_value)
            .map(|value| format!(" [default: {}]", value.display()));
        let help = argument
            .get_help()
            .map(ToString::to_string)
            .unwrap_or_default()
            + &default.unwrap_or_default();
        format!(
            "| `{}` | {} |\n",
            names.into_iter().flatten().collect::<Vec<_>>().join(" "),
            help.trim()
        )
    }

    fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
        let rows: String = arguments.map(row).collect();
        if rows.is_empty() {
            rows
        } else {
            format!("\n| Flag | Meaning |\n|---|---|\n{rows}")
        }
    }

    #[test]
    fn the_flag_reference_is_the_definition_of_the_commands() {
        let command = command();
        command.clone().debug_assert();
        let is_of_model = |argument: &&Arg| {
            argument
                .get_help_heading()
                .is_some_and(|heading| heading.starts_with("The model"))
        };
        let mut page = "# Commands and flags\n\nGenerated from the program; `UPDATE_DOCS=1 cargo test` rewrites it.\n\n## For every command\n".to_owned();
        page += &table(command.get_arguments());
        page += "\n## For every command that asks a model\n";
        page += &table(
            command
                .find_subcommand("judge")
                .unwrap()
                .get_arguments()
                .filter(is_of_model),
        );
        for subcommand in command.get_subcommands() {
            let examples = subcommand
                .get_after_help()
                .unwrap()
                .to_string()
                .replace("\n  ", "\n");
            let examples = examples
                .strip_prefix("Examples:\n")
                .unwrap_or_else(|| panic!("{} has no example", subcommand.get_name()));
            page += &format!(
                "\n## {}\n\n{}.\n\n```text\n{examples}\n```\n",
                subcommand.get_name(),
                subcommand.get_about().unwrap()
            );
            page += &table(
                subcommand
                    .get_arguments()
                    .filter(|argument| argument.get_id() != "paths" && !is_of_model(argument)),
            );
        }
        crate::testing::assert_document("docs/flags.md", &page);
    }
}
