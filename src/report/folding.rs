//! Finding the stretches of a long trace that repeat.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A shorter trace is shown whole.
const LONGEST_UNFOLDED: usize = 40;
const LONGEST_BODY: usize = 64;
const FEWEST_ROUNDS: usize = 3;
const FEWEST_FOLDED: usize = 8;
/// How many loops deep the folding goes.
const LEVELS: usize = 3;

/// A line of a folded trace. Steps are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Line {
    Step(usize),
    /// The `length` steps from `first` on are taken this often in all.
    Repeat {
        first: usize,
        length: usize,
        times: usize,
    },
}

/// A step, or the rounds of a loop.
#[derive(Clone)]
struct Piece {
    /// Equal for pieces that go the same way.
    shape: usize,
    steps: usize,
    /// The first round of a loop.
    body: Vec<Piece>,
}

/// Folds steps that are given by their shapes. The last one always has a line of its own.
pub(super) fn fold<T: Hash + Eq>(shapes: impl Iterator<Item = T>) -> Vec<Line> {
    let mut numbers = FxHashMap::default();
    let step = |shape: T| {
        let next = numbers.len();
        Piece { shape: *numbers.entry(shape).or_insert(next), steps: 1, body: Vec::new() }
    };
    let mut pieces: Vec<Piece> = shapes.map(step).collect();
    let (last, mut loops) = (pieces.pop(), FxHashMap::default());
    for _ in 0..LEVELS {
        if pieces.len() >= LONGEST_UNFOLDED {
            pieces = fold_once(&pieces, &mut |key| {
                let next = numbers.len() + loops.len();
                *loops.entry(key).or_insert(next)
            });
        }
    }
    pieces.extend(last);
    let mut lines = Vec::new();
    list(&pieces, 0, &mut lines);
    lines
}

fn fold_once(
    mut rest: &[Piece],
    shape: &mut dyn FnMut((Vec<usize>, usize)) -> usize,
) -> Vec<Piece> {
    let mut folded = Vec::new();
    while let Some(first) = rest.first() {
        let rounds = |length: usize| {
            1 + rest.iter().zip(&rest[length..]).take_while(|(a, b)| a.shape == b.shape).count()
                / length
        };
        let loops = (1..=LONGEST_BODY.min(rest.len())).map(|length| (length, rounds(length)));
        let loops = loops
            .filter(|(length, times)| *times >= FEWEST_ROUNDS && length * times >= FEWEST_FOLDED);
        let (length, times) =
            loops.max_by_key(|(length, times)| length * (times - 1)).unwrap_or((1, 1));
        let body = &rest[..length];
        folded.push(match times {
            1 => first.clone(),
            _ => Piece {
                shape: shape((body.iter().map(|piece| piece.shape).collect(), times)),
                steps: times * body.iter().map(|piece| piece.steps).sum::<usize>(),
                body: body.to_vec(),
            },
        });
        rest = &rest[length * times..];
    }
    folded
}

fn list(pieces: &[Piece], mut first: usize, lines: &mut Vec<Line>) {
    for piece in pieces {
        list(&piece.body, first, lines);
        lines.push(match piece.body.iter().map(|piece| piece.steps).sum() {
            0 => Line::Step(first),
            length => Line::Repeat { first, length, times: piece.steps / length },
        });
        first += piece.steps;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_loops_fold_to_their_first_round() {
        let text = format!("x{}y", format!("{}b", "a".repeat(100)).repeat(50));
        let expected = [
            Line::Step(0),
            Line::Step(1),
            Line::Repeat { first: 1, length: 1, times: 100 },
            Line::Step(101),
            Line::Repeat { first: 1, length: 101, times: 50 },
            Line::Step(5051),
        ];
        assert_eq!(fold(text.chars()), expected);
    }

    #[test]
    fn short_traces_stay_whole() {
        assert_eq!(fold("aaaaaaaaaaaa".chars()).len(), 12);
    }
}
