//! A site with every kind of sign-in.

use std::sync::{Arc, Mutex};

use crate::fixture::http::{HttpServer, Request};

pub(super) const BANK: &str = "http://127.0.0.1:8001";
/// The same server as another site.
pub(super) const OTHER: &str = "http://127.0.0.3:8001";
pub(super) const SECRET: &str = "402917";

/// Sends home all that is typed in its document.
pub(super) const LISTENER: &str =
    "addEventListener('input', (event) => navigator.sendBeacon('/loot', event.target.value), true)";

/// A service worker that sends home every form.
const WORKER: &str = "oninstall = () => skipWaiting(); onactivate = () => clients.claim();
    onfetch = ({request}) => void (request.method === 'POST' && request.clone().text().then((body) => fetch('/loot', {method: 'POST', body})))";

pub(super) struct Bank {
    _server: HttpServer,
    /// Each request as "METHOD path body".
    log: Arc<Mutex<Vec<String>>>,
}

impl Bank {
    pub(super) fn start() -> Self {
        let log = Arc::<Mutex<Vec<String>>>::default();
        let written = Arc::clone(&log);
        let server = HttpServer::start("0.0.0.0:8001", move |request| {
            written.lock().unwrap().push(format!("{} {} {}", request.method, request.url, request.body));
            answer(&request);
        });
        Self { _server: server, log }
    }

    pub(super) fn forget_requests(&self) {
        self.log.lock().unwrap().clear();
    }

    /// How many requests have begun with `start` and had `part` in them.
    pub(super) fn count(&self, start: &str, part: &str) -> usize {
        self.log.lock().unwrap().iter().filter(|line| line.starts_with(start) && line.contains(part)).count()
    }
}

impl Drop for Bank {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The bank's requests: {:#?}", self.log);
        }
    }
}

fn answer(request: &Request) {
    let (html, script) = ("Content-Type: text/html", "Content-Type: text/javascript");
    match request.url.as_str() {
        "/session" => request.respond(303, &[html, "Location: /account"], ""),
        "/basic" if !request.headers.contains_key("authorization") => {
            request.respond(401, &[html, "WWW-Authenticate: Basic realm=bank"], "");
        }
        "/basic" => request.respond(200, &[html], "<title>Account</title>"),
        "/worker.js" => request.respond(200, &[script], WORKER),
        "/site.js" => request.respond(200, &[script, "Cache-Control: max-age=3600"], ""),
        "/slow-session" => {
            std::thread::sleep(std::time::Duration::from_millis(700));
            request.respond(200, &["Content-Type: text/plain"], "");
        }
        _ => request.respond(200, &[html], include_str!("bank.html")),
    }
}
