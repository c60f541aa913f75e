//! A page as lines of text. It does no I/O.
//!
//! [`survey`] finds what each node is, [`control`] describes those that can be used, [`flow`] lays all out in lines, and
//! [`select`] picks from those.

mod control;
mod flow;
mod select;
mod survey;
mod text;

use std::fmt::Write as _;

pub(super) use self::control::is_filled_field;
pub(super) use self::select::Selection;
pub(super) use self::text::{quoted, shortened, without_references};
use super::snapshot::{Frame, Tree};

/// How many options of a list are shown, in an outline and among what `find` has kept.
const MAX_OPTIONS: [usize; 2] = [30, 300];

pub(super) struct Outline {
    pub(super) title: String,
    pub(super) url: String,
    pub(super) frames: Vec<Frame>,
    lines: Vec<Line>,
}

/// An element that can be given a reference.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub(super) frame: usize,
    /// Its `backendNodeId`.
    pub(super) node: i64,
    /// A hash of its role, its label, and what names its row.
    pub(super) meaning: u64,
}

#[derive(Default)]
struct Line {
    pieces: Vec<Piece>,
    /// The level of the heading that it is in, or 0.
    heading: usize,
    /// Lines of one paragraph, row or item of a list have the same.
    group: usize,
    /// The group of the row that names its table's columns.
    header: Option<usize>,
    /// The element of a line that has no control.
    anchor: Option<Target>,
    is_in_dialog: bool,
    is_transparent: bool,
}

enum Piece {
    Text(String),
    Control(Box<Control>),
    /// Between two cells of a row.
    Border,
}

struct Control {
    target: Target,
    role: &'static str,
    label: String,
    states: Vec<&'static str>,
    value: Option<String>,
    options: Vec<String>,
    address: Option<String>,
}

impl Outline {
    pub(super) fn of(tree: &Tree) -> Self {
        let mut lines = flow::lay_out(&survey::Survey::of(tree));
        // A dialog is what has to be dealt with first, and is often at the very end of its document.
        lines.sort_by_key(|line| !line.is_in_dialog);
        Self { title: tree.title.clone(), url: tree.url.clone(), frames: tree.frames.clone(), lines }
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = Target> {
        self.lines.iter().flat_map(Line::targets)
    }

    pub(super) fn is_of_same_document(&self, other: &Self) -> bool {
        self.url == other.url && self.frames[0].loader == other.frames[0].loader
    }
}

impl Line {
    fn targets(&self) -> impl Iterator<Item = Target> {
        let of_control =
            |piece: &Piece| if let Piece::Control(control) = piece { Some(control.target) } else { None };
        self.pieces.iter().filter_map(of_control).chain(self.anchor)
    }

    /// `is_detailed` adds the addresses of links, and a reference for plain text.
    fn render(&self, is_detailed: bool, name: &mut dyn FnMut(Target) -> String) -> String {
        let mut words: Vec<String> =
            (self.heading > 0).then(|| "#".repeat(self.heading)).into_iter().collect();
        words.extend(self.is_transparent.then(|| "(invisible)".to_owned()));
        words.extend(self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Control(control) => control.render(is_detailed, &name(control.target)),
            Piece::Border => "|".to_owned(),
        }));
        words.extend(self.anchor.filter(|_| is_detailed).map(name));
        words.join(" ")
    }

    /// With no references.
    fn plain(&self) -> String {
        self.render(false, &mut |_| String::new())
    }
}

impl Control {
    fn render(&self, is_detailed: bool, reference: &str) -> String {
        let label = (!self.label.is_empty()).then(|| quoted(&self.label));
        let value = self.value.as_ref().map(|value| format!("= {}", quoted(value)));
        let address = self.address.as_deref().filter(|_| is_detailed || self.label.is_empty());
        let words = [self.role].into_iter().chain(label.as_deref()).chain(self.states.iter().copied());
        let mut line =
            words.chain(value.as_deref()).chain([reference]).chain(address).collect::<Vec<_>>().join(" ");
        if !self.options.is_empty() {
            let shown = &self.options[..self.options.len().min(MAX_OPTIONS[usize::from(is_detailed)])];
            write!(line, " options: {}", shown.join("; ")).ok();
            if shown.len() < self.options.len() {
                write!(line, "; and {} more", self.options.len() - shown.len()).ok();
            }
        }
        line
    }
}
