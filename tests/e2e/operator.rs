//! What an operator reads: `doctor`, `history`, `logs`, and the messages about a broken config.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::fixture::{Machine, Run, Server, Viewer, assert_has, wait_until};

#[test]
fn a_broken_config_blocks_a_start_and_nothing_else() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut holder = Viewer::holding(&server);
    machine.write(machine.root.join("config.yaml"), "model: x\nbot_desktop:\n  geometry: [\n");

    machine.run("status").ok();
    assert_eq!(holder.hand_back()["holder"], "agent");
    machine.run("stop").ok();
    assert_has(&machine.run("start").fails("/tmp/home/.hermes/config.yaml is not valid"), "line 4");
    assert_has(machine.status()["blocker"].as_str().unwrap(), "line 4");

    machine.configure("default", "geometry: huge");
    assert_has(
        &holder.rpc.refusal("display.start", json!({})),
        "bot_desktop.geometry is \"huge\", but must be WIDTHxHEIGHT",
    );
}

#[test]
fn doctor_passes_a_good_machine_and_gives_a_fix_for_each_fault() {
    let mut machine = Machine::new();
    let faults = |machine: &Machine| {
        let findings = machine.run("doctor --json").json();
        let faults = findings.as_array().unwrap().iter();
        // With no server that a phone could reach, `links` always has advice.
        let faults = faults.filter(|finding| finding["level"] != "ok" && finding["check"] != "links");
        faults
            .map(|fault| {
                format!(
                    "{}: {} {}",
                    fault["check"].as_str().unwrap(),
                    fault["detail"],
                    fault["fix"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(faults(&machine), [""; 0]);
    assert_has(&machine.run("doctor").ok(), "ok       browser: /usr/bin/chromium, Chromium ");

    machine.write(machine.root.join(".env"), "AGENT_BROWSER_EXECUTABLE_PATH=/opt/gone/chrome");
    assert_has(&faults(&machine)[0], "/opt/gone/chrome, which cannot be run");
    machine.write(machine.root.join(".env"), "");
    assert_has(&machine.command("doctor").env("HERMES_HOME", "/etc/passwd").run().stdout, "is not a folder");

    machine.script("Xvnc", "echo Xvnc TigerVNC 1.9.0 - built long ago >&2");
    machine.script("chromium", "echo libnss3.so: cannot open shared object file >&2; exit 127");
    machine.configure("default", "geomtry: 800x600");
    machine.write(machine.state("lease.json"), "{");
    machine.write("/tmp/old/core/rfb.js", "");
    machine.variables.push(("BOTSCREEN_NOVNC_DIR", "/tmp/old".to_owned()));
    let found = faults(&machine);
    let expected = [
        "missing: noVNC",
        "1.9.0 is too old",
        "older than 1.3",
        "libnss3.so",
        "ignored: geomtry",
        "chmod 700",
        "release --force",
    ];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    found.iter().zip(expected).for_each(|(fault, part)| assert_has(fault, part));
    assert_eq!(machine.run("doctor").code, Some(1));
    machine.run("install").fails("older than 1.3");
}

#[test]
fn doctor_names_a_file_that_root_has_left_and_a_screen_that_hangs() {
    let mut machine = Machine::new();
    machine.become_user();
    machine.run("start").ok();
    machine.sh("chown root $HERMES_HOME/bot-desktop/start.lock");
    machine.only("Xvnc").signal(nix::sys::signal::Signal::SIGSTOP);
    let report = machine.run("doctor").stdout;
    assert_has(&report, "start.lock belongs to another user");
    assert_has(&report, "it does not answer");
}

#[test]
fn history_tells_who_did_what_and_holds_no_keystrokes() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut viewer = Viewer::watching(&server);
    let too_long = json!({"viewer_id": viewer.id, "reason": "x".repeat(501)});
    assert_has(&viewer.rpc.refusal("display.lease.acquire", too_long), "at most 500 characters");
    let taken = viewer
        .rpc
        .call("display.lease.acquire", json!({"viewer_id": viewer.id, "reason": "bank\n\u{1b}[2Jlogin"}));
    viewer.type_text("hunter2");
    viewer.hand_back();
    machine.write(
        machine.state("lease.json"),
        r#"{"holder":"human","viewer_id":"x","reason":"via Hermes","epoch":3}"#,
    );
    wait_until("the keeper to note it", || machine.history().len() == 4);
    machine.run("stop --force").ok();

    let expected = [
        "start: display :20",
        "takeover: bank\n\u{1b}[2Jlogin",
        "hand_back: by the holder",
        "takeover: via Hermes",
        "hand_back: forced",
        "stop: stopped on request",
    ];
    assert_eq!(machine.history(), expected);
    let hash = taken["lease"]["viewer_hash"].as_str().unwrap();
    assert_has(&machine.run("history").ok(), &format!("takeover   {hash}  bank  [2Jlogin\n"));
    assert_eq!(machine.sh("grep -rl hunter2 /tmp/home || true"), "");
}

#[test]
fn the_log_stays_bounded_and_can_be_followed_across_rotations() {
    let machine = Machine::new();
    let chatter = "until [ -e ~/go ]; do sleep 0.02; done; seq 1000000; echo the end";
    machine.script("xfsettingsd", &format!("({chatter}) &\nexec /usr/bin/xfsettingsd \"$@\""));
    machine.run("start").ok();
    assert_has(&machine.run("logs").ok(), "Xvnc TigerVNC");

    let mut follower = machine.command("logs -f").begin();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("Xvnc TigerVNC")));
    machine.write(machine.state("home/go"), "");
    assert!(lines.any(|line| line == "the end"));
    follower.kill().unwrap();
    follower.wait().unwrap();
    let bytes: u64 = machine.sh("cat $HERMES_HOME/bot-desktop/launcher.log* | wc -c").trim().parse().unwrap();
    assert!(bytes < 1_200_000, "{bytes}");
}

#[test]
fn completions_load_and_bad_usage_exits_with_2() {
    let machine = Machine::new();
    let script = "source <(botscreen completions bash); COMP_WORDS=(botscreen his); COMP_CWORD=1; _botscreen botscreen his botscreen; echo $COMPREPLY";
    assert_eq!(machine.program("bash").args(["-c", script]).run().ok(), "history\n");
    for usage in ["", "launch", "serve --listen nowhere", "serve --public-url bots.example"] {
        assert_eq!(machine.run(usage).code, Some(2), "{usage}");
    }
}
