//! The guest's answers to the keeper's checks. That they come at all shows that the guest itself is alive.

use super::Guest;
use crate::guest::health::{self, Check, Message, Report};
use crate::guest::x11::{Address, Probe};
use crate::os::{file, sys};

impl Guest {
    pub(super) async fn answer_checks(&self, address: &Address) -> anyhow::Result<()> {
        let (socket, probe) = (file::bind(&self.state.checks_socket())?, Probe::start(address.clone())?);
        let arrivals = sys::register(&socket)?;
        loop {
            arrivals.readable().await?.clear_ready();
            // Checks pile up while we are stopped, and only the last still holds.
            let Some(check) = health::receive::<Check>(&socket).pop() else { continue };
            let of_browser = self.browser.as_ref().map(|browser| browser.check(check)).unwrap_or_default();
            Message::Report(Report { silent: probe.poll().or(of_browser.silent), ..of_browser })
                .send(&self.state)
                .ok();
        }
    }
}
