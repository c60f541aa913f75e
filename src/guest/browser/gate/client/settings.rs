//! What a client has set in one session, to be set again after a hold. It does no I/O.
//!
//! Chromium forgets a setting with its session. Unlike input, a setting means the same on a page that has changed.

use serde_json::{Value, json};

pub(super) const ADD_SCRIPT: &str = "Page.addScriptToEvaluateOnNewDocument";
const REMOVE_SCRIPT: &str = "Page.removeScriptToEvaluateOnNewDocument";

/// Besides every `enable`, and all that `Emulation` sets.
const SETTINGS: [&str; 27] = [
    ADD_SCRIPT,
    "Browser.grantPermissions",
    "Browser.setDownloadBehavior",
    "Browser.setPermission",
    "Debugger.setAsyncCallStackDepth",
    "Debugger.setBreakpointByUrl",
    "Debugger.setPauseOnExceptions",
    "Debugger.setSkipAllPauses",
    "Network.emulateNetworkConditions",
    "Network.emulateNetworkConditionsByRule",
    "Network.overrideNetworkState",
    "Network.setBlockedURLs",
    "Network.setBypassServiceWorker",
    "Network.setCacheDisabled",
    "Network.setExtraHTTPHeaders",
    "Network.setRequestInterception",
    "Network.setUserAgentOverride",
    "Page.setBypassCSP",
    "Page.setDownloadBehavior",
    "Page.setFontFamilies",
    "Page.setInterceptFileChooserDialog",
    "Page.setLifecycleEventsEnabled",
    "Page.startScreencast",
    "Runtime.addBinding",
    "Security.setIgnoreCertificateErrors",
    "Target.setAutoAttach",
    "Target.setDiscoverTargets",
];

/// Besides each `disable` and each `clear` of `Emulation`: a method, and one whose settings it takes back.
const UNDOING: [(&str, &str); 6] = [
    (REMOVE_SCRIPT, ADD_SCRIPT),
    ("Browser.resetPermissions", "Browser.grantPermissions"),
    ("Browser.resetPermissions", "Browser.setPermission"),
    ("Debugger.removeBreakpoint", "Debugger.setBreakpointByUrl"),
    ("Page.stopScreencast", "Page.startScreencast"),
    ("Runtime.removeBinding", "Runtime.addBinding"),
];

/// The parameters and results that tell two settings of one method apart. Those of the first kind name one to take back.
const NAMES: [&str; 4] = ["identifier", "breakpointId", "name", "browserContextId"];
const QUALIFIERS: [&str; 4] = ["origin", "permission", "executionContextName", "executionContextId"];

struct Setting {
    method: String,
    params: Value,
    /// As the client has got it.
    result: Value,
    /// A script's identifier in the present session.
    identifier: Value,
}

impl Setting {
    fn member(&self, name: &str) -> &Value {
        self.result.get(name).unwrap_or(&self.params[name])
    }
}

#[derive(Default)]
pub(super) struct Settings {
    /// In the order in which each was first set.
    all: Vec<Setting>,
    scripts_added: u64,
}

fn sets(method: &str) -> bool {
    method.split_once('.').is_some_and(|(_, name)| name == "enable")
        || method.starts_with("Emulation.set")
        || SETTINGS.contains(&method)
}

fn undone_by(method: &str) -> Vec<String> {
    let listed =
        UNDOING.iter().filter(|(undoing, _)| *undoing == method).map(|(_, undone)| (*undone).to_owned());
    listed
        .chain(method.strip_suffix(".disable").map(|domain| format!("{domain}.enable")))
        .chain(method.strip_prefix("Emulation.clear").map(|what| format!("Emulation.set{what}")))
        .collect()
}

pub(super) fn is_setting(method: &str) -> bool {
    sets(method) || !undone_by(method).is_empty()
}

impl Settings {
    pub(super) fn has(&self, method: &str) -> bool {
        self.all.iter().any(|setting| setting.method == method)
    }

