//! The tool `files`. The doc comments on parameters are what the model reads.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::results::{text, untrusted};
use super::{Content, Context, help};
use crate::guest::CallError;
use crate::protocol::{FileInfo, Format, Listing, Refusal};
use crate::screen::{Error, Result};
use crate::state::timeline::Kind;

const MAX_LISTED: usize = 100;

/// In bytes.
const MAX_TEXT: usize = 32_000;
const MAX_PICTURE: u64 = 740_000;

const POLL: Duration = Duration::from_millis(200);

/// How long a download may take to begin.
const START_TIME: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Files {
    action: Option<Action>,
    /// The file's name. `wait` does without one.
    #[serde(alias = "path", alias = "file")]
    name: Option<String>,
    /// For `wait`, the seconds: 45 if left out.
    timeout_s: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Action {
    List,
    Wait,
    Read,
    Path,
}

impl Files {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Vec<Content>> {
        let screen = &context.agent.screen;
        let lease = screen.lease.read();
        let check = || {
            if lease.agent_may_act() && screen.lease.read() == lease {
                Ok(())
            } else {
                Err(Error::from(Refusal::HumanHolds))
            }
        };
        check()?;
        screen.start_for_files()?;
        screen.note_use();
        screen.note_action(Kind::Files, "");
        let outcome =
            match (self.action.unwrap_or(Action::List), self.name.filter(|name| !name.is_empty()).as_deref())
            {
                (Action::List, _) | (Action::Path, None) => Ok(list(context, &screen.list_files()?, "")),
                (Action::Path, Some(name)) => {
                    let (file, listing) = (screen.read_file(name)?.file, screen.list_files()?);
                    Ok(list(context, &Listing { files: vec![file], ..listing }, ""))
                }
                (Action::Wait, name) => wait(context, name, help::wait_time(self.timeout_s), &check),
                (Action::Read, Some(name)) => read(context, name),
                (Action::Read, None) => {
                    Err(Error::Impossible("`read` needs the `name` of a file".to_owned()))
                }
            };
        // A name that has come meanwhile may tell of a hold.
        check().and(outcome)
    }
}

fn list(context: &Context<'_>, Listing { folder, files }: &Listing, preface: &str) -> Vec<Content> {
    if files.is_empty() {
        return text(format!("{preface}Your folder, {folder}, is empty."));
    }
    let line = |FileInfo { name, size, age, is_downloading }: &FileInfo| {
        let state = if *is_downloading {
            "so far, still downloading".to_owned()
        } else {
            format!("from {age:.0} s ago")
        };
        format!("{} {size} bytes, {state}", Value::from(format!("{folder}/{name}")))
    };
    let options = &context.agent.options;
    let mut notes = match &options.files_url {
        None => format!("{preface}Your other tools can open these paths. The newest comes first."),
        Some(url) => format!(
            "{preface}Your other tools cannot open these paths. To fetch a file, GET {url}/NAME with the bearer token that this \
             server has in your settings; PUT adds one. The newest comes first."
        ),
    };
    if files.len() > MAX_LISTED {
        notes.extend([" Older ones are left out: ", &(files.len() - MAX_LISTED).to_string(), "."]);
    }
    if options.is_hermes && options.files_url.is_none() {
        notes += " To give the user a file, write MEDIA: and its path in your reply.";
    }
    text(format!(
        "{notes}\n{}",
        untrusted(&files.iter().take(MAX_LISTED).map(line).collect::<Vec<_>>().join("\n"))
    ))
}

fn wait(
    context: &Context<'_>,
    name: Option<&str>,
    limit: Duration,
    check: &dyn Fn() -> Result<()>,
) -> Result<Vec<Content>> {
    let (begun, name) = (Instant::now(), name.and_then(|name| name.rsplit('/').next()));
    loop {
        let mut listing = context.agent.screen.list_files()?;
        let is_busy = listing.files.iter().any(|file| file.is_downloading);
        let is_new = |file: &FileInfo| file.age <= (begun.elapsed() + START_TIME).as_secs_f64();
        let is_done = match name {
            Some(name) => listing.files.iter().any(|file| file.name == name && !file.is_downloading),
            None => !is_busy && (listing.files.iter().any(is_new) || begun.elapsed() >= START_TIME),
        };
        if is_done || begun.elapsed() >= limit {
            listing.files.retain(|file| !is_done || name.is_none_or(|name| file.name == name));
            let preface = match (is_done, is_busy) {
                (true, _) if name.is_some() => "It is there. ",
                (_, false) => "No download is under way. ",
                (_, true) => "A download is still under way; wait again. ",
            };
            return Ok(list(context, &listing, preface));
        }
        check()?;
        if (context.is_cancelled)() {
            return Err(CallError::Cancelled.into());
        }
        std::thread::sleep(POLL);
    }
}

fn read(context: &Context<'_>, name: &str) -> Result<Vec<Content>> {
    let mut download = context.agent.screen.read_file(name)?;
    let (size, mut bytes) = (download.file.size, Vec::new());
    while bytes.len() as u64 <= MAX_PICTURE
        && let Some(piece) = download.next_piece()?
    {
        bytes.extend(piece);
    }
    let refusal = |what: &str| {
        Err(Error::Impossible(format!(
            "this file of {size} bytes is {what}; open its path with another tool"
        )))
    };
    if let Some(format) =
        [Format::Png, Format::Jpeg].into_iter().find(|format| bytes.starts_with(format.signature()))
    {
        return if size > MAX_PICTURE {
            refusal("too large a picture")
        } else {
            Ok(vec![Content::Picture(format, bytes)])
        };
    }
    let (words, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(MAX_TEXT)]);
    if words.contains('\0') || words.starts_with("%PDF") {
        return refusal("neither text, nor a PNG or a JPEG");
    }
    let note = if bytes.len() > MAX_TEXT {
        format!("These are the first {MAX_TEXT} of its {size} bytes.\n")
    } else {
        String::new()
    };
    Ok(text(note + &untrusted(&words)))
}
