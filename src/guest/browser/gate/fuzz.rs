//! The router's rules, for any bytes.

use serde_json::Value;

use super::router::{Order, Router};

/// Each line comes from a client, and then from the browser.
pub(crate) fn messages(bytes: &[u8]) {
    super::client::fuzz::messages(&String::from_utf8_lossy(bytes));
    let (mut router, client) = (Router::default(), "root".to_owned());
    router.connect(&client);
    for line in String::from_utf8_lossy(bytes).lines() {
        if let Order::Forward { text, .. } = router.handle_client(&client, line) {
            assert!(!text.contains('\0'), "a NUL would end the message on the pipe, and begin another");
            // Without one, it would go to the gate's own session. Its body may be nested past our depth.
            let forwarded = serde_json::from_str::<Value>(&text);
            assert!(
                forwarded.ok().is_none_or(|message| message["sessionId"].is_string()),
                "it names a session"
            );
        }
        serde_json::from_str(line).map(|message| router.handle_browser(message)).ok();
    }
}
