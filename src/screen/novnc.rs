//! Where the installed noVNC is. The pane loads its scripts from there.

use std::path::{Path, PathBuf};

const USUAL_FOLDERS: [&str; 4] =
    ["/usr/share/novnc", "/usr/share/webapps/novnc", "/usr/local/share/novnc", "/opt/novnc"];

/// The `chosen` folder if there is one, else the first usual folder, provided that it holds noVNC.
pub(crate) fn find(chosen: Option<&Path>) -> Option<PathBuf> {
    let candidates = chosen.map_or_else(|| USUAL_FOLDERS.map(Path::new).to_vec(), |chosen| vec![chosen]);
    candidates.into_iter().find(|folder| folder.join("core/rfb.js").is_file()).map(Path::to_owned)
}

/// Says whether this noVNC can take a socket that we opened, which came with 1.3. Distributions
/// ship no file with its version.
pub(super) fn is_recent(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join("core/rfb.js")).is_ok_and(|source| source.contains("urlOrChannel"))
}
