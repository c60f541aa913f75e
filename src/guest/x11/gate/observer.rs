//! The gate's own connection to the X server, on which it learns the server's numbers and hears of a person's presses.

use std::os::fd::{AsFd, BorrowedFd};

use x11rb::connection::{Connection as _, RequestConnection as _};
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, ConnectionExt as _, XIEventMask};
use x11rb::protocol::xproto::{ConnectionExt as _, EventMask};
use xkeysym::Keysym;

use super::server::{Atoms, EXTENSIONS, Installed, Server};
use crate::guest::x11::{Display, XError};

const TELLING: [&str; 7] = [
    "WM_NAME",
    "WM_ICON_NAME",
    "_NET_WM_NAME",
    "_NET_WM_ICON_NAME",
    "_NET_WM_VISIBLE_NAME",
    "_NET_WM_VISIBLE_ICON_NAME",
    "CUT_BUFFER0",
];

pub(super) enum Observation {
    /// A key or a button has gone down, at this time of the server's.
    Press(u32),
    /// A window has moved or gone, and so may have left its pixels in those beneath.
    Uncovered,
}

pub(super) struct Observer(Display);

impl Observer {
    pub(super) fn new(display: Display) -> Result<Self, XError> {
        // From version 2.1, raw events come even during a grab.
        display.x.xinput_xi_query_version(2, 2)?.reply()?;
        Ok(Self(display))
    }

    pub(super) fn survey(&self) -> Result<Server, XError> {
        let Self(display @ Display { x, .. }) = self;
        let atom = |name: &str| Ok::<_, XError>(x.intern_atom(false, name.as_bytes())?.reply()?.atom);
        let atoms = |names: &[&str]| names.iter().map(|name| atom(name)).collect::<Result<_, _>>();
        let mut extensions = Vec::new();
        for (extension, name, events) in EXTENSIONS {
            extensions.extend(x.extension_information(name)?.map(|found| Installed {
                extension,
                opcode: found.major_opcode,
                events: found.first_event..found.first_event + events,
            }));
        }
        let devices = x.xinput_xi_query_device(xinput::Device::ALL)?.reply()?.infos;
        let keymap = display.keymap()?;
        Ok(Server {
            root: display.root,
            resource_mask: x.setup().resource_id_mask,
            extensions,
            devices: devices.iter().map(|device| device.deviceid).collect(),
            atoms: Atoms {
                protocols: display.atoms.WM_PROTOCOLS,
                summons: atoms(&["WM_TAKE_FOCUS", "WM_DELETE_WINDOW", "_NET_WM_PING"])?,
                targets: atom("TARGETS")?,
                settings: atom("_XSETTINGS_SETTINGS")?,
                telling: atoms(&TELLING)?,
                nothing: atom("_BOTSCREEN_NOTHING")?,
            },
            paste_keys: [Keysym::v, Keysym::Insert].map(|key| keymap.stroke(key).map_or(0, |keys| keys[0])),
            ..Server::default()
        })
    }

    /// There is nothing to observe outside a hold.
    pub(super) fn set_watching(&self, is_watching: bool) -> Result<(), XError> {
        let (windows, presses) = if is_watching {
            (EventMask::SUBSTRUCTURE_NOTIFY, XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_BUTTON_PRESS)
        } else {
            Default::default()
        };
        let presses = xinput::EventMask { deviceid: xinput::Device::ALL_MASTER.into(), mask: vec![presses] };
        self.0.x.xinput_xi_select_events(self.0.root, &[presses])?;
        self.0.listen_to_root(windows)?;
        Ok(self.0.x.flush()?)
    }

    /// It does not wait.
    pub(super) fn next(&self) -> Result<Option<Observation>, XError> {
        while let Some(event) = self.0.x.poll_for_event()? {
            return Ok(Some(match event {
                Event::XinputRawKeyPress(press) => Observation::Press(press.time),
                Event::XinputRawButtonPress(press) => Observation::Press(press.time),
                Event::ConfigureNotify(_) | Event::UnmapNotify(_) | Event::MapNotify(_) => {
                    Observation::Uncovered
                }
                _ => continue,
            }));
        }
        Ok(None)
    }
}

impl AsFd for Observer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.x.stream().fd()
    }
}
