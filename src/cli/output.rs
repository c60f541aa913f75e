//! Printing for people and for programs.

use std::io::{self, Write as _};
use std::sync::mpsc;
use std::time::Duration;

use indicatif::ProgressBar;
use serde::Serialize;

use crate::place::{PlaceError, Progress};
use crate::{os, screen};

/// `println!` that returns an error where that would panic, as when piped into `head`.
macro_rules! say {
    ($($format:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($format)*)
    }};
}
pub(super) use say;

pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(PlaceError::Os(error)), _) | (_, Some(screen::Error::Place(PlaceError::Os(error)))) => {
            Some(error.kind())
        }
        _ => error.downcast_ref().map(io::Error::kind),
    };
    kind == Some(io::ErrorKind::BrokenPipe)
}

/// Indented, with sorted keys, as Hermes prints it.
pub(super) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut value = serde_json::to_value(value)?;
    value.sort_all_objects();
    Ok(say!("{}", os::printable_json(&format!("{value:#}")))?)
}

pub(super) fn table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> io::Result<()> {
    let rows: Vec<_> = std::iter::once(heading.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut stdout = io::stdout().lock();
    for row in &rows {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        writeln!(stdout, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

pub(super) fn local_time(unix_seconds: f64) -> String {
    let time = jiff::SignedDuration::try_from_secs_f64(unix_seconds)
        .and_then(jiff::Timestamp::from_duration)
        .unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// Someone else's text on one line, with nothing in it that a terminal would obey.
pub(super) fn inert(text: &str) -> String {
    text.replace(|character: char| character.is_control() || !os::is_printable(character), " ")
}

/// The same, with its lines kept.
pub(super) fn printable(text: &str) -> String {
    text.replace(|character| !os::is_printable(character), "")
}

/// Shows a spinner while `work` runs, if stderr is a terminal. Its steps go to stderr in any case.
pub(super) fn while_spinning<T>(message: &'static str, work: impl FnOnce(Progress<'_>) -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    let (done, is_done) = mpsc::channel::<()>();
    let ticking = spinner.clone();
    // With no thread to be had, it stands still.
    let tick = move || {
        while is_done.recv_timeout(Duration::from_millis(100)) == Err(mpsc::RecvTimeoutError::Timeout) {
            ticking.tick();
        }
    };
    std::thread::Builder::new().spawn(tick).ok();
    let outcome = work(&|step| spinner.suspend(|| eprintln!("{step}")));
    drop(done);
    spinner.finish_and_clear();
    outcome
}
