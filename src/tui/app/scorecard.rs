//! The scorecard screen: one rater at a time, with a cursor on its confusion matrix.

use super::{App, input::moved};
use crate::{
    export::scorecard::{self as words, USUAL_MARGIN},
    label::{Meaning, Outcome},
    library::{
        RunKey,
        scorecard::{Basis, Scorecard},
    },
    stats::score::Pair,
    tui::{
        actions::Action,
        layout,
        message::Effect,
        text::{Block, Page, Pager, fit},
        theme::Role,
    },
};

const MEANINGS: [(Meaning, &str); 5] = [
    (Meaning::Checked(Outcome::ExposesError), "error"),
    (Meaning::Checked(Outcome::SupportsPass), "pass"),
    (Meaning::Checked(Outcome::NoEffectiveResult), "no result"),
    (Meaning::Unchecked, "unchecked"),
    (Meaning::NoCandidate, "none"),
];
/// The row under the matrix sorts the same runs by their boundaries.
const PLACES: [&str; 5] = ["earlier", "1 early", "exact", "1 late", "later"];

pub struct Screen {
    card: Scorecard,
    rater: usize,
    basis: Basis,
    /// Row and column.
    cell: (usize, usize),
    pub page: Page,
    pub pager: Pager,
    /// The list is showing a cell's runs; going back returns here.
    pub behind_list: bool,
}

fn is_in(pair: &Pair, (row, column): (usize, usize)) -> bool {
    match MEANINGS.get(row) {
        Some((said, _)) => {
            pair.human.meaning() == *said && pair.rater.meaning() == MEANINGS[column].0
        }
        None => pair
            .distance
            .is_some_and(|calls| calls.clamp(-2, 2) + 2 == column as i64),
    }
}

impl Screen {
    fn rebuild(&mut self) {
        let (card, name) = (&self.card, &self.card.raters[self.rater]);
        let pairs = card.pairs(name, self.basis);
        let mut blocks = vec![Block::prose(
            &card.grounds(),
            if card.sample.is_some() {
                Role::Dim
            } else {
                Role::Warning
            },
        )];
        for (index, line) in words::overview(card, self.basis).lines().enumerate() {
            let (role, mark) = if index == self.rater + 1 {
                (Role::Cursor, "▌")
            } else {
                (Role::Plain, " ")
            };
            blocks.push(
                Block::spans([(if index == 0 { Role::Dim } else { role }, line)]).with_gutter(mark),
            );
        }
        let headings = |first: &str, names: [&str; 5]| {
            Block::spans([
                (Role::Heading, fit(first, 22)),
                (Role::Dim, names.map(|name| format!("{name:>10}")).concat()),
            ])
        };
        let row = |row: usize, title: &str| {
            let cell = |column| {
                let count = pairs
                    .iter()
                    .filter(|(_, pair)| is_in(pair, (row, column)))
                    .count();
                let text = if count == 0 {
                    "·".to_owned()
                } else {
                    count.to_string()
                };
                let agrees = if row < MEANINGS.len() {
                    row == column
                } else {
                    column == 2
                };
                match count {
                    _ if self.cell == (row, column) => {
                        (Role::Cursor, format!("{:>10}", format!("[{text}]")))
                    }
                    0 => (Role::Dim, format!("{text:>9} ")),
                    _ => (
                        if agrees { Role::Pass } else { Role::Fail },
                        format!("{text:>9} "),
                    ),
                }
            };
            Block::spans(
                [(Role::Plain, fit(title, 22))]
                    .into_iter()
                    .chain((0..5).map(cell)),
            )
        };
        blocks.extend([
            Block::gap(),
            headings(
                &format!("People ↓  {name} →"),
                MEANINGS.map(|(_, short)| short),
            ),
        ]);
        blocks.extend(
            MEANINGS
                .iter()
                .enumerate()
                .map(|(index, (meaning, _))| row(index, &meaning.to_string())),
        );
        blocks.extend([
            headings("Its boundary", PLACES),
            row(MEANINGS.len(), "runs"),
            Block::gap(),
        ]);
        blocks.extend([
            Block::prose(&words::advice(card, USUAL_MARGIN), Role::Plain),
            Block::gap(),
        ]);
        blocks.push(Block::output(&words::details(
            &card.score(name, self.basis),
        )));
        self.page = blocks.into_iter().collect();
    }

