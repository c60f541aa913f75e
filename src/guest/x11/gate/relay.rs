//! The gate's thread: it moves bytes, and decides which programs are awake.

use std::io::Read as _;
use std::os::fd::AsFd as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use super::client::{Client, Cookies, Mode};
use super::connection::Connection;
use super::observer::{Observation, Observer};
use super::server::Server;
use super::socket::Socket;
use super::{Admission, Order, Report, lineage};
use crate::guest::confine::Peer;
use crate::guest::x11::XError;
use crate::guest::{DisplayNumber, LastUse, Recorder};
use crate::lease::Side;
use crate::os::{self, PollFlags};
use crate::state::LeaseFile;
use crate::state::timeline::{Kind, Moment};

/// More than the X server takes.
const MAX_CONNECTIONS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Open,
    /// A person holds the lease, and may wake programs.
    Held,
    /// The hold is over, but the person's last input may still be on its way from the server.
    Ending,
    /// The lease is unreadable, or the guest has yet to follow it.
    Closed,
}

pub(super) struct Relay {
    pub(super) listeners: Vec<UnixListener>,
    pub(super) display: DisplayNumber,
    pub(super) cookies: Cookies,
    pub(super) lease: LeaseFile,
    pub(super) observer: Observer,
    pub(super) server: Server,
    pub(super) orders: Receiver<(Order, Sender<Report>)>,
    /// Readable when there is an order.
    pub(super) bell: UnixStream,
    pub(super) last_use: LastUse,
    pub(super) recorder: Recorder,
}

struct State {
    admission: Admission,
    standing: Standing,
    connections: Vec<Connection>,
    /// Those who wait for every connection to settle.
    waiting: Vec<Sender<Report>>,
    was_uncovered: bool,
    has_sent_input: bool,
}

impl Relay {
    /// Returns only if the X server fails.
    pub(super) fn run(mut self, admission: Admission) -> Result<std::convert::Infallible, XError> {
        let mut state = State {
            admission,
            standing: Standing::Open,
            connections: Vec::new(),
            waiting: Vec::new(),
            was_uncovered: false,
            has_sent_input: false,
        };
        let mut buffer = vec![0; 128 << 10];
        loop {
            let (readable, has_callers) = self.wait(&state.connections);
            let now = Instant::now();
            for (connection, readable) in state.connections.iter_mut().zip(readable) {
                connection.read(readable, &mut buffer, now);
            }
            self.take_orders(&mut state);
            // The lease is read after the bytes, so none that was sent during a hold passes as the agent's.
            self.follow_lease(&mut state, now)?;
            while let Some(observation) = self.observer.next()? {
                match observation {
                    Observation::Press(time) => state.doubt(time),
                    Observation::Uncovered => state.was_uncovered = true,
                }
            }
            if has_callers {
                self.accept(&mut state, now);
            }
            self.pass(&mut state, now);
            if state.standing == Standing::Ending && state.is_settled() {
                self.set_standing(&mut state, Standing::Closed, now)?;
                self.follow_lease(&mut state, now)?;
                self.pass(&mut state, now);
            }
            if state.is_settled() {
                for waiting in std::mem::take(&mut state.waiting) {
                    waiting.send(self.report(&state)).ok();
                }
            }
        }
    }

    /// Says which sockets of each connection can be read, and whether a program is waiting to connect.
    fn wait(&self, connections: &[Connection]) -> (Vec<[bool; 2]>, bool) {
        let interests: Vec<_> = connections.iter().map(Connection::interests).collect();
        let own = [self.bell.as_fd(), self.observer.as_fd()].into_iter();
        let own = own.chain(self.listeners.iter().map(UnixListener::as_fd)).map(|fd| (fd, PollFlags::POLLIN));
        let polled: Vec<_> = interests.iter().flatten().flatten().copied().chain(own).collect();
        let mut events =
            os::poll(&polled, None).into_iter().map(|events| !(events - PollFlags::POLLOUT).is_empty());
        let readable = interests
            .iter()
            .map(|pair| pair.map(|interest| interest.and_then(|_| events.next()) == Some(true)));
        (readable.collect(), events.skip(2).any(|is_readable| is_readable))
    }

    fn take_orders(&mut self, state: &mut State) {
        while self.bell.read(&mut [0; 16]).is_ok_and(|length| length > 0) {}
        while let Ok((order, reply)) = self.orders.try_recv() {
            match order {
                Order::Admit(admission) => {
                    state.was_uncovered &= admission == Admission::Nobody;
                    state.admission = admission;
                    state.waiting.push(reply);
                }
                Order::DropUnsettled => {
                    state.connections.retain(|connection| connection.client.is_settled());
                    state.waiting.push(reply);
                }
                Order::Report => drop(reply.send(self.report(state))),
            }
        }
    }

    fn report(&self, state: &State) -> Report {
        let is_grabbing = |client: &Client| client.mode() == Mode::Awake && client.may_have_keyboard();
        Report {
            gated: self.server.gated.clone(),
            resource_mask: self.server.resource_mask,
            has_grab: state.connections.iter().any(|connection| is_grabbing(&connection.client)),
            was_uncovered: state.was_uncovered,
            has_sent_input: state.has_sent_input,
        }
    }

