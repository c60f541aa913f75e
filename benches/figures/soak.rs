//! Ten bots that browse, are taken over, and have their parts killed and frozen at random.

use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::fixture::{Machine, Mcp, Pages, Server, Viewer, account};
use crate::gauges;
use crate::report::{Samples, Target, row};

const BOTS: u64 = 10;
const PARTS: [&str; 9] =
    ["keeper", "guest", "Xvnc", "dbus-daemon", "xfwm4", "xfce4-panel", "xfsettingsd", "chromium", "tab"];

const LOGIN_AGE: Duration = Duration::from_secs(2);

/// A bot that is not back by then counts as lost.
const MAX_OUTAGE: Duration = Duration::from_mins(4);

/// Between two rounds of a bot, so that two cores can carry ten.
const REST_SECONDS: std::ops::Range<u64> = 20..70;

#[derive(Default)]
struct Counts {
    logins: u32,
    /// In a session cookie, a lasting cookie, localStorage and `IndexedDB`.
    lost: [u32; 4],
    takeovers: u32,
    /// Calls that were not refused during a hold.
    agent_inputs: u32,
    /// In seconds, after a kill and after a freeze.
    outages: [Vec<f64>; 2],
}

struct Bot<'a> {
    machine: &'a Machine,
    server: &'a Server,
    counts: &'a Mutex<Counts>,
    profile: String,
    agent: Mcp,
    random: fastrand::Rng,
}

pub(crate) fn run() {
    let minutes = std::env::var("SOAK_MINUTES").map_or(30, |minutes| minutes.parse().unwrap());
    let (machine, pages, counts) = (Machine::new(), Pages::start(), Mutex::default());
    account::add_to(&pages);
    let article = pages.add("/article", &"<p>Some words, and <a href=/account>a link</a>.".repeat(300));
    let server = Server::start(&machine);
    let start = |number| {
        let profile = format!("bot{number}");
        machine.configure(&profile, "auto_start: true");
        let agent = Mcp::with(&mut machine.command(&format!("-p {profile} mcp")));
        let mut bot = Bot {
            machine: &machine,
            server: &server,
            counts: &counts,
            profile,
            agent,
            random: fastrand::Rng::with_seed(number),
        };
        bot.recover("in=first");
        bot
    };
    let mut bots: Vec<_> = (0..BOTS).map(start).collect();
    let before = measure(&machine, &server, &mut bots);
    let end = Instant::now() + Duration::from_mins(minutes);
    std::thread::scope(|scope| {
        for bot in &mut bots {
            scope.spawn(|| {
                while Instant::now() < end {
                    sleep(Duration::from_secs(bot.random.u64(REST_SECONDS)).min(end - Instant::now()));
                    bot.round(&article);
                }
            });
        }
    });
    let after = measure(&machine, &server, &mut bots);
    let keys = pages.take_requests();
    let count_keys = |key: &str| {
        u32::try_from(keys.iter().filter(|path| path.strip_prefix("/key?") == Some(key)).count()).unwrap()
    };

    let counts = counts.lock().unwrap();
    let count =
        |name: &str, count: u32, target: &Target| row(name, "", &f64::from(count).into(), None, target);
    count("Logins, each followed by a kill or a freeze", counts.logins, &Target::None);
    for (store, lost) in
        ["session cookies", "lasting cookies", "localStorage", "IndexedDB"].iter().zip(counts.lost)
    {
        count(&format!("Lost from {store}"), lost, &Target::AtMost(0.0));
    }
    for (fault, outages) in ["kill", "freeze"].iter().zip(&counts.outages) {
        row(&format!("Outage after a {fault}"), "s", &Samples(outages.clone()), None, &Target::None);
        row("The longest", "s", &outages.iter().copied().fold(0.0, f64::max).into(), None, &Target::None);
    }
    count("Takeovers", counts.takeovers, &Target::None);
    count("Keys of the holder that reached the page", count_keys("h"), &Target::None);
    count(
        "Inputs from anyone else",
        count_keys("w") + count_keys("a") + counts.agent_inputs,
        &Target::AtMost(0.0),
    );
    for ((name, unit, after), (.., before)) in after.iter().zip(&before) {
        row(name, unit, &(*after).into(), Some(&(*before).into()), &Target::None);
    }
}

