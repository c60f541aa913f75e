//! The calls that an anchor answers, each on a thread of its own.

use std::error::Error;
use std::io::{self, Write};
use std::os::fd::AsFd as _;

use super::exec;
use super::lodging::Lodging;
use crate::desktop::keeper::{Guest, Orders, Record};
use crate::desktop::x11::{Action, ActionError, Display, Outcome};
use crate::desktop::{self, Census, Owner, Presence, Published, State, lifecycle};
use crate::hermes::{Geometry, StateDir};
use crate::lease::LeaseFile;
use crate::tether::line::Line;
use crate::tether::wire::{Answer, Call};

/// The host gets only the text of an error.
pub(super) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Calls that may last for days get only a part of the tether's quota, so that a stop always gets through.
const MAX_LASTING: usize = 64;
static LASTING: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(MAX_LASTING);

pub(super) fn serve(lodging: &Lodging, line: Line) {
    let line = line.into();
    let (answer, body) =
        answer(lodging, &line).unwrap_or_else(|error| (Answer::Failed(error.to_string()), Vec::new()));
    line.send(&answer, &body).ok();
}

fn answer(lodging: &Lodging, line: &std::sync::Arc<Line>) -> Result<(Answer, Vec<u8>)> {
    let state = &lodging.state;
    let (call, _) = line.receive(None)?;
    let is_lasting = matches!(call, Call::Exec(_) | Call::Log { follow: true });
    let seat = is_lasting.then(|| LASTING.try_acquire()).transpose();
    let _seat = seat.map_err(|_| format!("{MAX_LASTING} programs are running through `exec` already"))?;
    let answer = match call {
        Call::Act(action) => return act(state, action, line),
        Call::Thumbnail => return Ok((Answer::Picture, display(state)?.capture()?.thumbnail())),
        Call::Start { geometry, webgl } => start(lodging, geometry, webgl).map(|()| Answer::Done)?,
        Call::Stop => {
            let _start_lock = lifecycle::lock(state)?;
            let owner = Owner::find(state);
            let was_running = owner.is_some();
            lifecycle::end(state, owner);
            Answer::Stopped { was_running }
        }
        Call::Memory => Answer::Memory(Census::take().memory(state).ok_or(NOT_RUNNING)?),
        Call::Log { follow } => {
            desktop::copy_log(state, &mut Printed(line), follow, Some(line.as_fd())).map(|()| Answer::Done)?
        }
        Call::Exec(words) => Answer::Exited(exec::run(lodging, &published(state)?, &words, line)?),
        Call::Ping | Call::Permit | Call::Input => Answer::Done,
    };
    Ok((answer, Vec::new()))
}

const NOT_RUNNING: &str = "the screen is not running";

/// A screen that runs already is taken as it is, even if Hermes started it.
fn start(lodging: &Lodging, geometry: Geometry, webgl: bool) -> Result<()> {
    let state = &lodging.state;
    let start_lock = lifecycle::lock(state)?;
    match lifecycle::settle(state)?.state {
        State::Running => return Ok(()),
        State::Stopped => lifecycle::repair(state),
        other => return Err(format!("it is still {other}").into()),
    }
    let guest = Some(Guest { browser_data: lodging.browser_data()? });
    let orders = Orders {
        profile: lodging.profile.clone(),
        geometry,
        webgl,
        idle_stop: None,
        devtools_port: 0,
        guest,
    };
    lifecycle::launch(state, &orders, &start_lock)?;
    if let Some((browser, port)) =
        lodging.browser().zip(Record::load(state).and_then(|record| record.devtools_port))
    {
        browser.advertise_if_vacant(port);
    }
    Ok(())
}

fn act(state: &StateDir, action: Action, line: &Line) -> Result<(Answer, Vec<u8>)> {
    struct Permit<'a>(&'a Line);
    impl Drop for Permit<'_> {
        fn drop(&mut self) {
            self.0.send(&Answer::Struck, &[]).ok();
        }
    }
    let lease = LeaseFile::new(state.clone());
    let at_first = lease.read();
    let permit = || match line.send(&Answer::MayI, &[]).and_then(|()| line.receive(None)) {
        // A permit that was held up on its way may have been overtaken by a takeover.
        Ok((Call::Permit, _)) if lease.read() == at_first => Ok(Permit(line)),
        _ => Err(ActionError::Interrupted),
    };
    Ok(match display(state)?.perform(action, &permit)? {
        Outcome::Done => (Answer::Done, Vec::new()),
        Outcome::Position(point) => (Answer::Position(point), Vec::new()),
        Outcome::Windows(windows) => (Answer::Windows(windows), Vec::new()),
        Outcome::Picture(picture) => (Answer::Picture, picture.png()),
    })
}

/// The host hears of a crash up to a beat late, so the wait for a recovery is done here.
fn published(state: &StateDir) -> Result<Published> {
    let Presence { published, .. } = lifecycle::settle(state)?;
    Ok(published.ok_or(NOT_RUNNING)?)
}

fn display(state: &StateDir) -> Result<Display> {
    Ok(Display::connect(state, published(state)?.display)?)
}

struct Printed<'a>(&'a Line);

impl Write for Printed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(&Answer::Output { is_stderr: false }, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
