//! Pseudo-terminals of the size that Terminus-2 uses.

use anyhow::Result;
use rustix::{
    fs::{Mode, OFlags, open},
    pty::{grantpt, ptsname, unlockpt},
    termios::{OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize},
};
use std::{fs::File, os::fd::OwnedFd};

pub const SIZE: Winsize = Winsize {
    ws_row: 40,
    ws_col: 160,
    ws_xpixel: 0,
    ws_ypixel: 0,
};

const FLAGS: OFlags = OFlags::RDWR.union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

pub struct Pty {
    pub ours: File,
    pub theirs: OwnedFd,
}

impl Pty {
    /// For a client that passes bytes on to the real terminal elsewhere, so it alters none.
    pub fn relay() -> Result<Self> {
        let ours = open("/dev/ptmx", FLAGS, Mode::empty())?;
        grantpt(&ours)?;
        unlockpt(&ours)?;
        let theirs = open(ptsname(&ours, Vec::new())?, FLAGS, Mode::empty())?;
        let mut settings = tcgetattr(&theirs)?;
        settings.make_raw();
        tcsetattr(&theirs, OptionalActions::Now, &settings)?;
        Self::sized(ours, theirs)
    }

    /// A terminal that belongs to a sandbox's own `/dev/pts`.
    #[cfg(target_os = "linux")]
    pub fn in_devpts(devpts: std::os::fd::BorrowedFd) -> Result<Self> {
        use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer};
        let ours = rustix::fs::openat(devpts, "ptmx", FLAGS, Mode::empty())?;
        unlockpt(&ours)?;
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let theirs = ioctl_tiocgptpeer(&ours, flags)?;
        Self::sized(ours, theirs)
    }

    fn sized(ours: OwnedFd, theirs: OwnedFd) -> Result<Self> {
        tcsetwinsize(&theirs, SIZE)?;
        let ours = ours.into();
        Ok(Self { ours, theirs })
    }
}
