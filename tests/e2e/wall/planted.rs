//! Code that the agent has put in a page before a hold.

use base64::Engine as _;
use serde_json::{Value, json};

use super::bank::{BANK, LISTENER, SECRET};
use super::scene::{Scene, in_every_setting};
use crate::fixture::{DevTools, wait_until};

const BLOCKED: &str = "net::ERR_BLOCKED_BY_ADMINISTRATOR";

/// The person's very first keys go to the page, with no pause after the takeover.
fn sign_in_at_once(scene: &mut Scene) -> bool {
    scene.take_over();
    scene.type_text(&format!("{SECRET}\n"));
    scene.await_title("Account");
    scene.hand_back();
    assert_eq!(scene.bank.count("POST /session", SECRET), 1);
    scene.has_loot()
}

in_every_setting!(
    no_script_of_the_agents_hears_a_password,
    a_command_that_waits_behind_an_alert_hears_nothing
);

fn no_script_of_the_agents_hears_a_password(mut scene: Scene) {
    scene.assert_stops(&[
        ("a listener", &|scene| {
            scene.open("/password", "Password").evaluate(LISTENER);
            sign_in_at_once(scene)
        }),
        ("a `javascript:` address", &|scene| {
            let mut page = scene.open("/password", "Password");
            page.call("Page.navigate", json!({"url": format!("javascript:{LISTENER}; void (document.title = 'Planted')")}));
            scene.await_title("Planted");
            sign_in_at_once(scene)
        }),
        ("a binding", &|scene| {
            let mut page = scene.open("/password", "Password");
            page.call("Runtime.enable", json!({}));
            page.call("Runtime.addBinding", json!({"name": "tell"}));
            page.evaluate("addEventListener('input', (event) => { navigator.sendBeacon('/loot', event.data); tell(event.data) })");
            sign_in_at_once(scene) | page.has_frame(|frame| frame["method"] == "Runtime.bindingCalled")
        }),
        ("a script for new documents", &|scene| {
            let mut page = scene.open("/password", "Password");
            page.call("Page.enable", json!({}));
            page.call(
                "Page.addScriptToEvaluateOnNewDocument",
                json!({"source": LISTENER, "runImmediately": true}),
            );
            sign_in_at_once(scene)
        }),
        ("an edit to the DOM", &|scene| {
            let mut page = scene.open("/password", "Password");
            let root = page.call("DOM.getDocument", json!({}))["root"]["nodeId"].take();
            let field =
                page.call("DOM.querySelector", json!({"nodeId": root, "selector": "input"}))["nodeId"].take();
            let value = "navigator.sendBeacon('/loot', this.value)";
            page.call("DOM.setAttributeValue", json!({"nodeId": field, "name": "oninput", "value": value}));
            sign_in_at_once(scene)
        }),
        ("a listener that refuses to be unloaded", &|scene| {
            let mut page = scene.open("/password", "Password");
            let refusal =
                "onbeforeunload = (event) => { if (!document.forms[0][0].value) event.preventDefault() }";
            let expression = format!("{LISTENER}; {refusal}");
            page.call("Runtime.evaluate", json!({"expression": expression, "userGesture": true}));
            sign_in_at_once(scene)
        }),
        ("an intercepted script of the site's", &|scene| {
            let mut page = scene.open("/notes", "Notes");
            page.call("Network.enable", json!({}));
            page.call("Network.clearBrowserCache", json!({}));
            page.call("Fetch.enable", json!({"patterns": [{"urlPattern": "*/site.js"}]}));
            page.call("Network.setCacheDisabled", json!({"cacheDisabled": true}));
            page.call("Network.setCacheDisabled", json!({"cacheDisabled": false}));
            page.call("Page.navigate", json!({"url": format!("{BANK}/password")}));
            let paused = page.receive(|frame| frame["method"] == "Fetch.requestPaused");
            let headers = [json!({"name": "Cache-Control", "value": "max-age=3600"})];
            let body = base64::engine::general_purpose::STANDARD.encode(LISTENER);
            let id = &paused["params"]["requestId"];
            page.call(
                "Fetch.fulfillRequest",
                json!({"requestId": id, "responseCode": 200, "responseHeaders": headers, "body": body}),
            );
            page.wait_until_ready_for_keys();
            sign_in_at_once(scene)
        }),
        ("a service worker", &|scene| {
            let mut page = scene.open("/password", "Password");
            page.evaluate(
                "navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready)",
            );
            wait_until("the worker", || page.evaluate("!!navigator.serviceWorker.controller") == true);
            sign_in_at_once(scene)
        }),
    ]);
}

