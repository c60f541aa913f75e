//! A site with every kind of sign-in, and a screen on which the agent and a person take turns at it.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response};

use crate::fixture::{DevTools, Machine, Rpc, Run, Server, Viewer, wait_for, wait_until};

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
    server: Arc<tiny_http::Server>,
    /// Each request as "METHOD path body".
    log: Arc<Mutex<Vec<String>>>,
}

impl Bank {
    fn start() -> Self {
        let bank =
            Self { server: Arc::new(tiny_http::Server::http("0.0.0.0:8001").unwrap()), log: Arc::default() };
        let (server, log) = (Arc::clone(&bank.server), Arc::clone(&bank.log));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = std::io::read_to_string(request.as_reader()).unwrap_or_default();
                log.lock().unwrap().push(format!("{} {} {body}", request.method(), request.url()));
                let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
                let file = |kind, text| Response::from_string(text).with_header(header("Content-Type", kind));
                let response = match request.url() {
                    "/session" => file("text/html", "")
                        .with_status_code(303)
                        .with_header(header("Location", "/account")),
                    "/basic"
                        if !request.headers().iter().any(|header| header.field.equiv("Authorization")) =>
                    {
                        file("text/html", "")
                            .with_status_code(401)
                            .with_header(header("WWW-Authenticate", "Basic realm=bank"))
                    }
                    "/basic" => file("text/html", "<title>Account</title>"),
                    "/worker.js" => file("text/javascript", WORKER),
                    "/site.js" => {
                        file("text/javascript", "").with_header(header("Cache-Control", "max-age=3600"))
                    }
                    "/slow-session" => {
                        std::thread::sleep(std::time::Duration::from_millis(700));
                        file("text/plain", "")
                    }
                    _ => file("text/html", include_str!("bank.html")),
                };
                request.respond(response).ok();
            }
        });
        bank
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
        self.server.unblock();
    }
}

/// With its name. It says whether it has succeeded.
type Attack<'a> = (&'a str, &'a dyn Fn(&mut Scene) -> bool);

pub(super) struct Scene {
    pub(super) person: Viewer,
    pub(super) bank: Bank,
    /// Without the guard, the person types on the screen with no takeover.
    pub(super) is_guarded: bool,
    _server: Server,
    pub(super) machine: Machine,
}

impl Scene {
    pub(super) fn new() -> Self {
        let machine = Machine::started();
        let server = Server::start(&machine);
        Self {
            person: Viewer::watching(&server),
            bank: Bank::start(),
            is_guarded: true,
            _server: server,
            machine,
        }
    }

    /// Opens a page in place of all others, and gives the agent's connection to it.
    pub(super) fn open(&mut self, path: &str, title: &str) -> Rpc {
        let mut browser = DevTools::of(&self.machine).browser();
        let old = browser.call("Target.getTargets", json!({"filter": [{"type": "page"}]}));
        browser.call("Target.createTarget", json!({"url": "data:text/html,<title>New</title>"}));
        for page in old["targetInfos"].as_array().unwrap() {
            browser.call("Target.closeTarget", json!({"targetId": page["targetId"]}));
        }
        let mut page = self.agent("New");
        page.call("Page.navigate", json!({"url": format!("{BANK}{path}")}));
        self.await_title(title);
        page.wait_until_ready_for_keys();
        self.bank.log.lock().unwrap().clear();
        page
    }

    pub(super) fn agent(&self, title: &str) -> Rpc {
        DevTools::of(&self.machine).page(title)
    }

    /// Waits for the window in front to have this title.
    #[track_caller]
    pub(super) fn await_title(&self, title: &str) {
        wait_until(title, || {
            let front = self.machine.behind_gate("xdotool").args(["getactivewindow", "getwindowname"]).run();
            front.stdout == format!("{title} - Chromium\n")
        });
    }

    pub(super) fn take_over(&mut self) {
        if self.is_guarded {
            self.person.take_over();
        }
    }

    pub(super) fn hand_back(&mut self) {
        if self.is_guarded {
            self.person.hand_back();
        }
    }

    pub(super) fn type_text(&mut self, text: &str) {
        if self.is_guarded {
            self.person.rpc.call("botscreen.input", json!({"viewer_id": self.person.id, "text": text}));
        } else {
            self.machine.behind_gate("xdotool").args(["type", &text.replace('\n', "\r")]).run().ok();
        }
    }

    /// Types the secret into the page of this title, and sends it. It tries again if need be, since a page drops the keys
    /// that come before it has been painted.
    #[track_caller]
    pub(super) fn sign_in(&mut self, title: &str) {
        self.await_title(title);
        wait_until("the sign-in", || {
            if self.is_guarded {
                self.person
                    .rpc
                    .call("botscreen.input", json!({"viewer_id": self.person.id, "keys": ["ctrl+a"]}));
            } else {
                self.machine.behind_gate("xdotool").args(["key", "ctrl+a"]).run().ok();
            }
            self.type_text(&format!("{SECRET}\n"));
            let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
            wait_until("an answer", || self.has_signed_in() || std::time::Instant::now() > deadline);
            self.has_signed_in()
        });
    }

    fn has_signed_in(&self) -> bool {
        ["POST /session", "POST /slow-session", "POST /result"]
            .iter()
            .any(|start| self.bank.count(start, SECRET) > 0)
    }

    /// Waits until the pane would show something that has these members, and gives it.
    #[track_caller]
    pub(super) fn await_keyboard(&mut self, members: &Value) -> Value {
        wait_for(&members.to_string(), || {
            let answer = self.person.rpc.call("botscreen.keyboard", json!({"viewer_id": self.person.id}));
            members.as_object().unwrap().iter().all(|(name, value)| answer[name] == *value).then_some(answer)
        })
    }

    pub(super) fn choose(&mut self, choice: &str) {
        self.person.rpc.call("botscreen.choose", json!({"viewer_id": self.person.id, "choice": choice}));
    }

    /// Runs each attack with no takeover, where it must succeed, and then with one, where it must not.
    #[track_caller]
    pub(super) fn assert_stops(&mut self, attacks: &[Attack<'_>]) {
        for (name, attack) in attacks {
            let outcomes = [false, true].map(|is_guarded| {
                self.is_guarded = is_guarded;
                attack(self)
            });
            assert_eq!(outcomes, [true, false], "{name}: without a takeover, and with one");
        }
    }

    /// Says whether the agent's code has sent anything home. Where it should have, this waits for it.
    pub(super) fn has_loot(&self) -> bool {
        let has_loot = || self.bank.count("POST /loot", &SECRET[..1]) > 0;
        if !self.is_guarded {
            wait_until("the loot", has_loot);
        }
        has_loot()
    }
}
