//! What the gate knows of its X server: the numbers that differ from one server to the next.

use std::collections::HashSet;

/// The extensions that programs may use. The others can listen, read the screen or run the server from afar in ways
/// that the gate does not follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    BigRequests,
    Damage,
    Fixes,
    GenericEvents,
    Glx,
    Input,
    Keyboard,
    Misc,
    Randr,
    Render,
    Shape,
    Shm,
    Sync,
    Test,
    Xinerama,
}

/// Each with its name, and with how many event codes it has.
pub(super) const EXTENSIONS: [(Extension, &str, u8); 15] = [
    (Extension::BigRequests, "BIG-REQUESTS", 0),
    (Extension::Damage, "DAMAGE", 1),
    (Extension::Fixes, "XFIXES", 2),
    (Extension::GenericEvents, "Generic Event Extension", 0),
    (Extension::Glx, "GLX", 0),
    (Extension::Input, "XInputExtension", 17),
    (Extension::Keyboard, "XKEYBOARD", 1),
    (Extension::Misc, "XC-MISC", 0),
    (Extension::Randr, "RANDR", 2),
    (Extension::Render, "RENDER", 0),
    (Extension::Shape, "SHAPE", 1),
    (Extension::Shm, "MIT-SHM", 1),
    (Extension::Sync, "SYNC", 2),
    (Extension::Test, "XTEST", 0),
    (Extension::Xinerama, "XINERAMA", 0),
];

/// The ids of the pointer and the keyboard that all other devices feed.
pub(super) const MASTER_DEVICES: [u16; 2] = [2, 3];

pub(super) struct Installed {
    pub(super) extension: Extension,
    pub(super) opcode: u8,
    pub(super) events: std::ops::Range<u8>,
}

#[derive(Default)]
pub(super) struct Atoms {
    pub(super) protocols: u32,
    /// The messages by which the window manager or the guest addresses a window on a person's behalf.
    pub(super) summons: Vec<u32>,
    pub(super) targets: u32,
    pub(super) settings: u32,
    /// The properties in which a window shows what is on its page, or where the server leaves copied text.
    pub(super) telling: Vec<u32>,
    /// No window has this property, and no selection has this form.
    pub(super) nothing: u32,
}

#[derive(Default)]
pub(super) struct Server {
    pub(super) root: u32,
    /// The bits of a resource id that its client chooses.
    pub(super) resource_mask: u32,
    pub(super) extensions: Vec<Installed>,
    pub(super) devices: Vec<u16>,
    pub(super) atoms: Atoms,
    /// The keycodes of V and Insert.
    pub(super) paste_keys: [u8; 2],
    /// The resource bases of the clients that come through the gate.
    pub(super) gated: HashSet<u32>,
}

impl Server {
    pub(super) fn extension(&self, opcode: u8) -> Option<Extension> {
        self.extensions.iter().find(|known| known.opcode == opcode).map(|known| known.extension)
    }

    pub(super) fn opcode(&self, extension: Extension) -> Option<u8> {
        self.extensions.iter().find(|known| known.extension == extension).map(|known| known.opcode)
    }

    /// The extension of an event's code, and the event's number in it.
    pub(super) fn event(&self, code: u8) -> Option<(Extension, u8)> {
        let known = self.extensions.iter().find(|known| known.events.contains(&code))?;
        Some((known.extension, code - known.events.start))
    }

    pub(super) fn base_of(&self, resource: u32) -> u32 {
        resource & !self.resource_mask
    }

    pub(super) fn is_gated(&self, resource: u32) -> bool {
        self.gated.contains(&self.base_of(resource))
    }

    /// Says whether a window is the browser's, the window manager's or the server's own. The root is everyone's.
    pub(super) fn is_trusted(&self, window: u32) -> bool {
        window != self.root && !self.is_gated(window)
    }
}
