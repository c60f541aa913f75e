//! The DevTools gate: Chromium's debugging port, but for our own OS user alone and behind the lease.
//!
//! It is a child of the keeper, which hands it the listening socket as stdin. [`http`] answers
//! clients, [`hub`] owns the browser, [`exchange`] carries messages while the lease allows it, and
//! [`switchboard`] sorts those of several clients on the one pipe.

mod admission;
mod error;
mod exchange;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod http;
mod hub;
mod pages;
mod switchboard;

use std::os::fd::AsFd as _;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

pub(crate) use self::admission::{STRANGER, is_our_user};
use self::hub::{Hub, Job};
use crate::hermes::StateDir;

/// Serves until SIGTERM, or until there has been no browser and no client for a moment. With `show`,
/// it starts by doing what the dock's icon asks for.
pub(crate) fn run(show: bool, webgl: bool) -> std::io::Result<()> {
    let listener = std::net::TcpListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    crate::os::runtime()?.block_on(async {
        let (mut terminate, mut dock_icon) =
            (signal(SignalKind::terminate())?, signal(SignalKind::user_defined2())?);
        let mut hub = Hub::new(StateDir::here(), listener.local_addr()?.port(), webgl);
        let (jobs, mut queue) = mpsc::channel(16);
        let icon = async {
            let mut pressed = show;
            while pressed || dock_icon.recv().await.is_some() {
                pressed = false;
                jobs.send(Job::DockIcon).await.ok();
            }
        };
        tokio::select! {
            served = http::serve(tokio::net::TcpListener::from_std(listener)?, jobs.clone()) => served?,
            worked = hub.work(&mut queue) => worked?,
            () = icon => {}
            _ = terminate.recv() => {}
        }
        hub.close_browser().await;
        Ok(())
    })
}
