//! Sets of markings that are closed upwards or downwards.

use super::net::{Marking, Place};

/// All markings that cover one of the inserted ones, as a trie over their marked places.
pub(super) struct UpwardSet {
    nodes: Vec<TrieNode>,
}

#[derive(Default)]
struct TrieNode {
    ends: bool,
    /// Sorted.
    children: Vec<((Place, u64), u32)>,
}

impl UpwardSet {
    pub fn new<'m>(least: impl IntoIterator<Item = &'m Marking>) -> Self {
        let mut set = Self { nodes: vec![TrieNode::default()] };
        least.into_iter().for_each(|marking| set.insert(marking));
        set
    }

    pub fn insert(&mut self, marking: &Marking) {
        let mut node = 0;
        for key in marking.tokens() {
            let fresh = self.nodes.len();
            let children = &mut self.nodes[node].children;
            node = match children.binary_search_by_key(key, |child| child.0) {
                Ok(at) => children[at].1 as usize,
                Err(at) => {
                    children.insert(at, (*key, fresh as u32));
                    self.nodes.push(TrieNode::default());
                    fresh
                }
            };
        }
        self.nodes[node].ends = true;
    }

    /// Adds the nodes that it visits to `work`.
    pub fn contains(&self, marking: &Marking, work: &mut u64) -> bool {
        self.search(0, marking.tokens(), true, work)
    }

    /// Whether the marking covers an inserted one other than itself.
    pub fn contains_strictly(&self, marking: &Marking, work: &mut u64) -> bool {
        self.search(0, marking.tokens(), false, work)
    }

    /// `smaller` says that the path so far, if it ended here, would count even with nothing left.
    fn search(&self, node: u32, rest: &[(Place, u64)], smaller: bool, work: &mut u64) -> bool {
        let TrieNode { ends, children } = &self.nodes[node as usize];
        *work += 2 + rest.len() as u64;
        if *ends && (smaller || !rest.is_empty()) {
            return true;
        }
        rest.iter().enumerate().any(|(skipped, &(place, tokens))| {
            let from = children.partition_point(|child| child.0.0 < place);
            children[from..].iter().take_while(|child| child.0 <= (place, tokens)).any(|child| {
                let smaller = smaller || skipped > 0 || child.0.1 < tokens;
                self.search(child.1, &rest[skipped + 1..], smaller, work)
            })
        })
    }
}

/// All markings that one of the inserted ones covers.
pub(super) struct DownwardSet {
    pub greatest: Vec<Marking>,
    /// For each place, one bit for each inserted marking that marks it.
    marks: Vec<Vec<u64>>,
    /// For each place, how many inserted markings mark it.
    frequency: Vec<u32>,
    /// The words that the set holds.
    pub size: usize,
}

impl DownwardSet {
    pub fn new(places: usize) -> Self {
        let (marks, frequency) = (vec![Vec::new(); places], vec![0; places]);
        Self { greatest: Vec::new(), marks, frequency, size: 0 }
    }

    pub fn insert(&mut self, marking: Marking) {
        let index = self.greatest.len();
        for place in marking.places() {
            let bits = &mut self.marks[place as usize];
            self.size += 2 + (index / 64 + 1) - bits.len();
            bits.resize(index / 64 + 1, 0);
            bits[index / 64] |= 1 << (index % 64);
            self.frequency[place as usize] += 1;
        }
        self.greatest.push(marking);
    }

    /// Whether a marking that was inserted at index `first` or later covers this one.
    pub fn contains(&self, marking: &Marking, first: usize, work: &mut u64) -> bool {
        let mut places: Vec<usize> = marking.places().map(|place| place as usize).collect();
        places.sort_unstable_by_key(|&place| self.frequency[place]);
        let columns: Vec<&[u64]> = places.iter().map(|&place| &*self.marks[place]).collect();
        let Some(blocks) = columns.iter().map(|bits| bits.len()).min() else {
            return first < self.greatest.len();
        };
        *work += 4 * places.len() as u64;
        (first / 64..blocks).rev().any(|block| {
            *work += 1;
            let narrow =
                |common: u64, bits: &&[u64]| Some(common & bits[block]).filter(|c| *c != 0);
            let mut common = columns.iter().try_fold(u64::MAX, narrow).unwrap_or(0);
            while common != 0 {
                let index = block * 64 + common.trailing_zeros() as usize;
                *work += places.len() as u64;
                if index >= first && self.greatest[index].covers(marking) {
                    return true;
                }
                common &= common - 1;
            }
            false
        })
    }
}
