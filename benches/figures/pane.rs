//! What a person feels in the pane: a key's echo, and the picture on a poor connection. The baseline is the last release.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{DevTools, Machine, Page, Pages, Server, SlowLink, released, wait_until};
use crate::link::Link;
use crate::report::{Samples, Target, milliseconds, row};

const ROUND_TRIP: Duration = Duration::from_millis(100);
const WARM_UP: Duration = Duration::from_secs(5);
const SECONDS: u32 = 10;
const FIELD_ROWS: std::ops::Range<u16> = 380..480;

/// Reads the clock of `scenes.html` off the pane's picture 50 times a second, and notes its age in milliseconds.
const WATCH_CLOCK: &str = "setInterval(() => {
    const row = document.querySelector('#screen canvas').getContext('2d').getImageData(0, 250, 256, 1).data;
    let time = 0;
    for (let bit = 15; bit >= 0; bit--) time = time << 1 | (time & 1 ^ row[(16 * bit + 8) * 4] >> 7);
    (window.seen ??= []).push([time, (Math.floor(Date.now() / 10) % 65536 - time + 65536) % 65536 * 10]);
}, 20)";

struct Figures {
    echo: Samples,
    frames: Samples,
    ages: [Samples; 2],
}

pub(crate) fn compare() {
    // A machine takes over the namespaces of its thread.
    let [ours, old] =
        [None, Some(released())].map(|program| std::thread::spawn(|| measure(program)).join().unwrap());
    row("Key to pixel in a field", "ms", &ours.echo, Some(&old.echo), &Target::Ratio(0.5));
    row(
        "Frames a second of scrolling text, at 2 Mbit/s",
        "",
        &ours.frames,
        Some(&old.frames),
        &Target::Times(2.5),
    );
    for (index, scene) in ["scrolling text", "a moving photo"].into_iter().enumerate() {
        let name = format!("Age of {scene} at 1 Mbit/s, beyond the round trip");
        row(&name, "ms", &ours.ages[index], Some(&old.ages[index]), &Target::AtMost(1000.0));
    }
}

fn measure(program: Option<String>) -> Figures {
    let (machine, pages) = (Machine::new(), Pages::start());
    program.map(|program| machine.sh(&format!("mount --bind {program} /tmp/bin/botscreen")));
    machine.run("start").ok();
    let server = Server::start(&machine);
    machine.run(&format!("browser open {}", pages.add_scenes())).ok();
    let mut page = DevTools::of(&machine).page("Scenes");
    wait_until("the page's script", || page.evaluate("typeof bars") == "object");

    let link = SlowLink::to(&server, ROUND_TRIP);
    let person = Page::open(&machine, &SlowLink::link());
    person.wait_until("document.querySelector('#screen canvas')?.width === 1440");
    person.evaluate(WATCH_CLOCK);
    let mut watch = |scene: &str, megabits| {
        link.set_megabits(megabits);
        page.evaluate(&format!("show('{scene}', true)"));
        sleep(WARM_UP);
        person.evaluate("seen = []");
        sleep(Duration::from_secs(SECONDS.into()));
        let mut seen: Vec<(u16, f64)> = serde_json::from_value(person.evaluate("seen")).unwrap();
        // A clock that was caught half drawn shows any time.
        seen.retain(|(_, age)| *age < 60_000.0);
        seen
    };
    let frames =
        (watch("#text", 2).chunk_by(|one, other| one.0 == other.0).count() - 1) as f64 / f64::from(SECONDS);
    let ages = ["#text", "canvas"].map(|scene| {
        Samples(watch(scene, 1).iter().map(|(_, age)| age - ROUND_TRIP.as_secs_f64() * 1000.0).collect())
    });
    let _closed = person.at("about:blank");

    let field = pages.add("/field", "Name <input autofocus style='margin: 300px; caret-color: transparent'>");
    page.call("Page.navigate", json!({"url": field}));
    page.wait_until_ready_for_keys();
    let mut viewer = Link::through(&server, true);
    viewer.offer_jpeg();
    viewer.drain();
    // The first key changes more than the field.
    viewer.press(b'k');
    sleep(WARM_UP);
    let mut pause = fastrand::Rng::with_seed(1);
    let echo = Samples::of(15, || {
        viewer.drain();
        // Each key then meets the frame timers of Chromium and Xvnc at another point.
        sleep(Duration::from_micros(pause.u64(..40_000)));
        milliseconds(|| {
            viewer.press(b'k');
            viewer.await_update_in(&FIELD_ROWS);
        })
    });
    Figures { echo, frames: frames.into(), ages }
}
