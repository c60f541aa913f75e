//! An entry in the user database for a uid that has none, as in many containers. D-Bus insists on one.

use std::ffi::OsString;

use crate::os::user::{User, gid, uid};
use crate::os::{self, file};
use crate::state::DesktopDir;

fn is_nameless() -> bool {
    !matches!(User::from_uid(uid().into()), Ok(Some(_)))
}

/// The variables with which `nss_wrapper` gives a program such an entry, if one is needed.
pub(super) fn stand_in(desktop: &DesktopDir) -> os::Result<Vec<(&'static str, OsString)>> {
    if !is_nameless() {
        return Ok(Vec::new());
    }
    let (passwd, group) = (desktop.xdg().join(".passwd"), desktop.xdg().join(".group"));
    file::replace(&passwd, format!("bot:x:{}:{}::/:/bin/sh\n", uid(), gid()))?;
    file::replace(&group, format!("bot:x:{}:\n", gid()))?;
    Ok(vec![
        ("LD_PRELOAD", "libnss_wrapper.so".into()),
        ("NSS_WRAPPER_PASSWD", passwd.into()),
        ("NSS_WRAPPER_GROUP", group.into()),
    ])
}
