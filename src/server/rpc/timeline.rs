//! The owner's methods for a bot's timeline.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::{DONE, Done, NoParams};
use super::wire::Fault;
use crate::hermes::Keeps;
use crate::screen::{self, Screen};
use crate::server::screen_events::ScreenEvents;
use crate::state::timeline::{Moment, Reading, Stretch};

const USUAL_MOMENTS: usize = 200;
const MAX_MOMENTS: usize = 1000;
const MAX_REQUESTS: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadParams {
    after: Option<f64>,
    before: Option<f64>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct Page {
    moments: Vec<Moment>,
    /// The latest requests for help, whatever stretch was asked for.
    requests: Vec<Moment>,
    is_recording: bool,
}

pub(super) async fn read(_: &Caller, events: &ScreenEvents, params: ReadParams) -> Result<Page, Fault> {
    let limit = params.limit.unwrap_or(USUAL_MOMENTS);
    if limit > MAX_MOMENTS {
        return Err(Fault::bad_params(format_args!("limit: it can be at most {MAX_MOMENTS}")));
    }
    let stretch =
        Stretch { after: params.after.unwrap_or(0.0), before: params.before.unwrap_or(f64::INFINITY), limit };
    let read = move |screen: &Screen| {
        let settings = screen.timeline_settings();
        let Reading { moments, mut requests } = screen.timeline().read(stretch, &settings)?;
        requests.drain(..requests.len().saturating_sub(MAX_REQUESTS));
        screen::Result::Ok(Page { moments, requests, is_recording: settings.keeps > Keeps::Nothing })
    };
    Ok(events.run(read).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PictureParams {
    name: String,
}

#[derive(Serialize)]
pub(super) struct Picture {
    /// Unset if it has made way for newer ones.
    data_url: Option<String>,
}

pub(super) async fn picture(
    _: &Caller,
    events: &ScreenEvents,
    params: PictureParams,
) -> Result<Picture, Fault> {
    let jpeg = events.run(move |screen| screen.timeline().picture(&params.name)).await;
    Ok(Picture { data_url: jpeg.map(|jpeg| format!("data:image/jpeg;base64,{}", STANDARD.encode(jpeg))) })
}

pub(super) async fn clear(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Done, Fault> {
    events.run(|screen| screen.timeline().clear()).await.map(|()| DONE).map_err(Fault::display)
}
