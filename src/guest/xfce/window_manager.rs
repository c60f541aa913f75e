//! The first settings of xfwm4.

use std::path::{Path, PathBuf};

use super::{CHANNELS, write};
use crate::os::{self, file};

const OURS: &str = include_str!("seed/xfwm4.xml");

pub(super) fn seed(config_home: &Path) -> os::Result<()> {
    let channel = config_home.join(CHANNELS).join("xfwm4.xml");
    if channel.exists() {
        return Ok(());
    }
    // xfwm4 would take the SVG of this icon, and load 8 MB of libraries to draw it.
    let icons = config_home.join(".local-share/icons/hicolor/scalable/apps");
    if let Some(icon) =
        installed("icons/hicolor/48x48/apps/xfwm4-default.png").and_then(|path| std::fs::read(path).ok())
    {
        write(&icons.join("xfwm4-default.png"), icon)?;
    }
    // xfwm4 would store each default that is missing, and reload its theme for many of them.
    let defaults = installed("xfwm4/defaults").and_then(|path| file::peek(&path)).unwrap_or_default();
    write(&channel, OURS.replace("@DEFAULTS@\n", &defaults.lines().filter_map(property).collect::<String>()))
}

fn installed(name: &str) -> Option<PathBuf> {
    let folders = os::variable("XDG_DATA_DIRS").unwrap_or_else(|| "/usr/local/share:/usr/share".into());
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.exists())
}

/// The property for a `key=value` line, unless we set that key ourselves.
fn property(line: &str) -> Option<String> {
    let is_plain = |text: &str| {
        text.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character))
    };
    let (key, value) = line.split_once('=').filter(|(key, value)| is_plain(key) && is_plain(value))?;
    let kind = match value {
        // The `title_shadow` keys also take "block" and "frame".
        "true" | "false" if !key.starts_with("title_shadow") => "bool",
        _ if value.parse::<i32>().is_ok() => "int",
        _ => "string",
    };
    (!OURS.contains(&format!("name=\"{key}\"")))
        .then(|| format!("    <property name=\"{key}\" type=\"{kind}\" value=\"{value}\"/>\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_get_their_types_and_never_override_ours() {
        for (line, kind) in [
            ("box_move=false", "bool"),
            ("shadow_delta_y=-3", "int"),
            ("title_shadow_active=false", "string"),
        ] {
            assert!(property(line).unwrap().contains(&format!("type=\"{kind}\"")), "{line}");
        }
        assert_eq!(["workspace_count=4", "a=<b>", "# c"].map(property), [None, None, None]);
    }
}
