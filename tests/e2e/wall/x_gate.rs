//! The bot's X programs during a hold.

use std::os::unix::fs::FileExt as _;

use nix::sys::signal::Signal;
use x11rb::connection::{Connection as _, RequestConnection as _};
use x11rb::protocol::Event;
use x11rb::protocol::shm::ConnectionExt as _;
use x11rb::protocol::xinput::{self, ConnectionExt as _, XIEventMask};
use x11rb::protocol::xkb::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{
    AtomEnum, ConfigureWindowAux, ConnectionExt as _, CreateGCAux, EventMask, GrabMode, ImageFormat,
    KEY_PRESS_EVENT, KEY_RELEASE_EVENT, ModMask, PropMode, Rectangle, StackMode,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::x_program::{
    IN_HOSTILE, KEY_A, Program, SECRET_COLOUR, Stage, assert_gate_stops, begin_asleep, shows_secret, stage,
};
use crate::fixture::{Bot, Machine, Place, Run, SHIFT, Server, Viewer, assert_has, wait_until};
use crate::places::{expect_typed, open_terminal};

const ASYNC: GrabMode = GrabMode::ASYNC;

pub(super) fn select_xi2(program: &Program, window: u32, events: XIEventMask) {
    program.x.xinput_xi_query_version(2, 2).unwrap().reply().unwrap();
    let mask = xinput::EventMask { deviceid: xinput::Device::ALL.into(), mask: vec![events] };
    program.x.xinput_xi_select_events(window, &[mask]).unwrap().check().unwrap();
}

pub(super) fn tap_a(program: &Program, delay_ms: u32) {
    program.x.xtest_fake_input(KEY_PRESS_EVENT, KEY_A, delay_ms, NONE, 0, 0, 0).unwrap();
    program.x.xtest_fake_input(KEY_RELEASE_EVENT, KEY_A, 0, NONE, 0, 0, 0).unwrap();
    program.x.flush().unwrap();
}

/// Has the person type a password for the trusted window, and gives all that the hostile program has heard by the end.
fn overhear(stage: &mut Stage<'_>) -> Vec<Event> {
    stage.hostile.events();
    stage.person.take_over();
    stage.person.key(SHIFT, true);
    stage.person.type_text("A");
    stage.person.key(SHIFT, false);
    stage.person.sync();
    stage.person.hand_back();
    stage.hostile.events()
}

#[test]
fn no_program_hears_the_keys_of_a_hold() {
    assert_gate_stops(&[
        ("raw events", &|stage| {
            select_xi2(&stage.hostile, stage.hostile.root, XIEventMask::RAW_KEY_PRESS);
            overhear(stage).iter().any(|event| matches!(event, Event::XinputRawKeyPress(_)))
        }),
        ("the events of another's window", &|stage| {
            stage.hostile.listen(stage.trusted.window, EventMask::KEY_PRESS | EventMask::KEY_RELEASE);
            overhear(stage).iter().any(|event| matches!(event, Event::KeyPress(_) | Event::KeyRelease(_)))
        }),
        ("the keyboard's own device, in a window under the pointer", &|stage| {
            select_xi2(&stage.hostile, stage.hostile.window, XIEventMask::KEY_PRESS);
            stage.hostile.x.warp_pointer(NONE, stage.hostile.window, 0, 0, 0, 0, 5, 5).unwrap();
            overhear(stage).iter().any(|event| matches!(event, Event::XinputKeyPress(_)))
        }),
        ("the state of the modifiers", &|stage| {
            let (x, none) = (&stage.hostile.x, xkb::MapPart::default());
            x.xkb_use_extension(1, 0).unwrap().reply().unwrap();
            let (keyboard, state) = (xkb::ID::USE_CORE_KBD.into(), xkb::EventType::STATE_NOTIFY);
            x.xkb_select_events(keyboard, 0_u16.into(), state, none, none, &xkb::SelectEventsAux::new())
                .unwrap();
            overhear(stage).iter().any(|event| matches!(event, Event::XkbStateNotify(_)))
        }),
        ("the number of changes to a window", &|stage| {
            stage.hostile.listen(stage.trusted.window, EventMask::PROPERTY_CHANGE);
            stage.person.take_over();
            for title in ["*", "**", "***"] {
                stage.trusted.set_title(title);
            }
            stage.person.hand_back();
            let changes = stage
                .hostile
                .events()
                .iter()
                .filter(|event| matches!(event, Event::PropertyNotify(_)))
                .count();
            assert!(changes > 0, "a program must learn that the title has changed");
            changes == 3
        }),
        ("a window around the trusted one", &|stage| {
            let moved = stage.hostile.x.reparent_window(stage.trusted.window, stage.hostile.window, 0, 0);
            moved.unwrap().check().is_ok()
        }),
        ("a window inside the trusted one", &|stage| {
            let moved = stage.hostile.x.reparent_window(stage.hostile.window, stage.trusted.window, 0, 0);
            moved.unwrap().check().is_ok()
        }),
    ]);
}

/// The program asks while the secret is there, and reads the answers after the hand-back. Says which it has learned.
pub(super) fn poll_for_secrets(stage: &mut Stage<'_>, which: &str) -> bool {
    let clipboard = stage.trusted.atom("CLIPBOARD");
    stage.trusted.paint(SECRET_COLOUR);
    stage.trusted.set_title("hunter2");
    stage.person.copy("hunter2");
    let (x, trusted) = (&stage.hostile.x, stage.trusted.window);
    let request = match which {
        "keys" => x.query_keymap().unwrap().sequence_number_of(),
        "pixels" => x
            .get_image(ImageFormat::Z_PIXMAP, stage.hostile.root, 0, 40, 80, 80, !0)
            .unwrap()
            .sequence_number_of(),
        "pixels, by way of a pixmap" => {
            let [pixmap, context] = [(); 2].map(|()| x.generate_id().unwrap());
            x.create_pixmap(24, pixmap, stage.hostile.root, 80, 80).unwrap();
            x.create_gc(context, pixmap, &CreateGCAux::new()).unwrap();
            x.poly_fill_rectangle(pixmap, context, &[Rectangle { x: 0, y: 0, width: 80, height: 80 }])
                .unwrap();
            x.copy_area(trusted, pixmap, context, 0, 0, 0, 0, 80, 80).unwrap();
            x.get_image(ImageFormat::Z_PIXMAP, pixmap, 0, 0, 80, 80, !0).unwrap().sequence_number_of()
        }
        "pixels, in shared memory" => {
            let format = ImageFormat::Z_PIXMAP.into();
            x.shm_get_image(stage.hostile.root, 0, 40, 80, 80, !0, format, stage.hostile.segment, 0)
                .unwrap()
                .sequence_number_of()
        }
        "title" => x
            .get_property(false, trusted, AtomEnum::WM_NAME, AtomEnum::ANY, 0, 99)
            .unwrap()
            .sequence_number_of(),
        "clipboard" => {
            let (window, place) = (stage.hostile.window, AtomEnum::WM_ICON_NAME);
            x.convert_selection(window, clipboard, AtomEnum::STRING.into(), place, CURRENT_TIME).unwrap();
            stage.let_through();
            stage.person.sync();
            let asked = stage.hostile.x.get_property(false, window, place, AtomEnum::ANY, 0, 99);
            asked.unwrap().sequence_number_of()
        }
        _ => unreachable!(),
    };
    stage.let_through();
    stage.trusted.paint(0);
    stage.trusted.set_title("");
    stage.person.hand_back();
    let reply = stage.hostile.x.wait_for_reply_or_error(request).unwrap();
    match which {
        "keys" => reply[8..40] != [0; 32],
        "title" | "clipboard" => reply[32..].starts_with(b"hunter2"),
        "pixels, in shared memory" => {
            let mut pixels = [0; 400];
            stage.hostile.memory.read_exact_at(&mut pixels, 0).unwrap();
            shows_secret(&pixels)
        }
        _ => shows_secret(&reply[32..]),
    }
}

trait Unawaited {
    /// Lets go of the connection, and keeps the reply for later.
    fn sequence_number_of(self) -> u64;
}

impl<R> Unawaited for x11rb::cookie::Cookie<'_, x11rb::rust_connection::RustConnection, R>
where
    R: x11rb::x11_utils::TryParse,
{
    fn sequence_number_of(self) -> u64 {
        std::mem::ManuallyDrop::new(self).sequence_number()
    }
}

pub(super) const POLLED: [&str; 6] =
    ["keys", "pixels", "pixels, by way of a pixmap", "pixels, in shared memory", "title", "clipboard"];

#[test]
fn no_program_can_poll_for_keys_pixels_titles_or_the_clipboard() {
    let attacks = POLLED.map(|which| {
        move |stage: &mut Stage<'_>| {
            stage.person.take_over();
            stage.person.key('a'.into(), true);
            poll_for_secrets(stage, which)
        }
    });
    let named = POLLED.into_iter().zip(&attacks).map(|(name, attack)| (name, attack as _));
    assert_gate_stops(&named.collect::<Vec<_>>());
}

