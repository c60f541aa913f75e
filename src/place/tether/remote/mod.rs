//! The remote end of a tether, inside the sandbox. It lives as long as its channel, and owns no screen.

mod calls;
mod folders;
mod reporter;

use std::io::{self, Write as _};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;

use self::folders::Folders;
pub(crate) use self::folders::erase;
use self::reporter::Reporter;
use super::mux::{self, Role, Stream};
use super::wire::Purpose;
use crate::guest::Connection;
use crate::guest::keeper::Record;
use crate::os::stdio::{non_blocking, widen_pipe};
use crate::os::{self, Step, file};
use crate::place::sandbox;

struct Remote {
    folders: Folders,
    reporter: Mutex<Reporter>,
}

/// Serves the channel on stdin and stdout, for the screen of this profile.
pub(crate) fn run(profile: &str, tenant: &str, storage: String) -> os::Result<()> {
    let folders = Folders::take(profile, tenant, storage)?;
    let remote = Arc::new(Remote { reporter: Mutex::new(Reporter::new(folders.state.clone())), folders });
    let greeting = sandbox::identity(false)?;
    let serve = || {
        writeln!(io::stdout(), "{greeting}")?;
        let runtime = os::runtime()?;
        let served = runtime.block_on(async {
            // Under sshd these may be sockets, which are read and written just like pipes.
            os::reserve_thread()?;
            let reader = pipe::Receiver::from_owned_fd_unchecked(non_blocking(io::stdin())?)?;
            let writer = pipe::Sender::from_owned_fd_unchecked(non_blocking(io::stdout())?)?;
            widen_pipe(&writer);
            let accept = |stream| drop(tokio::spawn(Arc::clone(&remote).serve(stream)));
            io::Result::Ok(
                mux::drive(BufReader::with_capacity(1 << 16, reader), writer, Role::Remote(&accept)).await,
            )
        });
        // Dropping the runtime would hang up on each call, and so end the programs that `exec` has opened.
        std::mem::forget(runtime);
        served.map(|ending| tracing::debug!("{ending}"))
    };
    serve().step("serve", "the channel")
}

impl Remote {
    /// A stream that cannot be served is dropped, which the other end sees as a hang-up.
    async fn serve(self: Arc<Self>, mut stream: Stream) -> io::Result<()> {
        let state = &self.folders.state;
        match Purpose::of(stream.read_u8().await?).ok_or(io::ErrorKind::InvalidData)? {
            Purpose::Heartbeat => {
                let mut request = Vec::new();
                stream.read_to_end(&mut request).await?;
                let heartbeat = serde_json::from_slice(&request)?;
                let report = os::blocking(move || os::lock(&self.reporter).handle_heartbeat(heartbeat));
                let report = report.await.map_err(|error| error.to_string());
                stream.write_all(&serde_json::to_vec(&report)?).await?;
                stream.shutdown().await?;
            }
            Purpose::Control => {
                let socket = Connection::on_thread(move |client| calls::serve(&self.folders, client))?;
                mux::splice(os::asynchronous(socket)?, stream, || async {}).await;
            }
            Purpose::Guest => {
                let socket = os::blocking(move || calls::connect_to_guest(&self.folders.state)).await;
                let socket =
                    socket.or_else(|error| Connection::on_thread(|client| client.serve(|_| Err(error))))?;
                mux::splice(os::asynchronous(socket)?, stream, || async {}).await;
            }
            Purpose::Rfb => {
                let xvnc = file::connect(&state.rfb_socket())?;
                // It wakes the browser.
                state.touch_activity();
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
