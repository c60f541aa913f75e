//! The lease: who may act on a screen, the agent or one person. It does no I/O.

mod rules;
mod term;
mod viewer;

pub(crate) use rules::{Change, Epoch, Holder, HumanHolds, Lease};
pub(crate) use term::{Side, Term};
pub(crate) use viewer::ViewerId;
