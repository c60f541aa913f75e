//! `/metrics`, in the `OpenMetrics` text format that Prometheus scrapes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use super::access::Credential;
use super::screen_events::ScreenEvents;
use super::{App, blocking, http};
use crate::guest::{self, Presence, ProcessList};
use crate::os::process::Process;
use crate::screen::Screen;
use crate::state::Counters;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The values are names of profiles and of states, none of which needs escaping.
type Labels = [(&'static str, String); 1];

/// One screen at the time of a scrape.
struct Reading {
    events: Arc<ScreenEvents>,
    state: guest::State,
    memory: Option<u64>,
    counters: Counters,
    is_held: bool,
}

pub(super) async fn scrape(State(app): State<Arc<App>>, credential: Credential) -> Response {
    if !matches!(credential, Credential::Right) {
        return http::unauthorized();
    }
    let process_list = Arc::new(blocking(ProcessList::take).await);
    // Side by side, so that the sandboxes which do not answer cost one wait in all.
    let readings = join_all(app.watcher.screens().into_iter().map(|events| {
        let process_list = Arc::clone(&process_list);
        async move {
            let read = move |screen: &Screen| {
                let is_held = !screen.lease.read().agent_may_act();
                (
                    Presence::of(&screen.state).state,
                    screen.memory(&process_list),
                    Counters::load(&screen.state),
                    is_held,
                )
            };
            let (state, memory, counters, is_held) = events.run(read).await;
            Reading { events, state, memory, counters, is_held }
        }
    }));
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], render(&readings.await)).into_response()
}

fn render(readings: &[Reading]) -> String {
    let mut page = Page { registry: Registry::with_prefix("botscreen"), readings };
    let screens: Family<Labels, Gauge> = page.add("screens", "Screens in each state");
    for state in guest::State::ALL {
        let count = readings.iter().filter(|reading| reading.state == state).map(|_| 1).sum();
        screens.get_or_create(&[("state", state.to_string())]).set(count);
    }
    page.gauge("viewers", "Viewers of this server", |reading| Some(reading.events.viewers.in_use() as u64));
    page.gauge("human_in_control", "1 while the agent is shut out", |reading| Some(reading.is_held.into()));
    page.gauge("memory_bytes", "Proportional set size of the screen's processes", |reading| reading.memory);
    page.counter("restarts", "Restarts of the desktop or a part of it after a crash", |reading| {
        reading.counters.restarts
    });
    page.counter("takeovers", "Takeovers by a person", |reading| reading.counters.takeovers);
    page.counter("dropped_input", "Input messages of viewers who did not hold the lease", |reading| {
        reading.events.traffic.dropped_input.get()
    });
    page.counter("sent_bytes", "RFB bytes sent to viewers", |reading| {
        reading.events.traffic.bytes_to_viewers.get()
    });
    page.counter("received_bytes", "RFB bytes received from viewers", |reading| {
        reading.events.traffic.bytes_from_viewers.get()
    });
    page.per_screen(
        "start_seconds",
        "How long the last start took",
        |reading| reading.counters.start_seconds,
        Gauge::<f64, AtomicU64>::set,
    );
    let ours = Process::current().and_then(|server| server.memory());
    page.add::<Gauge<u64, AtomicU64>>("server_memory_bytes", "Proportional set size of the server")
        .set(ours.unwrap_or_default());
    let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    page.add::<Gauge<u64, AtomicU64>>("server_tasks", "Asynchronous tasks in the server").set(tasks as u64);

    let mut text = String::new();
    encode(&mut text, &page.registry).expect("a string takes any write");
    text
}

struct Page<'a> {
    registry: Registry,
    readings: &'a [Reading],
}

impl Page<'_> {
    fn gauge(&mut self, name: &str, help: &str, read: fn(&Reading) -> Option<u64>) {
        self.per_screen(name, help, read, Gauge::<u64, AtomicU64>::set);
    }

    fn counter(&mut self, name: &str, help: &str, read: fn(&Reading) -> u64) {
        self.per_screen(name, help, |reading| Some(read(reading)), <Counter>::inc_by);
    }

    fn per_screen<M: Default, V>(
        &mut self,
        name: &str,
        help: &str,
        read: impl Fn(&Reading) -> Option<V>,
        set: fn(&M, V) -> V,
    ) where
        Family<Labels, M>: Metric,
    {
        let family: Family<Labels, M> = self.add(name, help);
        for reading in self.readings {
            if let Some(value) = read(reading) {
                set(
                    &family.get_or_create(&[("profile", reading.events.screen.profile.name().to_owned())]),
                    value,
                );
            }
        }
    }

    fn add<M: Metric + Clone + Default>(&mut self, name: &str, help: &str) -> M {
        let metric = M::default();
        self.registry.register(name, help, metric.clone());
        metric
    }
}
