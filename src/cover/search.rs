//! The way to the nearest step that is worth something.
//!
//! The search is breadth-first. Past its first few nodes it expands only those in which some
//! variable has a value that it has not had in that state (Lipovetzky and Geffner's width 1), so it
//! can follow a counter far without drowning in combinations of data.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::space::{EdgeId, Space};
use crate::explore::{NodeId, Tree};

/// How many nodes are expanded whether or not they are novel.
const EXHAUSTIVE: usize = 40;

/// The model's configuration, and that of a mutant which runs beside it. Without one they are equal.
pub(super) type Pair = (NodeId, NodeId);

/// What a search makes of an edge.
pub(super) enum Worth {
    /// Nothing yet. The second of the pair moves here.
    Onward(NodeId),
    /// Nothing can come of it.
    Nothing,
    /// The search can end with this edge and the path after it. The highest score at one depth wins.
    Found(f64, Rc<[EdgeId]>),
}

/// `judge` gets each edge, with the second of the pair before it.
pub(super) fn nearest(
    space: &mut Space,
    from: Pair,
    most_nodes: usize,
    judge: &mut dyn FnMut(&mut Space, NodeId, EdgeId) -> Worth,
) -> Option<Vec<EdgeId>> {
    let (mut tree, mut features) = (Tree::new([from]), FxHashSet::default());
    let mut stale = FxHashSet::default();
    let (mut best, mut level) = (None::<(f64, usize, EdgeId, Rc<[EdgeId]>)>, 0..1);
    while best.is_none() && !level.is_empty() {
        for at in level.clone() {
            let (node, other) = *tree.get(at)?;
            let mut moves = space.moves(node).to_vec();
            if other != node {
                let extra = space.samples(other);
                moves.extend(extra.iter().filter_map(|stimulus| space.edge(node, *stimulus)));
                moves.sort_unstable();
                moves.dedup();
            }
            space.graph.work += moves.len() as u64;
            for edge in moves {
                if space.budget.is_spent() {
                    return None;
                }
                match judge(space, other, edge) {
                    Worth::Found(score, rest)
                        if best.as_ref().is_none_or(|best| score > best.0) =>
                    {
                        best = Some((score, at, edge, rest));
                    }
                    Worth::Onward(other) if best.is_none() && tree.len() < most_nodes => {
                        let pair = (space.edges[edge].to, other);
                        if tree.contains(&pair) || stale.contains(&pair) {
                            continue;
                        }
                        match is_novel(space, pair, &mut features) || tree.len() < EXHAUSTIVE {
                            true => tree.add(pair, Some((at, edge))),
                            false => _ = stale.insert(pair),
                        }
                    }
                    _ => {}
                }
            }
        }
        level = level.end..tree.len();
    }
    let (_, at, edge, rest) = best?;
    Some(tree.path(at, [edge].into_iter().chain(rest.iter().copied())))
}

fn is_novel(space: &mut Space, (node, other): Pair, known: &mut FxHashSet<u64>) -> bool {
    let (before, own) = (known.len(), space.features(node));
    known.extend(own.iter().zip(space.features(other).iter()).map(|(a, b)| a.rotate_left(17) ^ b));
    space.graph.work += own.len() as u64 / 2;
    known.len() > before
}
