//! One channel's life: the heartbeats that cross it, and the streams that it carries.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::JoinSet;

use super::listeners::Client;
use super::{Ending, Tether, timeline};
use crate::guest::keeper::{Stop, StopCause};
use crate::guest::{Connection, State, lifecycle};
use crate::lease::Term;
use crate::os;
use crate::place::sandbox::Channel;
use crate::place::tether::mux::{self, Opener};
use crate::place::tether::wire::{Heartbeat, Purpose, Report};
use crate::protocol::{Call, Request};
use crate::state::{Help, LeaseFile};

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(1);

/// Long, because on a slow link a heartbeat may wait behind pixels. Silence is noticed much sooner.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_mins(1);

const MAX_REPORT: u64 = 256 * 1024;

/// Each kind has its own quota, so that the agent's connections cannot keep out a person or a stop.
const MAX_VIEWERS: usize = 64;
const MAX_DEVTOOLS: usize = 64;
const MAX_GUEST_CALLS: usize = 64;
const MAX_CONTROL_CALLS: usize = 96;

/// What the streams of one channel share.
struct Streams {
    opener: Opener,
    lease: LeaseFile,
    /// The lease that counts in the sandbox.
    confirmed: watch::Sender<Option<Term>>,
    heartbeat_now: Notify,
    viewers: Semaphore,
    devtools: Semaphore,
    guest_calls: Semaphore,
    control_calls: Semaphore,
}

impl Tether {
    pub(super) async fn carry(&mut self, Channel { input, output, stderr }: Channel) -> Ending {
        let (opener, role) = Opener::new();
        let streams = Arc::new(Streams {
            opener,
            lease: LeaseFile::new(self.state.clone()),
            confirmed: watch::Sender::new(None),
            heartbeat_now: Notify::new(),
            viewers: Semaphore::new(MAX_VIEWERS),
            devtools: Semaphore::new(MAX_DEVTOOLS),
            guest_calls: Semaphore::new(MAX_GUEST_CALLS),
            control_calls: Semaphore::new(MAX_CONTROL_CALLS),
        });
        let mut tasks = JoinSet::new();
        let error = tokio::select! {
            biased;
            error = mux::drive(output, input, role) => error,
            outcome = self.exchange_heartbeats(&streams, &mut tasks) => match outcome {
                Ok(ending) => return ending,
                Err(error) => error,
            },
        };
        // Published before anything is awaited, so that the clients that are hung up on find a cause on record.
        self.publisher.publish_trouble(&self.record.sandbox.unreachable(&error.to_string()));
        let (sandbox, tail) = (&self.record.sandbox, stderr.tail().await);
        let cause = sandbox.unreachable(&format!("{error}\n{tail}"));
        Ending::Lost(sandbox.check().await.err().unwrap_or(cause))
    }

