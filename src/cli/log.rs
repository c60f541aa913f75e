//! The log on stderr, in the form that suits where it goes.

use std::fmt;
use std::os::unix::fs::MetadataExt as _;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub(super) fn start() {
    let filter =
        EnvFilter::try_from_env("BOTSCREEN_LOG").unwrap_or_else(|_| EnvFilter::new("warn,botscreen=info"));
    // Without `log_internal_errors(false)`, a full disk under stderr would make logging panic.
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    if goes_to_journal() { log.event_format(Journal).init() } else { log.init() }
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
