//! The rules of a system, indexed by their left sides.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::ids::{Id, IdVec};
use crate::model::program::{AtomId, RuleId, Shape, System};

/// Associativity is tested on all triples, so only for this many atoms.
const MOST_JOINABLE: usize = 100;

/// A list for each atom, in one allocation.
pub(super) struct ByAtom<T> {
    starts: Vec<u32>,
    values: Vec<T>,
}

impl<T: Ord> ByAtom<T> {
    pub fn new(atoms: usize, mut pairs: Vec<(AtomId, T)>) -> Self {
        pairs.sort_unstable();
        let mut starts = vec![0; atoms + 1];
        pairs.iter().for_each(|pair| starts[pair.0.index() + 1] += 1);
        (0..atoms).for_each(|atom| starts[atom + 1] += starts[atom]);
        Self { starts, values: pairs.into_iter().map(|pair| pair.1).collect() }
    }

    /// In ascending order.
    pub fn of(&self, atom: AtomId) -> &[T] {
        &self.values[self.starts[atom.index()] as usize..self.starts[atom.index() + 1] as usize]
    }
}

pub(super) struct Rules<'s> {
    pub system: &'s System,
    alone: ByAtom<RuleId>,
    /// By the atom below: the top, the rule and its result.
    returns: ByAtom<(AtomId, RuleId, AtomId)>,
    joins: FxHashMap<(AtomId, AtomId), Vec<(RuleId, AtomId)>>,
    /// The atoms that a return, a join or an ending looks for.
    pub awaited: IdVec<AtomId, bool>,
    pub joinable: IdVec<AtomId, bool>,
    pub forks: bool,
    /// Whether only finished threads join, and in any order with the same results. Each fork can
    /// then be taken to join its own two sides.
    pub nested: bool,
}

impl<'s> Rules<'s> {
    pub fn new(system: &'s System) -> Self {
        let (mut alone, mut returns, mut forks) = (Vec::new(), Vec::new(), false);
        let mut joins: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut joinable: IdVec<AtomId, bool> = system.atoms.iter().map(|_| false).collect();
        let mut awaited = joinable.clone();
        system.endings.keys().for_each(|&atom| awaited[atom] = true);
        for (id, rule) in system.rules.entries() {
            match rule.shape {
                Shape::Step { from, .. } | Shape::Call { from, .. } => alone.push((from, id)),
                Shape::Fork { from, .. } => {
                    forks = true;
                    alone.push((from, id));
                }
                Shape::Return { top, below, to } => {
                    awaited[top] = true;
                    returns.push((below, (top, id, to)));
                }
                Shape::Join { left, right, to } => {
                    for atom in [left, right] {
                        (awaited[atom], joinable[atom]) = (true, true);
                    }
                    joins.entry((left.min(right), left.max(right))).or_default().push((id, to));
                }
            }
        }
        let atoms = system.atoms.len();
        let (alone, returns) = (ByAtom::new(atoms, alone), ByAtom::new(atoms, returns));
        let mut rules =
            Self { system, alone, returns, joins, awaited, joinable, forks, nested: true };
        // A compiled program joins only outcomes. They have no rules of their own, and which ones
        // can win does not depend on the order.
        rules.nested = system.compiled || rules.joins_nest();
        rules
    }

    pub fn shape(&self, rule: RuleId) -> Shape {
        self.system.rules[rule].shape
    }

    /// The steps, calls and forks of an atom.
    pub fn of(&self, atom: AtomId) -> &[RuleId] {
        self.alone.of(atom)
    }

    /// The rules for `top . below`, with their results.
    pub fn returns(&self, top: AtomId, below: AtomId) -> impl Iterator<Item = (RuleId, AtomId)> {
        let all = self.returns.of(below);
        let from_top = all[all.partition_point(|each| each.0 < top)..].iter();
        from_top.take_while(move |each| each.0 == top).map(|each| (each.1, each.2))
    }

    /// The results of all rules that return to `below`.
    pub fn continuations(&self, below: AtomId) -> impl Iterator<Item = AtomId> {
        self.returns.of(below).iter().map(|each| each.2)
    }

    /// The rules for `one || other`, with their results.
    pub fn joins(&self, one: AtomId, other: AtomId) -> &[(RuleId, AtomId)] {
        self.joins.get(&(one.min(other), one.max(other))).map_or(&[], Vec::as_slice)
    }

    fn joins_nest(&self) -> bool {
        let operands = self.joinable.entries().filter(|entry| *entry.1).map(|entry| entry.0);
        let results = self.joins.values().flatten().map(|join| join.1);
        let atoms: BTreeSet<AtomId> = operands.chain(results).collect();
        let in_turn = |first, second, third| -> BTreeSet<AtomId> {
            let joined = self.joins(first, second).iter();
            joined.flat_map(|join| self.joins(join.1, third)).map(|join| join.1).collect()
        };
        let associates = |x, y| atoms.iter().all(|&z| in_turn(x, y, z) == in_turn(y, z, x));
        atoms.len() <= MOST_JOINABLE
            && atoms.iter().all(|&atom| self.of(atom).is_empty())
            && atoms.iter().all(|&x| atoms.iter().all(|&y| associates(x, y)))
    }
}
