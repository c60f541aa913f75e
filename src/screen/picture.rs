//! Thumbnails.

use super::{Error, Result, Screen};
use crate::desktop::Presence;

pub(crate) enum Thumbnail {
    Jpeg(Vec<u8>),
    /// A person has control, and may be typing a secret.
    Suppressed,
    NotRunning,
}

impl Screen {
    pub(crate) fn thumbnail(&self) -> Result<Thumbnail> {
        self.reattach();
        let capture = |_: &_| match self.remote() {
            Some(_) if Presence::of(&self.state).published.is_none() => Err(Error::NotRunning),
            Some(remote) => Ok(remote.thumbnail()?),
            None => Ok(self.display()?.capture()?.thumbnail()),
        };
        match self.fenced(capture) {
            Ok(jpeg) => Ok(Thumbnail::Jpeg(jpeg)),
            Err(Error::HumanHolds | Error::LeaseDamaged) => Ok(Thumbnail::Suppressed),
            Err(Error::NotRunning) => Ok(Thumbnail::NotRunning),
            Err(error) => Err(error),
        }
    }
}
