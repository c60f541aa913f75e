//! One running screen, which shows a terminal full of text: its relay, its pictures and its input.

use std::collections::HashMap;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{Bot, Machine, Mcp, Place, Run as _, Server, Viewer, wait_until};
use crate::gauges;
use crate::link::Link;
use crate::report::{Samples, Target, milliseconds, row};

const ROUNDS: usize = 7;
const WEBSOCKIFY: &str = "127.0.0.1:6080";

/// All that may carry a viewer's bytes for us.
const OUR_RELAY: [&str; 6] = ["botscreen", "ssh", "sshd", "dockerd", "containerd", "containerd-shim"];

/// It copies what is typed to a file, and shows it too.
const TERMINAL: &str = "ls -C -w 150 --color=always /usr/bin | head -60; stty -icanon; exec cat >/tmp/typed";

/// What was measured on the host for comparison, by the name of the program.
#[derive(Default)]
pub(crate) struct Baselines(HashMap<&'static str, Samples>);

struct Bench<'a> {
    bot: Bot,
    server: Server,
    /// Given for a sandbox, which has no baselines of its own.
    hosts: Option<&'a Baselines>,
    baselines: Baselines,
}

pub(crate) fn measure(place: Place, hosts: Option<&Baselines>) -> Baselines {
    let bot = Bot::started(place);
    if hosts.is_some() {
        measure_start(&bot.machine);
    }
    let mut terminal = bot.machine.command("exec -- xfce4-terminal --disable-server --maximize -x sh -c");
    terminal.arg(TERMINAL).detach();
    wait_until("the terminal", || bot.inside("ls /tmp").contains("typed"));
    if hosts.is_none() {
        let socket = format!("--unix-target={}", bot.machine.state("rfb.sock").display());
        bot.machine.program("websockify").args([&socket, WEBSOCKIFY]).detach();
        wait_until("websockify", || TcpStream::connect(WEBSOCKIFY).is_ok());
    }
    let mut bench =
        Bench { server: Server::start(&bot.machine), bot, hosts, baselines: Baselines::default() };
    sleep(Duration::from_secs(1));
    bench.pictures_and_clicks();
    bench.relay();
    bench.stale_input();
    bench.baselines
}

fn measure_start(machine: &Machine) {
    let restart = || {
        machine.run("stop").ok();
        milliseconds(|| drop(machine.run("start").ok()))
    };
    row("A start of the desktop", "ms", &Samples::of(5, restart), None, &Target::None);
    let ours = machine.in_role("tether");
    row("PSS of its tether", "MiB", &gauges::pss(&ours).into(), None, &Target::None);
}

impl Bench<'_> {
    /// Takes samples of ours and of the baseline by turns, so that both meet the same noise.
    fn compare(
        &mut self,
        baseline: &'static str,
        (name, unit): (&str, &str),
        count: usize,
        mut sample: impl FnMut(&Self, bool) -> f64,
    ) {
        let (mut ours, mut theirs) = (Samples::default(), Samples::default());
        for _ in 0..count {
            ours.0.push(sample(self, true));
            theirs.0.extend(self.hosts.is_none().then(|| sample(self, false)));
        }
        row(name, unit, &ours, Some(self.hosts.map_or(&theirs, |hosts| &hosts.0[baseline])), &Target::None);
        self.baselines.0.insert(baseline, theirs);
    }

    fn pictures_and_clicks(&mut self) {
        let mut agent = Mcp::start(&self.bot.machine, "--picture-size full");
        for (name, action, expected, baseline) in [
            ("Agent click", "left_click", "Done", "xdotool mousemove 700 400 click --delay 0 1"),
            ("Agent screenshot", "screenshot", "image/png", "import -window root png:-"),
        ] {
            self.compare(baseline, (name, "ms"), 5 * ROUNDS, |bench, is_ours| {
                if is_ours {
                    return milliseconds(|| {
                        agent.begin("computer", json!({"action": action, "coordinate": [700, 400]}));
                        assert!(agent.dialogue.hear_line().contains(expected));
                    });
                }
                let (program, arguments) = baseline.split_once(' ').unwrap();
                let mut command = bench.bot.machine.on_screen(program);
                milliseconds(|| {
                    assert!(command.args(arguments.split(' ')).output().unwrap().status.success());
                })
            });
        }
    }

    fn relayed(&self, is_ours: bool) -> Link {
        if is_ours { Link::through(&self.server, true) } else { Link::websocket(WEBSOCKIFY, "/") }
    }

    fn relay(&mut self) {
        let rows = [
            ("Relay CPU per GB", &OUR_RELAY[..]),
            ("Of that, in botscreen's own processes", &OUR_RELAY[..1]),
        ];
        for (name, ours) in rows.into_iter().take(if self.hosts.is_some() { 2 } else { 1 }) {
            self.compare("websockify", (name, "ms"), ROUNDS, |bench, is_ours| {
                let (mut link, names) =
                    (bench.relayed(is_ours), if is_ours { ours } else { &["websockify"] });
                let before = gauges::cpu(names);
                let bytes: usize = (0..40).map(|_| link.fetch(false)).sum();
                (gauges::cpu(names) - before) / (bytes as f64 / 1e9)
            });
        }
    }

    /// A holder types `o` as fast as it can, and `x` from the moment that a takeover through another server has returned.
    fn stale_input(&self) {
        let other = Server::start_with(&self.bot.machine, "--listen 127.0.0.1:9121");
        let mut rival = Viewer::watching(&other);
        for _ in 0..20 {
            let (mut holder, is_over) = (Viewer::holding(&self.server), AtomicBool::new(false));
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    let mut late = 0;
                    while late < 20 {
                        let letter = if is_over.load(Ordering::SeqCst) { b'x' } else { b'o' };
                        late += u8::from(letter == b'x');
                        holder
                            .socket
                            .send(vec![4, 1, 0, 0, 0, 0, 0, letter, 4, 0, 0, 0, 0, 0, 0, letter].into())
                            .ok();
                        sleep(Duration::from_micros(200));
                    }
                });
                sleep(Duration::from_millis(30));
                rival.take_over();
                is_over.store(true, Ordering::SeqCst);
            });
            rival.hand_back();
        }
        rival.take_over();
        rival.type_text("z");
        rival.hand_back();
        wait_until("the last key", || self.bot.inside("cat /tmp/typed").ends_with('z'));
        let typed = self.bot.inside("cat /tmp/typed");
        assert!(typed.contains('o'));
        row(
            "Late keys let through, of 400",
            "",
            &(typed.matches('x').count() as f64).into(),
            None,
            &Target::AtMost(0.0),
        );
        other.kill();
    }
}
