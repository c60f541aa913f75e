//! What is particular to Docker: whose container a screen goes in, and which image that runs.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::fixture::{
    BARE_IMAGE, Bot, DevTools, IMAGE, Page, Place, Run, Server, Site, Viewer, assert_has, hermes, tools,
    wait_until,
};

const USUAL_IMAGE: &str = "nousresearch/hermes-sandbox:desktop";

/// A container as Hermes labels one for a shared key. Gives its id.
fn labelled(bot: &Bot, name: &str, task: &str, image: &str) -> String {
    labelled_on("none", bot, name, task, image)
}

fn labelled_on(network: &str, bot: &Bot, name: &str, task: &str, image: &str) -> String {
    let tag = &bot.tag;
    let profile = format!("{tag}-$(printf {tag} | sha256sum | cut -c-12)");
    let labels = format!("-l hermes-agent=1 -l hermes-profile={profile} -l hermes-task-id={task}");
    let run = format!(
        "docker run -d --init --network {network} --name {tag}-{name} {labels} {image} sleep infinity"
    );
    bot.machine.sh(&run).trim().to_owned()
}

fn marker(bot: &Bot) -> Value {
    serde_json::from_str(&bot.machine.read(bot.machine.state("sandbox.json"))).unwrap()
}

#[test]
fn the_screen_joins_the_container_that_hermes_made_and_not_before() {
    let (mut bot, _site) = (Bot::new(Place::Docker), Site::start());
    // The engine resolves Hermes's mounts, and cannot see the test's own /tmp.
    let root = tempfile::tempdir_in(tools()).unwrap();
    let (machine, name) = (&mut bot.machine, &bot.tag);
    machine.root = root.path().to_owned();
    hermes::set_up(machine, name);
    let config = machine.read(machine.home(name).join("config.yaml")).replace("[browser]", "[terminal]");
    let terminal =
        format!("backend: docker, docker_image: {IMAGE}, docker_network: false, container_persistent: false");
    machine.write(machine.home(name).join("config.yaml"), format!("{config}terminal: {{{terminal}}}\n"));
    hermes::command(machine, name).args(["config", "show"]).run().ok();
    machine.root = machine.home(name);
    let in_terminal =
        |line: &str| hermes::calls(machine, name, &json!([["terminal", {"command": line}]])).remove(0);

    machine.run("exec -- true").fails("run a terminal command first");
    assert_has(machine.status()["blocker"].as_str().unwrap(), "run a terminal command first");
    assert_has(&in_terminal("echo from-hermes >/tmp/note; id -un"), "root");

    assert_eq!(machine.command("exec -- sh -c").arg("id -un; cat /tmp/note").run().ok(), "pn\nfrom-hermes\n");
    machine.run("browser open data:text/html,<title>Inside</title>").ok();
    assert_eq!(DevTools::of(machine).page("Inside").evaluate("1 + 1"), 2);
    assert_has(&in_terminal("ps -o user= -C Xtigervnc,Xvnc"), "pn");
    assert_eq!(machine.all_named("Xvnc"), []);
    machine.run("stop").ok();
}

#[test]
fn the_persistent_container_comes_first_and_a_tie_is_put_to_the_user() {
    let bot = Bot::new(Place::Docker);
    let (machine, tag) = (&bot.machine, &bot.tag);
    machine.write(machine.root.join("SOUL.md"), "");
    labelled(&bot, "probe", "prompt-backend-probe", IMAGE);
    machine.run("start").fails("run a terminal command first");
    labelled_on("host", &bot, "online", "conversation-6", IMAGE);
    machine.run("start").fails(&format!("was made with a network; `docker rm -f {tag}-online`"));
    machine.sh(&format!("docker rm -f {tag}-online"));
    labelled(&bot, "chat", "conversation-7", IMAGE);
    let persistent = labelled(&bot, "usual", "default", IMAGE);
    machine.run("start").ok();
    let dir = "/tmp/hermes-bot-desktop/default";
    assert_eq!(
        marker(&bot),
        json!({"display": ":20", "dir": dir, "profile": "default", "backend": "DockerEnvironment", "container": persistent, "docker": "docker"})
    );
    machine.run("stop").ok();

    let second = labelled(&bot, "served", "profile_default", IMAGE);
    let question = machine.run("start").fails("start --container NAME");
    assert!(
        question.contains("-usual") && question.contains("-served") && !question.contains("-chat"),
        "{question}"
    );
    machine.run("start --container nonsense").fails("-chat");
    machine.run(&format!("start --container {tag}-served")).ok();
    machine.run("stop").ok();
    machine.run("exec -- true").ok();
    assert_eq!(marker(&bot)["container"], second);
}

