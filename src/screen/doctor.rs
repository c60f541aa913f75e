//! What is wrong with a set-up, and how to fix it. It changes nothing.

use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use super::install::Needs;
use super::{Screen, Status, novnc, reach};
use crate::finding::Finding;
use crate::finding::Verdict::{self, Fine, Problem, Warning};
use crate::guest::browser::{Browser, Occupant, endpoint};
use crate::guest::confine::Method;
use crate::guest::keeper::StopCause;
use crate::guest::{self, Presence, Scope, State, processes};
use crate::hermes::{Config, Placement};
use crate::lease::Holder;
use crate::os::file::{self, MAX_SOCKET_PATH};
use crate::os::user::{self, uid};
use crate::os::watch::Watch;
use crate::place::budget::Budget;
use crate::protocol::{Actor, Request};
use crate::state::served::USUAL_ADDRESS;

/// The oldest that we test.
const MIN_TIGERVNC: (u32, u32) = (1, 12);

pub(crate) fn examine(screen: &Screen, novnc_dir: Option<&Path>) -> Vec<Finding> {
    let needs = Needs::of(&screen.profile, novnc_dir);
    let config = Config::load(screen.profile.home());
    let status = screen.status();
    let on_host = |check: &dyn Fn() -> Option<Verdict>| (status.placement == "gateway").then(check).flatten();
    let verdicts = [
        ("packages", on_host(&|| Some(packages(&needs)))),
        ("TigerVNC", on_host(&tigervnc)),
        ("noVNC", Some(pane(novnc_dir, &needs))),
        ("browser", on_host(&|| Some(browser(screen, &needs)))),
        ("DevTools", devtools(screen)),
        ("Hermes", hermes(screen)),
        ("config", Some(settings(screen, config.as_ref()))),
        (
            "confinement",
            on_host(&|| Some(confinement(config.as_ref().unwrap_or(&Config::default()), &status))),
        ),
        ("shell", shell(screen, &status)),
        ("sandbox", sandbox(&status)),
        ("memory", on_host(&|| Some(memory(config.as_ref().unwrap_or(&Config::default()))))),
        ("inotify", inotify()),
        ("permissions", Some(permissions(screen))),
        ("socket", on_host(&|| Some(socket(screen)))),
        ("links", Some(reach::links(screen))),
        ("notify", reach::notifications(screen)),
        ("screen", Some(condition(screen, &status))),
    ];
    verdicts.into_iter().filter_map(|(check, verdict)| Some(verdict?.on(check))).collect()
}

fn how_to_install(needs: &Needs) -> String {
    needs.remedy("Run `botscreen install`.")
}

fn packages(needs: &Needs) -> Verdict {
    let detail = format!("missing: {}", needs.missing.join(", "));
    if needs.missing.is_empty() {
        Fine("all installed".to_owned())
    } else if guest::missing_programs().is_empty() {
        Warning(detail, how_to_install(needs))
    } else {
        Problem(detail, how_to_install(needs))
    }
}