    /// Takes in a command that has succeeded. Gives the result for the client, if that is another than Chromium's.
    pub(super) fn handle_success(&mut self, method: &str, params: Value, mut result: Value) -> Option<Value> {
        let undone = undone_by(method);
        self.all.retain(|old| {
            !undone.contains(&old.method) || NAMES.iter().any(|name| *old.member(name) != params[name])
        });
        if !sets(method) {
            return None;
        }
        // Each of Chromium's sessions counts from 1, so its identifiers would clash with those from before a hold.
        let identifier = result.get_mut("identifier").filter(|_| method == ADD_SCRIPT).map(|identifier| {
            self.scripts_added += 1;
            std::mem::replace(identifier, self.scripts_added.to_string().into())
        });
        let changed = identifier.is_some().then(|| result.clone());
        let new =
            Setting { method: method.to_owned(), params, result, identifier: identifier.unwrap_or_default() };
        let is_same = |old: &&mut Setting| {
            old.method == method
                && NAMES.iter().chain(&QUALIFIERS).all(|name| old.member(name) == new.member(name))
        };
        match self.all.iter_mut().find(is_same) {
            Some(old) => *old = new,
            None => self.all.push(new),
        }
        changed
    }

    /// The parameters for Chromium, if those are others than the client's.
    pub(super) fn translate(&self, method: &str, params: &Value) -> Option<Value> {
        (method == REMOVE_SCRIPT).then(|| {
            let script = self
                .all
                .iter()
                .find(|old| old.method == ADD_SCRIPT && old.result["identifier"] == params["identifier"]);
            json!({"identifier": script.map_or(&json!(""), |script| &script.identifier)})
        })
    }

    /// The commands that set it all again. [`Self::handle_replayed`] takes their results by their index.
    pub(super) fn replay(&self, is_new_document: bool) -> Vec<(String, Value)> {
        let command = |Setting { method, params, .. }: &Setting| {
            let mut params = params.clone();
            if let Some(members) = params.as_object_mut().filter(|_| method == ADD_SCRIPT) {
                // A document from the hold has missed the script, and a client's own world ends with its session.
                members.insert(
                    "runImmediately".to_owned(),
                    (is_new_document || members.contains_key("worldName")).into(),
                );
            }
            (method.clone(), params)
        };
        self.all.iter().map(command).collect()
    }

    pub(super) fn handle_replayed(&mut self, index: usize, result: &Value) {
        if let Some(setting) = self.all.get_mut(index) {
            setting.identifier = result["identifier"].clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_still_holds_is_set_again() {
        let mut settings = Settings::default();
        for (method, params) in [
            ("Fetch.enable", json!({})),
            ("Network.setCacheDisabled", json!({"cacheDisabled": true})),
            ("Runtime.addBinding", json!({"name": "a"})),
            ("Runtime.addBinding", json!({"name": "b"})),
            ("Emulation.setGeolocationOverride", json!({"latitude": 1})),
            ("Network.setCacheDisabled", json!({"cacheDisabled": false})),
            ("Fetch.disable", json!({})),
            ("Runtime.removeBinding", json!({"name": "a"})),
            ("Emulation.clearGeolocationOverride", json!({})),
        ] {
            assert!(is_setting(method));
            settings.handle_success(method, params, json!({}));
        }
        let expected = json!([["Network.setCacheDisabled", {"cacheDisabled": false}], ["Runtime.addBinding", {"name": "b"}]]);
        assert_eq!(json!(settings.replay(false)), expected);
        assert!(!["Input.dispatchKeyEvent", "Page.navigate", "Runtime.evaluate"].into_iter().any(is_setting));
    }

    #[test]
    fn a_script_keeps_its_identifier_across_sessions() {
        let mut settings = Settings::default();
        let add = |settings: &mut Settings, real: &str| {
            settings.handle_success(ADD_SCRIPT, json!({"source": ""}), json!({"identifier": real})).unwrap()
        };
        let (first, second) = (add(&mut settings, "1"), add(&mut settings, "2"));
        settings.handle_success(REMOVE_SCRIPT, first, json!({}));
        settings.handle_replayed(0, &json!({"identifier": "1"}));
        let third = add(&mut settings, "2");
        let real = [second, third]
            .map(|named| settings.translate(REMOVE_SCRIPT, &named).unwrap()["identifier"].take());
        assert_eq!(real, ["1", "2"]);
    }
}
