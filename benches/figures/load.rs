//! Many screens, many viewers and long use. Each row's baseline is the same thing with less load.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{Machine, Server, Viewer};
use crate::gauges;
use crate::link::Link;
use crate::report::{Samples, Target, milliseconds, row};

/// The kernel's default for a user.
const INOTIFY_INSTANCES: u32 = 128;

/// The server's spare threads end after 10 s.
const SETTLE: Duration = Duration::from_secs(12);

type Rows = Vec<(&'static str, &'static str, Samples)>;

fn print(more: &Rows, less: &Rows) {
    for ((name, unit, more), (.., less)) in more.iter().zip(less) {
        row(name, unit, more, Some(less), &Target::None);
    }
}

pub(crate) fn scale() {
    let mut machine = Machine::new();
    machine.limit_inotify(INOTIFY_INSTANCES);
    let (mut running, mut all) = (0, Vec::new());
    let server = Server::start(&machine);
    for count in [10, 100] {
        let run =
            |verb: &str, bot: usize| milliseconds(|| drop(machine.run(&format!("-p bot{bot} {verb}")).ok()));
        let start = |bot| {
            machine.configure(&format!("bot{bot}"), "");
            run("start", bot)
        };
        let starts: Vec<_> = (std::mem::replace(&mut running, count)..count).map(start).collect();
        let stops = (0..5).map(|bot| [run("stop", bot), run("start", bot)][0]).collect();
        sleep(SETTLE);
        let (memory, before) = (gauges::pss(&machine.processes()), gauges::data(&server.process()));

        let mut viewers = Vec::new();
        let attach = |index| {
            milliseconds(|| {
                viewers.push(Viewer::attach(&server, json!({"profile": format!("bot{}", index / 2)}), ""));
            })
        };
        let attaches = Samples((0..2 * count).map(attach).collect());
        let round_trips = (0..10).flat_map(|_| {
            viewers.iter_mut().map(|viewer| 1000.0 * milliseconds(|| viewer.sync())).collect::<Vec<_>>()
        });
        let per_screen = |total: f64| total / count as f64;
        all.push(vec![
            ("First start", "ms", Samples(starts[starts.len() - 10..].to_vec())),
            ("Stop", "ms", Samples(stops)),
            ("PSS per screen", "MiB", per_screen(memory).into()),
            ("Attaching a viewer", "ms", attaches),
            ("A viewer's round trip", "µs", Samples(round_trips.collect())),
            (
                "Data of `serve` per viewer",
                "KiB",
                (per_screen(gauges::data(&server.process()) - before) / 2.0 * 1024.0).into(),
            ),
            (
                "`list`, per screen",
                "ms",
                Samples::of(3, || per_screen(milliseconds(|| drop(machine.run("list").ok())))),
            ),
        ]);
    }
    print(&all[1], &all[0]);
}

pub(crate) fn stall() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut reader = Link::watching(&server);
    let mut measure = |stalled: &mut Option<Link>| -> Rows {
        let fetch = || {
            if let Some(link) = stalled {
                link.ask_for_pixels(false);
            }
            milliseconds(|| assert!(reader.fetch(false) > 0))
        };
        vec![
            ("Fetching the whole screen", "ms", Samples::of(300, fetch)),
            ("Data of `serve`", "MiB", gauges::data(&server.process()).into()),
        ]
    };
    let alone = measure(&mut None);
    print(&measure(&mut Some(Link::watching(&server))), &alone);
}

pub(crate) fn churn() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let cycle = |connects: usize, restarts: usize| -> Rows {
        for _ in 0..connects {
            Viewer::watching(&server).close(None);
        }
        let mut rpc = server.rpc();
        for _ in 0..restarts {
            rpc.call("display.stop", json!({}));
            rpc.call("display.start", json!({}));
        }
        drop(rpc);
        sleep(SETTLE);
        let (process, count) = (server.process(), |count: usize| Samples::from(count as f64));
        vec![
            ("Descriptors of `serve`", "", count(process.descriptors())),
            ("Threads of `serve`", "", count(gauges::threads(&process).len())),
            ("Data of `serve`", "MiB", gauges::data(&process).into()),
            ("Tasks of `serve`", "", server.metric("server_tasks").into()),
            ("Processes", "", count(machine.processes().len())),
        ]
    };
    // A first round, in which the server touches all the code and buffers that it will need.
    cycle(100, 2);
    let before = cycle(100, 2);
    print(&cycle(10_000, 200), &before);
}
