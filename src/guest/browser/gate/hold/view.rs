//! Pages for a person on a phone: their size, where their fields are on the screen, and scrolling by the pixel.

use serde::Deserialize;
use serde_json::json;

use super::Hold;
use super::documents::Document;
use crate::protocol::{Area, Field};

/// The frame that Chromium draws around a window is narrower. Anything wider is a side panel.
const MAX_BORDER: f64 = 16.0;

const MAX_FIELDS: usize = 200;

/// What `view.js` says of its document, in CSS pixels from the corner of its own viewport.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View {
    /// From the top document down, the index of each frame among its parent's. Any in a shadow root has -1.
    path: Vec<i32>,
    width: f64,
    height: f64,
    pixel_ratio: f64,
    frames: Vec<(i32, Area)>,
    fields: Vec<Field>,
}

impl Hold {
    pub(crate) fn fit(&mut self, zoom: f64, is_resized: bool) {
        if std::mem::replace(&mut self.zoom, zoom).total_cmp(&zoom).is_ne() {
            for session in self.pages.values().map(|page| page.session.clone()).collect::<Vec<_>>() {
                self.apply_zoom(&session);
            }
        }
        if is_resized {
            self.call_watchers(|document| document.report.has_focus, "reveal()");
        }
    }

    /// Chromium takes this back when the session ends. With no size, the page gets its window's, divided by the scale.
    pub(super) fn apply_zoom(&mut self, session: &str) {
        let metrics =
            json!({"width": 0, "height": 0, "deviceScaleFactor": 0, "mobile": false, "scale": self.zoom});
        self.send(session, "Emulation.setDeviceMetricsOverride", metrics);
    }

    pub(crate) fn scroll(&mut self, window: Area, [x, y]: [f64; 2], [right, down]: [f64; 2]) {
        let Some((top, page, _)) = self.front(window) else { return };
        let Some(session) = self.pages.get(&top.page).map(|page| page.session.clone()) else { return };
        let [x, y, right, down] = [x - page.x, y - page.y, right, down].map(|length| length / self.zoom);
        let wheel = json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": right, "deltaY": down});
        self.send(&session, "Input.dispatchMouseEvent", wheel);
    }

    /// Where the page in front and its fields are on the screen.
    pub(super) fn view(&self, window: Area) -> Option<(Area, Vec<Field>)> {
        let (top, page, unit) = self.front(window)?;
        let place = |inner: Area, outer: Area| Area {
            x: outer.x + inner.x * unit,
            y: outer.y + inner.y * unit,
            width: inner.width * unit,
            height: inner.height * unit,
        };
        let views = || self.documents.of(&top.page).map(|document| &document.report.view);
        let fields_of = |view: &View| {
            let (mut frame, mut shown) = (page, page);
            for (depth, index) in view.path.iter().enumerate() {
                let mut siblings = views()
                    .filter(|parent| parent.path == view.path[..depth])
                    .flat_map(|parent| &parent.frames);
                frame = place(siblings.find(|(other, _)| other == index)?.1, frame);
                shown = frame.within(shown)?;
            }
            let on_screen = |field: &Field| {
                let area = place(field.area, frame);
                // The pane has to know of the focus even where it is out of view.
                Some(Field { area: area.within(shown).or(field.has_focus.then(Area::default))?, ..*field })
            };
            Some(view.fields.iter().filter_map(on_screen).collect::<Vec<_>>())
        };
        Some((page, views().filter_map(fields_of).flatten().take(MAX_FIELDS).collect()))
    }

    /// The top document in the window, where it is on the screen, and how many of the screen's pixels one of its own takes.
    fn front(&self, window: Area) -> Option<(&Document, Area, f64)> {
        let mut all = self.documents.all().map(|(_, document)| document);
        let top = match self.focused() {
            Some(focused) => self.documents.top(&focused.page),
            None => all.find(|document| document.report.is_top && document.report.is_visible),
        }?;
        let view = &top.report.view;
        let unit = view.pixel_ratio * self.zoom;
        let (width, height) = (view.width * unit, view.height * unit);
        let border = Some((window.width - width) / 2.0)
            .filter(|border| (0.0..MAX_BORDER).contains(border))
            .unwrap_or_default();
        Some((
            top,
            Area { x: window.x + border, y: window.y + window.height - border - height, width, height },
            unit,
        ))
    }
}
