//! The `viking_*` tools.

use serde_json::json;

use super::configure;
use crate::fixture::{Machine, Run, assert_has, dsh, tools, wait_until};

pub(super) fn serve(machine: &Machine, role: &str, port: &str) {
    machine.program("python3").args(["-c", include_str!("../scripts/openviking.py"), role, port]).detach();
    wait_until(role, || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
}

fn round_trip(machine: &Machine) {
    machine.write(machine.root.join(".env"), "OPENVIKING_ACCOUNT=default\nOPENVIKING_USER=robin\n");
    let mut server = dsh::tools_of(machine);
    let mut remember = |text| {
        server
            .call("viking_remember", json!({"content": text, "category": "entity"}))
            .ok()
            .replace("Stored as ", "")
    };
    let (_, uri) = (remember("The hull is larch"), remember("The kiln stands in Leeds"));
    assert!(uri.starts_with("viking://user/robin/memories/entities/"), "{uri}");
    wait_until("the index", || {
        server.call("viking_search", json!({"query": "kiln stands in Leeds"})).json()[0]["uri"] == uri
    });
    assert_has(&server.call("viking_read", json!({"uri": uri})).ok(), "The kiln stands in Leeds");
    for (folder, depth) in [("viking://user/robin/memories/entities", 1), ("viking://user/robin", 3)] {
        assert_has(&server.call("viking_browse", json!({"uri": folder, "depth": depth})).ok(), &uri);
    }
    server.call("viking_read", json!({"uri": format!("{uri}&x")})).fails("404");
    assert_has(&machine.run("dsh doctor").stdout, "answers for \"robin\"");
}

#[test]
fn what_is_remembered_is_found_and_a_tenant_is_never_guessed() {
    let machine = Machine::new();
    let mut server = dsh::tools_of(&machine);
    let mut remember = || server.call("viking_remember", json!({"content": "x"}));
    remember().fails("set viking.account and viking.user");
    configure(&machine, "viking: {account: default}");
    remember().fails("or OPENVIKING_USER in Hermes's .env");
    configure(&machine, "viking: {account: default, user: sam}");
    remember().fails("cannot reach OpenViking at http://127.0.0.1:1933");

    serve(&machine, "stand-in", "1933");
    machine.write(machine.root.join(".env"), "OPENVIKING_API_KEY=keyholder\n");
    assert_has(&remember().ok(), "user/keyholder/");
    // That key is for Hermes's server alone.
    configure(&machine, "viking: {account: default, user: sam, endpoint: 'localhost:1933/'}");
    assert_has(&remember().ok(), "user/sam/");
    configure(&machine, "");
    round_trip(&machine);
}

#[test]
#[ignore = "tests/run-openviking runs it"]
fn the_real_openviking_finds_what_is_remembered() {
    let machine = Machine::new();
    serve(&machine, "models", "8000");
    let mut model = json!({"provider": "openai", "api_base": "http://127.0.0.1:8000/v1", "api_key": "x", "model": "mock"});
    let mut config = json!({"storage": {"workspace": "/tmp/viking"}, "vlm": model});
    model["dimension"] = 64.into();
    config["embedding"]["dense"] = model;
    machine.write("/tmp/ov.conf", config.to_string());
    machine
        .program(tools().join("openviking/bin/openviking-server"))
        .args(["--config", "/tmp/ov.conf"])
        .detach();
    wait_until("OpenViking", || std::net::TcpStream::connect("127.0.0.1:1933").is_ok());
    round_trip(&machine);
    let mut server = dsh::tools_of(&machine);
    assert_has(
        &server.call("viking_search", json!({"query": "larch hull", "deep": true})).ok(),
        "entities/dsh_",
    );
    server.call("viking_read", json!({"uri": "viking://user/robin/memories"})).ok();
}
