//! The anchor: the far end of a tether, inside the sandbox. It lives as long as its channel, and
//! owns no screen.

mod calls;
mod exec;
mod lodging;
mod reporter;

use std::io::{self, Write as _};
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;

use self::lodging::Lodging;
use self::reporter::Reporter;
use super::line::Line;
use super::mux::{self, Role, Stream};
use super::wire::Purpose;
use crate::desktop::keeper::Record;
use crate::os::{self, Step, file};
use crate::place;

struct Anchor {
    lodging: Lodging,
    reporter: Mutex<Reporter>,
}

/// Serves the channel on stdin and stdout, for the screen of this profile.
pub(crate) fn run(profile: &str, tenant: &str) -> os::Result<()> {
    let lodging = Lodging::take(profile, tenant)?;
    let anchor = Arc::new(Anchor { reporter: Mutex::new(Reporter::new(lodging.state.clone())), lodging });
    let greeting = place::identity(false)?;
    let serve = || {
        writeln!(io::stdout(), "{greeting}")?;
        let runtime = os::runtime()?;
        let served = runtime.block_on(async {
            // Under sshd these may be sockets, which are read and written just like pipes.
            let reader = pipe::Receiver::from_owned_fd_unchecked(unblocked(io::stdin())?)?;
            let writer = pipe::Sender::from_owned_fd_unchecked(unblocked(io::stdout())?)?;
            let accept = |stream| drop(tokio::spawn(Arc::clone(&anchor).serve(stream)));
            io::Result::Ok(
                mux::drive(BufReader::with_capacity(1 << 16, reader), writer, Role::Anchor(&accept)).await,
            )
        });
        // Dropping it would hang up on each call, and so end the programs that `exec` has opened.
        std::mem::forget(runtime);
        served.map(|ending| tracing::debug!("{ending}"))
    };
    serve().step("serve", "the channel")
}

fn unblocked(stream: impl AsFd) -> io::Result<OwnedFd> {
    fcntl(&stream, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    stream.as_fd().try_clone_to_owned()
}

impl Anchor {
    /// A stream that cannot be served is dropped, which the other end sees as a hang-up.
    async fn serve(self: Arc<Self>, mut stream: Stream) -> io::Result<()> {
        let state = &self.lodging.state;
        match Purpose::of(stream.read_u8().await?).ok_or(io::ErrorKind::InvalidData)? {
            Purpose::Beat => {
                let mut request = Vec::new();
                stream.read_to_end(&mut request).await?;
                let glimpse = serde_json::from_slice(&request)?;
                let report = os::blocking(move || os::lock(&self.reporter).handle_beat(glimpse));
                let report = report.await.map_err(|error| error.to_string());
                stream.write_all(&serde_json::to_vec(&report)?).await?;
                stream.shutdown().await?;
            }
            Purpose::Call => {
                let (ours, theirs) = UnixStream::pair()?;
                std::thread::Builder::new().spawn(move || calls::serve(&self.lodging, Line::new(theirs)))?;
                mux::splice(os::asynchronous(ours)?, stream, || async {}).await;
            }
            Purpose::Rfb => {
                let xvnc = file::with_short_path(&state.rfb_socket(), UnixStream::connect)?;
                mux::splice(os::asynchronous(xvnc)?, stream, || async {}).await;
            }
            Purpose::DevTools => {
                let port = Record::load(state).and_then(|record| record.devtools_port);
                let gate =
                    TcpStream::connect((Ipv4Addr::LOCALHOST, port.ok_or(io::ErrorKind::NotFound)?)).await?;
                gate.set_nodelay(true)?;
                mux::splice(gate, stream, || async {}).await;
            }
        }
        Ok(())
    }
}
