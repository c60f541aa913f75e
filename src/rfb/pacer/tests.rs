//! The pacer between a made-up Xvnc and a viewer at the end of a simulated link.

use std::collections::VecDeque;
use std::io::Write as _;

use flate2::write::ZlibEncoder;

use super::*;
use crate::rfb::Recoder;

const ROUND_TRIP: Duration = Duration::from_millis(100);
const NOVNC: [i32; 7] = [1, TIGHT, 16, -25, -254, FENCE, -313];
const WHOLE: [u8; 8] = [0, 0, 0, 0, 2, 0, 2, 0];

struct Bench {
    pacer: Pacer,
    now: Instant,
}

impl Bench {
    /// The screen is 512 pixels square.
    fn offering(encodings: &[i32]) -> Self {
        let mut bench = Self { pacer: Pacer::default(), now: Instant::now() };
        let greeting =
            [&b"RFB 003.008\n\x01\x01\0\0\0\0"[..], &WHOLE[4..], &[0; 16], &[0, 0, 0, 1, b'x']].concat();
        bench.pacer.handle_xvnc(greeting.into(), bench.now).unwrap();
        bench.now += ROUND_TRIP;
        bench.pacer.handle_viewer(encodings::message(encodings), bench.now).unwrap();
        bench
    }

    fn continuous() -> Self {
        let mut bench = Self::offering(&NOVNC);
        bench.pacer.handle_viewer([&[150, 1][..], &WHOLE].concat(), bench.now).unwrap();
        bench
    }

    fn update(&mut self, rectangles: &[Vec<u8>]) -> Update {
        let bytes = [vec![0, 0, 0, rectangles.len().try_into().unwrap()], rectangles.concat()].concat();
        match self.pacer.handle_xvnc(bytes.into(), self.now).unwrap().pop() {
            Some(ServerMessage::Update(update)) => update,
            other => panic!("{other:?}"),
        }
    }

    fn confirm(&mut self) {
        self.pacer.handle_viewer([&[248, 0, 0, 0, 0][..], &OUR_FENCE[5..]].concat(), self.now).unwrap();
    }

    /// Xvnc answers each request with 64 kB. Gives how long each update has waited for the link, and the last encodings.
    fn play(&mut self, bytes_a_second: u32, count: usize) -> (Vec<Duration>, Vec<i32>) {
        let (mut waits, mut asked, mut confirmations) = (Vec::new(), Vec::new(), VecDeque::new());
        let mut link_free_at = self.now;
        while waits.len() < count || !confirmations.is_empty() {
            self.now += Duration::from_millis(1);
            if confirmations.pop_front_if(|time| *time <= self.now).is_some() {
                self.confirm();
            }
            for message in self.pacer.poll_output(self.now) {
                if message[0] == 2 {
                    asked = encodings::of(&message);
                } else if waits.len() < count {
                    let update =
                        self.update(&[
                            [&[0, 0, 0, 0, 0, 125, 0, 128, 0, 0, 0, 0][..], &vec![0; 64_000]].concat()
                        ]);
                    let size = self.pacer.dispatch(&update, self.now).len();
                    waits.push(link_free_at.saturating_duration_since(self.now));
                    link_free_at =
                        link_free_at.max(self.now) + Duration::from_secs(size as u64) / bytes_a_second;
                    confirmations.push_back(link_free_at + ROUND_TRIP);
                } else {
                    self.pacer.dispatch(&Update::default(), self.now);
                    confirmations.push_back(link_free_at.max(self.now) + ROUND_TRIP);
                    while let Some(time) = confirmations.pop_front() {
                        self.now = time;
                        self.confirm();
                    }
                }
            }
        }
        (waits, asked)
    }
}

/// Rectangles of 512 by 128 as Xvnc sends them with no JPEG.
fn many_colours(
    zlib: &mut ZlibEncoder<Vec<u8>>,
    count: u16,
    mut colour: impl FnMut(usize) -> u8,
) -> Vec<Vec<u8>> {
    let rectangle = |row: u16| {
        zlib.write_all(&(0..3 << 16).map(&mut colour).collect::<Vec<_>>())
            .and_then(|()| zlib.flush())
            .unwrap();
        let data = std::mem::take(zlib.get_mut());
        let [low, middle, high] = [0, 7, 14].map(|shift| (data.len() >> shift).to_le_bytes()[0]);
        let area = Area { x: 0, y: 128 * row, width: 512, height: 128 };
        [area.to_bytes(), vec![0, 0, 0, 7, 0, low | 0x80, middle | 0x80, high], data].concat()
    };
    (0..count).map(rectangle).collect()
}

