//! The importer of DSH's summaries: a first scan against `zstd -dc`, and how soon a watcher reacts.

use std::fmt::Write as _;
use std::io::Write as _;
use std::time::Duration;

use serde_json::json;

use crate::fixture::archive::{frame, header, summary, write};
use crate::fixture::{Machine, Run, dsh, hermes, wait_until};
use crate::report::{Samples, Target, milliseconds, row};

const PROJECTS: u32 = 20;

/// Prose and code compress about as well as these do: words drawn unevenly from a vocabulary.
fn words(random: &mut fastrand::Rng, count: usize) -> String {
    (0..count).fold(String::new(), |mut text, _| {
        let rank = random.u32(1..4000).min(random.u32(1..4000)) >> random.u32(0..8);
        write!(text, "{:x} ", rank.wrapping_mul(2_654_435_761) >> (4 * (rank % 6))).unwrap();
        text
    })
}

/// Each has 40 frames of 5 events, and one in ten has a summary.
fn add_archives(numbers: std::ops::Range<u32>) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut batch = || {
        (0..5)
            .map(|_| {
                json!({"type": "tool/result", "data": {"text": words(&mut random, 400)}}).to_string() + "\n"
            })
            .collect::<String>()
    };
    let frames: Vec<_> = (0..400).map(|_| frame(&batch())).collect();
    for number in numbers {
        let project = format!("/tmp/projects/{}", number / 10 % PROJECTS);
        std::fs::create_dir_all(&project).unwrap();
        let summary = (number % 10 == 0).then(|| summary(number, &words(&mut random, 400)));
        let path = write(
            &format!("{number}/session.v4.jsonl.zstd"),
            &[header(&project), summary.unwrap_or_default()],
        );
        let rest: Vec<&[u8]> = (0..40).map(|_| &frames[random.usize(..frames.len())][..]).collect();
        std::fs::File::options().append(true).open(path).unwrap().write_all(&rest.concat()).unwrap();
    }
}

pub(crate) fn measure() {
    let mut machine = Machine::new();
    hermes::install(&mut machine, &["default"]);
    let mut done = 0;
    for count in [1000, 10_000] {
        add_archives(std::mem::replace(&mut done, count)..count);
        let (mut ours, mut plain, mut peak) = (Samples::default(), Samples::default(), Samples::default());
        for _ in 0..5 {
            machine.sh(&format!("rm -rf {}/bridge-* /tmp/projects/*/* ~/.hermes/memories", dsh::HOME));
            ours.0.push(milliseconds(|| {
                drop(machine.sh("/usr/bin/time -f %M -o /tmp/peak botscreen dsh import"));
            }));
            peak.0.push(machine.read("/tmp/peak").trim().parse::<f64>().unwrap() / 1024.0);
            let unpack =
                format!("find {}/sessions -name '*.zstd' -exec zstd -dc {{}} + >/dev/null", dsh::HOME);
            plain.0.push(milliseconds(|| drop(machine.sh(&unpack))));
        }
        row(&format!("First scan of {count} archives"), "ms", &ours, Some(&plain), &Target::Ratio(2.0));
        row("Its peak memory", "MiB", &peak, None, &Target::AtMost(47.0));
        let again = Samples::of(5, || milliseconds(|| drop(machine.run("dsh import").ok())));
        row("A scan with nothing new", "ms", &again, None, &Target::None);
    }

    machine.command("dsh import --watch").detach();
    let mut number = done;
    let reaction = Samples::of(11, || {
        std::thread::sleep(Duration::from_secs(1));
        number += 1;
        milliseconds(|| {
            write(
                &format!("{number}/session.v4.jsonl.zstd"),
                &[header("/tmp"), summary(number, &format!("fact {number}"))],
            );
            wait_until("the summary", || machine.read("/tmp/AGENTS.md").contains(&format!("fact {number}")));
        })
    });
    row("From a new summary to AGENTS.md, watching those", "ms", &reaction, None, &Target::AtMost(2000.0));
}
