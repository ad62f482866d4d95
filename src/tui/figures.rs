//! What a page of figures is about, and how it is being looked at.

use crate::{
    export::{
        json,
        report::{self, View},
        scorecard,
        sheet::{Format, Sheet},
        verification,
    },
    library::{
        report::{Grouping, Study},
        scorecard::{Basis, Scorecard},
        verification::Field,
    },
    stats::{diagnostics::Pooling, grade::Recipe},
    store::Store,
    tui::actions::Action,
};
use anyhow::{Context, Result, bail};
use std::{path::Path, sync::Arc};

const EXPORTED_WIDTH: usize = 120;

#[derive(Debug, Clone)]
pub enum Figures {
    Scorecard {
        card: Arc<Scorecard>,
        rater: usize,
        basis: Basis,
    },
    Report(Arc<Study>, View),
    /// The recipe is the newest stored one, once the readings have been fetched.
    Verifier(Arc<Field>, Option<Recipe>),
}

/// The neighbour in a ring.
pub fn turned(index: usize, forward: bool, count: usize) -> usize {
    (index + if forward { 1 } else { count - 1 }) % count
}

impl Figures {
    /// The action that opens them also closes them.
    pub fn opener(&self) -> Action {
        match self {
            Figures::Scorecard { .. } => Action::Scores,
            Figures::Report(..) => Action::Report,
            Figures::Verifier(..) => Action::Verifier,
        }
    }

    /// The keys that change the view, for the footer.
    pub fn hints(&self) -> &'static [(&'static [Action], &'static str)] {
        match self {
            Figures::Scorecard { .. } => &[
                (&[Action::NextRun], "rater"),
                (&[Action::SortNext], "blind or assisted"),
            ],
            Figures::Verifier(..) => &[],
            Figures::Report(..) => &[
                (&[Action::SortNext], "group by"),
                (&[Action::SortReverse], "pool or average"),
            ],
        }
    }

    /// `None` if the action does not change this view.
    pub fn after(&self, action: Action) -> Option<Figures> {
        use Action::*;
        let mut next = self.clone();
        match (&mut next, action) {
            (Figures::Scorecard { card, rater, .. }, NextRun | PreviousRun) => {
                *rater = turned(*rater, action == NextRun, card.raters.len())
            }
            (Figures::Scorecard { basis, .. }, SortNext | SortPrevious) => {
                *basis = Basis::ALL[turned(*basis as usize, action == SortNext, Basis::ALL.len())]
            }
            (Figures::Report(_, view), SortNext | SortPrevious) => {
                view.by =
                    Grouping::ALL[turned(view.by as usize, action == SortNext, Grouping::ALL.len())]
            }
            (Figures::Report(_, view), SortReverse) => {
                view.pooling = if view.pooling == Pooling::Pooled {
                    Pooling::Averaged
                } else {
                    Pooling::Pooled
                }
            }
            _ => return None,
        }
        Some(next)
    }

    /// Fresh figures, looked at as the earlier ones were.
    pub fn viewed_like(self, earlier: Option<&Figures>) -> Figures {
        match (self, earlier) {
            (Figures::Scorecard { card, .. }, Some(&Figures::Scorecard { rater, basis, .. })) => {
                Figures::Scorecard {
                    rater: rater.min(card.raters.len() - 1),
                    card,
                    basis,
                }
            }
            (Figures::Report(study, _), Some(&Figures::Report(_, view))) => {
                Figures::Report(study, view)
            }
            (fresh, _) => fresh,
        }
    }

    /// Slow: it may read runs, and it resamples.
    pub fn sheet(&mut self, db: &Path) -> Result<Sheet> {
        Ok(match self {
            Figures::Scorecard { card, rater, basis } => {
                Arc::make_mut(card).measure_distances();
                scorecard::sheet(card, &card.raters[*rater], *basis)
            }
            Figures::Report(study, view) => report::sheet(study, *view),
            Figures::Verifier(field, recipe) => {
                let store = Store::open(db)?;
                let recipe = recipe.insert(store.recipes()?.pop().context("No scores are stored")?);
                Arc::make_mut(field).read(&store, recipe)?;
                verification::sheet(field, recipe)
            }
        })
    }

    pub fn render(&mut self, db: &Path, format: Format) -> Result<Vec<u8>> {
        Ok(match (&*self, format) {
            (Figures::Report(study, view), _) => {
                report::render(study, *view, format, EXPORTED_WIDTH)?
            }
            (Figures::Verifier(field, Some(recipe)), _) => {
                verification::render(field, recipe, format, EXPORTED_WIDTH)?
            }
            (Figures::Scorecard { card, .. }, Format::Json) => {
                json::to_line(&scorecard::as_json(card, scorecard::USUAL_MARGIN))?
            }
            (_, Format::Csv) => {
                bail!("This page has no CSV form; end the name in .html, .md, .json or .txt")
            }
            (_, format) => self.sheet(db)?.render(format, EXPORTED_WIDTH),
        })
    }
}
