//! One running screen, which shows a terminal full of text: its relay, its pictures and its input.

use std::collections::HashMap;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{Bot, Dialogue, Machine, Mcp, Place, Run as _, Server, Viewer, wait_until};
use crate::gauges;
use crate::link::Link;
use crate::report::{Samples, Target, milliseconds, row};

const ROUNDS: usize = 7;
const WEBSOCKIFY: &str = "127.0.0.1:6080";
const SOCAT: &str = "127.0.0.1:6081";

/// All that may carry a viewer's bytes for us.
const OUR_RELAY: [&str; 6] = ["botscreen", "ssh", "sshd", "dockerd", "containerd", "containerd-shim"];

/// It copies what is typed to a file, and shows it too.
const TERMINAL: &str = "ls -C -w 150 --color=always /usr/bin | head -60; stty -icanon; exec cat >/tmp/typed";

/// What was measured on the host for comparison, by the name of its row.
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
    if hosts.is_none() {
        sleep(Duration::from_secs(12));
        let memory = gauges::pss(&[bench.server.process()]).into();
        row("PSS of `serve`, idle after all that", "MiB", &memory, None, &Target::AtMost(15.0));
        row("Its data, of that", "MiB", &gauges::data(&bench.server.process()).into(), None, &Target::None);
    }
    bench.baselines
}

fn measure_start(machine: &Machine) {
    let restart = || {
        machine.run("stop").ok();
        milliseconds(|| drop(machine.run("start").ok()))
    };
    row("Later start", "ms", &Samples::of(5, restart), None, &Target::None);
    sleep(Duration::from_secs(2));
    let memory = machine.run("list --json").json()[0]["memory_mb"].as_f64().unwrap();
    row("PSS of an idle screen", "MiB", &memory.into(), None, &Target::None);
    let ours = machine.in_role("tether");
    row("PSS of its tether", "MiB", &gauges::pss(&ours).into(), None, &Target::None);
}

impl Bench<'_> {
    /// Takes samples of ours and of the baseline by turns, so that both meet the same noise.
    fn compare(
        &mut self,
        (name, unit, most): (&'static str, &str, Option<f64>),
        count: usize,
        mut sample: impl FnMut(&Self, bool) -> f64,
    ) {
        let (mut ours, mut theirs) = (Samples::default(), Samples::default());
        for _ in 0..count {
            ours.0.push(sample(self, true));
            theirs.0.extend(self.hosts.is_none().then(|| sample(self, false)));
        }
        let target = most.filter(|_| self.hosts.is_none()).map_or(Target::None, Target::Ratio);
        row(name, unit, &ours, Some(self.hosts.map_or(&theirs, |hosts| &hosts.0[name])), &target);
        self.baselines.0.insert(name, theirs);
    }

    fn pictures_and_clicks(&mut self) {
        let mut rpc = self.server.socket(&format!("/api/ws?{}", Server::token_pair()), &[]).unwrap();
        let (mut agent, mut pillow) = (Mcp::start(&self.bot.machine, ""), None);
        self.compare(("Thumbnail", "ms", Some(0.33)), 10 * ROUNDS, |bench, is_ours| {
            if is_ours {
                return milliseconds(|| {
                    rpc.send(r#"{"id": 1, "method": "display.thumbnail"}"#.into()).unwrap();
                    while !rpc.read().unwrap().to_text().unwrap().contains("data:image/jpeg") {}
                });
            }
            let python = || {
                Dialogue::with(
                    bench.bot.machine.on_screen("python3").args(["-c", include_str!("thumbnail.py")]),
                )
            };
            let pillow = pillow.get_or_insert_with(python);
            pillow.say(&json!(null));
            pillow.hear().as_f64().unwrap()
        });
        for (name, action, expected, baseline) in [
            ("Agent click", "left_click", "Done", "xdotool mousemove 700 400 click 1"),
            (
                "The same, against xdotool with no pause",
                "left_click",
                "Done",
                "xdotool mousemove 700 400 click --delay 0 1",
            ),
            ("Agent screenshot", "screenshot", "image/png", "import -window root png:-"),
        ] {
            self.compare(
                (name, "ms", name.starts_with("Agent").then_some(0.2)),
                5 * ROUNDS,
                |bench, is_ours| {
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
                },
            );
        }
    }

    fn relayed(&self, is_ours: bool) -> Link {
        if is_ours { Link::through(&self.server, true) } else { Link::websocket(WEBSOCKIFY, "/") }
    }

    fn relay(&mut self) {
        self.compare(("Relay CPU per GB", "ms", Some(0.7)), ROUNDS, |bench, is_ours| {
            let (mut link, names) =
                (bench.relayed(is_ours), if is_ours { &OUR_RELAY[..] } else { &["websockify"] });
            let before = gauges::cpu(names);
            let bytes: usize = (0..100).map(|_| link.fetch(false)).sum();
            (gauges::cpu(names) - before) / (bytes as f64 / 1e9)
        });

        self.compare(("Fetching the whole screen, raw", "ms", None), ROUNDS, |bench, is_ours| {
            let mut link = bench.relayed(is_ours);
            Samples::of(9, || milliseconds(|| assert!(link.fetch(false) > 0))).median()
        });

        let round_trip =
            |mut link: Link| Samples::of(2000, || 1000.0 * milliseconds(|| link.round_trip())).median();
        let bare = self.hosts.map_or_else(
            || Samples::of(ROUNDS, || round_trip(Link::bare(&self.bot.machine))),
            |hosts| hosts.0["bare"].clone(),
        );
        self.compare(("Round trip added to the bare socket", "µs", Some(0.5)), ROUNDS, |bench, is_ours| {
            round_trip(bench.relayed(is_ours)) - bare.median()
        });
        if self.hosts.is_none() {
            let target = format!("UNIX-CONNECT:{}", self.bot.machine.state("rfb.sock").display());
            self.bot
                .machine
                .program("socat")
                .args(["TCP-LISTEN:6081,bind=127.0.0.1,fork,nodelay", &target])
                .detach();
            wait_until("socat", || TcpStream::connect(SOCAT).is_ok());
            self.compare(("The same, against socat", "µs", None), ROUNDS, |bench, is_ours| {
                round_trip(if is_ours { bench.relayed(true) } else { Link::tcp(SOCAT) }) - bare.median()
            });
        }
        self.baselines.0.insert("bare", bare);

        self.compare(("Key to pixel, against the bare socket", "ms", None), ROUNDS, |bench, is_ours| {
            let mut link = if is_ours { bench.relayed(true) } else { Link::bare(&bench.bot.machine) };
            link.fetch(false);
            let latency = || {
                // Xvnc's frame timer has stopped by then, so each key meets it alike.
                sleep(Duration::from_millis(100));
                milliseconds(|| {
                    link.press(b'k');
                    link.fetch(true);
                })
            };
            Samples::of(9, latency).median()
        });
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
