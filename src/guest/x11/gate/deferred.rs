//! Events that wait for the hand-back, or for their program to be woken. Only the last of each kind is kept, so their
//! number tells nothing of how many keys a person has pressed.

use indexmap::IndexMap;
use x11rb::protocol::xproto as core;

use super::server::{Extension, Server};
use super::wire::{Fields as _, put};

const MAX_EVENTS: usize = 2048;

#[derive(Default)]
pub(super) struct Deferred(IndexMap<Vec<u8>, Vec<u8>>);

impl Deferred {
    pub(super) fn push(&mut self, mut event: Vec<u8>, server: &Server) {
        let code = event[0] & 0x7f;
        let subject = match (code, server.event(code)) {
            (core::MOTION_NOTIFY_EVENT..=core::LEAVE_NOTIFY_EVENT, _) => &event[12..16],
            (core::GE_GENERIC_EVENT, _) => &[&event[8..10], &event[24..28]].concat(),
            (core::CLIENT_MESSAGE_EVENT, _) => &event[4..16],
            (_, Some((Extension::Keyboard, _))) => &event[8..],
            (_, Some((Extension::Damage, _))) => {
                // The area becomes the whole drawable, and no further event is announced.
                let size = event.card32(28).to_ne_bytes();
                put(&mut event, 16, &[[0; 4], size].concat());
                event[1] &= 0x7f;
                &event[4..12]
            }
            _ => &event[4..12],
        };
        let key = [&[code], subject].concat();
        let (index, _) = self.0.insert_full(key, event);
        self.0.move_index(index, self.0.len() - 1);
        if self.0.len() > MAX_EVENTS {
            self.0.shift_remove_index(0);
        }
    }

    /// Oldest first.
    pub(super) fn take(&mut self) -> impl Iterator<Item = Vec<u8>> + use<> {
        std::mem::take(&mut self.0).into_values()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The event that has a program read a property again.
pub(super) fn property_change(window: u32, property: u32) -> Vec<u8> {
    let mut event = vec![0; super::wire::MESSAGE_LEN];
    event[0] = core::PROPERTY_NOTIFY_EVENT;
    put(&mut event, 4, &[window, property].map(u32::to_ne_bytes).concat());
    event
}
