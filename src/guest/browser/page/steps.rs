//! One step of the tool `page`.

use std::time::{Duration, Instant};

use serde_json::json;

use super::driver::Driver;
use super::element::{RETRY_DELAY, USABLE_TIMEOUT};
use super::error::{PageError, Result, unless_changed};
use super::references::References;
use crate::guest::recorder::describe;
use crate::protocol::{Chord, DialogAnswer, Step};
use crate::state::timeline::Moment;

const WAIT_TIMEOUT: Duration = Duration::from_secs(20);

impl Driver<'_> {
    /// Gives a remark if the step has not had quite the effect that was asked for.
    pub(super) fn take_step(
        &mut self,
        step: Step,
        references: &References,
        note: &dyn Fn(Moment),
    ) -> Result<Option<&'static str>> {
        let (known, navigations) =
            (self.tabs()?.into_iter().map(|tab| tab.id).collect::<Vec<_>>(), self.tab.navigations);
        let is_goto = matches!(step, Step::Goto(_));
        // Where the pointer has gone is known only afterwards.
        let (moment, points) = (describe::step(&step), matches!(step, Step::Click(_) | Step::Hover(_)));
        if !points {
            note(moment.clone());
        }
        let outcome = self.act(step, references);
        if points {
            note(Moment {
                point: self.has_acted.then(|| self.action.display.pointer().ok()).flatten(),
                ..moment
            });
        }
        let outcome = outcome.and_then(|remark| {
            self.follow_tab(&known)?;
            if self.tab.navigations != navigations {
                self.settle()?;
                self.check_load()?;
            }
            Ok(remark)
        });
        match outcome {
            // These are what the step has led to, unless they came before its input.
            Err(PageError::Dialog(_) | PageError::PrintPreview) if self.has_acted => Ok(None),
            Err(PageError::Closed) if self.has_acted && !is_goto => self.attach_to_front().map(|()| None),
            other => other,
        }
    }

    fn act(&mut self, step: Step, references: &References) -> Result<Option<&'static str>> {
        self.has_acted = false;
        let usable = |driver: &mut Self, reference| driver.find(references, reference, true, USABLE_TIMEOUT);
        let shown = |driver: &mut Self, reference| driver.find(references, reference, false, USABLE_TIMEOUT);
        match step {
            Step::Click(target) => {
                usable(self, target).and_then(|element| self.click(&element, &Chord::default()))?;
            }
            Step::Fill(field, text) => {
                return usable(self, field)
                    .and_then(|field| self.fill(&field, &text.characters().collect::<String>()));
            }
            Step::Select { list, option, is_on } => {
                usable(self, list).and_then(|list| self.select(&list, &option, is_on))?;
            }
            Step::Check { target, is_on } => {
                usable(self, target).and_then(|element| self.check(&element, is_on))?;
            }
            Step::Hover(target) => shown(self, target).and_then(|element| self.hover(&element))?,
            Step::Upload(target, names) => {
                usable(self, target).and_then(|element| self.upload(&element, &names))?;
            }
            Step::Press(target, chords) => {
                let element = target.map(|target| usable(self, target)).transpose()?;
                self.press(element.as_ref(), &chords)?;
            }
            Step::ScrollTo(target) => {
                shown(self, target).and_then(|element| self.run::<()>(&element.handle, "show", &[]))?;
            }
            Step::ScrollToEnd(target, end) => {
                let start = match target {
                    Some(target) => shown(self, target)?.handle,
                    None => self.top_world()?,
                };
                self.run::<()>(&start, "scrollToEnd", &[json!(end)])?;
            }
            Step::Goto(path) if path.starts_with('/') => {
                let url = url::Url::parse(&self.front()?.url).and_then(|base| base.join(&path));
                self.go_to(
                    url.map_err(|_| PageError::failed("this page belongs to no site, so give a whole URL"))?
                        .as_str(),
                )?;
            }
            Step::Goto(url) => drop(self.go_to(&url)?),
            Step::Back => self.go_back()?,
            Step::WaitForText(text) => self.wait_for_text(&text)?,
            Step::WaitForElement(target) => drop(self.find(references, target, true, WAIT_TIMEOUT)?),
            Step::Dialog(answer) => self.answer_dialog(answer)?,
        }
        Ok(None)
    }

    fn wait_for_text(&mut self, text: &str) -> Result<()> {
        let begun = Instant::now();
        while !unless_changed(self.outline())?.is_some_and(|outline| outline.contains(text)) {
            if begun.elapsed() >= WAIT_TIMEOUT {
                return Err(PageError::failed(format!(
                    "the text has not appeared in {} s",
                    WAIT_TIMEOUT.as_secs()
                )));
            }
            self.pause(4 * RETRY_DELAY)?;
        }
        Ok(())
    }

    fn answer_dialog(&mut self, answer: DialogAnswer) -> Result<()> {
        self.wait_until(USABLE_TIMEOUT, |driver| driver.tab.dialog.is_some())?;
        let dialog = self
            .tab
            .dialog
            .clone()
            .ok_or_else(|| PageError::failed("no alert, confirm or prompt is open"))?;
        let (accept, text) = match answer {
            DialogAnswer::Accept => (true, dialog.default_text),
            DialogAnswer::Dismiss => (false, String::new()),
            DialogAnswer::Enter(text) if dialog.r#type == "prompt" => (true, text.characters().collect()),
            DialogAnswer::Enter(_) => {
                return Err(PageError::failed(
                    "this dialog takes no text; give `accept` or `dismiss` as the value",
                ));
            }
        };
        self.client.answer_dialog(&self.tab.id, accept, &text)?;
        (self.tab.dialog, self.has_acted) = (None, true);
        // The page's script goes on from here, and may open the next dialog or leave the page.
        self.settle()
    }
}
