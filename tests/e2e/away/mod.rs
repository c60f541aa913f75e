//! A person who is away from their desk: notified, over HTTPS, on a phone.

mod devices;
mod fit;
mod inbox;
mod keys;
mod notify;
mod tls;
mod viewers;
mod whole;

use serde_json::{Value, json};

use crate::fixture::{Machine, Mcp, Page, Pages, wait_for};

/// The colours of the parts of `shop.html`.
const PASSWORD: [u8; 3] = [255, 221, 170];
const CODE: [u8; 3] = [170, 238, 187];
const BUTTON: [u8; 3] = [102, 34, 204];

/// A site that the bot has open.
struct Shop {
    pages: Pages,
    agent: Mcp,
    /// What its page has last said of itself.
    state: Value,
}

impl Shop {
    fn open(machine: &Machine, query: &str) -> Self {
        let (pages, mut agent) = (Pages::start(), Mcp::start(machine, ""));
        let url = pages.add("/shop", include_str!("shop.html"));
        agent.call("open_url", json!({"url": format!("{url}?{query}")})).ok();
        Self { pages, agent, state: Value::Null }
    }

    /// Waits until the page says something that passes the test.
    #[track_caller]
    fn await_state(&mut self, what: &str, passes: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || {
            for request in self.pages.take_requests() {
                if let Some((_, state)) =
                    url::form_urlencoded::parse(request.as_bytes()).find(|(name, _)| name == "/state?is")
                {
                    self.state = serde_json::from_str(&state).unwrap();
                }
            }
            passes(&self.state).then(|| self.state.clone())
        })
    }

    /// Waits until the page has the width of the pane's picture, and that fills its room.
    #[track_caller]
    fn await_fit(&mut self, phone: &Page) -> Value {
        phone.wait_until(
            "((picture, room) => Math.abs(picture.width - room.offsetWidth) < 2 && Math.abs(picture.height - Math.max(room.offsetHeight, 200)) < 3)\
             (document.querySelector('#screen canvas').getBoundingClientRect(), document.querySelector('#window'))",
        );
        let room = phone.evaluate(
            "[document.querySelector('#window').offsetWidth, document.querySelector('#screen').offsetHeight]",
        );
        self.await_state("the page to have the phone's width", |state| {
            let gap =
                |name: &str, index: usize| room[index].as_i64().unwrap() - state[name].as_i64().unwrap_or(0);
            // The rest of the height is the browser's toolbar.
            gap("width", 0).abs() <= 1 && (0..100).contains(&gap("height", 1))
        })
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the site's page has last said: {}", self.state);
        }
    }
}

fn middle([from, to]: [[f64; 2]; 2]) -> [f64; 2] {
    [0, 1].map(|axis| f64::midpoint(from[axis], to[axis]))
}

/// Waits until the pane has got an `answer` from `botscreen.keyboard` for which this expression holds.
#[track_caller]
fn await_answer(phone: &Page, expression: &str) {
    phone.evaluate(
        "window.parse ??= ((parse) => JSON.parse = (text) => ((frame) => (frame?.result?.owner && (window.answer = frame.result), frame))(parse(text)))(JSON.parse), null",
    );
    phone.wait_until(&format!("window.answer && {expression}"));
}

/// Waits until the pane has been told of a field at this point of its page, as it has by the time that a person has aimed.
#[track_caller]
fn await_field(phone: &Page, [x, y]: [f64; 2]) {
    let is_known = format!(
        "((canvas, box) => answer.fields?.some((field) => [[{x} - box.x, field.x, field.width], [{y} - box.y, field.y, field.height]]\
         .every(([at, from, length]) => ((at) => at >= from && at < from + length)(at * canvas.width / box.width))))\
         (document.querySelector('#screen canvas'), document.querySelector('#screen canvas').getBoundingClientRect())"
    );
    await_answer(phone, &is_known);
    // The pane acts on an answer in the same task, once the clipboard's has come too.
    phone.evaluate("window.answer = null");
    await_answer(phone, &is_known);
}

/// Taps a field, and gives the type, `autocomplete` and `inputmode` of what has got the focus within that touch.
fn tap_field(phone: &Page, point: [f64; 2]) -> Value {
    await_field(phone, point);
    phone.evaluate(
        "(window.raised = null, addEventListener('touchend', () => window.isInTouch = true, {capture: true, once: true}), \
         document.querySelector('#screen canvas').addEventListener('touchend', () => window.isInTouch = false, {once: true}), \
         addEventListener('focusin', ({target}) => window.raised = isInTouch && [target.type, target.autocomplete, target.inputMode], {once: true}))",
    );
    phone.tap(point);
    wait_for("a keyboard", || Some(phone.evaluate("window.raised")).filter(|raised| !raised.is_null()))
}

/// As a password manager or the suggestion of a code does it.
fn autofill(phone: &Page, text: &str) {
    phone.evaluate(&format!("Object.assign(document.activeElement, {{value: {}}}).dispatchEvent(new Event('input', {{bubbles: true}}))", json!(text)));
}
