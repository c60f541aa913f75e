//! What a viewer may say to Xvnc, and at what pace it gets pictures. It does no I/O.
//!
//! [`framer`] cuts a viewer's bytes into messages, and [`gate`] decides which of them go on. [`pacer`] then fits Xvnc's
//! [`updates`] to the link's [`bandwidth`], with the help of the [`recoder`].
//! The protocol is [RFC 6143](https://www.rfc-editor.org/rfc/rfc6143), with the extensions in the
//! [community specification](https://github.com/rfbproto/rfbproto/blob/master/rfbproto.rst).

mod bandwidth;
mod blur;
mod encodings;
mod framer;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod gate;
mod held;
mod pacer;
mod palette;
mod recoder;
#[cfg(test)]
mod tests;
mod updates;

pub(crate) use framer::{FramingError, MAX_CLIPBOARD};
pub(crate) use gate::Gate;
pub(crate) use pacer::Pacer;
pub(crate) use recoder::Recoder;
pub(crate) use updates::{ServerMessage, Unreadable};
