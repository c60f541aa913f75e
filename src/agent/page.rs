//! The parameters of the tools `read_page`, `page` and `tabs`. The doc comments on parameters are what the model reads.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::chords::chords;
use super::{complete_url, schema};
use crate::protocol::{DialogAnswer, End, PageRequest, Reference, Step, Text};
use crate::screen::Error;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Reading {
    /// Keep only the lines with these words, each with its row or section. Links then show their addresses, and plain
    /// text gets references too.
    find: Option<String>,
    /// Which part of a long page, from 1.
    part: Option<usize>,
}

impl Reading {
    pub(super) fn into_request(self) -> PageRequest {
        PageRequest::Read {
            find: self.find.filter(|find| !find.trim().is_empty()),
            part: self.part.unwrap_or(1).max(1),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Steps {
    steps: Vec<GivenStep>,
    /// Return a screenshot too.
    #[serde(default)]
    screenshot: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct GivenStep {
    action: Name,
    /// The element, such as "e12".
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// fill: the text. select: the option. press: keys, such as "Enter". upload: names from `files`, one to a line.
    /// goto: a URL. `wait_for`: a text to appear.
    /// `scroll_to`: "top" or "bottom", in place of a ref. dialog: "accept", "dismiss" or a prompt's answer.
    #[serde(alias = "text", alias = "url", alias = "key")]
    value: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Name {
    Click,
    Fill,
    #[serde(alias = "select_option")]
    Select,
    Check,
    Uncheck,
    Hover,
    Press,
    Upload,
    ScrollTo,
    #[serde(alias = "navigate")]
    Goto,
    #[serde(alias = "go_back")]
    Back,
    WaitFor,
    Dialog,
}

impl Steps {
    /// Gives the request, and whether a screenshot is to follow it. No step is taken unless all can be read.
    pub(super) fn read(mut arguments: Map<String, Value>) -> crate::screen::Result<(PageRequest, bool)> {
        if arguments.contains_key("action") && !arguments.contains_key("steps") {
            let screenshot = arguments.remove("screenshot").unwrap_or_default();
            arguments = Map::from_iter([
                ("steps".to_owned(), arguments.into()),
                ("screenshot".to_owned(), screenshot),
            ]);
        }
        let Self { steps, screenshot } = schema::read(arguments)?;
        if steps.is_empty() {
            return Err(Error::Impossible("`steps` is empty".to_owned()));
        }
        let read = |(number, step): (usize, GivenStep)| {
            step.read().map_err(|cause| {
                Error::Impossible(format!("nothing was done, since in step {number} {cause}"))
            })
        };
        Ok((PageRequest::Steps((1..).zip(steps).map(read).collect::<Result<_, _>>()?), screenshot))
    }
}

impl GivenStep {
    fn read(self) -> Result<Step, String> {
        let parse = |text: String| {
            text.parse::<Reference>()
                .map_err(|_| format!("{text:.40} is not a reference; take one such as e12 from `read_page`"))
        };
        let reference = self.reference.filter(|text| !text.trim().is_empty()).map(parse).transpose()?;
        let target = || reference.ok_or("`ref` is missing; take one such as e12 from `read_page`");
        let said = self.value.as_deref().filter(|value| !value.is_empty());
        let (value, word) =
            (|| said.ok_or("`value` is missing"), said.map(|value| value.trim().to_lowercase()));
        Ok(match (self.action, word.as_deref()) {
            (Name::Click, None) => Step::Click(target()?),
            (Name::Hover, None) => Step::Hover(target()?),
            (Name::Check, None | Some("true")) => Step::Check { target: target()?, is_on: true },
            (Name::Uncheck, None | Some("false")) => Step::Check { target: target()?, is_on: false },
            (Name::Click | Name::Hover | Name::Check, Some(_)) => {
                return Err(
                    "the action takes a `ref` and no `value`; there are `fill`, `select` and `uncheck`"
                        .to_owned(),
                );
            }
            (Name::Fill, _) => Step::Fill(
                target()?,
                Text::new(self.value.ok_or("`value` is missing; give \"\" to empty the field")?),
            ),
            (Name::Select, _) => {
                Step::Select { list: target()?, option: self.value.ok_or("`value` is missing")?, is_on: true }
            }
            (Name::Uncheck, Some(_)) => {
                Step::Select { list: target()?, option: value()?.to_owned(), is_on: false }
            }
            (Name::Upload, _) => Step::Upload(
                target()?,
                value()?.lines().filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            ),
            (Name::Press, _) => Step::Press(reference, chords(value()?)?),
            (Name::ScrollTo, None) => Step::ScrollTo(target()?),
            (Name::ScrollTo, Some("top")) => Step::ScrollToEnd(reference, End::Top),
            (Name::ScrollTo, Some("bottom")) => Step::ScrollToEnd(reference, End::Bottom),
            (Name::ScrollTo, Some(_)) => {
                return Err(
                    "`value` can be \"top\" or \"bottom\"; `find` gives any text a reference".to_owned()
                );
            }
            (Name::Goto, _) if value()?.starts_with('/') => Step::Goto(value()?.to_owned()),
            (Name::Goto, _) => Step::Goto(complete_url(value()?).map_err(|error| error.to_string())?),
            (Name::Back, _) => Step::Back,
            (Name::WaitFor, None) => {
                Step::WaitForElement(reference.ok_or("`wait_for` needs a text as its `value`, or a `ref`")?)
            }
            (Name::WaitFor, Some(_)) => Step::WaitForText(value()?.to_owned()),
            (Name::Dialog, Some("accept")) => Step::Dialog(DialogAnswer::Accept),
            (Name::Dialog, Some("dismiss")) => Step::Dialog(DialogAnswer::Dismiss),
            (Name::Dialog, Some(_)) => Step::Dialog(DialogAnswer::Enter(Text::new(value()?.to_owned()))),
            (Name::Dialog, None) => {
                return Err("`value` must be \"accept\", \"dismiss\" or a prompt's answer".to_owned());
            }
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Tabs {
    action: Option<TabAction>,
    /// A tab's id from the list. Without it, `close` closes the tab in front.
    #[serde(alias = "tab", alias = "tab_id")]
    id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum TabAction {
    List,
    #[serde(alias = "switch")]
    Select,
    Close,
}

impl Tabs {
    pub(super) fn into_request(self) -> crate::screen::Result<PageRequest> {
        let refusal = |cause: &str| Err(Error::Impossible(cause.to_owned()));
        Ok(match (self.action, self.id.filter(|id| !id.trim().is_empty())) {
            (Some(TabAction::List), _) | (None, None) => PageRequest::ListTabs,
            (Some(TabAction::Select), Some(id)) => PageRequest::SelectTab(id),
            (Some(TabAction::Close), id) => PageRequest::CloseTab(id),
            (Some(TabAction::Select), None) => return refusal("`select` needs the `id` of a tab"),
            (None, Some(_)) => return refusal("give the `action` for that tab: select or close"),
        })
    }
}
