//! `trajlens sample`.

use super::{Done, Session, WrongCall, args::Paths, note, print, print_json};
use crate::{
    export::rows::{self, or_dash},
    library::Standing,
    stats::sampling::{Design, Member, Sample, Unit},
    store::Store,
    trajectory::Reward,
};
use anyhow::{Result, bail};
use std::num::NonZeroUsize;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[arg(long, default_value = "audit")]
    name: String,
    /// How many runs to draw
    #[arg(short = 'n', long, default_value = "50")]
    size: NonZeroUsize,
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Draw from each group of this kind; several kinds cross [default: a simple random sample]
    #[arg(long, value_delimiter = ',')]
    by: Vec<Stratifier>,
    /// Draw as many from each group, whatever its size
    #[arg(long, requires = "by")]
    equal: bool,
    /// The share of the sample's tasks kept back from tuning
    #[arg(long, value_name = "SHARE", default_value = "0.5", value_parser = super::share)]
    holdout_share: f64,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Stratifier {
    Model,
    Agent,
    Task,
    Reward,
    Disputed,
    /// The vote's, or else the rules'
    Outcome,
}

impl Stratifier {
    fn group(self, standing: &Standing) -> String {
        let info = &standing.run.info;
        match self {
            Stratifier::Model => or_dash(info.model.as_ref()),
            Stratifier::Agent => or_dash(info.agent.as_ref()),
            Stratifier::Task => or_dash(info.task_name.as_ref()),
            Stratifier::Reward => or_dash(
                info.reward
                    .map(Reward::passes)
                    .map(|passes| if passes { "pass" } else { "fail" }),
            ),
            Stratifier::Disputed => if standing.disputed() {
                "disputed"
            } else {
                "undisputed"
            }
            .to_owned(),
            Stratifier::Outcome => {
                let label = standing
                    .vote()
                    .map(|vote| vote.label)
                    .or_else(|| Some(standing.rules()?.label.clone()));
                or_dash(label.map(|label| label.meaning()))
            }
        }
    }
}

pub fn run(session: &Session, args: &Args) -> Result<Done> {
    session.refuse_if_blind()?;
    let unit = |standing: Standing| Unit {
        id: standing.run.id,
        case_id: standing.run.info.case_id.clone(),
        task: standing.run.task().to_owned(),
        stratum: args
            .by
            .iter()
            .map(|by| by.group(&standing))
            .collect::<Vec<_>>()
            .join(", "),
    };
    let population: Vec<Unit> = session
        .standings()
        .filter(|standing| standing.run.steps > 0)
        .map(unit)
        .collect();
    if population.is_empty() {
        bail!("there are no runs to draw from");
    }
    let design = Design {
        size: args.size.get(),
        seed: args.seed,
        equal: args.equal,
        holdout_share: args.holdout_share,
    };
    let sample = Sample::draw(&args.name, design, population).map_err(WrongCall)?;
    let mut store = Store::open(&session.settings.db)?;
    match store
        .samples()?
        .iter()
        .find(|stored| stored.name == sample.name)
    {
        None => store.add_sample(&sample)?,
        Some(stored)
            if stored
                .members
                .iter()
                .map(|m| m.trajectory_id)
                .eq(sample.members.iter().map(|m| m.trajectory_id)) => {}
        Some(_) => bail!(WrongCall(format!(
            "the sample {} is frozen, and this draw differs; give another --name",
            args.name
        ))),
    }
    if session.json {
        print_json(&sample)?;
    } else {
        // A run's stratum could give its reward or its label away to someone about to review it.
        let row = |member: &Member| {
            vec![
                member.case_id.clone(),
                format!("{:?}", member.split).to_lowercase(),
            ]
        };
        print(rows::table(
            &["RUN", "SPLIT"],
            sample.members.iter().map(row),
        ))?;
    }
    let (drawn, population, name) = (sample.members.len(), sample.population, &sample.name);
    note(format_args!(
        "{drawn} of {population} runs are frozen as {name}; add `--in-sample {name}` to review them blind, and to calibrate"
    ));
    Ok(session.inputs)
}