/// No release of Hermes has its launcher or its stop, so these are written from the contract.
#[test]
fn a_screen_that_hermes_started_is_used_and_one_that_it_stops_is_let_go() {
    let bot = Bot::new(Place::Docker);
    let machine = &bot.machine;
    let id = labelled(&bot, "usual", "default", IMAGE);
    let dir = "/tmp/hermes-bot-desktop/default";
    let inside =
        |script: &str| machine.program("docker").args(["exec", "-u", "pn", &id, "sh", "-c", script]).run();
    let launcher = include_str!("scripts/hermes-launcher.sh").replace("$HERMES_HOME/bot-desktop", dir);
    inside(&format!("cat >/tmp/launcher <<'END'\n{launcher}END\nsetsid -f sh /tmp/launcher >/dev/null 2>&1"))
        .ok();
    wait_until("the launcher", || {
        inside(&format!("ls {dir}/env && sed -i 's/ .*//' {dir}/launcher.pid")).code == Some(0)
    });
    let theirs = json!({"display": ":33", "dir": dir, "profile": "default", "backend": "DockerEnvironment", "container": id[..12]});
    machine.write(machine.state("sandbox.json"), theirs.to_string());
    assert_eq!(machine.status()["display"], ":33");
    machine.run("screenshot /tmp/shot.jpg").ok();
    assert_eq!(machine.run("stop").ok(), "default: stopped\n");
    assert_eq!(inside("pgrep -f [X]vnc").stdout, "");

    machine.run("start").ok();
    // Hermes kills whatever names the folder, which must leave the keeper to stop in good order.
    assert_eq!(inside("pgrep -f '[/]tmp/hermes-bot-desktop'").stdout, "");
    inside(&format!("kill -TERM -$(cat {dir}/launcher.pid)")).ok();
    machine.sh("cd $HERMES_HOME/bot-desktop; rm -f sandbox.json env activity");
    machine.wait_for_state("stopped");
    wait_until("the tether to leave", || machine.processes().is_empty());
}

#[test]
fn two_profiles_share_a_container_and_not_a_browser() {
    let mut bot = Bot::new(Place::Docker);
    bot.machine
        .program("socat")
        .args(["-t60", "TCP-LISTEN:2375,bind=127.0.0.1,fork", "UNIX:/var/run/docker.sock"])
        .detach();
    wait_until("socat", || TcpStream::connect("127.0.0.1:2375").is_ok());
    bot.machine.variables.push(("DOCKER_HOST", "tcp://127.0.0.1:2376".to_owned()));
    bot.machine.run("start").fails("cannot reach the Docker engine at tcp://127.0.0.1:2376");
    bot.machine.write(bot.machine.root.join(".env"), "DOCKER_HOST=tcp://127.0.0.1:2377");
    bot.machine.run("start").fails("cannot reach the Docker engine at tcp://127.0.0.1:2377");
    bot.machine.write(bot.machine.root.join(".env"), "");
    bot.machine.variables[0].1 = "tcp://127.0.0.1:2375".to_owned();

    bot.configure("other", "");
    let starts = ["start", "-p other start"].map(|command| bot.machine.command(command).begin());
    for start in starts {
        let ended = start.wait_with_output().unwrap();
        assert!(ended.status.success(), "{ended:?}");
    }
    let seen = ["default", "other"].map(|profile| {
        bot.machine.run(&format!("-p {profile} browser open about:blank")).ok();
        bot.machine.run(&format!("-p {profile} exec -- printenv HOSTNAME DISPLAY AGENT_BROWSER_PROFILE")).ok()
    });
    let agree: Vec<_> = seen[0].lines().zip(seen[1].lines()).map(|(one, other)| one == other).collect();
    assert_eq!(agree, [true, false, false], "{seen:?}");

    bot.set_terminal("docker_image", BARE_IMAGE);
    bot.machine.run("image switch").fails("the screen of \"other\" is in the same container");

    // The engine is on record, so a stop finds it whatever the environment says by then.
    bot.machine.variables[0].1 = "tcp://127.0.0.1:2376".to_owned();
    bot.tether_of("other").kill();
    assert_eq!(bot.machine.run("-p other stop").ok(), "other: stopped\n");
    bot.machine.variables.clear();
    bot.machine.run("exec -- xprop -root").ok();
}

