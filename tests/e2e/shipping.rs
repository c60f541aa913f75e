//! The packages, the images and the deployment files. `packaging/check` builds them and runs these.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixture::{
    Container, Machine, Run, Server, TOKEN, Viewer, archive, assert_has, docker, tools, wait_until,
};

const DESKTOP: &str = "botscreen-test-desktop";

/// A named volume, which is removed with this.
struct Volume(String);

impl Volume {
    fn new() -> Self {
        Self(docker(&["volume", "create"]).ok().trim().to_owned())
    }
}

impl Drop for Volume {
    fn drop(&mut self) {
        docker(&["volume", "rm", &self.0]);
    }
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_desktop_image_passes_a_takeover_as_any_uid_with_no_privilege() {
    for (flags, uid) in [("--init", "1000"), ("--user 54321 --read-only --cap-drop ALL", "54321")] {
        let container = Container::run(&format!("-e BOTSCREEN_TOKEN={TOKEN} {flags} {DESKTOP}"), &[]);
        container.take_over_and_type(&container.server()).hand_back();
        container.visit("login", "stranger");
        assert_eq!(container.sh("botscreen exec -- id -u").ok().trim(), uid);
        assert_has(&container.sh("botscreen exec -- fc-list :lang=zh").ok(), "CJK");
    }
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_token_and_the_logins_last_in_a_volume() {
    let volume = Volume::new();
    let create = || {
        let container = Container::run(&format!("-v {}:/data --health-interval 1s {DESKTOP}", volume.0), &[]);
        wait_until("health", || {
            docker(&["inspect", "-f", "{{.State.Health.Status}}", &container.id]).ok() == "healthy\n"
        });
        let link = container.sh("botscreen up").ok();
        (container, link)
    };
    let (first, link) = create();
    assert_has(&first.sh("cat /proc/1/status").ok(), "CapBnd:\t0000000000000000");
    first.visit("login", "stranger");
    docker(&["stop", &first.id]).ok();
    assert_eq!(docker(&["wait", &first.id]).ok(), "0\n");
    drop(first);

    // The second is killed, and so leaves the browser's lock behind.
    for page in ["second", "third"] {
        let (next, same_link) = create();
        assert_eq!(same_link, link);
        next.visit(page, "known");
    }
}

#[test]
#[ignore = "packaging/check runs it"]
fn each_image_says_why_it_cannot_run_a_screen() {
    let small = Container::run(&format!("--memory 512m {DESKTOP}"), &[]);
    small.server();
    small.sh("botscreen start").fails("of 512 MB free");
    let slim = Container::run("botscreen-test-slim", &[]);
    slim.server();
    assert_has(&slim.sh("botscreen install -y").fails("no sudo here"), "apt-get install");
    docker(&["run", "--rm", "--cap-drop", "ALL", DESKTOP]).fails("pass --user 1000");
}

fn boot_systemd() -> Container {
    let flags = "--cap-add SYS_ADMIN --security-opt seccomp=unconfined --security-opt apparmor=unconfined --tmpfs /run";
    let container = Container::run(
        &format!("{flags} botscreen-test-systemd"),
        &["sh", "-c", include_str!("scripts/boot-systemd.sh")],
    );
    await_boot(&container);
    container.sh("dpkg -i /botscreen.deb").ok();
    container
}

fn await_boot(container: &Container) {
    let is_up = |state: String| ["running\n", "degraded\n"].contains(&state.as_str());
    wait_until("systemd", || {
        is_up(docker(&["exec", &container.id, "systemctl", "is-system-running"]).stdout)
    });
}

fn settings() -> String {
    format!("printf '%s\\n' 'BOTSCREEN_TOKEN={TOKEN}' BOTSCREEN_LISTEN=0.0.0.0:9120")
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_deb_keeps_a_screen_through_a_restart_and_an_upgrade_and_a_login_through_a_reboot() {
    let mut container = boot_systemd();
    let id = container.id.clone();
    let as_root = |script: &str| docker(&["exec", &id, "sh", "-ec", &format!("exec 2>&1; {script}")]).ok();
    assert_sound(&as_root(
        "systemd-analyze verify botscreen@hermes.service botscreen-screens@hermes.service",
    ));
    assert_eq!(as_root("grep -lE '^(botscreen|Xvnc)$' /proc/[0-9]*/comm || true"), "");
    assert_has(
        &as_root("man botscreen-link; cat /usr/share/bash-completion/completions/botscreen"),
        "revoke-all",
    );
    as_root(&format!(
        "mkdir /etc/botscreen; {} >/etc/botscreen/hermes.env; systemctl enable --now botscreen@hermes",
        settings()
    ));
    container.user = "hermes";

    let (mut viewer, mut typed) = (container.take_over_and_type(&container.server()), "hello\n".to_owned());
    let before = container.status();
    for change in ["systemctl restart botscreen@hermes", "dpkg -i /botscreen.deb"] {
        as_root(change);
        assert_eq!(viewer.closed(), "1012 server stopping");
        viewer = Viewer::attach(&container.server(), json!({"viewer_id": viewer.id}), "");
        viewer.type_text("again\n");
        typed += "again\n";
        container.expect_typed(&typed);
    }
    let after = container.status();
    assert_eq!([&after["pid"], &after["lease"]], [&before["pid"], &before["lease"]]);
    assert_has(&container.sh(&format!("readlink /proc/{}/exe", after["pid"])).ok(), "(deleted)");
    assert_has(
        &as_root("journalctl -p warning -o cat -u botscreen@hermes"),
        "\n0.0.0.0:9120 is open to the network",
    );

    viewer.hand_back();
    container.visit("login", "stranger");
    assert!(!container.sh("botscreen logs").ok().contains("sandbox does not work"));
    docker(&["restart", "-t", "60", &id]).ok();
    await_boot(&container);
    assert_eq!(container.status()["last_stop"]["cause"], "requested");
    container.server().rpc().call("display.start", json!({}));
    container.visit("account", "known");

    as_root("dpkg -r botscreen");
    assert_eq!(as_root("grep -lE '^(botscreen|Xvnc)$' /proc/[0-9]*/comm || true"), "");
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_debs_own_user_serves_a_hermes_of_another_user_in_two_commands() {
    let container = boot_systemd();
    let steps = "systemctl enable --now botscreen@botscreen
        runuser -u botscreen -- botscreen agent-token | runuser -u hermes -- botscreen connect hermes --url http://127.0.0.1:9120
        runuser -u botscreen -- botscreen start; stat -c '%U %a' /var/lib/botscreen";
    let printed = docker(&["exec", &container.id, "sh", "-ec", steps]).ok();
    assert!(printed.contains("/agent/default/mcp") && printed.ends_with("botscreen 700\n"), "{printed}");
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_user_unit_keeps_a_screen_through_a_restart() {
    let mut container = boot_systemd();
    container.sh("loginctl enable-linger hermes; systemctl start user@1000").ok();
    container.user = "hermes";
    let manage = |script: &str| {
        container.sh(&format!("exec 2>&1; export XDG_RUNTIME_DIR=/run/user/1000; {script}")).ok()
    };
    assert_sound(&manage("systemd-analyze --user verify /usr/lib/systemd/user/botscreen*"));
    manage(&format!(
        "mkdir -p ~/.config; {} >~/.config/botscreen.env; systemctl --user enable --now botscreen",
        settings()
    ));
    container.take_over_and_type(&container.server());
    let keeper = container.status()["pid"].take();
    manage("systemctl --user restart botscreen");
    assert_eq!(container.status()["pid"], keeper);
    manage("systemctl --user stop botscreen-screens");
    let status = container.status();
    assert_eq!([&status["state"], &status["lease"]["holder"]], ["stopped", "human"]);

    manage("mkdir -p ~/.dsh/sessions/a/b; systemctl --user start botscreen-dsh-import");
    let lines = archive::header("/home/hermes") + &archive::summary(1, "Celadon");
    manage(&format!("printf %s '{lines}' >~/.dsh/sessions/a/b/session.jsonl"));
    wait_until("the summary", || container.sh("cat ~/AGENTS.md").stdout.contains("Celadon"));
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_compose_file_runs_a_screen() {
    let compose = |words: &str| {
        let mut command = Command::new("docker-compose");
        command.current_dir("deploy").args(["-p", "botscreen-test"]).args(words.split(' '));
        command.env("BOTSCREEN_IMAGE", DESKTOP).env("BOTSCREEN_PORT", "0").run()
    };
    compose("up -d").ok();
    let opened =
        ["start", "browser open"].map(|words| compose(&format!("exec -T botscreen botscreen {words}")));
    let processes = compose("top").stdout;
    compose("down -v").ok();
    assert!(processes.contains("--type=zygote") && !processes.contains("--no-sandbox"), "{processes}");
    for outcome in opened {
        outcome.ok();
    }
}

#[test]
#[ignore = "packaging/check runs it"]
fn the_nginx_site_carries_the_page_and_a_socket_over_tls() {
    let machine = Machine::new();
    let _server = Server::start_with(&machine, "--public-url https://bots.example.com");
    let site =
        include_str!("../../deploy/nginx.conf").replace("/etc/letsencrypt/live/bots.example.com", "/tmp");
    let frame = include_str!("scripts/nginx.conf");
    machine.write("/tmp/nginx.conf", format!("{}{site}}}", &frame[..frame.find("server {").unwrap()]));
    machine.sh("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bots.example.com -keyout privkey.pem -out fullchain.pem");
    machine
        .program(tools().join("servers/usr/sbin/nginx"))
        .args(["-e", "stderr", "-c", "/tmp/nginx.conf"])
        .detach();
    wait_until("nginx", || std::net::TcpStream::connect("127.0.0.1:443").is_ok());

    let curl = "curl -si --http1.1 --cacert fullchain.pem --resolve bots.example.com:443:127.0.0.1 -H 'Origin: https://bots.example.com'";
    assert_has(&machine.sh(&format!("{curl} https://bots.example.com/")), "<title>botscreen");
    let upgrade = "-H 'Connection: upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='";
    let url = format!("https://bots.example.com/api/ws?{}", Server::token_pair());
    machine.program("sh").args(["-c", &format!("{curl} -N {upgrade} '{url}' >socket")]).detach();
    wait_until("the greeting", || machine.read("/tmp/socket").contains("gateway.ready"));
}

#[test]
#[ignore = "packaging/check runs it"]
fn an_api_server_accepts_the_manifests_and_each_group_is_wired_to_its_own() {
    let archive = Command::new("tar").args(["-c", "deploy"]).output().unwrap().stdout;
    let machine = Machine::new();
    machine.write("/tmp/deploy.tar", archive);
    machine.script("apply", include_str!("scripts/kubernetes.sh"));
    let stored =
        machine.sh(&format!("tar -xf deploy.tar; PATH=$PATH:{}/kubernetes/bin apply", tools().display()));
    let stored: Value = serde_json::from_str(&stored).unwrap();
    let find = |kind: &str, name: &Value| {
        let mut items = stored["items"].as_array().unwrap().iter();
        items
            .find(|item| item["kind"] == kind && item["metadata"]["name"] == *name)
            .unwrap_or_else(|| panic!("no {kind} {name}"))
    };
    for group in ["research", "support"] {
        let name = json!(format!("botscreen-{group}"));
        let (set, route) = (
            &find("StatefulSet", &name)["spec"],
            &find("Ingress", &name)["spec"]["rules"][0]["http"]["paths"][0],
        );
        let (labels, container) =
            (&set["template"]["metadata"]["labels"], &set["template"]["spec"]["containers"][0]);
        assert_eq!(labels["app.kubernetes.io/instance"], group);
        assert_eq!([&route["backend"]["service"]["name"], &set["serviceName"]], [&name; 2]);
        assert_eq!(
            [
                &find("Service", &name)["spec"]["selector"],
                &find("NetworkPolicy", &name)["spec"]["podSelector"]["matchLabels"]
            ],
            [labels; 2]
        );
        let admitted = find("NetworkPolicy", &name)["spec"]["ingress"].to_string();
        assert!(
            admitted.contains("botscreen-agent") && !find("Ingress", &name).to_string().contains("nginx")
        );
        find("Secret", &container["env"][0]["valueFrom"]["secretKeyRef"]["name"]);
        let url = &find("ConfigMap", &container["envFrom"][0]["configMapRef"]["name"])["data"]["BOTSCREEN_PUBLIC_URL"];
        assert_eq!(*url, format!("https://bots.example.com{}", route["path"].as_str().unwrap()));
    }
}

/// Takes what `systemd-analyze verify` has said. Debian 12's systemd ignores `DelegateSubgroup`, which came with version 254.
#[track_caller]
fn assert_sound(complaints: &str) {
    assert!(complaints.lines().all(|line| line.contains("Unknown key 'DelegateSubgroup'")), "{complaints}");
}
