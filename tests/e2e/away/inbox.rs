//! A server that takes notifications as ntfy, Slack and Discord do, and keeps them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;

use crate::fixture::http::{HttpServer, Request};
use crate::fixture::timeout;

pub(super) const INBOX: &str = "http://127.0.0.1:8003";

pub(super) struct Inbox {
    _server: HttpServer,
    requests: Mutex<Receiver<Request>>,
}

pub(super) struct Posted {
    pub(super) path: String,
    /// By name in lower case.
    pub(super) headers: HashMap<String, String>,
    pub(super) body: String,
}

impl Posted {
    pub(super) fn json(&self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json");
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Inbox {
    pub(super) fn start() -> Self {
        let (sender, requests) = channel();
        let server = HttpServer::start("127.0.0.1:8003", move |request| drop(sender.send(request)));
        Self { _server: server, requests: Mutex::new(requests) }
    }

    /// Answers one request with each of these statuses while `work` runs.
    pub(super) fn take<const N: usize, T>(
        &self,
        statuses: [u16; N],
        work: impl FnOnce() -> T,
    ) -> ([Posted; N], T) {
        let answer = |status| {
            let request =
                self.requests.lock().unwrap().recv_timeout(timeout()).expect("no notification has come");
            request.respond(status, &[], "{}");
            Posted { path: request.url, headers: request.headers, body: request.body }
        };
        std::thread::scope(|scope| {
            let answers = scope.spawn(|| statuses.map(answer));
            let outcome = work();
            (answers.join().unwrap(), outcome)
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.requests.lock().unwrap().try_recv().is_err()
    }
}
