//! Asks Xvnc for a picture only when the viewer's link has room for it, so that the one which is sent is the newest.
//!
//! It paces viewers that take Tight with JPEG, as noVNC does. Any other's bytes pass untouched in both directions.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::bandwidth::Bandwidth;
use super::blur::Blur;
use super::encodings;
use super::framer::FramingError;
use super::updates::{self, Area, Kind, Scanner, ServerMessage, TIGHT, Unreadable, Update};

/// All that Xvnc sends in version 3.8 before the desktop's name.
const GREETING_LEN: usize = 12 /* version */ + 2 /* security */ + 4 /* result */ + 24 /* ServerInit */;

const FENCE: i32 = -312;

/// Level 4. Above it, Xvnc takes much longer over a photo, and reads no input meanwhile.
const COMPRESSION_FOR_SLOW_LINK: i32 = -252;

/// The viewer sends it back, without the request's bit, once it has read all before it.
const OUR_FENCE: [u8; 10] = [248, 0, 0, 0, 0x80, 0, 0, 1, 1, b'b'];

/// How long the screen must have been still before it is sharpened.
const STILL: Duration = Duration::from_millis(200);

/// It has no `Debug`, because its output holds keystrokes.
#[derive(Default)]
pub(crate) struct Pacer {
    stage: Stage,
    scanner: Scanner,
    output: Vec<Vec<u8>>,
}

enum Stage {
    /// With the start of what Xvnc has sent, its whole length, and when the last of it was.
    Greeting(Vec<u8>, usize, Option<Instant>),
    Passing,
    Pacing(Box<Pace>),
}

impl Default for Stage {
    fn default() -> Self {
        Self::Greeting(Vec::new(), 0, None)
    }
}

struct Pace {
    /// As the viewer has last named them.
    encodings: Vec<i32>,
    screen: Area,
    /// What the viewer wants to see. It is unset until it has first asked.
    view: Option<Area>,
    is_continuous: bool,
    /// The viewer has asked for an update, and has yet to get one.
    is_waiting: bool,
    /// When we have asked Xvnc for an update that has yet to come.
    asked_at: Option<Instant>,
    is_sharpening: bool,
    bandwidth: Bandwidth,
    blur: Blur,
    still_at: Instant,
}

impl Pacer {
    /// Takes a whole message that has passed the gate.
    pub(crate) fn handle_viewer(&mut self, message: Vec<u8>, now: Instant) -> Result<(), FramingError> {
        let is_other_format = message[0] == 0 && !is_true_colour(&message);
        match &mut self.stage {
            Stage::Greeting(greeting, length, time) if message[0] == 2 => {
                let pace = Pace::new(greeting, *length, now - time.unwrap_or(now), &message, now);
                self.stage = pace.map_or(Stage::Passing, |pace| Stage::Pacing(pace.into()));
                return self.handle_viewer(message, now);
            }
            Stage::Greeting(..) if is_other_format || matches!(message[0], 3 | 150) => {
                self.stage = Stage::Passing;
            }
            Stage::Pacing(pace) if is_other_format => {
                if pace.view.is_some() {
                    return Err(FramingError::PixelFormat);
                }
                self.output.push(encodings::message(&pace.encodings));
                self.stage = Stage::Passing;
            }
            Stage::Pacing(pace) => {
                pace.handle_viewer(message, &mut self.output, now);
                return Ok(());
            }
            Stage::Greeting(..) | Stage::Passing => {}
        }
        self.output.push(message);
        Ok(())
    }

