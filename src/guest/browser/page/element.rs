//! From a reference to its element, and what is done to a field.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::driver::{Driver, Handle};
use super::error::{PageError, Result, unless_changed};
use super::outline::Outline;
use super::references::References;
use crate::protocol::{Chord, Reference};

/// How long a step waits for its element to be shown, enabled, still and uncovered.
pub(super) const USABLE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) const RETRY_DELAY: Duration = Duration::from_millis(50);

/// A longer text arrives as one edit, as a paste does.
const MAX_KEYS: usize = 300;

pub(super) struct Element {
    pub(super) reference: Reference,
    pub(super) handle: Handle,
    /// The elements of the frames that it is in, from the inside out.
    pub(super) frames: Vec<Handle>,
    pub(super) state: State,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct State {
    kind: Kind,
    is_connected: bool,
    is_disabled: bool,
    is_read_only: bool,
    /// Unset for what cannot be checked.
    is_checked: Option<bool>,
    is_multiple: bool,
    is_radio: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Line,
    Lines,
    /// A date, a time, a colour or a slider.
    Picked,
    Dropdown,
    Listbox,
    /// One of a row of boxes that each take a character of a code.
    Box,
    File,
    Other,
}

impl Driver<'_> {
    /// Waits until the element is on show, and for `must_be_enabled` until it is that too.
    pub(super) fn find(
        &mut self,
        references: &References,
        reference: Reference,
        must_be_enabled: bool,
        limit: Duration,
    ) -> Result<Element> {
        let stale = |cause: &str| {
            PageError::failed(format!(
                "{reference} is stale, since {cause}; take a reference from a new outline"
            ))
        };
        let identity = references.identity(reference).ok_or_else(|| stale("no recent outline has had it"))?;
        if identity.tab != self.tab.id {
            match self.attach(&identity.tab) {
                Err(PageError::Closed) => return Err(stale("its tab has closed")),
                other => other.and_then(|()| self.bring_to_front())?,
            }
        }
        let begun = Instant::now();
        loop {
            let outline = self.bare_outline()?;
            let frame = outline.frames.iter().position(|frame| frame.loader == identity.loader);
            let frame = frame.ok_or_else(|| stale("its page has been left or loaded again"))?;
            let element = unless_changed(self.element(&outline, frame, identity.node, reference))?;
            let element = element
                .filter(|element| element.state.is_connected)
                .ok_or_else(|| stale("its element has been removed"))?;
            let shown: Vec<_> = outline
                .targets()
                .filter(|target| (target.frame, target.node) == (frame, identity.node))
                .collect();
            let fault = match () {
                () if shown.is_empty() => "hidden",
                () if !shown.iter().any(|target| target.meaning == identity.meaning) => {
                    return Err(stale("its element now has another label, or is in another row"));
                }
                () if must_be_enabled && element.state.is_disabled => "disabled",
                () => return Ok(element),
            };
            if begun.elapsed() >= limit {
                return Err(PageError::failed(format!(
                    "{reference} is still {fault} after {} s",
                    limit.as_secs()
                )));
            }
            self.pause(2 * RETRY_DELAY)?;
        }
    }

    fn element(
        &mut self,
        outline: &Outline,
        frame: usize,
        node: i64,
        reference: Reference,
    ) -> Result<Element> {
        let mut handles = Vec::new();
        for (frame, node) in
            std::iter::successors(Some((frame, node)), |(frame, _)| outline.frames[*frame].owner)
        {
            let world = self.world(&outline.frames[frame].session, &outline.frames[frame].id)?;
            let asked = self.ask_for_node(&world, node);
            handles.push(self.node(&world, asked)?);
        }
        let handle = handles.remove(0);
        Ok(Element { reference, state: self.run(&handle, "inspect", &[])?, handle, frames: handles })
    }

