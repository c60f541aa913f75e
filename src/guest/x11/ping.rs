//! Waiting until a program has dealt with all that X has sent it, by `_NET_WM_PING` (EWMH, section 6.1).

use std::time::{Duration, Instant};

use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    ChangeWindowAttributesAux, ClientMessageEvent, ConnectionExt as _, EventMask, Window,
};

use super::{Display, XError, unless_gone};
use crate::os;

const LIMIT: Duration = Duration::from_secs(10);
const MOMENT: Duration = Duration::from_secs(2);

impl Display {
    pub(super) fn answers_pings(&self, window: Window) -> Result<bool, XError> {
        Ok(self.numbers(window, self.atoms.WM_PROTOCOLS)?.contains(&self.atoms._NET_WM_PING))
    }

    /// Gives the program that has the focus a moment to deal with its input.
    pub(crate) fn await_active_window(&self) -> Result<(), XError> {
        match self.active_window()? {
            Some(window) if self.answers_pings(window)? => self.ping_within(window, MOMENT).map(drop),
            _ => Ok(()),
        }
    }

    /// Says whether the window answered, or closed, in time.
    pub(super) fn ping(&self, window: Window) -> Result<bool, XError> {
        self.ping_within(window, LIMIT)
    }

    fn ping_within(&self, window: Window, limit: Duration) -> Result<bool, XError> {
        // The answer comes to the root window, and so does the event of a window closing.
        self.listen_to_root(EventMask::SUBSTRUCTURE_NOTIFY)?;
        let data = [self.atoms._NET_WM_PING, u32::from_ne_bytes(os::random()), window, 0, 0];
        let ping = ClientMessageEvent::new(32, window, self.atoms.WM_PROTOCOLS, data);
        self.x.send_event(false, window, EventMask::NO_EVENT, ping)?.ignore_error();
        self.await_event(limit, |event| match event {
            Some(Event::ClientMessage(answer)) => Ok(answer.data.as_data32()[..2] == data[..2]),
            Some(Event::DestroyNotify(_)) | None => {
                Ok(unless_gone(self.x.get_geometry(window)?.reply())?.is_none())
            }
            Some(_) => Ok(false),
        })
    }

    pub(super) fn listen_to_root(&self, events: EventMask) -> Result<(), XError> {
        self.x.change_window_attributes(self.root, &ChangeWindowAttributesAux::new().event_mask(events))?;
        Ok(())
    }

    /// Asks `is_done` at once, with `None`, and then at each event, and says whether it agreed in time.
    pub(super) fn await_event(
        &self,
        limit: Duration,
        mut is_done: impl FnMut(Option<Event>) -> Result<bool, XError>,
    ) -> Result<bool, XError> {
        let deadline = Instant::now() + limit;
        let mut event = None;
        while !is_done(event)? {
            self.x.flush()?;
            event = self.x.poll_for_event()?;
            while event.is_none() {
                if !os::readable(&[self.x.stream().fd()], Some(deadline))[0] {
                    return Ok(false);
                }
                event = self.x.poll_for_event()?;
            }
            if Instant::now() > deadline {
                return is_done(event);
            }
        }
        Ok(true)
    }
}
