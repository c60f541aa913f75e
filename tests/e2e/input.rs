//! The gate, judged by what X received.

use serde_json::json;

use crate::fixture::{Machine, Run, SHIFT, Server, Terminal, Viewer, Witness, assert_has, tools, wait_until};

const CAPS_LOCK: u32 = 0xffe5;

fn selection(machine: &Machine, name: &str) -> String {
    machine.behind_gate("xclip").args(["-o", "-selection", name]).run().stdout
}

fn resize(viewer: &mut Viewer) {
    let (size, id_and_origin) = ([3, 32, 2, 88], [0; 8]);
    viewer.send(&[&[251, 0], &size[..], &[1, 0], &id_and_origin, &size, &[0; 4]].concat());
    viewer.sync();
}

#[test]
fn only_the_holder_can_type_click_paste_and_resize() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let (mut watcher, mut holder) = (Viewer::watching(&server), Viewer::watching(&server));
    let mut attempt = |viewer: &mut Viewer, text: &str| {
        viewer.set_encodings(&[-308]);
        viewer.type_text(text);
        viewer.physical_key('q'.into(), 16, true);
        viewer.physical_key('q'.into(), 16, false);
        viewer.click(50, 60);
        viewer.copy(text);
        resize(viewer);
        (witness.take(), selection(&machine, "clipboard"), witness.size())
    };
    let nothing = (String::new(), String::new(), (1440, 900));

    assert_eq!(attempt(&mut holder, "early"), nothing);
    holder.take_over();
    assert_eq!(attempt(&mut watcher, "sneak"), nothing);
    assert_eq!(
        attempt(&mut holder, "Mine"),
        ("Mineq[+1 50,60][-1 50,60]".to_owned(), "Mine".to_owned(), (800, 600))
    );
    holder.hand_back();
    assert_eq!(attempt(&mut holder, "late"), nothing);
}

#[test]
fn a_key_held_when_the_lease_ends_is_up_before_the_agent_types() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut holder = Viewer::holding(&server);
    holder.key(CAPS_LOCK, true);
    holder.key(CAPS_LOCK, false);
    holder.key(SHIFT, true);
    holder.pointer(1, 9, 9);
    holder.sync();
    assert!(witness.anything_down());

    // With the server frozen, only the command that ends the lease can let go.
    let serve =
        machine.processes().into_iter().find(|process| process.arguments.contains(&"serve".to_owned()));
    serve.unwrap().signal(nix::sys::signal::Signal::SIGSTOP);
    machine.run("release --force").ok();
    assert!(!witness.anything_down());
    machine.behind_gate("xdotool").args(["type", "abc"]).run().ok();
    assert_eq!(witness.take(), "[+1 9,9][-1 9,9]abc");
}

#[test]
fn keys_and_buttons_come_up_when_the_holders_link_ends() {
    let machine = Machine::started();
    let (server, witness) = (Server::start(&machine), Witness::new(&machine));
    let mut holder = Viewer::holding(&server);
    holder.physical_key(SHIFT, 42, true);
    holder.pointer(4, 9, 9);
    holder.sync();
    assert!(witness.anything_down());
    drop(holder);
    wait_until("everything to come up", || !witness.anything_down());
    assert_eq!(machine.status()["lease"]["holder"], "human");
}

#[test]
fn the_first_click_lands_after_a_holder_vanished_in_mid_drag() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    // Its link stays open and silent, as when a network goes away.
    let mut vanished = Viewer::holding(&server);
    vanished.pointer(1, 10, 10);
    vanished.sync();

    let mut successor = Viewer::holding(&server);
    assert!(!witness.anything_down());
    assert_eq!(vanished.closed(), "4000 control-taken");
    successor.click(70, 80);
    assert_eq!(witness.take(), "[+1 10,10][-1 10,10][+1 70,80][-1 70,80]");
}

#[test]
fn the_first_click_lands_after_the_server_was_killed_in_mid_drag() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut dragger = Viewer::holding(&server);
    dragger.pointer(1, 10, 10);
    dragger.sync();
    server.kill();

    Viewer::holding(&Server::start(&machine)).click(70, 80);
    assert_eq!(witness.take(), "[+1 10,10][-1 10,10][+1 70,80][-1 70,80]");
}

#[test]
fn a_takeover_by_another_process_acts_at_once() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut watcher = Viewer::watching(&server);
    for round in 1..=10 {
        let mut holder = Viewer::holding(&server);
        holder.type_text("a");
        let lease = json!({"holder": "human", "viewer_id": "elsewhere", "since": 1.5, "reason": "", "epoch": 2 * round});
        machine.write(machine.state("lease.json"), lease.to_string());
        holder.key('b'.into(), true);
        assert_eq!(holder.closed(), "4000 control-taken");
        watcher.sync();
        assert_eq!(witness.take(), "a");
    }
}

#[test]
fn a_takeover_shuts_out_the_old_holder_before_any_event_of_it() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let (mut holder, mut watcher) = (Viewer::holding(&server), Viewer::watching(&server));
    holder.type_text("a");
    // Inotify does not tell of a write through a link in another folder.
    std::fs::hard_link(machine.state("lease.json"), "/tmp/lease").unwrap();
    let lease = json!({"holder": "human", "viewer_id": "elsewhere", "since": 1.5, "reason": "", "epoch": 9});
    std::fs::write("/tmp/lease", lease.to_string()).unwrap();
    holder.key('b'.into(), true);
    holder.close(None);
    watcher.sync();
    assert_eq!(witness.take(), "a");
}