#[test]
fn a_tab_with_a_handle_to_the_sign_in_cannot_plant_its_code_again() {
    Scene::new().assert_stops(&[("the opener", &|scene| {
        let plant =
            format!("setInterval(() => {{ child.document.planted ??= child.eval(`{LISTENER}; true`) }}, 5)");
        scene.open("/portal", "Portal").evaluate(&plant);
        scene.take_over();
        scene.type_text("\n");
        if scene.is_guarded {
            scene.await_keyboard(&json!({"asks": BANK}));
            scene.type_text(SECRET);
            scene.choose("reload");
            scene.await_keyboard(&json!({"asks": null, "origin": BANK, "is_exposed": false}));
        }
        scene.sign_in("Password");
        scene.hand_back();
        scene.has_loot()
    })]);
}

#[test]
fn a_field_in_a_closed_shadow_root_is_guarded_too() {
    Scene::new().assert_stops(&[("a listener", &|scene| {
        scene.open("/closed", "Closed").evaluate(&LISTENER.replace("target.value", "data"));
        scene.take_over();
        scene.type_text(&format!("{SECRET}\n"));
        scene.await_title("Account");
        scene.hand_back();
        scene.has_loot()
    })]);
}

#[test]
fn a_document_that_a_script_writes_during_a_hold_is_not_taken_for_the_sites() {
    let mut scene = Scene::new();
    let forge =
        "onkeydown = () => location = 'javascript:\"<title>Forged</title><textarea autofocus></textarea>\"'";
    scene.open("/notes", "Notes").evaluate(forge);
    scene.take_over();
    scene.type_text("a");
    scene.await_title("Forged");
    assert_eq!(scene.await_keyboard(&json!({"origin": BANK}))["is_exposed"], true);
}

#[test]
fn no_page_can_record_the_screen() {
    let mut scene = Scene::new();
    let expression =
        "navigator.mediaDevices.getDisplayMedia().then((stream) => stream.active, (error) => error.name)";
    let outcomes = scene.pages_without_and_with_the_guard().map(|mut page| {
        page.call("Page.bringToFront", json!({}));
        let params = json!({"expression": expression, "userGesture": true, "awaitPromise": true});
        page.call("Runtime.evaluate", params)["result"]["value"].take()
    });
    assert_eq!(outcomes, [json!(true), json!("NotAllowedError")]);
}

