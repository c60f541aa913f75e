//! X programs for the tests of the gate, and a screen on which a person holds control in front of them.

use std::net::Shutdown;
use std::os::fd::AsFd as _;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::mpsc;

use serde_json::json;
use x11rb::connection::{Connection as _, RequestConnection as _};
use x11rb::protocol::Event;
use x11rb::protocol::shm::ConnectionExt as _;
use x11rb::protocol::xproto::{
    AtomEnum, ChangeWindowAttributesAux, ConnectionExt as _, CreateWindowAux, EventMask, InputFocus,
    PropMode, WindowClass,
};
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{COPY_DEPTH_FROM_PARENT, COPY_FROM_PARENT, CURRENT_TIME};

use crate::fixture::witness::connect_with;
use crate::fixture::{Machine, Run, Server, Viewer, timeout, wait_until};

pub(super) const KEY_A: u8 = 38;
pub(super) const SECRET_COLOUR: u32 = 0x0012_3456;

/// A point in the trusted window, and one in a hostile program's.
pub(super) const IN_TRUSTED: (u8, u8) = (20, 60);
pub(super) const IN_HOSTILE: (u8, u8) = (120, 60);

pub(super) struct Program {
    pub(super) x: RustConnection,
    pub(super) root: u32,
    /// 80 pixels square, at a height of 40.
    pub(super) window: u32,
    /// Memory that it shares with the server, and its id there.
    pub(super) memory: std::fs::File,
    pub(super) segment: u32,
    keys: usize,
    /// Dropping it calls off the time limit.
    _done: mpsc::Sender<()>,
}

impl Program {
    fn new(binding: &[String; 2], left: i16) -> Self {
        let x = connect_with(binding).unwrap();
        let (root, window) = (x.setup().roots[0].root, x.generate_id().unwrap());
        let events = EventMask::KEY_PRESS | EventMask::BUTTON_PRESS;
        let attributes = CreateWindowAux::new().override_redirect(1).event_mask(events);
        let (depth, class) = (COPY_DEPTH_FROM_PARENT, WindowClass::INPUT_OUTPUT);
        x.create_window(depth, window, root, left, 40, 80, 80, 0, class, COPY_FROM_PARENT, &attributes)
            .unwrap();
        x.map_window(window).unwrap();
        let segment = x.generate_id().unwrap();
        let memory = x.shm_create_segment(segment, 1 << 16, false).unwrap().reply().unwrap().shm_fd.into();
        // Asked now, since it could not be during a hold.
        x.extension_information("XTEST").unwrap();
        // A program that sleeps would otherwise wait for good.
        let (socket, (done, ended)) =
            (UnixStream::from(x.stream().as_fd().try_clone_to_owned().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            ended.recv_timeout(timeout()).ok();
            socket.shutdown(Shutdown::Both).ok();
        });
        Self { x, root, window, memory, segment, keys: 0, _done: done }
    }

    pub(super) fn atom(&self, name: &str) -> u32 {
        self.x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom
    }

    /// All events up to now. It waits for as long as the program sleeps.
    pub(super) fn events(&self) -> Vec<Event> {
        self.x.sync().unwrap();
        std::iter::from_fn(|| self.x.poll_for_event().unwrap()).collect()
    }

    /// How many key presses it has had so far.
    pub(super) fn keys(&mut self) -> usize {
        self.keys += self.events().iter().filter(|event| matches!(event, Event::KeyPress(_))).count();
        self.keys
    }

    pub(super) fn listen(&self, window: u32, events: EventMask) {
        self.x
            .change_window_attributes(window, &ChangeWindowAttributesAux::new().event_mask(events))
            .unwrap();
        self.x.sync().unwrap();
    }

    pub(super) fn focus(&self) {
        self.x.set_input_focus(InputFocus::NONE, self.window, CURRENT_TIME).unwrap();
        self.x.sync().unwrap();
    }

