//! What reaches the interface, and what it asks for in return.

use super::{
    actions::Action,
    figures::Figures,
    text::Block,
    transcript::{Hit, Transcript},
};
use crate::{
    export::sheet::Sheet,
    label::Line,
    library::{
        Run, RunKey,
        batch::Progress,
        filter::Saved,
        import::Imported,
        index::Update,
        judging::Judging,
        replaying::bulk::{Bulk, Job},
        scoring::Scoring,
        search::{self, Query},
        teaching::{self, Teaching},
    },
    replay::{self, Changes, Held, Report, SandboxKind, Stop},
    stats::{
        grade::{Reading, Recipe},
        sampling::Sample,
    },
    store::{Dossier, Entry, Ledger, Replayed, Retag},
    trajectory::{Address, Evaluation, Trajectory, TrajectoryId},
};

use std::{path::PathBuf, sync::Arc};

/// Tells the answer to the latest request from answers to earlier ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Ticket(pub u64);

#[derive(Debug)]
pub enum Message {
    Input(crossterm::event::Event),
    Found(Vec<Update>),
    Settled(Result<Box<Settled>, String>),
    Opened(Ticket, Result<Box<Opened>, String>),
    Reloaded(RunKey, Box<Opened>),
    /// The change is on disk, and this is the run's dossier after it.
    Stored(RunKey, Change, Box<Dossier>),
    Hits(Ticket, Vec<Hit>),
    /// Hits by position among the runs searched, and how many of those are done.
    RunsFound(Ticket, Vec<(usize, search::Hit)>, usize),
    Replay(Ticket, ReplayNews),
    Batch(BatchNews),
    Figures(Ticket, Figures, Sheet),
    FilterSaved(String, Saved),
    /// The work that an action would start, with its terms.
    Estimated(Action, Work, String),
    /// With the model's reasoning.
    Grades(RunKey, Recipe, Vec<(Reading, String)>),
    Highlighted,
    Noted(RunKey, String),
    Done(String),
    Failed(String),
}

/// The scan is over and the label files are in.
#[derive(Debug)]
pub struct Settled {
    pub ledger: Ledger,
    pub imported: Imported,
    pub problems: Vec<String>,
    /// The latest first.
    pub visits: Vec<TrajectoryId>,
    pub samples: Vec<Arc<Sample>>,
    pub filters: Saved,
}

#[derive(Debug)]
pub struct Opened {
    pub run: Arc<Run>,
    pub transcript: Arc<Transcript>,
    pub dossier: Dossier,
    pub evaluation: Option<Evaluation>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Append(Entry),
    Undo,
    Retag(Retag),
    /// Nothing is written; the dossier is only read again.
    Refresh,
}

#[derive(Debug)]
pub enum ReplayNews {
    Planned {
        sandbox: SandboxKind,
        calls: usize,
        notices: Vec<String>,
    },
    Event(replay::Event),
    /// With the run's verdicts as now stored.
    Finished(Box<Report>, Box<Dossier>),
    Held(Held),
    /// With the call at which they are divided.
    Changes(Changes, Option<Address>),
    /// Read back from the store.
    Recalled(Box<Report>),
    Refused(String),
    Cancelled,
}

#[derive(Debug)]
pub enum Effect {
    Scan,
    /// Opens the run that is already on screen again, because it has grown.
    Reload(RunKey, Arc<Run>),
    Open(Ticket, Arc<Run>),
    /// Performed before the next key is read or the next frame is drawn.
    Store(RunKey, Arc<Run>, Change),
    Highlight(Vec<Arc<Block>>),
    Search(Ticket, Arc<Transcript>, Query),
    /// Ends any earlier search of this kind.
    SearchRuns(Ticket, Option<(Query, Vec<Arc<Run>>)>),
    Replay(Ticket, Arc<Run>, Arc<Trajectory>, (Stop, Purpose)),
    /// Performed before the next frame; the interface waits until it is over.
    Lend(Borrower),
    Release(Held),
    LayOut(Ticket, Figures),
    ExportFigures(PathBuf, Figures),
    /// A name and a query. An empty query forgets the name.
    SaveFilter(String, String),
    Estimate(Action, Vec<Arc<Run>>),
    EstimateTeaching(Vec<teaching::Job>),
    FetchGrades(RunKey, TrajectoryId),
    Batch(Ticket, Work),
    Recall(Ticket, Replayed),
    Cancel(Ticket),
    Export {
        path: PathBuf,
        lines: Vec<Line>,
        caveat: Option<String>,
    },
    Copy(String),
}

/// Who gets the terminal for a while.
#[derive(Debug)]
pub enum Borrower {
    Shell(Held),
    Pager(String),
    /// With the note as it is now.
    Editor(RunKey, String),
    /// The user's own shell, until they bring trajlens back.
    Suspension,
}

/// What a replay is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Verdict,
    Shell,
    Changes(Option<Address>),
    /// The pane only watches: a batch does the work.
    Teacher,
}

#[derive(Debug)]
pub enum Work {
    Replays(Vec<Job>, Bulk),
    Judging(Box<Judging>),
    Scoring(Box<Scoring>),
    Teaching(Box<Teaching>),
}

#[derive(Debug)]
pub enum BatchNews {
    Notice(String),
    /// With what the store now holds on the run just done.
    Step(Progress, Option<(TrajectoryId, Box<Dossier>)>),
    /// A summary, which is an error if some of the work could not be done.
    Ended(Result<String, String>),
}

impl Work {
    pub fn size(&self) -> usize {
        match self {
            Work::Replays(jobs, _) => jobs.len(),
            Work::Judging(judging) => judging.size(),
            Work::Teaching(teaching) => teaching.jobs.len(),
            Work::Scoring(scoring) => scoring.jobs.len(),
        }
    }

    pub fn doing(&self) -> &'static str {
        match self {
            Work::Replays(..) => "replaying",
            Work::Judging(_) => "judging",
            Work::Scoring(_) => "scoring",
            Work::Teaching(_) => "continuing",
        }
    }
}