    pub fn title(&self) -> String {
        format!(
            "Scorecard: against {} labels ({})",
            self.basis.name(),
            self.card.labelled(self.basis)
        )
    }

    fn picked(&self) -> (String, Vec<RunKey>) {
        let (name, (row, column)) = (&self.card.raters[self.rater], self.cell);
        let pairs = self.card.pairs(name, self.basis).into_iter();
        let keys = pairs
            .filter(|(_, pair)| is_in(pair, self.cell))
            .map(|(case, _)| case.key)
            .collect();
        match MEANINGS.get(row) {
            Some((said, _)) => (
                format!("people: {said}, {name}: {}", MEANINGS[column].0),
                keys,
            ),
            None => (format!("boundary of {name}: {}", PLACES[column]), keys),
        }
    }
}

impl App {
    pub fn shown_scorecard(&self) -> Option<&Screen> {
        self.scorecard.as_ref().filter(|screen| !screen.behind_list)
    }

    pub(super) fn ask_for_scorecard(&mut self) {
        let keys = self.library.select(&self.list.filter, self.list.order);
        let card = Scorecard::gather(&self.library, &keys, self.settings.sample.clone());
        if card.cases.is_empty() {
            return self.warn(format!(
                "The scorecard needs people's labels: open a run, and accept one with {}",
                self.key(Action::Accept)
            ));
        }
        self.effects.push(Effect::Score(Box::new(card)));
    }

    pub(super) fn show_scorecard(&mut self, card: Scorecard) {
        let (rater, basis, cell) = self
            .scorecard
            .as_ref()
            .map_or((0, Basis::All, (0, 0)), |old| {
                (old.rater, old.basis, old.cell)
            });
        let rater = moved(rater, 0, card.raters.len());
        let mut screen = Screen {
            card,
            rater,
            basis,
            cell,
            page: Page::default(),
            pager: Pager::default(),
            behind_list: false,
        };
        screen.rebuild();
        (self.scorecard, self.list.picked) = (Some(screen), None);
        self.close_review();
    }

    pub(super) fn scorecard_action(&mut self, action: Action) {
        use Action::*;
        let size = layout::inside(layout::body_and_footer(self.screen)[0]).as_size();
        let Some(screen) = &mut self.scorecard else {
            return;
        };
        let round = |index: usize, forward: bool, count: usize| {
            (index + if forward { 1 } else { count - 1 }) % count
        };
        match action {
            Down | Up => {
                screen.cell.0 = moved(
                    screen.cell.0,
                    if action == Down { 1 } else { -1 },
                    MEANINGS.len() + 1,
                )
            }
            NextPane | PreviousPane => screen.cell.1 = round(screen.cell.1, action == NextPane, 5),
            NextRun | PreviousRun => {
                screen.rater = round(screen.rater, action == NextRun, screen.card.raters.len())
            }
            SortNext | SortPrevious => {
                screen.basis = Basis::ALL[round(screen.basis as usize, action == SortNext, 3)]
            }
            ScrollDown | PageDown | Bottom => {
                screen
                    .pager
                    .scroll(&screen.page, size, size.height as isize / 2)
            }
            ScrollUp | PageUp | Top => {
                screen
                    .pager
                    .scroll(&screen.page, size, -(size.height as isize / 2))
            }
            Copy => self
                .effects
                .push(Effect::Copy(words::as_text(&screen.card, USUAL_MARGIN))),
            Back | Scores => return self.scorecard = None,
            Help | Rubric | Quit | Interrupt => return self.perform(action),
            Open => {
                let (description, keys) = screen.picked();
                if keys.is_empty() {
                    return self.warn("No run is in this cell");
                }
                (screen.behind_list, self.list.picked) =
                    (true, Some((description, keys.into_iter().collect())));
                return self.refresh_list();
            }
            _ => {}
        }
        screen.rebuild();
    }
}
