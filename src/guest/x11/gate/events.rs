//! What an event would tell a program about a hold.

use x11rb::protocol::{xinput, xproto as core};

use super::resources::Resources;
use super::server::{Extension, MASTER_DEVICES, Server};
use super::wire::Fields as _;

/// The bit that marks an event as sent by a client.
const SENT: u8 = 0x80;

/// A key, or a button of the pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Switch {
    Key(u32),
    Button(u32),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The person has pressed this in one of the program's own windows.
    Press {
        switch: Switch,
        time: u32,
        pastes: bool,
    },
    Release(Switch),
    /// The person has given its window the focus or closed it, or the guest is typing into it.
    Summons,
    /// Someone pastes what the program has copied, into this window.
    SelectionRequest(u32),
    /// It concerns the program alone.
    Harmless,
    /// The program needs it in order to work. It tells of the pointer's way, the keys' layout or other windows.
    ForAwake,
    /// It tells what the browser shows or when a key is pressed, but a program would be out of date without it.
    ForLater,
    /// It tells of input that is not for the program.
    Never,
}

pub(super) fn classify(event: &[u8], own: &Resources, server: &Server) -> Kind {
    let (code, is_sent) = (event.card8(0) & !SENT, event.card8(0) & SENT != 0);
    let own_or = |at: usize, otherwise| if own.owns(event.card32(at)) { Kind::Harmless } else { otherwise };
    match code {
        core::KEY_PRESS_EVENT..=core::LEAVE_NOTIFY_EVENT if !is_sent && own.owns(event.card32(12)) => {
            input(code, event.card8(1).into(), event.card32(4), event.card16(28).into(), server)
        }
        core::KEY_PRESS_EVENT..=core::LEAVE_NOTIFY_EVENT | core::KEYMAP_NOTIFY_EVENT => Kind::Never,
        core::PROPERTY_NOTIFY_EVENT
            if !server.is_gated(event.card32(4)) && server.atoms.telling.contains(&event.card32(8)) =>
        {
            Kind::ForLater
        }
        core::SELECTION_REQUEST_EVENT if !is_sent => Kind::SelectionRequest(event.card32(12)),
        core::CLIENT_MESSAGE_EVENT
            if own.owns(event.card32(4))
                && event.card32(8) == server.atoms.protocols
                && server.atoms.summons.contains(&event.card32(12)) =>
        {
            Kind::Summons
        }
        core::SELECTION_CLEAR_EVENT | core::SELECTION_NOTIFY_EVENT => own_or(8, Kind::ForAwake),
        core::SELECTION_REQUEST_EVENT | core::MAPPING_NOTIFY_EVENT => Kind::ForAwake,
        core::FOCUS_IN_EVENT..=core::CLIENT_MESSAGE_EVENT => own_or(4, Kind::ForAwake),
        core::GE_GENERIC_EVENT => classify_generic(event, own, server),
        _ => match server.event(code) {
            // Any other event of XKB has a key or the state of the modifiers.
            Some((Extension::Keyboard, _)) if event.card8(1) <= 1 /* NewKeyboardNotify, MapNotify */ => Kind::ForAwake,
            Some((Extension::Keyboard | Extension::Input, _)) | None => Kind::Never,
            Some((Extension::Shm, _)) => Kind::Harmless,
            Some((Extension::Fixes, 0 /* SelectionNotify */) | (Extension::Randr | Extension::Shape, _)) => Kind::ForAwake,
            Some(_) => Kind::ForLater,
        },
    }
}

/// Of all generic events, only those of XI2 come through the gate. Its first ten have the numbers of the core's.
fn classify_generic(event: &[u8], own: &Resources, server: &Server) -> Kind {
    // Every device has a focus of its own, so a key can reach one window by its device and another by the master.
    let is_own = server.extension(event.card8(1)) == Some(Extension::Input)
        && MASTER_DEVICES.contains(&event.card16(10))
        && own.owns(event.card32(24));
    match event.card16(8) {
        xinput::KEY_PRESS_EVENT..=xinput::LEAVE_EVENT if is_own => {
            let code = event.card16(8).to_le_bytes()[0];
            input(code, event.card32(16), event.card32(12), event.card32(72), server)
        }
        xinput::FOCUS_IN_EVENT | xinput::FOCUS_OUT_EVENT if is_own => Kind::Harmless,
        _ => Kind::Never,
    }
}

fn input(code: u8, detail: u32, time: u32, modifiers: u32, server: &Server) -> Kind {
    let [v, insert] = server.paste_keys.map(u32::from);
    let holds = |modifier: core::ModMask| modifiers & u32::from(modifier) != 0;
    match code {
        core::KEY_PRESS_EVENT => {
            let pastes = (detail == v && holds(core::ModMask::CONTROL))
                || (detail == insert && holds(core::ModMask::SHIFT));
            Kind::Press { switch: Switch::Key(detail), time, pastes }
        }
        core::BUTTON_PRESS_EVENT => Kind::Press { switch: Switch::Button(detail), time, pastes: detail == 2 },
        core::KEY_RELEASE_EVENT => Kind::Release(Switch::Key(detail)),
        core::BUTTON_RELEASE_EVENT => Kind::Release(Switch::Button(detail)),
        _ => Kind::ForAwake,
    }
}
