//! Runs a trajectory's calls again in a fresh sandbox, then asks the task's evaluator.
//!
//! A [`Plan`] refuses whatever is known to be impossible before anything starts; what goes wrong
//! after that makes the verdict invalid. Everything here blocks, and replays may run side by side.

mod agent;
mod archive;
mod changes;
mod changing;
mod drift;
mod evaluator;
mod files;
mod harbor;
mod held;
mod live;
mod mapping;
mod monitor;
mod operation;
mod plan;
mod player;
mod process;
mod resize;
mod reward;
mod sandbox;
mod script;
mod shell;
mod stages;
mod task;
mod terminal;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod workbench;

pub use changes::Changes;
pub use changing::changing_calls;
pub use drift::Drift;
pub use harbor::{HarborEngine, HarborJob};
pub use held::Held;
pub use mapping::ToolMapping;
pub use monitor::{Cancel, Event, Stage};
pub use plan::{Options, Plan, Report};
pub use sandbox::{SandboxChoice, SandboxKind, probe, remove_leftovers};
pub use script::Stop;
#[cfg(all(test, target_os = "linux"))]
use task::NeedsConsent;
pub use task::Task;
pub use workbench::Workbench;
