//! The rules for requests that hold at all times. They leave a program nothing to set up before a hold that would
//! work for it during one.

use x11rb::protocol::{xinput, xproto as core, xtest};

use super::server::{EXTENSIONS, Extension, Server};
use super::wire::{Fields as _, Request};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Pass,
    /// For requests that have no reply. The client is not told.
    Skip,
    /// The client gets an error.
    Refuse,
    /// The request, and all after it, wait for the hand-back.
    Stall,
}

/// It may also change the request.
pub(super) fn judge(request: &mut Request<'_>, server: &Server, is_confined: bool) -> Verdict {
    if request.major < 128 {
        return judge_core(request, server);
    }
    match (server.extension(request.major), request.minor) {
        (Some(Extension::Test), xtest::FAKE_INPUT_REQUEST) => {
            // The server would sleep for this long, and act in the middle of a hold.
            request.put(8, &[0; 4]);
            Verdict::Pass
        }
        // A confined program has no System V memory, so the segment would be the browser's.
        (Some(Extension::Shm), 1 /* Attach */) if is_confined => Verdict::Refuse,
        (None, _)
        // These too make the server keep a client's later requests for another time.
        | (Some(Extension::Sync), 7 /* Await */ | 19 /* AwaitFence */)
        | (
            Some(Extension::Input),
            xinput::GET_DEVICE_MOTION_EVENTS_REQUEST
            | xinput::GRAB_DEVICE_REQUEST
            | xinput::GRAB_DEVICE_KEY_REQUEST
            | xinput::GRAB_DEVICE_BUTTON_REQUEST
            | xinput::XI_CHANGE_HIERARCHY_REQUEST,
        ) => Verdict::Refuse,
        (Some(Extension::Sync), 12 /* SetPriority */) | (Some(Extension::Test), xtest::GRAB_CONTROL_REQUEST) => {
            Verdict::Skip
        }
        _ => Verdict::Pass,
    }
}

fn judge_core(request: &mut Request<'_>, server: &Server) -> Verdict {
    let refuse_if = |is_refused| if is_refused { Verdict::Refuse } else { Verdict::Pass };
    match request.major {
        core::CHANGE_HOSTS_REQUEST | core::SET_ACCESS_CONTROL_REQUEST | core::SET_FONT_PATH_REQUEST => {
            Verdict::Refuse
        }
        // The grabs of a client that has gone could not be lifted.
        core::SET_CLOSE_DOWN_MODE_REQUEST => Verdict::Skip,
        // A window inside or around the browser's would get keys that are meant for the browser.
        core::CREATE_WINDOW_REQUEST => refuse_if(server.is_trusted(request.card32(8))),
        core::REPARENT_WINDOW_REQUEST => {
            refuse_if(server.is_trusted(request.card32(4)) || server.is_trusted(request.card32(8)))
        }
        core::GET_MOTION_EVENTS_REQUEST => {
            // A start after the end gives no events. The server remembers the way of the pointer, across a hold too.
            request.put(8, &[2, 1].map(u32::to_ne_bytes).concat());
            Verdict::Pass
        }
        core::QUERY_EXTENSION_REQUEST => {
            let length = usize::from(request.card16(4));
            let name = request.from(8);
            if !EXTENSIONS.iter().any(|(_, known, _)| name.get(..length) == Some(known.as_bytes())) {
                name.fill(b'?');
            }
            Verdict::Pass
        }
        core::CHANGE_PROPERTY_REQUEST if request.card32(8) == server.atoms.settings => {
            disarm_settings(request)
        }
        core::ROTATE_PROPERTIES_REQUEST => {
            refuse_if(request.from(12).chunks(4).any(|atom| atom.card32(0) == server.atoms.settings))
        }
        _ => Verdict::Pass,
    }
}

/// Through XSETTINGS, a program could have GTK load a library of its own into the browser and the window manager.
fn disarm_settings(request: &mut Request<'_>) -> Verdict {
    const NAME: &[u8] = b"Gtk/Modules";
    if request.minor != u8::from(core::PropMode::REPLACE) {
        return Verdict::Refuse;
    }
    let settings = request.from(24);
    for at in memchr::memmem::find_iter(settings, NAME).collect::<Vec<_>>() {
        settings[at..][..NAME.len()].copy_from_slice(b"Gtk/Ignored");
    }
    Verdict::Pass
}

/// Says whether a request presses a key or a button, or moves the pointer.
pub(super) fn is_input(request: &Request<'_>, server: &Server) -> bool {
    match (request.major, server.extension(request.major), request.minor) {
        (core::SEND_EVENT_REQUEST, ..) => {
            (core::KEY_PRESS_EVENT..=core::MOTION_NOTIFY_EVENT).contains(&(request.card8(12) & 0x7f))
        }
        (core::WARP_POINTER_REQUEST, ..)
        | (_, Some(Extension::Test), xtest::FAKE_INPUT_REQUEST)
        | (
            _,
            Some(Extension::Input),
            xinput::XI_WARP_POINTER_REQUEST | xinput::SEND_EXTENSION_EVENT_REQUEST,
        ) => true,
        _ => false,
    }
}

/// Besides input, that is any event which the browser could get, such as a drop.
pub(super) fn can_drive_browser(request: &Request<'_>, server: &Server) -> bool {
    let is_for_browser =
        |window| window <= u32::from(core::SendEventDest::ITEM_FOCUS) || server.is_trusted(window);
    is_input(request, server)
        || (request.major == core::SEND_EVENT_REQUEST && is_for_browser(request.card32(4)))
}

/// Besides what can drive the browser, that is a capture of the screen or of the browser's window, and a paste.
pub(super) fn needs_browser(request: &Request<'_>, server: &Server) -> bool {
    let source = match (request.major, server.extension(request.major), request.minor) {
        (core::CONVERT_SELECTION_REQUEST, ..) => return true,
        (core::GET_IMAGE_REQUEST | core::COPY_AREA_REQUEST, ..)
        | (_, Some(Extension::Shm), 4 /* GetImage */) => request.card32(4),
        (_, Some(Extension::Render), 4 /* CreatePicture */) => request.card32(8),
        _ => return can_drive_browser(request, server),
    };
    !server.is_gated(source)
}
