//! One action of a family, without arrays and binders.
//!
//! Whatever the action can do at some size, the result can do too, for a suitable choice of its new
//! inputs: witnesses for what exists, the values of what is not followed, and indices for the slots.
//! A claim about all indices is kept only for those in the slots, which makes it weaker.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Cells, tuples};
use super::system::Family;
use crate::reach::{Action, Role, TargetId, Variable};
use crate::term::{Linear, Op};
use crate::{Number, Sort, Substitution, Term};

/// A step has at most this many slots beyond those that are followed.
const MOST_OTHER_SLOTS: usize = 4;

pub(super) struct Elimination<'e> {
    cells: &'e Cells<'e>,
    action: &'e Action,
    inputs: Vec<Variable>,
    /// The term whose value each slot holds, if that is an index.
    slots: IndexSet<Term>,
    /// What the new inputs can be chosen to satisfy.
    axioms: Vec<Term>,
    /// The slots are all known, so that claims about all indices can be written out.
    is_expanding: bool,
    witnesses: Vec<Term>,
    /// For a formula that is assumed or denied, and the first witness that is free: the result, and
    /// the first that is free after it.
    formulas: FxHashMap<(Term, bool, usize), (Term, usize)>,
    named: FxHashMap<Term, Term>,
    /// For a range, and what a sum adds at an index that is in no slot, the sum over all such indices.
    rests: FxHashMap<[Term; 3], Term>,
    read: FxHashMap<Term, Term>,
}

impl<'e> Elimination<'e> {
    pub fn new(cells: &'e Cells<'e>, action: &'e Action) -> Self {
        let slots = (0..cells.tracked).map(|slot| cells.index(slot)).collect();
        let (axioms, witnesses, formulas, named, rests, read) = Default::default();
        let inputs = action.inputs.clone();
        Self {
            cells,
            action,
            inputs,
            slots,
            axioms,
            is_expanding: false,
            witnesses,
            formulas,
            named,
            rests,
            read,
        }
    }

    /// A formula that has a solution if this one about the action's inputs has.
    pub fn alone(mut self, formula: &Term) -> Term {
        self.is_expanding = true;
        let (mut formulas, mut free) = ([formula.clone()], 0);
        self.pass(&mut formulas, &mut [], &mut free);
        formulas[0].clone()
    }

    /// In an instance, the term over its cells.
    pub fn value(&mut self, term: &Term) -> Term {
        let written_out = self.name(term);
        self.read(&written_out)
    }

    /// The action where `given` holds, with these outcomes, and the number of slots that it uses.
    pub fn action(mut self, given: &Term, proceeds: &Term, fails: &Term) -> (Action, usize) {
        let (cells, action) = (self.cells, self.action);
        let changes = if proceeds.is_false() { &[][..] } else { &action.updates };
        let update = |(position, cell): (usize, super::cells::Cell)| {
            Some((position, cells.at(&cell, &changes.iter().find(|it| it.0 == cell.0)?.1)))
        };
        let (positions, mut values): (Vec<usize>, Vec<Term>) =
            cells.within(cells.tracked).into_iter().enumerate().filter_map(update).unzip();
        let mut formulas = [action.allowed.and(given), proceeds.clone(), fails.clone()];
        let mut free = 0;
        self.pass(&mut formulas, &mut values, &mut free);
        if !cells.is_instance {
            let all: Vec<Term> = formulas.iter().rev().chain(&values).cloned().collect();
            self.fill_slots(&all);
            self.add_witnesses_of_sums(&formulas[2]);
            self.is_expanding = true;
            self.formulas.clear();
            self.named.clear();
            self.pass(&mut formulas, &mut values, &mut free);
        }
        let held = self.slots.iter().enumerate().skip(cells.tracked);
        let held =
            held.map(|(slot, term)| self.is_index(term).implies(&term.equals(&cells.index(slot))));
        formulas[0] = formulas[0].and(&Term::all(held));
        let [allowed, proceeds, fails] = formulas.map(|formula| self.read(&formula));
        let updates = positions.into_iter().zip(values.iter().map(|it| self.read(it))).collect();
        let hits = Vec::from_iter((!fails.is_false()).then_some((TargetId(0), fails)));
        (
            Action { inputs: self.inputs, allowed, proceeds, updates, hits, counts: true },
            self.slots.len(),
        )
    }

