//! HTTPS, and the doctor's view of who can reach it.

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::fixture::{Machine, Run, Server, assert_has, wait_for, wait_until};

/// Makes `/tmp/NAME.pem` and `.key` for `bots.test`, which then leads to this machine.
pub(super) fn certify(machine: &Machine, name: &str) {
    machine.sh(&format!(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout /tmp/{name}.key -out /tmp/{name}.pem \
         -addext subjectAltName=DNS:bots.test -addext basicConstraints=CA:false 2>&1; \
         echo '127.0.0.1 localhost bots.test' >/tmp/hosts; mount --bind /tmp/hosts /etc/hosts"
    ));
}

/// A field of the certificate that a port shows. It is empty if there is none.
fn shown(machine: &Machine, port: u16, field: &str) -> String {
    machine.sh(&format!("openssl s_client -connect bots.test:{port} </dev/null 2>/dev/null | openssl x509 -noout -{field} 2>/dev/null || true"))
}

fn links(machine: &Machine) -> Value {
    let findings: Vec<Value> = serde_json::from_str(&machine.run("doctor --json").stdout).unwrap();
    findings.into_iter().find(|finding| finding["check"] == "links").unwrap()
}

#[test]
fn https_picks_up_a_renewed_certificate_and_the_doctor_says_whether_a_phone_could_come() {
    let mut machine = Machine::new();
    let local = links(&machine);
    assert_has(local["detail"].as_str().unwrap(), "a phone could not open them");
    for way in ["tailscale serve", "tunnel", "--acme"] {
        assert_has(local["fix"].as_str().unwrap(), way);
    }
    certify(&machine, "first");
    certify(&machine, "second");
    machine.run("serve --tls-cert /tmp/first.pem --tls-key /tmp/second.key").fails("is not the key of");
    machine.run("serve --tls-cert /tmp/first.key --tls-key /tmp/first.key").fails("has no certificate");
    machine
        .run("serve --tls-cert /tmp/none.pem --tls-key /tmp/first.key")
        .fails("there is no file /tmp/none.pem");
    // As an editor on Windows saves it.
    machine
        .write("/tmp/live.pem", format!("\u{feff}{}", machine.read("/tmp/first.pem").replace('\n', "\r\n")));
    machine.sh("cp /tmp/first.key /tmp/live.key");
    let server = Server::start_with(
        &machine,
        "--listen 0.0.0.0:9120 --tls-cert /tmp/live.pem --tls-key /tmp/live.key",
    );
    assert_has(&machine.sh("curl -s --cacert /tmp/first.pem https://bots.test:9120/"), "<title>botscreen");
    assert!(machine.run("link").ok().starts_with("https://bots.test:9120/#token="));
    machine.run("health").ok();
    assert_eq!(
        machine.sh("curl -sw '%{redirect_url}' http://127.0.0.1:9120/api/profiles"),
        "https://bots.test:9120/"
    );

    assert_has(links(&machine)["detail"].as_str().unwrap(), "does not answer from here");
    machine.variables.push(("SSL_CERT_FILE", "/tmp/first.pem".to_owned()));
    assert_eq!(links(&machine)["level"], "ok");

    machine.sh("cp /tmp/second.pem /tmp/live.pem");
    // The files are read at most once a second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_has(&shown(&machine, 9120, "subject"), "first");
    machine.sh("cp /tmp/second.key /tmp/live.key");
    wait_until("the renewed certificate", || shown(&machine, 9120, "subject").contains("second"));
    server.kill();
    assert_has(links(&machine)["detail"].as_str().unwrap(), "no server runs");
}

#[test]
fn acme_gets_a_certificate_keeps_it_across_a_restart_and_renews_it() {
    let mut machine = Machine::new();
    certify(&machine, "authority");
    let run_authority = |seconds: u32| {
        let config = json!({"pebble": {
            "listenAddress": "127.0.0.1:14000", "certificate": "/tmp/authority.pem", "privateKey": "/tmp/authority.key",
            "httpPort": 80, "tlsPort": 443, "certificateValidityPeriod": seconds,
        }});
        machine.write("/tmp/pebble.json", config.to_string());
        let settings = [("PEBBLE_VA_NOSLEEP", "1"), ("PEBBLE_WFE_NONCEREJECT", "0")];
        machine.program("pebble").args(["-config", "/tmp/pebble.json"]).envs(settings).detach();
        wait_until("pebble", || TcpStream::connect("127.0.0.1:14000").is_ok());
    };
    run_authority(15);
    machine.variables.push(("SSL_CERT_FILE", "/tmp/authority.pem".to_owned()));
    let flags = "--acme Bots.Test --acme-directory https://bots.test:14000/dir";
    let server = Server::start_with(&machine, flags);
    let serial = || Some(shown(&machine, 443, "serial")).filter(|serial| !serial.is_empty());
    let first = wait_for("a certificate", serial);
    assert_has(&shown(&machine, 443, "issuer"), "Pebble");
    assert!(machine.run("link").ok().starts_with("https://bots.test/#token="));
    wait_until("a renewal", || serial().is_some_and(|now| now != first));
    assert_eq!(machine.sh(&format!("stat -c %a {}/botscreen/acme", machine.root.display())), "700\n");

    machine.only("pebble").kill();
    server.kill();
    let _server = Server::start_with(&machine, flags);
    wait_for("the stored certificate", serial);
}
