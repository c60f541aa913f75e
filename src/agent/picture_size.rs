//! The size that an agent's pictures have to fit.

use crate::hermes::Geometry;

/// With none, pictures have the screen's own size.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PictureSize(pub(crate) Option<Geometry>);

impl std::str::FromStr for PictureSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = Geometry::parse(text);
        if size.is_some() || text.eq_ignore_ascii_case("full") {
            return Ok(Self(size));
        }
        Err(format!("give `full`, or {}", Geometry::ACCEPTED))
    }
}

impl std::fmt::Display for PictureSize {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.map_or("full".to_owned(), |size| size.to_string()))
    }
}

impl Default for PictureSize {
    /// Models' APIs shrink a larger picture, and the model's coordinates are then off.
    fn default() -> Self {
        Self(Some(Geometry { width: 1280, height: 800 }))
    }
}
