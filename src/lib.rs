//! Review, label and replay what AI agents did in a terminal.
//!
//! The product is the `trajlens` program; its commands and their JSON are the interface for other
//! programs. The modules are private so that they stay free to change.

mod cli;
mod config;
mod distill;
mod export;
mod folders;
mod formats;
mod judge;
mod label;
mod library;
mod llm;
mod replay;
mod signals;
mod stats;
mod store;
#[cfg(test)]
mod testing;
mod trajectory;
mod tui;

/// Runs the program with this process's arguments.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
