//! OpenViking, the knowledge base that Hermes can use: search, read, browse and remember.

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{Bridge, Capability, Result, parse_url, refuse, settings};
use crate::hermes::provider::{self, VikingIdentity};
use crate::http_client;
use crate::os;
use crate::os::Step as _;

const MAX_REPLY: usize = 10 << 20;
const USUAL_ENDPOINT: &str = "http://127.0.0.1:1933";
const MAX_RESULTS: usize = 100;
const MAX_ENTRIES: usize = 200;
/// In characters.
const MAX_TEXT: usize = 50_000;

/// What a person can enter on the settings page. A blank value leaves the choice to Hermes's settings.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Form {
    endpoint: String,
    account: String,
    user: String,
    agent: String,
    /// It is never sent to the page. `None` keeps the saved one.
    #[serde(skip_serializing)]
    api_key: Option<String>,
}

impl Form {
    pub(super) fn of(identity: VikingIdentity) -> Self {
        let VikingIdentity { endpoint, account, user, agent, .. } = identity;
        let [endpoint, account, user, agent] =
            [endpoint, account, user, agent].map(Option::unwrap_or_default);
        Self { endpoint, account, user, agent, api_key: None }
    }
}

pub(crate) struct Viking {
    settings: settings::Viking,
    endpoint: Url,
}

impl Bridge {
    pub(crate) fn viking(&self) -> Result<Viking> {
        if !self.settings()?.is_on(Capability::Viking)? {
            return Err(super::Error::Off(Capability::Viking));
        }
        self.connect_viking(self.settings()?.viking()?)
    }

    /// `tool` is without its prefix.
    pub(crate) fn offers_viking(&self, tool: &str) -> bool {
        let settings = self.settings().and_then(|settings| settings.viking());
        self.offers(Capability::Viking)
            && !settings.is_ok_and(|settings| {
                settings.without.iter().any(|name| name.trim_start_matches("viking_") == tool)
            })
    }

    pub(crate) fn test_viking(&self, form: &Form) -> Result<String> {
        let mut settings = self.settings()?.viking()?;
        settings.identity = filled(form, &settings.identity);
        self.connect_viking(settings)?.check()
    }

    pub(crate) fn save_viking(&self, form: &Form) -> Result<()> {
        self.configure(|| {
            let VikingIdentity { endpoint, api_key, account, user, agent } =
                filled(form, &self.settings()?.viking()?.identity);
            endpoint.as_deref().map(|endpoint| parse_url(endpoint, "the endpoint")).transpose()?;
            let values = [
                ("endpoint", endpoint),
                ("account", account),
                ("user", user),
                ("agent", agent),
                ("api_key", api_key),
            ];
            // A key that is kept may be written as `${NAME}`.
            let changed = values
                .into_iter()
                .filter(|(key, value)| *key != "api_key" || form.api_key.is_some() || value.is_none());
            Ok(changed.map(|(key, value)| (Capability::Viking.section(), key, json!(value))).collect())
        })
    }

    /// Our own settings outrank Hermes's.
    fn connect_viking(&self, mut settings: settings::Viking) -> Result<Viking> {
        let (ours, hermes) = (&mut settings.identity, provider::viking(self.bot()?.home())?);
        let parse = |endpoint: Option<&String>| {
            parse_url(endpoint.map_or(USUAL_ENDPOINT, String::as_str), "OpenViking's endpoint")
        };
        let endpoint = parse(ours.endpoint.as_ref().or(hermes.endpoint.as_ref()))?;
        // Hermes's key goes only to Hermes's server.
        let is_same_server =
            parse(hermes.endpoint.as_ref()).is_ok_and(|theirs| theirs.origin() == endpoint.origin());
        ours.api_key = ours.api_key.take().or(hermes.api_key.filter(|_| is_same_server));
        ours.account = ours.account.take().or(hermes.account);
        ours.user = ours.user.take().or(hermes.user);
        ours.agent = ours.agent.take().or(hermes.agent);

        let missing: Vec<_> = [("account", &ours.account), ("user", &ours.user)]
            .into_iter()
            .filter(|(_, value)| value.is_none())
            .map(|(key, _)| key)
            .collect();
        // A key names its own tenant.
        if ours.api_key.is_none() && !missing.is_empty() {
            let list = |name: fn(&str) -> String| {
                missing.iter().map(|key| name(key)).collect::<Vec<_>>().join(" and ")
            };
            refuse!(
                "the OpenViking tenant is not known: set {} on the settings page or in {}, or {} in Hermes's .env",
                list(|key| format!("viking.{key}")),
                self.dsh.settings_file().display(),
                list(|key| format!("OPENVIKING_{}", key.to_uppercase())),
            );
        }
        Ok(Viking { settings, endpoint })
    }
}

/// A saved key does not follow the endpoint to another server.
fn filled(form: &Form, saved: &VikingIdentity) -> VikingIdentity {
    let given = |text: &String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let endpoint = given(&form.endpoint);
    VikingIdentity {
        api_key: form
            .api_key
            .as_ref()
            .map_or_else(|| saved.api_key.clone().filter(|_| endpoint == saved.endpoint), given),
        endpoint,
        account: given(&form.account),
        user: given(&form.user),
        agent: given(&form.agent),
    }
}

impl Viking {
    /// Tries the identity too, which `/health` would not.
    pub(super) fn check(&self) -> Result<String> {
        self.get("fs/ls", "viking://")?;
        let who = self
            .settings
            .identity
            .user
            .as_ref()
            .map_or("the key's user".to_owned(), |user| format!("{user:?}"));
        Ok(format!("{} answers for {who}", self.endpoint.origin().ascii_serialization()))
    }