/// With each bot on one tab, so that what is measured is growth and not the number of tabs.
fn measure(
    machine: &Machine,
    server: &Server,
    bots: &mut [Bot<'_>],
) -> [(&'static str, &'static str, f64); 6] {
    for bot in bots {
        bot.recover("");
        let listed = bot.agent.call("tabs", json!({"action": "list"})).text();
        let others = listed.lines().filter(|line| line.starts_with('t') && !line.contains("(in front)"));
        for id in others.filter_map(|line| line.split(' ').next()) {
            bot.agent.call("tabs", json!({"action": "close", "id": id}));
        }
    }
    sleep(Duration::from_secs(15));
    let (all, ours) = (machine.processes(), machine.all_named("botscreen"));
    let disk = machine.sh("du -sm /tmp | cut -f1").trim().parse().unwrap();
    [
        ("PSS of all", "MiB", gauges::pss(&all)),
        ("Data of botscreen's own processes", "MiB", ours.iter().map(gauges::data).sum()),
        (
            "Their descriptors",
            "",
            ours.iter().map(crate::fixture::Process::descriptors).sum::<usize>() as f64,
        ),
        ("Descriptors of `serve`", "", server.process().descriptors() as f64),
        ("Processes", "", all.len() as f64),
        ("Disk", "MiB", disk),
    ]
}

impl Bot<'_> {
    fn round(&mut self, article: &str) {
        self.agent.call("open_url", json!({"url": format!("{article}?{}", self.random.u32(..))}));
        self.agent.call("read_page", json!({"find": "link"}));
        let name = format!("n{}", self.random.u32(..));
        self.recover(&format!("in={name}"));
        if self.random.u8(..3) == 0 {
            self.take_over();
        }
        sleep(LOGIN_AGE);
        let (part, freezes) = (PARTS[self.random.usize(..PARTS.len())], self.random.bool());
        let (victims, begun) = (self.machine.part(&self.profile, part), Instant::now());
        for victim in &victims {
            victim.signal(if freezes { Signal::SIGSTOP } else { Signal::SIGKILL });
        }
        let logins = self.recover("");
        let outage = begun.elapsed().as_secs_f64();
        // A part that no call has needed is still frozen.
        for victim in victims.iter().filter(|_| freezes) {
            victim.signal(Signal::SIGCONT);
        }
        eprintln!(
            "{}: {part}, frozen: {freezes}, back in {outage:.1} s with {logins} of {name}",
            self.profile
        );
        let mut counts = self.counts.lock().unwrap();
        counts.logins += 1;
        counts.outages[usize::from(freezes)].push(outage);
        for (lost, login) in counts.lost.iter_mut().zip(logins.split(' ')) {
            *lost += u32::from(login != name);
        }
    }

    /// Tries until the account's page has loaded, and gives its logins.
    fn recover(&mut self, query: &str) -> String {
        let begun = Instant::now();
        loop {
            match account::visit(&mut self.agent, query) {
                Ok(logins) => return logins,
                Err(error) => {
                    eprintln!("{}: {error:.200}", self.profile);
                    assert!(
                        begun.elapsed() < MAX_OUTAGE,
                        "{} is lost:\n{}",
                        self.profile,
                        self.machine.run(&format!("-p {} logs", self.profile)).stdout
                    );
                }
            }
            sleep(Duration::from_millis(500));
        }
    }

    fn take_over(&mut self) {
        let attach = || Viewer::attach(self.server, json!({"profile": self.profile}), "");
        let (mut holder, mut watcher) = (attach(), attach());
        let own = json!({"profile": self.profile, "viewer_id": holder.id});
        watcher.type_text("w");
        holder.rpc.call("display.lease.acquire", own.clone());
        watcher.type_text("w");
        let has_typed =
            !self.agent.computer("type", json!({"text": "a"})).text().contains("human_has_control");
        holder.type_text("h");
        holder.rpc.call("display.lease.release", own);
        holder.type_text("w");
        let mut counts = self.counts.lock().unwrap();
        counts.takeovers += 1;
        counts.agent_inputs += u32::from(has_typed);
    }
}
