//! Requests for help, and how they end.

use serde_json::{Value, json};

use super::{ask, await_file, await_title, open_pane, take_over, token_in, with_page};
use crate::fixture::{Machine, Mcp, Outcome, PAGES, Page, Run, Server, Viewer, assert_has, wait_until};
use crate::links::{connect, token, view};

fn wait(agent: &mut Mcp, seconds: f64) -> Value {
    agent.call("wait_for_person", json!({"timeout_s": seconds})).json()
}

#[test]
fn a_wait_ends_with_the_outcome_the_note_and_the_page_and_each_client_hears_of_it_once() {
    let (machine, _pages, server, mut agent) = with_page("Sign in");
    let mut other = Mcp::start(&machine, "");
    other.call("list_windows", json!({})).ok();
    agent.call("wait_for_person", json!({})).fails("nobody has been asked");
    ask(&mut agent, "Sign in");
    assert_has(&machine.run("list").ok(), "Sign in");
    assert_eq!(wait(&mut agent, 0.0)["outcome"], "waiting");
    let mut person = Viewer::holding(&server);
    assert_eq!(wait(&mut agent, 0.1), json!({"outcome": "waiting", "note": null, "page": null}));

    agent.begin("wait_for_person", json!({}));
    person.rpc.call("display.lease.release", json!({"viewer_id": person.id, "note": "Use the 2nd account"}));
    let page = json!({"title": "Page", "url": format!("{PAGES}/page")});
    assert_eq!(
        agent.finish().json(),
        json!({"outcome": "done", "note": "Use the 2nd account", "page": page})
    );
    assert_has(
        &other.call("list_windows", json!({})).ok(),
        "done. The person has handed the screen back. Their note: \"Use the 2nd",
    );
    for client in [&mut agent, &mut other] {
        assert!(!client.call("list_windows", json!({})).ok().contains("outcome"));
    }
    let history = machine.history();
    assert_eq!(
        history[1..],
        ["request: Sign in", "takeover: ", "hand_back: by the holder", "answer: done: Use the 2nd account"]
    );

    // The next takeover is not about that request.
    person.take_over();
    agent.begin("wait_for_person", json!({}));
    assert_eq!(wait(&mut other, 0.3)["outcome"], "waiting");
    person.hand_back();
    agent.finish().ok();
    assert!(!other.call("list_windows", json!({})).ok().contains("2nd account"));
}

#[test]
fn a_person_declines_through_a_link_without_taking_over_or_hands_back_with_a_note() {
    let (machine, _pages, server, mut agent) = with_page("Pay");
    let link = token_in(&ask(&mut agent, "Pay for the order"));
    let mut watcher = connect(&server, &token(&machine, "--watch")).unwrap();
    assert_has(&watcher.refusal("botscreen.help.decline", json!({})), "4403");
    let phone = Page::on_phone(&machine, "en-US", &format!("http://127.0.0.1:9120/#token={link}"));
    phone.wait_for_text("Take over");
    phone.shoot("phone-asked");
    phone.press("Decline");
    phone.type_text("Too dear");
    phone.shoot("phone-decline");
    phone.type_text("\n");
    wait_until("the answer", || machine.status()["needs_you"].is_null());
    assert_has(
        &agent.call("read_page", json!({})).ok(),
        "outcome declined. The person will not do it, so do not ask for the same again. Their note: \"Too dear\"",
    );
    assert_eq!(machine.status()["lease"]["epoch"], 0);
    assert_has(&server.rpc().refusal("botscreen.help.decline", json!({})), "no request for help is open");

    ask(&mut agent, "Pay for the cheaper one");
    take_over(&phone);
    assert_has(&server.rpc().refusal("botscreen.help.decline", json!({})), "human_has_control");
    phone.shoot("phone-asked-holding");
    phone.press("Hand back with a note");
    phone.type_text("Paid\n");
    assert_eq!(wait(&mut agent, 50.0)["note"], "Paid");

    ask(&mut agent, "And the tip");
    take_over(&phone);
    phone.press("Decline");
    phone.type_text("\n");
    assert_eq!(wait(&mut agent, 50.0)["outcome"], "declined");
    assert_eq!(machine.status()["lease"]["holder"], "agent");
}

