//! `status`, `list`, `history` and `doctor`.

use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

use super::arguments::Format;
use super::output::{self, inert, say};
use crate::finding::{Finding, Level};
use crate::guest::keeper::StopCause;
use crate::guest::{ProcessList, State};
use crate::hermes::Root;
use crate::lease::{Holder, Lease};
use crate::os::side_by_side;
use crate::place::sandbox::docker::ImageSwitch;
use crate::screen::{Screen, Status, doctor};
use crate::state::history::{Entry, Event};

pub(super) fn headline(status: &Status) -> String {
    let state = match status.display.as_ref().filter(|_| status.running) {
        Some(display) => format!("{} on DISPLAY {display} ({})", status.state, status.geometry),
        None if status.state != State::Stopped => status.state.to_string(),
        None if status.placement != "gateway" => "not running".to_owned(),
        None if status.installed => "installed, not running".to_owned(),
        None => "packages missing".to_owned(),
    };
    let pid = status.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
    let place =
        status.placement.strip_prefix("terminal:").map(|backend| format!(", in its {backend} sandbox"));
    format!("{}: {state}{pid}{}", status.profile, inert(&place.unwrap_or_default()))
}

fn control(lease: &Lease) -> String {
    match &lease.holder {
        Holder::Agent => "agent".to_owned(),
        Holder::Human(viewer) => format!("human (viewer {})", viewer.hash()),
        Holder::Unknown => "unknown (repair with `release --force`)".to_owned(),
    }
}

pub(super) fn status(screen: &Screen, format: Format) -> anyhow::Result<ExitCode> {
    let status = screen.status();
    if format.json {
        output::json(&status)?;
    } else {
        say!("{}", headline(&status))?;
        let noteworthy_stop = status.last_stop.clone().filter(|stop| stop.cause != StopCause::Requested);
        let details = [
            ("trouble", status.unresponsive.as_ref().map(|hang| hang.detail.clone())),
            ("control", Some(control(&status.lease))),
            ("reason", Some(status.lease.reason.clone()).filter(|reason| !reason.is_empty())),
            ("needs you", status.needs_you.clone().map(|help| help.reason)),
            ("missing", Some(status.missing.join(", ")).filter(|missing| !missing.is_empty())),
            ("install", status.install_command.clone()),
            (
                "browser",
                status
                    .browser
                    .clone()
                    .or_else(|| Some("none that can show a window; see `botscreen doctor`".to_owned()))
                    .filter(|_| status.placement == "gateway"),
            ),
            ("stopped", noteworthy_stop.map(|stop| stop.detail).filter(|why| Some(why) != status.blocker.as_ref())),
            (
                "warning",
                screen.connection_is_stale().then(|| {
                    "Hermes is wired to another profile's screen; see `botscreen doctor`".to_owned()
                }),
            ),
            (if status.state == State::Unreachable { "cause" } else { "cannot start" }, status.blocker.clone()),
            (
                "image",
                status.image_switch.as_ref().map(|ImageSwitch { current_image, target_image, .. }| {
                    format!("{current_image}, not {target_image}; run `botscreen image switch` or `botscreen image keep`")
                }),
            ),
        ];
        for (label, text) in details {
            text.map(|text| say!("  {label}: {}", inert(&text))).transpose()?;
        }
    }
    Ok(if status.running { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) fn list(root: &Root, format: Format) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Row {
        #[serde(flatten)]
        status: Status,
        memory_mb: Option<u64>,
        disk_mb: Option<u64>,
    }
    let process_list = ProcessList::take();
    let row = |screen: Screen| Row {
        status: screen.status(),
        memory_mb: screen.memory(&process_list).map(|bytes| bytes >> 20),
        disk_mb: screen.disk_use().map(|bytes| bytes >> 20),
    };
    // Side by side, so that a sandbox which does not answer holds up no other row.
    let rows = side_by_side(&root.profiles(), |profile| row(Screen::new(profile.clone())));
    if format.json {
        return output::json(&rows);
    }
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".to_owned());
    let cells = rows.into_iter().map(|Row { status, memory_mb, disk_mb }| {
        let [memory, disk] = [memory_mb, disk_mb].map(|size| size.map(|megabytes| format!("{megabytes} MB")));
        [
            status.profile,
            status.state.to_string(),
            inert(status.placement.strip_prefix("terminal:").unwrap_or("host")),
            or_dash(status.display),
            or_dash(memory),
            or_dash(disk),
            control(&status.lease),
            status.needs_you.map(|plea| inert(&plea.reason)).unwrap_or_default(),
        ]
    });
    Ok(output::table(
        ["PROFILE", "STATE", "PLACE", "DISPLAY", "MEMORY", "DISK", "CONTROL", "NEEDS YOU"],
        cells.collect(),
    )?)
}

pub(super) fn history(screen: &Screen, format: Format) -> anyhow::Result<()> {
    let entries = screen.history()?;
    if format.json {
        return output::json(&entries);
    }
    let cells = entries.into_iter().map(|Entry { time, event, viewer_hash, reason, .. }| {
        let event = match event {
            Event::Start => "start",
            Event::Stop => "stop",
            Event::Crash => "crash",
            Event::Hang => "hang",
            Event::Loss => "loss",
            Event::Takeover => "takeover",
            Event::HandBack => "hand-back",
            Event::Request => "request",
            Event::Answer => "answer",
        };
        [
            output::local_time(time),
            event.to_owned(),
            inert(viewer_hash.as_deref().unwrap_or("-")),
            inert(&reason),
        ]
    });
    Ok(output::table(["TIME", "EVENT", "VIEWER", "REASON"], cells.collect())?)
}

pub(super) fn doctor(screen: &Screen, novnc_dir: Option<&Path>, format: Format) -> anyhow::Result<ExitCode> {
    findings(&doctor::examine(screen, novnc_dir), format)
}

/// The status is 1 if there is a problem.
pub(super) fn findings(findings: &[Finding], format: Format) -> anyhow::Result<ExitCode> {
    if format.json {
        output::json(&findings)?;
    } else {
        for finding in findings {
            let level = match finding.level {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Problem => "PROBLEM",
            };
            say!("{level:8} {}: {}", finding.check, inert(&finding.detail))?;
            finding.fix.as_ref().map(|fix| say!("{:8} {fix}", "")).transpose()?;
        }
    }
    let healthy = findings.iter().all(|finding| finding.level != Level::Problem);
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
