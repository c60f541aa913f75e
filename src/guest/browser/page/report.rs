//! Does a request, and says what has come of it.

use std::time::{Duration, Instant};

use super::driver::Driver;
use super::error::{PageError, Result, unless_changed};
use super::navigation::About;
use super::outline::{Outline, Selection, Target, quoted, shortened, without_references};
use super::references::{Identity, References};
use super::tabs;
use crate::guest::browser::chromium::is_blank;
use crate::guest::browser::gate::Tab;
use crate::protocol::{PageReport, Recipient, Step};
use crate::state::timeline::Moment;

/// The part of a call's time that is kept for telling how far it got.
const REPORT_TIME: Duration = Duration::from_secs(6);

/// How long a page may be without the keyboard while its window comes to the front.
const FOCUS_TIMEOUT: Duration = Duration::from_secs(1);

const MAX_TITLE: usize = 200;
const MAX_URL: usize = 500;
const MAX_MESSAGE: usize = 2000;

pub(super) struct Reporter<'a> {
    pub(super) driver: Driver<'a>,
    pub(super) references: &'a mut References,
}

impl Reporter<'_> {
    pub(super) fn finish(mut self, outcome: Result<()>) -> Result<PageReport> {
        self.references.save();
        match outcome {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) if self.driver.report.failure.is_none() => self.fail("", error),
            Err(error) => self.tell_of(error),
            Ok(()) => {}
        }
        for download in std::mem::take(&mut self.driver.tab.downloads) {
            let (state, name) = match download.state.as_str() {
                "completed" => {
                    ("is complete; see the tool `files`", self.driver.client.saved_as(&download.guid)?)
                }
                "canceled" => ("has failed", None),
                _ => ("has begun; the tool `files` can wait for it", None),
            };
            let name = name.and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
            self.note(format!("A download {state}."));
            self.quote(format!(
                "Download: {}",
                quoted(&shortened(&name.unwrap_or(download.name), MAX_TITLE))
            ));
        }
        Ok(self.driver.report)
    }

    pub(super) fn open(&mut self, url: &str) -> Result<()> {
        self.keeping_time(|reporter| reporter.driver.open(url))
            .or_else(|error| self.tell_if_blocked(error))?;
        let front = self
            .driver
            .tabs()?
            .into_iter()
            .find(|tab| tab.id == self.driver.tab.id)
            .ok_or(PageError::Closed)?;
        if self.driver.tab.downloads.is_empty() {
            self.quote_heading(&front.title, &front.url);
            if self.driver.tab.dialog.is_none() {
                self.tell_status(true)?;
                self.tell_obstacles(&front.url, true)?;
            }
        }
        self.driver.await_downloads()
    }

    pub(super) fn read(&mut self, find: Option<&str>, part: usize) -> Result<()> {
        self.driver.attach_to_front()?;
        let outline = match self.driver.await_document().and_then(|()| self.outline()) {
            Err(error) => return self.tell_if_blocked(error),
            Ok(outline) => outline,
        };
        self.quote_heading(&outline.title, &outline.url);
        let lines = find.map_or_else(|| outline.all(), |phrase| outline.matching(phrase));
        if lines.is_empty() {
            self.note(if find.is_some() {
                "Nothing on the page matches."
            } else {
                "The page has no text. A screenshot may show more."
            });
        }
        self.quote_part(&outline, &lines, part, find.is_some())?;
        self.tell_status(false)?;
        self.tell_obstacles(&outline.url, false)
    }

    pub(super) fn take_steps(&mut self, steps: Vec<Step>, note: &dyn Fn(Moment)) -> Result<()> {
        self.driver.attach_to_front()?;
        let (tabs, count) = (self.driver.tabs()?, steps.len());
        // A page that is about to be left may be one that hangs.
        let is_leaving = matches!(steps.first(), Some(Step::Goto(_)));
        let before = if is_leaving { None } else { self.outline().ok() };
        for (number, step) in (1..).zip(steps) {
            let name = step.name();
            match self.keeping_time(|reporter| reporter.driver.take_step(step, reporter.references, note)) {
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => {
                    let earlier = if number > 1 { " Those before it are done." } else { "" };
                    let is_blocked = matches!(
                        error,
                        PageError::Dialog(_)
                            | PageError::PrintPreview
                            | PageError::Crashed
                            | PageError::Silent
                            | PageError::AwaitsSite
                    );
                    self.fail(
                        &format!("Stopped at step {number} of {count} ({name}).{earlier} The cause: "),
                        error,
                    );
                    if is_blocked {
                        return Ok(());
                    }
                    break;
                }
                Ok(remark) => self
                    .driver
                    .report
                    .notes
                    .extend(remark.map(|remark| format!("After step {number}, {remark}."))),
            }
        }
        if self.driver.report.failure.is_none() {
            self.driver.report.notes.insert(
                0,
                if count == 1 {
                    "The step is done.".to_owned()
                } else {
                    format!("All {count} steps are done.")
                },
            );
        }
        self.tell_changes(before.as_ref(), &tabs).or_else(|error| {
            if error.is_fatal() {
                Err(error)
            } else {
                self.tell_of(error);
                Ok(())
            }
        })
    }

    fn tell_changes(&mut self, before: Option<&Outline>, earlier: &[Tab]) -> Result<()> {
        let known: Vec<_> = earlier.iter().map(|tab| tab.id.clone()).collect();
        let settled = self.keeping_time(|reporter| reporter.driver.settle());
        if matches!(settled, Err(PageError::Closed)) || self.driver.tab.opened_window.is_some() {
            self.driver.follow_tab(&known)?;
        }
        self.driver.await_downloads()?;
        let tabs = self.driver.tabs()?;
        for tab in tabs.iter().filter(|tab| !known.contains(&tab.id)) {
            let place = if tab.id == self.driver.tab.id { "and is in front" } else { "in the background" };
            self.note(format!("A new tab, {}, has opened {place}.", tabs::name(&tab.id)));
        }
        for tab in earlier.iter().filter(|old| !tabs.iter().any(|tab| tab.id == old.id)) {
            self.note(format!("The tab {} has closed.", tabs::name(&tab.id)));
        }
        if let Err(error @ (PageError::Silent | PageError::PrintPreview | PageError::AwaitsSite)) = settled {
            return Err(error);
        }
        let outline = self.outline()?;
        if let Some(before) = before.filter(|before| before.is_of_same_document(&outline)) {
            let (lines, gone) = outline.changes_since(before);
            let is_reordered = outline.is_reordered_since(before);
            if is_reordered {
                self.note("Lines have changed places; `read_page` has their new order.");
            }
            let has_download = !self.driver.tab.downloads.is_empty();
            match (lines.is_empty(), gone) {
                (true, 0) if is_reordered || has_download || before.title != outline.title => {}
                (true, 0) => self.note("The page's text has not changed."),
                (true, _) => self.note(format!("Lines that have gone from the page: {gone}.")),
                (false, 0) => self.note("These lines are new or have changed."),
                (false, _) => {
                    self.note(format!("These lines are new or have changed. Others that have gone: {gone}."));
                }
            }
            if before.title != outline.title {
                self.quote_heading(&outline.title, &outline.url);
            }
            let (text, parts) = self.render(&outline, &lines, 1);
            self.driver.report.untrusted.extend(text.filter(|text| !text.is_empty()));
            if parts > 1 {
                self.note("More has changed than fits here; call `read_page`.");
            }
        } else {
            self.quote_heading(&outline.title, &outline.url);
            self.quote_part(&outline, &outline.all(), 1, false)?;
            self.tell_status(false)?;
        }
        if !self.driver.tab.pending.is_empty() {
            self.note(
                "The page still awaits an answer from its site. Use `wait_for`, and do not repeat the step.",
            );
        }
        self.tell_obstacles(&outline.url, true)
    }

    pub(super) fn list_tabs(&mut self) -> Result<()> {
        let front = self.driver.front()?;
        for tab in self.driver.tabs()? {
            let marks = [(tab.id == front.id, " (in front)"), (tab.dialog.is_some(), " (a dialog is open)")];
            let marks: String = marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
            self.quote(format!(
                "{}{marks} {} {}",
                tabs::name(&tab.id),
                quoted(&shortened(&tab.title, MAX_TITLE)),
                shortened(&tab.url, MAX_URL)
            ));
        }
        for tab in self.driver.client.unloaded_tabs(None)?.iter().rev() {
            self.quote(format!(
                "{} (unloaded) {} {}",
                tabs::name(&tab.id),
                quoted(&tab.title),
                shortened(&tab.url, MAX_URL)
            ));
        }
        Ok(())
    }

    /// Does work that must leave time for the report.
    fn keeping_time<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let deadline = self.driver.deadline;
        self.driver.deadline = deadline.checked_sub(REPORT_TIME).unwrap_or(deadline);
        let outcome = work(self);
        self.driver.deadline = deadline;
        outcome
    }

    /// A document that is replaced while it is read is read again.
    fn outline(&mut self) -> Result<Outline> {
        unless_changed(self.driver.outline())?.map_or_else(|| self.driver.outline(), Ok)
    }

    fn render(&mut self, outline: &Outline, lines: &Selection<'_>, part: usize) -> (Option<String>, usize) {
        lines.part(part, &mut |Target { frame, node, meaning }| {
            let (tab, loader) = (self.driver.tab.id.clone(), outline.frames[frame].loader.clone());
            format!("[{}]", self.references.name(Identity { tab, loader, node, meaning }))
        })
    }

    fn quote_part(
        &mut self,
        outline: &Outline,
        lines: &Selection<'_>,
        part: usize,
        is_search: bool,
    ) -> Result<()> {
        let (text, parts) = self.render(outline, lines, part);
        let text = text.ok_or_else(|| PageError::failed(format!("`part` must be from 1 to {parts}")))?;
        if part < parts {
            let how = if is_search { " and the same `find`" } else { ", or use `find`" };
            self.note(format!(
                "This is part {part} of {parts}. For the next, call `read_page` with `part`: {}{how}.",
                part + 1
            ));
        } else if parts > 1 {
            self.note(format!("This is part {part} of {parts}."));
        }
        self.driver.report.untrusted.extend(Some(text).filter(|text| !text.is_empty()));
        Ok(())
    }

    fn quote_heading(&mut self, title: &str, url: &str) {
        self.quote(format!("Title: {}\nURL: {}", shortened(title, MAX_TITLE), shortened(url, MAX_URL)));
    }

    fn tell_status(&mut self, even_if_good: bool) -> Result<()> {
        let Some(about) = unless_changed(self.driver.run_in_page::<About>("about", &[]))? else {
            return Ok(());
        };
        if about.status >= 400 || (about.status > 0 && even_if_good) {
            self.note(format!("HTTP {}.", about.status));
        }
        if about.is_loading {
            self.note("The page is still loading.");
        }
        if about.r#type == "application/pdf" {
            self.note("This is a PDF, which only screenshots show.");
        }
        Ok(())
    }

    /// Tells of whatever Chromium has put over the page. `was_raised` says that the page has been given the keyboard.
    fn tell_obstacles(&mut self, url: &str, was_raised: bool) -> Result<()> {
        let display = self.driver.action.display;
        match display.obstacle_to_pages()? {
            Some(Recipient::Modal(title)) => {
                self.note("A window of the browser's own, such as a file chooser, blocks the page. Use it with `computer`; Escape closes it.");
                self.quote(format!("Window: {}", quoted(&shortened(&title, MAX_TITLE))));
            }
            _ if self.driver.tab.file_chooser.is_some() => {
                self.note("A file chooser is opening. Press Escape with `computer`, and use the step `upload`.");
            }
            Some(_) => self.note("A menu is open. Use it with `computer`; Escape closes it."),
            None if is_blank(url) || !display.is_browser_active()? || self.has_keyboard(was_raised)? => {}
            None => self.note(
                "Chromium itself has the keyboard, in its address bar or in a dialog of its own, such as one for a sign-in. \
                 Take a screenshot, and use `computer` or `ask_for_help`.",
            ),
        }
        Ok(())
    }

    fn has_keyboard(&mut self, waits: bool) -> Result<bool> {
        let begun = Instant::now();
        while unless_changed(self.driver.run_in_page("hasFocus", &[]))? == Some(false) {
            if !waits || begun.elapsed() >= FOCUS_TIMEOUT {
                return Ok(false);
            }
            self.driver.pause(Duration::from_millis(25))?;
        }
        Ok(true)
    }

    /// A dialog is a state of the page, and no failure of a request that only wants to see the page.
    fn tell_if_blocked(&mut self, error: PageError) -> Result<()> {
        if !matches!(error, PageError::Dialog(_) | PageError::PrintPreview) {
            return Err(error);
        }
        self.tell_of(error);
        Ok(())
    }

    fn fail(&mut self, preface: &str, error: PageError) {
        self.driver.report.failure = Some(format!("{preface}{error}"));
        self.quote_cause(error);
    }

    fn tell_of(&mut self, error: PageError) {
        self.note(format!("Now {error}."));
        self.quote_cause(error);
    }

    fn quote_cause(&mut self, error: PageError) {
        match error {
            PageError::Dialog(dialog) if dialog.r#type == "beforeunload" => {
                self.quote("confirm: \"Leave this page?\"");
            }
            PageError::Dialog(dialog) => {
                self.quote(format!(
                    "{}: {}",
                    dialog.r#type,
                    quoted(&shortened(&dialog.message, MAX_MESSAGE))
                ));
            }
            PageError::Failed(_, Some(words)) => self.quote(shortened(&words, MAX_MESSAGE)),
            PageError::Changed(cause) => tracing::trace!(cause, "a page has changed under a call"),
            _ => {}
        }
    }

    fn note(&mut self, note: impl Into<String>) {
        self.driver.report.notes.push(note.into());
    }

    fn quote(&mut self, words: impl AsRef<str>) {
        self.driver.report.untrusted.push(without_references(words.as_ref()));
    }
}
