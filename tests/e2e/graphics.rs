//! GLX and WebGL, which are off unless a profile asks for them.

use crate::fixture::{Bot, DevTools, Place};

/// The red of a pixel that WebGL has drawn, or null.
const DRAW: &str = "{ const gl = document.createElement('canvas').getContext('webgl'), pixel = new Uint8Array(4);
    gl?.clearColor(1, 0, 0, 1); gl?.clear(gl.COLOR_BUFFER_BIT); gl?.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    gl && pixel[0] }";

fn one_key_turns_on_glx_and_webgl(place: Place) {
    let bot = Bot::new(place);
    bot.machine.dial_as_user();
    for (setting, is_on) in [("", false), ("webgl: true", true)] {
        bot.configure("default", setting);
        bot.machine.run("start").ok();
        assert_eq!(bot.machine.run("exec -- xdpyinfo").ok().contains("GLX"), is_on);
        bot.machine.run("browser open").ok();
        let devtools = DevTools::of(&bot.machine);
        devtools
            .browser()
            .call("Target.createTarget", serde_json::json!({"url": "data:text/html,<title>Blank</title>"}));
        assert_eq!(devtools.page("Blank").evaluate(DRAW).as_u64(), is_on.then_some(255));
        bot.machine.run("stop").ok();
    }
}

#[test]
fn on_the_host() {
    one_key_turns_on_glx_and_webgl(Place::Host);
}

#[test]
fn in_a_sandbox() {
    one_key_turns_on_glx_and_webgl(Place::Ssh);
}
