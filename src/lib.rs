//! botscreen gives each AI bot on a headless Linux machine its own desktop, which a person can
//! watch, take over and hand back.
//!
//! Its interfaces are the command line and the server's routes, so the library exports only
//! [`run`]. `docs/architecture.md` describes the modules, which import only from those below them.

// Doors
mod cli;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod mcp;
mod server;

// Use cases
mod chat;
mod dsh;
mod screen;

// Sandboxes
mod place;
mod tether;

// Inside a screen
mod browser;
mod desktop;

// Core
mod finding;
mod hermes;
mod history;
mod lease;
mod link;
mod os;
mod rfb;
mod tally;

pub use cli::run;
