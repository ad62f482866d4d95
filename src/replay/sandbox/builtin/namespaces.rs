//! Creates the sandbox's namespaces, and moves commands into them.
//!
//! Most of this runs between fork and exec in a copy of a threaded process. It must not allocate,
//! lock or panic, so it only makes system calls on data prepared beforehand.

use super::root;
use crate::replay::process::Process;
use anyhow::{Context, Result, anyhow};
use rustix::{
    fs::{FileType, Mode, OFlags, fstat, open},
    process::{
        DumpableBehavior, Pid, PidfdFlags, Resource, Rlimit, chdir, getegid, geteuid, getrlimit,
        ioctl_tiocsctty, pidfd_open, set_dumpable_behavior, setrlimit, setsid, umask,
    },
};
use std::{
    ffi::{CStr, c_int, c_ulong},
    io::{self, Read},
    mem,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::{Command, Stdio},
    ptr,
    sync::Arc,
};

const NAMESPACES: c_int = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS;

/// Who the sandbox is on the host when we are root, whose files it must not own.
const NOBODY: u32 = 65534;

/// CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE and NET_RAW: enough
/// to feel like root in a container, but not to change a mount or look into the first process.
const KEPT_CAPABILITIES: [c_ulong; 9] = [0, 1, 3, 4, 5, 6, 7, 10, 13];

const LIMITS: [(Resource, u64); 3] = [
    (Resource::Nproc, 512),
    (Resource::Data, 4 << 30),
    (Resource::Core, 0),
];

const HOW_TO_MEND: &str = "It needs Linux 5.14 or later, with user namespaces allowed. \
    On Ubuntu, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
    elsewhere, check the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone. \
    Or use --sandbox docker";

pub struct Namespaces {
    /// Stands for the first process inside, a `cat` that reads a pipe from us. When it ends,
    /// because we stop it or because we are gone, the kernel kills all the others.
    _keeper: Process,
    init: Arc<OwnedFd>,
    devpts: OwnedFd,
}

impl Namespaces {
    pub fn create() -> Result<Self> {
        let steps = root::steps()?;
        let (uid, gid) = match geteuid().as_raw() {
            0 => (NOBODY, NOBODY),
            uid => (uid, getegid().as_raw()),
        };
        let maps = (format!("0 {uid} 1"), format!("0 {gid} 1"));
        let (mut report, report_writer) = io::pipe()?;
        let mut command = Command::new("cat");
        command.env_clear().env("PATH", "/usr/bin:/bin");
        command.stdin(Stdio::piped()).stdout(Stdio::null());
        command.stderr(report_writer);
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(move || become_init(&maps.0, &maps.1, &steps)) };

        let keeper = Process::spawn(command).map_err(|error| {
            let mut bytes = Vec::new();
            let _ = report.read_to_end(&mut bytes);
            let step = String::from_utf8_lossy(bytes.get(size_of::<i32>()..).unwrap_or_default());
            anyhow!("the built-in sandbox does not work here ({step}: {error}). {HOW_TO_MEND}")
        })?;
        let mut pid = [0; size_of::<i32>()];
        report.read_exact(&mut pid)?;
        let pid = i32::from_ne_bytes(pid);
        let init = Pid::from_raw(pid).context("the sandbox has no first process")?;
        // Opened now, while nothing inside can have changed where the path leads.
        let devpts = format!("/proc/{pid}/root/dev/pts");
        Ok(Self {
            init: Arc::new(pidfd_open(init, PidfdFlags::empty())?),
            devpts: open(devpts, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
            _keeper: keeper,
        })
    }

    pub fn devpts(&self) -> BorrowedFd<'_> {
        self.devpts.as_fd()
    }

    /// Makes `command` run inside, or not at all.
    pub fn confine(&self, command: &mut Command, workdir: &str, on_terminal: bool) {
        let init = Arc::clone(&self.init);
        let workdir = [workdir.as_bytes(), b"\0"].concat();
        let enter = move || {
            leave_host_identity()?;
            // SAFETY: takes no pointers.
            checked(unsafe { libc::setns(init.as_raw_fd(), NAMESPACES) })?;
            fork_and_stand_by(|_| {})?;
            setsid()?;
            if on_terminal {
                ioctl_tiocsctty(standard_stream(0))?;
            }
            chdir(CStr::from_bytes_with_nul(&workdir).or(Err(rustix::io::Errno::INVAL))?)?;
            restrict()
        };
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(enter) };
    }
}