    /// Takes the next bytes from Xvnc, cut anywhere. Each update among the results has to go through [`Self::dispatch`].
    pub(crate) fn handle_xvnc(
        &mut self,
        bytes: Bytes,
        now: Instant,
    ) -> Result<Vec<ServerMessage>, Unreadable> {
        if let Stage::Greeting(greeting, length, time) = &mut self.stage {
            greeting.extend(bytes.iter().take(GREETING_LEN - greeting.len()));
            (*length, *time) = (*length + bytes.len(), Some(now));
        }
        if !self.is_pacing() {
            let pieces = [self.scanner.unread.split().freeze(), bytes];
            return Ok(pieces
                .into_iter()
                .filter(|piece| !piece.is_empty())
                .map(ServerMessage::Other)
                .collect());
        }
        self.scanner.unread.extend_from_slice(&bytes);
        let mut messages = Vec::new();
        while let Some(message) = self.scanner.next()? {
            match message {
                // Xvnc gauges the link by these, and would hold back updates by sizes that are not the ones that we send.
                ServerMessage::Other(fence) if matches!(fence[..], [248, _, _, _, 0x80, _, _, _, 1, 1]) => {
                    self.output.push(vec![248, 0, 0, 0, 0, 0, 0, fence[7] & 0b11, 1, 1]);
                }
                other => messages.push(other),
            }
        }
        Ok(messages)
    }

    pub(crate) fn is_pacing(&self) -> bool {
        matches!(self.stage, Stage::Pacing(_))
    }

    /// The bytes that the next update should stay within. There is no limit for a viewer that has turned JPEG off.
    pub(crate) fn budget(&self) -> usize {
        match &self.stage {
            Stage::Pacing(pace) if pace.encodings.iter().copied().any(is_of_jpeg) => pace.bandwidth.budget(),
            _ => usize::MAX,
        }
    }

    /// Gives the bytes that take an update to the viewer.
    pub(crate) fn dispatch(&mut self, update: &Update, now: Instant) -> Vec<u8> {
        let mut bytes = update.to_bytes();
        if let Stage::Pacing(pace) = &mut self.stage {
            bytes.extend(OUR_FENCE.iter().filter(|_| pace.has_fences()));
            pace.handle_sent(update, bytes.len(), now);
        }
        bytes
    }

    /// When [`Self::poll_output`] will have a request, unless a message comes first.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let Stage::Pacing(pace) = &self.stage else { return None };
        [pace.request_at(), pace.sharpen_at()].into_iter().flatten().min()
    }

    /// Whole messages for Xvnc, in order.
    pub(crate) fn poll_output(&mut self, now: Instant) -> Vec<Vec<u8>> {
        if let Stage::Pacing(pace) = &mut self.stage {
            let request = |only_changes: u8, area: Area| [vec![3, only_changes], area.to_bytes()].concat();
            if pace.sharpen_at().is_some_and(|time| time <= now) {
                pace.is_sharpening = true;
                let tiles = pace.blur.take(pace.bandwidth.budget(), pace.screen);
                self.output.extend(tiles.map(|tiles| request(0, tiles)));
            }
            if pace.request_at().is_some_and(|time| time <= now) {
                pace.asked_at = Some(now);
                self.output.extend(pace.view.map(|view| request(1, view)));
            }
        }
        std::mem::take(&mut self.output)
    }
}

/// Says whether a `SetPixelFormat` has 32 bits for a pixel, and 8 of them for each colour.
fn is_true_colour(message: &[u8]) -> bool {
    matches!(message, [_, _, _, _, 32, 24, _, 1..=255, 0, 255, 0, 255, 0, 255, ..])
}

/// The levels of JPEG's quality and subsampling. Any of them makes Xvnc use JPEG.
fn is_of_jpeg(encoding: i32) -> bool {
    matches!(encoding, -32..=-23 | -512..=-412 | -768..=-763)
}

impl Pace {
    /// `None` unless the viewer takes JPEG, and we know where Xvnc's next message begins.
    fn new(greeting: &[u8], length: usize, round_trip: Duration, offer: &[u8], now: Instant) -> Option<Self> {
        let (init, name_length) = greeting.get(GREETING_LEN - 24..GREETING_LEN)?.split_last_chunk()?;
        let encodings = encodings::of(offer);
        let is_fit = greeting[12..18] == [1, 1, 0, 0, 0, 0]
            && length == GREETING_LEN + u32::from_be_bytes(*name_length) as usize
            && encodings.contains(&TIGHT)
            && encodings.iter().copied().any(is_of_jpeg);
        is_fit.then(|| Self {
            encodings,
            screen: Area::read(&[&[0; 4], &init[..4]].concat()),
            view: None,
            is_continuous: false,
            is_waiting: false,
            asked_at: None,
            is_sharpening: false,
            bandwidth: Bandwidth::new(round_trip, now),
            blur: Blur::default(),
            still_at: now,
        })
    }

