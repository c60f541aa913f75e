//! The user that this process runs as.

use std::io;
use std::path::Path;

use caps::CapSet;
pub(crate) use nix::unistd::User;
use nix::unistd::{AccessFlags, access, getegid, geteuid, setgroups, setresgid, setresuid};

pub(crate) fn uid() -> u32 {
    geteuid().as_raw()
}

pub(crate) fn gid() -> u32 {
    getegid().as_raw()
}

pub(crate) fn is_root() -> bool {
    uid() == 0
}

/// False under our systemd units, where sudo cannot work.
pub(crate) fn can_gain_privileges() -> bool {
    nix::sys::prctl::get_no_new_privs() != Ok(true)
}

pub(crate) fn check_writable(folder: &Path) -> io::Result<()> {
    Ok(access(folder, AccessFlags::W_OK | AccessFlags::X_OK)?)
}

/// Goes from root to another user for good.
pub(crate) fn switch_to(uid: u32, gid: u32) -> io::Result<()> {
    // Clearing the bounding set takes a capability, so it comes first. If it fails, `no_new_privs` does as much.
    caps::clear(None, CapSet::Bounding).ok();
    setgroups(&[])?;
    setresgid(gid.into(), gid.into(), gid.into())?;
    // Leaving uid 0 empties the permitted, effective and ambient sets.
    setresuid(uid.into(), uid.into(), uid.into())?;
    caps::clear(None, CapSet::Inheritable).map_err(io::Error::other)?;
    Ok(nix::sys::prctl::set_no_new_privs()?)
}
