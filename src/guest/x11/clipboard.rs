//! Reading the clipboard from the program that owns it (ICCCM, section 2.4).

use std::time::Duration;

use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{Atom, AtomEnum, ConnectionExt as _, CreateWindowAux, WindowClass};
use x11rb::{COPY_FROM_PARENT, CURRENT_TIME, NONE};

use super::{Display, XError};
use crate::protocol::Clipboard;
use crate::rfb::MAX_CLIPBOARD;

/// One of the bot's programs does not answer once it sleeps again.
const TIMEOUT: Duration = Duration::from_secs(1);

impl Display {
    /// The text is empty if the clipboard has none, or more than a paste may have.
    pub(crate) fn clipboard(&self, known: Option<&str>) -> Result<Clipboard, XError> {
        let owner = self.x.get_selection_owner(self.atoms.CLIPBOARD)?.reply()?.owner;
        if owner == NONE {
            return Ok(Clipboard { text: Some(String::new()), stamp: known.map(|_| String::new()) });
        }
        let convert = |target| self.convert_clipboard(target);
        let mut stamp = None;
        if let Some(known) = known {
            stamp = Some(
                convert(self.atoms.TIMESTAMP)?
                    .map_or(known.to_owned(), |time| format!("{owner}-{}", hex::encode(time))),
            );
            if stamp.as_deref() == Some(known) {
                return Ok(Clipboard { text: None, stamp });
            }
        }
        let text =
            String::from_utf8_lossy(&convert(self.atoms.UTF8_STRING)?.unwrap_or_default()).into_owned();
        Ok(Clipboard { text: Some(text), stamp })
    }

    /// `None` if the owner does not answer.
    fn convert_clipboard(&self, target: Atom) -> Result<Option<Vec<u8>>, XError> {
        let (window, property) = (self.x.generate_id()?, self.atoms.CLIPBOARD);
        self.x.create_window(
            0,
            window,
            self.root,
            0,
            0,
            1,
            1,
            0,
            WindowClass::INPUT_ONLY,
            COPY_FROM_PARENT,
            &CreateWindowAux::new(),
        )?;
        self.x.convert_selection(window, self.atoms.CLIPBOARD, target, property, CURRENT_TIME)?;
        let has_answered = self.await_event(TIMEOUT, |event| {
            Ok(matches!(event, Some(Event::SelectionNotify(answer)) if answer.requestor == window))
        })?;
        let words = u32::try_from(MAX_CLIPBOARD / 4).unwrap_or(u32::MAX);
        let content = self.x.get_property(false, window, property, AtomEnum::ANY, 0, words)?;
        self.x.destroy_window(window)?;
        let content = content.reply()?;
        let is_whole = content.bytes_after == 0 && content.type_ != self.atoms.INCR;
        Ok(has_answered.then(|| if is_whole { content.value } else { Vec::new() }))
    }
}