    fn has_fences(&self) -> bool {
        self.encodings.contains(&FENCE)
    }

    fn handle_viewer(&mut self, message: Vec<u8>, output: &mut Vec<Vec<u8>>, now: Instant) {
        let was_slow = self.bandwidth.is_slow();
        match message[..] {
            [2, ..] => {
                self.encodings = encodings::of(&message);
                output.push(self.encodings_for_xvnc());
            }
            [3, only_changes, ..] => {
                // A viewer with no fences shows that it has read an update by asking for the next.
                self.is_waiting = true;
                if !self.has_fences() {
                    self.bandwidth.handle_confirmation(now);
                }
                self.set_view(Area::read(&message[2..]));
                if only_changes == 0 {
                    self.asked_at = Some(now);
                    output.push(message);
                }
            }
            [150, 1..=255, ..] => {
                self.is_continuous = self.has_fences();
                self.set_view(Area::read(&message[2..]));
            }
            [150, 0, ..] => {
                self.is_continuous = false;
                output.push(message);
            }
            [248, _, _, _, 0, _, _, _, ref body @ ..] if *body == OUR_FENCE[8..] => {
                self.bandwidth.handle_confirmation(now);
            }
            _ => output.push(message),
        }
        if self.bandwidth.is_slow() != was_slow {
            output.push(self.encodings_for_xvnc());
        }
    }

    fn set_view(&mut self, view: Area) {
        if self.view.replace(view) != Some(view) {
            self.asked_at = None;
        }
    }

    fn encodings_for_xvnc(&self) -> Vec<u8> {
        let mut list = self.encodings.clone();
        list.retain(|encoding| updates::is_followed(*encoding));
        if self.bandwidth.is_slow() {
            list.retain(|encoding| !is_of_jpeg(*encoding) && !matches!(encoding, -256..=-247));
            list.push(COMPRESSION_FOR_SLOW_LINK);
        }
        encodings::message(&list)
    }

    fn handle_sent(&mut self, Update(rectangles): &Update, size: usize, now: Instant) {
        self.is_waiting = false;
        self.bandwidth.handle_sent(size, self.asked_at.take().unwrap_or(now), now);
        for rectangle in rectangles {
            let area = rectangle.area;
            match rectangle.kind {
                Kind::Size if (area.width, area.height) != (self.screen.width, self.screen.height) => {
                    self.screen = Area { x: 0, y: 0, ..area };
                    (self.view, self.blur, self.is_sharpening) = (Some(self.screen), Blur::default(), false);
                }
                Kind::Size | Kind::Notice => {}
                Kind::Copy if self.blur.is_empty() => {}
                Kind::Pixels | Kind::ManyColours(_) | Kind::Palette(_) => self.is_sharpening = false,
                Kind::Blurred | Kind::Copy => {
                    self.blur.add(area, self.screen);
                    (self.still_at, self.is_sharpening) = (self.bandwidth.drained_at() + STILL, false);
                }
            }
        }
    }

    fn free_at(&self) -> Option<Instant> {
        self.bandwidth.free_at().filter(|_| self.is_continuous || self.is_waiting)
    }

    fn request_at(&self) -> Option<Instant> {
        self.free_at().filter(|_| self.asked_at.is_none())
    }

    /// Only while Xvnc has had a request to answer for some time is the screen known to be still.
    fn sharpen_at(&self) -> Option<Instant> {
        let is_due = self.asked_at.is_some() && !self.is_sharpening && !self.blur.is_empty();
        self.free_at().filter(|_| is_due).map(|time| time.max(self.still_at))
    }
}

#[cfg(test)]
mod tests;