#[test]
fn no_watcher_gets_the_clipboard_and_a_huge_one_closes_only_its_sender() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let (mut holder, mut watcher) = (Viewer::holding(&server), Viewer::watching(&server));
    machine.write("/tmp/secret", "hunter2");
    machine.behind_gate("xclip").args(["-quiet", "-selection", "clipboard", "/tmp/secret"]).detach();
    wait_until("the copy", || selection(&machine, "clipboard") == "hunter2");
    for peek_then_request in [[0x04, 0, 0, 0], [0x02, 0, 0, 1]] {
        watcher.send_clipboard(&peek_then_request);
    }
    holder.copy("pasted");
    watcher.sync();
    assert_eq!(watcher.clipboard, Vec::<Vec<u8>>::new());

    for length in [i32::MAX, i32::MIN] {
        let mut greedy = Viewer::watching(&server);
        greedy.send(&[[6, 0, 0, 0], length.to_be_bytes()].concat());
        assert_eq!(greedy.closed(), "1003 clipboard message too large");
    }
    holder.sync();
    watcher.sync();
}

/// Told of the extension, TigerVNC 1.15 reads a seventh byte after a pointer event whose top bit is set.
#[test]
fn extended_mouse_buttons_never_shift_the_framing() {
    let machine = Machine::new();
    let libraries = format!("{}/trixie/usr/lib/{}-linux-gnu", tools().display(), std::env::consts::ARCH);
    machine.script("Xvnc", &format!("exec {libraries}/ld-linux*.so.? --library-path {libraries} {libraries}/../../bin/Xtigervnc \"$@\""));
    assert_has(&machine.run("doctor").stdout, "TigerVNC: 1.15");
    machine.run("start").ok();

    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut holder = Viewer::holding(&server);
    holder.set_encodings(&[-316]);
    holder.pointer(0x80, 5, 5);
    holder.pointer(0, 5, 5);
    holder.type_text("ok");
    assert_eq!(witness.take(), "[+8 5,5][-8 5,5]ok");

    holder.type_text(&('一'..).take(150).collect::<String>());
    machine.run("stop --force").ok();
    assert!(!machine.run("logs").ok().to_lowercase().contains("keysym"));
}

#[test]
fn a_watcher_cannot_hide_a_key_behind_clipboard_capabilities() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut watcher = Viewer::watching(&server);
    watcher.send_clipboard(&[1, 0, 0, 0, 4, 1, 0, 0, 0, 0, 0, b'x']);
    assert_eq!(watcher.closed(), "1003 malformed extended clipboard message");
    Viewer::watching(&server).sync();
    assert_eq!(witness.take(), "");
}

#[test]
fn a_german_keyboard_types_what_its_keys_say_and_none_of_it_is_logged() {
    const ALT_GR: (u32, u32) = (0xfe03, 0xb8);
    let machine = Machine::started();
    let (server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let mut holder = Viewer::holding(&server);
    // On a US keyboard these keys are y, z, q, semicolon and minus.
    for (character, keycode) in [('z', 21), ('y', 44), ('@', 16), ('ö', 39), ('ß', 12)] {
        let modifier = (character == '@').then_some(ALT_GR);
        let keys: Vec<_> = modifier.into_iter().chain([(character.into(), keycode)]).collect();
        for (keysym, keycode) in &keys {
            holder.physical_key(*keysym, *keycode, true);
        }
        for (keysym, keycode) in keys.iter().rev() {
            holder.physical_key(*keysym, *keycode, false);
        }
    }
    terminal.expect("zy@öß");

    // Enough foreign letters to use up the spare keycodes, which Xvnc reports as errors.
    holder.type_text(&('一'..).take(150).collect::<String>());
    machine.run("stop --force").ok();
    assert!(!machine.run("logs").ok().to_lowercase().contains("keysym"));
}

#[test]
fn whole_alphabets_arrive_from_their_first_letter_and_leave_no_trace_on_the_keyboard() {
    let machine = Machine::started();
    let (server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let (mut holder, mut typed) = (Viewer::watching(&server), String::new());
    let layout = || machine.behind_gate("xmodmap").arg("-pke").run().ok();
    let before = layout();
    for letters in [('а'..='я').chain('α'..='ω').collect::<String>(), ('ก'..='ฮ').collect()] {
        machine.behind_gate("xdotool").args(["type", "x"]).run().ok();
        holder.take_over();
        typed.push('x');
        for letter in letters.chars() {
            holder.type_text(&letter.to_string());
            typed.push(letter);
            terminal.expect(&typed);
        }
        holder.hand_back();
        assert_eq!(layout(), before);
    }
}

#[test]
fn a_watcher_who_takes_over_can_paste_and_a_hand_back_wipes_it() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut viewer = Viewer::watching(&server);
    let selections = || [selection(&machine, "clipboard"), selection(&machine, "primary")];

    viewer.take_over();
    viewer.copy("密码 🔑");
    assert_eq!(selections(), ["密码 🔑"; 2]);
    viewer.hand_back();
    assert_eq!(selections(), [""; 2]);

    // When Hermes makes the hand-back, the keeper does the wiping.
    viewer.take_over();
    viewer.copy("again");
    assert_eq!(selections(), ["again"; 2]);
    machine.write(machine.state("lease.json"), r#"{"holder":"agent","viewer_id":null,"epoch":4}"#);
    wait_until("the wipe", || selections() == [""; 2]);
}

#[test]
fn a_server_that_is_stopped_lets_go_for_its_holder_and_keeps_the_lease() {
    let machine = Machine::started();
    let (server, witness) = (Server::start(&machine), Witness::new(&machine));
    let mut holder = Viewer::holding(&server);
    holder.pointer(1, 9, 9);
    holder.sync();
    machine.sh(&format!("kill {}", server.child.id()));
    wait_until("the button to come up", || !witness.anything_down());
    assert_eq!(machine.status()["lease"]["holder"], "human");
}
