//! The sandbox's file system: memory of a fixed size, with the host's programs mounted read-only.
//!
//! The steps are listed first and applied after a fork, where nothing may allocate.

use anyhow::Result;
use rustix::{
    fs::{Mode, OFlags, chmod, mkdir, open, symlink},
    mount::{
        MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
        unmount,
    },
    process::{chdir, pivot_root},
};
use std::{
    ffi::{CStr, CString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::Path,
};

/// The new root covers this folder only in the new mount namespace: the host sees nothing.
const STAGING: &CStr = c"/tmp";

const HOST_PROGRAMS: [&str; 7] = ["usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32"];
/// What programs need to find each other and their libraries.
const HOST_SETTINGS: [&str; 3] = ["etc/alternatives", "etc/ld.so.cache", "etc/terminfo"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const FOLDERS: [&str; 13] = [
    "dev", "dev/pts", "etc", "home", "mnt", "opt", "proc", "root", "run", "srv", "var", "var/lib",
    "var/log",
];
const SHARED_FOLDERS: [&str; 3] = ["tmp", "var/tmp", "dev/shm"];
const LINKS: [(&str, &str); 8] = [
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
    ("dev/ptmx", "pts/ptmx"),
    ("etc/mtab", "/proc/self/mounts"),
    ("etc/os-release", "/usr/lib/os-release"),
    ("var/run", "/run"),
];
const FILES: [(&str, &str); 6] = [
    (
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    ),
    ("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
    ("etc/hostname", "sandbox\n"),
    ("etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    (
        "etc/nsswitch.conf",
        "passwd: files\ngroup: files\nhosts: files\n",
    ),
    ("etc/profile", "[ -z \"$PS1\" ] || PS1='\\u@\\h:\\w\\$ '\n"),
];

pub struct Step {
    /// Relative to the new root.
    pub path: CString,
    kind: Kind,
}

enum Kind {
    Folder(u32),
    File(&'static str),
    Link(CString),
    ReadOnly(CString),
    Device(CString),
    Mount(&'static CStr, MountFlags, &'static CStr),
}

pub fn steps() -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    steps.extend(FOLDERS.map(|path| (path.to_owned(), Kind::Folder(0o755))));
    steps.extend(SHARED_FOLDERS.map(|path| (path.to_owned(), Kind::Folder(0o1777))));
    steps.extend(FILES.map(|(path, text)| (path.to_owned(), Kind::File(text))));
    for (path, target) in LINKS {
        steps.push((path.to_owned(), Kind::Link(CString::new(target)?)));
    }
    for path in HOST_PROGRAMS.into_iter().chain(HOST_SETTINGS) {
        let host = Path::new("/").join(path);
        if let Ok(target) = fs::read_link(&host) {
            steps.push((path.to_owned(), Kind::Link(c_path(&target)?)));
        } else if host.exists() {
            let mount_point = if host.is_dir() {
                Kind::Folder(0o755)
            } else {
                Kind::File("")
            };
            steps.push((path.to_owned(), mount_point));
            steps.push((path.to_owned(), Kind::ReadOnly(c_path(&host)?)));
        }
    }
    for name in DEVICES {
        let host = CString::new(format!("/dev/{name}"))?;
        steps.push((format!("dev/{name}"), Kind::File("")));
        steps.push((format!("dev/{name}"), Kind::Device(host)));
    }

    let plain = MountFlags::NOSUID | MountFlags::NODEV;
    let terminals = c"newinstance,uid=0,gid=0,mode=620,ptmxmode=666,max=64";
    let mut mounts = vec![
        (
            "dev/pts",
            Kind::Mount(c"devpts", MountFlags::NOSUID, terminals),
        ),
        (
            "proc",
            Kind::Mount(c"proc", plain | MountFlags::NOEXEC, c""),
        ),
        (
            "proc/sys",
            Kind::Mount(c"tmpfs", plain | MountFlags::RDONLY, c""),
        ),
    ];
    // What the host has here is its owner's, and tasks install their own programs here.
    if fs::symlink_metadata("/usr/local").is_ok_and(|local| local.is_dir()) {
        let options = c"size=256m,nr_inodes=64k,mode=755";
        mounts.push(("usr/local", Kind::Mount(c"tmpfs", plain, options)));
        let folders = [
            "usr/local/bin",
            "usr/local/sbin",
            "usr/local/lib",
            "usr/local/share",
        ];
        mounts.extend(folders.map(|path| (path, Kind::Folder(0o755))));
    }
    steps.extend(mounts.into_iter().map(|(path, kind)| (path.into(), kind)));

    let step = |(path, kind): (String, Kind)| {
        let path = CString::new(path)?;
        Ok(Step { path, kind })
    };
    steps.into_iter().map(step).collect()
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Mounts the empty root and makes it the working directory.
pub fn begin() -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change(c"/", private)?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    let options = c"size=1g,nr_inodes=256k,mode=755";
    mount(c"tmpfs", STAGING, c"tmpfs", flags, options)?;
    Ok(chdir(STAGING)?)
}

/// Switches to the new root and lets go of the host's.
pub fn finish() -> io::Result<()> {
    pivot_root(c".", c".")?;
    unmount(c".", UnmountFlags::DETACH)?;
    Ok(chdir(c"/")?)
}

impl Step {
    pub fn apply(&self) -> io::Result<()> {
        let path = self.path.as_c_str();
        match &self.kind {
            Kind::Folder(mode) => {
                mkdir(path, Mode::empty())?;
                chmod(path, Mode::from_raw_mode(*mode))?;
            }
            Kind::File(text) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                let file = open(path, flags, Mode::from_raw_mode(0o644))?;
                rustix::io::write(file, text.as_bytes())?;
            }
            Kind::Link(target) => symlink(target.as_c_str(), path)?,
            Kind::ReadOnly(host) => bind_read_only(host, path, libc::MOUNT_ATTR_NODEV)?,
            Kind::Device(host) => bind_read_only(host, path, 0)?,
            Kind::Mount(kind, flags, options) => mount(*kind, path, *kind, *flags, *options)?,
        }
        Ok(())
    }
}

/// `mount_setattr` reaches the mounts beneath `host` too, which a remount would leave writable.
fn bind_read_only(host: &CStr, path: &CStr, more_attributes: u64) -> io::Result<()> {
    mount_bind_recursive(host, path)?;
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID | more_attributes,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: both pointers are valid for the call, and the size is the structure's own.
    super::namespaces::checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const attributes,
            size_of::<libc::mount_attr>(),
        )
    })
}
