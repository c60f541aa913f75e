//! Uploads and downloads by paths of a DevTools client's own, which a confined browser does not see.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::router::{ClientId, ReplyTo};
use crate::guest::confine::Policy;
use crate::os::{self, Step as _, file};

pub(super) struct Files {
    policy: Policy,
    downloads: PathBuf,
    /// Where each client expects its downloads.
    folders: HashMap<ClientId, PathBuf>,
    /// Why each client's last upload was refused, until it next runs a script.
    refused: HashMap<ClientId, String>,
}

impl Files {
    pub(super) fn new(policy: Policy, downloads: PathBuf) -> Self {
        Self { policy, downloads, folders: HashMap::new(), refused: HashMap::new() }
    }

    /// Gives the command as the browser is to get it, or else our own answer to it.
    pub(super) fn check(
        &mut self,
        client: &ClientId,
        text: String,
        reply_to: ReplyTo,
    ) -> Result<String, String> {
        // Playwright keeps a refusal to itself and tries again until its time is up. It does report a script's exception.
        if text.contains("\"Runtime.callFunctionOn\"")
            && let Some(reason) = self.refused.remove(client).filter(|_| text.contains("utilityScript"))
        {
            return Err(reply_to
                .reply(&json!({"result": {"type": "undefined"}, "exceptionDetails": {"text": reason}})));
        }
        self.check_paths(client, text).map_err(|reason| {
            self.refused.insert(client.clone(), reason.clone());
            reply_to.refusal(-32000, &reason)
        })
    }

    /// The error is the reason for a refusal.
    fn check_paths(&mut self, client: &ClientId, text: String) -> Result<String, String> {
        if !(text.contains(".setFileInputFiles\"") || text.contains(".setDownloadBehavior\"")) {
            return Ok(text);
        }
        let Ok(mut command) = serde_json::from_str::<Value>(&text) else { return Ok(text) };
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let refusal = |path: &Path| {
            let (path, downloads) = (path.display(), self.downloads.display());
            Err(format!(
                "the bot's browser cannot reach {path}; use {downloads}, or list the folder in bot_desktop.share"
            ))
        };
        let params = &command["params"];
        match command["method"].as_str().unwrap_or_default() {
            "DOM.setFileInputFiles" => {
                let mut files =
                    params["files"].as_array().into_iter().flatten().filter_map(Value::as_str).map(Path::new);
                files.find(|file| !self.policy.may_read(&real(file))).map_or(Ok(text), refusal)
            }
            "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => {
                self.folders.remove(client);
                let folder = params["downloadPath"].as_str().map(|folder| real(folder.as_ref()));
                let Some(folder) = folder.filter(|folder| !self.policy.may_write(folder)) else {
                    return Ok(text);
                };
                // Only then does the browser name the file, so that a page cannot choose what is written there.
                if params["behavior"] != "allowAndName" || (folder.exists() && !self.is_temporary(&folder)) {
                    return refusal(&folder);
                }
                // A client on another machine names a folder that is not here.
                self.folders.extend(folder.exists().then(|| (client.clone(), folder)));
                command["params"]["downloadPath"] = self.downloads.to_string_lossy().into();
                Ok(command.to_string())
            }
            _ => Ok(text),
        }
    }

    fn is_temporary(&self, folder: &Path) -> bool {
        let is_playwrights = folder
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("playwright-artifacts-"));
        is_playwrights
            || (["/tmp", "/var/tmp"].iter().any(|temporary| folder.starts_with(temporary))
                && !self.policy.hides(folder))
    }

    /// Call it before a client gets a message. If that says that a download is complete, the file is moved first.
    pub(super) async fn move_download(&self, client: &ClientId, text: &str) {
        let Some(folder) =
            self.folders.get(client).filter(|_| text.starts_with("{\"method\":\"Browser.downloadProgress\""))
        else {
            return;
        };
        let event: Value = serde_json::from_str(text).unwrap_or_default();
        let is_name =
            |guid: &&str| guid.chars().all(|character| character.is_ascii_hexdigit() || character == '-');
        let Some(guid) = event["params"]["guid"]
            .as_str()
            .filter(is_name)
            .filter(|_| event["params"]["state"] == "completed")
        else {
            return;
        };
        let (from, to) = (self.downloads.join(guid), folder.join(guid));
        let moved = os::blocking(move || {
            let mut source = file::open_plain(&from)?;
            file::private()
                .create_new(true)
                .open(&to)
                .and_then(|mut target| std::io::copy(&mut source, &mut target))
                .step("write", &to)?;
            file::remove(&from);
            os::Result::Ok(())
        });
        if let Err(error) = moved.await {
            tracing::debug!("{error}");
        }
    }

    pub(super) fn forget(&mut self, client: &ClientId) {
        self.refused.remove(client);
        self.folders.remove(client);
    }
}
