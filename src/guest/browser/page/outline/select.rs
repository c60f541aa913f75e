//! Picking lines from an outline: a part, what matches, or what has changed.

use std::collections::{HashMap, HashSet};

use super::text::for_search;
use super::{Line, Outline, Piece, Target};

/// In bytes. Clients cut a result, or put it in a file, from about twice as much.
const MAX_PART: usize = 32_000;

/// Some of an outline's lines.
pub(crate) struct Selection<'a> {
    lines: Vec<&'a Line>,
    is_detailed: bool,
}

impl Outline {
    pub(crate) fn all(&self) -> Selection<'_> {
        Selection { lines: self.lines.iter().collect(), is_detailed: false }
    }

    pub(crate) fn contains(&self, text: &str) -> bool {
        let text = for_search(text);
        for_search(&self.title).contains(&text)
            || self.lines.iter().any(|line| !line.is_transparent && line.searchable().contains(&text))
    }

    /// The lines that have a phrase, or else all of its words. Each comes with its row or item, its table's header and
    /// its heading. A heading that matches brings its whole section.
    pub(crate) fn matching(&self, phrase: &str) -> Selection<'_> {
        let (phrase, texts) =
            (for_search(phrase), self.lines.iter().map(Line::searchable).collect::<Vec<_>>());
        let mut words: Vec<_> = phrase.split_whitespace().collect();
        let whole = words.join(" ");
        if texts.iter().any(|text| text.contains(&whole)) {
            words = vec![&whole];
        }
        let (mut groups, mut kept) = (HashSet::new(), vec![false; self.lines.len()]);
        let (mut heading, mut section) = (None, None);
        for (index, (line, text)) in self.lines.iter().zip(&texts).enumerate() {
            if line.heading > 0 {
                heading = Some(index);
                section.take_if(|level| line.heading <= *level);
            }
            if words.iter().all(|word| text.contains(word)) {
                groups.extend([line.group].into_iter().chain(line.header));
                kept[heading.unwrap_or(index)] = true;
                section = section.or((line.heading > 0).then_some(line.heading));
            }
            kept[index] |= section.is_some();
        }
        let lines =
            self.lines.iter().zip(kept).filter(|(line, is_kept)| *is_kept || groups.contains(&line.group));
        Selection { lines: lines.map(|(line, _)| line).collect(), is_detailed: true }
    }

    /// Says whether lines that are in both outlines, once each, have changed places.
    pub(crate) fn is_reordered_since(&self, earlier: &Self) -> bool {
        let mut places: HashMap<String, [Vec<usize>; 2]> = HashMap::new();
        for (side, outline) in [earlier, self].into_iter().enumerate() {
            for (place, line) in outline.lines.iter().enumerate() {
                places.entry(line.plain()).or_default()[side].push(place);
            }
        }
        let mut pairs: Vec<_> =
            places.into_values().filter(|sides| sides.iter().all(|side| side.len() == 1)).collect();
        pairs.sort_unstable();
        !pairs.is_sorted_by_key(|[_, now]| now[0])
    }

    /// The lines that an earlier outline does not have, and how many of its own have gone with none in their place.
    pub(crate) fn changes_since<'a>(&'a self, earlier: &Self) -> (Selection<'a>, usize) {
        let key = |outline: &Self, line: &Line| {
            let controls = line.targets().filter(|_| line.anchor.is_none());
            (
                line.plain(),
                controls
                    .map(|target| (outline.frames[target.frame].loader.clone(), target.node, target.meaning))
                    .collect::<Vec<_>>(),
            )
        };
        let mut left: HashMap<_, Vec<&Line>> = HashMap::new();
        for line in &earlier.lines {
            left.entry(key(earlier, line)).or_default().push(line);
        }
        let lines: Vec<_> = self
            .lines
            .iter()
            .filter(|line| left.get_mut(&key(self, line)).and_then(Vec::pop).is_none())
            .collect();
        let changed: HashSet<_> =
            lines.iter().flat_map(|line| line.targets()).map(|target| target.node).collect();
        let gone = left
            .values()
            .flatten()
            .filter(|line| !line.targets().any(|target| changed.contains(&target.node)))
            .count();
        (Selection { lines, is_detailed: false }, gone)
    }
}

impl Line {
    /// With every option of a list.
    fn searchable(&self) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Control(control) => {
                let words = [control.role, &control.label].into_iter().chain(control.value.as_deref());
                words.chain(control.options.iter().map(String::as_str)).collect::<Vec<_>>().join(" ")
            }
            Piece::Border => "|".to_owned(),
        };
        for_search(&self.pieces.iter().map(text).collect::<Vec<_>>().join(" "))
    }
}

impl Selection<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Gives one part, counted from 1, if there is such a part, and the number of parts. Only its elements are named.
    pub(crate) fn part(
        &self,
        wanted: usize,
        name: &mut dyn FnMut(Target) -> String,
    ) -> (Option<String>, usize) {
        let (mut parts, mut room) = (vec![Vec::new()], MAX_PART);
        for line in &self.lines {
            // The size must not depend on the references, or the parts would differ from one call to the next.
            let size = line.render(self.is_detailed, &mut |_| "[e00000]".to_owned()).len() + 1;
            if size > room && room < MAX_PART {
                parts.push(Vec::new());
                room = MAX_PART;
            }
            room = room.saturating_sub(size);
            parts.last_mut().expect("there is always one").push(line);
        }
        let part = wanted.checked_sub(1).and_then(|index| parts.get(index));
        (
            part.map(|part| {
                part.iter().map(|line| line.render(self.is_detailed, name)).collect::<Vec<_>>().join("\n")
            }),
            parts.len(),
        )
    }
}
