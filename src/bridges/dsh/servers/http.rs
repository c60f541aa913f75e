//! MCP over HTTP: rmcp's client for the streamable form, and the older form of server-sent events, which rmcp lacks.
//!
//! <https://modelcontextprotocol.io/specification/2025-11-25/basic/transports>

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context as _;
use futures_util::{StreamExt as _, TryStreamExt as _};
use reqwest::header::{ACCEPT, HeaderMap};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{StreamableHttpClientTransport, Transport as _};
use serde_json::Value;
use sse_stream::SseStream;
use tokio::sync::mpsc;
use url::Url;

use super::relay::{Client, FAILED, MAX_MESSAGE};
use crate::http_client;

pub(super) struct Remote {
    pub(super) url: Url,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) connect_timeout: Duration,
    pub(super) call_timeout: Duration,
    pub(super) client: Client,
}

impl Remote {
    /// Carries messages both ways until either side ends. DSH then connects anew.
    pub(super) async fn relay(self, is_sse: bool, mut outgoing: mpsc::UnboundedReceiver<Value>) {
        let relayed = async {
            let http = http_client::to(&self.url, self.connect_timeout)?;
            let headers = self.headers.iter().map(|(name, value)| Ok((name.parse()?, value.parse()?)));
            let headers = headers.collect::<anyhow::Result<_>>()?;
            if is_sse {
                self.relay_sse(http, headers, &mut outgoing).await
            } else {
                self.relay_streamable(http, headers, &mut outgoing).await
            }
        };
        if let Err(error) = relayed.await {
            outgoing.recv().await.inspect(|request| self.fail(request, &*error));
        }
    }

    async fn relay_streamable(
        &self,
        http: reqwest::Client,
        headers: HeaderMap,
        outgoing: &mut mpsc::UnboundedReceiver<Value>,
    ) -> anyhow::Result<()> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
            .max_sse_event_size(MAX_MESSAGE)
            .max_json_response_size(MAX_MESSAGE);
        let mut transport = StreamableHttpClientTransport::with_client(http, config);
        let mut sends = futures_util::stream::FuturesUnordered::new();
        loop {
            tokio::select! {
                // A failed send is answered before the end of the transport is noticed.
                biased;
                Some(()) = sends.next() => {}
                message = outgoing.recv() => {
                    let Some(message) = message else { break };
                    match serde_json::from_value(message.clone()) {
                        Ok(typed) => sends.push(self.await_send(transport.send(typed), message)),
                        Err(error) => self.fail(&message, &error),
                    }
                }
                reply = transport.receive() => {
                    let Some(reply) = reply else { break };
                    self.client.send(serde_json::to_value(reply)?);
                }
            }
        }
        tokio::time::timeout(
            Duration::from_secs(1),
            futures_util::future::join(sends.count(), transport.close()),
        )
        .await
        .ok();
        Ok(())
    }

    async fn relay_sse(
        &self,
        http: reqwest::Client,
        headers: HeaderMap,
        outgoing: &mut mpsc::UnboundedReceiver<Value>,
    ) -> anyhow::Result<()> {
        let request = http.get(self.url.clone()).headers(headers.clone()).header(ACCEPT, "text/event-stream");
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(
            request.send().await?.error_for_status()?.bytes_stream()
        ));
        let endpoint = loop {
            let event = events.try_next().await?.context("it names no endpoint")?;
            if event.event.as_deref() == Some("endpoint") {
                break self.url.join(&event.data.unwrap_or_default())?;
            }
        };
        // The headers hold secrets, which must not be led to another server.
        anyhow::ensure!(endpoint.origin() == self.url.origin(), "it names no endpoint of its own");
        let down = async {
            while let Some(Ok(event)) = events.next().await {
                if let Ok(message @ Value::Object(_)) = serde_json::from_str(&event.data.unwrap_or_default())
                {
                    self.client.send(message);
                }
            }
        };
        let up = async {
            while let Some(message) = outgoing.recv().await {
                let post = http.post(endpoint.clone()).headers(headers.clone()).json(&message).send();
                self.await_send(async { post.await?.error_for_status().map(drop) }, message).await;
            }
        };
        tokio::select! {
            () = down => Ok(()),
            () = up => Ok(()),
        }
    }

    async fn await_send<E: std::error::Error + 'static>(
        &self,
        send: impl Future<Output = Result<(), E>>,
        message: Value,
    ) {
        match tokio::time::timeout(self.call_timeout, send).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.fail(&message, &error),
            Err(late) => self.fail(&message, &late),
        }
    }

    /// The server is named by its origin, since the rest of its URL may be a secret.
    fn fail(&self, request: &Value, error: &(dyn std::error::Error + 'static)) {
        let cause = match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            Some(StreamableHttpError::Client(error)) => http_client::cause(error),
            _ => http_client::cause(error),
        };
        let place = self.url.origin().ascii_serialization();
        self.client.fail(
            request,
            FAILED,
            &format!("cannot reach the MCP server at {place}: {}", crate::os::quote(&cause)),
        );
    }
}
