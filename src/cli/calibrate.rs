//! `trajlens calibrate`.

use super::{Done, Session, WrongCall, args::Paths, judge, note, print, print_json};
use crate::{
    export::{rows, scorecard},
    label::Label,
    library::{
        judging::Judging,
        scorecard::{Basis, Scorecard, VOTE},
    },
    stats::{Rate, sampling::Split},
    store::{Check, Store},
    trajectory::text::literal,
};
use anyhow::{Result, bail};
use serde_json::json;
use std::{collections::HashSet, sync::Arc};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// Only the sample's dev tasks, which are for tuning prompts
    #[arg(long, conflicts_with = "holdout")]
    dev: bool,
    /// Only the sample's holdout tasks
    #[arg(long)]
    holdout: bool,
    /// Compare two raters run by run; NAME@VERSION is a judge with one version of its prompt
    #[arg(long, num_args = 2, value_names = ["FIRST", "SECOND"])]
    compare: Vec<String>,
    /// Say how many more labels an interval of this much either side needs
    #[arg(long, value_name = "SHARE", default_value_t = scorecard::USUAL_MARGIN, value_parser = super::share)]
    margin: f64,
    /// Ask the judges afresh, keep the result, and exit 1 if the accuracy of one is below this
    #[arg(long, value_name = "SHARE", value_parser = super::share, conflicts_with = "compare")]
    min_accuracy: Option<f64>,
    #[command(flatten)]
    model: super::model::ModelArgs,
}

pub fn run(mut session: Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    let mut store = Store::open(&session.settings.db)?;
    let (split, stored) = (
        args.dev
            .then_some(Split::Dev)
            .or(args.holdout.then_some(Split::Holdout)),
        store.samples()?,
    );
    let latest = stored
        .last()
        .filter(|_| split.is_some())
        .cloned()
        .map(Arc::new);
    let sample = session.settings.sample.clone().or(latest);
    match (&sample, split, stored.last()) {
        (None, Some(_), _) => bail!(WrongCall(
            "--dev and --holdout are parts of a sample; draw one with `trajlens sample`".into()
        )),
        (None, None, Some(sample)) => note(format_args!(
            "add `--in-sample {}` for an estimate from that sample",
            sample.name
        )),
        (Some(sample), Some(split), _) => {
            let part: HashSet<_> = sample
                .members
                .iter()
                .filter(|m| m.split == split)
                .map(|m| m.trajectory_id)
                .collect();
            session
                .selected
                .retain(|&key| part.contains(&session.library.run(key).id));
        }
        _ => {}
    }
    let gather = |session: &Session| {
        let mut card = Scorecard::gather(&session.library, &session.selected, sample.clone());
        card.measure_distances();
        card
    };
    let mut card = gather(&session);
    if card.cases.is_empty() {
        note(
            "nobody has accepted a label on these runs, so there is nothing to score against; review some first",
        );
    }
    if let [first, second] = &args.compare[..] {
        return compare(&card, first, second, session.json);
    }
    let (mut document, mut text, mut failed) =
        (serde_json::Map::new(), String::new(), card.cases.is_empty());
    if let Some(min_accuracy) = args.min_accuracy.filter(|_| !failed) {
        args.model.set_panel(&mut session.settings);
        let now = jiff::Timestamp::now();
        if session.settings.panel.is_empty() {
            note("no judge is set up, so the stored labels are checked as they are");
        } else {
            let runs = card.cases.iter().map(|case| case.run.clone());
            let mut judging = Judging::new(&session.settings, runs).map_err(super::wrong_call)?;
            judging.terms.salt = now.to_string();
            if !judge::ask(&judging, &session.settings)?
                .0
                .account
                .is_complete()
            {
                bail!("not every case was answered, so no check was recorded");
            }
            let names = judging
                .judges
                .iter()
                .map(|judge| judge.name.clone())
                .collect();
            session.library.set_ledger(store.ledger()?, names);
            card = gather(&session);
        }
        let rerun = |name: &&String| {
            session.settings.panel.is_empty() || session.settings.panel.contains_key(*name)
        };
        for rater in card
            .judges
            .iter()
            .filter(rerun)
            .map(String::as_str)
            .chain([VOTE])
        {
            let joint = accuracy_counting_silence(&card, rater);
            let passed = joint.value.is_some_and(|value| value >= min_accuracy);
            if !passed {
                note(format_args!(
                    "drift: {rater} is right on {joint}, below {}%",
                    min_accuracy * 100.0
                ));
            }
            failed |= !passed;
            let sample = sample.as_ref().map(|sample| sample.name.clone());
            store.add_check(&Check {
                at: now,
                sample,
                rater: rater.to_owned(),
                joint,
                min_accuracy,
                passed,
            })?;
        }
        let history = store.checks()?;
        let row = |c: &Check| {
            vec![
                c.at.strftime("%F %R").to_string(),
                c.rater.clone(),
                c.joint.to_string(),
                if c.passed { "ok" } else { "DRIFT" }.into(),
            ]
        };
        text = format!(
            "\n== History\n{}",
            rows::table(
                &["UTC", "RATER", "MEANING", ""],
                history[history.len().saturating_sub(24)..].iter().map(row)
            )
        );
        document.insert("history".into(), json!(history));
    }
    if session.json {
        document.extend(
            scorecard::as_json(&card, args.margin)
                .as_object()
                .into_iter()
                .flatten()
                .map(|(k, v)| (k.clone(), v.clone())),
        );
        print_json(&document)?;
    } else if !card.cases.is_empty() {
        print(scorecard::as_text(&card, args.margin) + &text)?;
    }
    Ok(session.inputs.max(Done::unless(failed)))
}

