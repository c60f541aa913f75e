//! A timeline as one HTML file, with the pane's own player in it.

use std::io::{self, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::Files;
use crate::screen::Screen;
use crate::state::timeline::{Kind, Moment};

const STYLES: [&str; 2] = ["styles/base.css", "styles/timeline.css"];

/// They become one module, so each comes after those that it imports, and no two may declare the same name.
const SCRIPTS: [&str; 9] = [
    "icons.js",
    "dom.js",
    "words/en.js",
    "words/zh.js",
    "words/index.js",
    "timeline/describe.js",
    "timeline/stage.js",
    "timeline/player.js",
    "timeline/exported.js",
];

pub(crate) fn export_timeline(
    screen: &Screen,
    mut moments: Vec<Moment>,
    has_pictures: bool,
    mut output: impl Write,
) -> io::Result<()> {
    let text =
        |path: &str| String::from_utf8_lossy(&Files::get(path).expect("it is embedded").data).into_owned();
    let (head, script) = (text("timeline/exported.html"), SCRIPTS.map(text).concat());
    writeln!(output, "{head}<style>{}</style>", STYLES.map(text).concat())?;

    moments.retain(|moment| has_pictures || moment.kind != Kind::Picture);
    for name in moments.iter().filter_map(|moment| moment.picture.as_deref()) {
        // Only a name of digits leads to a picture.
        if let Some(picture) = screen.timeline().picture(name) {
            writeln!(
                output,
                r#"<script type="text/plain" id="{name}">{}</script>"#,
                STANDARD.encode(picture)
            )?;
        }
    }
    let data =
        json!({"name": screen.profile.card().display_name, "moments": moments, "has_pictures": has_pictures});
    writeln!(
        output,
        r#"<script type="application/json" id="data">{}</script>"#,
        data.to_string().replace('<', r"\u003c")
    )?;
    let lines: Vec<_> = script.lines().filter(|line| !line.starts_with("import ")).collect();
    writeln!(output, "<script type=\"module\">\n{}\n</script>", lines.join("\n"))?;
    output.flush()
}
