//! From a start to a drawn desktop, and the memory of that desktop, against the plain recipe.

use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat};
use x11rb::wrapper::ConnectionExt as _;

use crate::fixture::witness::{connect_with, connect_x};
use crate::fixture::{Machine, Run as _, SITE, Server, Site, wait_until};
use crate::gauges;
use crate::report::{Samples, Target, milliseconds, row};

const ROUNDS: usize = 7;

/// Long enough for all that a start sets off to have ended.
const SETTLE: Duration = Duration::from_secs(3);

/// The plain recipe gets our panels, theme and backdrop. Its window manager has the few settings of Hermes's.
const SAME_LOOK: &str = "cd $HERMES_HOME/bot-desktop/xdg; mkdir /tmp/look
    cp -r --parents gtk-3.0 xfce4/panel xfce4/xfconf/*/xfce4-panel.xml xfce4/xfconf/*/xfce4-desktop.xml xfce4/xfconf/*/xsettings.xml /tmp/look";

#[derive(Default)]
struct Figures {
    first: Samples,
    later: Samples,
    memory: Samples,
}

pub(crate) fn compare() {
    let machine = Machine::started();
    machine.script("plain-recipe", include_str!("plain-recipe.sh"));
    machine.run("stop").ok();
    machine.sh(SAME_LOOK);
    machine.write("/tmp/look/xfce4/xfconf/xfce-perchannel-xml/xfwm4.xml", include_str!("plain-xfwm4.xml"));

    let (mut ours, mut plain) = (Figures::default(), Figures::default());
    for _ in 0..ROUNDS {
        machine.sh("rm -r $HERMES_HOME/bot-desktop");
        ours.add(&machine, || drop(machine.run("start").ok()), || drop(machine.run("stop").ok()));
        machine.sh("cd $HERMES_HOME; rm -r bot-desktop; mkdir bot-desktop; cp -r /tmp/look bot-desktop/xdg");
        plain.add(&machine, || start_plain(&machine), || stop_plain(&machine));
    }
    row("First start", "ms", &ours.first, Some(&plain.first), &Target::Ratio(0.5));
    row("Later start", "ms", &ours.later, Some(&plain.later), &Target::Ratio(0.5));
    row("PSS of an idle screen", "MiB", &ours.memory, Some(&plain.memory), &Target::Ratio(0.55));
    idle(&machine);
    x_gate(&machine);
    browsers(&machine);
}

impl Figures {
    fn add(&mut self, machine: &Machine, start: impl Fn(), stop: impl Fn()) {
        for times in [&mut self.first, &mut self.later] {
            times.0.push(milliseconds(|| {
                start();
                await_drawn(machine);
            }));
            sleep(SETTLE);
            self.memory.0.push(gauges::pss(&machine.processes()));
            stop();
        }
    }
}

fn start_plain(machine: &Machine) {
    machine.program("plain-recipe").detach();
    // An X server that is connected to earlier would not reset between the recipe's steps, as it does unwatched.
    while !machine.state("env").exists() {
        sleep(Duration::from_millis(2));
    }
}

/// SIGTERM, so that Xfce saves its settings for the later start.
fn stop_plain(machine: &Machine) {
    machine.processes().iter().for_each(|process| process.signal(Signal::SIGTERM));
    sleep(Duration::from_millis(500));
    // Its bus may have started another program meanwhile.
    wait_until("the plain desktop to end", || {
        machine.processes().iter().map(|left| left.signal(Signal::SIGKILL)).count() == 0
    });
    machine.sh("rm $HERMES_HOME/bot-desktop/env");
}

/// Judged by pixels alone: the top of the backdrop, the menu's label, the clock and the dock's icons.
fn await_drawn(machine: &Machine) {
    let x = connect_x(machine).unwrap();
    let has_blue = |least: u8, (left, top, width): (i16, i16, u16)| {
        let line = x.get_image(ImageFormat::Z_PIXMAP, x.setup().roots[0].root, left, top, width, 1, !0);
        line.unwrap().reply().unwrap().data.chunks(4).any(|pixel| pixel[0] >= least)
    };
    while !(has_blue(70, (720, 60, 1))
        && [(30, 14, 70), (1340, 14, 90), (680, 878, 80)].into_iter().all(|line| has_blue(160, line)))
    {
        sleep(Duration::from_millis(4));
    }
}

fn idle(machine: &Machine) {
    machine.run("start").ok();
    let (keeper, guest) = (machine.keeper(), machine.in_role("guest").remove(0));
    sleep(Duration::from_secs(5));
    // Before the server runs, with which it would share the program's pages.
    row("Private memory of the keeper", "MiB", &gauges::private(&keeper).into(), None, &Target::AtMost(3.0));
    row("Private memory of the guest", "MiB", &gauges::private(&guest).into(), None, &Target::None);
    let server = Server::start(machine);
    // By then the server's spare threads have ended.
    sleep(Duration::from_secs(12));
    let wakeups = || gauges::wakeups(&keeper) + gauges::wakeups(&guest) + gauges::wakeups(&server.process());
    let before = wakeups();
    sleep(Duration::from_secs(20));
    row(
        "Wake-ups of the keeper, the guest and `serve` in 20 s",
        "",
        &(wakeups() - before).into(),
        None,
        &Target::AtMost(0.0),
    );
    row("PSS of `serve`", "MiB", &gauges::pss(&[server.process()]).into(), None, &Target::AtMost(15.0));
    server.kill();
}

/// The baseline is the same program on the real X server.
fn x_gate(machine: &Machine) {
    let display = machine.status()["display"].as_str().unwrap().to_owned();
    let published = [display, machine.state("Xauthority").display().to_string()];
    let clients = [published, machine.server_binding()].map(|binding| connect_with(&binding).unwrap());
    let (mut trips, mut scrolls) = (<[Samples; 2]>::default(), <[Samples; 2]>::default());
    for _ in 0..ROUNDS {
        let terminals = [machine.on_screen("xfce4-terminal"), machine.behind_gate("xfce4-terminal")];
        for (side, mut terminal) in terminals.into_iter().enumerate() {
            trips[side].0.push(milliseconds(|| (0..1000).for_each(|_| clients[side].sync().unwrap())));
            terminal.args(["--disable-server", "-x", "seq", "100000"]);
            scrolls[side].0.push(milliseconds(|| drop(terminal.run().ok())));
        }
    }
    row("A round trip through the X gate", "µs", &trips[0], Some(&trips[1]), &Target::None);
    row(
        "A terminal that opens and prints 100,000 lines",
        "ms",
        &scrolls[0],
        Some(&scrolls[1]),
        &Target::None,
    );
}

/// What each further screen costs once its browser shows a simple page, which is the figure to size a machine by.
fn browsers(machine: &Machine) {
    let _site = Site::start();
    let with = |profile: &str| {
        machine.configure(profile, "");
        machine.run(&format!("-p {profile} start")).ok();
        machine.run(&format!("-p {profile} browser open {SITE}")).ok();
        sleep(3 * SETTLE);
        gauges::pss(&machine.processes())
    };
    let totals = ["default", "second", "third", "fourth"].map(with);
    row("PSS of the first screen with its browser", "MiB", &totals[0].into(), None, &Target::None);
    let further = Samples(totals.windows(2).map(|pair| pair[1] - pair[0]).collect());
    row("PSS that each further one adds", "MiB", &further, None, &Target::None);
}
