//! The role, label, state and value of a control.

use std::hash::{DefaultHasher, Hash, Hasher as _};

use url::Url;

use super::super::snapshot::{Flow, Node};
use super::survey::{MAX_LABEL, Survey};
use super::text::{shortened, tidy, without_references};
use super::{Control, Target};

const MAX_VALUE: usize = 4000;
const MAX_ADDRESS: usize = 500;

const ARIA_ROLES: [&str; 18] = [
    "button",
    "link",
    "checkbox",
    "radio",
    "switch",
    "tab",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "treeitem",
    "slider",
    "spinbutton",
    "combobox",
    "textbox",
    "searchbox",
    "scrollbar",
    "progressbar",
];

/// Each is the role of an `input` of that type.
const INPUT_ROLES: [&str; 9] =
    ["checkbox", "radio", "file", "date", "time", "datetime-local", "month", "week", "color"];

/// Each attribute with a value, and how that reads.
const ARIA_STATES: [(&str, &str, &str); 10] = [
    ("aria-checked", "true", "checked"),
    ("aria-checked", "mixed", "mixed"),
    ("aria-pressed", "true", "pressed"),
    ("aria-selected", "true", "selected"),
    ("aria-expanded", "true", "expanded"),
    ("aria-expanded", "false", "collapsed"),
    ("aria-current", "page", "current"),
    ("aria-required", "true", "required"),
    ("aria-readonly", "true", "readonly"),
    ("aria-invalid", "true", "invalid"),
];

pub(super) fn is_field(node: &Node) -> bool {
    matches!(&*node.name, "input" | "select" | "textarea")
}

fn is_editable(node: &Node) -> bool {
    node.attribute("contenteditable").is_some() && !node.has("contenteditable", "false")
}

/// Says whether an outline would show the node's value, if that is not secret.
pub(crate) fn is_filled_field(node: &Node) -> bool {
    !node.value.is_empty()
        && node.is_visible()
        && !matches!(native_role(node), Some("button" | "checkbox" | "radio"))
}

pub(super) fn role(node: &Node) -> Option<&'static str> {
    let native = native_role(node);
    let named = ARIA_ROLES.into_iter().find(|role| node.has("role", role));
    if node.name == "select" { native } else { named.or(native) }
}

fn native_role(node: &Node) -> Option<&'static str> {
    let is = |kinds: &[&str]| kinds.iter().any(|kind| node.has("type", kind));
    Some(match node.name.as_str() {
        "a" if node.attribute("href").is_some() => "link",
        "button" | "summary" => "button",
        "select" if node.attribute("multiple").is_some() => "listbox",
        "select" => "combobox",
        "progress" | "meter" => "progressbar",
        "input" if is(&["submit", "button", "reset", "image"]) => "button",
        "input" if is(&["range"]) => "slider",
        "input" => INPUT_ROLES.into_iter().find(|kind| is(&[kind])).unwrap_or("textbox"),
        _ if node.name == "textarea" || is_editable(node) => "textbox",
        _ => return None,
    })
}

/// What stands for a picture.
pub(super) fn alternative(node: &Node) -> &str {
    ["alt", "aria-label"].iter().find_map(|name| node.attribute(name)).unwrap_or_default()
}

