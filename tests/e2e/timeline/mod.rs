//! What a bot has done: its recording, and the replay in the pane and in an export.

mod recording;
mod replay;

use serde_json::{Value, json};

use crate::fixture::{Machine, Mcp, Pages, reference, wait_for};

const SHOP: &str = "<title>Shop</title><body style='font: 20px sans-serif; margin: 60px'><h1>Office supplies</h1>\
    <p><label>Coupon <input></label> <button onclick=\"document.body.style.background = '#cfe8d4'; this.after(' Applied')\">Apply</button>\
    <p><a href='/report.csv?key=hush'>Price list</a>";

#[track_caller]
pub(crate) fn moments(machine: &Machine, profile: &str) -> Vec<Value> {
    let lines = machine.run(&format!("-p {profile} timeline --json")).ok();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Waits until the default bot's entries include these kinds in this order, and gives those entries.
#[track_caller]
fn await_kinds<const N: usize>(machine: &Machine, kinds: [&str; N]) -> [Value; N] {
    struct Seen(Vec<Value>);
    impl Drop for Seen {
        fn drop(&mut self) {
            if std::thread::panicking() {
                self.0.iter().for_each(|moment| eprintln!("{moment}"));
            }
        }
    }
    let mut seen = Seen(Vec::new());
    wait_for(&kinds.join(", "), || {
        seen.0 = moments(machine, "default");
        let mut rest = seen.0.iter();
        let found: Option<Vec<_>> =
            kinds.iter().map(|kind| rest.find(|moment| moment["kind"] == *kind).cloned()).collect();
        found?.try_into().ok()
    })
}

/// Opens the shop, types a coupon and applies it.
fn shop(machine: &Machine, pages: &Pages, agent: &mut Mcp) -> String {
    let url = pages.add("/shop", SHOP).replace("://", "://ann:hush@");
    agent.call("open_url", json!({"url": format!("{url}?session=hush#hush")})).ok();
    let outline = agent.call("read_page", json!({})).ok();
    await_kinds(machine, ["open", "picture"]);
    let steps = json!([
        {"action": "fill", "ref": reference(&outline, "Coupon"), "value": "hush-50"},
        {"action": "click", "ref": reference(&outline, "Apply")},
    ]);
    agent.call("page", json!({"steps": steps})).ok();
    await_kinds(machine, ["click", "picture"]);
    outline
}

/// All that the default bot's timeline has on disk.
pub(crate) fn stored(machine: &Machine) -> String {
    machine.sh("cat $HERMES_HOME/bot-desktop/timeline/*.jsonl 2>/dev/null || true")
}