#[test]
fn ask_exits_with_the_outcome_and_the_handback_command_runs_once_for_each_request() {
    let machine = Machine::started();
    machine.configure(
        "default",
        r#"handback_command: echo "$BOTSCREEN_OUTCOME|$BOTSCREEN_REASON|$BOTSCREEN_NOTE" >>/tmp/woken"#,
    );
    let server = Server::start(&machine);
    let mut person = Viewer::watching(&server);
    let answered = |command: &str, answer: &mut dyn FnMut()| {
        let asking = machine.command(command).begin();
        wait_until("the request", || !machine.status()["needs_you"].is_null());
        answer();
        Outcome::from(asking.wait_with_output().unwrap())
    };
    let note = "no; $(id)";
    let declined = answered("ask Pay --wait --json", &mut || {
        drop(person.rpc.call("botscreen.help.decline", json!({"note": note})));
    });
    assert_eq!(
        (declined.code, declined.json()),
        (Some(1), json!({"outcome": "declined", "note": note, "page": null}))
    );
    await_file(&machine, "/tmp/woken", "declined|Pay|no; $(id)\n");

    // Neither a withdrawal nor a takeover that nobody has asked for runs it.
    let withdrawn = answered("ask Never --wait", &mut || drop(machine.run("ask --withdraw").ok()));
    assert_eq!((withdrawn.code, &*withdrawn.stdout), (Some(1), "withdrawn\n"));
    machine.run("ask --withdraw").fails("no request for help is open");
    person.take_over();
    person.hand_back();

    let done = answered("ask Login --wait", &mut || drop([person.take_over(), person.hand_back()]));
    assert_eq!(done.ok(), "done\n");
    await_file(&machine, "/tmp/woken", "declined|Pay|no; $(id)\ndone|Login|\n");

    machine.run("ask Serverless").ok();
    person.take_over();
    server.kill();
    machine.run("release --force").ok();
    assert_eq!(machine.read("/tmp/woken").lines().skip(2).collect::<Vec<_>>(), ["done|Serverless|"]);
}

#[test]
fn an_open_request_keeps_the_screen_and_its_link_until_it_expires() {
    let machine = Machine::started();
    machine.configure("default", "share_link: true");
    let mut agent = Mcp::start(&machine, "");
    let link = token_in(&ask(&mut agent, "Sign in"));
    crate::idle::assert_survives_an_hour(&machine);

    // An hour is not waited out: the request is given a link that is good for a second.
    let (brief, record) = (token(&machine, "--ttl 1s"), machine.state("help.json"));
    let tag = |token: &str| token.split('.').nth(4).unwrap().to_owned();
    let (server, other) = (Server::start(&machine), token(&machine, "--ttl 2s"));
    machine.write(&record, machine.read(&record).replace(&tag(&link), &tag(&brief)));
    wait_until("another link to expire", || connect(&server, &other).is_err());
    let mut late = view(&server, &brief, "");
    agent.call("ask_for_help", json!({"withdraw": true})).ok();
    assert_eq!(late.rpc.closed(), "4403 link expired or revoked");

    machine.configure("default", "help_expires_hours: 0.0003");
    let expired = machine.run("ask Quick --wait");
    assert_eq!((expired.code, &*expired.stdout), (Some(1), "expired\n"));
    assert_eq!(machine.history().last().unwrap(), "answer: expired");
}

#[test]
fn after_a_crash_and_after_a_reboot_the_link_leads_to_the_page_that_the_bot_asked_about() {
    let (machine, _pages, server, mut agent) = with_page("Sign in");
    let link = format!("http://127.0.0.1:9120/#token={}", token_in(&ask(&mut agent, "Sign in")));
    machine.part("default", "chromium")[0].kill();
    wait_until("the window to go", || agent.call("list_windows", json!({})).json() == json!([]));
    let pane = open_pane(&machine, &link);
    await_title(&machine, "Page");

    let pane = pane.at("about:blank");
    server.kill();
    let is_ours = |process: &crate::fixture::Process| process.name == "botscreen";
    let doomed: Vec<_> = machine
        .processes()
        .into_iter()
        .filter(is_ours)
        .flat_map(|own| [vec![own.clone()], own.descendants()].concat())
        .collect();
    for process in &doomed {
        process.signal(nix::sys::signal::Signal::SIGSTOP);
    }
    doomed.iter().for_each(crate::fixture::Process::kill);
    std::fs::remove_dir_all(machine.state("browser-profile/Default/Sessions")).ok();
    let _server = Server::start(&machine);
    let pane = pane.at(&link);
    pane.wait_until("document.querySelector('#stage.live')");
    await_title(&machine, "Page");
}

#[test]
fn no_wording_gets_more_than_three_notifications_in_an_hour_past_a_person_who_does_not_come() {
    let machine = Machine::started();
    machine.configure("default", "notify_command: echo \"$BOTSCREEN_REASON\" >>/tmp/sent");
    let mut agent = Mcp::start(&machine, "");
    for reason in ["a", "b", "c"] {
        assert_has(&ask(&mut agent, reason), "A notification has gone out");
        agent.call("ask_for_help", json!({"withdraw": true})).ok();
    }
    assert_has(&ask(&mut Mcp::start(&machine, ""), "d"), "were not sent another");
    assert_eq!(
        (machine.read("/tmp/sent"), &machine.status()["needs_you"]["reason"]),
        ("a\nb\nc\n".to_owned(), &json!("d"))
    );
}
