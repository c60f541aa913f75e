//! Between DSH, on stdin and stdout, and one of Hermes's MCP servers. It applies Hermes's tool filter, which DSH lacks.

use std::io::{self, BufRead, BufReader, Read as _, Write as _};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::http::Remote;
use crate::bridges::dsh::{Result, parse_url, refuse};
use crate::hermes::Profile;
use crate::hermes::servers::{Server, ToolFilter, Transport};
use crate::os::process::{self, Process};
use crate::os::sys::Spawn as _;
use crate::os::{self, Step as _, typed_path};

pub(super) const MAX_MESSAGE: usize = 64 * 1024 * 1024;
const GRACE: Duration = Duration::from_secs(1);

const METHOD_NOT_FOUND: i32 = -32601;
pub(super) const FAILED: i32 = -32000;

/// The way to DSH.
#[derive(Clone, Default)]
pub(super) struct Client(Arc<ToolFilter>);

impl Client {
    pub(super) fn send(&self, mut message: Value) {
        if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools") {
            tools.retain(|tool| tool["name"].as_str().is_none_or(|name| self.0.allows(name)));
        }
        // If DSH has gone, stdin ends too.
        writeln!(io::stdout().lock(), "{message}").ok();
    }

    /// Answers a request with an error. Anything else needs no answer.
    pub(super) fn fail(&self, request: &Value, code: i32, cause: &str) {
        if request.get("id").and(request.get("method")).is_some() {
            self.send(
                json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": cause}}),
            );
        }
    }
}

pub(super) fn run(resolve: impl FnOnce() -> Result<(Server, Profile)>) -> Result<()> {
    // DSH first runs a throwaway copy of each server to ask this. The server itself is spared that start.
    let is_probe = |message: &Value| message["method"] == "server/discover";
    let mut requests = messages(io::stdin().lock()).filter(|message| {
        is_probe(message)
            .then(|| Client::default().fail(message, METHOD_NOT_FOUND, "use initialize"))
            .is_none()
    });
    let Some(first) = requests.next() else { return Ok(()) };
    let connected = resolve().and_then(|(server, bot)| Upstream::connect(server, bot.home()));
    let (mut upstream, client) =
        connected.inspect_err(|error| Client::default().fail(&first, FAILED, &error.to_string()))?;
    for message in std::iter::once(first).chain(requests) {
        let tool = message["params"]["name"].as_str().filter(|_| message["method"] == "tools/call");
        if tool.is_some_and(|tool| !client.0.allows(tool)) {
            client.fail(&message, FAILED, "Hermes's settings leave this tool out");
        } else {
            upstream.send(message);
        }
    }
    upstream.close();
    Ok(())
}

/// One to a line. Other lines, such as a server's banner, are passed over.
fn messages(mut input: impl BufRead) -> impl Iterator<Item = Value> {
    let lines = std::iter::from_fn(move || {
        let mut line = Vec::new();
        (input.by_ref().take(MAX_MESSAGE as u64).read_until(b'\n', &mut line).ok()? > 0).then_some(line)
    });
    lines.filter_map(|line| serde_json::from_slice(&line).ok().filter(Value::is_object))
}

enum Upstream {
    Local(Child),
    Remote(mpsc::UnboundedSender<Value>, std::thread::JoinHandle<()>),
}

impl Upstream {
    fn connect(server: Server, home: &Path) -> Result<(Self, Client)> {
        let client = Client(Arc::new(server.tools));
        let upstream = match server.transport {
            Transport::Http { url, headers, is_sse } => {
                let remote = Remote {
                    url: parse_url(&url, "the MCP server's url")?,
                    headers,
                    connect_timeout: server.connect_timeout,
                    call_timeout: server.call_timeout,
                    client: client.clone(),
                };
                let (runtime, (sender, outgoing)) =
                    (os::runtime().step("set up", "a runtime")?, mpsc::unbounded_channel());
                let relay = std::thread::Builder::new()
                    .spawn(move || {
                        runtime.block_on(remote.relay(is_sse, outgoing));
                        std::process::exit(0)
                    })
                    .step("start", "a thread")?;
                Self::Remote(sender, relay)
            }
            Transport::Stdio { command, arguments, mut environment } => {
                // Hermes's installer keeps a Node of its own, which its `npx` finds by `PATH`.
                let path = environment.entry("PATH".to_owned()).or_default();
                *path = format!("{path}:{}", home.join("node/bin").display());
                let Ok(program) = which::which_in(
                    typed_path(&command),
                    Some(&*path),
                    std::env::current_dir().unwrap_or_default(),
                ) else {
                    refuse!("cannot find the MCP server's program, {command:?}");
                };
                let mut process = Command::new(&program);
                process.args(arguments).env_clear().envs(environment).supervised();
                let mut child =
                    process.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().step("run", program)?;
                let (output, client) = (child.stdout.take().expect("stdout was piped"), client.clone());
                std::thread::Builder::new()
                    .spawn(move || {
                        messages(BufReader::new(output)).for_each(|message| client.send(message));
                        // DSH then connects anew.
                        std::process::exit(0);
                    })
                    .step("start", "a thread")?;
                Self::Local(child)
            }
        };
        Ok((upstream, client))
    }

    fn send(&mut self, message: Value) {
        match self {
            // If it has ended, so has its output.
            Self::Local(child) => drop(child.stdin.as_mut().map(|input| writeln!(input, "{message}"))),
            Self::Remote(sender, _) => drop(sender.send(message)),
        }
    }

    fn close(self) {
        match self {
            Self::Local(mut child) => {
                drop(child.stdin.take());
                let lingering = Process::open(child.id().cast_signed())
                    .filter(|process| !process.wait(Instant::now() + GRACE));
                process::end(lingering.as_slice(), GRACE);
            }
            Self::Remote(sender, relay) => {
                drop(sender);
                relay.join().ok();
            }
        }
    }
}
