//! What can be asked of a bot's folder of files.

use serde::{Deserialize, Serialize};

/// In bytes, of a file that is put there.
pub(crate) const MAX_FILE: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
pub(crate) enum FileRequest {
    List,
    /// The replies are the file's description, its pieces, and `Done`.
    Get(String),
    /// After the first reply, each piece is the body of a frame with no message, and an empty one ends the file. The last
    /// reply has the name that it has got.
    Put {
        name: String,
        size: u64,
    },
    Remove(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Its path where the screen runs.
    pub(crate) folder: String,
    /// The newest first.
    pub(crate) files: Vec<FileInfo>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FileInfo {
    pub(crate) name: String,
    pub(crate) size: u64,
    /// Seconds since it was made. A sandbox's clock may differ from the host's.
    pub(crate) age: f64,
    /// The browser is still writing it.
    pub(crate) is_downloading: bool,
}
