//! Which values are reals, and which integers.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::automaton::{Automaton, Domain, Edge};
use super::guard::{Comparison, Operand};
use crate::error::Result;
use crate::graph::reachable;
use crate::model::{BinaryOp, Type};
use crate::source::Source;

/// Where a value can be: a register, or an argument of a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Register(usize),
    Input(usize, usize),
    Output(usize, usize),
}

impl Place {
    fn of(operand: &Operand, input: usize) -> Option<Self> {
        match operand {
            Operand::Constant(_) => None,
            Operand::Register(register) | Operand::Fresh(register) => {
                Some(Self::Register(*register))
            }
            Operand::Parameter(at) => Some(Self::Input(input, *at)),
        }
    }
}

pub(super) struct Reals(IndexSet<Place, FxBuildHasher>);

impl Reals {
    /// The places that are declared as reals. One whose label says nothing is real too if it is
    /// compared by order, meets a fraction, or exchanges values with a real.
    pub fn of(automaton: &Automaton, source: &Source) -> Result<Self> {
        let mut domains = FxHashMap::default();
        for (symbols, place) in [
            (&automaton.inputs, Place::Input as fn(_, _) -> _),
            (&automaton.outputs, Place::Output),
        ] {
            for (at, symbol) in symbols.iter().enumerate() {
                domains.extend((0..).map(|param| place(at, param)).zip(symbol.domains.clone()));
            }
        }
        let mut pending = Vec::new();
        for (at, register) in automaton.registers.iter().enumerate() {
            domains.insert(Place::Register(at), register.domain);
            if !register.initial.is_integer() && register.domain == Domain::Integers {
                return Err(source.error(register.span, "an integer starts as a fraction").into());
            }
            pending.extend((!register.initial.is_integer()).then_some(Place::Register(at)));
        }
        pending.extend(domains.iter().filter(|it| *it.1 == Domain::Reals).map(|it| *it.0));
        let edges = || automaton.locations.iter().flat_map(|location| &location.edges);
        let mut linked: FxHashMap<Place, Vec<Place>> = FxHashMap::default();
        for edge in edges() {
            let place = |operand| Place::of(operand, edge.symbol);
            let compared =
                edge.guard.comparisons().flat_map(|Comparison { left, op, right, .. }| {
                    let ordered = !matches!(op, BinaryOp::Eq | BinaryOp::Ne);
                    [(place(left), right, ordered), (place(right), left, ordered)]
                });
            let copied = copies(edge).map(|(to, value)| (Some(to), value, false));
            for (own, other, ordered) in compared.chain(copied) {
                let Some(own) = own else { continue };
                // Two reals have another between them and two integers may not, so a proof over the
                // integers could miss runs.
                pending.extend((ordered || is_fraction(other)).then_some(own));
                if let Some(other) = place(other) {
                    linked.entry(own).or_default().push(other);
                    linked.entry(other).or_default().push(own);
                }
            }
        }
        let may_be_real = |place: &Place| domains.get(place) != Some(&Domain::Integers);
        let onward = |place| linked.remove(&place).into_iter().flatten().filter(may_be_real);
        let reals = reachable(pending.into_iter().filter(may_be_real), onward);
        for edge in edges() {
            let is_real = |value: &Operand| {
                is_fraction(value)
                    || Place::of(value, edge.symbol).is_some_and(|it| reals.contains(&it))
            };
            if copies(edge).any(|(to, value)| !reals.contains(&to) && is_real(value)) {
                let error =
                    source.error(edge.span, "this puts a real where an integer is declared");
                return Err(error.help("give both the same `type`").into());
            }
        }
        Ok(Self(reals))
    }

    pub fn ty(&self, place: Place) -> Type {
        if self.0.contains(&place) { Type::Real } else { Type::Int }
    }
}

/// What an edge stores or sends, and where.
fn copies(edge: &Edge) -> impl Iterator<Item = (Place, &Operand)> {
    let stored = edge.assignments.iter().map(|(to, value)| (Place::Register(*to), value));
    stored.chain(edge.sent.iter().enumerate().map(|(at, v)| (Place::Output(edge.symbol, at), v)))
}

fn is_fraction(operand: &Operand) -> bool {
    matches!(operand, Operand::Constant(value) if !value.is_integer())
}
