//! What each node of a page is, as far as that depends on other nodes.

use std::borrow::Cow;
use std::collections::HashMap;

use super::super::snapshot::{Flow, Node, Tree};
use super::control;
use super::text::{shortened, tidy};

/// A control with more text than this is shown with its content below it, and not as one line.
pub(super) const MAX_LABEL: usize = 200;

/// How many nodes are looked at for one label.
const MAX_VISITS: usize = 2000;

/// An element with more text than this is a part of the page, and not one record of a list.
const MAX_ITEM: usize = 600;

/// In pixels. Two texts with more between them are two words.
const MIN_GAP: f64 = 3.0;

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Facts {
    /// Nothing around it hides it.
    pub(super) is_in_sight: bool,
    is_in_disabled_fieldset: bool,
    has_pointer: bool,
    /// It may be gone for good, or appear when it is scrolled to or hovered over.
    pub(super) is_transparent: bool,
    is_struck: bool,
    is_raised: bool,
    /// The label that it is in.
    label_around: Option<usize>,
    pub(super) role: Option<&'static str>,
    /// The length of the text on show within it.
    pub(super) text_length: usize,
    /// Some of that text is in no control within it.
    has_own_text: bool,
    /// There is one within it that HTML or ARIA names a control.
    pub(super) has_widget: bool,
    /// There is one within it that only a script or a cursor makes a control.
    pub(super) has_clickable: bool,
    pub(super) has_row: bool,
    /// It is one of several siblings that have controls, the same class, and begin alike.
    is_repeated: bool,
}

pub(super) struct Survey<'a> {
    pub(super) tree: &'a Tree,
    pub(super) facts: Vec<Facts>,
    /// By frame and `id`. Each shadow root has ids of its own, so there may be several.
    ids: HashMap<(usize, &'a str), Vec<usize>>,
    /// The control of each `label`, and the first `label` of each control.
    pub(super) labelled: HashMap<usize, usize>,
    pub(super) labels: HashMap<usize, usize>,
}

pub(super) fn is_row(node: &Node) -> bool {
    node.name == "tr" || node.has("role", "row")
}

pub(super) fn is_dialog(node: &Node) -> bool {
    node.name == "dialog" || node.has("role", "dialog") || node.has("role", "alertdialog")
}

impl<'a> Survey<'a> {
    pub(super) fn of(tree: &'a Tree) -> Self {
        let facts = vec![Facts::default(); tree.nodes.len()];
        let mut survey =
            Self { tree, facts, ids: HashMap::new(), labelled: HashMap::new(), labels: HashMap::new() };
        (0..tree.nodes.len()).for_each(|node| survey.inherit(node));
        (0..tree.nodes.len()).for_each(|node| survey.pair_label(node));
        (0..tree.nodes.len()).rev().for_each(|node| survey.sum_up(node));
        survey
    }

    fn inherit(&mut self, index: usize) {
        let node = &self.tree.nodes[index];
        if let Some(id) = node.attribute("id") {
            self.ids.entry((node.frame, id)).or_default().push(index);
        }
        let Some(above) = node.parent else { return self.facts[index].is_in_sight = true };
        let (parent, facts) = (&self.tree.nodes[above], &self.facts[above]);
        let is_hidden = match parent.name.as_str() {
            "details" => parent.attribute("open").is_none() && node.name != "summary",
            "iframe" | "frame" => !parent.style.is_some_and(|style| style.is_visible && style.has_area),
            // Their overflow is the viewport's.
            "html" | "body" => false,
            _ => parent.style.is_some_and(|style| style.hides_content),
        };
        let is_transparent = facts.is_transparent || node.style.is_some_and(|style| style.is_transparent);
        let is_inert = node.attribute("inert").is_some();
        let is_closed = (is_transparent && (is_inert || is_dialog(node)))
            || (is_inert && node.has("aria-hidden", "true"));
        self.facts[index] = Facts {
            is_in_sight: facts.is_in_sight && !is_hidden && !is_closed,
            is_transparent,
            is_struck: facts.is_struck || node.style.is_some_and(|style| style.is_struck),
            is_raised: facts.is_raised || node.name == "sup",
            is_in_disabled_fieldset: facts.is_in_disabled_fieldset
                || (parent.name == "fieldset" && parent.attribute("disabled").is_some()),
            has_pointer: node.style.map_or(facts.has_pointer, |style| style.has_pointer),
            label_around: if parent.name == "label" { Some(above) } else { facts.label_around },
            ..Facts::default()
        };
    }

