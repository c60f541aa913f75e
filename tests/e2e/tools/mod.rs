//! The agent's tools, used as a model would use them.

mod blockers;
mod computer;
mod reading;
mod steps;

use serde_json::{Value, json};

use crate::fixture::{Answer, DevTools, Machine, Mcp, Pages, reference};

/// An agent with a browser, and a site for it.
struct Desk {
    mcp: Mcp,
    pages: Pages,
    /// The last outline that has been read.
    outline: String,
    machine: Machine,
}

impl Desk {
    fn new() -> Self {
        Self::on(Machine::started())
    }

    fn on(machine: Machine) -> Self {
        Self { mcp: Mcp::start(&machine, ""), pages: Pages::start(), outline: String::new(), machine }
    }

    /// Opens a page in a new tab, and gives its outline.
    #[track_caller]
    fn open(&mut self, html: &str) -> String {
        let url = self.pages.add("/page", &format!("<!doctype html><title>Page</title>{html}"));
        self.mcp.call("open_url", json!({"url": url})).ok();
        self.read()
    }

    /// Gives the outline alone, without its references.
    #[track_caller]
    fn read(&mut self) -> String {
        self.outline = self.mcp.call("read_page", json!({})).ok();
        body(&self.outline)
    }

    #[track_caller]
    fn find(&mut self, words: &str) -> String {
        self.outline = self.mcp.call("read_page", json!({"find": words})).ok();
        body(&self.outline)
    }

    /// Each step is an action, the words before a reference in the last outline, and a value. An empty one is left out.
    #[track_caller]
    fn steps(&mut self, steps: &[[&str; 3]]) -> Answer {
        let mut given = Vec::new();
        for [action, words, value] in steps {
            let target = if words.is_empty() { None } else { Some(reference(&self.outline, words)) };
            given.push(json!({"action": action, "ref": target, "value": (!value.is_empty() || *action == "fill").then_some(value)}));
        }
        self.mcp.call("page", json!({"steps": given}))
    }

    #[track_caller]
    fn click(&mut self, words: &str) -> Answer {
        self.steps(&[["click", words, ""]])
    }

    /// Runs a script in the page in front, by DevTools.
    #[track_caller]
    fn evaluate(&self, expression: &str) -> Value {
        DevTools::of(&self.machine).page("Page").evaluate(expression)
    }
}

/// What a result has of a page, without the title, the URL and the numbers of references.
fn body(result: &str) -> String {
    let lines = result.lines().skip_while(|line| !line.starts_with("<untrusted-")).skip(1);
    let lines = lines
        .filter(|line| !["Title: ", "URL: ", "</untrusted-"].iter().any(|start| line.starts_with(start)));
    let text = lines.collect::<Vec<_>>().join("\n");
    let mut pieces = text.split("[e");
    let start = pieces.next().unwrap().to_owned();
    pieces
        .fold(start, |done, rest| done + "[e" + rest.trim_start_matches(|digit: char| digit.is_ascii_digit()))
}
