//! What a program may ask for during a hold, once the person has turned to it: to run its own windows, and no more.
//!
//! Core requests go by their numbers (X Window System Protocol, appendix B), and those of an extension by the
//! numbers in its specification. What is not listed waits for the hand-back.

use x11rb::protocol::xproto::{self as core, EventMask};

use super::requests::Verdict::{self, Pass, Skip, Stall};
use super::resources::Resources;
use super::server::{Extension, Server};
use super::wire::{Fields as _, Request};

const ASYNCHRONOUS: [u8; 2] = [1, 1];

/// What the person has asked of the program.
#[derive(Default)]
pub(super) struct Errands {
    /// The last press in its windows was one that pastes.
    pub(super) paste: bool,
    /// The window for which it has been asked for the text that it has copied.
    pub(super) requestor: Option<u32>,
}

pub(super) struct Rules<'a> {
    pub(super) server: &'a Server,
    pub(super) resources: &'a Resources,
    pub(super) errands: &'a Errands,
}

fn pass_if(is_allowed: bool, otherwise: Verdict) -> Verdict {
    if is_allowed { Pass } else { otherwise }
}

impl Rules<'_> {
    /// It may also change the request.
    pub(super) fn judge(&self, request: &mut Request<'_>) -> Verdict {
        let own = self.own(request, 4);
        let Some(extension) = self.server.extension(request.major) else { return self.judge_core(request) };
        match (extension, request.minor) {
            (Extension::BigRequests | Extension::GenericEvents | Extension::Misc | Extension::Xinerama, _)
            // Queries, the choice of events, and resources that are off the screen.
            | (Extension::Damage, 0..=3)
            | (Extension::Fixes, 0 | 2 | 3 | 5..=19 | 23 | 28)
            | (Extension::Input, 1..=4 | 6 | 36 | 39 | 40 | 45..=48 | 50 | 52 | 56 | 59 | 60)
            | (Extension::Keyboard, 0 | 1 | 3 | 4 | 6 | 8 | 10 | 12 | 13 | 15 | 17 | 19 | 21 | 24)
            | (Extension::Randr, 0 | 4..=6 | 8..=11 | 15 | 20 | 22 | 23 | 25 | 27 | 28 | 31..=33 | 42)
            | (Extension::Render, 0..=2 | 4 | 17 | 29 | 31 | 33..=36)
            | (Extension::Shape, 0 | 5..=8)
            | (Extension::Shm, 0..=2 | 5..=7)
            | (Extension::Sync, 0..=2)
            | (Extension::Test, 0) => Pass,
            // Changes to the resource that is named first.
            (Extension::Fixes, 20..=22)
            | (Extension::Input, 42)
            | (Extension::Render, 5..=7 | 19 | 20 | 22 | 28 | 30)
            | (Extension::Shm, 3)
            | (Extension::Sync, 3 | 4 | 6) => own,
            (Extension::Shape, 1..=4) => self.own(request, 8),
            // Changes to the input devices, and to cursors, which GTK makes when its settings change.
            (Extension::Fixes, 26 | 27)
            | (Extension::Input, 31 | 41 | 44 | 49 | 53 | 55 | 57 | 58)
            | (Extension::Keyboard, 5 | 7 | 9 | 11 | 14 | 16 | 18 | 20 | 25)
            | (Extension::Test, 2) => Skip,
            (Extension::Input, 51 /* XIGrabDevice */) => self.grab(request, 18),
            (Extension::Shm, 4 /* GetImage */) => pass_if(self.resources.may_read(request.card32(4)), Stall),
            (Extension::Render, 8 /* Composite */) => self.paint(request, &[8, 12], Some(16)),
            (Extension::Render, 10..=13 /* shapes */ | 23..=25 /* glyphs */) => self.paint(request, &[8], Some(12)),
            (Extension::Render, 26 /* FillRectangles */) => self.paint(request, &[], Some(8)),
            (Extension::Render, 27 /* CreateCursor */) => self.paint(request, &[8], None),
            (Extension::Render, 32 /* AddTraps */) => self.paint(request, &[], Some(4)),
            _ => Stall,
        }
    }

    fn judge_core(&self, request: &mut Request<'_>) -> Verdict {
        let (first, second) = (request.card32(4), request.card32(8));
        let is_own = self.resources.owns(first);
        match request.major {
            // Queries, the end of a grab, and resources that are off the screen.
            3
            | 14..=17
            | 21
            | 23
            | 27
            | 30
            | 32
            | 37..=40
            | 43
            | 45..=50
            | 52
            | 53
            | 55
            | 78
            | 83..=87
            | 91..=94
            | 97..=99
            | 101
            | 103
            | 104
            | 106
            | 108
            | 110
            | 117
            | 119
            | 127 => Pass,
            // Changes to the resource that is named first.
            1
            | 4..=13
            | 19
            | 22
            | 42
            | 54
            | 56
            | 58..=61
            | 64..=72
            | 74..=77
            | 79
            | 88..=90
            | 95
            | 96
            | 114 => pass_if(is_own, Skip),
            // Changes to the input devices, to the server or to other clients.
            28 | 29 | 33..=36 | 41 | 81 | 82 | 100 | 102 | 105 | 107 | 113 | 115 => Skip,
            core::CHANGE_WINDOW_ATTRIBUTES_REQUEST => {
                let redirects = u32::from(EventMask::SUBSTRUCTURE_REDIRECT | EventMask::RESIZE_REDIRECT);
                let only_listens = second == 1 << 11 /* event-mask */ && request.card32(12) & redirects == 0;
                pass_if(is_own || only_listens, Skip)
            }
            core::CHANGE_PROPERTY_REQUEST => pass_if(is_own || Some(first) == self.errands.requestor, Skip),
            core::GET_PROPERTY_REQUEST => {
                if self.is_private(first, second) {
                    request.put(8, &self.server.atoms.nothing.to_ne_bytes());
                }
                pass_if(is_own || request.minor == 0 /* delete */, Stall)
            }
            core::CONVERT_SELECTION_REQUEST => {
                // The clipboard may hold a password that was meant for the browser.
                if !self.errands.paste && request.card32(12) != self.server.atoms.targets {
                    request.put(12, &self.server.atoms.nothing.to_ne_bytes());
                }
                pass_if(is_own, Skip)
            }
            core::SEND_EVENT_REQUEST => pass_if(self.may_send(first, request.from(12)), Skip),
            core::GRAB_POINTER_REQUEST => self.grab(request, 10),
            core::GRAB_KEYBOARD_REQUEST => self.grab(request, 12),
            core::COPY_GC_REQUEST => self.own(request, 8),
            // A window may scroll itself.
            core::COPY_AREA_REQUEST | core::COPY_PLANE_REQUEST if first == second => pass_if(is_own, Skip),
            core::COPY_AREA_REQUEST | core::COPY_PLANE_REQUEST => self.paint(request, &[4], Some(8)),
            core::GET_IMAGE_REQUEST => pass_if(self.resources.may_read(first), Stall),
            _ => Stall,
        }
    }

    pub(super) fn is_private(&self, window: u32, property: u32) -> bool {
        !self.server.is_gated(window) && self.server.atoms.telling.contains(&property)
    }

    fn own(&self, request: &Request<'_>, at: usize) -> Verdict {
        pass_if(self.resources.owns(request.card32(at)), Skip)
    }

    /// A synchronous grab could look at each key and then pass it on to the browser.
    fn grab(&self, request: &mut Request<'_>, modes_at: usize) -> Verdict {
        request.put(modes_at, &ASYNCHRONOUS);
        pass_if(self.resources.owns(request.card32(4)), Stall)
    }

    fn paint(&self, request: &Request<'_>, sources_at: &[usize], target_at: Option<usize>) -> Verdict {
        let mut sources = sources_at.iter().map(|at| request.card32(*at));
        let may_draw = target_at.is_none_or(|at| self.resources.may_draw_on(request.card32(at)));
        pass_if(
            may_draw && sources.all(|source| source == x11rb::NONE || self.resources.may_read(source)),
            Skip,
        )
    }

    fn may_send(&self, destination: u32, event: &[u8]) -> bool {
        let is_own = self.resources.owns(destination);
        match event.card8(0) & 0x7f {
            // This message wakes the program whose window it names.
            core::CLIENT_MESSAGE_EVENT if event.card32(8) == self.server.atoms.protocols => {
                let subject = event.card32(4);
                (is_own || destination == self.server.root)
                    && (self.resources.owns(subject) || subject == self.server.root)
            }
            // What goes to the root is for the window manager.
            core::CLIENT_MESSAGE_EVENT | core::UNMAP_NOTIFY_EVENT => {
                is_own || destination == self.server.root
            }
            core::SELECTION_NOTIFY_EVENT => is_own || Some(destination) == self.errands.requestor,
            core::EXPOSE_EVENT | core::CONFIGURE_NOTIFY_EVENT => is_own,
            _ => false,
        }
    }
}