    /// Gives the page the keyboard, unless something of Chromium's own keeps it.
    pub(super) fn take_keyboard(&mut self) -> Result<()> {
        let begun = Instant::now();
        while !self.run_in_page::<bool>("hasFocus", &[])? {
            if begun.elapsed() >= USABLE_TIMEOUT {
                return Err(PageError::failed("the page cannot have the keyboard"));
            }
            self.bring_to_front()?;
            self.pause(RETRY_DELAY)?;
        }
        Ok(())
    }

    pub(super) fn focus(&mut self, element: &Element, selects_text: bool) -> Result<()> {
        self.take_keyboard()?;
        if self.run(&element.handle, "focus", &[selects_text.into()])? {
            return Ok(());
        }
        Err(PageError::failed(format!(
            "{} does not take the keyboard; a dialog in the page may be in its way",
            element.reference
        )))
    }

    /// Gives a remark if the field has changed the text.
    pub(super) fn fill(&mut self, element: &Element, text: &str) -> Result<Option<&'static str>> {
        let (reference, text) = (element.reference, &text.replace("\r\n", "\n"));
        let refusal = |cause: &str| Err(PageError::failed(format!("{reference} {cause}")));
        match element.state.kind {
            Kind::Dropdown | Kind::Listbox => return refusal("is a list; use `select`"),
            Kind::File => return refusal("takes a file; use `upload`"),
            Kind::Other => return refusal("is not a field that takes text"),
            _ if element.state.is_read_only => {
                return refusal("is read-only; a click on it may open a picker");
            }
            Kind::Line | Kind::Box if text.contains('\n') => {
                return refusal("has one line; leave out the line break, and add a step that presses Enter");
            }
            Kind::Picked => return self.pick(element, text).map(|()| None),
            Kind::Line | Kind::Lines | Kind::Box => {}
        }
        let mut outcome = self.type_over(element, text)?;
        if outcome.as_deref() == Some("appended") {
            // The page has rewritten the old value on getting the focus, and so ended our selection of it.
            outcome = self.type_over(element, text)?;
        }
        match outcome.as_deref() {
            // A field for tags is emptied by a comma.
            Some("empty") if text.ends_with([',', ';', ' ']) => Ok(Some("the field is empty again")),
            Some("empty") => refusal("has not taken the text, and is empty"),
            Some("other" | "appended") => Ok(Some("the field holds something other than what was typed")),
            Some("removed") => {
                Ok(Some("the page has replaced or removed the field, so the text may be lost"))
            }
            _ => Ok(None),
        }
    }

    /// Says how the field then compares with the text, unless the last key has sent the form.
    fn type_over(&mut self, element: &Element, text: &str) -> Result<Option<String>> {
        self.focus(element, true)?;
        let session = &element.handle.session;
        if text.is_empty() {
            self.send_keys(
                session,
                &[json!({"key": "Delete", "code": "Delete", "windowsVirtualKeyCode": 46})],
            )?;
        } else if text.chars().count() > MAX_KEYS || text.contains(char::is_control) {
            self.call(session, "Input.insertText", json!({"text": text}))?;
        } else if element.state.kind == Kind::Box {
            for character in text.chars() {
                self.run::<()>(&element.handle, "selectFocused", &[])?;
                self.send_keys(session, &[key_for(character)])?;
            }
        } else {
            self.send_keys(session, &text.chars().map(key_for).collect::<Vec<_>>())?;
        }
        unless_changed(self.run(&element.handle, "compare", &[text.into()]))
    }

    fn pick(&mut self, element: &Element, text: &str) -> Result<()> {
        self.focus(element, false)?;
        let form = match self.run::<String>(&element.handle, "pick", &[text.trim().into()])?.as_str() {
            "" => return Ok(()),
            "date" => "2030-12-31",
            "time" => "23:59",
            "datetime-local" => "2030-12-31T23:59",
            "month" => "2030-12",
            "week" => "2030-W52",
            "color" => "#ff8800",
            _ => "a number on one of the slider's steps",
        };
        Err(PageError::failed(format!("{} takes a value such as {form}", element.reference)))
    }

    /// Keys that go straight to a frame's document. Unlike X's, they need no layout, and no menu can take them.
    fn send_keys(&mut self, session: &str, keys: &[Value]) -> Result<()> {
        self.has_acted = true;
        let mut last = None;
        for (key, kind) in keys.iter().flat_map(|key| [(key, "keyDown"), (key, "keyUp")]) {
            let mut event = key.clone();
            event["type"] = kind.into();
            last = Some(self.send(session, "Input.dispatchKeyEvent", event));
        }
        last.map_or(Ok(()), |last| self.answer::<Value>(last).map(drop))
    }

    pub(super) fn select(&mut self, list: &Element, name: &str, is_on: bool) -> Result<()> {
        let (reference, kind, is_multiple) = (list.reference, list.state.kind, list.state.is_multiple);
        if !matches!(kind, Kind::Dropdown | Kind::Listbox) {
            return Err(PageError::failed(format!(
                "{reference} is not a list of the browser's own; click it, and then click the option that appears"
            )));
        } else if !is_on && !is_multiple {
            return Err(PageError::failed(format!(
                "{reference} always has one option chosen; `select` another"
            )));
        }
        let Some(handle) = self.fetch(&list.handle, "option", &[name.into()])? else {
            let labels: Vec<String> = self.run(&list.handle, "labels", &[name.into()])?;
            return Err(PageError::Failed(
                format!("{reference} has no such option"),
                Some(format!("Options: {}", labels.join("; "))),
            ));
        };
        let option = Element {
            reference,
            state: self.run(&handle, "inspect", &[])?,
            handle,
            frames: list.frames.clone(),
        };
        if option.state.is_checked == Some(is_on) {
            return Ok(());
        } else if option.state.is_disabled {
            return Err(PageError::failed(format!("that option of {reference} is disabled")));
        } else if kind == Kind::Listbox {
            let holding = Chord(is_multiple.then_some(xkeysym::Keysym::Control_L).into_iter().collect());
            return self.toggle(&option, is_on, &holding);
        }
        self.focus(list, false)?;
        self.run::<()>(&option.handle, "stepBefore", &[])?;
        self.send_keys(
            &list.handle.session,
            &[json!({"key": "ArrowDown", "code": "ArrowDown", "windowsVirtualKeyCode": 40})],
        )?;
        unless_changed(self.run::<()>(&option.handle, "insist", &[])).map(drop)
    }

    pub(super) fn check(&mut self, element: &Element, is_on: bool) -> Result<()> {
        let reference = element.reference;
        match element.state.is_checked {
            None => {
                Err(PageError::failed(format!("{reference} does not say whether it is checked; use `click`")))
            }
            Some(is_checked) if is_checked == is_on => Ok(()),
            Some(true) if element.state.is_radio => {
                Err(PageError::failed(format!("{reference} is a radio button; check another of its group")))
            }
            Some(_) => self.toggle(element, is_on, &Chord::default()),
        }
    }

    fn toggle(&mut self, element: &Element, is_on: bool, holding: &Chord) -> Result<()> {
        self.click(element, holding)?;
        let begun = Instant::now();
        let is_unchanged = |state: State| state.is_connected && state.is_checked != Some(is_on);
        while unless_changed(self.run(&element.handle, "inspect", &[]))?.is_some_and(is_unchanged) {
            if begun.elapsed() >= USABLE_TIMEOUT {
                return Err(PageError::failed(format!(
                    "{} was clicked, and has not changed",
                    element.reference
                )));
            }
            self.pause(RETRY_DELAY)?;
        }
        Ok(())
    }
}

fn key_for(character: char) -> Value {
    let (upper, text) = (character.to_ascii_uppercase(), character.to_string());
    let code = match upper {
        'A'..='Z' => format!("Key{upper}"),
        '0'..='9' => format!("Digit{upper}"),
        ' ' => "Space".to_owned(),
        _ => return json!({"key": text, "text": text}),
    };
    json!({"key": text, "text": text, "code": code, "windowsVirtualKeyCode": u32::from(upper)})
}
