//! The keys and buttons that a viewer has down, kept so that they can be let go on its behalf.

use super::framer::{Kind, POINTER_EVENT_LEN};

/// More keys than X has keycodes cannot be down at once.
const MAX_KEYS: usize = 256;

const SHIFT: u32 = 0xffe1;

#[derive(Default)]
pub(super) struct Held {
    /// For each key that is down, oldest first, the message that releases it.
    keys: Vec<Vec<u8>>,
    /// The last pointer event let through since the viewer gained control.
    pointer: Option<[u8; POINTER_EVENT_LEN]>,
}

impl Held {
    /// Notes one whole message of the holder and adds what Xvnc should get for it to `output`.
    pub(super) fn pass(&mut self, kind: Kind, message: Vec<u8>, output: &mut Vec<Vec<u8>>) {
        match (kind, message.as_slice()) {
            (Kind::Key, &[_, down, _, _, ref keysym @ ..]) => {
                self.lead_in(down != 0, keysym, output);
                self.note_key(down != 0, [&[4, 0, 0, 0], keysym].concat(), output);
            }
            (Kind::QemuKey, &[_, _, high, low, ref key @ ..]) => {
                self.lead_in([high, low] != [0, 0], key, output);
                self.note_key([high, low] != [0, 0], [&[255, 0, 0, 0], key].concat(), output);
            }
            (Kind::Pointer, &[_, buttons, x0, x1, y0, y1]) => {
                // Xvnc presses only buttons that it does not remember as down, and it remembers
                // those of a viewer that vanished. A plain move first makes the click land.
                if self.pointer.is_none() && buttons != 0 {
                    output.push(vec![5, 0, x0, x1, y0, y1]);
                }
                self.pointer = Some([5, buttons, x0, x1, y0, y1]);
            }
            _ => {}
        }
        output.push(message);
    }

    /// Xvnc puts a foreign letter on a spare key just before it presses that. If the last key came from another
    /// device, as through XTEST, X then changes over to Xvnc's own layout and the letter is lost. A tap on Shift
    /// makes it change over first.
    fn lead_in(&self, down: bool, key: &[u8], output: &mut Vec<Vec<u8>>) {
        let is_foreign = !matches!(key, [0, 0, 0, ..0x7f, ..] | [0, 0, 0xff, ..]);
        if down && is_foreign && self.keys.is_empty() {
            output.extend([1, 0].map(|down| [[4, down, 0, 0], SHIFT.to_be_bytes()].concat()));
        }
    }

    fn note_key(&mut self, down: bool, release: Vec<u8>, output: &mut Vec<Vec<u8>>) {
        // The last four bytes name the key: its keycode in a QEMU event, else its keysym.
        self.keys
            .retain(|held| held.len() != release.len() || held.last_chunk::<4>() != release.last_chunk());
        if down {
            if self.keys.len() == MAX_KEYS {
                output.push(self.keys.remove(0));
            }
            self.keys.push(release);
        }
    }

    /// The messages that let go of everything: buttons first, then keys from newest to oldest.
    pub(super) fn release(&mut self) -> Vec<Vec<u8>> {
        let pressed = self.pointer.take().filter(|[_, buttons, ..]| *buttons != 0);
        let buttons = pressed.map(|[_, _, x0, x1, y0, y1]| vec![5, 0, x0, x1, y0, y1]);
        buttons.into_iter().chain(self.keys.drain(..).rev()).collect()
    }
}