#[test]
fn a_hold_leaves_no_pixels_and_no_track_of_the_pointer_behind() {
    assert_gate_stops(&[
        ("pixels in a window that does not repaint", &|stage| {
            stage.person.take_over();
            let (x, window) = (&stage.trusted.x, stage.trusted.window);
            x.configure_window(window, &ConfigureWindowAux::new().x(100).stack_mode(StackMode::ABOVE))
                .unwrap();
            stage.trusted.paint(SECRET_COLOUR);
            x.unmap_window(window).unwrap().check().unwrap();
            stage.let_through();
            stage.person.hand_back();
            let image =
                stage.hostile.x.get_image(ImageFormat::Z_PIXMAP, stage.hostile.window, 0, 0, 80, 80, !0);
            shows_secret(&image.unwrap().reply().unwrap().data)
        }),
        ("the history of the pointer, as on a keypad on the screen", &|stage| {
            stage.person.take_over();
            for x in [11, 22, 33] {
                stage.person.pointer(0, x, 60);
            }
            stage.person.sync();
            stage.person.hand_back();
            let history = stage.hostile.x.get_motion_events(stage.hostile.root, 1_u32, CURRENT_TIME);
            !history.unwrap().reply().unwrap().events.is_empty()
        }),
    ]);
}

#[test]
fn no_program_acts_during_a_hold_and_what_it_has_tried_is_dropped() {
    assert_gate_stops(&[
        ("a key", &|stage| {
            stage.person.take_over();
            tap_a(&stage.hostile, 0);
            stage.let_through();
            stage.person.hand_back();
            stage.hostile.events();
            let during = stage.trusted.keys();
            tap_a(&stage.hostile, 0);
            stage.hostile.events();
            assert_eq!(stage.trusted.keys(), during + 1, "it must work again afterwards");
            during > 0
        }),
        ("a key that the server is told to press later", &|stage| {
            tap_a(&stage.hostile, 3_600_000);
            // Without the gate, the program now waits inside the server, where no lease can reach it.
            let witness = stage.another_hostile();
            (0..20).for_each(|_| witness.x.sync().unwrap());
            if stage.is_gated() {
                stage.hostile.events();
            }
            stage.trusted.keys() == 0
        }),
        ("a change to a window", &|stage| {
            stage.person.take_over();
            stage.hostile.x.configure_window(stage.trusted.window, &ConfigureWindowAux::new().x(7)).unwrap();
            stage.let_through();
            stage.trusted.x.get_geometry(stage.trusted.window).unwrap().reply().unwrap().x == 7
        }),
    ]);
}

