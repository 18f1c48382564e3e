//! What each unit does, remembered by the values that it reads.
//!
//! An action of one process reads a few variables, and does the same in millions of states. A
//! decision tree over those variables then takes the place of its code (the transition caching of
//! Blom, van de Pol and Weber).

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::tracer::{Code, Leaf, Tracer};

/// A variable with more bits than this has its branches in a hash table.
const NARROW: u32 = 5;
/// Past these sizes the cache starts afresh.
const MOST_ENTRIES: usize = 4 << 20;
const MOST_LEAVES: usize = 60_000;
const LEAF: u32 = 1 << 31;
/// The leaf has an outcome, or lacks one that it should have.
const LIVE: u32 = 1 << 30;

/// A leaf of one cache.
#[derive(Clone, Copy, Default)]
pub(super) struct LeafId(u32);

impl LeafId {
    pub fn index(self) -> usize {
        (self.0 & !(LEAF | LIVE)) as usize
    }

    pub fn is_live(self) -> bool {
        self.0 & LIVE != 0
    }
}

#[derive(Default)]
pub(super) struct Cache {
    /// First each unit's root. An entry is 0 if it is not known yet, or a leaf, or the position of a
    /// test. A test is a variable's word, shift and width, and then an entry for each value.
    trees: Vec<u32>,
    /// The position of the entry for each value of a wide variable.
    wide: FxHashMap<(u32, u64), u32>,
    pub leaves: IndexSet<Leaf, FxBuildHasher>,
    tracer: Tracer,
}

impl Cache {
    pub fn new(code: &Code) -> Self {
        Self { trees: vec![0; code.units.len() + 1], ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.trees.len() + 4 * self.wide.len() > MOST_ENTRIES || self.leaves.len() > MOST_LEAVES
    }

    #[inline]
    pub fn leaf(&mut self, code: &Code, unit: usize, packed: &[u64]) -> LeafId {
        let mut entry = self.trees[unit];
        while entry & LEAF == 0 {
            match (entry != 0).then(|| self.branch(entry, packed)) {
                Some(Ok(at)) => entry = self.trees[at],
                _ => return self.learn(code, unit, packed),
            }
        }
        LeafId(entry)
    }

    /// The position of the entry that a test leads to, or else the value that has none yet.
    #[inline]
    fn branch(&self, test: u32, packed: &[u64]) -> Result<usize, u64> {
        let head = self.trees[test as usize];
        let (word, shift, bits) = (head >> 14, head >> 7 & 63, head & 127);
        let value = packed[word as usize] >> shift & u64::MAX >> (u64::BITS - bits);
        match bits {
            ..=NARROW => Ok(test as usize + 1 + value as usize),
            _ => self.wide.get(&(test, value)).map(|at| *at as usize).ok_or(value),
        }
    }

    #[cold]
    fn learn(&mut self, code: &Code, unit: usize, packed: &[u64]) -> LeafId {
        let (leaf, mut at) = (self.tracer.trace(code, unit, packed), unit);

        for depth in 0..self.tracer.order.len() {
            if self.trees[at] == 0 {
                let field = code.fields[self.tracer.order[depth]];
                let bits = field.mask.count_ones();
                self.trees[at] = self.trees.len() as u32;
                self.trees.push((field.word as u32) << 14 | field.shift << 7 | bits);
                self.trees.resize(self.trees.len() + if bits <= NARROW { 1 << bits } else { 0 }, 0);
            }
            let test = self.trees[at];
            at = self.branch(test, packed).unwrap_or_else(|value| {
                self.wide.insert((test, value), self.trees.len() as u32);
                self.trees.push(0);
                self.trees.len() - 1
            });
        }
        let live = if leaf.outcomes.is_empty() && !leaf.is_inexact { 0 } else { LIVE };
        self.trees[at] = LEAF | live | self.leaves.insert_full(leaf).0 as u32;
        LeafId(self.trees[at])
    }
}
