//! The screen's size, through the X extension RANDR 1.3.

use x11rb::connection::Connection as _;
use x11rb::protocol::randr::{ConnectionExt as _, ModeInfo, Rotation};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateWindowAux, Timestamp, Window, WindowClass};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{COPY_FROM_PARENT, CURRENT_TIME, NONE};

use super::{Display, XError};
use crate::hermes::Geometry;

impl Display {
    /// When the size was last set, by anyone.
    pub(super) fn resized_at(&self) -> Result<Timestamp, XError> {
        Ok(self.x.randr_get_screen_resources_current(self.root)?.reply()?.timestamp)
    }

    /// Leaves the screen with one monitor, however many a viewer has made.
    pub(super) fn resize(&self, Geometry { width, height }: Geometry) -> Result<(), XError> {
        let resources = self.x.randr_get_screen_resources_current(self.root)?.reply()?;
        let (&crtc, &output) =
            resources.crtcs.first().zip(resources.outputs.first()).ok_or(XError::Lacks("a monitor"))?;
        let mode = if let Some(known) =
            resources.modes.iter().find(|mode| (mode.width, mode.height) == (width, height))
        {
            known.id
        } else {
            // The plain name can be taken by a mode that a viewer's resize has left, and that no list shows.
            let name = format!("{width}x{height}_{}", hex::encode(crate::os::random::<4>()));
            // Programs pace their frames by this rate of 60 Hz.
            let dot_clock = u32::from(width) * u32::from(height) * 60;
            let name_len = name.len().try_into().unwrap_or_default();
            let info = ModeInfo {
                width,
                height,
                htotal: width,
                vtotal: height,
                dot_clock,
                name_len,
                ..ModeInfo::default()
            };
            self.x.randr_create_mode(self.root, info, name.as_bytes())?.reply()?.mode
        };
        self.x.randr_add_output_mode(output, mode)?;

        // A screen cannot be smaller than its monitors, so they are off meanwhile. The grab hides that from programs.
        let set = |crtc, mode, outputs: &[_]| {
            self.x.randr_set_crtc_config(
                crtc,
                CURRENT_TIME,
                resources.config_timestamp,
                0,
                0,
                mode,
                Rotation::ROTATE0,
                outputs,
            )
        };
        self.x.grab_server()?;
        let cover = self.cover_screen()?;
        for &each in &resources.crtcs {
            set(each, NONE, &[])?.discard_reply_and_errors();
        }
        let millimetres = |pixels: u16| u32::from(pixels) * 254 / 960;
        let sized = self.x.randr_set_screen_size(
            self.root,
            width,
            height,
            millimetres(width),
            millimetres(height),
        )?;
        let shown = set(crtc, mode, &[output])?;
        self.x.destroy_window(cover)?;
        self.x.ungrab_server()?;
        sized.check()?;
        shown.reply()?;

        // These fail for Xvnc's own modes, and keep ours from piling up.
        for other in resources.modes.iter().filter(|other| other.id != mode) {
            self.x.randr_delete_output_mode(output, other.id)?.ignore_error();
            self.x.randr_destroy_mode(other.id)?.ignore_error();
        }
        Ok(self.x.sync()?)
    }

    /// Xvnc 1.12 crashes if the pointer's shape changes in the middle of a resize, since it then draws that for its viewers from
    /// the pixels that it has just freed. Over this window, the shape stays the same.
    fn cover_screen(&self) -> Result<Window, XError> {
        let (cover, size, class) = (self.x.generate_id()?, i16::MAX.cast_unsigned(), WindowClass::INPUT_ONLY);
        let unmanaged = CreateWindowAux::new().override_redirect(1);
        self.x.create_window(
            0,
            cover,
            self.root,
            0,
            0,
            size,
            size,
            0,
            class,
            COPY_FROM_PARENT,
            &unmanaged,
        )?;
        self.x.map_window(cover)?;
        Ok(cover)
    }
}
