//! Lays a page out in lines: one for each block of text, each control and each row of a table.

use std::mem::{replace, take};

use super::super::snapshot::{Flow, Node};
use super::survey::{MAX_LABEL, Survey, is_dialog, is_row};
use super::text::{quoted, shortened, tidy, with_own_spaces};
use super::{Line, Piece, control};

/// Chromium's parser nests no deeper than 512, but a script can.
const MAX_DEPTH: usize = 600;

/// In bytes, of all the text of a page.
const MAX_TEXT: usize = 8 << 20;

/// In bytes. A longer text is broken, so that it can be sent in parts.
const MAX_LINE: usize = 8000;

/// A row with more text than this is there for the layout.
const MAX_ROW: usize = 1500;

const MAX_SPAN: usize = 50;

pub(super) fn lay_out(survey: &Survey<'_>) -> Vec<Line> {
    let mut writer = Writer { survey, place: Place::default(), draft: Draft::default() };
    writer.visit(0, 0);
    writer.end_line();
    if writer.draft.written > MAX_TEXT {
        writer.draft.text += "(the rest of this page is left out, since it is too long)";
        writer.end_line();
    }
    writer.draft.lines
}

/// What the elements around a node mean for it.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct Place {
    heading: usize,
    /// The name of the row or card.
    item: Option<String>,
    is_in_row: bool,
    is_in_dialog: bool,
    /// Its text is shown as the label of a field.
    is_in_label: bool,
    keeps_breaks: bool,
}

#[derive(Default)]
struct Table {
    header: Option<usize>,
    rows: usize,
    /// For each column, how many more rows a cell from above takes up.
    spans: Vec<usize>,
    column: usize,
}

#[derive(Default)]
struct Draft {
    lines: Vec<Line>,
    pieces: Vec<Piece>,
    text: String,
    /// The element that the line's first text is in.
    source: Option<usize>,
    last_text: Option<usize>,
    keeps_spaces: bool,
    /// Unset while the line has no text.
    is_transparent: Option<bool>,
    group: usize,
    groups: usize,
    table: Table,
    written: usize,
}

struct Writer<'a> {
    survey: &'a Survey<'a>,
    place: Place,
    draft: Draft,
}

