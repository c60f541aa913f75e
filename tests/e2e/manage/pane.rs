//! The owner's pages.

use fantoccini::key::Key;
use serde_json::json;

use super::{ACCOUNT, opens, opens_door, visit};
use crate::fixture::{Machine, Page, Pages, Server, assert_has, wait_until};

#[track_caller]
fn shown(page: &Page, section: &str) -> String {
    let text = format!("document.querySelector('#{section} pre')?.textContent");
    page.wait_until(&format!("{text} && !document.querySelector('#{section}').ariaBusy"));
    page.evaluate(&text).as_str().unwrap().to_owned()
}

#[test]
fn a_bot_is_created_set_up_shared_signed_out_renamed_and_deleted_in_the_pane() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    page.press("Connect an agent");
    assert_has(&shown(&page, "connect"), "--auto-start");
    page.shoot("settings");
    page.press("New bot");
    page.fill("dialog input", "no good\n");
    page.wait_for_text("is not a profile name");
    page.chord(&[Key::Control.into(), 'a']);
    page.type_text("Scout\n");
    page.wait_until("document.querySelector('h1').textContent === 'scout'");

    page.fill("[name=geometry]", "tiny\n");
    page.wait_for_text("but must be");
    page.chord(&[Key::Control.into(), 'a']);
    page.type_text("1024x768");
    page.fill("[name=min_free_memory_mb]", "0\n");
    page.wait_for_text("Saved.");
    page.shoot("settings-saved");
    assert_eq!(machine.run("-p scout status --json").json()["geometry"], "1024x768");

    page.fill("#links input", "<b>Ann</b>\n");
    let link = shown(&page, "links");
    page.fill("#tokens input", "Laptop\n");
    let token = shown(&page, "tokens").split_once("Bearer ").unwrap().1.split('"').next().unwrap().to_owned();
    assert!(opens(&server, &link) && opens_door(&server, "scout", &token));
    page.assert_lacks("all of your files");
    page.press("Copy: Link");
    page.wait_for_text("Copied");
    page.shoot("settings-shared");
    page.press("Revoke: <b>Ann</b>");
    page.press("Revoke: Laptop");
    wait_until("both to end", || !opens(&server, &link) && !opens_door(&server, "scout", &token));

    visit(&machine, "scout", &format!("{}?in", pages.add("/account", ACCOUNT)));
    page.press("Show the sites");
    page.press("Sign out: 127.0.0.1");
    page.press("Sign out");
    page.wait_for_text("The bot has no cookies");

    machine.configure("scout", "confine: false");
    page.fill("#tokens input", "Trusted\n");
    page.wait_for_text("all of your files");

    page.press("Rename");
    page.fill("dialog input", "s\n");
    page.wait_until(
        "document.querySelector('h1').textContent === 'scouts' && document.querySelector('#manage')",
    );
    page.press("Delete");
    page.wait_for_text("scouts loses its logins");
    page.shoot("settings-delete");
    page.press("Delete");
    page.wait_for_text("This screen is stopped");
    assert_eq!(machine.run("list --json").json().as_array().unwrap().len(), 1);
}

#[test]
fn fifty_bots_fit_a_desktop_and_a_phone_and_a_link_shows_none_of_the_owners_pages() {
    let machine = Machine::started();
    (1..50).for_each(|number| machine.configure(&format!("bot-{number:02}"), ""));
    let _server = Server::start(&machine);
    let all = "document.querySelectorAll('#overview li .place').length === 50";
    let page = Page::open(&machine, &Server::link());
    page.wait_until(all);
    page.shoot("fifty");
    let page = page.at(&format!("{}&view=settings", machine.run("link").ok().trim()));
    page.wait_for_text("Take over");
    assert_eq!(
        page.evaluate("document.querySelectorAll('#manage, #show-timeline, #show-settings').length"),
        json!(0)
    );

    let phone = Page::on_phone(&machine, "zh-CN", &Server::link());
    phone.wait_until(all);
    phone.shoot("fifty-phone");
    phone.press("default");
    phone.wait_until("document.querySelector('#stage.live')");
    phone.shoot("first-visit-phone");
    phone.press("设置");
    shown(&phone, "connect");
    phone.shoot("settings-phone");
    phone.fill("[name=locale]", "de");
    phone.shoot("settings-phone-form");
}
