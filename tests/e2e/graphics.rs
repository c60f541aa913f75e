//! GLX and WebGL, which are off unless a profile asks for them.

use crate::fixture::{Bot, DevTools, Place};

/// The red of a pixel that WebGL has drawn, or null.
const DRAW: &str = "{ const gl = document.createElement('canvas').getContext('webgl'), pixel = new Uint8Array(4);
    gl?.clearColor(1, 0, 0, 1); gl?.clear(gl.COLOR_BUFFER_BIT); gl?.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    gl && pixel[0] }";

fn graphics(place: Place, setting: &str) -> (bool, Option<u64>) {
    let bot = Bot::new(place);
    bot.configure("default", setting);
    bot.machine.run("start").ok();
    bot.machine.dial_as_user();
    let devtools = DevTools::of(&bot.machine);
    devtools
        .browser()
        .call("Target.createTarget", serde_json::json!({"url": "data:text/html,<title>Blank</title>"}));
    (bot.machine.run("exec -- xdpyinfo").ok().contains("GLX"), devtools.page("Blank").evaluate(DRAW).as_u64())
}

#[test]
fn both_are_off_by_default() {
    assert_eq!(graphics(Place::Host, ""), (false, None));
}

#[test]
fn one_key_turns_both_on() {
    assert_eq!(graphics(Place::Host, "webgl: true"), (true, Some(255)));
}

#[test]
fn the_key_reaches_into_a_sandbox() {
    assert_eq!(graphics(Place::Ssh, "webgl: true"), (true, Some(255)));
}
