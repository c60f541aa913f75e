//! The documents in the browser, and which of them the agent has been able to change.
//!
//! A document from before the hold is exposed: the agent may have put code in it, by DevTools, by a `javascript:` URL
//! or by the F12 window. So is any that an exposed one can reach, which takes the same origin and a related tab.

use std::collections::HashMap;

use super::report::Report;

/// The session that shows a document, and the id there of the watcher's world.
pub(super) type Context = (String, i64);

pub(super) struct Document {
    /// The id of its tab's target.
    pub(super) page: String,
    pub(super) report: Report,
    pub(super) is_exposed: bool,
}

#[derive(Default)]
pub(super) struct Documents(HashMap<Context, Document>);

impl Documents {
    /// `related` has the page and those that may hold a handle to it. Says whether the document is seen for the first time.
    pub(super) fn note(&mut self, context: Context, page: &str, report: Report, related: &[String]) -> bool {
        if let Some(known) = self.0.get_mut(&context) {
            known.report = report;
            return false;
        }
        if report.is_top && report.is_new {
            // The end of a frame in another process may be told later than this.
            self.retain(|_, other| other.page != page);
        }
        let can_reach =
            |other: &Document| related.contains(&other.page) && other.report.origin == report.origin;
        let is_made_by_script =
            ["blob:", "data:", "file:", "filesystem:"].iter().any(|scheme| report.url.starts_with(scheme));
        let is_exposed = !report.is_new
            || is_made_by_script
            || self.0.values().any(|other| other.is_exposed && can_reach(other));
        for other in self.0.values_mut().filter(|other| can_reach(other)) {
            other.is_exposed |= is_exposed;
        }
        self.0.insert(context, Document { page: page.to_owned(), report, is_exposed });
        true
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Context, &Document) -> bool) {
        self.0.retain(|context, document| keep(context, document));
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&Context, &Document)> + Clone {
        self.0.iter()
    }

    pub(super) fn of<'a>(&'a self, page: &'a str) -> impl Iterator<Item = &'a Document> + Clone {
        self.0.values().filter(move |document| document.page == page)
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
            documents.note(("s".to_owned(), 2), page, report(origin, true), &related);
            assert_eq!(documents.top(page).unwrap().is_exposed, expected, "{origin} in {page}");
        }
    }
}