    pub(crate) fn search(
        &self,
        query: &str,
        scope: Option<&str>,
        is_deep: bool,
        limit: Option<usize>,
    ) -> Result<Value> {
        let limit = limit.unwrap_or(self.settings.limit).clamp(1, MAX_RESULTS);
        let mut body = json!({"query": query, "limit": limit});
        if let Some(scope) = scope {
            body["target_uri"] = scope.into();
        }
        let found = self.post(if is_deep { "search/search" } else { "search/find" }, &body)?;
        let rating = |hit: &Value| hit["score"].as_f64().unwrap_or_default();
        let all = ["memories", "resources", "skills"]
            .into_iter()
            .filter_map(|kind| found[kind].as_array())
            .flatten();
        let mut hits: Vec<_> = all.filter(|hit| rating(hit) >= self.settings.min_score).collect();
        hits.sort_by(|one, other| rating(other).total_cmp(&rating(one)));
        Ok(hits
            .into_iter()
            .take(limit)
            .map(|hit| pick(hit, &["uri", "context_type", "score", "abstract"]))
            .collect())
    }

    /// Only a folder has an abstract and an overview, and only a file has a full text.
    pub(crate) fn read(&self, uri: &str, is_brief: bool) -> Result<String> {
        let uri = uri.trim_end_matches("/.abstract.md").trim_end_matches("/.overview.md");
        let route = match self.get("fs/stat", uri)?["isDir"].as_bool() {
            Some(true) if is_brief => "content/abstract",
            Some(true) => "content/overview",
            _ => "content/read",
        };
        let content = self.get(route, uri)?;
        let text = content.as_str().map_or_else(|| content.to_string(), str::to_owned);
        Ok(match text.char_indices().nth(MAX_TEXT) {
            Some((end, _)) => format!("{}\n[… cut at {MAX_TEXT} characters]", &text[..end]),
            None => text,
        })
    }

    pub(crate) fn browse(&self, uri: &str, depth: u8) -> Result<Value> {
        let mut url = self.url(if depth > 1 { "fs/tree" } else { "fs/ls" });
        url.query_pairs_mut()
            .append_pair("uri", uri)
            .extend_pairs((depth > 1).then(|| ("level_limit", depth.to_string())));
        let listing = self.send(&url, None)?;
        let entries = listing.as_array().map(Vec::as_slice).unwrap_or_default();
        let shown: Vec<_> = entries
            .iter()
            .take(MAX_ENTRIES)
            .map(|entry| pick(entry, &["uri", "isDir", "size", "abstract"]))
            .collect();
        Ok(json!({"entries": shown, "total": entries.len()}))
    }

    /// Gives the new memory's URI.
    pub(crate) fn remember(&self, text: &str, folder: &str) -> Result<String> {
        if text.trim().is_empty() {
            refuse!("there is nothing to remember");
        }
        // The server fills in the caller for `~`.
        let uri = format!("viking://~/memories/{folder}/dsh_{}.md", hex::encode(os::random::<6>()));
        let written = self.post("content/write", &json!({"uri": uri, "content": text, "mode": "create"}))?;
        Ok(written["uri"].as_str().unwrap_or(&uri).to_owned())
    }

    fn url(&self, route: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.set_path(&format!("{}/api/v1/{route}", self.endpoint.path().trim_end_matches('/')));
        url
    }

    fn get(&self, route: &str, uri: &str) -> Result<Value> {
        let mut url = self.url(route);
        url.query_pairs_mut().append_pair("uri", uri);
        self.send(&url, None)
    }

    fn post(&self, route: &str, body: &Value) -> Result<Value> {
        self.send(&self.url(route), Some(body))
    }

    fn send(&self, url: &Url, body: Option<&Value>) -> Result<Value> {
        let place = self.endpoint.origin().ascii_serialization();
        let (status, mut reply) =
            match os::runtime().step("set up", "a runtime")?.block_on(self.exchange(url, body)) {
                Ok(answer) => answer,
                Err(error) => refuse!("cannot reach OpenViking at {place}: {}", http_client::cause(&*error)),
            };
        if status.is_success() && reply["status"] == "ok" {
            return Ok(reply["result"].take());
        }
        let cause = reply["error"]["message"].as_str().unwrap_or("that is not a reply of OpenViking");
        refuse!("OpenViking at {place} answered {status}: {}", os::quote(cause))
    }

    async fn exchange(&self, url: &Url, body: Option<&Value>) -> anyhow::Result<(StatusCode, Value)> {
        let VikingIdentity { api_key, account, user, agent, .. } = &self.settings.identity;
        let tenant = |value: &Option<String>| value.clone().filter(|_| api_key.is_none());
        let headers = [
            ("Content-Type", Some("application/json".to_owned())),
            ("X-OpenViking-Actor-Peer", Some(agent.as_deref().unwrap_or("hermes").to_owned())),
            ("X-OpenViking-Account", tenant(account)),
            ("X-OpenViking-User", tenant(user)),
            ("X-API-Key", api_key.clone()),
            ("Authorization", api_key.as_ref().map(|key| format!("Bearer {key}"))),
        ];
        let client = http_client::to(url, self.settings.timeout)?;
        let mut request = body
            .map_or_else(|| client.get(url.clone()), |body| client.post(url.clone()).body(body.to_string()));
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            request = request.header(name, value);
        }
        let response = hyper::Response::from(request.timeout(self.settings.timeout).send().await?);
        let (status, body) = (response.status(), axum::body::Body::new(response.into_body()));
        Ok((
            status,
            serde_json::from_slice(&axum::body::to_bytes(body, MAX_REPLY).await?).unwrap_or_default(),
        ))
    }
}

fn pick(object: &Value, keys: &[&str]) -> Value {
    keys.iter().filter_map(|key| Some((*key, object.get(key)?.clone()))).collect()
}