    fn pair_label(&mut self, index: usize) {
        let node = &self.tree.nodes[index];
        let pair = match node.name.as_str() {
            "label" => {
                node.attribute("for").and_then(|id| self.by_id(index, id)).map(|control| (index, control))
            }
            "input" | "select" | "textarea" if !node.has("type", "hidden") => {
                let around = self.facts[index]
                    .label_around
                    .filter(|label| self.tree.nodes[*label].attribute("for").is_none());
                around.filter(|label| !self.labelled.contains_key(label)).map(|label| (label, index))
            }
            _ => None,
        };
        if let Some((label, control)) =
            pair.filter(|(_, control)| control::is_field(&self.tree.nodes[*control]))
        {
            self.labelled.insert(label, control);
            self.labels.entry(control).or_insert(label);
        }
    }

    fn sum_up(&mut self, index: usize) {
        let node = &self.tree.nodes[index];
        self.mark_repeated(node);
        if self.is_shown(index) {
            if node.name == "#text" {
                self.facts[index].text_length = node.text.trim().len();
                self.facts[index].has_own_text = self.facts[index].text_length > 0;
            }
            self.facts[index].role =
                control::role(node).or_else(|| self.is_clickable(index).then_some("clickable"));
        }
        let (Some(parent), own) = (node.parent, self.facts[index].clone()) else { return };
        let stands_for_field = self.labelled.contains_key(&index)
            && self.is_shown(index)
            && !self.is_shown(self.labelled[&index]);
        let parent = &mut self.facts[parent];
        parent.text_length += own.text_length;
        parent.has_own_text |= own.has_own_text && own.role.is_none();
        parent.has_widget |=
            own.has_widget || stands_for_field || own.role.is_some_and(|role| role != "clickable");
        parent.has_clickable |= own.has_clickable || own.role == Some("clickable");
        parent.has_row |= own.has_row || is_row(node);
    }

    fn mark_repeated(&mut self, parent: &'a Node) {
        let (nodes, mut first_of_kind) = (&self.tree.nodes, HashMap::new());
        for &child in &parent.children {
            if !(self.facts[child].has_widget || self.facts[child].has_clickable) {
                continue;
            }
            let class = nodes[child].attribute("class").and_then(|class| class.split_whitespace().next());
            let first_part = nodes[child]
                .children
                .iter()
                .map(|part| &nodes[*part].name)
                .find(|name| !name.starts_with(['#', ':']));
            let first = *first_of_kind.entry((&nodes[child].name, class, first_part)).or_insert(child);
            if first != child {
                (self.facts[first].is_repeated, self.facts[child].is_repeated) = (true, true);
            }
        }
    }

    fn is_clickable(&self, index: usize) -> bool {
        let (node, facts) = (&self.tree.nodes[index], &self.facts[index]);
        let is_in_label = facts.label_around.is_some_and(|label| self.labelled.contains_key(&label));
        if node.name.starts_with(['#', ':'])
            || matches!(&*node.name, "html" | "body" | "iframe")
            || self.labelled.contains_key(&index)
            || is_in_label
        {
            return false;
        }
        let begins_pointer =
            facts.has_pointer && !node.parent.is_some_and(|parent| self.facts[parent].has_pointer);
        let is_marked = node.has_listener || node.has("draggable", "true") || node.has("tabindex", "0");
        // A listener around other controls, or around much text, is there for what is within.
        let has_controls = facts.has_widget || facts.has_clickable;
        let is_small = !has_controls && facts.text_length <= MAX_LABEL;
        let has_size = facts.text_length > 0 || node.style.is_some_and(|style| style.has_area);
        has_size && ((begins_pointer && (facts.has_own_text || !has_controls)) || (is_marked && is_small))
    }

    pub(super) fn is_shown(&self, node: usize) -> bool {
        self.facts[node].is_in_sight && self.tree.nodes[node].is_visible()
    }

    pub(super) fn is_disabled(&self, index: usize) -> bool {
        let node = &self.tree.nodes[index];
        let is_of_form = control::is_field(node) || node.name == "button";
        node.has("aria-disabled", "true")
            || (is_of_form
                && (node.attribute("disabled").is_some() || self.facts[index].is_in_disabled_fieldset))
    }

    /// Says whether an element is one record among others: a row, an item of a list, or a card.
    pub(super) fn is_item(&self, index: usize) -> bool {
        let (node, facts) = (&self.tree.nodes[index], &self.facts[index]);
        let is_card = facts.is_repeated && facts.has_own_text;
        let is_named = matches!(&*node.name, "li" | "article" | "fieldset") || node.has("role", "listitem");
        facts.text_length <= MAX_ITEM && (is_named || is_card)
    }