#[test]
fn for_a_container_of_hermes_either_answer_only_pins_the_image() {
    let mut bot = Bot::new(Place::Docker);
    bot.set_terminal("docker_image", "");
    let (machine, id) = (&bot.machine, labelled(&bot, "usual", "default", BARE_IMAGE));
    let config = machine.root.join("config.yaml");
    let before = format!(
        "# Mine\r\n{}",
        machine.read(&config).replace("docker\n", "docker  # for now\n").replace('\n', "\r\n")
    );
    let with_image =
        |image: &str| before.replace("bot_desktop:", &format!("  docker_image: \"{image}\"\r\nbot_desktop:"));
    machine.write(&config, &before);

    let status = machine.status();
    assert_eq!(
        status["image_switch"],
        json!({"current_image": BARE_IMAGE, "target_image": USUAL_IMAGE, "containers": 1})
    );
    assert_eq!((&status["installed"], &status["missing"][0]), (&json!(true), &json!("Xvnc")));
    assert_has(&machine.run("start").fails("lacks Xvnc, dbus-daemon"), "placement to gateway");
    assert_has(&machine.run("image switch").ok(), "Hermes recreates");
    assert_eq!(machine.read(&config), with_image(USUAL_IMAGE));
    machine.run("image keep").fails("no switch of image is pending");
    machine.run("start").fails(&format!("`docker rm -f {}-usual`", bot.tag));

    machine.write(&config, &before);
    let _server = Server::start(machine);
    let page = Page::open(machine, &Server::link());
    page.wait_for_text(USUAL_IMAGE);
    page.shoot("image-switch");
    page.press("Keep current image");
    page.wait_for_text("lacks Xvnc");
    page.shoot("sandbox-lacks-programs");
    assert_eq!(machine.read(&config), with_image(BARE_IMAGE));
    assert_eq!(machine.sh(&format!("docker inspect -f {{{{.State.Running}}}} {id}")), "true\n");
}

/// A real registry, on the loopback of the engine and not of the test.
struct Registry {
    child: Child,
    address: String,
    _folder: tempfile::TempDir,
}

impl Registry {
    fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let folder = tempfile::tempdir_in(tools()).unwrap();
        let config = json!({"version": 0.1, "http": {"addr": address}, "storage": {"filesystem": {"rootdirectory": folder.path()}}});
        std::fs::write(folder.path().join("config"), config.to_string()).unwrap();
        let mut command = Command::new(tools().join("servers/usr/bin/docker-registry"));
        let child = command
            .arg("serve")
            .arg(folder.path().join("config"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let registry = Self { child: child.unwrap(), address, _folder: folder };
        wait_until("the registry", || TcpStream::connect(&registry.address).is_ok());
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[test]
fn our_own_container_is_recreated_only_when_asked_and_once_the_image_is_there() {
    let registry = Registry::start();
    let mut bot = Bot::started(Place::Docker);
    let (old, image) = (bot.container(), format!("{}/small", registry.address));
    bot.inside("echo kept >~/note");
    // Where the logins are in an image that has no user but root.
    bot.machine.sh(&format!("docker exec {old} sh -c 'echo too >/root/.hermes/note'"));
    bot.set_terminal("docker_image", &image);
    let machine = &bot.machine;
    assert_eq!(machine.status()["image_switch"]["current_image"], IMAGE);
    machine.run("image switch").fails("cannot pull");
    assert_eq!((bot.container(), &machine.status()["running"]), (old.clone(), &json!(true)));

    let files =
        format!("tar -ch /bin/sh /bin/sleep /bin/cat $(ldd /bin/sh | grep -o '/[^ ]*') -C /tmp {}", bot.tag);
    machine.sh(&format!(
        "touch /tmp/{}; {files} | docker import - {image}; docker push {image}; docker rmi {image}",
        bot.tag
    ));
    let server = Server::start(machine);
    let mut viewer = Viewer::holding(&server);
    assert_has(&viewer.rpc.refusal("display.switchSandboxImage", json!({})), "human_has_control");
    assert_has(viewer.rpc.event("botscreen.progress", |_| true)["step"].as_str().unwrap(), "Pulling");
    assert_eq!(bot.container(), old);

    viewer.hand_back();
    machine.sh(&format!("docker rmi {image}"));
    assert_has(&machine.run("image switch").stderr, "1 of 1 layers unpacked");
    machine.run("start").fails("lacks Xvnc");
    assert_eq!(
        machine.sh(&format!("docker exec {} cat /home/pn/note /root/.hermes/note", bot.container())),
        "kept\ntoo\n"
    );

    bot.set_terminal("docker_image", &format!("{IMAGE}  # mine"));
    bot.machine.run("start").fails("Run `botscreen image switch`");
    let switched = viewer.rpc.call("display.switchSandboxImage", json!({"approve": true}));
    assert_eq!((&switched["docker_image"], &switched["image_switch"]), (&json!(IMAGE), &Value::Null));
    bot.machine.run("exec -- xprop -root").ok();
    assert_has(&bot.machine.read(bot.machine.root.join("config.yaml")), "sandbox  # mine");
    bot.machine.sh(&format!("docker rmi {image}"));
}
