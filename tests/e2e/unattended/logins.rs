//! Logins and sign-outs through crashes and power cuts.

use nix::sys::signal::Signal;

use crate::fixture::{Machine, Mcp, Pages, Process, account, wait_for, wait_until};

/// How old a login has to be, which is what these tests are about. A busy machine gets longer to write it.
fn let_it_age() {
    std::thread::sleep(crate::fixture::timeout() / 10);
}

/// A call that meets a browser on its way down may fail.
fn logins(agent: &mut Mcp) -> String {
    wait_for("the account's page", || account::visit(agent, "").ok())
}

fn kill_all(processes: &[Process]) {
    for process in processes {
        process.signal(Signal::SIGSTOP);
    }
    processes.iter().for_each(Process::kill);
}

#[test]
fn a_new_login_and_a_new_sign_out_outlast_a_crash_of_any_part_which_leaves_nothing_in_tmp() {
    let (machine, pages) = (Machine::new(), Pages::start());
    machine.configure("default", "confine: false");
    account::add_to(&pages);
    let listing = || machine.sh("ls -A /tmp | grep -v X11-unix");
    let (before, mut agent) = (listing(), Mcp::start(&machine, "--auto-start"));
    for (part, query, name) in [
        ("chromium", "in=ann", "ann"),
        ("Xvnc", "in=bob", "bob"),
        ("chromium", "out", "none"),
        ("keeper", "in=cy", "cy"),
    ] {
        let expected = [name; 4].join(" ");
        assert_eq!(account::visit(&mut agent, query).unwrap(), expected);
        let_it_age();
        let browser = machine.part("default", "chromium").remove(0);
        let doomed = machine.part("default", part).remove(0);
        kill_all(
            &[if part == "chromium" { doomed.descendants() } else { Vec::new() }, vec![doomed]].concat(),
        );
        wait_until("the browser to go", || !browser.is_alive());
        assert_eq!(logins(&mut agent), expected, "after {part} was killed");
    }
    let keeper = machine.keeper();
    kill_all(&[keeper.descendants(), vec![keeper]].concat());
    machine.run("stop").ok();
    assert_eq!(listing(), before);
}

#[test]
fn a_new_login_outlasts_a_power_cut() {
    let (machine, pages) = (Machine::new(), Pages::start());
    account::add_to(&pages);
    let profile = machine.state("browser-profile").display().to_string();
    machine.sh(&format!("truncate -s 200M /tmp/disk; mkfs.ext4 -q /tmp/disk; mkdir -p {profile}; mount -o loop,commit=600 /tmp/disk {profile}"));
    let mut agent = Mcp::start(&machine, "--auto-start");
    account::visit(&mut agent, "in=ann").unwrap();
    let_it_age();

    // The copy has what the kernel has written to the disk, and nothing that is only in its cache.
    let keeper = machine.keeper();
    kill_all(&[keeper.descendants(), vec![keeper]].concat());
    machine.sh(&format!(
        "cp /tmp/disk /tmp/after; botscreen stop; umount -l {profile}; mount -o loop /tmp/after {profile}"
    ));
    assert_eq!(logins(&mut agent), "ann ann ann ann");
    machine.sh(&format!("botscreen stop; umount -l {profile}"));
}
