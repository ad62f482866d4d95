//! The manual's commands run, its links lead somewhere, and the code has the layers that it describes.

mod common;

use common::{
    Home,
    model::{Asked, Model, Response, grades, label, types},
    repository,
    terminal::Terminal,
};
use regex::Regex;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = ignore::Walk::new(repository(folder)).map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect()
}

fn any_role(asked: &Asked) -> Response {
    match asked.body.to_string() {
        body if body.contains("Label the recording") => label(2, "supports_pass"),
        body if body.contains("Audit the recording") => {
            Response::Says(r#"{"findings": []}"#.into())
        }
        body if body.contains("The criterion") => grades(&[("score", &[('B', 0.5), ('C', 0.5)])]),
        _ => types("", true),
    }
}

/// Runs them in order, with the samples as `jobs/` and a scripted model. In the interface, it labels a run, or a whole sample.
fn run_all<'a>(commands: impl Iterator<Item = &'a str>) {
    let (home, model, mut ran) = (Home::new(), Model::start(any_role), 0);
    let copy = "cp -R \"$0/runs\" jobs && cp -R jobs teacher-runs && cp -R \"$0/tasks\" . && mkdir judges && cp \"$0\"/*.jsonl judges";
    assert!(
        Command::new("sh")
            .args(["-c", copy])
            .arg(repository("sample-trajectories"))
            .current_dir(home.path(""))
            .status()
            .unwrap()
            .success()
    );
    let (subcommands, url) = (
        home.run("--help").stdout,
        Regex::new(r"URL|http://localhost:8000/v1").unwrap(),
    );
    for command in commands {
        let arguments = url.replace(
            command
                .split(" #")
                .next()
                .unwrap()
                .trim_start_matches("trajlens"),
            &model.url,
        );
        let (arguments, file) = arguments
            .split_once(" > ")
            .map_or((&*arguments, None), |(arguments, file)| {
                (arguments, Some(file.trim()))
            });
        if arguments.split_whitespace().next().is_some_and(|word| {
            subcommands.contains(&format!("\n  {word} ")) && !word.starts_with('-')
        }) {
            let result = home.run(arguments);
            // Our labels are arbitrary, so the check for drift has to fail.
            assert_eq!(
                result.code,
                Some(command.contains("--min-accuracy").into()),
                "{command}\n{}{}",
                result.stdout,
                result.stderr
            );
            file.into_iter()
                .for_each(|file| _ = home.write(file, &result.stdout));
        } else {
            let (keys, end) = if arguments.contains("--in-sample") {
                ("Xaa".repeat(8), "None left")
            } else {
                ("]Xa".to_owned(), "Saved")
            };
            Terminal::start(&home, arguments)
                .wait_until("the list", |screen| {
                    screen.contains("with a vote") || screen.contains("blind: results")
                })
                .press("\r")
                .press(&keys)
                .wait_for(end)
                .press("q")
                .wait_for_exit();
        }
        ran += 1;
    }
    assert!(ran > 0);
}

fn run_page(name: &str) {
    let page = fs::read_to_string(repository(name)).unwrap();
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    run_all(
        blocks
            .flat_map(str::lines)
            .filter(|line| line.starts_with("trajlens")),
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_readmes_commands_run() {
    run_page("README.md");
}

#[test]
#[cfg(target_os = "linux")]
fn the_tutorials_commands_run() {
    ["docs/review.md", "docs/calibration.md", "docs/scores.md"]
        .into_iter()
        .for_each(run_page);
}

#[test]
#[cfg(target_os = "linux")]
fn the_examples_in_the_help_run() {
    run_all(
        fs::read_to_string(repository("src/cli/examples.txt"))
            .unwrap()
            .lines(),
    );
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for page in files("docs", "md")
        .into_iter()
        .chain([repository("README.md")])
    {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            let has = |wanted: &str| {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str())),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}

#[test]
fn imports_run_one_way() {
    let table = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let layers: Vec<&str> = table
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect();
    let (statement, innermost) = (
        Regex::new(r"crate::(?:\{([^;]*)\};|(\w+))").unwrap(),
        Regex::new(r"\{[^{}]*\}").unwrap(),
    );
    for file in files("src", "rs")
        .iter()
        .filter(|file| !file.to_string_lossy().contains("/test"))
    {
        let own = Path::new(
            file.strip_prefix(repository("src"))
                .unwrap()
                .iter()
                .next()
                .unwrap(),
        )
        .file_stem()
        .unwrap();
        let text = fs::read_to_string(file).unwrap();
        for found in
            statement.captures_iter(text.split("#[cfg(test)]\nmod tests {").next().unwrap())
        {
            let mut names = found.get(1).or(found.get(2)).unwrap().as_str().to_owned();
            while innermost.is_match(&names) {
                names = innermost.replace_all(&names, "").into_owned();
            }
            for name in names
                .split(',')
                .filter_map(|path| path.trim().split("::").next())
                .filter(|name| !name.is_empty())
            {
                let place = |name: &str| {
                    layers
                        .iter()
                        .position(|layer| *layer == name)
                        .unwrap_or_else(|| panic!("{name} is not in the table"))
                };
                assert!(
                    place(name) <= place(own.to_str().unwrap()),
                    "{} imports {name}",
                    file.display()
                );
            }
        }
    }
}