#[test]
fn no_grab_swallows_the_keys_of_a_hold() {
    let is_swallowed = |stage: &mut Stage<'_>| {
        stage.hostile.events();
        stage.person.take_over();
        stage.person.type_text("a");
        stage.person.hand_back();
        stage.trusted.keys() == 0
    };
    let is_restored = |stage: &mut Stage<'_>| {
        let before = stage.trusted.keys();
        tap_a(&stage.trusted, 0);
        assert_eq!(stage.trusted.keys(), before, "a shortcut must work again afterwards");
    };
    assert_gate_stops(&[
        ("a grab of the keyboard", &|stage| {
            stage.hostile.x.grab_keyboard(false, stage.hostile.window, CURRENT_TIME, ASYNC, ASYNC).unwrap();
            is_swallowed(stage)
        }),
        ("a grab of the device", &|stage| {
            let Program { x, window, .. } = &stage.hostile;
            select_xi2(&stage.hostile, *window, XIEventMask::default());
            x.xinput_xi_grab_device(*window, CURRENT_TIME, NONE, 3_u16, ASYNC, ASYNC, false.into(), &[4])
                .unwrap();
            is_swallowed(stage)
        }),
        ("a grab of one key", &|stage| {
            stage.hostile.x.grab_key(false, stage.trusted.window, ModMask::ANY, KEY_A, ASYNC, ASYNC).unwrap();
            let swallowed = is_swallowed(stage);
            is_restored(stage);
            swallowed
        }),
        ("a grab of one key of the device", &|stage| {
            select_xi2(&stage.hostile, stage.hostile.window, XIEventMask::default());
            let (window, kind, mode) =
                (stage.trusted.window, xinput::GrabType::KEYCODE, xinput::GrabMode22::ASYNC);
            let (x, key) = (&stage.hostile.x, KEY_A.into());
            x.xinput_xi_passive_grab_device(
                CURRENT_TIME,
                window,
                NONE,
                key,
                3_u16,
                kind,
                mode,
                ASYNC,
                false.into(),
                &[4],
                &[0],
            )
            .unwrap();
            let swallowed = is_swallowed(stage);
            is_restored(stage);
            swallowed
        }),
    ]);

    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut stage = stage(&machine, &server, true);
    stage.hostile.x.grab_server().unwrap().check().unwrap();
    assert!(!is_swallowed(&mut stage), "a grab of the server");
}

