//! A screen on which the agent and a person take turns at the bank's site.

use std::fs::File;

use nix::sched::{CloneFlags, setns};
use serde_json::{Value, json};

use super::bank::{BANK, Bank, SECRET};
use crate::fixture::{
    Bot, Container, DevTools, IMAGE, Machine, Place, Rpc, Run, Server, Viewer, binary, docker, wait_for,
    wait_until,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    Host,
    /// All of botscreen runs in one container, with Docker's defaults.
    Image,
    Sandbox,
}

/// Makes a module for each setting, with tests that call these functions.
macro_rules! in_every_setting {
    ($($test:ident),*) => {
        in_every_setting!(on_the_host, Host: $($test),*);
        in_every_setting!(in_the_image, Image: $($test),*);
        in_every_setting!(in_a_docker_sandbox, Sandbox: $($test),*);
    };
    ($module:ident, $setting:ident: $($test:ident),*) => {
        mod $module {$(
            #[test]
            fn $test() {
                super::$test(super::Scene::within($crate::wall::scene::Setting::$setting));
            }
        )*}
    };
}
pub(super) use in_every_setting;

/// Moves this thread into a container's network.
fn join_network(container: &str) {
    let pid = docker(&["inspect", "-f", "{{.State.Pid}}", container]).ok();
    setns(File::open(format!("/proc/{}/ns/net", pid.trim())).unwrap(), CloneFlags::CLONE_NEWNET).unwrap();
}

/// From now on, the machine's botscreen is the container's.
fn move_into_container(machine: &Machine) -> Container {
    let container = Container::run(&format!("--user pn {IMAGE}"), &["sleep", "infinity"]);
    let id = &container.id;
    docker(&["cp", &binary().to_string_lossy(), &format!("{id}:/tmp/botscreen")]).ok();
    container.sh("mkdir ~/.hermes; echo 'bot_desktop: {min_free_memory_mb: 0}' >~/.hermes/config.yaml").ok();
    machine.sh("umount /tmp/bin/botscreen");
    machine.script("botscreen", &format!("exec docker exec -e BOTSCREEN_TOKEN {id} /tmp/botscreen \"$@\""));
    join_network(id);
    container
}

/// With its name. It says whether it has succeeded.
type Attack<'a> = (&'a str, &'a dyn Fn(&mut Scene) -> bool);

pub(super) struct Scene {
    pub(super) person: Viewer,
    pub(super) bank: Bank,
    /// Without the guard, the person types on the screen with no takeover.
    pub(super) is_guarded: bool,
    /// A connection of the agent's to the page that it has opened. It listens to everything, and stays open through a hold.
    survivor: Option<Rpc>,
    _server: Server,
    container: Option<Container>,
    bot: Bot,
}

impl Scene {
    pub(super) fn new() -> Self {
        Self::within(Setting::Host)
    }

    pub(super) fn within(setting: Setting) -> Self {
        let bot = Bot::new(if setting == Setting::Sandbox { Place::Docker } else { Place::Host });
        let container = (setting == Setting::Image).then(|| move_into_container(&bot.machine));
        bot.machine.run("start").ok();
        let sandbox = (setting == Setting::Sandbox).then(|| bot.container());
        let bank = std::thread::spawn(move || {
            sandbox.as_deref().map(join_network);
            Bank::start()
        });
        let server = Server::start(&bot.machine);
        let person = Viewer::watching(&server);
        Self {
            person,
            bank: bank.join().unwrap(),
            is_guarded: true,
            survivor: None,
            _server: server,
            container,
            bot,
        }
    }

    pub(super) fn machine(&self) -> &Machine {
        &self.bot.machine
    }

    /// Runs xdotool on the real X server, and gives its output.
    pub(super) fn xdotool(&self, arguments: &str) -> String {
        let script = format!("xdotool {arguments} || true");
        match &self.container {
            Some(container) => container
                .sh(&format!(
                    "export DISPLAY=:1020 XAUTHORITY=~/.hermes/bot-desktop/Xauthority.server; {script}"
                ))
                .ok(),
            None => self.bot.behind_gate(&script),
        }
    }

    /// Does something with the gate, as the user whom it lets in.
    fn with_gate(&self, connect: impl FnOnce(DevTools) -> Rpc) -> Rpc {
        let gate = DevTools::of(self.machine());
        let uid =
            self.container.as_ref().map_or(0, |container| container.sh("id -u").ok().trim().parse().unwrap());
        let own = nix::unistd::setfsuid(uid.into());
        let connection = connect(gate);
        nix::unistd::setfsuid(own);
        connection
    }

    /// A page of a Chromium that botscreen has not started, and then one of the screen's own.
    pub(super) fn pages_without_and_with_the_guard(&mut self) -> [Rpc; 2] {
        let flags = "--no-sandbox --no-first-run --disable-background-networking --password-store=basic \
            --auto-select-desktop-capture-source=screen --user-data-dir=/tmp/unguarded --remote-debugging-port=9333";
        let guarded = self.open("/notes", "Notes");
        self.machine().behind_gate("chromium").args(flags.split(' ')).arg(format!("{BANK}/notes")).detach();
        let address = "127.0.0.1:9333".to_owned();
        wait_until("the other browser", || std::net::TcpStream::connect(&address).is_ok());
        [DevTools { address }.page("Notes"), guarded]
    }

    /// Opens a page in place of all others, and gives the agent's connection to it.
    pub(super) fn open(&mut self, path: &str, title: &str) -> Rpc {
        let mut browser = self.with_gate(|gate| gate.browser());
        let old = browser.call("Target.getTargets", json!({"filter": [{"type": "page"}]}));
        browser.call("Target.createTarget", json!({"url": "data:text/html,<title>New</title>"}));
        for page in old["targetInfos"].as_array().unwrap() {
            browser.call("Target.closeTarget", json!({"targetId": page["targetId"]}));
        }
        let [mut page, mut survivor] = ["New"; 2].map(|title| self.with_gate(|gate| gate.page(title)));
        for domain in ["Runtime", "Log", "Network"] {
            survivor.call(&format!("{domain}.enable"), json!({}));
        }
        self.survivor = Some(survivor).filter(|_| self.is_guarded);
        page.call("Page.navigate", json!({"url": format!("{BANK}{path}")}));
        self.await_title(title);
        page.wait_until_ready_for_keys();
        self.bank.forget_requests();
        page
    }

    /// The agent's connection to a page: the one from before the hold, if that is to the same page.
    pub(super) fn agent(&mut self, title: &str) -> Rpc {
        let mut new = self.with_gate(|gate| gate.page(title));
        let id =
            |page: &mut Rpc| page.call("Target.getTargetInfo", json!({}))["targetInfo"]["targetId"].take();
        let Some(mut survivor) = self.survivor.take() else { return new };
        let is_same = id(&mut survivor) == id(&mut new);
        let heard = format!("{:?}", std::mem::take(&mut survivor.backlog));
        assert!(!heard.contains(SECRET), "{heard}");
        if is_same { survivor } else { new }
    }

    /// Waits for the window in front to have this title.
    #[track_caller]
    pub(super) fn await_title(&self, title: &str) {
        wait_until(title, || {
            self.xdotool("getactivewindow getwindowname") == format!("{title} - Chromium\n")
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
            self.xdotool(&format!("type '{}'", text.replace('\n', "\r")));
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
                self.xdotool("key ctrl+a");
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
        // Its page ends with the browser.
        self.survivor.take_if(|_| choice == "plain_browser");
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
