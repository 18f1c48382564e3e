//! What saturation does at a fork.

use bitvec::prelude::{BitSlice, BitVec};
use rustc_hash::FxHashMap;

use super::{ContextId, FactId, Mode, Point, Saturation, Waiter, WaiterId};
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{AtomId, OperationId, PhaseId, RuleId};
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
    /// The atoms among the outcomes of each context, by their phase.
    pub finished: FxHashMap<(ContextId, PhaseId), Vec<AtomId>>,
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
            finished: FxHashMap::default(),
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
    fn beside(&mut self, set: SetId, sibling: AtomId, future: &BitSlice) -> SetId {
        *self.unions.entry((set, sibling)).or_insert_with(|| {
            let mut union = (self.noticeable.clone() & future) | &self.sets[set];
            if self.sets.len() >= MOST_EXACT_SETS && !self.ids.contains_key(&union) {
                union |= &self.sets[SetId::new(self.sets.len() - 1)];
            }
            *self.ids.entry(union).or_insert_with_key(|union| self.sets.push(union.clone()))
        })
    }
}

impl Saturation<'_> {
    /// Whether the fork is left to the caller. Beside a silent side, order does not matter.
    pub(super) fn starts_region(&self, fork: RuleId) -> bool {
        let (view, sides) = (self.view, self.view.rules.shape(fork).sides());
        self.mode == Mode::Outermost
            && !(view.rules.nested && sides.iter().any(|&side| view.is_silent(side)))
    }

    pub(super) fn fork(&mut self, fact: FactId, rule: RuleId, phase: PhaseId) {
        if self.starts_region(rule) {
            return self.regions.push((fact, rule, phase));
        }
        for right in [true, false] {
            let side = self.side(fact, rule, right, phase);
            self.wait(side, Waiter { fact, rule, right, earlier: None });
        }
    }

    fn side(&mut self, fact: FactId, fork: RuleId, right: bool, phase: PhaseId) -> ContextId {
        let sides = self.view.rules.shape(fork).sides();
        let (own, sibling) = (sides[usize::from(right)], sides[usize::from(!right)]);
        let mut set = self.contexts[self.facts[fact].context].interference;
        if self.mode == Mode::Abstract {
            set = self.interference.beside(set, sibling, self.view.future(sibling));
        }
        self.context(own, phase, set)
    }

    pub(super) fn resume_fork(&mut self, id: WaiterId, outcome: FactId) {
        let Waiter { fact, rule, right, earlier } = self.waiters[id];
        let point = self.facts[outcome].point;
        match (point, earlier.map(|earlier| self.facts[earlier].point)) {
            // `TP1`: the sides meet in one phase.
            (Point::At(atom, phase), _) if self.mode == Mode::Abstract => {
                let sibling = self.side(fact, rule, !right, self.facts[fact].point.phase());
                let others = self.interference.finished.get(&(sibling, phase));
                for other in others.cloned().unwrap_or_default() {
                    self.join(id, outcome, [atom, other], phase);
                }
            }
            (Point::At(atom, phase), Some(Point::At(other, _))) => {
                self.join(id, outcome, [atom, other], phase);
            }
            (_, None) => {
                let second = self.side(fact, rule, !right, point.phase());
                self.wait(second, Waiter { fact, rule, right: !right, earlier: Some(outcome) });
                if matches!(point, Point::Paused(_)) {
                    self.conclude(id, outcome, None, point);
                }
            }
            (Point::Paused(_), Some(_)) => self.conclude(id, outcome, None, point),
            // The same phase is reached by a pause after the last operation.
            _ => {}
        }
    }

    fn join(&mut self, waiter: WaiterId, outcome: FactId, atoms: [AtomId; 2], phase: PhaseId) {
        for &(rule, to) in self.view.rules.joins(atoms[0], atoms[1]) {
            self.conclude(waiter, outcome, Some(rule), Point::At(to, phase));
        }
    }
}
