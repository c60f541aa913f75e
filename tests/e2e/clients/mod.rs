//! Real DevTools clients, on the gate's port and through the agent's door.

mod door;
mod port;
mod resuming;
mod shell;

use serde_json::{Value, json};

use crate::fixture::{
    DevTools, Dialogue, Machine, PASSWORD, Run, SITE, Server, Site, Viewer, timeout, tools, wait_for,
    wait_until,
};
use crate::peers::python;

/// Playwright, which runs the Python that it is told.
struct Console(Dialogue);

impl Console {
    /// It has `browser`, `context` and `page`.
    fn attach(machine: &Machine, arguments: &str) -> Self {
        let mut console = Self(Dialogue::with(&mut python(machine, include_str!("console.py"))));
        let start = format!(
            "browser = playwright.chromium.connect_over_cdp({arguments}); context = browser.contexts[0]; page = context.pages[0]; 1"
        );
        assert_eq!(console.run(&start), 1);
        console
    }

    fn run(&mut self, code: &str) -> Value {
        self.0.say(&json!(code));
        self.0.hear()
    }
}

#[track_caller]
fn await_window(machine: &Machine, title: &str) {
    wait_until(title, || {
        machine.behind_gate("xdotool").args(["search", "--name", title]).run().code == Some(0)
    });
}

/// Takes over at the login page of [`Site`], and signs in.
fn sign_in(machine: &Machine, server: &Server) -> Viewer {
    let mut person = Viewer::holding(server);
    person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "text": format!("{PASSWORD}\n")}));
    await_window(machine, "Account");
    person
}

fn attaches_outlasts_a_takeover_and_detaches(name: &str, environment: &str) {
    let (machine, _site) = (Machine::started(), Site::start());
    let (server, devtools) = (Server::start(&machine), DevTools::of(&machine));
    // Some give up on a browser that is slow to start.
    devtools.get("/json/version", &[]);
    let mut command = machine.program(tools().join(environment).join("bin/python"));
    command.args(["-c", include_str!("drive.py"), name, &format!("http://{}", devtools.address)]);
    command
        .env("PATH", format!("{}/bin:/usr/bin:/bin", tools().display()))
        .env("ANONYMIZED_TELEMETRY", "false");
    let mut client = Dialogue::with(&mut command);
    let mut try_within = |seconds: u64, call: &[&str]| {
        client.say(&[json!(seconds)].into_iter().chain(call.iter().map(|word| json!(word))).collect());
        client.hear()
    };
    let patience = timeout().as_secs() * 2;
    assert_eq!(try_within(patience, &["attach"]), json!({"result": null}));
    assert_eq!(try_within(patience, &["open", SITE]), json!({"result": null}));
    assert_eq!(try_within(patience, &["look"]), json!({"result": ["Sign in", format!("{SITE}/")]}));

    let mut page = devtools.page("Login");
    page.evaluate("document.forms[0].password.focus(), history.replaceState(null, '', '#before')");
    page.wait_until_ready_for_keys();
    let mut person = sign_in(&machine, &server);
    let during = try_within(1, &["look"]);
    assert!(!during.to_string().contains("Robin"), "{during}");
    person.hand_back();

    assert_eq!(try_within(patience, &["look"])["result"][0], "Signed in as Robin");
    assert_eq!(try_within(patience, &["open", &format!("{SITE}/notes")]), json!({"result": null}));
    assert_eq!(
        wait_for("the notes", || try_within(patience, &["look"])
            .get("result")
            .cloned()
            .filter(|seen| seen[0] == "Notes"))[1],
        format!("{SITE}/notes")
    );
    assert_eq!(try_within(patience, &["fill", "hello"]), json!({"result": "hello"}));
    assert_eq!(try_within(patience, &["detach"]), json!({"result": null}));
    assert_eq!(devtools.page("Notes").evaluate("document.querySelector('textarea').value"), "hello");
}

macro_rules! clients {
    ($($test:ident: $name:literal in $environment:literal,)*) => {
        mod attaches_outlasts_a_takeover_and_detaches {$(
            #[test]
            fn $test() {
                super::attaches_outlasts_a_takeover_and_detaches($name, $environment);
            }
        )*}
    };
}

clients! {
    agent_browser: "AgentBrowser" in "python",
    browser_use: "BrowserUse" in "clients",
    nodriver: "Nodriver" in "clients",
    playwright: "Playwright" in "python",
    pyppeteer: "Pyppeteer" in "pyppeteer",
    selenium: "Selenium" in "clients",
}