impl Writer<'_> {
    fn visit(&mut self, index: usize, depth: usize) {
        let (survey, node) = (self.survey, &self.survey.tree.nodes[index]);
        if !survey.facts[index].is_in_sight || self.draft.written > MAX_TEXT {
            return;
        }
        match node.name.as_str() {
            _ if depth > MAX_DEPTH => self.draft.text += " (nested too deeply to be read) ",
            "#text" | "::before" | "::after" | "::marker" => self.write_text(index),
            "br" if node.style.is_some() => self.end_line(),
            _ => self.visit_element(index, depth),
        }
    }

    fn visit_element(&mut self, index: usize, depth: usize) {
        let (survey, node) = (self.survey, &self.survey.tree.nodes[index]);
        let flow = node.style.map_or(Flow::Inline, |style| style.flow);
        let is_row = is_row(node)
            && !self.place.is_in_row
            && !survey.facts[index].has_row
            && survey.facts[index].text_length <= MAX_ROW;
        let is_item = is_row || (!self.place.is_in_row && flow != Flow::Inline && survey.is_item(index));
        let is_table =
            node.name == "table" || ["table", "grid", "treegrid"].iter().any(|role| node.has("role", role));
        let is_cell = matches!(&*node.name, "td" | "th")
            || ["cell", "gridcell", "columnheader", "rowheader"].iter().any(|role| node.has("role", role));
        let is_cell = is_cell && self.place.is_in_row && node.style.is_some();

        self.part(flow, is_item);
        let (outer, outer_group) = (self.place.clone(), self.draft.group);
        let outer_table = is_table.then(|| take(&mut self.draft.table));
        self.enter(index, is_row, is_item);
        if is_cell {
            self.begin_cell(node);
        }
        if self.write_element(index) {
            // Chromium lists a pseudo-element that comes after an element's content before it.
            let (last, first): (Vec<_>, Vec<_>) =
                node.children.iter().partition(|child| survey.tree.nodes[**child].name == "::after");
            first.into_iter().chain(last).for_each(|child| self.visit(child, depth + 1));
        }
        if is_row {
            self.end_row(index);
        }
        self.part(flow, is_item);
        if is_item && outer.item.is_some() {
            self.draft.group = outer_group;
        } else if is_item {
            self.begin_group();
        }
        self.place = outer;
        if let Some(table) = outer_table {
            self.draft.table = table;
        }
    }

    fn enter(&mut self, index: usize, is_row: bool, is_item: bool) {
        let (survey, node) = (self.survey, &self.survey.tree.nodes[index]);
        if is_item {
            self.begin_group();
            self.place.item = Some(survey.name_of_item(index));
        }
        let level = match node.name.as_bytes() {
            [b'h', level @ b'1'..=b'6'] => Some(usize::from(level - b'0')),
            _ => node
                .has("role", "heading")
                .then(|| node.attribute("aria-level").and_then(|level| level.parse().ok()).unwrap_or(2)),
        };
        self.place.heading =
            level.filter(|_| !self.place.is_in_row).map_or(self.place.heading, |level| level.clamp(1, 6));
        self.place.is_in_row |= is_row;
        self.place.is_in_label |= survey
            .labelled
            .get(&index)
            .is_some_and(|field| survey.labels[field] == index && survey.describes(index, *field));
        self.place.keeps_breaks = node.style.map_or(self.place.keeps_breaks, |style| style.keeps_breaks);
    }

    /// Writes what an element itself adds, and says whether its content is to follow.
    fn write_element(&mut self, index: usize) -> bool {
        let (survey, node) = (self.survey, &self.survey.tree.nodes[index]);
        if !survey.is_shown(index) {
            return node.name != "select";
        }
        if survey.facts[index].role.is_some() {
            self.write_control(index);
            return !survey.is_whole(index);
        }
        let mark = match node.name.as_str() {
            "label" => {
                // Sites hide a checkbox, and style its label.
                let is_toggle =
                    |field: &Node| ["checkbox", "radio", "file"].iter().any(|kind| field.has("type", kind));
                let hidden = survey
                    .labelled
                    .get(&index)
                    .filter(|field| !survey.is_shown(**field) && is_toggle(&survey.tree.nodes[**field]));
                if let Some(field) = hidden {
                    self.write_control(*field);
                    self.place.is_in_label = true;
                }
                return true;
            }
            "img" | "svg" if !control::alternative(node).trim().is_empty() && !self.place.is_in_label => {
                format!("image {}", quoted(&shortened(control::alternative(node).trim(), MAX_LABEL)))
            }
            "audio" | "canvas" | "video" | "embed" if node.style.is_some_and(|style| style.has_area) => {
                format!("({})", node.name)
            }
            "iframe" if node.children.is_empty() && node.style.is_some_and(|style| style.has_area) => {
                "(a frame that cannot be read yet)".to_owned()
            }
            _ if is_dialog(node) => {
                self.end_line();
                self.place.is_in_dialog = true;
                (self.draft.text, self.draft.source) =
                    (format!("Dialog: {}", shortened(control::alternative(node), MAX_LABEL)), Some(index));
                self.end_line();
                return true;
            }
            _ => return true,
        };
        self.draft.source.get_or_insert(index);
        self.draft.text.extend([" ", &mark, " "]);
        true
    }

    fn write_text(&mut self, index: usize) {
        let node = &self.survey.tree.nodes[index];
        let is_bullet = node.name == "::marker" && !node.text.contains(char::is_alphanumeric);
        let has_no_size = node.name == "#text"
            && node.style.is_some_and(|style| !style.has_area)
            && !node.text.trim().is_empty();
        if !self.survey.is_shown(index) || self.place.is_in_label || is_bullet || has_no_size {
            return;
        }
        let text = if self.survey.is_masked(index) {
            "•••"
        } else {
            &node.text[..node.text.floor_char_boundary(MAX_TEXT + 1)]
        };
        let text = self.survey.styled(index, text, self.draft.last_text.replace(index));
        self.draft.written += text.len();
        for (place, line) in text.split('\n').enumerate() {
            if place > 0 && self.place.keeps_breaks {
                self.end_line();
            } else if place > 0 {
                self.draft.text.push(' ');
            }
            if !line.trim().is_empty() {
                self.draft.source = self.draft.source.or(node.parent);
                self.draft.keeps_spaces |= self.place.keeps_breaks && !self.place.is_in_row;
                *self.draft.is_transparent.get_or_insert(true) &= self.survey.facts[index].is_transparent;
            }
            self.draft.text += line;
        }
    }

    fn write_control(&mut self, index: usize) {
        self.end_line();
        self.end_text();
        // The first words beside a field change when the site complains about it.
        let is_typed = matches!(self.survey.facts[index].role, Some("textbox" | "combobox" | "searchbox"))
            && !self.place.is_in_row;
        let control =
            self.survey.describe(index, self.place.item.as_deref().filter(|_| !is_typed).unwrap_or_default());
        self.draft.written += control.label.len()
            + control.value.as_ref().map_or(0, String::len)
            + control.options.iter().map(String::len).sum::<usize>();
        self.draft.pieces.push(Piece::Control(Box::new(control)));
        self.end_line();
    }

    /// Keeps an element apart from the text before or after it.
    fn part(&mut self, flow: Flow, is_item: bool) {
        if flow == Flow::Block || is_item {
            self.end_line();
            if self.place.item.is_none() {
                self.begin_group();
            }
        } else if flow == Flow::Boxed {
            self.draft.text.push(' ');
        }
    }

    fn begin_group(&mut self) {
        self.draft.groups += 1;
        self.draft.group = self.draft.groups;
    }

    /// Cells that span columns or rows are padded with empty ones, so that each value stays under its heading.
    fn begin_cell(&mut self, cell: &Node) {
        self.end_text();
        let span = |name| {
            cell.attribute(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN)
        };
        let table = &mut self.draft.table;
        let column =
            table.column + table.spans.iter().skip(table.column).take_while(|rows| **rows > 0).count();
        let borders = column - replace(&mut table.column, column);
        table.spans.resize(table.spans.len().max(column + span("colspan")), 0);
        table.spans[column..][..span("colspan")].fill(span("rowspan"));
        self.draft.pieces.extend(std::iter::repeat_with(|| Piece::Border).take(borders));
    }

    fn end_row(&mut self, row: usize) {
        self.end_text();
        self.place.is_in_row = false;
        if self.draft.pieces.iter().all(|piece| matches!(piece, Piece::Border)) {
            self.draft.pieces.clear();
        }
        self.draft.source = Some(row);
        let count = self.draft.lines.len();
        self.end_line();
        let (nodes, table) = (&self.survey.tree.nodes, &mut self.draft.table);
        self.draft.lines[count..].iter_mut().for_each(|line| line.header = table.header);
        let is_heading = |cell: &usize| nodes[*cell].name == "th" || nodes[*cell].has("role", "columnheader");
        let is_in_head = nodes[row].parent.is_some_and(|parent| nodes[parent].name == "thead");
        if table.rows == 0
            && (is_in_head || nodes[row].children.iter().filter(|cell| is_heading(cell)).count() > 1)
        {
            table.header = Some(self.draft.group);
        }
        (table.rows, table.column) = (table.rows + 1, 0);
        table.spans.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
    }

    fn end_text(&mut self) {
        let text = take(&mut self.draft.text);
        let text = if take(&mut self.draft.keeps_spaces) { with_own_spaces(&text) } else { tidy(&text) };
        if !text.is_empty() {
            self.draft.pieces.push(Piece::Text(if self.place.is_in_row {
                text.replace('|', "\\|")
            } else {
                text
            }));
        }
    }

    /// A row goes on in the same line.
    fn end_line(&mut self) {
        if self.place.is_in_row {
            return self.draft.text.push(' ');
        }
        self.end_text();
        let (mut pieces, source) = (take(&mut self.draft.pieces), self.draft.source.take());
        if let [Piece::Text(text)] = &mut pieces[..] {
            let mut rest = text.as_str();
            while rest.len() > MAX_LINE {
                let most = &rest[..rest.floor_char_boundary(MAX_LINE)];
                let (line, after) =
                    rest.split_at(most.rfind(' ').filter(|space| *space > 0).unwrap_or(most.len()));
                self.push_line(vec![Piece::Text(line.to_owned())], source);
                self.begin_group();
                rest = after.trim_start();
            }
            *text = rest.to_owned();
        }
        if !pieces.is_empty() {
            self.push_line(pieces, source);
        }
    }

    fn push_line(&mut self, pieces: Vec<Piece>, source: Option<usize>) {
        let Place { heading, is_in_dialog, .. } = self.place;
        let is_transparent = self.draft.is_transparent.take() == Some(true);
        let mut line = Line { pieces, heading, group: self.draft.group, is_in_dialog, ..Line::default() };
        if line.targets().next().is_none() {
            line.anchor = source.map(|source| self.survey.target(source, &line.plain()));
        }
        self.draft.lines.push(Line { is_transparent, ..line });
    }
}
