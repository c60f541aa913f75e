//! How the guest answers one call. Each runs on a thread of its own.

use std::os::fd::AsFd as _;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::Guest;
use crate::guest::Connection;
use crate::guest::browser::gate::{self, Gate, GateError};
use crate::guest::browser::page::{self, PageError};
use crate::guest::folder::FolderError;
use crate::guest::health;
use crate::guest::recorder::{Subscriber, describe};
use crate::guest::x11::{Action, ActionError, Display, XError};
use crate::lease::{Side, Term};
use crate::os;
use crate::protocol::{
    Access, BrowserFocus, Button, Call, Choice, Keyboard, PageReport, Recipient, Reply, Request, Room,
};
use crate::state::timeline::{Kind, Moment};

/// How often a call that waits looks whether it is still wanted.
const CHECK_PERIOD: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(
        "this version of botscreen did not start this screen, and so has no hold of its browser; run `botscreen stop`, then `botscreen start`"
    )]
    NoBrowser,
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Browser(#[from] GateError),
    #[error(transparent)]
    Page(#[from] PageError),
    #[error(transparent)]
    Folder(#[from] FolderError),
}

impl From<XError> for Error {
    fn from(error: XError) -> Self {
        Self::Action(error.into())
    }
}

impl Guest {
    pub(super) fn serve(&self, client: &Connection) {
        let mut press = None;
        client.serve(|call| {
            if matches!(call.request, Request::SetButton { is_down: true, .. }) {
                press = Some((call.term, self.presses.fetch_add(1, Ordering::Relaxed) + 1));
            }
            let (term, is_action) =
                (call.term, matches!(call.request.access(), Access::Agent | Access::Holder));
            let outcome = self.answer(call, client);
            if matches!(outcome, Err(_) | Ok(Reply::Page(PageReport { failure: Some(_), .. }))) && is_action {
                self.recorder.note_effect(Moment::now(Kind::Failure), term);
            }
            outcome
        });
        if press.is_some() {
            os::readable(&[client.as_fd()], None);
            let mut session = self.turn.blocking_lock();
            if press == Some((self.lease.read().term(), self.presses.load(Ordering::Relaxed))) {
                session.run(|display| display.set_button(Button::Left, false)).ok();
            }
        }
    }

    fn answer(&self, Call { term, request, limits }: Call, client: &Connection) -> Result<Reply, Error> {
        let (is_fenced, deadline) =
            (request.access().is_fenced(), limits.time.map(|time| Instant::now() + time));
        let check = || {
            // A client sends nothing after its call, so its socket is readable only once it has hung up.
            if os::is_readable(client) || (is_fenced && self.lease.read().term() != term) {
                return Err(ActionError::Interrupted);
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                Err(ActionError::OutOfTime)
            } else {
                Ok(())
            }
        };
        if is_fenced && !matches!(request, Request::Thumbnail) {
            self.last_use.note();
        }
        if is_fenced && !request.only_looks() {
            // In a sandbox, the keeper sees no other sign of a call.
            health::report_use(&self.state);
        }
        if is_fenced || matches!(request, Request::FollowLease) {
            self.follow_lease()?;
        }
        check()?;
        if let Some(moment) = describe::request(&request) {
            self.recorder.note_action(moment, term, limits.picture);
        }
        match request {
            Request::FollowLease | Request::AdmitExec => {}
            Request::Timeline { wants_pictures } => {
                self.recorder.run(&mut Subscriber { connection: client, wants_pictures });
            }
            Request::Sites => return Ok(Reply::Sites(Handle::current().block_on(self.browser()?.sites())?)),
            Request::SignOut(site) => {
                let _turn = self.turn.blocking_lock();
                Handle::current().block_on(self.browser()?.sign_out(site))?;
            }
            Request::Wait { seconds } => return Ok(Action::wait(seconds, &check)?),
            Request::Keyboard => return Ok(Reply::Keyboard(self.keyboard()?)),
            Request::Clipboard { known } => {
                let read = |display: &Display| display.clipboard(known.as_deref());
                return Ok(Reply::Clipboard(self.clipboard_reader.blocking_lock().run(read)?));
            }
            Request::ChooseFiles { origin, names } => {
                let paths =
                    names.iter().map(|name| self.browser()?.downloads.locate(name).map_err(Error::from));
                Handle::current()
                    .block_on(self.browser()?.choose_files(origin, paths.collect::<Result<_, _>>()?))?;
            }
            Request::Fit(room) => self.fit(room, &check)?,
            Request::ScrollPage { at, by } => {
                if let Some(window) = self.onlooker.blocking_lock().run(Display::active_browser)? {
                    Handle::current().block_on(self.browser()?.scroll(window, at, by))?;
                }
            }
            Request::RestorePage(url) => Handle::current().block_on(self.browser()?.restore_page(url))?,
            Request::Choose(choice) => {
                while choice == Choice::PlainBrowser && gate::is_downloading(&self.state) {
                    std::thread::sleep(10 * CHECK_PERIOD);
                    check()?;
                }
                Handle::current().block_on(self.browser()?.choose(choice))?;
            }
            Request::OpenUrl(url) => {
                let _turn = self.turn.blocking_lock();
                check()?;
                let runtime = Handle::current();
                let mut opened = std::pin::pin!(self.browser()?.open(url));
                loop {
                    match runtime.block_on(tokio::time::timeout(CHECK_PERIOD, &mut opened)) {
                        Ok(outcome) => break outcome?,
                        Err(_) => check()?,
                    }
                }
            }
            request => {
                let mut session =
                    if request.only_looks() { &self.onlooker } else { &self.turn }.blocking_lock();
                // The turn may have been long in coming, and typing changes the keyboard before its first stroke.
                check()?;
                return session.run(|display| {
                    let action =
                        Action { display, check: &check, bounds: limits.picture, await_page: &|| {} };
                    match term.side {
                        Side::Agent => self.act_for_agent(action, request, term, deadline),
                        _ => Ok(action.perform(request)?),
                    }
                });
            }
        }
        Ok(Reply::Done)
    }

    fn act_for_agent(
        &self,
        action: Action<'_>,
        request: Request,
        term: Term,
        deadline: Option<Instant>,
    ) -> Result<Reply, Error> {
        if matches!(request, Request::FrontPage) {
            return Ok(Reply::FrontPage(page::front(self.browser()?, action)?));
        }
        if let Request::Page(request) = request {
            let references = &mut self.references.blocking_lock();
            let note = &|moment| self.recorder.note_action(moment, term, None);
            return Ok(Reply::Page(page::perform(
                self.browser()?,
                action,
                deadline,
                references,
                note,
                request,
            )?));
        }
        if let Some(browser) = self.browser.as_ref().filter(|_| !request.only_looks()) {
            browser.expose();
        }
        let ask_page = || page::recipient(self.browser.as_ref()?, action);
        let recipient = match request {
            Request::Type(_) | Request::Keys { .. } | Request::HoldKeys { .. } => {
                Some(action.display.recipient_of_keys()?)
            }
            _ => None,
        };
        let is_text_for_window =
            matches!((&request, &recipient), (Request::Type(_), Some(Recipient::Window(_))));
        let recipient = is_text_for_window.then(ask_page).flatten().or(recipient);
        Ok(match (Action { await_page: &|| drop(ask_page()), ..action }.perform(request)?, recipient) {
            (Reply::Done, Some(recipient)) => Reply::Delivered(recipient),
            (reply, _) => reply,
        })
    }

    fn keyboard(&self) -> Result<Keyboard, Error> {
        let Some(gate) = &self.x_gate else { return Ok(Keyboard::Unguarded) };
        let look = |display: &Display| {
            Ok::<_, XError>((
                display.is_keyboard_gated(&gate.report()?)?,
                display.active_browser()?,
                display.has_open_menu()?,
            ))
        };
        let (is_gated, window, has_menu) = self.onlooker.blocking_lock().run(look)?;
        Ok(match Handle::current().block_on(self.browser()?.keyboard(window))? {
            _ if is_gated => Keyboard::Program,
            Keyboard::Browser(focus) if has_menu => Keyboard::Browser(BrowserFocus { page: None, ..focus }),
            in_browser => in_browser,
        })
    }

    fn fit(&self, room: Option<Room>, check: &dyn Fn() -> Result<(), ActionError>) -> Result<(), Error> {
        let mut session = self.turn.blocking_lock();
        // The hold may have ended, and the screen have been put back, while this waited for its turn.
        check()?;
        let is_resized = session.run(|display| match room {
            Some(room) => display.fit(room),
            None => display.restore_layout().map(|()| true),
        })?;
        if let Some(browser) = &self.browser {
            Handle::current().block_on(browser.fit(room.map_or(1.0, Room::zoom), is_resized))?;
        }
        Ok(())
    }

    fn browser(&self) -> Result<&Gate, Error> {
        self.browser.as_ref().ok_or(Error::NoBrowser)
    }
}
