//! One channel's life: the beats that cross it, and the streams that it carries.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::JoinSet;

use super::doors::Visitor;
use super::{Ending, Tether};
use crate::desktop::keeper::{Stop, StopCause};
use crate::desktop::{State, lifecycle};
use crate::lease::{Glimpse, LeaseFile};
use crate::os;
use crate::place::Channel;
use crate::tether::line::Line;
use crate::tether::mux::{self, Opener};
use crate::tether::wire::{Call, Purpose, Report};

const BEAT_PERIOD: Duration = Duration::from_secs(1);

/// Long, because on a slow link a beat may wait behind pixels. Silence is noticed much sooner.
const BEAT_PATIENCE: Duration = Duration::from_mins(1);

const MAX_REPORT: u64 = 256 * 1024;

/// Each kind has its own quota, so that the agent's connections cannot keep out a person or a stop.
const MAX_VIEWERS: usize = 64;
const MAX_DEVTOOLS: usize = 64;
const MAX_CALLS: usize = 128;

/// What the streams of one channel share.
struct Link {
    opener: Opener,
    lease: LeaseFile,
    /// The lease that counts in the sandbox.
    shown: watch::Sender<Option<Glimpse>>,
    beat_now: Notify,
    viewers: Semaphore,
    devtools: Semaphore,
    calls: Semaphore,
}

impl Tether {
    pub(super) async fn carry(&mut self, Channel { input, output, complaints }: Channel) -> Ending {
        let (opener, role) = Opener::new();
        let link = Arc::new(Link {
            opener,
            lease: LeaseFile::new(self.state.clone()),
            shown: watch::Sender::new(None),
            beat_now: Notify::new(),
            viewers: Semaphore::new(MAX_VIEWERS),
            devtools: Semaphore::new(MAX_DEVTOOLS),
            calls: Semaphore::new(MAX_CALLS),
        });
        let mut streams = JoinSet::new();
        let error = tokio::select! {
            biased;
            error = mux::drive(output, input, role) => error,
            outcome = self.attend(&link, &mut streams) => match outcome {
                Ok(ending) => return ending,
                Err(error) => error,
            },
        };
        // Posted before anything is awaited, so that those who are hung up on find a cause on record.
        self.notices.post_trouble(&self.whereabouts.place.unreachable(&error.to_string()));
        let (place, last_words) = (&self.whereabouts.place, complaints.last_words().await);
        let cause = place.unreachable(&format!("{error}\n{last_words}"));
        Ending::Lost(place.check().await.err().unwrap_or(cause))
    }

    async fn attend(
        &mut self,
        link: &Arc<Link>,
        streams: &mut JoinSet<io::Result<()>>,
    ) -> io::Result<Ending> {
        let mut stopping = None;
        loop {
            let glimpse = Glimpse::of(&link.lease.read());
            let beat = tokio::time::timeout(BEAT_PATIENCE, link.beat(glimpse));
            let report = self.admit_during(beat, link, streams).await??;
            link.shown.send_replace(Some(glimpse));
            self.catch_up();

            let has_stopped = report.state == State::Stopped;
            match stopping.take() {
                Some((ending, _)) if has_stopped => return Ok(ending),
                Some((_, deadline)) if Instant::now() > deadline => {
                    return Err(io::Error::other("its screen does not stop"));
                }
                Some(under_way) => stopping = Some(under_way),
                None => {
                    if has_stopped && let Some(start_lock) = self.try_start_lock() {
                        // There is no word of why from Hermes's launcher, or from a folder that was deleted.
                        let stop = report.stop.unwrap_or(Stop::new(
                            StopCause::Requested,
                            "it was ended from inside its sandbox",
                        ));
                        return Ok(Ending::Stopped(
                            Stop::new(stop.cause, os::quote(&stop.detail)),
                            start_lock,
                        ));
                    }
                    if let Some(ending) = self.reason_to_stop(link) {
                        streams.spawn(Arc::clone(link).forward(stop_call()?));
                        stopping = Some((ending, Instant::now() + lifecycle::PATIENCE));
                    } else {
                        self.notices.post(report).map_err(io::Error::other)?;
                    }
                }
            }
            let pause = tokio::time::timeout(BEAT_PERIOD, link.beat_now.notified());
            self.admit_during(pause, link, streams).await.ok();
        }
    }

    /// A stop that is ours to make, as the ending that it will lead to.
    fn reason_to_stop(&mut self, link: &Link) -> Option<Ending> {
        if self.is_deleted() {
            return Some(Ending::Deleted);
        }
        if !self.notices.is_running() {
            self.idle.handle_use();
        }
        let stop = self.idle.poll_stop(|| link.viewers.available_permits() < MAX_VIEWERS)?;
        let start_lock = self.try_start_lock()?;
        self.notices.post_stopping();
        Some(Ending::Stopped(stop, start_lock))
    }

    /// Lets visitors in, and listens for news of the lease, while `work` runs.
    async fn admit_during<T>(
        &mut self,
        work: impl Future<Output = T>,
        link: &Arc<Link>,
        streams: &mut JoinSet<io::Result<()>>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                visitor = self.doors.admit() => {
                    streams.spawn(Arc::clone(link).forward(visitor));
                }
                Some(_) = streams.join_next() => {}
                Ok(mut news) = self.news.readable() => {
                    news.clear_ready();
                    self.catch_up();
                    if !link.is_in_step() {
                        link.beat_now.notify_one();
                    }
                }
            }
        }
    }
}

/// A call to stop the screen. Its answer goes unread, since the reports tell as much.
fn stop_call() -> io::Result<Visitor> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Line::new(ours).send(&Call::Stop, &[])?;
    Ok((Purpose::Call, Box::new(os::asynchronous(theirs)?)))
}

impl Link {
    async fn beat(&self, lease: Glimpse) -> io::Result<Report> {
        let mut stream = self.opener.open(Purpose::Beat).await?;
        stream.write_all(&serde_json::to_vec(&lease)?).await?;
        stream.shutdown().await?;
        let mut report = Vec::new();
        stream.take(MAX_REPORT).read_to_end(&mut report).await?;
        let report: Result<Report, String> =
            serde_json::from_slice(&report).map_err(|_| io::Error::other("its report makes no sense"))?;
        report.map_err(io::Error::other)
    }

    fn is_in_step(&self) -> bool {
        *self.shown.borrow() == Some(Glimpse::of(&self.lease.read()))
    }

    /// No byte goes into the sandbox ahead of the lease under which it was sent. So a person's first key
    /// finds the DevTools gate closed, and the agent's next call finds the clipboard empty.
    async fn forward(self: Arc<Self>, (purpose, socket): Visitor) -> io::Result<()> {
        let quota = match purpose {
            Purpose::Rfb => &self.viewers,
            Purpose::DevTools => &self.devtools,
            Purpose::Call | Purpose::Beat => &self.calls,
        };
        let _seat = quota.try_acquire().map_err(io::Error::other)?;
        let keep_in_step = || async {
            let mut shown = self.shown.subscribe();
            while !self.is_in_step() {
                self.beat_now.notify_one();
                shown.changed().await.ok();
            }
        };
        mux::splice(socket, self.opener.open(purpose).await?, keep_in_step).await;
        if purpose == Purpose::Call {
            // It may have started or stopped the screen.
            self.beat_now.notify_one();
        }
        Ok(())
    }
}
