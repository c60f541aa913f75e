//! The sites that a bot has cookies for, and signing it out. Only its browser can say, so a stopped screen is started.

use super::{Error, Result, Screen};
use crate::guest::CallError;
use crate::place::Progress;
use crate::protocol::{Actor, Reply, Request, Site};

impl Screen {
    pub(crate) fn sites(&self, progress: Progress<'_>) -> Result<Vec<Site>> {
        match self.ask_browser(Request::Sites, progress)? {
            Reply::Sites(sites) => Ok(sites),
            _ => Err(CallError::Nonsense.into()),
        }
    }

    /// Takes a site's name or any of its addresses. With none, it signs out of all.
    pub(crate) fn sign_out(&self, site: Option<&str>, progress: Progress<'_>) -> Result<()> {
        let host = |text: &str| {
            let name = text.trim().rsplit("://").next()?.trim_start_matches(['*', '.']);
            url::Url::parse(&format!("http://{name}")).ok()?.host_str().map(str::to_owned)
        };
        let no_site = || Error::Impossible("expected a site, such as example.com".to_owned());
        let site = site.map(|text| host(text).ok_or_else(no_site)).transpose()?;
        self.ask_browser(Request::SignOut(site), progress).map(drop)
    }

    fn ask_browser(&self, request: Request, progress: Progress<'_>) -> Result<Reply> {
        self.refuse_during_hold()?;
        self.start(progress)?;
        self.call(&Actor::Operator, request)
    }
}
