//! Telling whether a person has changed what xfdesktop would show.

use std::path::Path;

use super::CHANNELS;
use crate::os::file;

const SEED: &str = include_str!("seed/xfce4-desktop.xml");

/// Says whether the settings ask for icons, a picture or other colours than ours.
pub(in crate::guest) fn has_own_backdrop(config_home: &Path) -> bool {
    file::peek(&config_home.join(CHANNELS).join("xfce4-desktop.xml"))
        .is_some_and(|saved| look(&saved) != look(SEED))
}

/// The numbers that decide the look. xfconfd rewrites the file with one value to a line, and spells numbers in its own way.
fn look(settings: &str) -> Vec<String> {
    let marks =
        [r#"name="style""#, r#"name="image-style""#, r#"name="color-style""#, r#"<value type="double""#];
    let number = |line: &str| line.split_once(" value=\"")?.1.split_once('"')?.0.parse::<f64>().ok();
    let lines = settings.lines().filter(|line| marks.iter().any(|mark| line.contains(mark)));
    let mut numbers: Vec<_> = lines.filter_map(number).map(|number| format!("{number:.3}")).collect();
    numbers.sort();
    numbers
}
