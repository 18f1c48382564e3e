//! Variables for the cells of a family's arrays at some indices.
//!
//! Each index has a slot. The first slots are followed from step to step, and a step fills the
//! others with the indices that it needs.

use rustc_hash::FxHashMap;

use super::system::Family;
use crate::reach::{Action, Role, System, Variable};
use crate::term::Op;
use crate::{Sort, Substitution, Term};

/// A variable of the family, and for each dimension a slot, or the index if its length is a number.
pub(super) type Cell = (usize, Vec<usize>);

pub(super) struct Cells<'f> {
    pub family: &'f Family,
    pub tracked: usize,
    /// The slots hold the first indices, and no array has more cells.
    pub is_instance: bool,
    /// The position of each array among the family's variables.
    pub arrays: FxHashMap<&'f Term, usize>,
}

/// All lists of numbers below these.
pub(super) fn tuples(limits: &[usize]) -> Vec<Vec<usize>> {
    limits.iter().fold(vec![Vec::new()], |all, limit| {
        all.iter()
            .flat_map(|start| (0..*limit).map(move |last| [&start[..], &[last]].concat()))
            .collect()
    })
}

impl<'f> Cells<'f> {
    pub fn new(family: &'f Family, tracked: usize, is_instance: bool) -> Self {
        let variables = family.system.variables.iter().enumerate();
        let arrays = variables.filter(|it| *it.1.term.op() == Op::Select);
        Self {
            family,
            tracked,
            is_instance,
            arrays: arrays.map(|(at, it)| (it.term.access().0, at)).collect(),
        }
    }

    pub fn index(&self, slot: usize) -> Term {
        if self.is_instance {
            Term::int(slot as i64)
        } else {
            Term::var(&format!("#index{slot}"), Sort::Int)
        }
    }

    /// The length of each dimension, where it is a number.
    pub fn lengths(&self, at: usize) -> impl Iterator<Item = Option<usize>> {
        self.family.lengths[at].iter().map(|length| Some(length.as_number()?.to_i64()? as usize))
    }

    /// The cells within the first slots.
    pub fn within(&self, slots: usize) -> Vec<Cell> {
        let cells = (0..self.family.lengths.len()).flat_map(|at| {
            let limits: Vec<usize> = self.lengths(at).map(|it| it.unwrap_or(slots)).collect();
            tuples(&limits).into_iter().map(move |place| (at, place))
        });
        cells.collect()
    }

    pub fn variable(&self, (at, place): &Cell) -> Variable {
        let whole = &self.family.system.variables[*at];
        let Some(array) = whole.term.access().0.name().filter(|_| !place.is_empty()) else {
            return whole.clone();
        };
        let term = Term::var(&format!("{array}{place:?}"), whole.term.sort());
        let role = if self.tracked > 1 { Role::Cell(*at) } else { Role::Scalar };
        Variable { term, range: whole.range.clone(), role }
    }

    /// The cell with each slot replaced.
    fn moved(&self, (at, place): &Cell, to: impl Fn(usize) -> usize) -> Cell {
        let place = place.iter().zip(self.lengths(*at));
        (*at, place.map(|(own, length)| length.map_or_else(|| to(*own), |_| *own)).collect())
    }

    /// The new value of a cell, given that of any cell of its array.
    pub fn at(&self, (at, place): &Cell, value: &Term) -> Term {
        let index = |(own, length): (&usize, Option<usize>)| {
            length.map_or_else(|| self.index(*own), |_| Term::int(*own as i64))
        };
        let indices = place.iter().zip(self.lengths(*at)).map(index);
        Substitution::from_iter((0..).map(Family::index).zip(indices)).apply(value)
    }

    /// Turns a term about the family's state after the action into one about the state before it.
    pub fn after(&self, action: &Action, term: &Term) -> Term {
        let (variables, mut done) =
            (&self.family.system.variables, FxHashMap::<&Term, Term>::default());
        let updates: FxHashMap<&Term, &Term> = action
            .updates
            .iter()
            .map(|(at, value)| (variables[*at].term.access().0, value))
            .collect();
        for part in Term::subterms([term]) {
            let (variable, indices) = part.access();
            let new = match updates.get(variable).filter(|_| !part.is_array()) {
                Some(value) => {
                    let indices = indices.into_iter().map(|index| done[index].clone());
                    Substitution::from_iter((0..).map(Family::index).zip(indices)).apply(value)
                }
                None => part.map_args(|arg| done[arg].clone()),
            };
            done.insert(part, new);
        }
        done[term].clone()
    }

    /// The state as it would be if the followed indices were those in these slots of `other`.
    pub fn view(&self, other: &Self, slots: &[usize]) -> Vec<Term> {
        let cells = self.within(self.tracked).into_iter();
        let cells = cells.map(|cell| other.variable(&self.moved(&cell, |slot| slots[slot])).term);
        cells.chain(slots.iter().map(|slot| other.index(*slot))).collect()
    }

    /// Each action comes with the number of slots that it uses.
    pub fn system(&self, start: (Action, usize), actions: Vec<(Action, usize)>) -> System {
        let slots =
            actions.iter().chain([&start]).map(|it| it.1).fold(self.tracked + 1, usize::max);
        let (mut start, actions) = (start.0, actions.into_iter().map(|it| it.0).collect());
        let state = self.within(self.tracked);
        let variables = state.iter().map(|cell| self.variable(cell)).collect();
        if self.is_instance {
            return System::new(variables, start, actions, 1);
        }
        let index = |slot| Variable { term: self.index(slot), range: None, role: Role::Scalar };
        let exist = Term::all((0..slots).map(|slot| self.family.is_index(&self.index(slot))));
        let chosen = |slot| Term::var(&format!("#chosen{slot}"), Sort::Int);
        start.allowed = start.allowed.and(&self.family.at_start(&exist));
        start.inputs.extend((0..slots).map(|slot| Variable { term: chosen(slot), ..index(slot) }));
        start.updates.extend((state.len()..).zip((0..self.tracked).map(|slot| self.index(slot))));
        let start =
            start.substituted(&mut (0..slots).map(|it| (self.index(it), chosen(it))).collect());

        let mut system = System::new(variables, start, actions, 1);
        system.variables.extend((0..self.tracked).map(index));
        let others: Vec<Cell> =
            self.within(slots).into_iter().filter(|it| !state.contains(it)).collect();
        let mut facts = vec![exist];
        // Two slots may hold one index, and then they have the same cells.
        for (slot, earlier) in (0..slots).flat_map(|slot| (0..slot).map(move |it| (slot, it))) {
            let same = self.within(slots).into_iter().map(|cell| {
                let twin = self.moved(&cell, |own| if own == slot { earlier } else { own });
                self.variable(&cell).term.equals(&self.variable(&twin).term)
            });
            facts.push(self.index(slot).equals(&self.index(earlier)).implies(&Term::all(same)));
        }
        for action in &mut system.actions {
            action.inputs.extend(others.iter().map(|cell| self.variable(cell)));
            action.inputs.extend((self.tracked..slots).map(index));
            action.allowed = action.allowed.and(&Term::all(facts.clone()));
        }
        let views =
            tuples(&vec![slots; self.tracked]).into_iter().map(|slots| self.view(self, &slots));
        system.views.others = views.filter(|view| *view != system.state()).collect();
        system
    }
}