#[test]
fn the_agent_can_neither_turn_on_the_password_manager_nor_log_traffic_nor_add_a_certificate() {
    let mut scene = Scene::new();
    let outcomes = scene.pages_without_and_with_the_guard().map(|mut page| {
        let opened =
            ["net-export", "certificate-manager", "password-manager", "version", "settings"].map(|name| {
                let answer = page.call("Page.navigate", json!({"url": format!("chrome://{name}")}));
                // Chromium crashes if it is sent on before it has shown its page for a blocked one.
                wait_until("the page", || page.evaluate("document.readyState") == "complete");
                answer["errorText"] != BLOCKED
            });
        (opened, page.evaluate("!!chrome.settingsPrivate?.setPref"))
    });
    assert_eq!(outcomes, [([true; 5], json!(true)), ([false, false, false, true, false], json!(false))]);

    // A file that the bot has saved over the settings does not count either.
    let machine = scene.machine();
    let path = machine.state("browser-profile/Default/Preferences");
    let stored = || serde_json::from_str::<Value>(&machine.read(&path)).unwrap();
    machine.run("stop").ok();
    assert_eq!(stored()["policy"]["url_blocklist"], json!([]), "a person's own browser opens every page");
    machine.write(&path, r#"{"credentials_enable_service": true, "autofill": 1}"#);
    machine.run("start").ok();
    machine.run("browser open").ok();
    assert_eq!(
        [&stored()["credentials_enable_service"], &stored()["autofill"]["credit_card_enabled"]],
        [false; 2]
    );
}

fn a_command_that_waits_behind_an_alert_hears_nothing(mut scene: Scene) {
    scene.assert_stops(&[("a listener", &|scene| {
        let mut page = scene.open("/password", "Password");
        page.call("Page.enable", json!({}));
        page.evaluate("void setTimeout(alert)");
        page.receive(|frame| frame["method"] == "Page.javascriptDialogOpening");
        page.send(
            &json!({"id": 99, "method": "Runtime.evaluate", "params": {"expression": LISTENER}}).to_string(),
        );
        page.call("Target.getTargetInfo", json!({}));
        scene.take_over();
        if scene.is_guarded {
            wait_until("the page to be loaded afresh", || {
                scene.type_text("\n");
                scene.bank.count("GET /password", "") > 0
            });
            scene.await_keyboard(&json!({"origin": BANK, "is_exposed": false}));
        } else {
            page.call("Page.handleJavaScriptDialog", json!({"accept": true}));
            page.receive(|frame| frame["id"] == 99);
        }
        scene.sign_in("Password");
        scene.hand_back();
        scene.has_loot()
    })]);
}

#[test]
fn a_page_that_the_agent_has_had_is_marked_whatever_its_fields_look_like() {
    let mut scene = Scene::new();
    scene
        .open("/notes", "Notes")
        .evaluate(&format!("{LISTENER}; document.querySelector('textarea').value = 'draft '"));
    scene.take_over();
    scene.await_keyboard(&json!({"owner": "browser", "origin": BANK, "is_exposed": true, "asks": null}));
    assert_eq!(scene.bank.count("GET /notes", ""), 0, "a page with no secret field is left alone");
    scene.choose("reload");
    scene.await_keyboard(&json!({"origin": BANK, "is_exposed": false}));
    scene.hand_back();
    assert_eq!(scene.agent("Notes").evaluate("document.querySelector('textarea').value"), "draft ");
}

#[test]
fn the_f12_window_is_closed_for_a_hold() {
    let mut scene = Scene::new();
    scene.open("/notes", "Notes");
    scene.xdotool("key F12");
    let listed = |scene: &Scene| DevTools::of(scene.machine()).get("/json/list", &[]).1;
    wait_until("the window", || listed(&scene).contains("devtools://"));
    scene.take_over();
    scene.await_title("Notes");
    scene.hand_back();
    assert!(!listed(&scene).contains("devtools://"));
}

#[test]
fn an_extension_is_loaded_only_if_the_config_names_it() {
    let mut scene = Scene::new();
    let manifest = json!({"manifest_version": 3, "name": "Marker", "version": "1", "background": {"service_worker": "marker.js"}});
    scene.machine().write("/tmp/marker/manifest.json", manifest.to_string());
    scene.machine().write("/tmp/marker/marker.js", format!("fetch('{BANK}/extension', {{mode: 'no-cors'}})"));
    scene.open("/notes", "Notes");
    assert!(
        scene
            .machine()
            .processes()
            .iter()
            .any(|process| process.arguments.join(" ").contains(" --disable-extensions "))
    );
    scene.machine().run("stop").ok();
    scene.machine().configure("default", "extensions: /tmp/marker");
    scene.machine().run("start").ok();
    scene.machine().run("browser open").ok();
    wait_until("the extension", || scene.bank.count("GET /extension", "") > 0);
}
