//! Text in fewer colours, which takes half the bytes and is still easy to read. A JPEG of that size is not.

use std::cmp::Reverse;
use std::collections::HashMap;

pub(super) type Colour = [u8; 3];

/// Each channel has four levels.
const SHADES: usize = 64;

/// A colour stays as it is if it has at least one in this many pixels, as a background does.
const COMMON: usize = 50;

/// Gives a palette, and each pixel's index in it. A shade is drawn in the most frequent of its colours.
pub(super) fn reduce(pixels: &[Colour]) -> (Vec<Colour>, Vec<u8>) {
    let runs: Vec<_> = pixels.chunk_by(Colour::eq).collect();
    let mut counts = HashMap::<Colour, usize>::new();
    for run in &runs {
        *counts.entry(run[0]).or_default() += run.len();
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|(colour, count)| (Reverse(*count), *colour));

    let mut palette = vec![None; SHADES];
    for (colour, count) in counts {
        if *palette[shade(colour)].get_or_insert(colour) != colour && count * COMMON >= pixels.len() {
            palette.push(Some(colour));
        }
    }
    let mut indices = Vec::with_capacity(pixels.len());
    for run in runs {
        let own = palette[SHADES..].iter().position(|common| *common == Some(run[0]));
        let index = own.map_or_else(|| shade(run[0]), |place| SHADES + place);
        indices.resize(indices.len() + run.len(), index.to_le_bytes()[0]);
    }
    (palette.into_iter().map(Option::unwrap_or_default).collect(), indices)
}

fn shade(colour: Colour) -> usize {
    colour.into_iter().fold(0, |shade, channel| 4 * shade + (usize::from(channel) + 42) / 85)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backgrounds_stay_exact_and_no_other_pixel_leaves_its_shade() {
        let mut noise = fastrand::Rng::with_seed(1);
        let mut pixels = [vec![[255; 3]; 5000], vec![[245; 3]; 300]].concat();
        pixels.extend(std::iter::repeat_with(|| [(); 3].map(|()| noise.u8(..))).take(2000));
        let (palette, indices) = reduce(&pixels);
        let shown: Vec<_> = indices.iter().map(|index| palette[usize::from(*index)]).collect();
        assert_eq!((&shown[..5300], palette.len()), (&pixels[..5300], SHADES + 1));
        assert!(shown.into_iter().map(shade).eq(pixels.into_iter().map(shade)));
    }
}