    /// Rewrites formulas that are assumed, and values. The first formula takes the axioms.
    fn pass(&mut self, formulas: &mut [Term], values: &mut [Term], free: &mut usize) {
        formulas.iter_mut().for_each(|formula| *formula = self.formula(formula, true, free));
        values.iter_mut().for_each(|value| *value = self.name(value));
        while let Some(axiom) = self.axioms.pop() {
            formulas[0] = formulas[0].and(&self.formula(&axiom, true, free));
        }
    }

    fn is_index(&self, term: &Term) -> Term {
        let (family, is_index) = (self.cells.family, self.cells.family.is_index(term));
        if std::ptr::eq(self.action, &family.system.start) {
            family.at_start(&is_index)
        } else {
            is_index
        }
    }

    fn input(&mut self, sort: Sort, range: Option<(Number, Number)>) -> Term {
        // Other actions use the same names, so a name must tell the range.
        let term = Term::var(&format!("#new{}{range:?}", self.inputs.len()), sort);
        self.inputs.push(Variable { term: term.clone(), range, role: Role::Scalar });
        term
    }

    /// Alternatives share their witnesses, since only one of them needs to hold.
    fn formula(&mut self, term: &Term, assumed: bool, free: &mut usize) -> Term {
        let key = (term.clone(), assumed, *free);
        if let Some((known, after)) = self.formulas.get(&key) {
            *free = *after;
            return known.clone();
        }
        let (first, mut position) = (*free, 0);
        let result = match term.op() {
            _ if self.cells.is_instance => self.name(term),
            Op::Not => self.formula(&term.args()[0], !assumed, free).not(),
            Op::And | Op::Or if (*term.op() == Op::And) == assumed => {
                term.map_args(|arg| self.formula(arg, assumed, free))
            }
            Op::And | Op::Or | Op::Ite | Op::Case(_) => term.map_args(|arg| {
                position += 1;
                if position == 1 && matches!(term.op(), Op::Ite | Op::Case(_)) {
                    return self.name(arg);
                }
                let mut own = first;
                let arm = self.formula(arg, assumed, &mut own);
                *free = own.max(*free);
                arm
            }),
            Op::All if !assumed => {
                if *free == self.witnesses.len() {
                    let witness = self.input(Sort::Int, None);
                    self.witnesses.push(witness);
                }
                *free += 1;
                self.formula(&term.instance(&self.witnesses[first]), false, free)
            }
            Op::All if self.is_expanding => {
                let instances =
                    (0..self.slots.len()).map(|slot| term.instance(&self.cells.index(slot)));
                let instances: Vec<Term> = instances.collect();
                Term::all(instances.iter().map(|instance| self.formula(instance, true, free)))
            }
            Op::All => term.clone(),
            _ => self.name(term),
        };
        self.formulas.insert(key, (result.clone(), *free));
        result
    }

    /// Gives each quantifier an input for its truth, and writes out sums once the slots are known.
    fn name(&mut self, term: &Term) -> Term {
        if let Some(known) = self.named.get(term) {
            return known.clone();
        }
        let result = match term.op() {
            Op::All | Op::Total if self.cells.is_instance => {
                let all = (0..self.slots.len()).map(|slot| term.instance(&self.cells.index(slot)));
                let all: Vec<Term> = all.collect();
                let all = all.iter().map(|instance| self.name(instance));
                match term.op() {
                    Op::All => Term::all(all),
                    _ => Term::sum(all.map(|value| (Number::ONE, value))),
                }
            }
            Op::All => {
                let truth =
                    self.input(Sort::Int, Some((Number::ZERO, Number::ONE))).equals(&Term::int(1));
                self.axioms.extend([truth.implies(term), term.implies(&truth)]);
                truth
            }
            Op::Total if self.is_expanding => self.sum(term),
            Op::Total => term.clone(),
            _ => term.map_args(|arg| self.name(arg)),
        };
        self.named.insert(term.clone(), result.clone());
        result
    }

