//! The real noVNC at the end of a poor connection.

use std::time::Duration;

use base64::Engine as _;
use serde_json::json;

use crate::fixture::{DevTools, Machine, Page, Pages, Server, SlowLink, wait_until};
use crate::pane::take_over;

/// How far the pane's picture is from the screen, in the worst band of the page, as the mean of a channel's difference.
fn error(machine: &Machine, person: &Page) -> u64 {
    machine.run("screenshot /tmp/home/shot.png").ok();
    let screen = image::open("/tmp/home/shot.png").unwrap().into_rgb8();
    let url = person.evaluate("document.querySelector('#screen canvas').toDataURL().split(',')[1]");
    let png = base64::engine::general_purpose::STANDARD.decode(url.as_str().unwrap()).unwrap();
    let shown = image::load_from_memory(&png).unwrap().into_rgb8();
    let in_row = |y| {
        let pairs = (0..1440).flat_map(|x| screen.get_pixel(x, y).0.into_iter().zip(shown.get_pixel(x, y).0));
        pairs.map(|(one, other)| u64::from(one.abs_diff(other))).sum::<u64>() / (3 * 1440)
    };
    (160..840).step_by(20).map(in_row).max().unwrap()
}

#[test]
fn a_slow_link_gets_one_picture_at_a_time_takes_keys_meanwhile_and_is_sharp_once_the_screen_is_still() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let server = Server::start(&machine);
    machine.run(&format!("browser open {}", pages.add_scenes())).ok();
    let mut page = DevTools::of(&machine).page("Scenes");
    wait_until("the page's script", || page.evaluate("typeof bars") == "object");
    page.evaluate("show('canvas', false)");
    let link = SlowLink::to(&server, Duration::from_millis(40));
    let person = Page::open(&machine, &SlowLink::link());
    person.wait_until("document.querySelector('#screen canvas')?.width === 1440");
    link.set_megabits(3);

    let carry = |bytes| {
        let goal = link.carried() + bytes;
        wait_until("more pictures", || link.carried() > goal);
    };
    page.evaluate("show('canvas', true)");
    carry(1_500_000);
    link.take_most_queued();
    carry(600_000);
    // In the quality that noVNC asks for, one of these pictures alone has more.
    let most = link.take_most_queued();
    assert!(most < 300_000, "{most}");

    page.evaluate("show('canvas', false)");
    wait_until("the photo to be sharp", || error(&machine, &person) <= 3);
    link.set_megabits(1);
    page.evaluate("show('#text', true)");
    carry(400_000);
    person.shoot("slow-link");
    page.evaluate("show('#text', false)");
    wait_until("the text to be sharp", || error(&machine, &person) <= 1);

    let moving = pages.add(
        "/moving",
        "<title>Moving</title>Name <input autofocus oninput=\"fetch('/typed?' + value)\">\
         <iframe src=/scenes width=1400 height=600 onload=\"contentWindow.show('canvas', true)\"></iframe>",
    );
    page.call("Page.navigate", json!({"url": moving}));
    page.wait_until_ready_for_keys();
    take_over(&person);
    wait_until("a key to reach the page", || {
        person.type_text("k");
        pages.take_requests().iter().any(|request| request.starts_with("/typed?k"))
    });
}
