//! The table of tools. The descriptions, and the doc comments on parameters, are what the model reads.

use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::computer::Computer;
use super::{Content, Context, complete_url};
use crate::guest::CallError;
use crate::protocol::{HelpSent, Reply, Request};
use crate::screen::{Error, Result};

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) is_read_only: bool,
    /// Whether a call waits for the same client's earlier calls.
    pub(super) takes_turn: bool,
    schema: fn() -> Schema,
    pub(super) run: fn(&Context<'_>, Value) -> Result<Vec<Content>>,
}

pub(crate) static TOOLS: [Tool; 6] = [
    Tool {
        name: "ask_for_help",
        description: "Ask a person to take over your desktop, for a login, a code, a CAPTCHA or a payment. Never ask \
            for a password in chat: open the page, then call this. It does not wait for them.",
        is_read_only: false,
        takes_turn: false,
        schema: schema::<Reason>,
        run: |context, arguments| {
            show(context.call(Request::AskForHelp { reason: read::<Reason>(arguments)?.reason })?)
        },
    },
    Tool {
        name: "computer",
        description: "Use the mouse and keyboard of your own Linux desktop, and see it. Coordinates are pixels of the \
            screenshot, from its top left corner. Actions return no picture, so take a screenshot to see their effect.",
        is_read_only: false,
        takes_turn: true,
        schema: schema::<Computer>,
        run: |context, arguments| {
            show(context.call(read::<Computer>(arguments)?.into_request().map_err(Error::Impossible)?)?)
        },
    },
    Tool {
        name: "focus_window",
        description: "Bring a window to the front and give it the keyboard.",
        is_read_only: false,
        takes_turn: true,
        schema: schema::<WindowId>,
        run: |context, arguments| show(context.call(Request::FocusWindow(read::<WindowId>(arguments)?.id))?),
    },
    Tool {
        name: "list_windows",
        description: "List the windows on your desktop, with their titles, places and ids.",
        is_read_only: true,
        takes_turn: true,
        schema: schema::<Nothing>,
        run: |context, _| show(context.call(Request::ListWindows)?),
    },
    Tool {
        name: "open_url",
        description: "Open a URL in the browser on your desktop, which keeps its logins. If your other browser tools \
            cannot connect (connection refused), the desktop is stopped: call this to start it, then try them again. \
            If they report HTTP 423, a person has control.",
        is_read_only: false,
        takes_turn: true,
        schema: schema::<Address>,
        run: |context, arguments| {
            let url = Some(read::<Address>(arguments)?.url).filter(|url| !url.trim().is_empty());
            context.call(Request::OpenUrl(url.as_deref().map(complete_url).transpose()?))?;
            Ok(text("The browser is in front. The page may still be loading."))
        },
    },
    Tool {
        name: "screen_status",
        description: "Tell whether your desktop is running and whether you or a person has control. It works at any time.",
        is_read_only: true,
        takes_turn: false,
        schema: schema::<Nothing>,
        run: |context, _| Ok(screen_status(context)),
    },
];

impl Tool {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    /// The JSON Schema of its arguments.
    pub(crate) fn input_schema(&self) -> Map<String, Value> {
        let mut schema = std::mem::take((self.schema)().ensure_object());
        schema.remove("title");
        schema.entry("properties").or_insert(json!({}));
        schema
    }
}

#[derive(JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct WindowId {
    /// The window's `id` from `list_windows`.
    id: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Address {
    /// The page to open in a new tab. Leave it out to only bring the browser up.
    #[serde(default)]
    url: String,
}

#[derive(Deserialize, JsonSchema)]
struct Reason {
    /// What the person should do, in a sentence, such as "Sign in to GitHub; the page is open".
    reason: String,
}

fn schema<T: JsonSchema>() -> Schema {
    schemars::schema_for!(T)
}

fn read<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| Error::Impossible(format!("invalid arguments: {error}")))
}

fn text(text: impl Into<String>) -> Vec<Content> {
    vec![Content::Text(text.into())]
}

fn json(value: &impl Serialize) -> Vec<Content> {
    text(serde_json::to_string(value).expect("these types have string keys"))
}

/// A reply as the model gets it.
fn show(reply: Reply) -> Result<Vec<Content>> {
    Ok(match reply {
        Reply::Done => text("Done."),
        Reply::Position([x, y]) => text(format!("X={x},Y={y}")),
        Reply::Windows(windows) => json(&windows),
        Reply::Picture(picture) => {
            let size = Content::Text(format!("{} pixels", picture.size));
            vec![Content::Picture(picture), size]
        }
        Reply::HelpSent(HelpSent { notified, link }) => {
            let notified = match notified {
                Some(true) => " They have been notified.",
                Some(false) => " The notification could not be sent.",
                None => "",
            };
            let link =
                link.map(|link| format!("\nGive the user this link, and never open it yourself: {link}"));
            text(format!(
                "Your screen now shows that you need a person.{notified} Tell the user what you need, and end your turn. \
                 Once they have handed back, carry on from a new screenshot.{}",
                link.unwrap_or_default()
            ))
        }
        _ => return Err(CallError::Nonsense.into()),
    })
}

fn screen_status(context: &Context<'_>) -> Vec<Content> {
    let screen = &context.agent.screen;
    screen.attach();
    screen.note_use();
    let status = screen.status();
    json(&json!({
        "state": status.state,
        "control": if status.lease.agent_may_act() { "you" } else { "human" },
        "geometry": status.geometry,
        "browser": status.browser,
        "asked_for_help": status.needs_you.map(|help| help.reason),
        "cannot_start": status.blocker,
    }))
}
