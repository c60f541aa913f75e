//! The documents in the browser, and which of them the agent has been able to change.
//!
//! A document from before the hold is exposed: the agent may have put code in it, by DevTools, by a `javascript:` URL
//! or by the F12 window. So is any that an exposed one can reach, which takes the same origin and a related tab.

use std::collections::{HashMap, HashSet};

use super::report::Report;

/// The session that shows a document, and the id there of the watcher's world.
pub(super) type Context = (String, i64);

pub(super) struct Document {
    /// The id of its tab's target.
    pub(super) page: String,
    pub(super) report: Report,
    pub(super) is_exposed: bool,
    pub(super) has_secret: bool,
}

#[derive(Default)]
pub(super) struct Documents {
    live: HashMap<Context, Document>,
    /// Each page with the origins of its exposed documents, gone or not, since it was last loaded from the network.
    /// Through a `javascript:` URL, a document can write its own successor.
    exposed: HashSet<(String, String)>,
}

impl Documents {
    /// `related` has the page and those that may hold a handle to it. Says whether the document is seen for the first time.
    pub(super) fn note(&mut self, context: Context, page: &str, report: Report, related: &[String]) -> bool {
        let (origin, took_secret) = (report.origin.clone(), report.took_secret);
        let is_made_by_script =
            ["blob:", "data:", "file:", "filesystem:"].iter().any(|scheme| report.url.starts_with(scheme));
        let is_reached = related.iter().any(|other| self.exposed.contains(&(other.clone(), origin.clone())));
        let is_first = !self.live.contains_key(&context);
        let is_exposed = is_first && (!report.is_new || is_made_by_script || is_reached);
        let unknown = || Document {
            page: page.to_owned(),
            report: Report::default(),
            is_exposed: false,
            has_secret: false,
        };
        self.live.entry(context).or_insert_with(unknown).report = report;

        // Code and secrets both spread to every document that this one can reach, itself included.
        for other in self
            .live
            .values_mut()
            .filter(|other| related.contains(&other.page) && other.report.origin == origin)
        {
            other.has_secret |= took_secret;
            if is_exposed {
                other.is_exposed = true;
                self.exposed.insert((other.page.clone(), origin.clone()));
            }
        }
        is_first
    }

    /// For a page that has been loaded from the network. The end of its frames in other processes may be told later.
    pub(super) fn forget(&mut self, page: &str) {
        self.live.retain(|_, document| document.page != page);
        self.exposed.retain(|(other, _)| other != page);
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Context, &Document) -> bool) {
        self.live.retain(|context, document| keep(context, document));
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&Context, &Document)> + Clone {
        self.live.iter()
    }

    pub(super) fn of<'a>(&'a self, page: &'a str) -> impl Iterator<Item = &'a Document> + Clone {
        self.live.values().filter(move |document| document.page == page)
    }

    pub(super) fn top<'a>(&'a self, page: &'a str) -> Option<&'a Document> {
        self.of(page).find(|document| document.report.is_top)
    }

    /// The pages among `related` from which code could get back into `page` once that has been loaded afresh.
    pub(super) fn accomplices(&self, page: &str, related: &[String]) -> Vec<String> {
        let shares_origin =
            |other: &Document| self.of(page).any(|own| own.report.origin == other.report.origin);
        let is_accomplice = |other: &&String| {
            *other != page && self.of(other).any(|other| other.is_exposed && shares_origin(other))
        };
        related.iter().filter(is_accomplice).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_document_is_exposed_only_by_an_exposed_one_of_its_origin_in_a_related_tab() {
        for (origin, page, expected) in
            [("a", "popup", true), ("b", "popup", false), ("a", "stranger", false), ("a", "old", false)]
        {
            let mut documents = Documents::default();
            let report = |origin: &str, is_new| Report {
                origin: origin.to_owned(),
                is_top: true,
                is_new,
                ..Report::default()
            };
            let related = if page == "stranger" {
                vec![page.to_owned()]
            } else {
                vec!["old".to_owned(), "popup".to_owned()]
            };
            documents.note(("s".to_owned(), 1), "old", report("a", false), &related);
            if page == "old" {
                documents.forget(page);
            }
            documents.note(("s".to_owned(), 2), page, report(origin, true), &related);
            assert_eq!(documents.top(page).unwrap().is_exposed, expected, "{origin} in {page}");
        }
    }
}
