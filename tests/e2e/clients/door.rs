//! The agent's door.

use serde_json::{Value, json};

use super::{Console, sign_in};
use crate::fixture::{
    DevTools, Machine, Rpc, Run, SITE, Server, Site, TOKEN, Viewer, Witness, assert_has, wait_until,
};
use crate::peers::python;

const DOOR: &str = "http://127.0.0.1:9120/agent/default";

fn new_token(machine: &Machine, profile: &str) -> String {
    machine.run(&format!("-p {profile} agent-token")).ok().trim().to_owned()
}

/// The status and the body.
fn curl(machine: &Machine, token: &str, flags: &[&str], url: &str) -> (u16, String) {
    let mut curl = machine.program("curl");
    let text =
        curl.args(["-s", "-w", "\n%{http_code}", "--oauth2-bearer", token]).args(flags).arg(url).run().ok();
    text.rsplit_once('\n').map(|(body, status)| (status.parse().unwrap(), body.to_owned())).unwrap()
}

fn call(machine: &Machine, token: &str, tool: &str, arguments: &Value) -> (u16, String) {
    curl(machine, token, &["-d", &arguments.to_string()], &format!("{DOOR}/tools/{tool}"))
}

#[test]
fn the_official_mcp_client_and_plain_json_get_the_same_tools_and_a_hold_shuts_them_out() {
    let machine = Machine::new();
    machine.configure("default", "share_link: true");
    let (server, token) = (Server::start(&machine), new_token(&machine, "default"));
    let script = include_str!("../scripts/mcp_client.py");
    let remote = python(&machine, script).arg(format!("{DOOR}/mcp?token={token}")).run().json();
    assert_eq!((&remote, &remote["type"]), (&python(&machine, script).run().json(), &json!("image/png")));
    let described: Value = serde_json::from_str(&server.get("/agent/openapi.json", &[]).1).unwrap();
    assert_eq!(described["servers"][0]["url"], "http://127.0.0.1:9120");
    for (name, schema) in remote["tools"].as_object().unwrap() {
        let operation = &described["paths"][format!("/agent/{{profile}}/tools/{name}")]["post"];
        assert_eq!(operation["requestBody"]["content"]["application/json"]["schema"], *schema);
    }

    let mut witness = Witness::new(&machine);
    let typing = json!({"action": "type", "text": "hi"});
    assert_eq!(call(&machine, &token, "computer", &typing).0, 200);
    witness.expect("hi");
    let small = curl(
        &machine,
        &token,
        &["-d", r#"{"action":"screenshot"}"#],
        &format!("{DOOR}/tools/computer?picture_size=720x720"),
    );
    assert_has(&small.1, "720x450 pixels");
    assert_has(&call(&machine, &token, "computer", &json!({"action": "fly"})).1, r#""isError":true"#);
    assert_eq!(
        [call(&machine, &token, "none", &json!({})).0, call(&machine, &token, "tabs", &json!([])).0],
        [404, 400]
    );
    let asked = call(&machine, &token, "ask_for_help", &json!({"reason": "Sign in"})).1;
    assert!(asked.contains("wait_for_person") && !asked.contains("http"), "{asked}");

    let mut person = Viewer::holding(&server);
    let (status, refusal) = call(&machine, &token, "computer", &typing);
    assert_eq!((status, witness.take()), (423, String::new()));
    assert_has(&refusal, "human_has_control");
    person.hand_back();
    assert_has(&call(&machine, &token, "wait_for_person", &json!({})).1, "done");
}

#[test]
fn a_token_opens_one_bots_door_and_nothing_else_until_it_is_revoked() {
    let machine = Machine::started();
    machine.configure("other", "");
    let (server, token) = (Server::start(&machine), new_token(&machine, "default"));
    machine.sh("mkdir -p $HERMES_HOME/profiles/other/bot-desktop; cp $HERMES_HOME/bot-desktop/agent-tokens.json $HERMES_HOME/profiles/other/bot-desktop");
    assert_eq!(machine.run("-p other agent-token list --json").json(), json!([]));
    let status =
        |token: &str, path: &str| curl(&machine, token, &[], &format!("http://127.0.0.1:9120{path}")).0;
    assert_eq!(status(&token, "/agent/default/files"), 200);
    for path in
        ["/agent/other/files", "/agent/none/files", "/agent/..%2Fdefault/files", "/api/profiles", "/metrics"]
    {
        assert_eq!(status(&token, path), 401, "{path}");
    }
    let link = machine.run("link").ok();
    for other in [TOKEN, &new_token(&machine, "other"), link.trim().rsplit('=').next().unwrap(), "x"] {
        assert_eq!(status(other, "/agent/default/files"), 401);
    }
    assert_eq!(server.socket(&format!("/api/ws?token={token}"), &[]).err(), Some(403));
    assert!(
        !machine
            .sh("cat $HERMES_HOME/bot-desktop/agent-tokens.json")
            .contains(token.rsplit('.').next().unwrap())
    );

    // Its quota is its own.
    let dial = |token: &str| server.socket(&format!("/agent/default/cdp?token={token}"), &[]);
    let mut sockets: Vec<_> = (0..16).map(|_| dial(&token).unwrap()).collect();
    assert_eq!(dial(&token).err(), Some(429));
    let mut second = Rpc::devtools(dial(&new_token(&machine, "default")).unwrap());
    assert_eq!(server.rpc().call("profiles.list", json!({}))["profiles"][1]["name"], "other");

    let listed = machine.run("agent-token list --json").json();
    machine.run(&format!("agent-token revoke {}", listed[0]["id"].as_str().unwrap())).ok();
    assert_has(&sockets[0].read().unwrap_err().to_string(), "reset");
    assert_eq!(status(&token, "/agent/default/files"), 401);
    second.call("Browser.getVersion", json!({}));
    machine.run("agent-token revoke none").fails("none has the id");
}

#[test]
fn playwright_comes_through_the_door_outlasts_a_takeover_and_names_no_path_of_the_servers() {
    let (machine, _site) = (Machine::new(), Site::start());
    // So that only the door stands between the client and these files.
    machine.configure("default", "confine: false");
    let (server, token) = (Server::start(&machine), new_token(&machine, "default"));
    let mut console =
        Console::attach(&machine, &format!("'{DOOR}/cdp', headers={{'Authorization': 'Bearer {token}'}}"));
    console.run(&format!("page.goto('{SITE}'); page.focus('input')"));
    DevTools::of(&machine).page("Login").wait_until_ready_for_keys();

    machine.write("/tmp/letter", "Dear bot");
    let file = |flags: &[&str], name: &str| curl(&machine, &token, flags, &format!("{DOOR}/files/{name}"));
    assert_has(&file(&["-T", "/tmp/letter"], "a%20letter.txt").1, "a letter.txt");
    let mut person = sign_in(&machine, &server);
    assert_eq!([file(&[], "a%20letter.txt").0, file(&["-T", "/tmp/letter"], "b").0], [423; 2]);
    assert_eq!(server.socket(&format!("/agent/default/cdp?token={token}"), &[]).err(), Some(423));
    person.hand_back();
    assert_eq!(console.run("page.inner_text('h1')"), "Signed in as Robin");
    assert_eq!(file(&[], "a%20letter.txt"), (200, "Dear bot".to_owned()));
    assert_eq!([file(&[], "none").0, file(&["--path-as-is"], "..%2Flease.json").0], [404; 2]);

    let upload = |path: &str| {
        format!(
            "page.set_content('<input type=file>'); session = context.new_cdp_session(page)
field = session.send('Runtime.evaluate', {{'expression': 'document.querySelector(`input`)'}})['result']['objectId']
session.send('DOM.setFileInputFiles', {{'objectId': field, 'files': ['{path}']}})
page.evaluate('document.querySelector(`input`).files[0].text()')"
        )
    };
    assert_eq!(console.run(&upload("a letter.txt")), "Dear bot");
    for path in ["/tmp/letter", "../lease.json"] {
        assert_has(console.run(&upload(path)).as_str().unwrap(), "not among the bot's files");
    }
    console.run(
        "browser.new_browser_cdp_session().send('Browser.setDownloadBehavior', {'behavior': 'allow', 'downloadPath': '/tmp/chosen'})
page.set_content('<a download=report.txt href=data:,figures>Get</a>'); page.click('a')",
    );
    wait_until("the download", || file(&[], "report.txt").1 == "figures");
    assert!(!std::path::Path::new("/tmp/chosen").exists());
}
