//! The owner's view of a bot's timeline, and the entries that no guest can make.

use super::{Result, Screen};
use crate::hermes::{Config, TimelineSettings};
use crate::state::timeline::{Kind, Moment, Stretch, Timeline, Writer};

impl Screen {
    pub(crate) fn timeline(&self) -> Timeline {
        Timeline(self.state.clone())
    }

    /// A timeline can be read whatever is wrong with the config.
    pub(crate) fn timeline_settings(&self) -> TimelineSettings {
        Config::load_timeline(self.profile.home()).unwrap_or_default()
    }

    pub(crate) fn moments(&self, stretch: Stretch) -> Result<Vec<Moment>> {
        Ok(self.timeline().read(stretch, &self.timeline_settings())?.moments)
    }

    /// For an action of the agent's that does not go through the guest.
    pub(crate) fn note_action(&self, kind: Kind, detail: &str) {
        self.timeline_writer().put(Moment::now(kind).with_detail(detail), &[]);
    }

    /// A screen that runs does this by itself.
    pub(crate) fn prune_timeline(&self) {
        self.timeline_writer().prune();
    }

    fn timeline_writer(&self) -> Writer {
        Writer::new(self.state.clone(), Config::load_timeline(self.profile.home()).ok())
    }
}
