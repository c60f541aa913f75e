//! The figures of `docs/performance.md`. `benches/run` builds and runs this.

#![expect(clippy::unwrap_used, reason = "a benchmark that goes wrong should stop")]
#![expect(clippy::cast_precision_loss, reason = "no count here is near 2^52")]

#[expect(dead_code, unused_imports, reason = "the tests use the rest of it")]
#[path = "../../tests/e2e/fixture/mod.rs"]
mod fixture;
mod gauges;
mod import;
mod link;
mod load;
mod pane;
mod report;
mod screen;
mod soak;
mod start;
mod timeline;
mod tools;

use fixture::Place;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |section: &str| wanted.is_empty() || wanted.iter().any(|word| word == section);
    if is_wanted("start") {
        report::section("Start, memory and sleep", start::compare);
    }
    if is_wanted("pane") {
        report::section("The pane, against the last release", pane::compare);
    }
    if is_wanted("screen") || is_wanted("sandboxes") {
        let baselines = report::section("A screen on the host", || screen::measure(Place::Host, None));
        for place in [Place::Docker, Place::Ssh].into_iter().filter(|_| is_wanted("sandboxes")) {
            report::section(&format!("Through {place:?}, against the host's baselines"), || {
                screen::measure(place, Some(&baselines))
            });
        }
    }
    if is_wanted("timeline") {
        report::section("The timeline", timeline::measure);
    }
    if is_wanted("tools") {
        report::section("The agent's tools, against Playwright MCP", tools::compare);
    }
    if is_wanted("miniwob") {
        report::section("MiniWoB++ with scripted solvers", tools::miniwob);
    }
    if is_wanted("load") {
        report::section("100 screens and 200 viewers, against 10 and 20", load::scale);
        report::section("Beside a viewer that has stopped reading, against alone", load::stall);
    }
    if is_wanted("import") {
        report::section("The importer of DSH's summaries", import::measure);
    }
    if is_wanted("churn") {
        report::section("After 10,000 connects and 200 starts and stops, against before", load::churn);
    }
    // It takes half an hour, so it has to be named.
    if wanted.iter().any(|word| word == "soak") {
        report::section("Ten bots under kills and freezes; the baseline is the start", soak::run);
    }
}
