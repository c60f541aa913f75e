//! The answers to `DOMSnapshot.captureSnapshot`, joined into one tree that runs through frames and shadow roots. It does
//! no I/O.

use std::rc::Rc;

use serde::Deserialize;

/// The styles to ask for, in the order that [`Style::read`] takes them.
pub(super) const STYLES: [&str; 9] = [
    "display",
    "visibility",
    "cursor",
    "white-space",
    "overflow-y",
    "content-visibility",
    "-webkit-text-security",
    "opacity",
    "text-decoration-line",
];

/// An index into the snapshot's strings. It is negative for none.
type Text = i64;

#[derive(Deserialize)]
pub(super) struct Snapshot {
    documents: Vec<Document>,
    strings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    frame_id: Text,
    title: Text,
    #[serde(rename = "documentURL")]
    url: Text,
    #[serde(rename = "baseURL")]
    base_url: Text,
    nodes: Nodes,
    layout: Layout,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Nodes {
    parent_index: Vec<i64>,
    node_name: Vec<Text>,
    node_value: Vec<Text>,
    backend_node_id: Vec<i64>,
    attributes: Vec<Vec<Text>>,
    input_value: Sparse,
    text_value: Sparse,
    input_checked: Sparse,
    option_selected: Sparse,
    is_clickable: Sparse,
    content_document_index: Sparse,
}

/// A property that few nodes have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sparse {
    index: Vec<usize>,
    value: Vec<i64>,
}

impl Sparse {
    fn entries(&self) -> impl Iterator<Item = (usize, i64)> {
        self.index.iter().copied().zip(self.value.iter().copied())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    node_index: Vec<usize>,
    styles: Vec<Vec<Text>>,
    /// Left, top, width and height.
    bounds: Vec<[f64; 4]>,
    text: Vec<Text>,
}

#[derive(Clone)]
pub(super) struct Frame {
    pub(super) session: String,
    pub(super) id: String,
    /// It names the document that the frame has now.
    pub(super) loader: String,
    pub(super) base_url: String,
    /// The frame that it is in, and its element there.
    pub(super) owner: Option<(usize, i64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Inline,
    /// It is within a line, and apart from the words around it.
    Boxed,
    Block,
}

#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Style {
    pub(super) flow: Flow,
    pub(super) is_visible: bool,
    pub(super) has_pointer: bool,
    pub(super) keeps_breaks: bool,
    /// Nothing within it can be seen.
    pub(super) hides_content: bool,
    pub(super) is_masked: bool,
    pub(super) has_area: bool,
    pub(super) is_transparent: bool,
    pub(super) is_struck: bool,
    /// What is within it is laid out only when it is near the viewport.
    is_lazy: bool,
    pub(super) left: f64,
    pub(super) right: f64,
}

impl Style {
    fn read(values: [&str; STYLES.len()], [left, _, width, height]: [f64; 4]) -> Self {
        let [display, visibility, cursor, white_space, overflow, content, security, opacity, decoration] =
            values;
        let flow = match display {
            "inline" | "" | "ruby" => Flow::Inline,
            _ if display.starts_with("inline") => Flow::Boxed,
            _ => Flow::Block,
        };
        let has_area = width >= 1.0 && height >= 1.0;
        Self {
            flow,
            is_visible: !matches!(visibility, "hidden" | "collapse"),
            has_pointer: matches!(cursor, "pointer" | "grab" | "move"),
            keeps_breaks: white_space.starts_with("pre") || white_space == "break-spaces",
            hides_content: content == "hidden"
                || (!has_area && flow != Flow::Inline && !matches!(overflow, "visible" | "")),
            is_masked: !matches!(security, "none" | ""),
            has_area,
            is_transparent: opacity == "0",
            is_struck: decoration.contains("line-through"),
            is_lazy: content == "auto",
            left,
            right: left + width,
        }
    }

    /// The usual style of a node that has not been laid out yet.
    fn guess(node: &Node) -> Option<Self> {
        let display = match node.name.as_str() {
            _ if node.attribute("hidden").is_some() || node.has("type", "hidden") => return None,
            "script" | "style" | "template" | "noscript" | "dialog" | "option" | "#comment" => return None,
            "#text" | "a" | "b" | "code" | "em" | "i" | "span" | "strong" | "sup" => "inline",
            _ => "block",
        };
        Some(Self::read([display, "", "", "", "", "", "", "", ""], [0.0, 0.0, 1.0, 1.0]))
    }
}

#[derive(Default)]
pub(super) struct Node {
    pub(super) frame: usize,
    /// Its `backendNodeId`.
    pub(super) id: i64,
    pub(super) parent: Option<usize>,
    /// Each comes after this node in the tree's list.
    pub(super) children: Vec<usize>,
    /// In lower case: `div`, `#text` or `::before`.
    pub(super) name: String,
    pub(super) text: Rc<str>,
    attributes: Vec<(Rc<str>, Rc<str>)>,
    /// What a field holds. An outline shows it only if [`Self::is_plain`].
    pub(super) value: Rc<str>,
    /// It is a field that has been found not to be secret.
    pub(super) is_plain: bool,
    /// Checked, or selected.
    pub(super) is_on: bool,
    pub(super) has_listener: bool,
    /// Unset if it has no box.
    pub(super) style: Option<Style>,
}

impl Node {
    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(other, _)| **other == *name).map(|(_, value)| &**value)
    }

    pub(super) fn has(&self, name: &str, value: &str) -> bool {
        self.attribute(name).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    pub(super) fn is_visible(&self) -> bool {
        self.style.is_some_and(|style| style.is_visible)
    }
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) title: String,
    pub(super) url: String,
    /// The first is the top one.
    pub(super) frames: Vec<Frame>,
    /// The first is the top document.
    pub(super) nodes: Vec<Node>,
}

