//! From a stopped screen to a painted page, the memory of that bot, and its sleep. The baseline is the plain recipe.

use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat};

use crate::fixture::witness::connect_x;
use crate::fixture::{DevTools, Machine, Mcp, Pages, Process, Run as _, wait_until};
use crate::gauges;
use crate::report::{Samples, Target, milliseconds, row};

const ROUNDS: usize = 5;

/// Long enough for all that a start sets off to have ended.
const SETTLE: Duration = Duration::from_secs(3);

/// A bot's second start opens a page of another colour, so that a restored tab cannot pass for it.
const COLOURS: [u32; 2] = [0x0012_b456, 0x00b4_5612];

/// The plain recipe gets our panels, theme and backdrop. Its window manager has the few settings of Hermes's.
const SAME_LOOK: &str = "cd $HERMES_HOME/bot-desktop/xdg; mkdir /tmp/look
    cp -r --parents gtk-3.0 xfce4/panel xfce4/xfconf/*/xfce4-panel.xml xfce4/xfconf/*/xfce4-desktop.xml xfce4/xfconf/*/xsettings.xml /tmp/look";

/// Each for a new bot, and then for one that has run before.
#[derive(Default)]
struct Figures {
    times: [Samples; 2],
    desktop: [Samples; 2],
    cpu: [Samples; 2],
    memory: [Samples; 2],
}

pub(crate) fn compare() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let urls = COLOURS.map(|colour| {
        let page = format!(
            "<title>Simple</title><body style='background: #{colour:06x}'><h1>A simple page</h1><input>"
        );
        pages.add(&format!("/{colour}"), &page)
    });
    machine.script("plain-recipe", include_str!("plain-recipe.sh"));
    machine.run("stop").ok();
    machine.sh(SAME_LOOK);
    machine.write("/tmp/look/xfce4/xfconf/xfce-perchannel-xml/xfwm4.xml", include_str!("plain-xfwm4.xml"));

    let [mut ours, mut plain, mut bare]: [Figures; 3] = Default::default();
    for _ in 0..ROUNDS {
        machine.sh("rm -r $HERMES_HOME/bot-desktop");
        for (turn, url) in urls.iter().enumerate() {
            let mut agent = Mcp::start(&machine, "--auto-start");
            ours.add(&machine, turn, || agent.begin("open_url", json!({"url": url})));
            agent.finish().ok();
            machine.run("stop").ok();
            drop(agent);
            wait_until("the agent to end", || machine.processes().is_empty());
        }
        for (figures, is_bare) in [(&mut plain, ""), (&mut bare, "yes")] {
            machine
                .sh("cd $HERMES_HOME; rm -r bot-desktop; mkdir bot-desktop; cp -r /tmp/look bot-desktop/xdg");
            for (turn, url) in urls.iter().enumerate() {
                figures.add(&machine, turn, || {
                    machine.program("plain-recipe").env("BARE", is_bare).arg(url).detach();
                });
                stop_plain(&machine);
            }
        }
    }
    for (turn, bot) in ["a new bot", "a bot that has run before"].into_iter().enumerate() {
        let (times, memory) = (Some(&plain.times[turn]), Some(&plain.memory[turn]));
        row(&format!("To a painted page, {bot}"), "ms", &ours.times[turn], times, &Target::Ratio(0.85));
        row("Of that, until the desktop is ready", "ms", &ours.desktop[turn], None, &Target::None);
        row("Xvnc and Chromium alone", "ms", &bare.times[turn], times, &Target::None);
        row(
            "The processor's time until then, against the recipe's",
            "ms",
            &ours.cpu[turn],
            Some(&plain.cpu[turn]),
            &Target::None,
        );
        row(&format!("Its memory, {bot}"), "MiB", &ours.memory[turn], memory, &Target::Ratio(0.6));
        row("Xvnc and Chromium alone", "MiB", &bare.memory[turn], memory, &Target::None);
    }
    asleep(&machine, &pages, &ours.times[1]);
    sizing(&machine, &urls[0]);
}

impl Figures {
    fn add(&mut self, machine: &Machine, turn: usize, start: impl FnOnce()) {
        let busy = gauges::busy_time();
        let desktop = milliseconds(|| {
            start();
            // An X server that is connected to earlier would not reset between the recipe's steps, as it does unwatched.
            while !machine.state("env").exists() {
                sleep(Duration::from_millis(4));
            }
        });
        self.times[turn].0.push(desktop + milliseconds(|| await_page(machine, COLOURS[turn])));
        self.cpu[turn].0.push(gauges::busy_time() - busy);
        self.desktop[turn].0.push(desktop);
        sleep(SETTLE);
        // The agent's own process is no part of the bot.
        let mut processes = machine.processes();
        processes.retain(|process| !process.arguments.contains(&"mcp".to_owned()));
        self.memory[turn].0.push(gauges::anonymous_and_shared(&processes));
    }
}

/// In good order, so that Chromium and Xfce save their settings for the later start.
fn stop_plain(machine: &Machine) {
    let is_first = |process: &&Process| !process.arguments.join(" ").contains("--type=");
    machine.all_named("chromium").iter().filter(is_first).for_each(|browser| browser.signal(Signal::SIGINT));
    wait_until("the plain browser to end", || machine.all_named("chromium").is_empty());
    machine.processes().iter().for_each(|process| process.signal(Signal::SIGTERM));
    sleep(Duration::from_millis(500));
    // Its bus may have started another program meanwhile.
    wait_until("the plain desktop to end", || {
        machine.processes().iter().map(|left| left.signal(Signal::SIGKILL)).count() == 0
    });
    machine.sh("rm $HERMES_HOME/bot-desktop/env");
}

/// Judged by a pixel alone.
fn await_page(machine: &Machine, colour: u32) {
    let x = connect_x(machine).unwrap();
    let pixel = || x.get_image(ImageFormat::Z_PIXMAP, x.setup().roots[0].root, 500, 500, 1, 1, !0);
    while pixel().unwrap().reply().unwrap().data[..3] != colour.to_le_bytes()[..3] {
        sleep(Duration::from_millis(4));
    }
}

fn asleep(machine: &Machine, pages: &Pages, cold_start: &Samples) {
    machine.sh("rm -r $HERMES_HOME/bot-desktop");
    machine.configure("default", "sleep_after_minutes: 0.05");
    let mut agent = Mcp::start(machine, "--auto-start");
    let spinner = "<title>Spinner</title><style>@keyframes turn { to { rotate: 1turn } }</style>\
        <div style='width: 200px; height: 200px; margin: 99px; background: teal; animation: turn 2s linear infinite'>Wait</div>";
    agent.call("open_url", json!({"url": pages.add("/spinner", spinner)})).ok();
    let share_of_core = |seconds: u32| {
        let (processes, length) = (machine.processes(), Duration::from_secs(seconds.into()));
        let before = gauges::cpu_of(&processes);
        sleep(length);
        Samples::from((gauges::cpu_of(&processes) - before) / f64::from(seconds) / 10.0)
    };
    let await_sleep =
        || wait_until("sleep", || machine.all_named("chromium").iter().all(Process::is_stopped));
    let client = DevTools::of(machine).browser();
    sleep(SETTLE);
    let awake = share_of_core(5);
    drop(client);
    await_sleep();
    let name = "CPU of a bot asleep on an animated page, against awake";
    row(name, "% of a core", &share_of_core(20), Some(&awake), &Target::AtMost(1.0));
    let waking = Samples::of(ROUNDS, || {
        await_sleep();
        milliseconds(|| drop(agent.call("read_page", json!({})).ok()))
    });
    row("Waking to the first result, against a start", "ms", &waking, Some(cold_start), &Target::Ratio(0.3));
    machine.run("stop").ok();
}

/// What each further bot costs with its code counted too, which is the figure to size a machine by.
fn sizing(machine: &Machine, url: &str) {
    let with = |profile: &str| {
        machine.configure(profile, "");
        Mcp::with(&mut machine.command(&format!("-p {profile} mcp --auto-start")))
            .call("open_url", json!({"url": url}))
            .ok();
        sleep(2 * SETTLE);
        gauges::pss(&machine.processes())
    };
    let totals = ["first", "second", "third", "fourth"].map(with);
    row("PSS of the first bot with its page", "MiB", &totals[0].into(), None, &Target::None);
    let further = Samples(totals.windows(2).map(|pair| pair[1] - pair[0]).collect());
    row("PSS that each further one adds", "MiB", &further, None, &Target::None);
}
