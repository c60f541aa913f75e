//! Thumbnails.

use super::{Error, Result, Screen};
use crate::hermes::Geometry;

const THUMBNAIL_BOUNDS: Geometry = Geometry { width: 960, height: 600 };
const THUMBNAIL_QUALITY: u8 = 72;

pub(crate) enum Thumbnail {
    Jpeg(Vec<u8>),
    /// A person has control, and may be typing a secret.
    Suppressed,
    NotRunning,
}

impl Screen {
    pub(crate) fn thumbnail(&self) -> Result<Thumbnail> {
        match self.fenced(|_| Ok(self.display()?.capture()?)) {
            Ok(picture) => Ok(Thumbnail::Jpeg(picture.shrunk_to(THUMBNAIL_BOUNDS).jpeg(THUMBNAIL_QUALITY))),
            Err(Error::HumanHolds | Error::LeaseDamaged) => Ok(Thumbnail::Suppressed),
            Err(Error::NotRunning) => Ok(Thumbnail::NotRunning),
            Err(error) => Err(error),
        }
    }
}
