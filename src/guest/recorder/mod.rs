//! Notes what the agent does, for the timeline. A note costs its action one send on a channel, and [`worker`] does the rest.

pub(super) mod describe;
mod worker;

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};

use self::worker::Worker;
pub(super) use self::worker::{Sink, Subscriber};
use super::x11::Address;
use crate::hermes::Geometry;
use crate::lease::{Side, Term};
use crate::os::lock;
use crate::state::timeline::{Kind, Moment};

/// With more notes waiting than this, as behind a disk that hangs, new ones are dropped.
const BACKLOG: usize = 1024;

struct Note {
    moment: Moment,
    term: Term,
    /// The size of the pictures in whose pixels the moment's point is, if not the screen's.
    bounds: Option<Geometry>,
}

#[derive(Clone)]
pub(crate) struct Recorder {
    notes: SyncSender<Note>,
    /// The lease under which the agent has last changed something.
    acted_under: Arc<Mutex<Option<Term>>>,
    worker: Arc<Mutex<Worker>>,
}

impl Recorder {
    pub(super) fn new(address: Address) -> Self {
        let (notes, queue) = mpsc::sync_channel(BACKLOG);
        Self { notes, acted_under: Arc::default(), worker: Arc::new(Worker::new(queue, address).into()) }
    }

    /// Passes the notes on for as long as the sink takes them.
    pub(super) fn run(&self, sink: &mut dyn Sink) {
        lock(&self.worker).run(sink);
    }

    /// Notes an action that has been let in under `term`. A person's is never noted.
    pub(super) fn note_action(&self, moment: Moment, term: Term, bounds: Option<Geometry>) {
        if term.side == Side::Agent {
            if !moment.kind.only_looks() && moment.kind != Kind::Wait {
                *lock(&self.acted_under) = Some(term);
            }
            self.notes.try_send(Note { moment, term, bounds }).ok();
        }
    }

    /// Notes what the browser has done under `term`. Until the agent has acted under it, that may be the end of what a
    /// person has begun, and is left out.
    pub(super) fn note_effect(&self, moment: Moment, term: Term) {
        if *lock(&self.acted_under) == Some(term) {
            self.notes.try_send(Note { moment, term, bounds: None }).ok();
        }
    }
}