impl Survey<'_> {
    /// Says whether a control's line has all that is within it.
    pub(super) fn is_whole(&self, index: usize) -> bool {
        let (node, facts) = (&self.tree.nodes[index], &self.facts[index]);
        let has_parts =
            facts.has_widget || (facts.has_clickable && facts.role == Some("clickable")) || facts.has_row;
        is_field(node)
            || is_editable(node)
            || !(has_parts || facts.text_length > MAX_LABEL || super::survey::is_row(node))
    }

    /// `item` is the name of the row or card that it is in.
    pub(super) fn describe(&self, index: usize, item: &str) -> Control {
        let node = &self.tree.nodes[index];
        let (role, label) =
            (self.facts[index].role.or_else(|| role(node)).unwrap_or("clickable"), self.label(index, item));
        let mut control = Control {
            target: self.target(index, &(role, &label, item)),
            role,
            label,
            states: self.states(index),
            value: None,
            options: Vec::new(),
            address: self.address(node),
        };
        if node.name == "select" {
            let options =
                self.tree.walk(index, |_| true).filter(|option| self.tree.nodes[*option].name == "option");
            let label = |option: usize| match self.tree.nodes[option].attribute("label") {
                Some(label) => shortened(&tidy(label), MAX_LABEL),
                None => self.raw_text(option),
            };
            let options: Vec<_> =
                options.map(|option| (label(option), self.tree.nodes[option].is_on)).collect();
            let chosen: Vec<_> =
                options.iter().filter(|(_, is_on)| *is_on).map(|(label, _)| &**label).collect();
            control.value = Some(chosen.join("; "));
            control.options = options.into_iter().map(|(label, _)| label).collect();
        } else if is_filled_field(node) && node.is_plain && !self.is_masked(index) {
            control.value = Some(without_references(&shortened(&node.value, MAX_VALUE)));
        } else if is_filled_field(node) {
            control.states.push("filled (value hidden)");
        } else if is_editable(node) {
            let parts = || node.children.iter().filter(|part| self.is_shown(**part));
            let is_block = |part: &usize| {
                self.tree.nodes[*part].name != "#text"
                    && self.tree.nodes[*part].style.is_some_and(|style| style.flow == Flow::Block)
            };
            let lines = || {
                parts()
                    .take(MAX_LABEL)
                    .map(|part| self.text_of(*part, MAX_VALUE))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            control.value = Some(if parts().all(is_block) {
                shortened(lines().trim(), MAX_VALUE)
            } else {
                self.text_of(index, MAX_VALUE)
            });
        } else if native_role(node) == Some("progressbar") {
            let amount = node
                .attribute("value")
                .map(|value| format!("{value} of {}", node.attribute("max").unwrap_or("1")));
            control.value = amount.map(|amount| shortened(&tidy(&amount), MAX_LABEL));
        } else {
            let shown = ["aria-valuetext", "aria-valuenow"].iter().find_map(|name| node.attribute(name));
            control.value = shown.map(|shown| shortened(&tidy(shown), MAX_LABEL));
            if role == "combobox" && !is_field(node) {
                control.value = Some(self.text_of(index, MAX_LABEL)).filter(|text| *text != control.label);
            }
        }
        control.value.take_if(|value| value.is_empty());
        control
    }

    pub(super) fn target(&self, index: usize, meaning: &impl Hash) -> Target {
        let (node, mut hasher) = (&self.tree.nodes[index], DefaultHasher::new());
        meaning.hash(&mut hasher);
        Target { frame: node.frame, node: node.id, meaning: hasher.finish() }
    }

    fn states(&self, index: usize) -> Vec<&'static str> {
        let node = &self.tree.nodes[index];
        let is_open = node.parent.is_some_and(|parent| self.tree.nodes[parent].attribute("open").is_some());
        let native = [
            (node.has("type", "password"), "password"),
            (node.name == "textarea", "multiline"),
            (node.is_on, "checked"),
            (node.name == "summary", if is_open { "expanded" } else { "collapsed" }),
            (is_field(node) && node.attribute("required").is_some(), "required"),
            (is_field(node) && node.attribute("readonly").is_some(), "readonly"),
            (self.is_disabled(index), "disabled"),
        ];
        let mut states: Vec<_> =
            native.into_iter().filter(|(holds, _)| *holds).map(|(_, state)| state).collect();
        for (attribute, value, state) in ARIA_STATES {
            if node.has(attribute, value) && !states.contains(&state) {
                states.push(state);
            }
        }
        states
    }

    fn label(&self, index: usize, item: &str) -> String {
        let node = &self.tree.nodes[index];
        let attribute = |name: &str| node.attribute(name).map(|text| tidy(&shortened(text, 2 * MAX_LABEL)));
        let referred = || {
            let ids = node.attribute("aria-labelledby")?.split_whitespace().take(8);
            Some(
                ids.filter_map(|id| Some(self.text_of(self.by_id(index, id)?, MAX_LABEL)))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        };
        let content = || match node.name.as_str() {
            "input" if node.has("type", "image") => attribute("alt"),
            "input" if native_role(node) == Some("button") => {
                attribute("value").or_else(|| attribute("type"))
            }
            _ if is_field(node) || is_editable(node) || !self.is_whole(index) => None,
            _ => Some(self.text_of(index, MAX_LABEL)),
        };
        let is_said = |label: &String| !label.is_empty();
        let (given, content) = (
            referred().filter(is_said).or_else(|| attribute("aria-label").filter(is_said)),
            content().filter(is_said),
        );
        let label = match (given, content) {
            // The words on show are never lost, as "3" would be from a button that is labelled "Cart".
            (Some(given), Some(content))
                if !given.to_lowercase().contains(&content.to_lowercase())
                    && !node.has("role", "combobox") =>
            {
                Some(format!("{given}: {content}"))
            }
            (given, content) => given.or(content),
        };
        let label = label
            .or_else(|| self.labels.get(&index).map(|label| self.text_of(*label, MAX_LABEL)).filter(is_said))
            .or_else(|| ["placeholder", "title"].iter().find_map(|name| attribute(name).filter(is_said)))
            .or_else(|| self.hint(index, item));
        let label = label.unwrap_or_default();
        match attribute("placeholder")
            .filter(|form| form.to_lowercase().contains("yy") && !label.contains(form))
        {
            Some(form_of_date) => shortened(&format!("{label} ({form_of_date})"), MAX_LABEL),
            None => shortened(&label, MAX_LABEL),
        }
    }

    /// Says whether a field's line has all the words of its `label`.
    pub(super) fn describes(&self, label: usize, field: usize) -> bool {
        let has_other_label = ["aria-label", "aria-labelledby"]
            .iter()
            .any(|name| self.tree.nodes[field].attribute(name).is_some());
        self.is_shown(field) && !has_other_label && self.facts[label].text_length <= MAX_LABEL
    }

    /// For a control with no label, such as an icon: what its markup calls it, in brackets unless that is meant for people.
    fn hint(&self, index: usize, item: &str) -> Option<String> {
        let node = &self.tree.nodes[index];
        let bracketed = |name: &str| tidy(&format!("({})", shortened(name.trim(), 40)));
        if is_field(node) {
            // In a row, the cells beside it say more.
            return ["name", "id"]
                .iter()
                .find_map(|name| node.attribute(name))
                .filter(|_| item.is_empty())
                .map(bracketed);
        }
        let parts = || self.tree.walk(index, |_| true).take(8).filter(|_| self.is_whole(index));
        let title =
            parts().find(|part| self.tree.nodes[*part].name == "title").map(|title| self.raw_text(title));
        let name_of = |part: usize| {
            let part = &self.tree.nodes[part];
            let file = part
                .attribute("src")
                .filter(|source| !source.starts_with("data:"))
                .and_then(|source| source.rsplit('/').next());
            let named = ["title", "aria-label", "id", "class"].iter().filter_map(|name| part.attribute(name));
            named.chain(file).find(|name| !name.trim().is_empty()).map(bracketed)
        };
        // A link with no label shows its address.
        title.or_else(|| parts().find_map(name_of).filter(|_| self.address(node).is_none()))
    }

    /// For elements whose text has no box, as in a closed list.
    fn raw_text(&self, start: usize) -> String {
        let texts = self
            .tree
            .walk(start, |_| true)
            .take(20)
            .map(|node| &self.tree.nodes[node])
            .filter(|node| node.name == "#text");
        shortened(
            &tidy(&texts.map(|node| shortened(&node.text, 4 * MAX_LABEL)).collect::<String>()),
            MAX_LABEL,
        )
    }

    fn address(&self, node: &Node) -> Option<String> {
        let written = node
            .attribute("href")
            .filter(|written| node.name == "a" && *written != "#" && written.len() < 8 * MAX_ADDRESS)?;
        let base = Url::parse(&shortened(&self.tree.frames[node.frame].base_url, 8 * MAX_ADDRESS)).ok();
        let url = Url::options()
            .base_url(base.as_ref())
            .parse(written)
            .ok()
            .filter(|url| url.scheme() != "javascript")?;
        Some(tidy(&shortened(url.as_str(), MAX_ADDRESS)))
    }
}
