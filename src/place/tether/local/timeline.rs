//! Keeping the timeline of a screen that is in a sandbox. Its files are on the host, where the sandbox cannot read them.

use std::io;
use std::os::unix::net::UnixStream;
use std::thread::JoinHandle;

use super::listeners::Client;
use crate::guest::{CallError, Connection};
use crate::hermes::Keeps;
use crate::os;
use crate::place::tether::wire::Purpose;
use crate::protocol::{Call, Format, Request};
use crate::state::ControlDir;
use crate::state::timeline::{Kind, MAX_PICTURE, Moment, Writer};

/// Gives the call that has to be carried to the guest, and the thread that takes its entries until that ends.
pub(super) fn subscribe(state: &ControlDir) -> io::Result<(Client, JoinHandle<Result<(), CallError>>)> {
    let ((ours, theirs), state) = (UnixStream::pair()?, state.clone());
    let thread = std::thread::Builder::new().spawn(move || keep(ours, Writer::new(state, None)))?;
    Ok(((Purpose::Guest, Box::new(os::asynchronous(theirs)?)), thread))
}

fn keep(socket: UnixStream, mut writer: Writer) -> Result<(), CallError> {
    writer.prune();
    let mut wants_pictures = writer.keeps() == Keeps::Pictures;
    let guest = Connection::open(socket, &Call::unfenced(Request::Timeline { wants_pictures }))?;
    loop {
        let ((moment, sent_at), picture) = guest.receive::<(Moment, f64)>(None)?;
        let is_sound = match moment.kind {
            Kind::Picture => {
                picture.starts_with(Format::Jpeg.signature()) && picture.len() as u64 <= MAX_PICTURE
            }
            _ => picture.is_empty(),
        };
        if let Some(moment) = moment.distrusted(os::unix_time() - sent_at).filter(|_| is_sound) {
            writer.put(moment, &picture);
        }
        if std::mem::replace(&mut wants_pictures, writer.keeps() == Keeps::Pictures) != wants_pictures {
            guest.send(&wants_pictures, &[])?;
        }
    }
}
