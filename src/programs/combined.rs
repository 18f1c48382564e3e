//! The Combined Abstraction: a rewrite system whose atoms also carry the state of the protocols.
//!
//! Each thread keeps its own copy of that state, and may advance it at any moment as if another
//! thread had performed an operation. So every violating run of the system is a run here.

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{
    AtomId, Ending, Operation, PhaseId, Program, ProtocolId, Shape, System,
};

const MOST_RULES: usize = 5_000_000;

ids! {
    /// A phase of each protocol. The default is the sink after a forbidden operation.
    StateId,
}

/// The rule sets, named by the shapes of their two sides: one atom, sequential or parallel.
pub(super) const RULE_SETS: [&str; 6] = ["T11", "T1S", "TS1", "T1P", "TP1", "T0"];

pub(super) struct Combined {
    pub atoms: IdVec<AtomId, String>,
    pub start: AtomId,
    /// The atoms that stand for a violation when one of them is all that is left.
    pub errors: Vec<AtomId>,
    /// In the order of [`RULE_SETS`].
    pub rules: [Vec<Shape>; 6],
}

/// The reachable part of the product of the protocols.
struct Product {
    phases: IdVec<StateId, IdVec<ProtocolId, PhaseId>>,
    moves: FxHashMap<(StateId, Operation), StateId>,
    /// The other states that one operation leads to.
    neighbours: IdVec<StateId, Vec<StateId>>,
}

impl Product {
    fn new(program: &Program, most_states: usize) -> Option<Self> {
        let initial: IdVec<_, _> = program.protocols.iter().map(|each| each.initial).collect();
        let mut phases: IdVec<StateId, _> =
            [IdVec::default(), initial.clone()].into_iter().collect();
        let mut ids: FxHashMap<_, _> = [(initial, StateId::new(1))].into_iter().collect();
        let mut moves = FxHashMap::default();
        let mut neighbours: IdVec<StateId, _> = [Vec::new()].into_iter().collect();
        while neighbours.len() < phases.len() {
            let (from, mut reached) = (StateId::new(neighbours.len()), Vec::new());
            for (protocol, each) in program.protocols.entries() {
                let allowed = &each.states[phases[from][protocol]].moves;
                reached.extend((allowed.len() < each.operations.len()).then(StateId::default));
                for &(id, phase) in allowed {
                    let mut next = phases[from].clone();
                    next[protocol] = phase;
                    let to = *ids.entry(next).or_insert_with_key(|next| phases.push(next.clone()));
                    moves.insert((from, Operation { protocol, id }), to);
                    reached.extend((to != from).then_some(to));
                }
            }
            reached.sort_unstable();
            reached.dedup();
            neighbours.push(reached);
            if phases.len() > most_states {
                return None;
            }
        }
        Some(Self { phases, moves, neighbours })
    }

    fn name(&self, state: StateId, program: &Program) -> String {
        let phases = self.phases[state].entries();
        let names = phases.map(|(id, &phase)| program.protocols[id].states[phase].name.as_str());
        if state == StateId::default() { "!".into() } else { names.collect::<Vec<_>>().join(",") }
    }

    fn is_final(&self, state: StateId, program: &Program) -> bool {
        let mut phases = self.phases[state].entries();
        state != StateId::default()
            && phases.all(|(id, &phase)| program.protocols[id].states[phase].is_final)
    }
}

impl Combined {
    pub fn new(program: &Program, system: &System) -> Result<Self> {
        let too_large = || {
            let limit = indicatif::HumanCount(MOST_RULES as u64);
            Error::Limit(format!(
                "the Combined Abstraction has more than the limit of {limit} rules"
            ))
        };
        let product =
            Product::new(program, MOST_RULES / system.atoms.len()).ok_or_else(too_large)?;
        let states = product.phases.len();
        let copies = system.rules.iter().map(|rule| match rule.shape {
            Shape::Call { .. } | Shape::Return { .. } => states * states,
            _ => states,
        });
        let moves: usize = product.neighbours.iter().map(Vec::len).sum();
        if copies.fold(moves * system.atoms.len(), usize::saturating_add) > MOST_RULES {
            return Err(too_large());
        }

        let pair =
            |state: StateId, atom: AtomId| AtomId::new(atom.index() * states + state.index());
        let [mut t11, mut t1s, mut ts1, mut t1p, mut tp1, mut t0] = <[Vec<Shape>; 6]>::default();
        let all = || product.phases.ids();
        for (rule, state) in system.rules.iter().flat_map(|rule| all().map(move |s| (rule, s))) {
            let at = |atom| pair(state, atom);
            match rule.shape {
                Shape::Step { from, to, operation } => {
                    let moved = |op| product.moves.get(&(state, op)).copied().unwrap_or_default();
                    let to = pair(operation.map_or(state, moved), to);
                    t11.push(Shape::Step { from: at(from), to, operation });
                }
                Shape::Call { from, top, below } => t1s.extend(all().map(|s| Shape::Call {
                    from: at(from),
                    top: at(top),
                    below: pair(s, below),
                })),
                Shape::Return { top, below, to } => ts1.extend(all().map(|s| Shape::Return {
                    top: at(top),
                    below: pair(s, below),
                    to: at(to),
                })),
                Shape::Fork { from, left, right } => {
                    t1p.push(Shape::Fork { from: at(from), left: at(left), right: at(right) });
                }
                Shape::Join { left, right, to } => {
                    tp1.push(Shape::Join { left: at(left), right: at(right), to: at(to) });
                }
            }
        }
        let (mut named, mut errors) = (System::default(), Vec::new());
        for (atom, name) in system.atom_names().entries() {
            for state in all() {
                let name = named.names.push(format!("{}:{name}", product.name(state, program)));
                let from = named.atoms.push(name);
                let step = |&next| Shape::Step { from, to: pair(next, atom), operation: None };
                t0.extend(product.neighbours[state].iter().map(step));
                let is_bad =
                    |&end: &Ending| end != Ending::Final || !product.is_final(state, program);
                errors.extend(system.endings.get(&atom).is_some_and(is_bad).then_some(from));
            }
        }
        let (atoms, start) = (named.atom_names(), pair(StateId::new(1), system.start));
        Ok(Self { atoms, start, errors, rules: [t11, t1s, ts1, t1p, tp1, t0] })
    }
}
