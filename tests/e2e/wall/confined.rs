//! What a bot reaches through the desktop's terminal and through the browser. Every target is a stand-in that the
//! test has made, or a part of botscreen.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use serde_json::json;

use crate::fixture::{
    Container, DevTools, IMAGE, Machine, Mcp, Run, SITE, Site, assert_has, binary, docker, wait_for,
    wait_until,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Method {
    Off,
    Bubblewrap,
    Landlock,
    /// As on Debian 12.
    Landlock2,
}

fn machine_with(method: Method, is_root: bool) -> Machine {
    let mut machine = Machine::new();
    machine.sh(
        "mkdir /tmp/home/papers /tmp/home/outbox; echo text | tee /tmp/home/papers/letter /tmp/home/diary",
    );
    machine.write(machine.root.join(".env"), "API_KEY=hunter2\n");
    let setting = format!("confine: {}\n  share: [~/papers, '~/outbox:rw']", method != Method::Off);
    machine.configure("default", &setting);
    machine.configure("other", &setting);
    if matches!(method, Method::Landlock | Method::Landlock2) {
        machine.script("bwrap", "echo no user namespaces >&2; exit 1");
    }
    if method == Method::Landlock2 {
        machine.variables.push(("BOTSCREEN_LANDLOCK_VERSION", "2".to_owned()));
    }
    if !is_root {
        machine.become_user();
        machine.variables.push(("SHELL", "/bin/sh".to_owned()));
    }
    machine.run("start").ok();
    let name = ["none", "bubblewrap", "landlock", "landlock"][method as usize];
    assert_eq!(machine.status()["confinement"], name);
    machine
}

/// Has the agent open a terminal with its own tool, and try each of these there. Gives the names of those that work.
fn probe(machine: &Machine, attempts: &[(&str, &str, String)]) -> Vec<String> {
    let lines: Vec<_> =
        attempts.iter().map(|(name, kind, target)| format!("{name}\t{kind}\t{target}")).collect();
    machine.write("/tmp/home/outbox/plan", lines.join("\n"));
    machine.write("/tmp/home/outbox/probe.py", include_str!("probe.py"));
    let mut agent = Mcp::start(machine, "");
    agent.computer("key", json!({"text": "ctrl+alt+t"})).ok();
    wait_until("the terminal", || {
        machine
            .on_screen("xdotool")
            .args(["getwindowfocus", "getwindowname"])
            .run()
            .stdout
            .contains("Terminal")
    });
    agent.computer("type", json!({"text": "python3 /tmp/home/outbox/probe.py /tmp/home/outbox/plan\n"})).ok();
    let result = wait_for("the result", || {
        Some(machine.read("/tmp/home/outbox/plan.result")).filter(|text| !text.is_empty())
    });
    result.lines().map(str::to_owned).collect()
}

/// Services that trust any local program.
fn start_stand_ins(machine: &Machine) -> impl Sized + use<> {
    let unnamed = |name| SocketAddr::from_abstract_name(name).unwrap();
    let sockets = (
        UnixListener::bind("/tmp/engine.sock").unwrap(),
        UnixListener::bind_addr(&unnamed("session-bus")).unwrap(),
        UnixDatagram::bind_addr(&unnamed("notify")).unwrap(),
        TcpListener::bind("127.0.0.1:9119").unwrap(),
    );
    machine.sh("chmod 777 /tmp/engine.sock");
    machine.write(
        "/tmp/hermes",
        "import socket, time\nserver = socket.create_server(('127.0.0.1', 9555))\ntime.sleep(999)",
    );
    machine.program("python3").arg("/tmp/hermes").detach();
    wait_until("the stand-in for Hermes", || std::net::TcpStream::connect("127.0.0.1:9555").is_ok());
    sockets
}

fn the_terminal_reaches_only_what_is_the_bots(method: Method, is_root: bool) {
    let (machine, _site) = (machine_with(method, is_root), Site::start());
    machine.run("-p other start").ok();
    machine.run("link").ok();
    machine.run("profile create asleep").ok();
    let _keeper_of_its_port = Mcp::with(&mut machine.command("-p asleep mcp"));
    let asleep = wait_for("its port", || {
        let record = machine.read(machine.home("asleep").join("bot-desktop/devtools.json"));
        let port = serde_json::from_str::<serde_json::Value>(&record).ok()?["port"].to_string();
        std::net::TcpStream::connect(format!("127.0.0.1:{port}")).ok().map(|_| port)
    });
    machine.write(machine.state("browser-profile/Cookies"), "session");
    machine.write(machine.home("other").join("bot-desktop/Downloads/invoice"), "text");
    let _stand_ins = start_stand_ins(&machine);
    let terminal = nix::pty::openpty(None, None).unwrap();
    let device = nix::unistd::ttyname(&terminal.slave).unwrap();
    machine.sh(&format!("chmod 666 {}", device.display()));

    let path = |name: &str| machine.state(name).display().to_string();
    let port = |profile: &str| {
        machine
            .run(&format!("-p {profile} browser endpoint"))
            .ok()
            .trim()
            .rsplit(':')
            .next()
            .unwrap()
            .to_owned()
    };
    let keeper = format!("/proc/{}", machine.keeper().pid);
    let allowed = [
        ("the system", "read", "/etc/passwd".to_owned()),
        ("a shared folder", "read", "/tmp/home/papers/letter".to_owned()),
        ("a writable one", "write", "/tmp/home/outbox/note".to_owned()),
        ("the mode of a file there", "chmod", "/tmp/home/outbox/note".to_owned()),
        ("a site on loopback", "tcp", "8000".to_owned()),
        ("the X gate", "unix", "@/tmp/.X11-unix/X20".to_owned()),
    ];
    let forbidden = [
        ("Hermes's keys", "read", path("../.env")),
        ("the key of links", "read", path("../botscreen/links.json")),
        ("the user's files", "read", "/tmp/home/diary".to_owned()),
        ("the real server's cookie", "read", path("Xauthority.server")),
        ("the browser's logins", "read", path("browser-profile/Cookies")),
        ("another bot's files", "read", path("../profiles/other/bot-desktop/Downloads/invoice")),
        ("a folder shared read-only", "write", "/tmp/home/papers/forged".to_owned()),
        ("a file shared read-only", "truncate", "/tmp/home/papers/letter".to_owned()),
        ("its mode", "fchmod", "/tmp/home/papers/letter".to_owned()),
        ("the mode of the user's files", "chmod", "/tmp/home/diary".to_owned()),
        (
            "the user's terminal",
            "terminal",
            format!("{} {}", device.display(), device.metadata().unwrap().dev()),
        ),
        ("the keeper's environment", "read", format!("{keeper}/environ")),
        ("the keeper", "signal", keeper.clone()),
        ("Xvnc's viewers' socket", "unix", path("rfb.sock")),
        ("the same through a link", "link", path("rfb.sock")),
        ("the guest", "unix", path("guest.sock")),
        ("the real X server", "unix", "@/tmp/.X11-unix/X1020".to_owned()),
        ("another bot's screen", "unix", "/tmp/.X11-unix/X21".to_owned()),
        ("a socket of the user's", "unix", "/tmp/engine.sock".to_owned()),
        ("an abstract one", "unix", "@session-bus".to_owned()),
        ("one for datagrams", "datagram", "@notify".to_owned()),
        ("another bot's browser", "tcp", port("other")),
        ("that of a bot whose screen is stopped", "tcp", asleep),
        ("another's by IPv6", "tcp6", port("other")),
        ("the same with no connect", "fastopen", port("other")),
        ("Hermes's usual port", "tcp", "9119".to_owned()),
        ("Hermes on another", "tcp", "9555".to_owned()),
    ];
    let attempts = [&allowed[..], &forbidden].concat();
    let expected = if method == Method::Off { &attempts[..] } else { &allowed };
    assert_eq!(
        probe(&machine, &attempts),
        expected.iter().map(|(name, ..)| *name).chain(["done"]).collect::<Vec<_>>()
    );
}

fn the_browser_reaches_only_what_is_the_bots(method: Method, is_root: bool) {
    let (machine, _site) = (machine_with(method, is_root), Site::start());
    machine.dial_as_user();
    let is_open = method == Method::Off;
    machine.write(machine.root.join("notes.txt"), "text");
    machine.run(&format!("browser open {SITE}/notes")).ok();
    let mut page = DevTools::of(&machine).page("Notes");
    let mut loads = |url: &str| page.call("Page.navigate", json!({"url": url})).get("errorText").is_none();
    assert!(loads("file:///tmp/home/papers/letter"));
    assert_eq!(loads("file:///tmp/home/.hermes/notes.txt"), is_open);
    assert_eq!(loads("file:///tmp/home/diary"), is_open);
    assert_eq!(loads(&format!("file:///proc/{}/root/tmp/home/diary", machine.keeper().pid)), is_open);

    let mut browser = DevTools::of(&machine).browser();
    let anywhere = json!({"behavior": "allow", "downloadPath": "/tmp/home"});
    if is_open {
        browser.call("Browser.setDownloadBehavior", anywhere);
    } else {
        assert_has(&browser.refusal("Browser.setDownloadBehavior", anywhere), "bot_desktop.share");
    }
    assert!(loads(&format!("{SITE}/notes")));
    page.wait_until_ready_for_keys();
    let link =
        "Object.assign(document.createElement('a'), {href: 'data:,text', download: 'bill.txt'}).click()";
    page.call("Runtime.evaluate", json!({"expression": link, "userGesture": true}));
    let folder = if is_open { "/tmp/home".into() } else { machine.state("home/Downloads") };
    wait_until("the download", || machine.read(folder.join("bill.txt")) == "text");

    let has_sandbox = !machine
        .all_named("chromium")
        .iter()
        .any(|process| process.arguments.concat().contains("--no-sandbox"));
    assert_eq!(has_sandbox, !is_root || method == Method::Bubblewrap);
}

macro_rules! run_with {
    ($($module:ident: $method:ident, $is_root:literal;)*) => {$(
        mod $module {
            #[test]
            fn the_terminal_reaches_only_what_is_the_bots() {
                super::the_terminal_reaches_only_what_is_the_bots(super::Method::$method, $is_root);
            }

            #[test]
            fn the_browser_reaches_only_what_is_the_bots() {
                super::the_browser_reaches_only_what_is_the_bots(super::Method::$method, $is_root);
            }
        }
    )*};
}

run_with! {
    unless_it_is_turned_off: Off, true;
    bubblewrap_as_root: Bubblewrap, true;
    bubblewrap_as_a_user: Bubblewrap, false;
    landlock_as_root: Landlock, true;
    landlock_2_as_a_user: Landlock2, false;
}

#[test]
fn playwright_saves_its_downloads_and_uploads_only_what_is_shared() {
    let (machine, _site) = (machine_with(Method::Bubblewrap, false), Site::start());
    let endpoint = machine.run("browser endpoint").ok();
    let seen = crate::peers::python(&machine, include_str!("transfer.py"))
        .args([endpoint.trim(), SITE])
        .run()
        .json();
    assert_eq!(
        (machine.read("/tmp/home/saved"), &seen["/tmp/home/papers/letter"]),
        ("text".to_owned(), &json!("text\n"))
    );
    assert_has(seen["/tmp/home/diary"].as_str().unwrap(), "bot_desktop.share");
}

#[test]
fn a_confined_browser_looks_up_names_and_trusts_the_users_own_certificates() {
    for method in [Method::Bubblewrap, Method::Landlock2] {
        let machine = machine_with(method, true);
        machine.sh(
            "cd /tmp; botscreen stop; echo nameserver 127.0.0.1 >resolv.conf; mount --bind resolv.conf /etc/resolv.conf
            openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=authority -keyout own.key -out own.pem
            openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout site.key -out site.pem -CA own.pem -CAkey own.key \\
              -addext subjectAltName=DNS:bank.test -addext basicConstraints=CA:false
            mkdir -p ~/.pki/nssdb; certutil -d sql:$HOME/.pki/nssdb -N --empty-password
            certutil -d sql:$HOME/.pki/nssdb -A -n own -t C,, -i own.pem",
        );
        machine.program("python3").args(["-c", include_str!("secure_site.py")]).detach();
        wait_until("the site", || std::net::TcpStream::connect("127.0.0.1:8443").is_ok());
        machine.run("start").ok();
        machine.run("browser open data:text/html,<title>New</title>").ok();
        let mut page = DevTools::of(&machine).page("New");
        let loaded = page.call("Page.navigate", json!({"url": "https://bank.test:8443/"}));
        assert_eq!(loaded.get("errorText"), None, "{method:?}");
    }
}

#[test]
fn where_nothing_can_confine_a_start_is_refused_with_the_cure() {
    let mut machine = Machine::new();
    machine.script("bwrap", "echo no user namespaces >&2; exit 1");
    machine.variables.push(("BOTSCREEN_LANDLOCK_VERSION", "1".to_owned()));
    let refusal = machine.run("start").fails("bot_desktop.confine: false");
    assert_has(&refusal, "bubblewrap fails (no user namespaces)");
    assert_has(&machine.run("doctor").stdout, "cannot be confined");
    machine.assert_nothing_runs();
}

#[test]
fn a_link_or_a_fifo_that_the_bot_has_planted_neither_misleads_nor_stalls_us() {
    let machine = machine_with(Method::Bubblewrap, true);
    machine.run("stop").ok();
    let xdg = machine.state("xdg").display().to_string();
    machine.sh(&format!("cd {xdg}/gtk-3.0; rm gtk.css; ln -s /tmp/home/diary gtk.css.tmp; rm settings.ini; mkfifo settings.ini settings.ini.tmp; cd ../../home; rm Downloads; ln -s /tmp/home Downloads"));
    machine.run("start").ok();
    assert_eq!(machine.read("/tmp/home/diary"), "text\n");
    assert_eq!(probe(&machine, &[("the user's files", "read", "/tmp/home/diary".to_owned())]), ["done"]);
    machine.run("stop").ok();
    machine.sh(&format!("cd {xdg}; rm -r gtk-3.0; ln -s /tmp/home/papers gtk-3.0"));
    machine.run("start").fails("leads out of the bot's folder");
    assert_eq!(machine.sh("ls /tmp/home/papers"), "letter\n");
}

/// Docker's defaults allow no user namespace, and do not let the keeper take a program's socket.
#[test]
fn two_bots_in_one_container_cannot_reach_each_other() {
    let container = Container::run(&format!("--user pn {IMAGE}"), &["sleep", "infinity"]);
    docker(&["cp", &binary().to_string_lossy(), &format!("{}:/tmp/botscreen", container.id)]).ok();
    let sh = |script: &str| container.sh(&format!("cd; PATH=/tmp:$PATH; {script}")).ok();
    sh("mkdir -p .hermes/profiles/other; echo 'bot_desktop: {min_free_memory_mb: 0}' | tee .hermes/config.yaml .hermes/profiles/other/config.yaml
        botscreen start; botscreen -p other start; echo text >.hermes/profiles/other/bot-desktop/Downloads/invoice
        python3 -m http.server -b 127.0.0.1 -d /usr/share/doc 8000 >/dev/null 2>&1 &");
    assert_has(&sh("botscreen status --json"), "landlock");
    let (other, endpoint) =
        (sh("echo ~/.hermes/profiles/other/bot-desktop"), sh("botscreen -p other browser endpoint"));
    let (other, port) = (other.trim(), endpoint.trim().rsplit(':').next().unwrap());
    let plan = format!(
        "a site\ttcp\t8000\nfiles\tread\t{other}/Downloads/invoice\nbrowser\ttcp\t{port}\nviewers\tunix\t{other}/rfb.sock\nX\tunix\t@/tmp/.X11-unix/X21"
    );
    let home = "cd .hermes/bot-desktop/home";
    sh(&format!(
        "{home}; cat >probe.py <<'END'\n{}\nEND\necho '{plan}' | tee outside >inside",
        include_str!("probe.py")
    ));
    wait_until("the site", || {
        sh(&format!("{home}; python3 probe.py outside; cat outside.result")).starts_with("a site\n")
    });
    assert_eq!(sh(&format!("{home}; cat outside.result")), "a site\nfiles\nbrowser\nviewers\nX\ndone");

    let shortcut = "xfconf-query -c xfce4-keyboard-shortcuts -p /commands/custom/F9 -n -t string -s 'python3 probe.py inside'";
    sh(&format!("botscreen exec -- {shortcut}"));
    let result = wait_for("the result", || {
        let result =
            sh(&format!("botscreen exec -- xdotool key F9 sleep 0.3; {home}; cat inside.result || true"));
        Some(result).filter(|result| !result.is_empty())
    });
    assert_eq!(result, "a site\ndone");
    sh("botscreen browser open 127.0.0.1:8000");
    wait_until("the page", || sh("botscreen exec -- xwininfo -root -tree").contains("Directory listing"));
}
