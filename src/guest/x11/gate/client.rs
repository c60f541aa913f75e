//! One program's connection through the gate. It does no I/O, and time is an argument.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use bytes::{Buf as _, BytesMut};
use x11rb::protocol::xproto as core;

use super::awake::{Errands, Rules};
use super::deferred::{self, Deferred};
use super::events::{self, Kind, Switch};
use super::grabs::{self, PassiveGrabs};
use super::requests::{self, Verdict};
use super::resources::Resources;
use super::sequence::Sequence;
use super::server::{Extension, Server};
use super::setup::{self, Greeting};
use super::wire::{self, Fields as _, MESSAGE_LEN, Malformed, Request};

/// With this much waiting in one direction, no more is read for it.
const BACKLOG: usize = 256 << 10;

/// A program whose input began during a hold is heard again after it has been silent for this long.
const PAUSE: Duration = Duration::from_millis(500);

/// No request has this opcode, so the server answers it with an error, in its proper turn.
const REFUSED: u8 = 126;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The agent holds the lease.
    Open,
    /// Its requests wait, and it gets no event that tells of the hold.
    Asleep,
    /// A person who holds the lease has turned to this program.
    Awake,
}

#[derive(Clone)]
pub(super) struct Cookies {
    pub(super) published: Vec<u8>,
    pub(super) of_server: Vec<u8>,
}

#[derive(PartialEq, Eq)]
enum Stage {
    Stranger,
    Admitted,
    /// The server has been greeted.
    Connected,
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Client {
    pub(super) to_server: BytesMut,
    pub(super) to_program: BytesMut,
    pub(super) is_confined: bool,
    /// Since this was last taken, the program has sent input, or some other event to the browser.
    pub(super) has_sent_input: bool,
    /// Since this was last taken, it has asked for something that a browser which sleeps would not give.
    pub(super) needs_browser: bool,
    from_server: BytesMut,
    from_program: BytesMut,
    mode: Mode,
    stage: Stage,
    /// Set once the server has accepted the connection.
    resources: Option<Resources>,
    sequence: Sequence,
    may_be_big: bool,
    /// What is left of the server's present reply, and whether it goes to the client.
    reply_left: (usize, bool),

    /// How many bytes at the front of `from_program` were sent during a hold. The input among them is dropped.
    stale: usize,
    /// While it is set, all input is dropped. It is the time of the last request.
    muted: Option<Instant>,
    /// The server has dealt with the last change of mode once it has answered this request.
    barrier: u64,
    /// Events are from a hold until the server has answered this request.
    reopened: u64,
    deferred: Deferred,
    passive_grabs: PassiveGrabs,
    /// What the program has seen go down, and so has to see come up.
    down: HashSet<Switch>,
    errands: Errands,
    last_press: Option<u32>,
    has_woken: bool,
    has_grabbed: bool,
    is_stalled: bool,
}

impl Client {
    /// `held_at` is the present time, if the agent does not hold the lease.
    pub(super) fn new(mode: Mode, held_at: Option<Instant>) -> Self {
        Self {
            to_server: BytesMut::new(),
            to_program: BytesMut::new(),
            is_confined: false,
            has_sent_input: false,
            needs_browser: false,
            from_server: BytesMut::new(),
            from_program: BytesMut::new(),
            mode,
            stage: Stage::Stranger,
            resources: None,
            sequence: Sequence::default(),
            may_be_big: false,
            reply_left: (0, false),
            stale: 0,
            muted: held_at.filter(|_| mode == Mode::Asleep),
            barrier: 0,
            reopened: 0,
            deferred: Deferred::default(),
            passive_grabs: PassiveGrabs::default(),
            down: HashSet::new(),
            errands: Errands::default(),
            last_press: None,
            has_woken: false,
            has_grabbed: false,
            is_stalled: false,
        }
    }

    pub(super) fn mode(&self) -> Mode {
        self.mode
    }

    pub(super) fn is_stranger(&self) -> bool {
        self.stage == Stage::Stranger
    }

    pub(super) fn resource_base(&self) -> Option<u32> {
        self.resources.as_ref().map(Resources::base)
    }

    /// Says whether the server has dealt with all that the program sent before the last change of mode or [`Self::mark`].
    pub(super) fn is_settled(&self) -> bool {
        self.sequence.has_reached(self.barrier)
    }

    /// The server's time of the person's last press in this program's windows.
    pub(super) fn last_press(&self) -> Option<u32> {
        self.last_press
    }

    pub(super) fn may_have_keyboard(&self) -> bool {
        self.has_grabbed
    }

    pub(super) fn wants_from_client(&self) -> bool {
        let awaits_rest = Request::frame(&self.from_program, self.may_be_big) == Ok(None);
        self.to_server.len() < BACKLOG && (self.from_program.len() < BACKLOG || awaits_rest)
    }

