//! What a tether listens on. Each connection becomes a stream to the sandbox.

use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt as _};
use tokio::net::{TcpListener, UnixListener};

use crate::browser::{endpoint, gate};
use crate::hermes::StateDir;
use crate::os::{self, Step, file};
use crate::tether::wire::Purpose;

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) type Visitor = (Purpose, Box<dyn Socket>);

pub(super) struct Doors {
    calls: UnixListener,
    /// It takes the place of Xvnc's own socket, so viewers reach a sandbox as they reach any screen.
    rfb: UnixListener,
    devtools: Option<TcpListener>,
    /// One who came while there was no channel, and waits for the next try.
    waiting: Option<Visitor>,
}

impl Doors {
    pub(super) fn open(state: &StateDir, devtools_port: u16) -> os::Result<Self> {
        let listen = |path: &Path| {
            file::remove(path);
            let listener = UnixListener::bind(path).step("listen on", path)?;
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600)).step("restrict", path)?;
            Ok(listener)
        };
        Ok(Self {
            calls: listen(&state.tether_socket())?,
            rfb: listen(&state.rfb_socket())?,
            devtools: endpoint::listen(devtools_port)
                .and_then(|listener| TcpListener::from_std(listener).ok()),
            waiting: None,
        })
    }

    pub(super) fn devtools_port(&self) -> Option<u16> {
        Some(self.devtools.as_ref()?.local_addr().ok()?.port())
    }

    /// Cancelling it loses nobody.
    pub(super) async fn admit(&mut self) -> Visitor {
        if let Some(visitor) = self.waiting.take() {
            return visitor;
        }
        loop {
            let admitted: std::io::Result<Visitor> = tokio::select! {
                accepted = self.calls.accept() => accepted.map(|(socket, _)| (Purpose::Call, Box::new(socket) as _)),
                accepted = self.rfb.accept() => accepted.map(|(socket, _)| (Purpose::Rfb, Box::new(socket) as _)),
                Some(accepted) = async { Some(self.devtools.as_ref()?.accept().await) } => match accepted {
                    // The gate in the sandbox sees only the anchor, so the client's user is checked here.
                    Ok((mut socket, _)) if !gate::is_our_user(&socket) => {
                        tokio::spawn(async move {
                            let refusal = format!("HTTP/1.0 403 Forbidden\r\n\r\n{}", gate::STRANGER);
                            socket.write_all(refusal.as_bytes()).await.and(socket.shutdown().await).ok();
                            // Closed with its request unread, the socket would be reset before they read ours.
                            let (mut sink, patience) = (tokio::io::sink(), Duration::from_millis(200));
                            tokio::time::timeout(patience, tokio::io::copy(&mut socket, &mut sink)).await.ok();
                        });
                        continue;
                    }
                    accepted => accepted.and_then(|(socket, _)| {
                        socket.set_nodelay(true).map(|()| (Purpose::DevTools, Box::new(socket) as _))
                    }),
                },
            };
            match admitted {
                Ok(visitor) => return visitor,
                // Out of descriptors, most likely, which a retry at once would not mend.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// Returns when a command calls, which is worth a try to connect. Others are hung up on.
    pub(super) async fn knock(&mut self) {
        while self.waiting.is_none() {
            self.waiting = Some(self.admit().await).filter(|(purpose, _)| *purpose == Purpose::Call);
        }
    }

    /// Hangs up on all who have come while we tried in vain.
    pub(super) async fn turn_away(&mut self) {
        while tokio::time::timeout(Duration::from_millis(1), self.admit()).await.is_ok() {}
    }
}