    /// The sum over the distinct slots, and over all other indices.
    fn sum(&mut self, total: &Term) -> Term {
        let indices: Vec<Term> = (0..self.slots.len()).map(|slot| self.cells.index(slot)).collect();
        let (low, high) = (&total.args()[1], &total.args()[2]);
        let (added, is_within) =
            (self.elsewhere(total), |index: &Term| low.le(index).and(&index.lt(high)));
        // What is the same at all other indices is added for each index, and taken off again for the slots.
        let (same, mut sum) = match added.as_number() {
            Some(_) => (added.clone(), &added * &(high - low)),
            None => (Term::int(0), self.rest(total)),
        };
        let (rest, mut others) = (sum.clone(), high - low);
        for (slot, index) in indices.iter().enumerate() {
            let is_new =
                Term::all(indices[..slot].iter().map(|earlier| earlier.equals(index).not()));
            let is_counted = is_new.and(&is_within(index));
            others = &others - &is_counted.ite(&Term::int(1), &Term::int(0));
            sum = &sum + &is_counted.ite(&(&total.instance(index) - &same), &Term::int(0));
        }
        let ends = self.is_index(low).and(&self.is_index(&(high - &Term::int(1))));
        if added.as_number().is_none() && is_count(&added) && added.le(&Term::int(1)).is_true() {
            self.axioms.push(ends.and(&low.lt(high)).implies(&rest.le(&others)));
        }
        let any = self.input(total.sort(), None);
        self.name(&low.ge(high).ite(&Term::int(0), &ends.ite(&sum, &any)))
    }

    /// What a sum adds at an index of its range that is in no slot. A step that writes only in slots keeps it.
    fn elsewhere(&self, total: &Term) -> Term {
        let other = Family::index(usize::MAX);
        let known = self.slots.iter().map(|term| (other.equals(term), Term::bool(false)));
        let within = [total.args()[1].le(&other), other.lt(&total.args()[2])];
        let within = within.iter().map(|it| (it.signed().0.clone(), Term::bool(it.signed().1)));
        Substitution::from_iter(known.chain(within)).apply(&total.instance(&other))
    }

    fn rest(&mut self, total: &Term) -> Term {
        let key = [self.elsewhere(total), total.args()[1].clone(), total.args()[2].clone()];
        if !self.rests.contains_key(&key) {
            let rest = self.input(total.sort(), None);
            self.axioms.extend(is_count(&key[0]).then(|| rest.ge(&Term::int(0))));
            self.rests.insert(key.clone(), rest);
        }
        self.rests[&key].clone()
    }

    /// Two more slots for a count, which take indices that it counts if there are any outside the
    /// other slots. That tells 0 and 1 from more.
    fn add_witnesses_of_sums(&mut self, formula: &Term) {
        let totals = Term::subterms([formula]).into_iter().filter(|it| *it.op() == Op::Total);
        let mut counts =
            totals.filter(|total| is_ground(total) && is_count(&self.elsewhere(total)));
        let Some(total) = counts.next() else { return };
        let (before, mut found) = (self.slots.len(), Vec::new());
        for slot in before..before + 2 {
            let index = self.cells.index(slot);
            found.extend((0..slot).map(|earlier| self.cells.index(earlier).equals(&index).not()));
            found.push(total.instance(&index).gt(&Term::int(0)));
            self.slots.insert(index);
        }
        let rest = self.rest(total);
        self.axioms.push(rest.gt(&Term::int(0)).implies(&Term::all(found)));
    }

