//! Finding out whether the X server and the window manager answer.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use x11rb::COPY_FROM_PARENT;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt as _, CreateWindowAux, Window, WindowClass};

use super::{Address, Display, XError};
use crate::guest::health::Component;
use crate::os::lock;

const TRIES: usize = 5;
const RETRY_DELAY: Duration = Duration::from_millis(50);

/// It has a thread and a connection of its own, so that nothing else that waits for X holds it up.
pub(crate) struct Probe {
    orders: mpsc::SyncSender<()>,
    findings: Arc<Mutex<Findings>>,
}

#[derive(Default)]
struct Findings {
    is_server_owing: bool,
    is_manager_owing: bool,
}

/// A window that is never shown. Only the window manager can grant a change of its size.
struct Request {
    display: Display,
    window: Window,
    width: u16,
}

impl Probe {
    pub(crate) fn start(address: Address) -> std::io::Result<Self> {
        let ((orders, taken), findings) = (mpsc::sync_channel(1), Arc::<Mutex<Findings>>::default());
        let shared = Arc::clone(&findings);
        std::thread::Builder::new().spawn(move || {
            let mut kept = None;
            for () in taken {
                let answered = kept
                    .take()
                    .map_or_else(|| Request::open(&address), Ok)
                    .and_then(|mut request| Ok((request.renew()?, request)));
                if let Ok((is_granted, request)) = answered {
                    *lock(&shared) = Findings { is_server_owing: false, is_manager_owing: !is_granted };
                    kept = Some(request);
                }
            }
        })?;
        Ok(Self { orders, findings })
    }

    /// Gives the one that has not answered since the last call, and asks both anew.
    pub(crate) fn poll(&self) -> Option<Component> {
        let mut findings = lock(&self.findings);
        let is_server_silent = std::mem::replace(&mut findings.is_server_owing, true);
        self.orders.try_send(()).ok();
        is_server_silent
            .then_some(Component::Xvnc)
            .or(findings.is_manager_owing.then_some(Component::WindowManager))
    }
}

impl Display {
    /// Returns once the window manager has dealt with all that has happened so far, or has had its time for that.
    pub(super) fn await_window_manager(&self) -> Result<(), XError> {
        let window = self.create_hidden_window()?;
        let outcome = self.is_granted_width(window, 2);
        self.x.destroy_window(window)?;
        outcome.map(drop)
    }

    /// It is never shown, and is one pixel wide.
    pub(super) fn create_hidden_window(&self) -> Result<Window, XError> {
        let (window, class) = (self.x.generate_id()?, WindowClass::INPUT_ONLY);
        self.x.create_window(
            0,
            window,
            self.root,
            0,
            0,
            1,
            1,
            0,
            class,
            COPY_FROM_PARENT,
            &CreateWindowAux::new(),
        )?;
        Ok(window)
    }

    /// Asks for a width, and says whether the window manager has granted it in good time.
    fn is_granted_width(&self, window: Window, width: u16) -> Result<bool, XError> {
        self.x.configure_window(window, &ConfigureWindowAux::new().width(u32::from(width)))?;
        for _ in 0..TRIES {
            if self.x.get_geometry(window)?.reply()?.width == width {
                return Ok(true);
            }
            std::thread::sleep(RETRY_DELAY);
        }
        Ok(false)
    }
}

impl Request {
    fn open(address: &Address) -> Result<Self, XError> {
        let display = Display::connect(address)?;
        Ok(Self { window: display.create_hidden_window()?, display, width: 1 })
    }

    /// Asks for another width, and says whether that has been granted in good time.
    fn renew(&mut self) -> Result<bool, XError> {
        if self.display.x.get_geometry(self.window)?.reply()?.width == self.width {
            self.width = self.width % 2 + 1;
        }
        self.display.is_granted_width(self.window, self.width)
    }
}