    async fn exchange_heartbeats(
        &mut self,
        streams: &Arc<Streams>,
        tasks: &mut JoinSet<io::Result<()>>,
    ) -> io::Result<Ending> {
        let (mut stopping, mut recording) = (None, None);
        loop {
            let lease = streams.lease.read();
            let (term, has_open_help) = (lease.term(), Help::open(&self.state, &lease).is_some());
            let heartbeat =
                tokio::time::timeout(HEARTBEAT_TIMEOUT, streams.heartbeat(Heartbeat { term, has_open_help }));
            let report = self.accept_during(heartbeat, streams, tasks).await??;
            streams.confirmed.send_replace(Some(term));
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
                        // Hermes's launcher leaves no record of why it has stopped, and neither does a deleted folder.
                        let stop = report.stop.unwrap_or(Stop::new(
                            StopCause::Requested,
                            "it was ended from inside its sandbox",
                        ));
                        return Ok(Ending::Stopped(
                            Stop::new(stop.cause, os::quote(&stop.detail)),
                            start_lock,
                        ));
                    }
                    if let Some(ending) = self.reason_to_stop(streams) {
                        tasks.spawn(Arc::clone(streams).forward(stop_call()?));
                        stopping = Some((ending, Instant::now() + lifecycle::TIMEOUT));
                    } else {
                        let has_guest = report.state == State::Running && report.has_gate;
                        if has_guest
                            && recording.as_ref().is_none_or(std::thread::JoinHandle::is_finished)
                            && let Ok((call, thread)) = timeline::subscribe(&self.state)
                        {
                            tasks.spawn(Arc::clone(streams).forward(call));
                            recording = Some(thread);
                        }
                        self.publisher.publish(report).map_err(io::Error::other)?;
                    }
                }
            }
            let pause = tokio::time::timeout(HEARTBEAT_PERIOD, streams.heartbeat_now.notified());
            self.accept_during(pause, streams, tasks).await.ok();
        }
    }

    /// A stop that is ours to make, as the ending that it will lead to.
    fn reason_to_stop(&mut self, streams: &Streams) -> Option<Ending> {
        if self.is_deleted() {
            return Some(Ending::Deleted);
        }
        if !self.publisher.is_running() {
            self.idle.handle_use();
        }
        let stop = self.idle.poll_stop(|| streams.viewers.available_permits() < MAX_VIEWERS)?;
        let start_lock = self.try_start_lock()?;
        self.publisher.publish_stopping();
        Some(Ending::Stopped(stop, start_lock))
    }

    /// Accepts clients, and watches the lease, while `work` runs.
    async fn accept_during<T>(
        &mut self,
        work: impl Future<Output = T>,
        streams: &Arc<Streams>,
        tasks: &mut JoinSet<io::Result<()>>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                client = self.listeners.accept() => {
                    tasks.spawn(Arc::clone(streams).forward(client));
                }
                Some(_) = tasks.join_next() => {}
                Ok(mut ready) = self.events.readable() => {
                    ready.clear_ready();
                    self.catch_up();
                    if !streams.is_in_step() {
                        streams.heartbeat_now.notify_one();
                    }
                }
            }
        }
    }
}

/// A call to stop the screen. Its answer goes unread, since the reports tell as much.
fn stop_call() -> io::Result<Client> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Connection::open(ours, &Call::unfenced(Request::Stop))?;
    Ok((Purpose::Control, Box::new(os::asynchronous(theirs)?)))
}

impl Streams {
    async fn heartbeat(&self, heartbeat: Heartbeat) -> io::Result<Report> {
        let mut stream = self.opener.open(Purpose::Heartbeat).await?;
        stream.write_all(&serde_json::to_vec(&heartbeat)?).await?;
        stream.shutdown().await?;
        let mut report = Vec::new();
        stream.take(MAX_REPORT).read_to_end(&mut report).await?;
        let report: Result<Report, String> =
            serde_json::from_slice(&report).map_err(|_| io::Error::other("its report makes no sense"))?;
        report.map_err(io::Error::other)
    }

    fn is_in_step(&self) -> bool {
        *self.confirmed.borrow() == Some(self.lease.read().term())
    }

    /// No byte goes into the sandbox ahead of the lease under which it was sent. So a person's first key
    /// finds the DevTools gate closed, and the agent's next call finds the clipboard empty.
    async fn forward(self: Arc<Self>, (purpose, socket): Client) -> io::Result<()> {
        let quota = match purpose {
            Purpose::Rfb => &self.viewers,
            Purpose::DevTools => &self.devtools,
            Purpose::Guest => &self.guest_calls,
            Purpose::Control | Purpose::Heartbeat => &self.control_calls,
        };
        let _permit = quota.try_acquire().map_err(io::Error::other)?;
        let keep_in_step = || async {
            let mut confirmed = self.confirmed.subscribe();
            while !self.is_in_step() {
                self.heartbeat_now.notify_one();
                confirmed.changed().await.ok();
            }
        };
        mux::splice(socket, self.opener.open(purpose).await?, keep_in_step).await;
        if purpose == Purpose::Control {
            // The call may have started or stopped the screen.
            self.heartbeat_now.notify_one();
        }
        Ok(())
    }
}
