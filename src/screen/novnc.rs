//! Where the installed noVNC is. The pane loads its scripts from there.

use std::path::{Path, PathBuf};

const USUAL_FOLDERS: [&str; 4] =
    ["/usr/share/novnc", "/usr/share/webapps/novnc", "/usr/local/share/novnc", "/opt/novnc"];

pub(super) const UPGRADE: &str = "This noVNC is older than 1.3. Unpack a newer release from \
    https://github.com/novnc/noVNC in /opt/novnc, or pass its folder as --novnc-dir.";

/// The `chosen` folder if there is one, else the first usual folder, provided that it holds noVNC. A recent one comes first.
pub(crate) fn find(chosen: Option<&Path>) -> Option<PathBuf> {
    let candidates = chosen.map_or_else(|| USUAL_FOLDERS.map(Path::new).to_vec(), |chosen| vec![chosen]);
    let found: Vec<_> =
        candidates.into_iter().filter(|folder| folder.join("core/rfb.js").is_file()).collect();
    // This runs for every script that is served, so the source is read only where there is a choice.
    let best = if found.len() > 1 { found.iter().find(|folder| is_recent(folder)) } else { None };
    best.or(found.first()).map(PathBuf::from)
}

/// Says whether this noVNC can take a socket that we opened, which came with 1.3. Distributions
/// ship no file with its version.
pub(super) fn is_recent(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join("core/rfb.js")).is_ok_and(|source| source.contains("urlOrChannel"))
}
