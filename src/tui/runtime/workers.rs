//! Performs effects: writes to the store at once, and everything slow on tokio's blocking threads.

use super::clipboard::Clipboard;
use crate::{
    export::{
        atomic,
        labels::{self, Format},
        sheet,
    },
    label::Line,
    library::batch::Progress,
    library::{
        self, Run, RunKey, Settings,
        index::{self, Index, Update, Watch},
        replaying,
    },
    replay::Cancel,
    store::Store,
    tui::{
        message::{BatchNews, Borrower, Change, Effect, Message, Opened, Settled, Ticket, Work},
        text::Block,
        transcript::Transcript,
    },
};
use anyhow::{Context as _, Result, ensure};
use std::{
    collections::HashMap,
    ops::ControlFlow,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};
use tokio::{sync::mpsc, task::JoinSet};

const QUEUED_MESSAGES: usize = 256;
/// Enough to tear sandboxes down. Only a teacher that is waiting for its model takes longer.
const PATIENCE_AT_EXIT: std::time::Duration = std::time::Duration::from_secs(30);

pub struct Workers {
    context: Context,
    store: Store,
    messages: mpsc::Receiver<Message>,
    jobs: JoinSet<()>,
    /// Replays and exports, which must end in order before the program does.
    awaited: JoinSet<()>,
    cancels: HashMap<Ticket, Cancel>,
    highlighting: Latest,
    searching: Latest,
    watching: Option<index::Guard>,
    clipboard: Clipboard,
    /// Waiting for the event loop to hand it the terminal.
    pub borrower: Option<Borrower>,
}

#[derive(Clone)]
pub(super) struct Context {
    pub settings: Arc<Settings>,
    sender: mpsc::Sender<Message>,
}

/// Lets a request find out that a later one has superseded it.
#[derive(Default)]
struct Latest(Arc<AtomicU64>);

impl Latest {
    fn claim(&self) -> impl Fn() -> bool + use<> {
        let requests = self.0.clone();
        let mine = requests.fetch_add(1, Ordering::Relaxed) + 1;
        move || requests.load(Ordering::Relaxed) == mine
    }
}

pub(super) fn described<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}

impl Workers {
    pub fn new(settings: Settings) -> Result<Self> {
        let (sender, messages) = mpsc::channel(QUEUED_MESSAGES);
        Ok(Workers {
            store: Store::open(&settings.db)?,
            context: Context {
                settings: Arc::new(settings),
                sender,
            },
            messages,
            jobs: JoinSet::new(),
            awaited: JoinSet::new(),
            cancels: HashMap::new(),
            highlighting: Latest::default(),
            searching: Latest::default(),
            watching: None,
            clipboard: Clipboard::default(),
            borrower: None,
        })
    }

