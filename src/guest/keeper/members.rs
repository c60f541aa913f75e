//! The keeper's descendants, by what each is there for.

use super::session::Session;
use crate::guest::health::Component;
use crate::guest::parts::Part;
use crate::os::process::Process;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Guest,
    Xvnc,
    WindowManager,
    /// Chromium's first process.
    Browser,
    Renderer,
    /// Any other of Chromium's.
    BrowserService,
    /// One on the desktop.
    Program,
}

pub(super) struct Member {
    pub(super) process: Process,
    pub(super) role: Role,
}

impl Role {
    pub(super) fn of(component: Component) -> Self {
        match component {
            Component::Guest => Self::Guest,
            Component::Xvnc => Self::Xvnc,
            Component::WindowManager => Self::WindowManager,
            Component::Chromium => Self::Browser,
            Component::Tab => Self::Renderer,
        }
    }

    pub(super) fn is_of_browser(self) -> bool {
        matches!(self, Self::Browser | Self::Renderer | Self::BrowserService)
    }
}

pub(super) fn list(session: &Session) -> Vec<Member> {
    let children = Process::current().map(|keeper| keeper.children()).unwrap_or_default();
    let mut open: Vec<_> =
        children.into_iter().map(|child| (session.part_of(child.pid()), true, child)).collect();
    let mut members = Vec::new();
    while let Some((part, is_child, process)) = open.pop() {
        let role = match part {
            Some(Part::XServer) => Role::Xvnc,
            Some(Part::Guest) if is_child => Role::Guest,
            Some(Part::Guest) => match process.command_line() {
                line if line.contains("--type=renderer") => Role::Renderer,
                line if line.contains("--type=") || line.starts_with(crate::guest::confine::BUBBLEWRAP) => {
                    Role::BrowserService
                }
                _ => Role::Browser,
            },
            Some(Part::WindowManager) if process.stat().is_some_and(|stat| stat.comm == "xfwm4") => {
                Role::WindowManager
            }
            _ => Role::Program,
        };
        if role != Role::Renderer {
            open.extend(process.children().into_iter().map(|child| (part, false, child)));
        }
        members.push(Member { process, role });
    }
    members
}