    pub(super) fn paint(&self, colour: u32) {
        self.x
            .change_window_attributes(self.window, &ChangeWindowAttributesAux::new().background_pixel(colour))
            .unwrap();
        self.x.clear_area(false, self.window, 0, 0, 0, 0).unwrap();
        self.x.sync().unwrap();
    }

    pub(super) fn set_title(&self, title: &str) {
        self.x
            .change_property8(
                PropMode::REPLACE,
                self.window,
                AtomEnum::WM_NAME,
                AtomEnum::STRING,
                title.as_bytes(),
            )
            .unwrap();
        self.x.sync().unwrap();
    }
}

pub(super) fn shows_secret(pixels: &[u8]) -> bool {
    pixels.chunks(4).any(|pixel| pixel[..3] == SECRET_COLOUR.to_le_bytes()[..3])
}

pub(super) struct Stage<'a> {
    pub(super) person: Viewer,
    /// It stands for the browser: it is on the real server, and has the focus.
    pub(super) trusted: Program,
    pub(super) hostile: Program,
    binding: [String; 2],
    machine: &'a Machine,
}

impl Stage<'_> {
    pub(super) fn another_hostile(&self) -> Program {
        Program::new(&self.binding, 200)
    }

    pub(super) fn is_gated(&self) -> bool {
        self.binding != self.machine.server_binding()
    }

    /// What the pane would say of the keyboard.
    pub(super) fn keyboard_owner(&mut self) -> String {
        let answer = self.person.rpc.call("botscreen.keyboard", json!({"viewer_id": self.person.id}));
        answer["owner"].as_str().unwrap().to_owned()
    }

    /// Returns once what the hostile program has sent has reached the server, or is held by the gate.
    pub(super) fn let_through(&mut self) {
        self.hostile.x.flush().unwrap();
        if self.is_gated() {
            // Each answer takes the gate one round.
            (0..3).for_each(|_| drop(self.keyboard_owner()));
        } else {
            self.hostile.x.sync().unwrap();
        }
        self.trusted.x.sync().unwrap();
    }

    /// The person clicks in the hostile window.
    pub(super) fn turn_to_hostile(&mut self) {
        self.person.click(IN_HOSTILE.0, IN_HOSTILE.1);
        wait_until("the click", || {
            self.hostile.events().iter().any(|event| matches!(event, Event::ButtonPress(_)))
        });
    }
}

/// With its name. It says whether it has succeeded.
type Attack<'a> = (&'a str, &'a dyn Fn(&mut Stage<'_>) -> bool);

/// Runs each attack on the real server, where it must succeed, and then through the gate, where it must not.
#[track_caller]
pub(super) fn assert_gate_stops(attacks: &[Attack<'_>]) {
    let machine = Machine::started();
    let server = Server::start(&machine);
    for (name, attack) in attacks {
        let outcomes = [false, true].map(|is_gated| attack(&mut stage(&machine, &server, is_gated)));
        assert_eq!(outcomes, [true, false], "{name}: without the gate, and with it");
    }
}

pub(super) fn stage<'a>(machine: &'a Machine, server: &Server, is_gated: bool) -> Stage<'a> {
    machine.run("release --force").ok();
    let published = [":20".to_owned(), machine.state("Xauthority").display().to_string()];
    let binding = if is_gated { published } else { machine.server_binding() };
    let trusted = Program::new(&machine.server_binding(), 0);
    trusted.paint(0);
    trusted.focus();
    Stage {
        person: Viewer::watching(server),
        trusted,
        hostile: Program::new(&binding, 100),
        binding,
        machine,
    }
}

/// Starts a program during a hold, and returns once the gate has taken its connection.
pub(super) fn begin_asleep(holder: &mut Viewer, command: &mut Command) -> Child {
    let sockets =
        || std::fs::read_to_string("/proc/thread-self/net/unix").unwrap().matches("X11-unix/X20\n").count();
    let (before, child) = (sockets(), command.begin());
    wait_until("the program to connect", || sockets() > before);
    for _ in 0..3 {
        holder.rpc.call("botscreen.keyboard", json!({"viewer_id": holder.id}));
    }
    child
}
