//! A program that the person turns to during a hold.

use x11rb::CURRENT_TIME;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::XIEventMask;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt as _, GrabMode};

use super::x_gate::{POLLED, poll_for_secrets, select_xi2, tap_a};
use super::x_program::{IN_TRUSTED, Stage, assert_gate_stops, begin_asleep, stage};
use crate::fixture::{Machine, Server, wait_until};

#[test]
fn the_window_that_the_person_turns_to_works_and_the_pane_is_told_whose_it_is() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut stage = stage(&machine, &server, true);
    stage.person.take_over();
    assert_eq!(stage.keyboard_owner(), "browser");
    let window = stage.trusted.window;
    let other = begin_asleep(
        &mut stage.person,
        machine.on_screen("xdotool").args(["windowmove", &window.to_string(), "7", "40"]),
    );

    stage.turn_to_hostile();
    stage.hostile.focus();
    stage.person.type_text("abc");
    assert_eq!((stage.hostile.keys(), stage.keyboard_owner()), (3, "program".to_owned()));
    let place = |stage: &Stage<'_>| stage.trusted.x.get_geometry(window).unwrap().reply().unwrap().x;
    assert_eq!(place(&stage), 0, "no other program wakes");

    stage.person.hand_back();
    assert!(other.wait_with_output().unwrap().status.success());
    assert_eq!(place(&stage), 7, "it carries on afterwards");
}

#[test]
fn a_program_that_is_awake_still_reads_nothing_of_the_browsers() {
    let attacks = POLLED.map(|which| {
        move |stage: &mut Stage<'_>| {
            stage.person.take_over();
            stage.person.key('a'.into(), true);
            stage.turn_to_hostile();
            poll_for_secrets(stage, which)
        }
    });
    let named = POLLED.into_iter().zip(&attacks).map(|(name, attack)| (name, attack as _));
    assert_gate_stops(&named.collect::<Vec<_>>());
}

#[test]
fn a_program_that_is_awake_cannot_act_on_the_browser_or_follow_the_person_back_to_it() {
    let turn = |stage: &mut Stage<'_>| {
        stage.person.take_over();
        stage.turn_to_hostile();
    };
    assert_gate_stops(&[
        ("a key", &|stage| {
            turn(stage);
            tap_a(&stage.hostile, 0);
            stage.let_through();
            stage.trusted.keys() > 0
        }),
        ("a change to its window", &|stage| {
            turn(stage);
            stage.hostile.x.configure_window(stage.trusted.window, &ConfigureWindowAux::new().x(7)).unwrap();
            stage.let_through();
            stage.trusted.x.get_geometry(stage.trusted.window).unwrap().reply().unwrap().x == 7
        }),
        ("raw events", &|stage| {
            turn(stage);
            select_xi2(&stage.hostile, stage.hostile.root, XIEventMask::RAW_KEY_PRESS);
            stage.person.type_text("a");
            stage.person.hand_back();
            stage.hostile.events().iter().any(|event| matches!(event, Event::XinputRawKeyPress(_)))
        }),
        ("a grab of the keyboard", &|stage| {
            turn(stage);
            let (x, mode) = (&stage.hostile.x, GrabMode::ASYNC);
            x.grab_keyboard(false, stage.hostile.window, CURRENT_TIME, mode, mode).unwrap().reply().unwrap();
            if stage.is_gated() {
                assert_eq!(stage.keyboard_owner(), "program");
            }
            // The gate tells two presses apart by the server's clock, which counts milliseconds.
            wait_until("the grab to be lifted", || {
                stage.person.click(IN_TRUSTED.0, IN_TRUSTED.1);
                stage.keyboard_owner() == "browser"
            });
            stage.let_through();
            stage.person.type_text("a");
            stage.person.hand_back();
            stage.hostile.keys() > 0 || stage.trusted.keys() == 0
        }),
    ]);
}
