//! Lets through what one viewer may say: anything about its own view, and input only while it
//! holds the lease.

use super::encodings;
use super::framer::{Framer, FramingError, Kind};
use super::held::Held;

/// The gate of one connection. It has no `Debug`, because its buffers hold keystrokes.
#[derive(Default)]
pub(crate) struct Gate {
    framer: Framer,
    held: Held,
    output: Vec<Vec<u8>>,
    dropped: u64,
}

impl Gate {
    /// Takes the next bytes from the viewer, cut anywhere.
    ///
    /// After an error the connection must end; what came before it is still in the output.
    pub(crate) fn handle_bytes(&mut self, mut bytes: &[u8], holds_lease: bool) -> Result<(), FramingError> {
        while let Some((kind, message)) = self.framer.next(&mut bytes)? {
            match kind {
                Kind::Viewing => self.output.push(message),
                // Always shared: an exclusive viewer would have Xvnc drop all the others.
                Kind::ClientInit => self.output.push(vec![1]),
                Kind::SetEncodings => self.output.push(encodings::keep_known(&message)),
                Kind::Key | Kind::QemuKey | Kind::Pointer | Kind::OtherInput => {
                    if holds_lease {
                        self.held.pass(kind, message, &mut self.output);
                    } else {
                        self.dropped += 1;
                        self.let_go();
                    }
                }
            }
        }
        Ok(())
    }

    /// Releases every key and button that the viewer has down.
    pub(crate) fn let_go(&mut self) {
        self.output.extend(self.held.release());
    }

    /// How many input messages have been refused since the last call.
    pub(crate) fn poll_dropped(&mut self) -> u64 {
        std::mem::take(&mut self.dropped)
    }

    /// Whole messages for Xvnc, in order. Never split one between two writes: TigerVNC loses its place in
    /// the stream if only part of a `SetDesktopSize` header has arrived when it reads.
    pub(crate) fn poll_output(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.output)
    }
}
