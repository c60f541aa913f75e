//! The calls that a tether's remote end answers: what the host does for itself where a screen is on the host.

use std::io::{self, Write};
use std::os::fd::AsFd as _;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};

use super::folders::Folders;
use crate::guest::health::Message;
use crate::guest::keeper::Orders;
use crate::guest::{self, Connection, Folder, ProcessList, lifecycle, service};
use crate::hermes::{DesktopSettings, Geometry, ProxySetting};
use crate::os::file;
use crate::place::tether::exec;
use crate::protocol::{Reply, Request};
use crate::state::ControlDir;

/// Calls that may last for days get only a part of the tether's quota, so that a stop always gets through.
const MAX_LASTING: usize = 64;
static LASTING: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(MAX_LASTING);

const NOT_RUNNING: &str = "the screen is not running";

pub(super) fn serve(folders: &Folders, client: Connection) {
    let client = Arc::new(client);
    client.serve(|call| answer(folders, call.request, &client));
}

/// The host hears of a crash up to a heartbeat late, so the wait for a recovery is done here.
pub(super) fn connect_to_guest(state: &ControlDir) -> anyhow::Result<UnixStream> {
    ensure!(lifecycle::settle(state)?.published.is_some(), NOT_RUNNING);
    Ok(service::connect(state)?)
}

fn answer(folders: &Folders, request: Request, client: &Arc<Connection>) -> anyhow::Result<Reply> {
    let state = &folders.state;
    let is_lasting = matches!(request, Request::Exec(_) | Request::Log { follow: true });
    let permit = is_lasting.then(|| LASTING.try_acquire()).transpose();
    let _permit =
        permit.with_context(|| format!("{MAX_LASTING} programs are running through `exec` already"))?;
    match request {
        Request::Ping => {}
        Request::Start { geometry, webgl, settings, proxy } => {
            start(folders, geometry, webgl, *settings, proxy)?;
        }
        Request::Mend => Message::Mend.send(state)?,
        Request::DiskUse => {
            return Ok(Reply::Size(file::disk_use(&folders.browser_data()?.with_file_name(""))));
        }
        Request::Stop => {
            let _start_lock = lifecycle::lock(state)?;
            return Ok(Reply::Stopped { was_running: lifecycle::end(state) });
        }
        Request::Memory => return ProcessList::take().memory(state).map(Reply::Size).context(NOT_RUNNING),
        Request::Log { follow } => guest::copy_log(state, &mut Output(client), follow, Some(client.as_fd()))?,
        Request::Exec(words) => return Ok(Reply::Exited(exec::run(state, &folders.home, &words, client)?)),
        Request::Files(request) => {
            return Ok(Folder::beside(&folders.browser_data()?).answer(request, client)?);
        }
        other => bail!("a tether cannot {}", other.redacted()),
    }
    Ok(Reply::Done)
}

/// A screen that runs already is taken as it is, even if Hermes started it.
fn start(
    folders: &Folders,
    geometry: Geometry,
    webgl: bool,
    settings: DesktopSettings,
    proxy: ProxySetting,
) -> anyhow::Result<()> {
    let start_lock = lifecycle::lock(&folders.state)?;
    if lifecycle::is_running_or_clear(&folders.state)? {
        return Ok(());
    }
    let orders = Orders {
        profile: folders.profile.clone(),
        geometry,
        webgl,
        extensions: Vec::new(),
        confinement: None,
        devtools_port: 0,
        // The tether runs the idle stop.
        idle_stop: None,
        // The state folder is temporary here.
        browser_data: Some(folders.browser_data()?),
        // In a sandbox, Hermes's stop kills whatever names the folder, with no time left for the browser to close.
        hides_folder: true,
        // In a sandbox, Hermes expects the pid alone.
        records_start_time: false,
        settings,
        proxies: proxy.or_environment()?,
        cgroup: None,
    };
    Ok(lifecycle::launch(&folders.state, &orders, &start_lock)?)
}

struct Output<'a>(&'a Connection);

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(&Reply::Output { is_stderr: false }, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
