//! What a server leaves for other processes: the base of its links, and a sign that it runs.

use std::fs::{File, TryLockError};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Reach, share_link};
use crate::hermes::Root;
use crate::os::{self, Step as _, file};

/// Where the server listens unless it is told otherwise.
pub(crate) const USUAL_ADDRESS: &str = "127.0.0.1:9120";

/// `server.json`, from the server that was started last.
#[derive(Serialize, Deserialize)]
struct Served {
    base: String,
}

/// The server's address as people reach it. An agent's tools have no other way to learn it.
pub(crate) fn base(root: &Root) -> Url {
    let served = file::load_record::<Served>(&root.own_folder().join("server.json"));
    let base = served.and_then(|served| served.base.parse().ok());
    base.unwrap_or_else(|| format!("http://{USUAL_ADDRESS}/").parse().expect("it is a URL"))
}

/// A server counts as running for as long as the file is open.
pub(crate) fn announce(root: &Root, base: &Url) -> os::Result<File> {
    let _turn = share_link::take_turn(root)?;
    file::save_record(&root.own_folder().join("server.json"), &Served { base: base.to_string() })?;
    let path = root.own_lock("serving")?;
    let sign = file::private().read(true).open(&path).step("open", &path)?;
    sign.lock_shared().step("lock", &path).map(|()| sign)
}

pub(crate) fn reach(root: &Root) -> Reach {
    let sign = File::open(root.own_folder().join("serving.lock"));
    if sign.is_ok_and(|sign| matches!(sign.try_lock(), Err(TryLockError::WouldBlock))) {
        Reach::of(&base(root))
    } else {
        Reach::NoServer
    }
}
