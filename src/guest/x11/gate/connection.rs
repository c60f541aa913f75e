//! One program's two sockets, with the [`Client`] between them.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use super::client::{Client, Cookies, Mode};
use super::server::Server;
use super::socket::Socket;
use crate::guest::DisplayNumber;
use crate::os::PollFlags;

pub(super) struct Connection {
    pub(super) client: Client,
    /// Unset for a program in a pid namespace that we cannot see.
    pub(super) pid: Option<i32>,
    pub(super) awake_since: Option<Instant>,
    /// The time of a press that may have gone to another program. Until that is known, this one's requests wait.
    pub(super) doubtful_press: Option<u32>,
    program: Socket,
    /// Opened once the program has shown the cookie.
    server: Option<Socket>,
    is_broken: bool,
}

impl Connection {
    pub(super) fn new(program: Socket, pid: Option<i32>, client: Client) -> Self {
        Self { client, pid, awake_since: None, doubtful_press: None, program, server: None, is_broken: false }
    }

    /// The program's socket first.
    pub(super) fn interests(&self) -> [Option<(BorrowedFd<'_>, PollFlags)>; 2] {
        let client = &self.client;
        [
            self.program.interest(client.wants_from_client(), &client.to_program),
            self.server
                .as_ref()
                .and_then(|server| server.interest(client.wants_from_server(), &client.to_server)),
        ]
    }

    pub(super) fn read(&mut self, [program, server]: [bool; 2], buffer: &mut [u8], now: Instant) {
        if program {
            self.client.handle_client(self.program.read(buffer), now);
        }
        if let Some(socket) = self.server.as_mut().filter(|_| server) {
            self.client.handle_server(socket.read(buffer));
        }
    }

    pub(super) fn pass_requests(&mut self, server: &Server, cookies: &Cookies) {
        self.is_broken |=
            self.doubtful_press.is_none() && self.client.pass_requests(server, cookies).is_err();
    }

    pub(super) fn write(&mut self, display: DisplayNumber) {
        if self.server.is_none() && !self.client.to_server.is_empty() {
            self.server = display.connect().and_then(Socket::new).ok();
            self.is_broken |= self.server.is_none();
        }
        let Some(server) = &mut self.server else {
            return self.program.write(&mut self.client.to_program, &mut Vec::new());
        };
        server.write(&mut self.client.to_server, &mut self.program.received);
        self.program.write(&mut self.client.to_program, &mut server.received);
    }

    /// The last requests of a program that has gone still reach the server, except during a hold.
    pub(super) fn is_over(&self) -> bool {
        let is_flushed = self.client.mode() != Mode::Open || self.client.to_server.is_empty();
        self.is_broken
            || (self.program.has_ended && is_flushed)
            || self.server.as_ref().is_some_and(|server| server.has_ended)
    }
}
