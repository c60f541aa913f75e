//! The step `upload`: a click that opens a file chooser, which we answer in place of a person.

use serde_json::json;

use super::driver::Driver;
use super::element::{Element, USABLE_TIMEOUT};
use super::error::{PageError, Result};
use crate::protocol::Chord;

impl Driver<'_> {
    pub(super) fn upload(&mut self, element: &Element, names: &[String]) -> Result<()> {
        let paths: std::result::Result<Vec<_>, _> =
            names.iter().map(|name| self.client.gate.downloads.locate(name)).collect();
        let paths = paths
            .map_err(|error| PageError::failed(format!("{error}; the tool `files` lists what it has")))?;
        let intercept = |driver: &mut Self, enabled: bool| {
            driver.call(
                &element.handle.session,
                "Page.setInterceptFileChooserDialog",
                json!({"enabled": enabled}),
            )
        };
        intercept(self, true)?;
        self.click(element, &Chord::default())?;
        self.wait_until(USABLE_TIMEOUT, |driver| driver.tab.file_chooser.is_some())?;
        intercept(self, false)?;
        let refusal = |cause: &str| Err(PageError::failed(format!("{} {cause}", element.reference)));
        match self.tab.file_chooser.take() {
            None => refusal("was clicked, and has opened no file chooser"),
            Some((_, event)) if event["backendNodeId"].is_null() => {
                refusal("has a chooser that only `computer` can answer; use `click`")
            }
            Some((_, event)) if paths.len() > 1 && event["mode"] != "selectMultiple" => {
                refusal("takes one file")
            }
            Some((session, event)) => {
                let files: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                self.call(
                    &session,
                    "DOM.setFileInputFiles",
                    json!({"files": files, "backendNodeId": event["backendNodeId"]}),
                )
                .map(drop)
            }
        }
    }
}