    /// Returns the answer to an effect that is performed at once.
    pub fn perform(&mut self, effect: Effect) -> Option<Message> {
        let context = self.context.clone();
        match effect {
            Effect::Store(key, run, change) => {
                return Some(
                    described(self.store(key, &run, change)).unwrap_or_else(Message::Failed),
                );
            }
            Effect::Copy(text) => {
                return Some(
                    described(self.clipboard.copy(&text))
                        .map_or_else(Message::Failed, Message::Done),
                );
            }
            Effect::Cancel(ticket) => {
                self.cancels.remove(&ticket)?.cancel();
                return None;
            }
            Effect::Scan => {
                let (watch, guard) = Watch::new();
                self.watching = Some(guard);
                self.jobs.spawn_blocking(move || context.scan(watch))
            }
            Effect::Reload(key, run) => self.jobs.spawn_blocking(move || {
                // A file that cannot be read just now will change again, and so be tried again.
                if let Ok((_, opened)) = context.load(&run) {
                    context.send(Message::Reloaded(key, Box::new(opened)));
                }
            }),
            Effect::SearchRuns(ticket, search) => {
                let wanted = self.searching.claim();
                let (query, runs) = search?;
                self.jobs.spawn_blocking(move || {
                    query.search(&runs, |hits, searched| {
                        context.send(Message::RunsFound(ticket, hits, searched));
                        if wanted() {
                            ControlFlow::Continue(())
                        } else {
                            ControlFlow::Break(())
                        }
                    });
                })
            }
            Effect::Open(ticket, run) => {
                self.jobs.spawn_blocking(move || context.open(ticket, &run))
            }
            Effect::Highlight(blocks) => {
                let wanted = self.highlighting.claim();
                self.jobs
                    .spawn_blocking(move || context.highlight(&blocks, wanted))
            }
            Effect::Search(ticket, transcript, query) => (self.jobs).spawn_blocking(move || {
                context.send(Message::Hits(ticket, transcript.search(&query)))
            }),
            Effect::Recall(ticket, replayed) => self
                .jobs
                .spawn_blocking(move || context.recall(ticket, &replayed)),
            Effect::Replay(ticket, run, trajectory, stop) => {
                let cancel = self.cancels.entry(ticket).or_default().clone();
                (self.awaited).spawn_blocking(move || {
                    context.replay(ticket, &run, &trajectory, stop, &cancel)
                })
            }
            Effect::Lend(borrower) => {
                self.borrower = Some(borrower);
                return None;
            }
            Effect::LayOut(ticket, mut figures) => self.jobs.spawn_blocking(move || {
                let sheet = described(figures.sheet(&context.settings.db));
                context.send(sheet.map_or_else(Message::Failed, |sheet| {
                    Message::Figures(ticket, figures, sheet)
                }));
            }),
            Effect::ExportFigures(path, mut figures) => self.awaited.spawn_blocking(move || {
                let written = figures
                    .render(&context.settings.db, sheet::Format::for_file(&path))
                    .and_then(|page| atomic::write(&path, &page));
                context.send(described(written).map_or_else(Message::Failed, |()| {
                    Message::Done(format!("Wrote {}", path.display()))
                }));
            }),
            Effect::SaveFilter(name, query) => {
                let saved = self
                    .store
                    .save_filter(&name, &query)
                    .and_then(|()| self.store.filters());
                return Some(described(saved).map_or_else(Message::Failed, |filters| {
                    Message::FilterSaved(name, filters)
                }));
            }
            Effect::Estimate(action, runs) => self
                .jobs
                .spawn_blocking(move || context.estimate(action, runs)),
            Effect::EstimateTeaching(jobs) => self
                .jobs
                .spawn_blocking(move || context.estimate_teaching(jobs)),
            Effect::FetchGrades(key, id) => self
                .jobs
                .spawn_blocking(move || context.fetch_grades(key, id)),
            Effect::Release(held) => self.awaited.spawn_blocking(move || drop(held)),
            Effect::Batch(ticket, work) => {
                let cancel = self.cancels.entry(ticket).or_default().clone();
                // Quitting waits for sandboxes to be torn down, but not for a model to reply.
                let set = if matches!(work, Work::Judging(_) | Work::Scoring(_)) {
                    &mut self.jobs
                } else {
                    &mut self.awaited
                };
                set.spawn_blocking(move || context.batch(ticket, &work, &cancel))
            }
            Effect::Export {
                path,
                lines,
                caveat,
            } => self
                .awaited
                .spawn_blocking(move || context.export(&path, &lines, caveat)),
        };
        None
    }

    fn store(&mut self, key: RunKey, run: &Run, change: Change) -> Result<Message> {
        let reviewer = &self.context.settings.reviewer;
        match &change {
            Change::Append(entry) => self
                .store
                .append(&run.subject(), reviewer, entry)
                .context("Not saved")?,
            Change::Undo => ensure!(
                self.store.undo(run.id, reviewer).context("Not undone")?,
                "Nothing to undo"
            ),
            Change::Retag(change) => self.store.retag(&[run.id], change).context("Not saved")?,
            Change::Refresh => {}
        }
        Ok(Message::Stored(
            key,
            change,
            Box::new(self.store.dossier(run.id)?),
        ))
    }

    /// Fails if a worker panicked, since the terminal has then been given back.
    pub async fn next(&mut self) -> Result<Message> {
        loop {
            tokio::select! {
                Some(message) = self.messages.recv() => return Ok(message),
                Some(ended) = self.jobs.join_next() => ended?,
                Some(ended) = self.awaited.join_next() => ended?,
            }
        }
    }

    pub fn ready(&mut self) -> Option<Message> {
        self.messages.try_recv().ok()
    }

    /// The next message, or `None` once no work is left.
    #[cfg(test)]
    pub async fn next_until_idle(&mut self) -> Option<Message> {
        while !(self.jobs.is_empty() && self.awaited.is_empty()) {
            tokio::select! {
                message = self.messages.recv() => return message,
                Some(ended) = self.jobs.join_next() => ended.unwrap(),
                Some(ended) = self.awaited.join_next() => ended.unwrap(),
            }
        }
        self.ready()
    }

