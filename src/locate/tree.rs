//! The bookkeeping of a breadth-first search over letters.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::unfolding::LetterId;

/// The nodes in the order of their discovery, each with the node and letter before it.
pub(super) struct Tree<T>(IndexMap<T, Option<(usize, LetterId)>, FxBuildHasher>);

impl<T: Clone + Eq + std::hash::Hash> Tree<T> {
    pub fn new() -> Self {
        Self(IndexMap::default())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, node: T, from: Option<(usize, LetterId)>) {
        self.0.entry(node).or_insert(from);
    }

    pub fn get(&self, at: usize) -> Option<T> {
        self.0.get_index(at).map(|node| node.0.clone())
    }

    /// The root of a node, and the letters from there through the node and one further.
    pub fn path(&self, mut at: usize, last: LetterId) -> (usize, Vec<LetterId>) {
        let mut letters = vec![last];
        while let Some((parent, letter)) = self.0[at] {
            letters.push(letter);
            at = parent;
        }
        letters.reverse();
        (at, letters)
    }
}
