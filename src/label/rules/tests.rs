//! The rules on small runs, on arbitrary ones, and against voted labels.

use super::*;
use crate::{
    formats::Source,
    label::{Panel, Record, file},
    testing::shell_run,
    trajectory::Output,
};
use proptest::prelude::*;
use std::{collections::BTreeMap, path::Path};

/// A command may be followed by ` => ` and what it printed.
fn judge(run: &Trajectory) -> Option<Suggestion> {
    examine(run, None).suggestion
}

fn run(instruction: &str, calls: &[&str]) -> Trajectory {
    let parts = calls
        .iter()
        .map(|call| call.split_once(" => ").unwrap_or((call, "")));
    let (commands, outputs): (Vec<_>, Vec<_>) = parts.unzip();
    let mut run = shell_run(&commands);
    run.instruction = Some(instruction.to_owned());
    for (step, text) in run.steps.iter_mut().zip(outputs) {
        step.calls[0].output = Some(Output {
            text: text.to_owned(),
            ..Output::default()
        });
    }
    run
}

fn label(instruction: &str, calls: &[&str]) -> String {
    judge(&run(instruction, calls)).unwrap().label.to_string()
}

#[test]
fn the_last_deliverable_is_the_boundary_and_drafts_are_not() {
    let calls = [
        "echo 1 > a.txt",
        "cd /tmp; echo 2 > b.txt",
        "cd /srv/x; echo 2 > ../b.txt",
        "cat b.txt",
    ];
    assert_eq!(
        label("Write /srv/a.txt and /srv/b.txt.", &calls),
        "3.0 supports pass"
    );
    assert_eq!(label("Write /srv/b.txt.", &calls[..2]), "no candidate");
    assert_eq!(label("Write /srv/a.txt.", &calls[..1]), "1.0 not checked");
}

#[test]
fn a_failed_write_forms_no_candidate() {
    let calls = [
        "echo 1 > /srv/o/a.txt => bash: /srv/o/a.txt: No such file or directory",
        "tally > /srv/o/a.txt => bash: tally: command not found",
        "echo 1 > /srv/o/a.txt; cat /srv/o/a.txt",
    ];
    assert_eq!(label("Write /srv/o/a.txt.", &calls), "3.0+ supports pass");
}

#[test]
fn a_script_writes_its_files_when_it_runs() {
    let calls = [
        "cat > g.py <<E\nOUT = '/srv/n.json'\nf = open(OUT, 'w')\nE",
        "python3 g.py => Traceback (most recent call last):",
        "python3 g.py",
    ];
    assert_eq!(label("Save it to /srv/n.json.", &calls), "3.0 not checked");
}

#[test]
fn a_file_made_out_of_sight_dates_from_the_last_program() {
    let calls = ["ls", "pack docs", "ls /srv/d.zip"];
    assert_eq!(label("Produce /srv/d.zip.", &calls), "2.0 supports pass");
}

#[test]
fn services_and_commits_come_after_files() {
    let calls = ["echo x > s.py", "python3 s.py &", "curl localhost:81"];
    assert_eq!(
        label("Create s.py and serve on port 81.", &calls),
        "2.0 supports pass"
    );
    let calls = [
        "git merge x => CONFLICT (content)",
        "git commit -am x",
        "git log",
    ];
    assert_eq!(label("Merge the branch.", &calls), "2.0 supports pass");
}

#[test]
fn edits_in_a_row_are_one_attempt_and_a_backup_is_no_write() {
    let calls = [
        "cp a.tex a.tex.bak",
        "sed -i 1d a.tex",
        "perl -i -pe s/x/y/ a.tex",
        "latex a",
    ];
    assert_eq!(label("Edit a.tex.", &calls), "3.0 supports pass");
}

#[test]
fn a_task_that_names_no_file_takes_the_first_change() {
    let calls = [
        "echo x > /tmp/n",
        "python3 -c \"open(name, 'w')\"",
        "grep -r key .",
    ];
    assert_eq!(label("Remove the keys.", &calls), "2.0 supports pass");
    let calls = ["make", "sed -i 1d m.c", "make", "./m"];
    assert_eq!(label("Build it.", &calls), "3.0 supports pass");
}

#[test]
fn a_shared_screen_is_cut_at_each_echo() {
    let mut run = shell_run(&["tally > /srv/a.txt", "sort in > /srv/a.txt"]);
    run.instruction = Some("Write /srv/a.txt.".into());
    let second = run.steps.pop().unwrap();
    run.steps[0].calls.extend(second.calls);
    run.steps[0].shared_outputs.push(Output {
        text: "$ tally > /srv/a.txt\ntally: command not found\n$ sort in > /srv/a.txt\n$".into(),
        ..Output::default()
    });
    assert_eq!(judge(&run).unwrap().label.to_string(), "1.1 not checked");
}

