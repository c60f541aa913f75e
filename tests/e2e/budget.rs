//! The memory check, in real cgroups of whichever version this machine has.

use crate::fixture::{Cgroup, Machine, Run, assert_has, wait_until};

#[test]
fn a_limit_on_an_enclosing_group_blocks_a_start_but_never_a_running_screen() {
    let machine = Machine::new();
    let group = Cgroup::limited_to(&machine, 700);
    machine.write(machine.root.join("config.yaml"), "");
    let message = group
        .command("botscreen start")
        .run()
        .fails("MB of 700 MB free, 1536 needed (bot_desktop.min_free_memory_mb");
    let status = group.command("botscreen status --json").run().json();
    assert_has(status["blocker"].as_str().unwrap(), message.split_once("MB of").unwrap().1.trim());
    assert_eq!(status["memory_limit_mb"], 700);
    assert_has(&group.command("botscreen doctor").run().stdout, "PROBLEM  memory");

    group.set_floor("default", 0);
    group.command("botscreen start").run().ok();
    group.set_floor("default", 1536);
    group.command("botscreen start").run().ok();
    assert_eq!(group.command("botscreen status --json").run().json()["blocker"], serde_json::Value::Null);
}

#[test]
fn file_cache_counts_as_free_and_memory_in_use_does_not() {
    let machine = Machine::new();
    let group = Cgroup::limited_to(&machine, 700);
    let available =
        || group.command("botscreen status --json").run().json()["memory_available_mb"].as_u64().unwrap();
    let on_disk = tempfile::NamedTempFile::new_in("/var/tmp").unwrap();

    group
        .command(&format!("dd if=/dev/zero of={} bs=1M count=300 conv=fsync", on_disk.path().display()))
        .run()
        .ok();
    wait_until("the cache to be counted", || available() > 600);
    group.command("dd if=/dev/zero of=/tmp/in-memory bs=1M count=300").run().ok();
    wait_until("the memory to be counted", || available() <= 400);
}

#[test]
fn simultaneous_starts_cannot_share_one_headroom() {
    let machine = Machine::new();
    let group = Cgroup::limited_to(&machine, 1000);
    // The first start stays in progress, having taken next to no memory.
    machine.script("Xvnc", "[ -e /tmp/go ] && exec /usr/bin/Xvnc \"$@\"; exec sleep 600");
    group.set_floor("first", 800);
    group.set_floor("second", 800);
    let mut first = group.command("botscreen -p first start").begin();
    machine.only("sleep");
    group
        .command("botscreen -p second start")
        .run()
        .fails("after 250 MB each for 1 now starting, 800 needed");

    // A start that is killed stops counting.
    first.kill().unwrap();
    first.wait().unwrap();
    machine.write("/tmp/go", "");
    group.command("botscreen -p second start").run().ok();
}

#[test]
fn under_pressure_the_kernel_picks_a_program_before_xvnc_or_the_keeper() {
    let machine = Machine::new();
    let group = Cgroup::limited_to(&machine, 400);
    // Many small programs, each smaller than Xvnc, which by size alone would be the victim.
    let hogs = "for _ in $(seq 40); do (head -c 12m /dev/zero | tail -c 12m | sleep 600) & done";
    machine.script(
        "xfsettingsd",
        &format!(
            "(until [ -e ~/go ]; do sleep 0.02; done; rm ~/go && {hogs}) &\nexec /usr/bin/xfsettingsd \"$@\""
        ),
    );
    group.command("botscreen start").run().ok();
    let (keeper, xvnc) = (machine.keeper(), machine.only("Xvnc"));
    machine.sh(&format!(
        "cd {}; echo 0 >memory.swap.max || echo 0 >inner/memory.swappiness",
        group.outer.display()
    ));

    machine.write(machine.state("home/go"), "");
    wait_until("the kernel to kill", || {
        let counts = machine.read(group.outer.join("inner/memory.oom_control"))
            + &machine.read(group.outer.join("memory.events"));
        counts.lines().filter_map(|line| line.strip_prefix("oom_kill ")).any(|kills| kills != "0")
    });
    assert!(keeper.is_alive() && xvnc.is_alive());
}