    fn follow_lease(&self, state: &mut State, now: Instant) -> Result<(), XError> {
        let standing = match state.admission {
            Admission::Everyone => Standing::Open,
            Admission::Under(term) if self.lease.read().term() == term => match term.side {
                Side::Agent => Standing::Open,
                Side::Human => Standing::Held,
                Side::Unknown => Standing::Closed,
            },
            Admission::Under(_) | Admission::Nobody => Standing::Closed,
        };
        match state.standing {
            Standing::Held if standing != Standing::Held => {
                state.standing = Standing::Ending;
                state.connections.iter_mut().for_each(|connection| connection.client.mark());
            }
            Standing::Ending => {}
            earlier if earlier != standing => self.set_standing(state, standing, now)?,
            _ => {}
        }
        Ok(())
    }

    fn set_standing(&self, state: &mut State, standing: Standing, now: Instant) -> Result<(), XError> {
        state.standing = standing;
        self.observer.set_watching(standing != Standing::Open)?;
        for connection in &mut state.connections {
            let mode = if standing == Standing::Open { Mode::Open } else { Mode::Asleep };
            connection.client.set_mode(mode, &self.server, now);
            (connection.awake_since, connection.doubtful_press) = (None, None);
        }
        Ok(())
    }

    fn accept(&self, state: &mut State, now: Instant) {
        for (socket, _) in self.listeners.iter().filter_map(|listener| listener.accept().ok()) {
            let Peer { pid, is_confined } = Peer::of(&socket);
            let awake = state.connections.iter().filter_map(|other| other.pid.zip(other.awake_since));
            let mode = match state.standing {
                Standing::Open => Mode::Open,
                Standing::Held
                    if pid.is_some_and(|pid| {
                        lineage::is_started_by_person(pid, &awake.collect::<Vec<_>>())
                    }) =>
                {
                    Mode::Awake
                }
                Standing::Held | Standing::Ending | Standing::Closed => Mode::Asleep,
            };
            if state.connections.len() >= MAX_CONNECTIONS {
                // Any user can connect, and must not be able to crowd out the screen's own programs.
                let Some(stranger) = state.connections.iter().position(|other| other.client.is_stranger())
                else {
                    continue;
                };
                state.connections.remove(stranger);
            }
            let mut client = Client::new(mode, (!self.lease.read().agent_may_act()).then_some(now));
            client.is_confined = is_confined;
            state.connections.extend(Socket::new(socket).map(|socket| Connection::new(socket, pid, client)));
        }
    }

    fn pass(&mut self, state: &mut State, now: Instant) {
        let has_person = matches!(state.standing, Standing::Held | Standing::Ending);
        for connection in &mut state.connections {
            connection.client.pass_messages(&self.server, has_person, now);
        }
        if has_person {
            state.wake_siblings(&self.server, now);
            state.resolve_doubts(&self.server, now);
        }
        self.server.gated.clear();
        self.server
            .gated
            .extend(state.connections.iter().filter_map(|connection| connection.client.resource_base()));
        for connection in &mut state.connections {
            connection.pass_requests(&self.server, &self.cookies);
            if std::mem::take(&mut connection.client.has_sent_input) {
                state.has_sent_input = true;
                if let Admission::Under(term) = state.admission {
                    self.recorder.note_action(Moment::now(Kind::Input), term, None);
                }
            }
            if std::mem::take(&mut connection.client.needs_browser) {
                self.last_use.note();
            }
            connection.write(self.display);
        }
        state.connections.retain(|connection| !connection.is_over());
    }
}

impl State {
    fn is_settled(&self) -> bool {
        self.connections.iter().all(|connection| connection.client.is_settled())
    }

    /// A press reaches the gate before or after the program that it is for. A marker brings whichever is missing.
    fn doubt(&mut self, time: u32) {
        for connection in
            self.connections.iter_mut().filter(|connection| connection.client.mode() == Mode::Awake)
        {
            connection.doubtful_press = Some(time);
            connection.client.mark();
        }
    }

    /// A program wakes with all its connections.
    fn wake_siblings(&mut self, server: &Server, now: Instant) {
        let is_new = |connection: &&Connection| {
            connection.client.mode() == Mode::Awake && connection.awake_since.is_none()
        };
        let woken: Vec<_> =
            self.connections.iter().filter(is_new).filter_map(|connection| connection.pid).collect();
        for connection in &mut self.connections {
            if connection.pid.is_some_and(|pid| woken.contains(&pid)) {
                connection.client.set_mode(Mode::Awake, server, now);
            }
            if connection.client.mode() == Mode::Awake {
                connection.awake_since.get_or_insert(now);
            }
        }
    }

    /// Puts to sleep each program that has not got the person's last press.
    fn resolve_doubts(&mut self, server: &Server, now: Instant) {
        for index in 0..self.connections.len() {
            let Connection { pid, doubtful_press: Some(time), .. } = self.connections[index] else {
                continue;
            };
            let program = self.connections.iter().enumerate();
            let mut program = program
                .filter(|(other, connection)| *other == index || (pid.is_some() && connection.pid == pid));
            if !program.clone().all(|(_, connection)| connection.client.is_settled()) {
                continue;
            }
            // The server's clock wraps.
            let is_no_earlier = |press: u32| press.wrapping_sub(time).cast_signed() >= 0;
            let was_theirs =
                program.any(|(_, connection)| connection.client.last_press().is_some_and(is_no_earlier));
            let connection = &mut self.connections[index];
            connection.doubtful_press = None;
            if !was_theirs {
                connection.client.set_mode(Mode::Asleep, server, now);
                connection.awake_since = None;
            }
        }
    }
}
