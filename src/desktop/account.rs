//! An entry in the user database for a uid that has none, as in many containers. D-Bus insists on one.

use std::ffi::OsString;

use nix::unistd::{User, getegid, geteuid};

use crate::hermes::StateDir;
use crate::os::{self, file};

fn is_nameless() -> bool {
    !matches!(User::from_uid(geteuid()), Ok(Some(_)))
}

/// The variables with which `nss_wrapper` gives a program such an entry, if one is needed.
pub(super) fn stand_in(state: &StateDir) -> os::Result<Vec<(&'static str, OsString)>> {
    if !is_nameless() {
        return Ok(Vec::new());
    }
    let (passwd, group) = (state.xdg().join(".passwd"), state.xdg().join(".group"));
    file::replace(&passwd, format!("bot:x:{}:{}::/:/bin/sh\n", geteuid(), getegid()))?;
    file::replace(&group, format!("bot:x:{}:\n", getegid()))?;
    Ok(vec![
        ("LD_PRELOAD", "libnss_wrapper.so".into()),
        ("NSS_WRAPPER_PASSWD", passwd.into()),
        ("NSS_WRAPPER_GROUP", group.into()),
    ])
}
