//! An RFB client that costs next to nothing.

use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::net::TcpStream;
use std::ops::Range;
use std::os::fd::{AsFd as _, OwnedFd};

use serde_json::json;

use crate::fixture::{Server, assert_has};

const WHOLE_SCREEN: [u8; 8] = [0, 0, 0, 0, 0x05, 0xa0, 0x03, 0x84];

pub(crate) struct Link {
    socket: BufReader<File>,
    /// The bytes left of the present frame.
    frame: usize,
    scratch: Vec<u8>,
}

impl Link {
    pub(crate) fn watching(server: &Server) -> Self {
        Self::through(server, false)
    }

    /// With `holds`, it takes over, so that its input goes the whole way.
    pub(crate) fn through(server: &Server, holds: bool) -> Self {
        let mut rpc = server.rpc();
        let observed = rpc.call("display.observe", json!({}));
        if holds {
            rpc.call("display.lease.acquire", json!({"viewer_id": observed["viewer_id"]}));
        }
        Self::websocket(
            &server.address,
            &format!("/api/display/ws?display_ticket={}", observed["ticket"].as_str().unwrap()),
        )
    }

    pub(crate) fn websocket(address: &str, path: &str) -> Self {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
        socket
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n{upgrade}\r\n\r\n").as_bytes())
            .unwrap();
        let mut link = Self::new(socket.into());
        let head: String =
            (&mut link.socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert_has(&head, " 101 ");
        link.greet()
    }

    fn new(socket: OwnedFd) -> Self {
        Self { socket: BufReader::with_capacity(4096, socket.into()), frame: 0, scratch: vec![0; 1 << 20] }
    }

    fn greet(mut self) -> Self {
        for (length, answer) in [(12, &b"RFB 003.008\n"[..]), (2, &[1]), (4, &[1])] {
            self.skip(length);
            self.send(answer);
        }
        let name_length = self.next::<24>()[23];
        self.skip(name_length.into());
        // Raw pixels, and fences.
        self.send(&[2, 0, 0, 2, 0, 0, 0, 0, 0xff, 0xff, 0xfe, 0xc8]);
        self.round_trip();
        self
    }

    /// A move of the pointer, and a fence that Xvnc echoes after it.
    pub(crate) fn round_trip(&mut self) {
        self.send(&[5, 0, 0, 99, 0, 99, 248, 0, 0, 0, 0x80, 0, 0, 0, 0]);
        while self.next_message().is_some() {}
    }

    pub(crate) fn ask_for_pixels(&mut self, only_changes: bool) {
        self.send(&[&[3, only_changes.into()][..], &WHOLE_SCREEN].concat());
    }

    /// Gives the size of the update, in bytes.
    pub(crate) fn fetch(&mut self, only_changes: bool) -> usize {
        self.ask_for_pixels(only_changes);
        loop {
            if let Some(size @ 1..) = self.next_message() {
                return size;
            }
        }
    }

    pub(crate) fn press(&mut self, letter: u8) {
        self.send(&[4, 1, 0, 0, 0, 0, 0, letter, 4, 0, 0, 0, 0, 0, 0, letter]);
    }

    /// From now on it takes noVNC's coding, which only [`Self::drain`] and [`Self::await_update_in`] can deal with.
    pub(crate) fn offer_jpeg(&mut self) {
        self.send(&[&[2, 0, 0, 3][..], &[7, -25, -254].map(i32::to_be_bytes).concat()].concat());
    }

    /// Takes updates until the screen is still, and leaves a request open.
    pub(crate) fn drain(&mut self) {
        let timeout = nix::poll::PollTimeout::from(150_u8);
        loop {
            self.ask_for_pixels(true);
            // Any message has Xvnc go on with its sharpening, so this moves the pointer to a place with no tooltip.
            self.send(&[5, 0, 0, 99, 2, 99]);
            let socket = nix::poll::PollFd::new(self.socket.get_ref().as_fd(), nix::poll::PollFlags::POLLIN);
            if self.socket.buffer().is_empty() && nix::poll::poll(&mut [socket], timeout) == Ok(0) {
                return;
            }
            self.next_frame();
        }
    }

    /// Returns at the first bytes of an update that begins in these rows. Xvnc may still be sharpening others.
    pub(crate) fn await_update_in(&mut self, rows: &Range<u16>) {
        while !self.next_frame().is_some_and(|top| rows.contains(&top)) {
            self.ask_for_pixels(true);
        }
    }

    /// Gives the top of the first rectangle, if the frame begins an update.
    fn next_frame(&mut self) -> Option<u16> {
        let ([kind], length) = (self.next(), self.frame);
        self.skip(length);
        (kind == 0 && length >= 7).then(|| u16::from_be_bytes([self.scratch[5], self.scratch[6]]))
    }

    /// The bytes of pixels in it, or `None` for the echo of our fence.
    fn next_message(&mut self) -> Option<usize> {
        match self.next() {
            [0] => {
                let [_, high, low] = self.next();
                Some((0..u16::from_be_bytes([high, low])).map(|_| self.rectangle()).sum())
            }
            [248] => {
                let [_, _, _, request, _, _, flags, length] = self.next();
                self.skip(length.into());
                // Xvnc sends nothing more until its own fences, by which it gauges the link, are echoed.
                let echo = [&[248, 0, 0, 0, 0, 0, 0, flags, length], &self.scratch[..length.into()]].concat();
                (request != 0).then(|| self.send(&echo)).map(|()| 0)
            }
            other => panic!("unexpected server message {other:?}"),
        }
    }

    fn rectangle(&mut self) -> usize {
        let head = self.next::<12>();
        let side = |at: usize| usize::from(u16::from_be_bytes([head[at], head[at + 1]]));
        let bytes = side(4) * side(6) * 4;
        self.skip(bytes);
        bytes
    }

    fn send(&mut self, bytes: &[u8]) {
        // A mask of zeros leaves the bytes as they are.
        let head = [0x82, 0x80 | u8::try_from(bytes.len()).unwrap(), 0, 0, 0, 0];
        self.socket.get_mut().write_all(&[&head[..], bytes].concat()).unwrap();
    }

    fn next<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).unwrap();
        bytes
    }

    fn skip(&mut self, mut count: usize) {
        let mut scratch = std::mem::take(&mut self.scratch);
        while count > 0 {
            let piece = count.min(scratch.len());
            self.read_exact(&mut scratch[..piece]).unwrap();
            count -= piece;
        }
        self.scratch = scratch;
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = &mut self.frame;
        while *left == 0 {
            let (mut head, mut length) = ([0; 2], [0; 8]);
            self.socket.read_exact(&mut head)?;
            match head[1] {
                126 => self.socket.read_exact(&mut length[6..])?,
                127 => self.socket.read_exact(&mut length)?,
                short => length[7] = short,
            }
            *left = usize::from_be_bytes(length);
            if head[0] == 0x89 {
                self.socket.get_mut().write_all(&[0x8a, 0x80, 0, 0, 0, 0])?;
            }
        }
        let wanted = buffer.len().min(*left);
        self.socket.read(&mut buffer[..wanted]).inspect(|count| *left -= count)
    }
}
