//! Bridges to other programs. They know nothing of screens.

pub(crate) mod chat;
pub(crate) mod dsh;
