//! The gate's rules, for any bytes from a program and from the server.

use std::time::Instant;

use super::client::{Client, Cookies, Mode};
use super::server::{EXTENSIONS, Installed, Server};
use super::wire::{Fields as _, Request};
use super::{requests, setup};

pub(super) const BASE: u32 = 0x0040_0000;

/// Its extensions have the opcodes from 128 up, in the order of [`EXTENSIONS`].
pub(super) fn server() -> Server {
    let mut next_event = 64;
    let extensions = EXTENSIONS.into_iter().zip(128..).map(|((extension, _, events), opcode)| {
        next_event += events;
        Installed { extension, opcode, events: next_event - events..next_event }
    });
    Server {
        root: 0x100,
        resource_mask: 0x001f_ffff,
        extensions: extensions.collect(),
        devices: vec![2, 3],
        gated: [BASE].into(),
        ..Server::default()
    }
}

pub(super) fn cookies() -> Cookies {
    Cookies { published: vec![1; 16], of_server: vec![2; 16] }
}

/// A client that the server has accepted, with nothing in its buffers.
pub(super) fn connected(server: &Server, now: Instant) -> Client {
    let mut client = Client::new(Mode::Open, None);
    client.handle_client(&setup::greeting(&cookies().published), now);
    client.pass_requests(server, &cookies()).expect("it has the cookie");
    client.handle_server(
        &[&[1, 0, 0, 0, 0, 0][..], &3_u16.to_ne_bytes(), &[0; 4], &BASE.to_ne_bytes(), &[0; 4]].concat(),
    );
    client.pass_messages(server, false, now);
    client.to_server.clear();
    client.to_program.clear();
    client
}

/// The bytes are steps. Each has a byte for its kind and one for its length.
pub(crate) fn traffic(mut bytes: &[u8]) {
    let (server, now) = (server(), Instant::now());
    setup::check(bytes, &cookies().published);
    let mut client = connected(&server, now);
    while let [kind, length, rest @ ..] = bytes {
        let (piece, rest) = rest.split_at(rest.len().min(usize::from(*length)));
        bytes = rest;
        match kind % 5 {
            0 => client.handle_client(piece, now),
            1 => client.handle_server(piece),
            mode => {
                client.set_mode([Mode::Open, Mode::Asleep, Mode::Awake][usize::from(mode - 2)], &server, now);
            }
        }
        client.pass_messages(&server, true, now);
        let ours = client.to_server.len();
        let outcome = client.pass_requests(&server, &cookies());
        assert!(
            client.mode() != Mode::Asleep || client.to_server.len() == ours,
            "a sleeping program is not heard"
        );

        let mut sent = client.to_server.split();
        while !sent.is_empty() {
            let length =
                Request::frame(&sent, true).ok().flatten().expect("only whole requests reach the server");
            let mut request = sent.split_to(length);
            let request = Request::new(&mut request);
            if client.mode() != Mode::Open {
                assert!(!requests::is_input(&request, &server), "no input passes during a hold");
                let reads_screen =
                    request.major == 73 /* GetImage */ && server.base_of(request.card32(4)) != BASE;
                assert!(
                    !reads_screen && request.major != 44, /* QueryKeymap */
                    "nothing is read during a hold"
                );
            }
        }
        if outcome.is_err() {
            return;
        }
    }
}
