//! `timeline`.

use std::collections::HashSet;
use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::arguments::{Format, parse_duration};
use super::output::{self, inert, say};
use crate::hermes::Keeps;
use crate::os::{self, Step as _, file};
use crate::screen::Screen;
use crate::server;
use crate::state::timeline::{Kind, MAX_DISORDER, Moment, Stretch};

const FOLLOW_PERIOD: Duration = Duration::from_millis(400);

#[derive(Debug, Args)]
pub(super) struct TimelineArguments {
    #[command(subcommand)]
    command: Option<TimelineCommand>,

    /// Only what has happened in this much time, such as 90s, 1h or 2d
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    since: Option<Duration>,

    /// Go on printing as it grows
    #[arg(short, long)]
    follow: bool,

    #[command(flatten)]
    format: Format,
}

#[derive(Debug, Subcommand)]
enum TimelineCommand {
    /// Write one HTML file that plays the timeline and needs nothing else
    Export {
        file: PathBuf,
        /// With the pictures, which show whatever the screen showed
        #[arg(long)]
        pictures: bool,
    },
    /// Erase the timeline and its pictures; the history stays
    Clear,
}

pub(super) fn run(screen: &Screen, arguments: TimelineArguments) -> anyhow::Result<()> {
    let after = arguments.since.map_or(0.0, |length| os::unix_time() - length.as_secs_f64());
    if screen.timeline_settings().keeps == Keeps::Nothing {
        eprintln!("Nothing is being recorded (bot_desktop.timeline).");
    }
    match arguments.command {
        Some(TimelineCommand::Export { file, pictures }) => {
            let moments = screen.moments(Stretch::since(after))?;
            let output = BufWriter::new(file::private().truncate(true).open(&file).step("open", &file)?);
            Ok(server::export_timeline(screen, moments, pictures, output).step("write", &file)?)
        }
        Some(TimelineCommand::Clear) => {
            anyhow::ensure!(
                arguments.since.is_none(),
                "`clear` erases the whole timeline, and takes no --since"
            );
            screen.timeline().clear()?;
            Ok(say!("{}: the timeline is erased", screen.profile.name())?)
        }
        None => print(screen, after, arguments.follow, arguments.format),
    }
}

fn print(screen: &Screen, mut after: f64, follow: bool, format: Format) -> anyhow::Result<()> {
    let mut printed = HashSet::new();
    loop {
        let horizon = os::unix_time() - MAX_DISORDER;
        let moments = screen.moments(Stretch::since(after))?;
        let identity = |moment: &Moment| (moment.at.to_bits(), moment.kind);
        for moment in moments.iter().filter(|moment| !printed.contains(&identity(moment))) {
            if format.json {
                say!("{}", os::printable_json(&serde_json::to_string(moment)?))?;
            } else if moment.kind != Kind::Picture {
                say!("{}", line(moment))?;
            }
        }
        if !follow {
            return Ok(());
        }
        (printed, after) = (moments.iter().map(identity).collect(), after.max(horizon));
        std::thread::sleep(FOLLOW_PERIOD);
    }
}

fn line(Moment { at, actor, kind, detail, url, length, point, viewer_hash, seconds, .. }: &Moment) -> String {
    let details = [
        detail.clone(),
        url.clone(),
        length.map(|length| format!("{length} character{}", if length == 1 { "" } else { "s" })),
        point.map(|[x, y]| format!("at {x},{y}")),
        viewer_hash.as_ref().map(|hash| format!("viewer {hash}")),
        seconds.map(|seconds| format!("for {seconds} s")),
    ];
    let details = inert(&details.into_iter().flatten().collect::<Vec<_>>().join("  "));
    format!("{}  {:6}  {:10}  {details}", output::local_time(*at), actor.to_string(), kind.to_string())
        .trim_end()
        .to_owned()
}
