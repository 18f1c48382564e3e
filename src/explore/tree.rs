//! The tree of a search.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Distinct nodes by their position in the order of discovery, each with its parent and the edge
/// from there. Expanding them in that order is a breadth-first search.
pub(crate) struct Tree<N, E>(IndexMap<N, Option<(u32, E)>, FxBuildHasher>);

impl<N: Eq + Hash, E: Clone> Tree<N, E> {
    pub fn new(roots: impl IntoIterator<Item = N>) -> Self {
        Self(roots.into_iter().map(|root| (root, None)).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, at: usize) -> Option<&N> {
        self.0.get_index(at).map(|entry| entry.0)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &N> {
        self.0.keys()
    }

    pub fn contains(&self, node: &N) -> bool {
        self.0.contains_key(node)
    }

    /// A node that is there already keeps its parent. One without a parent is a further root.
    pub fn add(&mut self, node: N, from: Option<(usize, E)>) {
        self.0.entry(node).or_insert(from.map(|(parent, edge)| (parent as u32, edge)));
    }

    pub fn parent(&self, at: usize) -> Option<(usize, E)> {
        self.0[at].clone().map(|(parent, edge)| (parent as usize, edge))
    }

    pub fn root(&self, at: usize) -> usize {
        self.ancestors(at).last().map_or(at, |(root, _)| root)
    }

    /// The edges from a node's root to the node, and then `further` ones.
    pub fn path(&self, at: usize, further: impl IntoIterator<Item = E>) -> Vec<E> {
        let mut path: Vec<E> = self.ancestors(at).map(|(_, edge)| edge).collect();
        path.reverse();
        path.extend(further);
        path
    }

    fn ancestors(&self, at: usize) -> impl Iterator<Item = (usize, E)> {
        std::iter::successors(self.parent(at), |(parent, _)| self.parent(*parent))
    }
}