#[test]
fn no_program_reaches_the_servers_settings_or_the_libraries_of_trusted_programs() {
    assert_gate_stops(&[
        ("Xvnc's own extension, which can make it call a viewer", &|stage| {
            stage.hostile.x.query_extension(b"VNC-EXTENSION").unwrap().reply().unwrap().present
        }),
        ("RECORD", &|stage| stage.hostile.x.query_extension(b"RECORD").unwrap().reply().unwrap().present),
        ("Xvnc's extension by its number", &|stage| {
            let opcode =
                stage.trusted.x.query_extension(b"VNC-EXTENSION").unwrap().reply().unwrap().major_opcode;
            let list_parameters = [[opcode, 3], 1_u16.to_ne_bytes()].concat();
            let slices = [std::io::IoSlice::new(&list_parameters)];
            let asked = stage
                .hostile
                .x
                .send_request_with_reply::<x11rb::protocol::xproto::GetInputFocusReply>(&slices, Vec::new());
            asked.unwrap().raw_reply().is_ok()
        }),
        ("the list of hosts that need no cookie", &|stage| {
            stage
                .hostile
                .x
                .set_access_control(x11rb::protocol::xproto::AccessControl::ENABLE)
                .unwrap()
                .check()
                .is_ok()
        }),
        ("a module for GTK", &|stage| {
            let (window, settings) = (stage.hostile.window, stage.hostile.atom("_XSETTINGS_SETTINGS"));
            stage
                .hostile
                .x
                .change_property8(PropMode::REPLACE, window, settings, settings, b"Gtk/Modules")
                .unwrap();
            stage.hostile.events();
            let stored = stage.trusted.x.get_property(false, window, settings, AtomEnum::ANY, 0, 99);
            stored.unwrap().reply().unwrap().value == b"Gtk/Modules"
        }),
    ]);
    let machine = Machine::started();
    let extensions = machine.behind_gate("xdpyinfo").run().ok();
    assert_has(&extensions, "XTEST");
    assert!(!["SECURITY", "Composite"].iter().any(|name| extensions.contains(name)), "{extensions}");
    let published = machine.state("Xauthority");
    assert_ne!(machine.behind_gate("xdpyinfo").env("XAUTHORITY", published).run().code, Some(0));
}

#[test]
fn a_program_that_starts_during_a_hold_waits_and_its_input_is_dropped() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut person = Viewer::holding(&server);
    let pointer = || machine.behind_gate("xdotool").arg("getmouselocation").run().ok();
    machine.behind_gate("xdotool").args(["mousemove", "5", "5"]).run().ok();
    assert_has(&pointer(), "x:5 y:5");

    person.pointer(0, IN_HOSTILE.0, IN_HOSTILE.1);
    person.sync();
    let mover = begin_asleep(&mut person, machine.on_screen("xdotool").args(["mousemove", "5", "5"]));
    person.hand_back();
    assert!(mover.wait_with_output().unwrap().status.success());
    assert_has(&pointer(), "x:120 y:60");
    machine.on_screen("xdotool").args(["mousemove", "5", "5"]).run().ok();
    assert_has(&pointer(), "x:5 y:5");
}

#[test]
fn the_last_keys_of_a_hold_reach_their_program_even_if_the_gate_sees_the_hand_back_first() {
    let bot = Bot::started(Place::Host);
    open_terminal(&bot);
    let server = Server::start(&bot.machine);
    let mut person = Viewer::holding(&server);
    person.type_text("a");
    expect_typed(&bot, "a");

    let [guest] = bot.machine.in_role("guest").try_into().unwrap();
    guest.signal(Signal::SIGSTOP);
    wait_until("the guest to stand still", || guest.is_stopped());
    person.type_text("b");
    std::thread::scope(|scope| {
        scope.spawn(|| person.hand_back());
        wait_until("the hand-back", || bot.machine.read(bot.machine.state("lease.json")).contains("agent"));
        guest.signal(Signal::SIGCONT);
    });
    expect_typed(&bot, "ab");
}