#[test]
fn a_slow_link_is_kept_busy_and_no_update_waits_for_it() {
    let mut bench = Bench::continuous();
    let begun = bench.now;
    let (waits, asked) = bench.play(125_000, 20);
    assert!(waits.iter().all(|wait| *wait < Duration::from_millis(5)), "{waits:?}");
    // The link alone takes 10.24 s, and a round trip for each update would add 2.
    assert!(bench.now - begun < Duration::from_millis(10_600), "{:?}", bench.now - begun);
    assert_eq!(asked, [1, TIGHT, FENCE, -313, COMPRESSION_FOR_SLOW_LINK]);
}

#[test]
fn an_update_that_takes_long_to_code_is_asked_for_that_much_earlier() {
    let (mut bandwidth, mut now) = (Bandwidth::new(ROUND_TRIP, Instant::now()), Instant::now());
    let (coding, crossing) = (Duration::from_millis(150), Duration::from_millis(400));
    for _ in 0..2 {
        bandwidth.handle_sent(100_000, now, now + coding);
        now += coding + crossing + ROUND_TRIP;
        bandwidth.handle_confirmation(now);
    }
    bandwidth.handle_sent(100_000, now, now + coding);
    assert!((bandwidth.free_at().unwrap() - now).abs_diff(crossing) < Duration::from_millis(1));
}

#[test]
fn the_pace_and_the_coding_follow_a_link_that_changes() {
    let (mut bench, begun) = (Bench::continuous(), Instant::now());
    assert_eq!(bench.play(10_000_000, 60).1, [1, TIGHT, -25, -254, FENCE, -313]);
    assert!(bench.now - begun < Duration::from_secs(2), "a long round trip does not limit a fast link");
    let (waits, asked) = bench.play(125_000, 30);
    assert!(waits[8..].iter().all(|wait| *wait < Duration::from_millis(20)), "{waits:?}");
    assert!(!asked.contains(&-25));
    assert!(bench.play(10_000_000, 30).1.contains(&-25));
}

#[test]
fn a_viewer_without_continuous_updates_gets_one_for_each_request() {
    let (mut bench, request) = (Bench::offering(&[TIGHT, -25]), [&[3, 1][..], &WHOLE].concat());
    bench.pacer.poll_output(bench.now);
    for _ in 0..3 {
        assert_eq!(bench.pacer.deadline(), None);
        bench.now += ROUND_TRIP;
        bench.pacer.handle_viewer(request.clone(), bench.now).unwrap();
        assert_eq!(bench.pacer.poll_output(bench.now), std::slice::from_ref(&request));
        assert_eq!(bench.pacer.dispatch(&Update::default(), bench.now), [0; 4]);
    }
}

#[test]
fn a_viewer_without_fences_that_gets_two_updates_for_one_request_is_not_stalled() {
    let (mut bench, request) = (Bench::offering(&[TIGHT, -25]), [&[3, 1][..], &WHOLE].concat());
    for _ in 0..100 {
        bench.pacer.dispatch(&Update::default(), bench.now);
        bench.pacer.dispatch(&Update::default(), bench.now);
        bench.now += ROUND_TRIP;
        bench.pacer.handle_viewer(request.clone(), bench.now).unwrap();
        bench.pacer.handle_viewer(request.clone(), bench.now).unwrap();
        assert!(bench.pacer.poll_output(bench.now).contains(&request));
    }
}

#[test]
fn a_viewer_that_turns_jpeg_off_gets_none() {
    let (mut bench, mut zlib) =
        (Bench::continuous(), ZlibEncoder::new(Vec::new(), flate2::Compression::fast()));
    bench.pacer.handle_viewer(encodings::message(&[TIGHT, FENCE]), bench.now).unwrap();
    let mut noise = fastrand::Rng::with_seed(1);
    let mut photo = bench.update(&many_colours(&mut zlib, 4, |_| noise.u8(..)));
    Recoder::default().recode(&mut photo, bench.pacer.budget()).unwrap();
    assert!(photo.0.iter().all(|rectangle| rectangle.bytes[12] == 0));
}

