//! Ordinary sign-ins, after Playwright has driven the page.

use serde_json::json;

use super::bank::{BANK, OTHER, SECRET};
use super::scene::Scene;
use crate::fixture::{Page, Run, Server, wait_until};
use crate::pane::take_over;

/// Runs Python statements with `page` bound to the tab.
fn drive(scene: &Scene, statements: &str) {
    let script = format!(
        "import sys\nfrom playwright.sync_api import sync_playwright\nwith sync_playwright() as playwright:\n    \
        page = playwright.chromium.connect_over_cdp(sys.argv[1]).contexts[0].pages[0]; {statements}"
    );
    let endpoint = scene.machine().run("browser endpoint").ok();
    crate::peers::python(scene.machine(), &script).arg(endpoint.trim()).run().ok();
}

#[test]
fn a_sign_in_that_the_agent_has_begun_is_reloaded_once_with_its_fields_and_its_focus() {
    let mut scene = Scene::new();
    scene.open("/login", "Login");
    drive(
        &scene,
        "page.fill('[name=user]', 'robin@bank.test'); page.check('[name=remember]'); page.click('[name=password]')",
    );
    scene.take_over();
    scene.type_text(&format!("{SECRET}\n"));
    scene.await_title("Account");
    let sent = format!("user=robin%40bank.test&password={SECRET}&remember=on");
    assert_eq!([scene.bank.count("GET /login", ""), scene.bank.count("POST /session", &sent)], [1, 1]);
}

#[test]
fn a_form_of_two_steps_is_reloaded_at_the_first_and_so_loses_nothing() {
    let mut scene = Scene::new();
    for path in ["/app", "/steps"] {
        scene.open(path, "Name");
        drive(&scene, "page.fill('[name=user]', 'robin@bank.test')");
        scene.take_over();
        scene.type_text("\n");
        scene.sign_in("Password");
        scene.await_title("Account");
        assert_eq!(scene.bank.count(&format!("GET {path}"), ""), 1, "{path}");
        scene.hand_back();
    }
}

#[test]
fn the_pane_asks_before_a_reload_that_would_lose_a_step_or_an_unsent_secret() {
    let mut scene = Scene::new();
    scene.open("/app", "Name");
    drive(
        &scene,
        "page.fill('[name=user]', 'robin@bank.test'); page.click('button'); page.wait_for_selector('[name=password]')",
    );
    let pane = Page::open(scene.machine(), &Server::link());
    take_over(&pane);
    pane.wait_for_text("asks for a secret");
    pane.shoot("asks-before-a-reload");
    pane.press("Keep it, and let the bot see");
    pane.wait_for_text("The bot has had this page");
    pane.shoot("exposed-page");
    pane.type_text(SECRET);
    assert_eq!(scene.bank.count("GET /app", ""), 0);

    pane.wait_for_text("Send the form before you hand back");
    pane.press("Hand back");
    pane.wait_for_text("You have typed a secret");
    pane.shoot("unsent-secret");
    pane.press("Hand back");
    pane.wait_for_text("The bot is in control");
    assert_eq!(scene.agent("Name").evaluate("document.querySelector('[name=password]')"), json!(null));
}

#[test]
fn the_result_of_a_post_is_never_posted_again_and_with_nobody_to_ask_privacy_wins() {
    let mut scene = Scene::new();
    scene.open("/steps", "Name");
    drive(
        &scene,
        "page.fill('[name=user]', 'robin@bank.test'); page.click('button'); page.wait_for_selector('[name=password]')",
    );
    scene.take_over();
    wait_until("the reload", || scene.bank.count("GET /password", "") == 1);
    scene.await_keyboard(&json!({"origin": BANK, "is_exposed": false}));
    scene.sign_in("Password");
    assert_eq!(scene.bank.count("POST /password", ""), 1);
}

#[test]
fn a_pop_up_keeps_its_opener_and_the_pane_shows_its_origin() {
    let mut scene = Scene::new();
    scene.open("/shop", "Shop");
    drive(&scene, "page.click('button')");
    scene.await_title("Password");
    scene.take_over();
    scene.await_keyboard(&json!({"origin": OTHER, "is_exposed": false, "asks": null}));
    scene.sign_in("Password");
    scene.await_title("Account");
    scene.hand_back();
    assert_eq!(
        (scene.agent("Account").evaluate("!!opener"), scene.bank.count("GET /shop", "")),
        (json!(true), 0)
    );
}

#[test]
fn a_card_field_in_a_frame_is_guarded_and_the_rest_of_the_form_is_kept() {
    let mut scene = Scene::new();
    scene.open("/checkout", "Checkout");
    drive(
        &scene,
        "page.fill('[name=street]', '1 High Street'); page.frame_locator('iframe').locator('input').wait_for()",
    );
    scene.bank.forget_requests();
    scene.take_over();
    wait_until("the reload", || scene.bank.count("GET /card", "") > 0);
    // A press that comes before the frame begins a selection in the page. If that is released before the page has captured
    // the mouse, the capture outlasts it, and takes the next press too.
    let click = |scene: &mut Scene| {
        scene.person.pointer(1, 100, 200);
        std::thread::sleep(std::time::Duration::from_millis(200));
        scene.person.pointer(0, 100, 200);
    };
    wait_until("the card's field to have the keyboard", || {
        click(&mut scene);
        scene.await_keyboard(&json!({"is_exposed": false, "asks": null}))["origin"] == OTHER
    });
    // A frame drops the keys that come before it has been painted.
    wait_until("the field to take the number", || {
        click(&mut scene);
        scene.type_text(SECRET);
        scene.await_keyboard(&json!({}))["has_unsent_secret"] == true
    });
    let loads = scene.bank.count("GET /card", "");
    scene.hand_back();
    assert_eq!(scene.agent("Checkout").evaluate("document.querySelector('input').value"), "1 High Street");
    wait_until("the frame to be loaded afresh", || scene.bank.count("GET /card", "") > loads);
}