/// A judge that has stopped giving usable answers has drifted too.
fn accuracy_counting_silence(card: &Scorecard, rater: &str) -> Rate {
    let ids: HashSet<_> = card.cases.iter().map(|case| case.run.id).collect();
    let weights = card
        .sample
        .as_ref()
        .map(|sample| sample.weights(|member| ids.contains(&member.trajectory_id)));
    Rate::weighted(card.cases.iter().map(|case| {
        let right = case.answers.get(rater).map(Label::meaning)
            == case.truth(Basis::All).map(Label::meaning);
        (
            right,
            weights
                .as_ref()
                .and_then(|weights| weights.get(&case.run.id).copied())
                .unwrap_or(1.0),
        )
    }))
}

fn compare(card: &Scorecard, first: &str, second: &str, as_json: bool) -> Result<Done> {
    let known = |name: &str| {
        card.cases
            .iter()
            .any(|case| case.answers.contains_key(name))
    };
    if let Some(stranger) = [first, second].into_iter().find(|name| !known(name)) {
        bail!(WrongCall(format!(
            "{stranger} has labelled none of the reviewed runs; choose from {}",
            card.raters.join(", ")
        )));
    }
    let (joint, boundary) = (
        card.compare(first, second, Label::meaning),
        card.compare(first, second, Label::boundary),
    );
    if as_json {
        print_json(
            &json!({"first": first, "second": second, "grounds": card.grounds(), "joint": joint, "boundary_exact": boundary}),
        )?;
        return Ok(Done::All);
    }
    let mut text = format!(
        "{}\nFrom {first} to {second}, on {} runs\n",
        card.grounds(),
        joint.runs
    );
    for (aspect, comparison) in [("Meaning", joint), ("Boundary", boundary)] {
        let (fixed, broken) = (&comparison.fixed, &comparison.broken);
        text += &format!(
            "\n{aspect}: {} fixed, {} broken, McNemar's p = {:.3}\n",
            fixed.len(),
            broken.len(),
            comparison.p
        );
        text.extend(fixed.iter().map(|case| format!("  fixed   {case}\n")));
        text.extend(broken.iter().map(|case| format!("  broken  {case}\n")));
    }
    print(&*literal(&text)).map(|()| Done::All)
}
