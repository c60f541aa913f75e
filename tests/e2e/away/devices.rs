//! Devices that need no token.

use serde_json::json;

use crate::fixture::{Machine, Page, Rpc, Run, Server, Viewer, assert_has};
use crate::pane::{IN_CONTROL, take_over};

const PANE: &str = "http://127.0.0.1:9120/";

#[test]
fn a_phone_is_paired_by_its_qr_code_needs_no_token_and_is_shut_out_when_it_is_revoked() {
    let machine = Machine::started();
    let _server = Server::start(&machine);
    let desk = Page::open(&machine, &Server::link());
    desk.press("Devices and notifications");
    desk.press("Remember this device");
    desk.wait_for_text("This device");
    desk.press("Pair a phone");
    desk.wait_until("document.querySelector('.qr')?.complete");
    desk.shoot("pairing");
    machine.write("/tmp/pane.png", desk.picture());
    let url = machine.program("zbarimg").args(["-q", "--raw", "/tmp/pane.png"]).run().ok();

    let phone = Page::on_phone(&machine, "en-US", url.trim());
    take_over(&phone);
    desk.wait_until(
        "document.querySelectorAll('.devices button').length === 2 && !document.querySelector('.qr')",
    );
    assert_eq!(phone.devtools("Page.getInstallabilityErrors", json!({}))["installabilityErrors"], json!([]));
    // The phone has dropped the tab, and the person opens the pane from its home screen.
    phone.evaluate("sessionStorage.clear()");
    let phone = phone.at("about:blank").at(PANE);
    phone.wait_until(IN_CONTROL);
    desk.set_dark();
    desk.shoot("devices");

    desk.press("Revoke");
    phone.wait_for_text("This device is no longer remembered");
    let phone = phone.at("about:blank").at(url.trim());
    phone.wait_for_text("has been used or has expired");
    desk.press("Pair a phone");
    desk.wait_until("document.querySelector('.pairing code')");
    phone.type_text(&format!(
        "{}\n",
        desk.evaluate("document.querySelector('.pairing code').textContent.toLowerCase()").as_str().unwrap()
    ));
    phone.press("Hand back");
    phone.press("Devices and notifications");
    phone.wait_for_text("This device");
    phone.shoot("phone-devices");

    desk.evaluate("sessionStorage.clear()");
    desk.at("about:blank").at(PANE).wait_for_text("Take over");
}

#[test]
fn a_device_opens_only_the_pane_and_ends_with_its_revocation_or_with_the_token() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let remember = |name: &str| {
        server.rpc().call("botscreen.devices.remember", json!({"name": name}))["token"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let dial =
        |server: &Server, token: &str| server.socket(&format!("/api/ws?token={token}"), &[]).map(Rpc::new);
    let (lost, kept) = (remember("Lost\u{1b}[2J"), remember("Kept"));
    assert_eq!(server.get(&format!("/metrics?token={lost}"), &[]).0, 401);
    assert!(
        !machine.read(machine.root.join("botscreen/devices.json")).contains(lost.rsplit('.').next().unwrap())
    );
    assert_has(&machine.run("devices list").ok(), "Lost[2J");
    let link = machine.run("link").ok();
    let mut guest = dial(&server, link.trim().split_once("token=").unwrap().1).unwrap();
    assert_has(&guest.refusal("botscreen.devices.pair", json!({})), "does not allow");

    let mut viewer = Viewer::over(&server, dial(&server, &lost).unwrap(), json!({}), "");
    viewer.take_over();
    let code = viewer.rpc.call("botscreen.devices.pair", json!({}))["code"].take();
    machine.run("devices revoke nothing").fails("none has the id");
    let id = machine.run("devices list --json").json()[0]["id"].take();
    machine.run(&format!("devices revoke {}", id.as_str().unwrap())).ok();
    assert!(viewer.closed().starts_with("4403") && viewer.rpc.closed().starts_with("4403"));
    assert_eq!(
        (dial(&server, &lost).err(), &machine.status()["lease"]["holder"]),
        (Some(403), &json!("human"))
    );
    let claim = json!({"code": code, "name": "Thief"}).to_string();
    assert_has(
        &machine.program("curl").args(["-s", "--json", &claim, &format!("{PANE}pane/pair")]).run().ok(),
        "the code is wrong",
    );

    assert!(dial(&server, &kept).is_ok());
    server.kill();
    let mut other = machine
        .command("serve")
        .env("BOTSCREEN_TOKEN", "another")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    crate::fixture::wait_until("the server", || machine.run("health").stderr.is_empty());
    assert_eq!(
        machine.sh(&format!("curl -so /dev/null -w '%{{http_code}}' '{PANE}api/health?token={kept}'")),
        "401"
    );
    other.kill().and_then(|()| other.wait()).unwrap();
}