    pub(super) fn wants_from_server(&self) -> bool {
        // A program that is stopped must not keep the gate from seeing its barrier.
        self.to_program.len() < if self.is_settled() { BACKLOG } else { 64 * BACKLOG }
    }

    pub(super) fn handle_client(&mut self, bytes: &[u8], now: Instant) {
        self.from_program.extend_from_slice(bytes);
        if self.mode == Mode::Open {
            self.muted = self.muted.filter(|last| now - *last < PAUSE).map(|_| now);
        } else {
            self.stale = self.from_program.len();
        }
    }

    pub(super) fn handle_server(&mut self, bytes: &[u8]) {
        self.from_server.extend_from_slice(bytes);
    }

    pub(super) fn set_mode(&mut self, mode: Mode, server: &Server, now: Instant) {
        let earlier = std::mem::replace(&mut self.mode, mode);
        if earlier == mode {
            return;
        }
        self.stale = self.from_program.len();
        self.is_stalled = false;
        match mode {
            Mode::Awake => {
                self.has_woken = true;
                self.muted = None;
            }
            Mode::Asleep => {
                self.errands = Errands::default();
                let passive = if earlier == Mode::Open { self.passive_grabs.to_lift() } else { Vec::new() };
                // In this order, or a passive grab could become an active one in between.
                self.inject(&[passive, grabs::to_lift_active(server)].concat());
                self.mark();
            }
            Mode::Open => {
                (self.has_woken, self.has_grabbed, self.last_press) = (false, false, None);
                // More that was sent during the hold may be waiting in the socket.
                self.muted = (self.muted.is_some() || self.from_program.len() >= BACKLOG).then_some(now);
                self.inject(&self.passive_grabs.to_restore());
                self.mark();
                self.reopened = self.barrier;
            }
        }
    }

    /// Has the server confirm that it has dealt with all so far, and has sent every event so far.
    pub(super) fn mark(&mut self) {
        if self.stage == Stage::Connected {
            self.barrier = self.send_marker();
        }
    }

    fn send_marker(&mut self) -> u64 {
        self.to_server.extend(wire::request(core::GET_INPUT_FOCUS_REQUEST, 0, &[]));
        self.sequence.count_marker()
    }

    fn inject(&mut self, requests: &[Vec<u8>]) {
        for request in requests.iter().filter(|_| self.stage == Stage::Connected) {
            self.to_server.extend_from_slice(request);
            self.sequence.count_ours();
        }
    }

    /// Moves the requests that may go to [`Self::to_server`].
    pub(super) fn pass_requests(&mut self, server: &Server, cookies: &Cookies) -> Result<(), Malformed> {
        self.greet(cookies)?;
        while self.mode != Mode::Asleep
            && !self.is_stalled
            && let Some(resources) = &mut self.resources
            && let Some(length) = Request::frame(&self.from_program, self.may_be_big)?
        {
            let mut request = Request::new(&mut self.from_program[..length]);
            let mut verdict = requests::judge(&mut request, server, self.is_confined);
            if (self.stale > 0 || self.muted.is_some()) && requests::is_input(&request, server) {
                verdict = Verdict::Skip;
            } else if verdict == Verdict::Pass && self.mode == Mode::Awake {
                let rules = Rules { server, resources, errands: &self.errands };
                let (window, property) = (request.card32(4), request.card32(8));
                if request.major == core::GET_PROPERTY_REQUEST && rules.is_private(window, property) {
                    self.deferred.push(deferred::property_change(window, property), server);
                }
                verdict = rules.judge(&mut request);
                self.has_grabbed |= grabs::takes_keyboard(&request, server);
            }
            if verdict == Verdict::Stall {
                tracing::debug!(request.major, request.minor, "a request waits for the hand-back");
                self.is_stalled = true;
                break;
            }
            self.passive_grabs.note(&request, server)?;
            if verdict == Verdict::Pass {
                resources.note(&request, server);
                self.has_sent_input |= requests::can_drive_browser(&request, server);
                self.needs_browser |= requests::needs_browser(&request, server);
                self.may_be_big |= (server.extension(request.major), request.minor, length)
                    == (Some(Extension::BigRequests), 0, 4);
                self.to_server.extend_from_slice(&self.from_program[..length]);
            } else {
                let stand_in = if verdict == Verdict::Skip { core::NO_OPERATION_REQUEST } else { REFUSED };
                self.to_server.extend(wire::request(stand_in, 0, &[]));
            }
            self.from_program.advance(length);
            self.stale = self.stale.saturating_sub(length);
            self.sequence.count_theirs();
            if self.sequence.needs_marker() {
                self.send_marker();
            }
        }
        Ok(())
    }

