//! The log on stderr, in the form that suits where it goes.

use std::fmt;
use std::os::unix::fs::MetadataExt as _;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt as _;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt as _;

pub(super) fn start() {
    let given = std::env::var("BOTSCREEN_LOG")
        .ok()
        .filter(|text| !text.is_empty())
        .and_then(|text| text.parse().ok());
    let filter =
        given.unwrap_or(Targets::new().with_default(Level::WARN).with_target("botscreen", Level::INFO));
    let filtered = tracing_subscriber::registry().with(filter);
    // Without `log_internal_errors(false)`, a full disk under stderr would make logging panic.
    let log = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    if goes_to_journal() {
        filtered.with(log.event_format(Journal)).init();
    } else {
        filtered.with(log).init();
    }
}

/// The test that systemd.exec(5) gives. The variable alone may have been inherited.
fn goes_to_journal() -> bool {
    let stderr = crate::os::stdio::stderr_file().and_then(|file| file.metadata());
    let ours = stderr.map(|file| format!("{}:{}", file.dev(), file.ino()));
    ours.is_ok_and(|ours| std::env::var("JOURNAL_STREAM") == Ok(ours))
}

/// The journal adds the time itself, and reads the level from a prefix, as in sd-daemon(3).
struct Journal;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N>
    for Journal
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let priority = match *event.metadata().level() {
            Level::ERROR => 3,
            Level::WARN => 4,
            Level::INFO => 6,
            _ => 7,
        };
        write!(line, "<{priority}>")?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
