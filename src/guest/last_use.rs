//! When a screen was last used, as far as its guest can tell. The browser's sleep goes by it.

use std::time::Instant;

use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct LastUse(watch::Sender<Instant>);

impl LastUse {
    pub(crate) fn new() -> Self {
        Self(watch::Sender::new(Instant::now()))
    }

    pub(crate) fn note(&self) {
        self.0.send_replace(Instant::now());
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Instant> {
        self.0.subscribe()
    }
}