    fn greet(&mut self, cookies: &Cookies) -> Result<(), Malformed> {
        if self.stage == Stage::Stranger {
            match setup::check(&self.from_program, &cookies.published) {
                Greeting::Incomplete => {}
                Greeting::Accepted(length) => {
                    self.from_program.advance(length);
                    self.stale = self.stale.saturating_sub(length);
                    self.stage = Stage::Admitted;
                }
                Greeting::Refused(answer) => {
                    self.to_program.extend(answer);
                    return Err(Malformed);
                }
            }
        }
        if self.stage == Stage::Admitted && self.mode != Mode::Asleep {
            self.to_server.extend(setup::greeting(&cookies.of_server));
            self.stage = Stage::Connected;
        }
        Ok(())
    }

    /// Moves what the program may hear to [`Self::to_program`]. With `may_wake`, a person's press wakes it.
    pub(super) fn pass_messages(&mut self, server: &Server, may_wake: bool, now: Instant) {
        if self.resources.is_none() {
            let length = setup::answer_len(&self.from_server);
            let Some(answer) = wire::take(&mut self.from_server, length) else { return };
            self.resources = setup::resource_base(&answer).map(|base| Resources::new(base, server));
            self.to_program.extend(answer);
        }
        self.pass_deferred(server, now);
        while self.pass_rest_of_reply() && self.from_server.len() >= MESSAGE_LEN {
            let (code, more) = (self.from_server[0] & 0x7f, self.from_server.card32(4) as usize * 4);
            let length = MESSAGE_LEN + if code == core::GE_GENERIC_EVENT { more } else { 0 };
            let Some(mut message) = wire::take(&mut self.from_server, length) else { break };
            if code != core::KEYMAP_NOTIFY_EVENT {
                self.sequence.see(message.card16(2));
            }
            if code >= core::KEY_PRESS_EVENT {
                self.pass_event(&mut message, server, may_wake, now);
                continue;
            }
            let (is_error, is_theirs) = (code == 0, !self.sequence.is_at_ours());
            if is_error && message[10] == REFUSED {
                message[1] = core::ACCESS_ERROR;
            }
            if is_theirs {
                self.deliver(&mut message);
            }
            self.reply_left = (if is_error { 0 } else { more }, is_theirs);
            if !is_theirs {
                self.pass_deferred(server, now);
            }
        }
    }

    /// Says whether the reply is over.
    fn pass_rest_of_reply(&mut self) -> bool {
        let (left, is_theirs) = &mut self.reply_left;
        let piece = self.from_server.split_to(self.from_server.len().min(*left));
        *left -= piece.len();
        if *is_theirs {
            self.to_program.extend_from_slice(&piece);
        }
        *left == 0
    }

    fn pass_event(&mut self, event: &mut [u8], server: &Server, may_wake: bool, now: Instant) {
        let Some(resources) = &self.resources else { return };
        let kind = events::classify(event, resources, server);
        let is_open = self.mode == Mode::Open && self.sequence.has_reached(self.reopened);
        let wakes = match kind {
            Kind::Press { .. } | Kind::Summons => true,
            Kind::SelectionRequest(_) => self.has_woken,
            _ => false,
        };
        // Until its grab has been lifted, the keys that reach a program may be meant for another.
        if wakes && may_wake && self.mode == Mode::Asleep && (self.is_settled() || !self.has_grabbed) {
            self.has_grabbed = false;
            self.set_mode(Mode::Awake, server, now);
            self.pass_deferred(server, now);
        }
        let is_heard = is_open || self.mode == Mode::Awake;
        let passes = match kind {
            Kind::Press { switch, time, pastes } if is_heard => {
                self.down.insert(switch);
                (self.last_press, self.errands.paste) = (Some(time), pastes && !is_open);
                true
            }
            Kind::Release(switch) => self.down.remove(&switch) || is_open,
            Kind::SelectionRequest(requestor) => {
                self.errands.requestor = Some(requestor).filter(|_| self.mode == Mode::Awake);
                true
            }
            Kind::Harmless | Kind::Summons => true,
            Kind::ForAwake => is_heard,
            Kind::Press { .. } | Kind::ForLater | Kind::Never => is_open,
        };
        if passes {
            self.deliver(event);
        } else if matches!(kind, Kind::ForAwake | Kind::ForLater) {
            self.deferred.push(event.to_vec(), server);
        }
    }

    /// Those that still have to wait are deferred again.
    fn pass_deferred(&mut self, server: &Server, now: Instant) {
        if self.mode != Mode::Asleep && self.reply_left.0 == 0 && !self.deferred.is_empty() {
            self.deferred.take().for_each(|mut event| self.pass_event(&mut event, server, false, now));
        }
    }

    fn deliver(&mut self, message: &mut [u8]) {
        if message[0] & 0x7f != core::KEYMAP_NOTIFY_EVENT {
            wire::put(message, 2, &self.sequence.for_client().to_ne_bytes());
        }
        self.to_program.extend_from_slice(message);
    }
}
