//! The sets of operations that a thread runs beside.

use bitvec::prelude::{BitSlice, BitVec};
use rustc_hash::FxHashMap;

use crate::ids::{Id, IdVec, ids};
use crate::model::program::{AtomId, OperationId};
use crate::programs::view::View;

/// Past this many sets, each new one takes in all before it. There could be exponentially many.
const MOST_EXACT_SETS: usize = 256;

ids! {
    /// The operations that other threads may perform at any moment. The default is none.
    SetId,
}

pub(super) struct Interference {
    pub sets: IdVec<SetId, BitVec>,
    ids: FxHashMap<BitVec, SetId>,
    unions: FxHashMap<(SetId, AtomId), SetId>,
    /// The operations that change some phase. No thread can notice the others.
    noticeable: BitVec,
}

impl Interference {
    pub fn new(view: &View) -> Self {
        let none = BitVec::repeat(false, view.protocol.operations.len());
        let mut noticeable = none.clone();
        for (phase, state) in view.protocol.states.entries() {
            let changing = state.moves.iter().filter(|step| step.1 != phase);
            changing.for_each(|step| noticeable.set(step.0.index(), true));
        }
        Self {
            sets: [none.clone()].into_iter().collect(),
            ids: [(none, SetId::default())].into_iter().collect(),
            unions: FxHashMap::default(),
            noticeable,
        }
    }

    pub fn contains(&self, set: SetId, operation: OperationId) -> bool {
        self.sets[set][operation.index()]
    }

    /// The set that [`Self::beside`] has given for these.
    pub fn known_beside(&self, set: SetId, sibling: AtomId) -> Option<SetId> {
        self.unions.get(&(set, sibling)).copied()
    }

    /// All that [`Self::beside`] has been asked, with its answers.
    pub fn unions(&self) -> impl Iterator<Item = (SetId, AtomId, SetId)> {
        self.unions.iter().map(|(&(set, sibling), &union)| (set, sibling, union))
    }

    /// At least `set` and the future of the sibling.
    pub fn beside(&mut self, set: SetId, sibling: AtomId, future: &BitSlice) -> SetId {
        *self.unions.entry((set, sibling)).or_insert_with(|| {
            let mut union = (self.noticeable.clone() & future) | &self.sets[set];
            // A larger set only adds runs. From here on the new sets form a chain, so there is at
            // most one for each operation.
            if self.sets.len() >= MOST_EXACT_SETS && !self.ids.contains_key(&union) {
                union |= &self.sets[SetId::new(self.sets.len() - 1)];
            }
            *self.ids.entry(union).or_insert_with_key(|union| self.sets.push(union.clone()))
        })
    }
}