/// All that a program prints when asked for its version.
fn version_text(program: &Path, flag: &str) -> Option<String> {
    let output = Command::new(program).arg(flag).output().ok()?;
    Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn tigervnc() -> Option<Verdict> {
    // Debian's 1.15 prints nothing for -version.
    let text = version_text(Path::new("Xvnc"), "-help")?;
    let (major, minor) = MIN_TIGERVNC;
    let fix = format!("Install TigerVNC {major}.{minor} or later, ahead of any other Xvnc on PATH.");
    let Some(version) = text.split_once("TigerVNC ").and_then(|(_, rest)| rest.split_whitespace().next())
    else {
        return Some(Problem("the Xvnc on PATH is not TigerVNC's".to_owned(), fix));
    };
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    let recent = numbers.next().zip(numbers.next()) >= Some(MIN_TIGERVNC);
    Some(if recent { Fine(version.to_owned()) } else { Problem(format!("{version} is too old"), fix) })
}

fn pane(novnc_dir: Option<&Path>, needs: &Needs) -> Verdict {
    match novnc::find(novnc_dir) {
        Some(folder) if novnc::is_recent(&folder) => Fine(folder.display().to_string()),
        Some(folder) => Warning(
            format!("the one in {} is older than 1.3, so the pane cannot show the screen", folder.display()),
            novnc::UPGRADE.to_owned(),
        ),
        None => Warning("not found, so the pane cannot show the screen".to_owned(), how_to_install(needs)),
    }
}

fn browser(screen: &Screen, needs: &Needs) -> Verdict {
    let Some(browser) = Browser::find(screen.profile.home()) else {
        return Warning("no Chromium that can show a window".to_owned(), how_to_install(needs));
    };
    let path = browser.executable.display();
    if let Some(detail) = Browser::passed_over(screen.profile.home()) {
        return Warning(format!("{detail}, so {path} is used"), "Correct or unset that variable.".to_owned());
    }
    let text = version_text(&browser.executable, "--version").unwrap_or_default();
    match text.lines().find(|line| {
        line.split(' ').any(|word| word.matches('.').count() == 3 && word.starts_with(char::is_numeric))
    }) {
        Some(version) => Fine(format!("{path}, {}", version.trim())),
        None => Warning(
            format!("{path} does not run: {}", text.trim()),
            "Reinstall it, with its libraries.".to_owned(),
        ),
    }
}

fn devtools(screen: &Screen) -> Option<Verdict> {
    let occupant = Browser::find(screen.profile.home()).and_then(|browser| browser.occupant());
    if let Some(occupant) = occupant.filter(|occupant| !is_behind_gate(screen, occupant)) {
        return Some(Warning(
            format!(
                "{occupant} holds the browser profile. botscreen did not launch it, so the lease does not cover it"
            ),
            "Close that Chromium. `botscreen connect hermes` keeps Hermes from launching its own.".to_owned(),
        ));
    }
    let usual = endpoint::recorded_port(&screen.state)?;
    if let Some(port) = screen.gate_port().filter(|port| *port != usual) {
        return Some(Warning(
            format!("another program has this profile's port {usual}, so the gate is on {port} for now"),
            "End that program, then stop and start the screen.".to_owned(),
        ));
    }
    Some(Fine(endpoint::url(usual)))
}

fn is_behind_gate(screen: &Screen, occupant: &Occupant) -> bool {
    let Occupant::Here(browser) = occupant else { return false };
    let members = processes::members(&screen.state, None, Scope::Desktop);
    occupant.has_pipe() && members.iter().any(|member| member.pid() == browser.pid())
}

fn hermes(screen: &Screen) -> Option<Verdict> {
    screen.connection_is_stale().then(|| {
        let detail = "config.yaml leads Hermes to another profile's screen or browser";
        Problem(detail.to_owned(), "Run `botscreen connect hermes` for this profile.".to_owned())
    })
}

fn shell(screen: &Screen, status: &Status) -> Option<Verdict> {
    let is_local = Config::load_terminal(screen.profile.home()).ok()? == Placement::Host;
    (screen.is_used_by_hermes_here() && (is_local || status.placement != "gateway")).then(|| {
        let profile = screen.profile.address().filter(|name| *name != "default").map(|name| format!(" -p {name}")).unwrap_or_default();
        let create = if profile.is_empty() { String::new() } else { format!("`sudo -u botscreen botscreen profile create {}`, ", screen.profile.name()) };
        Warning(
            "the bot's shell and its screen share a user, so that shell could watch a takeover".to_owned(),
            format!(
                "Give the screen to the package's own user: stop any server of yours, then run `sudo systemctl enable --now botscreen@botscreen`, {create}and \
                 `sudo -u botscreen botscreen{profile} agent-token | botscreen{profile} connect hermes --url http://{USUAL_ADDRESS}`. See docs/remote-agents.md."
            ),
        )
    })
}

fn settings(screen: &Screen, config: Result<&Config, &crate::hermes::ConfigError>) -> Verdict {
    let file = Config::file(screen.profile.home());
    let edit = format!("Edit {}; docs/configuration.md lists the keys and their values.", file.display());
    match config.map(|config| &config.unknown_keys) {
        Err(error) => Problem(error.to_string(), edit),
        Ok(unknown) if !unknown.is_empty() => {
            Warning(format!("bot_desktop has keys that are ignored: {}", unknown.join(", ")), edit)
        }
        Ok(_) if file.exists() => Fine(file.display().to_string()),
        Ok(_) => Fine("no config.yaml, so the defaults apply".to_owned()),
    }
}

fn confinement(config: &Config, status: &Status) -> Verdict {
    let open =
        || "none, so the bot has all of this user's files, and a way round a private takeover".to_owned();
    let missing = config.share.iter().find(|share| !share.path.exists());
    match (config.confine.then(Method::find), missing) {
        (None, _) => Warning(open(), "Remove `confine: false` from config.yaml.".to_owned()),
        (Some(Err(error)), _) => Problem(error.to_string(), "See docs/security.md.".to_owned()),
        _ if status.confinement == Some("none") => {
            Warning(open(), "Run `botscreen stop`, then `botscreen start`.".to_owned())
        }
        (_, Some(share)) => Warning(
            format!("bot_desktop.share names {}, which does not exist", share.path.display()),
            "Make that folder, or correct config.yaml.".to_owned(),
        ),
        (Some(Ok(method)), None) => Fine(status.confinement.unwrap_or(method.name()).to_owned()),
    }
}

fn memory(config: &Config) -> Verdict {
    let budget = Budget::now();
    match (budget.admits(config), budget.memory) {
        (Err(low), _) => Problem(
            low.to_string(),
            "Stop another screen, raise the memory limit, or lower bot_desktop.min_free_memory_mb."
                .to_owned(),
        ),
        (Ok(()), Some(memory)) => Fine(format!("{} MB of {} MB free", memory.available_mb, memory.limit_mb)),
        (Ok(()), None) => Warning("unknown, so starts are not checked".to_owned(), "Mount /proc.".to_owned()),
    }
}

fn inotify() -> Option<Verdict> {
    matches!(Watch::over(&[]), Ok(Watch::Timer(_))).then(|| {
        Warning(
            "this user has no inotify instance left, so new screens poll for changes".to_owned(),
            "Run `sudo sysctl fs.inotify.max_user_instances=1024`, and put that in /etc/sysctl.d.".to_owned(),
        )
    })
}

fn permissions(screen: &Screen) -> Verdict {
    let state = screen.state.path();
    let nearest = state.ancestors().find(|folder| folder.exists()).unwrap_or(state);
    if !nearest.is_dir() {
        return Problem(format!("{} is not a folder", nearest.display()), "Check HERMES_HOME.".to_owned());
    }
    for folder in [nearest, Path::new("/tmp")] {
        if let Err(error) = user::check_writable(folder) {
            let fix = "Run botscreen as the user who owns the Hermes home, on a writable file system.";
            return Problem(format!("cannot write in {}: {}", folder.display(), error), fix.to_owned());
        }
        if file::free_space(folder) == Some(0) {
            return Problem(
                format!("the disk of {} is full", folder.display()),
                "Free some space.".to_owned(),
            );
        }
    }
    let shown = state.display();
    let is_anothers = |entry: &DirEntry| entry.metadata().is_ok_and(|file| file.uid() != uid());
    match state.metadata() {
        Ok(folder) if folder.uid() != uid() => Problem(
            format!("{shown} belongs to user {}, who could not read what we write there", folder.uid()),
            "Run botscreen as that user.".to_owned(),
        ),
        Ok(folder) if folder.mode() & 0o077 != 0 => {
            Problem(format!("other users can enter {shown}"), format!("Run: chmod 700 '{shown}'"))
        }
        _ => match state.read_dir().into_iter().flatten().flatten().find(is_anothers) {
            Some(entry) => Problem(
                format!("{} belongs to another user, as after a run with sudo", entry.path().display()),
                format!("Run: sudo chown -R {} '{shown}'", uid()),
            ),
            None => Fine(format!("{shown} is private")),
        },
    }
}

fn socket(screen: &Screen) -> Verdict {
    let length = screen.state.rfb_socket().as_os_str().len();
    if length <= MAX_SOCKET_PATH {
        return Fine(format!("its path takes {length} of {MAX_SOCKET_PATH} bytes"));
    }
    Warning(
        format!("its path takes {length} bytes, and Hermes cannot dial more than {MAX_SOCKET_PATH}"),
        "Watch through `botscreen serve`, which has no such limit, or move HERMES_HOME to a shorter path."
            .to_owned(),
    )
}

fn sandbox(status: &Status) -> Option<Verdict> {
    let backend = status.placement.strip_prefix("terminal:")?;
    Some(match &status.blocker {
        Some(blocker) => Problem(blocker.clone(), "See docs/placement.md.".to_owned()),
        None if status.running => Fine(format!("{backend}, attached")),
        None => Fine(format!("{backend}; `botscreen start` tries it")),
    })
}

fn condition(screen: &Screen, status: &Status) -> Verdict {
    let restart = || "Run `botscreen stop`, then `botscreen start`.".to_owned();
    if Presence::of(&screen.state).has_moved(&screen.state) {
        return Problem("its profile was moved or renamed while it ran".to_owned(), restart());
    }
    if let Some(hang) = &status.unresponsive {
        let fix = if status.lease.agent_may_act() {
            "It is restarted within 30 s."
        } else {
            "The person in control can restart it in the pane."
        };
        return Problem(format!("unresponsive: {}", hang.detail), fix.to_owned());
    }
    // A screen with no guest would get one for the call, and `doctor` changes nothing.
    if status.running
        && screen.state.guest_socket().exists()
        && let Err(error) = screen.call(&Actor::Operator, Request::Ping)
    {
        return Problem(error.to_string(), restart());
    }
    if status.lease.holder == Holder::Unknown {
        let detail = "lease.json is damaged, so the agent is locked out";
        return Problem(detail.to_owned(), "Run `botscreen release --force`.".to_owned());
    }
    match &status.last_stop {
        Some(stop) if !matches!(stop.cause, StopCause::Requested | StopCause::Idle) => Warning(
            format!("stopped: {}", stop.detail),
            "Read `botscreen logs`, then run `botscreen start`.".to_owned(),
        ),
        _ if status.state == State::Recovering => Warning(
            "coming back from a crash".to_owned(),
            "Read `botscreen history` and `botscreen logs`.".to_owned(),
        ),
        _ => Fine(status.state.to_string()),
    }
}