#[test]
fn the_round_ends_at_the_repair() {
    let calls = [
        "echo x > m.py",
        "pytest => 1 failed",
        "sed -i s/x/y/ m.py",
        "pytest",
    ];
    let run = run("Write /srv/m.py.", &calls);
    let suggestion = judge(&run).unwrap();
    assert_eq!(suggestion.label.to_string(), "1.0 exposes error");
    assert_eq!(suggestion.reasons.len(), 4);
    let candidate = suggestion.label.candidate.unwrap();
    assert_eq!(candidate.checks, ["2.0".parse().unwrap()]);
    assert_eq!(candidate.first_repair, "3.0".parse().ok());
    assert_eq!(
        deliverable_writes(&run),
        [candidate.boundary, "3.0".parse().unwrap()]
    );
}

#[test]
fn a_check_that_cannot_run_has_no_result() {
    let calls = ["echo x > m.py", "pytest => pytest: command not found"];
    assert_eq!(label("Write /srv/m.py.", &calls), "1.0 no result");
    assert_eq!(judge(&shell_run(&[])), None);
}

const PIECES: &str = "(echo x > |cat |/srv/é.txt|ab.py|python3 |-c |<<E\n|\nE\n|; | &|cd |\\.\\./|git commit|\
                      sed -i x |cp |open\\('|', 'w'\\)|v=| => |FAILED|not found|make|port 1|Write |\\PC| ){0,12}";

proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn every_suggestion_is_consistent(task in PIECES, calls in prop::collection::vec(PIECES, 1..8)) {
        let calls: Vec<&str> = calls.iter().map(String::as_str).collect();
        let run = run(&format!("{task} Write ab.py and /srv/é.txt"), &calls);
        let Suggestion { label, reasons } = judge(&run).unwrap();
        prop_assert!(label.fits(&run).is_ok() && !reasons.is_empty());
        // Reading a label refuses an inconsistent one.
        let json = serde_json::to_string(&label).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Label>(&json).unwrap(), &label);
        prop_assert!(label.checks().iter().all(|at| run.call(*at).is_some()));
        prop_assert!(deliverable_writes(&run).is_sorted());
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path())
}

fn votes(folder: &Path) -> BTreeMap<String, Label> {
    let mut panel = Panel::default();
    let mut answers = BTreeMap::<String, Vec<Record>>::new();
    for path in entries(folder).filter(|path| file::is_auto_imported(path)) {
        for line in file::read(&path)
            .unwrap()
            .into_iter()
            .flat_map(|row| row.content)
        {
            panel.judges.insert(line.record.source.clone());
            answers.entry(line.case_id).or_default().push(line.record);
        }
    }
    let vote = |(case, answers): (String, Vec<Record>)| Some((case, panel.vote(&answers)?.label));
    answers.into_iter().filter_map(vote).collect()
}

/// Prints each miss and the counts; returns the share of exact boundaries.
fn agreement(sources: impl Iterator<Item = Source>, labels: &Path) -> f64 {
    let votes = votes(labels);
    let (mut boundaries, mut types, mut outcomes, mut total) = (0, 0, 0, 0);
    for recording in sources.flat_map(|source| source.read()) {
        let case = &recording.info.case_id;
        let Suggestion { label, reasons } = judge(&recording.trajectory).unwrap();
        assert_eq!(label.fits(&recording.trajectory), Ok(()));
        let Some(voted) = votes.get(case) else {
            continue;
        };
        total += 1;
        boundaries += u32::from(label.boundary() == voted.boundary());
        types += u32::from(label.typed_boundary() == voted.typed_boundary());
        outcomes += u32::from(label.meaning() == voted.meaning());
        if label.to_string() != voted.to_string() {
            println!("{case}: voted {voted}, suggested {label}: {reasons:?}");
        }
    }
    println!("of {total}: boundary {boundaries}, with its type {types}, outcome {outcomes}");
    f64::from(boundaries) / f64::from(total)
}

#[test]
fn most_boundaries_of_the_samples_are_the_voted_ones() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-trajectories");
    let trials = entries(&samples.join("runs")).filter_map(|folder| Source::trial(&folder));
    assert!(agreement(trials, &samples) >= 0.65);
}

#[test]
#[ignore = "needs the corpus"]
fn most_boundaries_of_the_corpus_are_the_voted_ones() {
    let corpus = std::env::var("TRAJLENS_CORPUS").expect("TRAJLENS_CORPUS names the corpus folder");
    let corpus = Path::new(&corpus);
    let files = entries(&corpus.join("tb21")).flat_map(|task| entries(&task));
    let sources = files.filter_map(|path| Source::found(&path));
    assert!(agreement(sources, &corpus.join("tb21-labels")) >= 0.65);
}
