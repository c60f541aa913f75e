//! The agent's tools beside Playwright MCP, on the same pages in the same browser; and `MiniWoB++`.

use std::fmt::Write as _;

use serde_json::{Value, json};

use crate::fixture::{Dialogue, Machine, Mcp, Pages, assert_has, reference, tools};
use crate::report::{Samples, Target, milliseconds, row};

const ROUNDS: usize = 9;

/// Each with its kind and its value.
const FIELDS: [(&str, &str, &str); 12] = [
    ("First name", "text", "Robin"),
    ("Last name", "text", "Example"),
    ("Email", "email", "robin@example.com"),
    ("Phone", "tel", "5550123"),
    ("Company", "text", "Example Works"),
    ("Street", "text", "12 Long Lane"),
    ("City", "text", "Springfield"),
    ("Postal code", "text", "12345"),
    ("Country", "select", "Norway"),
    ("Message", "textarea", "Please call in the morning."),
    ("Yearly plan", "radio", "true"),
    ("Accept the terms", "checkbox", "true"),
];

fn form() -> String {
    let fields = FIELDS.iter().enumerate().map(|(number, (label, kind, _))| match *kind {
        "select" => format!("<p><label>{label} <select name=f{number}><option>Denmark<option>Norway<option>Sweden</select></label>"),
        "textarea" => format!("<p><label>{label} <textarea name=f{number}></textarea></label>"),
        _ => format!("<p><label>{label} <input type={kind} name=f{number}></label>"),
    });
    format!(
        "<!doctype html><title>Sign up</title><h1>Sign up</h1><form action=/echo>{}<p><button>Send</button></form>",
        fields.collect::<String>()
    )
}

fn table() -> String {
    let mut html = "<!doctype html><title>Orders</title><h1>Orders</h1><table><tr><th>Order<th>Customer<th>Date<th>Total<th>Status".to_owned();
    for order in 0..200 {
        let (customer, status) =
            (["Ada", "Bo", "Cleo", "Dev", "Eli"][order % 5], ["Paid", "Open", "Refunded"][order % 3]);
        write!(
            html,
            "<tr><td>A{}<td>{customer} Example<td>2030-03-{:02}<td>{}.50<td>{status}",
            1000 + order,
            1 + order % 28,
            order * 37 % 900
        )
        .unwrap();
    }
    html
}

/// A server, with all that a model would have written to it and read from it.
struct Client {
    mcp: Mcp,
    is_ours: bool,
    calls: usize,
    words: String,
}

impl Client {
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        write!(self.words, "{tool} {arguments} ").unwrap();
        let result = self.mcp.call(tool, arguments).ok();
        self.calls += 1;
        self.words += &result;
        result
    }

    fn open(&mut self, url: &str) {
        self.call(if self.is_ours { "open_url" } else { "browser_navigate" }, json!({"url": url}));
    }

    fn read(&mut self, url: &str) -> String {
        self.open(url);
        self.call(if self.is_ours { "read_page" } else { "browser_snapshot" }, json!({}))
    }

    fn send_form(&mut self, url: &str) -> String {
        let outline = self.read(url);
        let target = |label: &str| reference(&outline, &format!("\"{label}\""));
        if self.is_ours {
            let steps = FIELDS.map(|(label, kind, value)| match kind {
                "radio" | "checkbox" => json!({"action": "check", "ref": target(label)}),
                _ => json!({"action": if kind == "select" { kind } else { "fill" }, "ref": target(label), "value": value}),
            });
            let send = json!({"action": "click", "ref": target("Send")});
            return self.call("page", json!({"steps": steps.into_iter().chain([send]).collect::<Vec<_>>()}));
        }
        let fields = FIELDS.map(|(label, kind, value)| {
            let role = match kind {
                "select" => "combobox",
                "radio" | "checkbox" => kind,
                _ => "textbox",
            };
            json!({"name": label, "type": role, "target": target(label), "value": value})
        });
        self.call("browser_fill_form", json!({"fields": fields}));
        self.call("browser_click", json!({"target": target("Send")}));
        self.call("browser_snapshot", json!({}))
    }

    fn find_row(&mut self, url: &str) -> String {
        self.open(url);
        if self.is_ours {
            self.call("read_page", json!({"find": "A1137"}))
        } else {
            self.call("browser_find", json!({"text": "A1137"}))
        }
    }
}

/// With its name, its page, what its last result must have, and the targets for its calls and its tokens.
type Task = (&'static str, String, fn(&mut Client, &str) -> String, &'static str, [Target; 2]);

pub(crate) fn compare() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let mut python = machine.program(tools().join("benches/bin/python"));
    let mut tokenizer = Dialogue::with(
        python.args(["-c", include_str!("tokens.py")]).arg(tools().join("benches/tokenizer.json")),
    );
    let mut count = |words: &str| {
        tokenizer.say(&words.into());
        tokenizer.hear().as_f64().unwrap()
    };
    let mut playwright = machine.program(tools().join("python/bin/playwright"));
    playwright.args(["mcp", "--cdp-endpoint", machine.run("browser endpoint").ok().trim()]);
    let mut clients = [(Mcp::start(&machine, ""), true), (Mcp::with(&mut playwright), false)]
        .map(|(mcp, is_ours)| Client { mcp, is_ours, calls: 0, words: String::new() });

    let [ours, theirs] = clients.each_mut().map(|client| {
        let definitions: Vec<_> = client
            .mcp
            .tools()
            .iter()
            .map(|tool| json!([tool["name"], tool["description"], tool["inputSchema"]]))
            .collect();
        count(&json!(definitions).to_string()).into()
    });
    row("Tool definitions", "tokens", &ours, Some(&theirs), &Target::Ratio(0.5));

    let (form, table) = (pages.add("/form", &form()), pages.add("/table", &table()));
    let tasks: [Task; 3] = [
        (
            "A form of 12 fields",
            form,
            Client::send_form,
            "f8=Norway f9=Please+call+in+the+morning. f10=on f11=on",
            [Target::AtMost(3.0), Target::Ratio(1.0)],
        ),
        (
            "A table of 200 rows",
            table.clone(),
            Client::read,
            "A1199",
            [Target::Ratio(1.0), Target::Ratio(0.7)],
        ),
        ("One row of it", table, Client::find_row, "Cleo Example", [Target::Ratio(1.0), Target::Ratio(1.0)]),
    ];
    for (name, url, work, expected, [calls, tokens]) in tasks {
        let mut samples: [[Samples; 3]; 2] = Default::default();
        for round in 0..=ROUNDS {
            for (client, samples) in clients.iter_mut().zip(&mut samples) {
                (client.calls, client.words) = (0, String::new());
                let time = milliseconds(|| assert_has(&work(client, &url), expected));
                // The first round warms both up.
                for (samples, value) in samples
                    .iter_mut()
                    .zip([client.calls as f64, count(&client.words), time])
                    .filter(|_| round > 0)
                {
                    samples.0.push(value);
                }
                if client.is_ours {
                    client.call("tabs", json!({"action": "close"}));
                }
            }
        }
        for (place, (unit, target)) in
            [("calls", calls), ("tokens", tokens), ("ms", Target::Ratio(1.0))].iter().enumerate()
        {
            row(
                if place == 0 { name } else { "" },
                unit,
                &samples[0][place],
                Some(&samples[1][place]),
                target,
            );
        }
    }
}

pub(crate) fn miniwob() {
    let machine = Machine::started();
    let mut python = machine.program(tools().join("benches/bin/python"));
    assert!(
        python
            .args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/benches/miniwob/run.py")])
            .status()
            .unwrap()
            .success()
    );
}