impl Tree {
    /// Adds the documents of one session. `owner` is the element of the first one's frame, and `loader_of` takes a frame's id.
    pub(super) fn add(
        &mut self,
        snapshot: Snapshot,
        session: &str,
        owner: Option<usize>,
        loader_of: impl Fn(&str) -> String,
    ) {
        let strings: Vec<Rc<str>> = snapshot.strings.into_iter().map(Rc::from).collect();
        let text = |index: Text| {
            usize::try_from(index).ok().and_then(|index| strings.get(index)).cloned().unwrap_or_default()
        };
        let mut owners = vec![None; snapshot.documents.len()];
        for (place, document) in snapshot.documents.iter().enumerate() {
            let owner = if place == 0 { owner } else { owners[place] };
            if self.frames.is_empty() {
                (self.title, self.url) = (text(document.title).to_string(), text(document.url).to_string());
            } else if owner.is_none() {
                continue;
            }
            self.frames.push(Frame {
                session: session.to_owned(),
                id: text(document.frame_id).to_string(),
                loader: loader_of(&text(document.frame_id)),
                base_url: text(document.base_url).to_string(),
                owner: owner.map(|owner| (self.nodes[owner].frame, self.nodes[owner].id)),
            });
            let first = self.add_nodes(document, owner, &text);
            for (node, content) in document.nodes.content_document_index.entries() {
                if let Some(owner) = usize::try_from(content).ok().and_then(|content| owners.get_mut(content))
                {
                    *owner = Some(first + node).filter(|node| *node < self.nodes.len());
                }
            }
        }
    }

    /// Gives the place of the first.
    fn add_nodes(
        &mut self,
        Document { nodes, layout, .. }: &Document,
        owner: Option<usize>,
        text: &impl Fn(Text) -> Rc<str>,
    ) -> usize {
        let first = self.nodes.len();
        let columns = nodes
            .parent_index
            .iter()
            .zip(&nodes.node_name)
            .zip(&nodes.node_value)
            .zip(&nodes.backend_node_id);
        for (index, ((((parent, name), value), id), attributes)) in columns.zip(&nodes.attributes).enumerate()
        {
            let parent = usize::try_from(*parent)
                .ok()
                .filter(|parent| *parent < index)
                .map(|parent| first + parent)
                .or(owner);
            if let Some(parent) = parent {
                self.nodes[parent].children.push(first + index);
            }
            self.nodes.push(Node {
                frame: self.frames.len() - 1,
                id: *id,
                parent,
                name: text(*name).chars().take(40).map(|letter| letter.to_ascii_lowercase()).collect(),
                text: text(*value),
                attributes: attributes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[name, value]| (text(*name), text(*value)))
                    .collect(),
                ..Node::default()
            });
        }
        let added = &mut self.nodes[first..];
        let mut change = |index: usize, change: &dyn Fn(&mut Node)| added.get_mut(index).map(change);
        for (index, value) in nodes.input_value.entries().chain(nodes.text_value.entries()) {
            change(index, &|node| node.value = text(value));
        }
        for index in nodes.input_checked.index.iter().chain(&nodes.option_selected.index) {
            change(*index, &|node| node.is_on = true);
        }
        for index in &nodes.is_clickable.index {
            change(*index, &|node| node.has_listener = true);
        }
        for (((index, styles), bounds), shown) in
            layout.node_index.iter().zip(&layout.styles).zip(&layout.bounds).zip(&layout.text)
        {
            let values: [_; STYLES.len()] =
                std::array::from_fn(|place| text(styles.get(place).copied().unwrap_or(-1)));
            change(*index, &|node| {
                node.style.get_or_insert(Style::read(values.each_ref().map(|value| &**value), *bounds));
                if node.name.starts_with("::") && node.text.is_empty() {
                    node.text = text(*shown);
                }
            });
        }
        self.guess_lazy_styles(first);
        first
    }

    fn guess_lazy_styles(&mut self, first: usize) {
        let is_skipped = |node: &Node| {
            node.style.is_some_and(|style| style.is_lazy)
                && node.children.iter().all(|child| self.nodes[*child].style.is_none())
        };
        let mut open: Vec<_> = self.nodes[first..]
            .iter()
            .filter(|node| is_skipped(node))
            .flat_map(|node| node.children.clone())
            .collect();
        while let Some(index) = open.pop() {
            let node = &mut self.nodes[index];
            node.style = Style::guess(node);
            open.extend(node.children.iter().filter(|_| node.style.is_some()));
        }
    }

    pub(super) fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(self.nodes[node].parent, |node| self.nodes[*node].parent)
    }

    /// A node and all within it, in the order of the document. It does not go into those for which `enters` is false.
    pub(super) fn walk(&self, start: usize, enters: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
        let mut open = vec![self.nodes[start].children.iter()];
        let within = std::iter::from_fn(move || {
            loop {
                if let Some(&next) = open.last_mut()?.next() {
                    open.extend(enters(next).then(|| self.nodes[next].children.iter()));
                    return Some(next);
                }
                open.pop();
            }
        });
        std::iter::once(start).chain(within)
    }
}
