//! Uploads and downloads by paths of a DevTools client's own, which a confined browser does not see, and which the
//! client may delete when it leaves.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::message::{Message, ReplyTo};
use super::router::ClientId;
use crate::guest::confine::Policy;
use crate::os::{self, Step as _, file};

const WITH_PATHS: [&str; 4] = [
    "DOM.setFileInputFiles",
    "Input.dispatchDragEvent",
    "Browser.setDownloadBehavior",
    "Page.setDownloadBehavior",
];

pub(super) struct Files {
    /// Unset if the browser is not confined.
    policy: Option<Policy>,
    downloads: PathBuf,
    /// Where each client expects its downloads.
    folders: HashMap<ClientId, PathBuf>,
    /// Why each client's last upload was refused, until it next runs a script.
    refused: HashMap<ClientId, String>,
    /// These clients can name no path but those of the bot's own files.
    remote: HashSet<ClientId>,
}

impl Files {
    pub(super) fn new(policy: Option<Policy>, downloads: PathBuf) -> Self {
        Self { policy, downloads, folders: HashMap::new(), refused: HashMap::new(), remote: HashSet::new() }
    }

    pub(super) fn add_remote(&mut self, client: &ClientId) {
        self.remote.insert(client.clone());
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
        let head = serde_json::from_str::<Message<'_>>(&text).ok().and_then(|command| command.method);
        if !head.is_some_and(|method| WITH_PATHS.contains(&method.as_str())) {
            return Ok(text);
        }
        let mut command = serde_json::from_str::<Value>(&text).map_err(|error| error.to_string())?;
        if self.remote.contains(client) {
            return self.confine_paths(command);
        }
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
                files
                    .find(|file| self.policy.as_ref().is_some_and(|policy| !policy.may_read(&real(file))))
                    .map_or(Ok(text), refusal)
            }
            "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => {
                self.folders.remove(client);
                let folder = params["downloadPath"].as_str().map(|folder| real(folder.as_ref()));
                let is_diverted = |folder: &PathBuf| match &self.policy {
                    Some(policy) => !policy.may_write(folder),
                    None => params["behavior"] == "allowAndName" && is_playwrights(folder),
                };
                let Some(folder) = folder.filter(is_diverted) else {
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

    /// For a remote client, downloads go to the bot's folder, and a file to upload is one of that folder, by its name or path.
    fn confine_paths(&self, mut command: Value) -> Result<String, String> {
        if let Some(folder) = command.pointer_mut("/params/downloadPath") {
            *folder = self.downloads.to_string_lossy().into();
        }
        for place in ["/params/files", "/params/data/files"] {
            for file in command.pointer_mut(place).and_then(Value::as_array_mut).into_iter().flatten() {
                let path = self.downloads.join(file.as_str().unwrap_or_default());
                if path.parent() != Some(&self.downloads)
                    || !path.symlink_metadata().is_ok_and(|about| about.is_file())
                {
                    return Err(format!(
                        "{file} is not among the bot's files; put it there first, or send its content"
                    ));
                }
                *file = path.to_string_lossy().into();
            }
        }
        Ok(command.to_string())
    }

    fn is_temporary(&self, folder: &Path) -> bool {
        let is_hidden = self.policy.as_ref().is_some_and(|policy| policy.hides(folder));
        is_playwrights(folder)
            || (["/tmp", "/var/tmp"].iter().any(|temporary| folder.starts_with(temporary)) && !is_hidden)
    }

    /// Puts a copy of a download where the client expects it.
    pub(super) async fn copy_download(&self, client: &ClientId, guid: &str, from: PathBuf) {
        let is_name = guid.chars().all(|character| character.is_ascii_hexdigit() || character == '-');
        let Some(to) = self.folders.get(client).filter(|_| is_name).map(|folder| folder.join(guid)) else {
            return;
        };
        let copied = os::blocking(move || {
            let mut source = file::open_plain(&from)?;
            file::private()
                .create_new(true)
                .open(&to)
                .and_then(|mut target| std::io::copy(&mut source, &mut target))
                .step("write", &to)
        });
        if let Err(error) = copied.await {
            tracing::debug!("{error}");
        }
    }

    pub(super) fn forget(&mut self, client: &ClientId) {
        self.refused.remove(client);
        self.remote.remove(client);
        self.folders.remove(client);
    }
}

fn is_playwrights(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("playwright-artifacts-"))
}
