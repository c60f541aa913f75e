//! MCP over HTTP, in its streamable form and in the older one of server-sent events.
//!
//! <https://modelcontextprotocol.io/specification/2025-11-25/basic/transports>

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use ureq::Body;
use ureq::http::{Request, Response, StatusCode};
use url::Url;

use super::relay::{Client, FAILED, MAX_MESSAGE};
use crate::dsh::{Result, refuse, web};

const SESSION: &str = "Mcp-Session-Id";

pub(super) struct Remote {
    /// Where messages are posted.
    url: Url,
    headers: BTreeMap<String, String>,
    /// Answers come on a stream of their own.
    is_sse: bool,
    call_timeout: Duration,
    agent: ureq::Agent,
    client: Client,
    session: OnceLock<String>,
    version: OnceLock<String>,
}

impl Remote {
    pub(super) fn connect(
        url: &str,
        headers: BTreeMap<String, String>,
        is_sse: bool,
        (connect_timeout, call_timeout): (Duration, Duration),
        client: Client,
    ) -> Result<Arc<Self>> {
        let url = web::parse_url(url, "the MCP server's url")?;
        let (agent, session, version) =
            (web::client(&url, connect_timeout), OnceLock::new(), OnceLock::new());
        let mut remote =
            Self { url, headers, is_sse, call_timeout, agent, client: client.clone(), session, version };
        if is_sse {
            let mut stream = events(remote.request("GET", String::new(), None)?.into_body().into_reader());
            let endpoint =
                stream.find(|(kind, _)| kind == "endpoint").and_then(|(_, path)| remote.url.join(&path).ok());
            // The headers hold secrets, which must not be led to another server.
            let Some(endpoint) = endpoint.filter(|endpoint| endpoint.origin() == remote.url.origin()) else {
                refuse!("the MCP server names no endpoint of its own");
            };
            remote.url = endpoint;
            std::thread::spawn(move || {
                stream.filter_map(message).for_each(|message| client.send(message));
                std::process::exit(0);
            });
        }
        Ok(Arc::new(remote))
    }

    /// A call may take long, and gets a thread. All else keeps its order.
    pub(super) fn send(self: &Arc<Self>, message: Value) {
        let is_call =
            message.get("id").and(message.get("method")).is_some_and(|method| method != "initialize");
        let is_ready = message["method"] == "notifications/initialized";
        let remote = Arc::clone(self);
        let post = move || {
            remote
                .post(&message)
                .unwrap_or_else(|error| remote.client.fail(&message, FAILED, &error.to_string()));
        };
        if is_call {
            drop(std::thread::spawn(post));
        } else {
            post();
        }
        if is_ready && !self.is_sse {
            let remote = Arc::clone(self);
            // For news such as a change of tools. A server need not offer it.
            std::thread::spawn(move || {
                let stream = remote.request("GET", String::new(), None).ok()?.into_body().into_reader();
                events(stream).filter_map(self::message).for_each(|message| remote.client.send(message));
                Some(())
            });
        }
    }

    pub(super) fn close(&self) {
        if self.session.get().is_some() {
            self.request("DELETE", String::new(), Some(Duration::from_secs(1))).ok();
        }
    }

    fn post(&self, sent: &Value) -> Result<()> {
        let response = self.request("POST", sent.to_string(), Some(self.call_timeout))?;
        if let Some(session) = response.headers().get(SESSION).and_then(|session| session.to_str().ok()) {
            self.session.get_or_init(|| session.to_owned());
        }
        if self.is_sse || sent.get("id").and(sent.get("method")).is_none() {
            return Ok(());
        }
        let is_stream = response.body().mime_type() == Some("text/event-stream");
        let body = response.into_body().into_reader();
        let replies: Box<dyn Iterator<Item = Value>> = if is_stream {
            Box::new(events(body).filter_map(message))
        } else {
            Box::new(serde_json::from_reader(BufReader::new(body.take(MAX_MESSAGE))).into_iter())
        };
        for reply in replies {
            let is_answer = reply["id"] == sent["id"] && reply.get("method").is_none();
            if let Some(version) = reply["result"]["protocolVersion"].as_str() {
                self.version.get_or_init(|| version.to_owned());
            }
            self.client.send(reply);
            if is_answer {
                return Ok(());
            }
        }
        refuse!("the MCP server gave no answer")
    }

    /// Errors name the server by its origin, since the rest of its URL may be a secret.
    fn request(&self, method: &str, body: String, timeout: Option<Duration>) -> Result<Response<Body>> {
        let mut request = Request::builder().method(method).uri(self.url.as_str());
        request = request
            .header("Accept", "application/json, text/event-stream")
            .header("Content-Type", "application/json");
        let agreed = [(SESSION, &self.session), ("MCP-Protocol-Version", &self.version)];
        let agreed = agreed.into_iter().filter_map(|(name, value)| Some((name, value.get()?)));
        for (name, value) in self.headers.iter().map(|(name, value)| (name.as_str(), value)).chain(agreed) {
            request = request.header(name, value);
        }
        let run =
            |request| self.agent.run(self.agent.configure_request(request).timeout_global(timeout).build());
        let place = self.url.origin().ascii_serialization();
        match request.body(body).map_err(ureq::Error::from).and_then(run) {
            Ok(response) if response.status().is_success() => Ok(response),
            // The server has forgotten us, as after a restart. DSH connects anew when we end.
            Ok(response)
                if response.status() == StatusCode::NOT_FOUND
                    && method == "POST"
                    && self.session.get().is_some() =>
            {
                std::process::exit(0)
            }
            Ok(response) => refuse!("the MCP server at {place} answered {}", response.status()),
            Err(error) => refuse!("cannot reach the MCP server at {place}: {error}"),
        }
    }
}

fn message((_, data): (String, String)) -> Option<Value> {
    serde_json::from_str(&data).ok().filter(Value::is_object)
}

/// Each event's name and data.
fn events(stream: impl Read) -> impl Iterator<Item = (String, String)> {
    let mut stream = BufReader::new(stream);
    std::iter::from_fn(move || {
        let (mut kind, mut data) = (String::new(), Vec::new());
        for line in stream.by_ref().take(MAX_MESSAGE).lines().map_while(std::io::Result::ok) {
            match line.split_once(':') {
                Some(("event", name)) => name.trim().clone_into(&mut kind),
                Some(("data", text)) => data.push(text.trim_start().to_owned()),
                None if line.is_empty() => return Some((kind, data.join("\n"))),
                _ => {}
            }
        }
        None
    })
}
