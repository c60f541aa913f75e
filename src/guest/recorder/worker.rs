//! Turns notes into entries, and takes a picture when the screen has changed after an action.

use std::hash::{DefaultHasher, Hasher as _};
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Note;
use crate::guest::Connection;
use crate::guest::x11::{Address, Display, Session};
use crate::hermes::Keeps;
use crate::lease::Term;
use crate::os;
use crate::protocol::Scale;
use crate::state::timeline::{Kind, Moment, Writer};
use crate::state::{ControlDir, LeaseFile};

/// After an action, the screen is looked at once for its first effect and once more for a page that takes longer.
const FIRST_LOOK: Duration = Duration::from_millis(500);
const SECOND_LOOK: Duration = Duration::from_secs(2);

/// A burst of actions gets no more pictures than this allows, and so is hardly slowed.
const PICTURE_PERIOD: Duration = Duration::from_secs(1);

/// A page that moves on by itself gets pictures for this long after the last action.
const AFTERMATH: Duration = Duration::from_mins(1);

/// A client runs scripts for each of its actions, and a program sends each key by itself. Within this time of another entry,
/// neither gets one.
const CHATTER: Duration = Duration::from_secs(3);

/// Letters that come one by one are counted together until they pause for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(400);

/// Where entries go.
pub(in crate::guest) trait Sink {
    fn wants_pictures(&mut self) -> bool;

    /// `picture` is empty unless the moment is one.
    fn put(&mut self, moment: &Moment, picture: &[u8]) -> io::Result<()>;
}

impl Sink for Writer {
    fn wants_pictures(&mut self) -> bool {
        self.keeps() == Keeps::Pictures
    }

    fn put(&mut self, moment: &Moment, picture: &[u8]) -> io::Result<()> {
        Writer::put(self, moment.clone(), picture);
        Ok(())
    }
}

/// The tether of a sandbox, which keeps the timeline on the host. It says whether it wants pictures whenever that changes.
pub(in crate::guest) struct Subscriber<'a> {
    pub(in crate::guest) connection: &'a Connection,
    pub(in crate::guest) wants_pictures: bool,
}

impl Sink for Subscriber<'_> {
    fn wants_pictures(&mut self) -> bool {
        while os::is_readable(self.connection)
            && let Ok((wish, _)) = self.connection.receive(Some(FIRST_LOOK))
        {
            self.wants_pictures = wish;
        }
        self.wants_pictures
    }

    fn put(&mut self, moment: &Moment, picture: &[u8]) -> io::Result<()> {
        self.connection.send(&(moment, os::unix_time()), picture)
    }
}

pub(super) struct Worker {
    notes: Receiver<Note>,
    session: Session,
    /// An entry that the sink has yet to take, and the time until which more letters can join it.
    pending: Option<(Moment, Instant)>,
    last_entry: Option<Instant>,
    last_action: Option<Instant>,
    /// The lease of the last note.
    term: Term,
    looks: [Option<Instant>; 2],
    /// When the screen was last looked at under that lease, and the hash of its pixels.
    last_look: Option<(Instant, u64)>,
}

impl Worker {
    pub(super) fn new(notes: Receiver<Note>, address: Address) -> Self {
        Self {
            notes,
            session: Session::new(address),
            pending: None,
            last_entry: None,
            last_action: None,
            term: Term::default(),
            looks: [None; 2],
            last_look: None,
        }
    }

    pub(super) fn run(&mut self, sink: &mut dyn Sink) {
        while self.advance(sink).is_ok() {}
    }

    fn advance(&mut self, sink: &mut dyn Sink) -> io::Result<()> {
        let is_due = |time: &Instant| *time <= Instant::now();
        if let Some((moment, _)) = self.pending.as_ref().filter(|(_, until)| is_due(until)) {
            sink.put(moment, &[])?;
            self.pending = None;
        }
        if self.pending.is_none() && self.looks.iter().flatten().any(is_due) {
            self.looks = self.looks.map(|look| look.filter(|time| !is_due(time)));
            if let Some((moment, picture)) = sink.wants_pictures().then(|| self.look()).flatten() {
                sink.put(&moment, &picture)?;
            }
        }
        let deadline =
            self.pending.as_ref().map(|(_, until)| *until).or(self.looks.into_iter().flatten().min());
        let note = match deadline {
            Some(deadline) => self.notes.recv_timeout(deadline.saturating_duration_since(Instant::now())),
            None => self.notes.recv().map_err(RecvTimeoutError::from),
        };
        match note {
            Ok(note) => self.handle(note, sink),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn handle(&mut self, Note { mut moment, term, bounds }: Note, sink: &mut dyn Sink) -> io::Result<()> {
        let (now, kind) = (Instant::now(), moment.kind);
        if std::mem::replace(&mut self.term, term) != term {
            (self.last_look, self.last_entry, self.last_action, self.looks) = (None, None, None, [None; 2]);
        }
        if !matches!(kind, Kind::Page | Kind::Download | Kind::Wait) {
            self.last_action = Some(now);
        }
        if self.last_action.is_some_and(|time| now - time < AFTERMATH)
            && !(kind.only_looks() && self.last_look.is_some())
        {
            let first = self
                .last_look
                .map_or(now + FIRST_LOOK, |(time, _)| (now + FIRST_LOOK).max(time + PICTURE_PERIOD));
            self.looks = [self.looks[0].or(Some(first)), Some(now + SECOND_LOOK)];
        }
        if matches!(kind, Kind::Script | Kind::Input)
            && self.last_entry.is_some_and(|time| now - time < CHATTER)
        {
            return Ok(());
        }
        self.last_entry = Some(now);
        if let Some(point) = moment.point.filter(|_| bounds.is_some()) {
            moment.point = self
                .session
                .run(Display::size)
                .ok()
                .and_then(|size| Scale::new(size, bounds).to_screen(point));
        }

        let is_letter = kind == Kind::Type && moment.length == Some(1);
        if let Some((Moment { length: Some(length), .. }, until)) =
            self.pending.as_mut().filter(|_| is_letter)
        {
            (*length, *until) = (*length + 1, now + TYPING_PAUSE);
            return Ok(());
        }
        let earlier = self.pending.replace((moment, if is_letter { now + TYPING_PAUSE } else { now }));
        earlier.map_or(Ok(()), |(moment, _)| sink.put(&moment, &[]))
    }

    /// `None` if nothing has changed, or if the pixels could be of a hold.
    fn look(&mut self) -> Option<(Moment, Vec<u8>)> {
        let (lease, term) = (LeaseFile::new(ControlDir::here()), self.term);
        let is_agents = || lease.read().term() == term;
        let (moment, image) =
            (Moment::now(Kind::Picture), is_agents().then(|| self.session.run(Display::capture))?.ok()?);
        let mut hasher = DefaultHasher::new();
        hasher.write(image.pixels());
        let earlier = self.last_look.replace((Instant::now(), hasher.finish()));
        if !is_agents() || earlier.is_some_and(|(_, hash)| hash == hasher.finish()) {
            return None;
        }
        Some((
            Moment { screen: Some([image.size.width, image.size.height]), ..moment },
            image.thumbnail().bytes,
        ))
    }
}
