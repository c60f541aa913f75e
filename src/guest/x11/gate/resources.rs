//! Which resources are a client's own, and which of those show the screen.

use std::collections::{HashMap, HashSet};

use x11rb::protocol::{render, xproto as core};

use super::server::{Extension, Server};
use super::wire::{Fields as _, Request};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Surface {
    OwnWindow,
    Foreign,
}

/// A request may fail unseen, so an id stays listed until one is sent that frees it for certain.
pub(super) struct Resources {
    base: u32,
    mask: u32,
    windows: HashSet<u32>,
    /// The pictures of RENDER that are not on a pixmap of the client's own.
    pictures: HashMap<u32, Surface>,
}

impl Resources {
    pub(super) fn new(base: u32, server: &Server) -> Self {
        Self { base, mask: server.resource_mask, windows: HashSet::new(), pictures: HashMap::new() }
    }

    pub(super) fn base(&self) -> u32 {
        self.base
    }

    pub(super) fn owns(&self, resource: u32) -> bool {
        resource & !self.mask == self.base
    }

    /// A window can hold what another has left on the screen, so not even its own may be read.
    pub(super) fn may_read(&self, resource: u32) -> bool {
        self.owns(resource) && !self.windows.contains(&resource) && !self.pictures.contains_key(&resource)
    }

    pub(super) fn may_draw_on(&self, resource: u32) -> bool {
        self.owns(resource) && self.pictures.get(&resource) != Some(&Surface::Foreign)
    }

    /// Call it for each request that goes to the server.
    pub(super) fn note(&mut self, request: &Request<'_>, server: &Server) {
        let (id, drawable) = (request.card32(4), request.card32(8));
        // The server rejects a request of the wrong length.
        let is_just_the_id = request.bytes().len() == 8;
        match (request.major, server.extension(request.major), request.minor) {
            _ if !self.owns(id) => {}
            (core::CREATE_WINDOW_REQUEST, ..) => drop(self.windows.insert(id)),
            (core::DESTROY_WINDOW_REQUEST, ..) if is_just_the_id => drop(self.windows.remove(&id)),
            (_, Some(Extension::Render), render::CREATE_PICTURE_REQUEST) if !self.may_read(drawable) => {
                let surface = if self.owns(drawable) { Surface::OwnWindow } else { Surface::Foreign };
                self.pictures.entry(id).and_modify(|known| *known = surface.max(*known)).or_insert(surface);
            }
            (_, Some(Extension::Render), render::FREE_PICTURE_REQUEST) if is_just_the_id => {
                self.pictures.remove(&id);
            }
            _ => {}
        }
    }
}
