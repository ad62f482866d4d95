//! The signals that end or stop the program, caught so that it can clean up first.

use std::io;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Signals([Signal; 4]);

impl Signals {
    /// Must be called inside a tokio runtime.
    pub fn new() -> io::Result<Self> {
        Ok(Signals([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::quit())?,
        ]))
    }

    pub async fn termination(&mut self) {
        let [interrupt, terminate, hangup, quit] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = quit.recv() => {}
        }
    }
}

/// Runs `work` with another handler for a signal, and then puts the old one back.
fn with_handler<T>(
    signal: libc::c_int,
    handler: libc::sighandler_t,
    work: impl FnOnce() -> T,
) -> T {
    // SAFETY: all zeros is a valid `sigaction`, both pointers are to live values, and the handler is
    // the default one or does nothing.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = handler;
        libc::sigaction(signal, &new, &mut old);
        let result = work();
        libc::sigaction(signal, &old, std::ptr::null_mut());
        result
    }
}

/// Stops the job as Ctrl-Z would, and returns once it is continued.
pub fn suspend() -> io::Result<()> {
    Ok(with_handler(libc::SIGTSTP, libc::SIG_DFL, || {
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)
    })?)
}

/// While a child has the terminal, Ctrl-C is the child's alone, and Ctrl-Z stops us with it.
pub fn leaving_keys_to_child<T>(work: impl FnOnce() -> T) -> T {
    // Unlike ignoring a signal, this is not inherited.
    extern "C" fn nothing(_: libc::c_int) {}
    let nothing = nothing as extern "C" fn(libc::c_int) as libc::sighandler_t;
    with_handler(libc::SIGINT, nothing, || {
        with_handler(libc::SIGQUIT, nothing, || {
            with_handler(libc::SIGTSTP, libc::SIG_DFL, work)
        })
    })
}
