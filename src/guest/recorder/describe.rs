//! How each of the agent's actions reads in the timeline. Text counts only by its length.

use serde_json::Value;
use xkeysym::Keysym;

use crate::protocol::{Button, Chord, DialogAnswer, PageRequest, Request, Step, Text};
use crate::state::timeline::{Kind, Moment};

/// With their bits in DevTools.
const MODIFIERS: [(u64, Keysym); 4] =
    [(2, Keysym::Control_L), (1, Keysym::Alt_L), (4, Keysym::Super_L), (8, Keysym::Shift_L)];

/// `None` for what is no action of the agent's, and for steps, which are noted one by one.
pub(in crate::guest) fn request(request: &Request) -> Option<Moment> {
    let now = Moment::now;
    Some(match request {
        Request::Screenshot(_) | Request::SettledScreenshot | Request::Zoom(_) => now(Kind::Screenshot),
        Request::Page(PageRequest::Read { .. } | PageRequest::ListTabs)
        | Request::ListWindows
        | Request::CursorPosition => now(Kind::Read),
        Request::FocusWindow(_) | Request::OpenUrl(None) => now(Kind::Window),
        Request::Move(to) => Moment { point: Some(*to), ..now(Kind::Move) },
        Request::Click { button: Button::Left | Button::Middle | Button::Right, at, .. }
        | Request::SetButton { is_down: true, at } => Moment { point: *at, ..now(Kind::Click) },
        Request::Click { .. } => now(Kind::Scroll),
        Request::Drag { from, .. } => Moment { point: *from, ..now(Kind::Drag) },
        Request::SetButton { at, .. } => Moment { point: *at, ..now(Kind::Drag) },
        Request::HoldKeys { chord, .. } => keys(std::slice::from_ref(chord)),
        Request::Keys { chords, .. } => keys(chords),
        Request::Type(text) => typed(text),
        Request::Wait { .. } => now(Kind::Wait),
        Request::OpenUrl(Some(url)) | Request::Page(PageRequest::Open(url)) => now(Kind::Open).with_url(url),
        Request::Page(PageRequest::SelectTab(_) | PageRequest::CloseTab(_)) => now(Kind::Tabs),
        _ => return None,
    })
}

/// A file's name stays out, since a person may have added it during a hold.
pub(in crate::guest) fn step(step: &Step) -> Moment {
    Moment::now(match step {
        Step::Fill(_, text) | Step::Dialog(DialogAnswer::Enter(text)) => return typed(text),
        Step::Press(_, chords) => return keys(chords),
        Step::Goto(url) => return Moment::now(Kind::Open).with_url(url),
        Step::Click(_) => Kind::Click,
        Step::Select { .. } => Kind::Select,
        Step::Check { .. } => Kind::Check,
        Step::Hover(_) => Kind::Move,
        Step::Upload(..) => Kind::Upload,
        Step::ScrollTo(_) | Step::ScrollToEnd(..) => Kind::Scroll,
        Step::Back => Kind::Back,
        Step::WaitForText(_) | Step::WaitForElement(_) => Kind::Wait,
        Step::Dialog(_) => Kind::Dialog,
    })
}

/// A command of a DevTools client. A click's point is in the page's pixels. `params` is called only for input and addresses.
pub(in crate::guest) fn command(method: &str, params: impl FnOnce() -> Value) -> Option<Moment> {
    let kind = match method {
        "Runtime.evaluate" | "Runtime.callFunctionOn" => Kind::Script,
        "Page.captureScreenshot" => Kind::Screenshot,
        "Page.navigateToHistoryEntry" => Kind::Back,
        "Page.handleJavaScriptDialog" => Kind::Dialog,
        "DOM.setFileInputFiles" => Kind::Upload,
        "Target.closeTarget" | "Target.activateTarget" | "Page.bringToFront" => Kind::Tabs,
        "Page.reload" => Kind::Open,
        "Page.navigate" | "Target.createTarget" => {
            return Some(Moment::now(Kind::Open).with_url(params()["url"].as_str()?));
        }
        _ => return method.starts_with("Input.").then(|| input(method, &params()))?,
    };
    Some(Moment::now(kind))
}

fn input(method: &str, params: &Value) -> Option<Moment> {
    let text = |name: &str| params[name].as_str().unwrap_or_default();
    let letters = text("text").chars().filter(|letter| !letter.is_control()).count();
    Some(match (method, text("type")) {
        ("Input.dispatchMouseEvent", "mousePressed") => {
            #[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
            let point = ["x", "y"].map(|axis| params[axis].as_f64().unwrap_or_default() as i16);
            Moment { point: Some(point), ..Moment::now(Kind::Click) }
        }
        ("Input.dispatchTouchEvent", "touchStart") => Moment::now(Kind::Click),
        ("Input.dispatchMouseEvent", "mouseWheel") => Moment::now(Kind::Scroll),
        _ if letters > 0 => Moment::now(Kind::Type).with_length(letters),
        ("Input.dispatchKeyEvent", "keyDown" | "rawKeyDown") => {
            let bits = params["modifiers"].as_u64().unwrap_or_default();
            let held = MODIFIERS.iter().filter(|(bit, _)| bits & bit != 0).map(|(_, key)| *key);
            let Chord(pressed) = text("key").parse().ok()?;
            // A letter by itself comes again, in an event that has its text.
            let is_letter = text("key").chars().count() == 1 && bits.trailing_zeros() >= 3;
            (!is_letter && !pressed.iter().all(|key| key.is_modifier_key()))
                .then(|| keys(&[Chord(held.chain(pressed).collect())]))?
        }
        _ => return None,
    })
}

fn typed(text: &Text) -> Moment {
    Moment::now(Kind::Type).with_length(text.characters().count())
}

/// Keys that spell something are text too. Only shortcuts, and keys such as Return, go by their names.
fn keys(chords: &[Chord]) -> Moment {
    let is_text = |Chord(keys): &Chord| {
        let is_letter = |key: &Keysym| key.key_char().is_some_and(|letter| !letter.is_control());
        keys.iter().any(is_letter)
            && !keys.iter().any(|key| [Keysym::Control_L, Keysym::Alt_L, Keysym::Super_L].contains(key))
    };
    let name = |key: &Keysym| key.name().unwrap_or("?").trim_start_matches("XK_").trim_end_matches("_L");
    match chords.iter().filter(|chord| is_text(chord)).count() {
        0 => {
            let names = chords.iter().map(|Chord(keys)| keys.iter().map(name).collect::<Vec<_>>().join("+"));
            Moment::now(Kind::Keys).with_detail(&names.collect::<Vec<_>>().join(" "))
        }
        letters => Moment::now(Kind::Type).with_length(letters),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_clients_shortcut_is_named_and_its_letters_are_not() {
        let described = |key: &str, modifiers: u8| {
            let params = json!({"type": "rawKeyDown", "key": key, "modifiers": modifiers});
            command("Input.dispatchKeyEvent", || params).map(|moment| moment.detail)
        };
        assert_eq!(described("a", 2), Some(Some("Control+a".to_owned())));
        assert_eq!(described("Tab", 8), Some(Some("Shift+Tab".to_owned())));
        assert_eq!([described("a", 0), described("A", 8), described("Control", 2)], [None, None, None]);
    }
}
