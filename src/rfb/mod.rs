//! The input gate: what a viewer may say to Xvnc. It does no I/O.
//!
//! [`framer`] cuts a viewer's bytes into messages, and [`gate`] decides which of them go on.
//! The protocol is [RFC 6143](https://www.rfc-editor.org/rfc/rfc6143), with the extensions in the
//! [community specification](https://github.com/rfbproto/rfbproto/blob/master/rfbproto.rst).

mod encodings;
mod framer;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod gate;
mod held;
#[cfg(test)]
mod tests;

pub(crate) use framer::{FramingError, MAX_CLIPBOARD};
pub(crate) use gate::Gate;
