//! Each noVNC that Debian has, in Chromium and in Firefox.

use fantoccini::key::Key;
use serde_json::json;

use super::{PASSWORD, Shop};
use crate::fixture::{Machine, Page, Server, tools};
use crate::pane::take_over;

fn newer() -> String {
    format!("--novnc-dir {}/trixie/usr/share/novnc", tools().display())
}

fn sign_in(flags: &str, open: impl FnOnce(&Machine) -> Page) {
    let machine = Machine::started();
    let (_server, mut shop) = (Server::start_with(&machine, flags), Shop::open(&machine, ""));
    let page = open(&machine);
    take_over(&page);
    page.press("Give the screen this window’s shape");
    let width = page.evaluate("document.querySelector('#window').offsetWidth");
    shop.await_state("the window's width", |state| state["width"] == width);
    page.wait_until(&format!("document.querySelector('canvas').width === {width}"));
    page.click(super::middle(page.find_colour(PASSWORD)));
    page.type_text("wrong");
    page.chord(&[Key::Control.into(), 'a']);
    page.type_text("Grüße 1");
    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {value: ' pasted'})).select()");
    page.chord(&[Key::Control.into(), 'c']);
    page.evaluate("document.querySelector('canvas').focus()");
    page.chord(&[Key::Control.into(), 'v']);
    page.type_text("\n");
    shop.await_state("the password", |state| state["entered"]["password"] == "Grüße 1 pasted");
    page.press("Hand back");
    page.wait_until("document.querySelector('canvas').width === 1440");
    assert_eq!(page.evaluate("window.focused ?? 0"), 0);
}

#[test]
fn novnc_1_3_works_in_firefox() {
    sign_in("", |machine| Page::in_firefox(machine, &Server::link()));
}

#[test]
fn novnc_1_6_works_in_firefox() {
    sign_in(&newer(), |machine| Page::in_firefox(machine, &Server::link()));
}

#[test]
fn novnc_1_6_works_in_chromium_with_a_decoder_that_hangs_and_never_hears_of_the_focus() {
    sign_in(&newer(), |machine| {
        let page = Page::open(machine, "about:blank");
        let hang = "VideoDecoder.isConfigSupported = () => new Promise(() => {})";
        page.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": hang}));
        let page = page.at("http://127.0.0.1:9120/pane/icon.svg");
        let load = "Promise.race([import('/novnc/core/rfb.js').then(() => 'loaded'), new Promise((resume) => setTimeout(resume, 2000, 'hangs'))])";
        assert_eq!(page.evaluate(load), "hangs");

        let page = page.at(&Server::link());
        page.wait_for_text("Take over");
        // This is where noVNC 1.7 listens, in order to send the clipboard.
        page.evaluate("document.querySelector('canvas').addEventListener('focus', () => window.focused = 1)");
        page
    });
}
