//! What a tether listens on. Each connection becomes a stream to the sandbox.

use std::path::PathBuf;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};

use crate::guest::browser::{gate, port};
use crate::os::{self, Step, file};
use crate::place::tether::wire::Purpose;
use crate::state::ControlDir;

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) type Client = (Purpose, Box<dyn Socket>);

pub(super) struct Listeners {
    control: UnixListener,
    guest: UnixListener,
    /// It takes the place of Xvnc's own socket, so viewers reach a sandbox as they reach any screen.
    rfb: UnixListener,
    devtools: TcpListener,
    /// A client that came while there was no channel, and waits for the next try.
    waiting: Option<Client>,
}

impl Listeners {
    pub(super) fn open(state: &ControlDir, devtools_port: u16) -> os::Result<Self> {
        let listen = |path: PathBuf| UnixListener::from_std(file::listen(&path)?).step("listen on", path);
        let devtools = port::listen(state, devtools_port)?;
        tokio::spawn(port::lend(state, &devtools).step("lend", "the DevTools port")?);
        Ok(Self {
            control: listen(state.tether_socket())?,
            guest: listen(state.guest_socket())?,
            rfb: listen(state.rfb_socket())?,
            devtools: TcpListener::from_std(devtools).step("listen on", "127.0.0.1")?,
            waiting: None,
        })
    }

    pub(super) fn devtools_port(&self) -> Option<u16> {
        Some(self.devtools.local_addr().ok()?.port())
    }

    /// Cancelling it loses nobody.
    pub(super) async fn accept(&mut self) -> Client {
        if let Some(client) = self.waiting.take() {
            return client;
        }
        loop {
            let client: std::io::Result<Client> = tokio::select! {
                accepted = self.control.accept() => accepted.map(|(socket, _)| (Purpose::Control, Box::new(socket) as _)),
                accepted = self.guest.accept() => accepted.map(|(socket, _)| (Purpose::Guest, Box::new(socket) as _)),
                accepted = self.rfb.accept() => accepted.map(|(socket, _)| (Purpose::Rfb, Box::new(socket) as _)),
                accepted = self.devtools.accept() => match accepted {
                    // The gate in the sandbox sees only our remote end, so the client is checked here.
                    Ok((socket, _)) if let Some(objection) = gate::Peer::of(&socket).objection => {
                        tokio::spawn(port::refuse(socket, "403 Forbidden", objection.to_owned()));
                        continue;
                    }
                    accepted => accepted.and_then(|(socket, _)| {
                        socket.set_nodelay(true).map(|()| (Purpose::DevTools, Box::new(socket) as _))
                    }),
                },
            };
            match client {
                Ok(client) => return client,
                // Out of descriptors, most likely, which a retry at once would not mend.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// Returns when a command calls, which is worth a try to connect. Others are hung up on.
    pub(super) async fn await_call(&mut self) {
        while self.waiting.is_none() {
            self.waiting = Some(self.accept().await).filter(|(purpose, _)| purpose.is_call());
        }
    }

    /// Hangs up on all who have come while we tried in vain.
    pub(super) async fn hang_up_on_all(&mut self) {
        while tokio::time::timeout(Duration::from_millis(1), self.accept()).await.is_ok() {}
    }
}
