//! The rule of a connection that outlasts a hold, for any bytes.

use super::nesting::Nesting;
use super::resumer::{Output, Resumer};

/// Each line comes from the client, and then from the browser. An empty one begins or ends a hold.
pub(in crate::guest::browser::gate) fn messages(text: &str) {
    let (mut nesting, mut resumer, mut is_held) = (Nesting::default(), Resumer::new(), false);
    for line in text.lines() {
        if line.is_empty() {
            is_held = !is_held;
            if is_held { resumer.handle_hold() } else { resumer.handle_hand_back() }
        }
        nesting.handle_client(line.to_owned()).0.inspect(|command| resumer.handle_client(command, is_held));
        if !is_held {
            resumer.handle_browser(line.to_owned());
        }
        for output in resumer.poll_outputs() {
            match output {
                Output::ToClient(text) => drop(nesting.handle_browser(text)),
                Output::ToBrowser(_) => assert!(!is_held, "nothing goes to the browser during a hold"),
            }
        }
    }
}
