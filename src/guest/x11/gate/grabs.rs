//! A client's grabs. Any that stayed in force during a hold would swallow the person's input.

use indexmap::IndexSet;
use x11rb::protocol::{xinput, xproto as core};

use super::server::{Extension, Server};
use super::wire::{Fields as _, Malformed, Request, request};

const MAX_PASSIVE: usize = 8192;

/// The requests that have made or lifted a passive grab, each once and in the order of its last use. One request can
/// lift a part of another's grab, so only sending them all again restores the state.
#[derive(Default)]
pub(super) struct PassiveGrabs(IndexSet<Vec<u8>>);

impl PassiveGrabs {
    pub(super) fn note(&mut self, request: &Request<'_>, server: &Server) -> Result<(), Malformed> {
        let is_passive = match server.extension(request.major) {
            Some(Extension::Input) => matches!(
                request.minor,
                xinput::XI_PASSIVE_GRAB_DEVICE_REQUEST | xinput::XI_PASSIVE_UNGRAB_DEVICE_REQUEST
            ),
            _ => matches!(
                request.major,
                core::GRAB_BUTTON_REQUEST
                    | core::UNGRAB_BUTTON_REQUEST
                    | core::GRAB_KEY_REQUEST
                    | core::UNGRAB_KEY_REQUEST
            ),
        };
        if is_passive {
            let (index, _) = self.0.insert_full(request.copy().ok_or(Malformed)?);
            self.0.move_index(index, self.0.len() - 1);
        }
        if self.0.len() > MAX_PASSIVE { Err(Malformed) } else { Ok(()) }
    }

    pub(super) fn to_lift(&self) -> Vec<Vec<u8>> {
        self.0.iter().filter_map(|grab| inverse(grab)).collect()
    }

    pub(super) fn to_restore(&self) -> Vec<Vec<u8>> {
        self.0.iter().cloned().collect()
    }
}

fn inverse(grab: &[u8]) -> Option<Vec<u8>> {
    let field = |at: usize, length: usize| grab.get(at..at + length);
    Some(match (grab[0], grab[1]) {
        (core::GRAB_BUTTON_REQUEST, _) => {
            request(core::UNGRAB_BUTTON_REQUEST, grab.card8(20), &[field(4, 4)?, field(22, 2)?])
        }
        (core::GRAB_KEY_REQUEST, _) => request(core::UNGRAB_KEY_REQUEST, grab.card8(10), &[field(4, 6)?]),
        (major @ 128.., xinput::XI_PASSIVE_GRAB_DEVICE_REQUEST) => {
            let (window, detail_device_and_count, kind) = (field(8, 4)?, field(16, 8)?, grab.card8(26));
            let modifiers = grab.get(32 + usize::from(grab.card16(24)) * 4..)?;
            let body = [window, detail_device_and_count, &[kind, 0, 0, 0], modifiers];
            request(major, xinput::XI_PASSIVE_UNGRAB_DEVICE_REQUEST, &body)
        }
        _ => return None,
    })
}

/// The requests that end whichever active grabs a client has.
pub(super) fn to_lift_active(server: &Server) -> Vec<Vec<u8>> {
    let now = x11rb::CURRENT_TIME.to_ne_bytes();
    let mut requests = vec![
        request(core::UNGRAB_SERVER_REQUEST, 0, &[]),
        request(core::UNGRAB_POINTER_REQUEST, 0, &[&now]),
        request(core::UNGRAB_KEYBOARD_REQUEST, 0, &[&now]),
    ];
    if let Some(input) = server.opcode(Extension::Input) {
        let ungrab =
            |device: &u16| request(input, xinput::XI_UNGRAB_DEVICE_REQUEST, &[&now, &device.to_ne_bytes()]);
        requests.extend(server.devices.iter().map(ungrab));
    }
    requests
}

/// Says whether a request may give its client the keyboard, wherever the focus is.
pub(super) fn takes_keyboard(request: &Request<'_>, server: &Server) -> bool {
    request.major == core::GRAB_KEYBOARD_REQUEST
        || (server.extension(request.major), request.minor)
            == (Some(Extension::Input), xinput::XI_GRAB_DEVICE_REQUEST)
}