    pub async fn shut_down(mut self) {
        self.messages.close();
        self.cancels.values().for_each(Cancel::cancel);
        _ = tokio::time::timeout(PATIENCE_AT_EXIT, async {
            while self.awaited.join_next().await.is_some() {}
        })
        .await;
    }
}

impl Context {
    pub(super) fn send(&self, message: Message) {
        // This fails only when the interface has closed, and then nobody needs the answer.
        _ = self.sender.blocking_send(message);
    }

    fn scan(self, watch: Watch) {
        let mut index = Index::new(&self.settings);
        index.scan(&mut |updates| self.found(updates));
        self.settle(&index);
        std::thread::spawn(move || {
            watch.follow(index, &mut |updates| self.found(updates), |index| {
                self.settle(index)
            })
        });
    }

    pub(super) fn found(&self, updates: Vec<Update>) {
        if !updates.is_empty() {
            self.send(Message::Found(updates));
        }
    }

    fn settle(&self, index: &Index) {
        let settle = || {
            let mut store = Store::open(&self.settings.db)?;
            let (ledger, imported) = library::settle(&self.settings, &mut store, index)?;
            let visits = store.visits(&self.settings.reviewer)?;
            Ok(Box::new(Settled {
                ledger,
                imported,
                problems: store
                    .read_only()
                    .into_iter()
                    .chain(index.problems.iter().cloned())
                    .collect(),
                visits,
                samples: store.samples()?.into_iter().map(Arc::new).collect(),
                filters: store.filters()?,
            }))
        };
        self.send(Message::Settled(described(settle())));
    }

    fn load(&self, run: &Run) -> Result<(Store, Opened)> {
        let (run, mut trajectory) = run.reload()?;
        if trajectory.instruction.is_none() {
            let task = replaying::find_task(&run, &self.settings).ok();
            trajectory.instruction = task.map(|task| task.instruction().to_owned());
        }
        let store = Store::open(&self.settings.db)?;
        let opened = Opened {
            transcript: Arc::new(Transcript::new(Arc::new(trajectory))),
            dossier: replaying::current_dossier(&run, &store, &self.settings)?,
            evaluation: run.source.evaluation(),
            run: Arc::new(run),
        };
        Ok((store, opened))
    }

    fn open(&self, ticket: Ticket, run: &Run) {
        let asked_at = jiff::Timestamp::now();
        match described(self.load(run)) {
            Ok((mut store, opened)) => {
                let id = opened.run.id;
                self.send(Message::Opened(ticket, Ok(Box::new(opened))));
                // Reading must work with a store that cannot be written, so this may fail quietly.
                _ = store.record_visit(&self.settings.reviewer, id, asked_at, !self.settings.blind);
            }
            Err(error) => self.send(Message::Opened(ticket, Err(error))),
        }
    }

    /// The blocks come nearest first, so only the first few can be on screen.
    fn highlight(&self, blocks: &[Arc<Block>], wanted: impl Fn() -> bool) {
        for (index, block) in blocks.iter().enumerate().take_while(|_| wanted()) {
            block.highlight();
            if index < 2 {
                self.send(Message::Highlighted);
            }
        }
    }

    fn batch(&self, ticket: Ticket, work: &Work, cancel: &Cancel) {
        let summary = match work {
            Work::Replays(jobs, bulk) => self.replay_in_bulk(jobs, bulk, cancel),
            Work::Judging(judging) => self.judge(judging, cancel),
            Work::Teaching(teaching) => self.teach(ticket, teaching, cancel),
            Work::Scoring(scoring) => self.score(scoring, cancel),
        };
        self.send(Message::Batch(BatchNews::Ended(described(summary))));
    }

    pub(super) fn batch_step(&self, run: &Run, progress: Progress) {
        let dossier = Store::open(&self.settings.db)
            .and_then(|store| replaying::current_dossier(run, &store, &self.settings));
        self.send(Message::Batch(BatchNews::Step(
            progress,
            dossier.ok().map(|dossier| (run.id, Box::new(dossier))),
        )));
    }

    fn export(&self, path: &Path, lines: &[Line], caveat: Option<String>) {
        let export = || {
            atomic::write(path, &labels::render(lines, Format::for_file(path))?)?;
            let caveat = caveat
                .map(|caveat| format!("; {caveat}"))
                .unwrap_or_default();
            let plural = if lines.len() == 1 { "" } else { "s" };
            Ok(format!(
                "Exported {} label{plural} to {}{caveat}",
                lines.len(),
                path.display()
            ))
        };
        self.send(described(export()).map_or_else(Message::Failed, Message::Done));
    }
}