    /// Of the elements with an id, gives the one that is nearest in the tree.
    pub(super) fn by_id(&self, from: usize, id: &str) -> Option<usize> {
        let found = self.ids.get(&(self.tree.nodes[from].frame, id))?;
        let place = found.partition_point(|node| *node < from);
        let (before, after) = (place.checked_sub(1).map(|place| found[place]), found.get(place).copied());
        let Some((before, after)) = before.zip(after) else { return before.or(after) };
        // Nodes are listed in the order of the document, so a common ancestor is one that comes before both.
        let with_before = self.tree.ancestors(from).find(|ancestor| *ancestor <= before);
        let with_after = self.tree.ancestors(after).find(|ancestor| *ancestor <= from);
        Some(if with_after > with_before { after } else { before })
    }

    /// The words within an element, up to about `limit` characters. They are those on show, unless the element itself is not.
    pub(super) fn text_of(&self, start: usize, limit: usize) -> String {
        let takes_hidden = !self.is_shown(start);
        let enters =
            |node: usize| !matches!(&*self.tree.nodes[node].name, "select" | "textarea" | "script" | "style");
        let (mut text, mut last_parent, mut last_text) = (String::new(), None, None);
        for index in
            self.tree.walk(start, enters).take(MAX_VISITS).filter(|node| takes_hidden || self.is_shown(*node))
        {
            let node = &self.tree.nodes[index];
            let has_left_box = last_parent
                .is_some_and(|last| node.parent.is_some_and(|parent| parent < last) && self.is_box(last));
            if self.is_box(index) || node.name == "br" || has_left_box {
                text.push(' ');
            }
            match node.name.as_str() {
                "#text" if !self.is_masked(index) => {
                    text += &self.styled(index, &shortened(&node.text, 8 * limit), last_text.replace(index));
                }
                "img" | "svg" => text.extend([" ", &shortened(control::alternative(node), limit), " "]),
                _ => {}
            }
            last_parent = node.parent;
            if text.len() > 16 * limit {
                break;
            }
        }
        shortened(&tidy(&text), limit)
    }

    /// A node's text, with marks for the styles that change what a number means. `earlier` is the text node before it.
    pub(super) fn styled<'t>(&self, index: usize, text: &'t str, earlier: Option<usize>) -> Cow<'t, str> {
        let (facts, words) = (&self.facts[index], text.trim());
        let styles =
            earlier.and_then(|earlier| self.tree.nodes[earlier].style).zip(self.tree.nodes[index].style);
        let gap =
            if styles.is_some_and(|(earlier, own)| own.left - earlier.right > MIN_GAP) { " " } else { "" };
        match () {
            () if facts.is_struck && !words.is_empty() => format!(" ~~{words}~~ ").into(),
            () if facts.is_raised && words.starts_with(|first: char| first.is_ascii_digit()) => {
                format!("^{text}").into()
            }
            () if gap.is_empty() || text.starts_with(char::is_whitespace) => text.into(),
            () => format!("{gap}{text}").into(),
        }
    }

    fn is_box(&self, index: usize) -> bool {
        let node = &self.tree.nodes[index];
        node.name != "#text" && node.style.is_some_and(|style| style.flow != Flow::Inline)
    }

    pub(super) fn is_masked(&self, node: usize) -> bool {
        self.tree.nodes[node].style.is_some_and(|style| style.is_masked)
    }

    /// What tells an item from others: its own text, shown or not. Amounts, times and the counters beside buttons are left out once there is a word, since
    /// they change while it stays the same record. A group of fields has only its first words, since a site adds complaints.
    pub(super) fn name_of_item(&self, item: usize) -> String {
        let nodes = &self.tree.nodes;
        let enters = |index: usize| {
            let node = &nodes[index];
            !matches!(&*node.name, "script" | "style" | "time" | "ul" | "ol")
                && control::role(node).is_none_or(|role| role == "link")
        };
        let is_passing = |text: &str| {
            text.ends_with(" ago")
                || (!text.contains(char::is_alphabetic) && text.contains(['.', ',', ':', '$', '€', '£', '%']))
        };
        let texts = self.tree.walk(item, enters).take(MAX_VISITS).filter(|node| nodes[*node].name == "#text");
        let (mut name, mut has_word) = (String::new(), false);
        let has_controls = |around: usize| self.facts[around].has_widget || self.facts[around].has_clickable;
        for (node, text) in
            texts.map(|node| (node, nodes[node].text.trim())).filter(|(_, text)| !text.is_empty())
        {
            let is_counter = text.parse::<u32>().is_ok()
                && self.tree.ancestors(node).take_while(|around| *around != item).take(2).any(has_controls);
            if !(has_word && (is_passing(text) || is_counter || nodes[item].name == "fieldset")) {
                name.extend([&shortened(text, MAX_LABEL), "\n"]);
            }
            has_word |= text.contains(char::is_alphabetic);
        }
        name
    }
}