#[test]
fn a_viewer_without_jpeg_or_with_few_colours_is_left_alone() {
    let mut few_colours = Bench::offering(&NOVNC);
    few_colours.pacer.handle_viewer([&[0, 0, 0, 0, 8, 8][..], &[0; 14]].concat(), few_colours.now).unwrap();
    assert_eq!(few_colours.pacer.poll_output(few_colours.now)[1], encodings::message(&NOVNC));
    for mut bench in [Bench::offering(&[TIGHT, 16]), few_colours] {
        let passed = bench.pacer.handle_xvnc(Bytes::from_static(b"\x99any"), bench.now);
        assert_eq!(passed, Ok(vec![ServerMessage::Other(Bytes::from_static(b"\x99any"))]));
    }
}

#[test]
fn a_photo_is_coded_to_fit_and_sharpened_piece_by_piece_once_the_screen_is_still() {
    let (mut bench, mut recoder) = (Bench::continuous(), Recoder::default());
    let (mut zlib, mut noise) =
        (ZlibEncoder::new(Vec::new(), flate2::Compression::fast()), fastrand::Rng::with_seed(1));
    bench.play(125_000, 3);
    let budget = bench.pacer.budget();
    let mut photo = bench.update(&many_colours(&mut zlib, 4, |_| noise.u8(64..192)));
    recoder.recode(&mut photo, budget).unwrap();
    assert!(photo.0.iter().all(|rectangle| rectangle.kind == Kind::Blurred));
    assert!(bench.pacer.dispatch(&photo, bench.now).len() <= budget);

    let mut sharpened = 0;
    while let Some(deadline) = bench.pacer.deadline() {
        bench.now = bench.now.max(deadline);
        for request in bench.pacer.poll_output(bench.now).iter().filter(|request| request[..2] == [3, 0]) {
            let pixels = Area::read(&request[2..]).pixels();
            assert!(pixels <= budget);
            sharpened += pixels;
            let fill = bench.update(&[[&request[2..], &[0, 0, 0, 7, 0x80, 1, 2, 3]].concat()]);
            bench.pacer.dispatch(&fill, bench.now);
            bench.now += ROUND_TRIP;
            bench.confirm();
        }
    }
    assert_eq!(sharpened, 512 * 512);

    // Coloured text is smaller without loss, and so needs no second pass.
    let mut text = bench.update(&many_colours(&mut zlib, 4, |at| (at % 48 * 37).to_le_bytes()[0]));
    recoder.recode(&mut text, budget).unwrap();
    assert!(text.0.iter().all(|rectangle| (rectangle.kind, rectangle.bytes[12]) == (Kind::Pixels, 0)));
}

#[test]
fn text_passes_untouched_until_it_does_not_fit_and_from_then_on_comes_in_our_own_stream() {
    let (mut bench, mut recoder) = (Bench::continuous(), Recoder::default());
    let (mut zlib, mut noise) =
        (ZlibEncoder::new(Vec::new(), flate2::Compression::fast()), fastrand::Rng::with_seed(1));
    let mut recode = |budget| {
        let indices: Vec<_> = (0..1 << 16).map(|at| if at % 8 == 0 { noise.u8(..) } else { 255 }).collect();
        zlib.write_all(&indices).and_then(|()| zlib.flush()).unwrap();
        let data = std::mem::take(zlib.get_mut());
        let [low, middle, high] = [0, 7, 14].map(|shift| (data.len() >> shift).to_le_bytes()[0]);
        let greys = (0..=255).flat_map(|grey| [grey; 3]).collect();
        let area = Area { x: 0, y: 0, width: 512, height: 128 }.to_bytes();
        let sent = [area, vec![0, 0, 0, 7, 0x60, 1, 255], greys, vec![low | 0x80, middle | 0x80, high], data]
            .concat();
        let mut update = bench.update(std::slice::from_ref(&sent));
        recoder.recode(&mut update, budget).unwrap();
        (sent, update.0.remove(0))
    };
    let (sent, fitting) = recode(100_000);
    assert_eq!(fitting.bytes, sent);
    let (sent, reduced) = recode(10_000);
    assert!(reduced.kind == Kind::Blurred && reduced.bytes.len() < sent.len() / 2);
    let (sent, sharp) = recode(100_000);
    assert_eq!((sharp.kind, sharp.bytes[12], &sharp.bytes[13..783]), (Kind::Pixels, 0x40, &sent[13..783]));
}
