//! Keeping a stopped screen's DevTools port, so that nobody else can pose as its browser, and starting the screen for a client.

use std::io;
use std::net::TcpListener;
use std::time::Duration;

use super::{Error, Result, Screen};
use crate::guest::Presence;
use crate::guest::browser::{endpoint, port};
use crate::os::net::{self, TcpState};
use crate::os::{self, blocking, sys, user};
use crate::protocol::Refusal;

/// A screen that runs has taken its client by then.
const ACCEPT_TIME: Duration = Duration::from_millis(100);

/// An `mcp --auto-start` that has the same socket has begun its start by then.
const START_TIME: Duration = Duration::from_secs(2);

/// For a port that another program has.
const RETRY_PERIOD: Duration = Duration::from_secs(10);

impl Screen {
    /// It returns only if the profile has no port yet.
    pub(crate) async fn keep_port(&self, auto_start: bool) {
        loop {
            let profile = self.profile.clone();
            let Some(number) = blocking(move || endpoint::chosen_port(&profile)).await else { return };
            if let Err(error) = self.stand_by(number, auto_start).await {
                tracing::debug!(%error, "cannot keep DevTools port {number}");
            }
            tokio::time::sleep(RETRY_PERIOD).await;
        }
    }

    pub(crate) async fn choose_and_keep_port(&self, auto_start: bool) {
        let profile = self.profile.clone();
        blocking(move || endpoint::port(&profile)).await.inspect_err(|error| tracing::debug!("{error}")).ok();
        self.keep_port(auto_start).await;
    }

    /// The port of the gate, once the screen runs. It starts the screen where a tool call would.
    pub(crate) fn open_gate(&self, auto_start: bool) -> Result<u16> {
        let lease = self.lease.read();
        if !lease.agent_may_act() && Presence::of(&self.state).published.is_none() {
            return Err(Refusal::of_hold(&lease).into());
        }
        self.wake(auto_start)?;
        self.gate_port().ok_or(Error::NoGate)
    }

    async fn stand_by(&self, number: u16, auto_start: bool) -> io::Result<()> {
        let state = self.state.clone();
        let listener = blocking(move || port::claim(&state, number)).await?;
        let (lending, clients) = (port::lend(&self.state, &listener)?, sys::register(&listener)?);
        let watching = async {
            loop {
                clients.readable().await?.clear_ready();
                tokio::time::sleep(ACCEPT_TIME).await;
                while os::is_readable(&listener) {
                    let screen = self.clone();
                    if let Err(refusal) =
                        blocking(move || screen.prepare_for_clients(number, auto_start)).await
                    {
                        refuse_all(&listener, &refusal);
                    }
                    tokio::time::sleep(ACCEPT_TIME).await;
                }
            }
        };
        tokio::select! {
            () = lending => Ok(()),
            failure = watching => failure,
        }
    }

    /// The clients stay in the socket's queue, from which the screen takes them. The error is an HTTP status and its reason.
    fn prepare_for_clients(
        &self,
        number: u16,
        auto_start: bool,
    ) -> std::result::Result<(), (&'static str, String)> {
        if self.gate_port() == Some(number) {
            return Ok(());
        }
        let is_own_client = |socket: net::TcpNetEntry| {
            socket.remote_address.port() == number
                && socket.state == TcpState::Established
                && socket.uid == user::uid()
        };
        if !net::tcp_sockets().any(is_own_client) {
            return Err(("403 Forbidden", "this browser belongs to another OS user".to_owned()));
        }
        let mut opened = self.open_gate(auto_start);
        if matches!(opened, Err(Error::Stopped)) {
            std::thread::sleep(START_TIME);
            opened = self.open_gate(auto_start);
        }
        match opened {
            Ok(port) if port == number => Ok(()),
            Ok(port) => Err(("503 Service Unavailable", format!("the browser is on port {port} for now"))),
            Err(Error::Refused(_)) => Err(("423 Locked", "human_has_control".to_owned())),
            Err(error) => Err(("503 Service Unavailable", error.to_string())),
        }
    }
}

fn refuse_all(listener: &TcpListener, (status, reason): &(&'static str, String)) {
    for client in listener.incoming().map_while(io::Result::ok) {
        if let Ok(client) =
            client.set_nonblocking(true).and_then(|()| tokio::net::TcpStream::from_std(client))
        {
            tokio::spawn(port::refuse(client, status, reason.clone()));
        }
    }
}