    /// Gives slots to the indices at which the terms read, and at which the action writes.
    fn fill_slots(&mut self, terms: &[Term]) {
        let mut wanted = Vec::new();
        for read in Term::subterms(terms).into_iter().filter(|it| !it.is_array()) {
            let (array, indices) = read.access();
            let lengths =
                self.cells.arrays.get(array).into_iter().flat_map(|at| self.cells.lengths(*at));
            wanted.extend(
                indices.into_iter().zip(lengths).filter(|it| it.1.is_none()).map(|it| it.0.clone()),
            );
        }
        for (at, value) in &self.action.updates {
            let open = self.cells.lengths(*at).enumerate().filter(|it| it.1.is_none());
            let tests = Term::subterms([value]).into_iter().filter(|it| *it.op() == Op::Eq);
            let tests: Vec<Term> = tests.map(|test| &test.args()[0] - &test.args()[1]).collect();
            for (any, test) in
                open.flat_map(|it| tests.iter().map(move |test| (Family::index(it.0), test)))
            {
                let by =
                    Linear::of(test).parts.into_iter().find(|part| part.1 == any).map(|it| it.0);
                let by = by.filter(|by| by.abs() == Number::ONE && test.sort() == Sort::Int);
                wanted.extend(by.map(|by| &any - &(test * &Term::constant(&by))));
            }
        }
        let is_plain = |term: &&Term| {
            is_ground(term) && !Term::subterms([*term]).iter().any(|it| it.is_binder())
        };
        for term in wanted.iter().filter(is_plain) {
            if self.slots.len() < self.cells.tracked + MOST_OTHER_SLOTS {
                self.slots.insert(term.clone());
            }
        }
    }

    /// Replaces each read of an array by the cell in its slots, or by any value if it has none.
    fn read(&mut self, term: &Term) -> Term {
        if let Some(known) = self.read.get(term) {
            return known.clone();
        }
        let (cells, (array, indices)) = (self.cells, term.access());
        let Some(at) = cells.arrays.get(array).copied() else {
            let result = term.map_args(|arg| self.read(arg));
            self.read.insert(term.clone(), result.clone());
            return result;
        };
        // For each dimension, the places that the index may name, with the condition that it does.
        let mut places: Vec<Vec<(usize, Term)>> = Vec::new();
        for (index, length) in indices.into_iter().zip(cells.lengths(at)) {
            let (slots, value) = (0..self.slots.len(), self.read(index));
            let is_slot = |slot: usize| (slot, value.equals(&cells.index(slot)));
            places.push(match (length, self.slots.get_index_of(index)) {
                (Some(length), _) => {
                    (0..length).map(|it| (it, value.equals(&Term::int(it as i64)))).collect()
                }
                _ if let Some(slot) = slots.clone().find(|it| cells.index(*it) == *index) => {
                    vec![is_slot(slot)]
                }
                (_, Some(slot)) => vec![(slot, self.is_index(&value))],
                _ => slots.map(is_slot).collect(),
            });
        }
        let choices =
            tuples(&places.iter().map(Vec::len).collect::<Vec<_>>()).into_iter().map(|choice| {
                let (place, tests): (_, Vec<Term>) =
                    places.iter().zip(choice).map(|(all, it)| all[it].clone()).unzip();
                (Term::all(tests), cells.variable(&(at, place)).term)
            });
        let choices: Vec<(Term, Term)> = choices.collect();
        let otherwise = match choices.iter().find(|choice| choice.0.is_true()) {
            Some(sure) => sure.1.clone(),
            None if cells.is_instance => choices[0].1.clone(),
            None => self.input(term.sort(), cells.family.system.variables[at].range.clone()),
        };
        let result = choices.iter().rfold(otherwise, |rest, (test, cell)| test.ite(cell, &rest));
        self.read.insert(term.clone(), result.clone());
        result
    }
}

/// Whether each index variable in the term is bound there.
fn is_ground(term: &Term) -> bool {
    let parts = Term::subterms([term]);
    let bound: FxHashSet<&Term> =
        parts.iter().filter(|it| it.is_binder()).map(|it| &it.args()[0]).collect();
    parts.iter().all(|it| bound.contains(it) || !Family::is_index_variable(it))
}

/// Whether the term is a choice among numbers that are not negative.
fn is_count(term: &Term) -> bool {
    term.is_choice(u32::MAX - 1) && term.ge(&Term::int(0)).is_true()
}