/// Standard error gets the first process's id, or zero, and then the name of any step that failed.
fn become_init(uid_map: &str, gid_map: &str, steps: &[root::Step]) -> io::Result<()> {
    let report = |bytes: &[u8]| _ = rustix::io::write(standard_stream(2), bytes);
    let unshared = leave_host_identity().and_then(|()| unshare(uid_map, gid_map));
    unshared.inspect_err(|_| report(b"\0\0\0\0creating namespaces"))?;

    // The child waits for this pipe to close, so that its id is reported before any failure.
    let mut ends = [0; 2];
    // SAFETY: `pipe2` fills the array, and each end is then used once.
    unsafe {
        checked(libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC))?;
        fork_and_stand_by(|pid| report(&pid.to_ne_bytes()))?;
        libc::close(ends[1]);
        rustix::io::read(OwnedFd::from_raw_fd(ends[0]), &mut [0])?;
    }

    root::begin().inspect_err(|_| report(b"mounting its root"))?;
    for step in steps {
        step.apply().inspect_err(|_| report(step.path.to_bytes()))?;
    }
    root::finish().inspect_err(|_| report(b"entering its root"))?;
    rustix::system::sethostname(b"sandbox").inspect_err(|_| report(b"naming it"))?;
    raise_loopback().inspect_err(|_| report(b"starting its loopback"))?;
    // SAFETY: takes no pointers. Ignoring the signal has the kernel reap orphans for `cat`.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    Ok(())
}

/// Gives up our terminal, keyring and open files, and root if we have it.
fn leave_host_identity() -> io::Result<()> {
    setsid()?;
    umask(Mode::from_raw_mode(0o022));
    // SAFETY: the only pointers are null, which both calls allow.
    unsafe {
        let on_exec = libc::CLOSE_RANGE_CLOEXEC;
        checked(libc::syscall(libc::SYS_close_range, 3, u32::MAX, on_exec))?;
        // This fails only where there are no keyrings to inherit, or no quota for another.
        let join = libc::KEYCTL_JOIN_SESSION_KEYRING;
        libc::syscall(libc::SYS_keyctl, join, ptr::null::<u8>());
        if geteuid().is_root() {
            for fd in 0..3 {
                // Otherwise `/dev/stdout` could not be opened.
                if FileType::from_raw_mode(fstat(standard_stream(fd))?.st_mode) == FileType::Fifo {
                    checked(libc::fchown(fd, NOBODY, NOBODY))?;
                }
            }
            checked(libc::setgroups(0, ptr::null()))?;
            checked(libc::setresgid(NOBODY, NOBODY, NOBODY))?;
            checked(libc::setresuid(NOBODY, NOBODY, NOBODY))?;
        }
    }
    Ok(())
}

fn unshare(uid_map: &str, gid_map: &str) -> io::Result<()> {
    // SAFETY: takes no pointers.
    checked(unsafe { libc::unshare(NAMESPACES) })?;
    // Giving up root also took away our right to write these files.
    set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    for (path, text) in [
        (c"/proc/self/setgroups", "deny"),
        (c"/proc/self/uid_map", uid_map),
        (c"/proc/self/gid_map", gid_map),
    ] {
        rustix::io::write(open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    }
    Ok(())
}

/// Returns only in a new child, since a PID namespace applies to children alone. The parent stays
/// outside as its stand-in: it exits as the child does, and kills the child when asked to stop.
fn fork_and_stand_by(on_child: impl Fn(i32)) -> io::Result<()> {
    // Until exec the child holds a copy of our memory, which nothing inside may read.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // SAFETY: this process has one thread, and every pointer is to a live local or is null.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &signals, ptr::null_mut());
        // A signal that we ignore would stay ignored inside, where `C-c` has to work.
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        let child = libc::fork();
        checked(child)?;
        if child == 0 {
            libc::sigemptyset(&mut signals);
            return checked(libc::sigprocmask(
                libc::SIG_SETMASK,
                &signals,
                ptr::null_mut(),
            ));
        }
        on_child(child);
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        let mut status = 0;
        while libc::waitpid(child, &mut status, libc::WNOHANG) == 0 {
            if libc::sigwaitinfo(&signals, ptr::null_mut()) == libc::SIGTERM {
                libc::kill(child, libc::SIGKILL);
            }
        }
        if libc::WIFEXITED(status) {
            libc::_exit(libc::WEXITSTATUS(status))
        }
        libc::_exit(128 + libc::WTERMSIG(status))
    }
}

fn restrict() -> io::Result<()> {
    for (resource, limit) in LIMITS {
        let limit = Some(limit.min(getrlimit(resource).maximum.unwrap_or(limit)));
        setrlimit(
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        )?;
    }
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    for capability in (0..64).filter(|capability| !KEPT_CAPABILITIES.contains(capability)) {
        // SAFETY: takes no pointers.
        match checked(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability) }) {
            Err(unknown) if unknown.raw_os_error() == Some(libc::EINVAL) => break,
            other => other?,
        }
    }
    // SAFETY: takes no pointers.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) })
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: all zeros is a valid request, and it outlives the call. Exec closes the socket.
    unsafe {
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0);
        checked(socket)?;
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[0] = b'l' as _;
        request.ifr_name[1] = b'o' as _;
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request))
    }
}

fn standard_stream(fd: c_int) -> BorrowedFd<'static> {
    // SAFETY: `Command` has just set up all three.
    unsafe { BorrowedFd::borrow_raw(fd) }
}

pub(super) fn checked(result: impl Into<i64>) -> io::Result<()> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
