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
mod agent;
mod bridges;
mod screen;

// Places
mod place;

// Inside a screen
mod guest;

// Core
mod finding;
mod hermes;
mod http_client;
mod lease;
mod os;
mod protocol;
mod rfb;
mod state;

pub use cli::run;
