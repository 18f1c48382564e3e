//! Data that is only copied and compared.
//!
//! If values of a class meet only in `==`, any renaming that fixes the class's constants maps runs
//! to runs. If they also meet in `<` and are reals, so does any renaming that keeps their order.
//! One state of each such orbit, and one input value for each way to relate to that state, then
//! stand for all. A class that arithmetic or a `case` reads is never reduced, nor is an ordered one
//! of integers, where there may be no value between two others.

use crate::reach::System;
use crate::reach::concrete::{Program, Slot};

use crate::{Sort, Term};

#[derive(Debug)]
pub(super) struct Class {
    /// The state variables, by position.
    variables: Vec<usize>,
    /// Sorted.
    constants: Vec<i64>,
    ordered: bool,
    /// What all inputs of the class share.
    slot: Slot,
}

#[derive(Debug)]
pub(super) struct Symmetry {
    pub classes: Vec<Class>,
    /// The class of each input, by action and position.
    pub inputs: Vec<Vec<Option<usize>>>,
}

impl Symmetry {
    pub fn none(system: &System) -> Self {
        let inputs = system.all_actions().map(|action| vec![None; action.inputs.len()]).collect();
        Self { classes: Vec::new(), inputs }
    }

    pub fn find(system: &System, program: &Program) -> Self {
        let mut symmetry = Self::none(system);
        let inputs = system.all_actions().enumerate().flat_map(|(action, own)| {
            own.inputs.iter().enumerate().map(move |(which, input)| (action, which, input))
        });
        let inputs: Vec<_> =
            inputs.filter(|(action, which, _)| program.inputs[*action][*which].used).collect();
        if inputs.iter().all(|(.., input)| input.values().is_some_and(|count| count <= 2)) {
            return symmetry;
        }
        let mut flows = system.flows();
        let [computed, ordered] = flows.computed_and_ordered();
        let roots: Vec<usize> =
            inputs.iter().map(|(.., input)| flows.class_of(&input.term)).collect();
        for (first, root) in roots.iter().enumerate() {
            if computed.contains(root) || roots[..first].contains(root) {
                continue;
            }
            let members =
                || inputs.iter().zip(&roots).filter(|(_, other)| *other == root).map(|pair| pair.0);
            let (action, which, model) = inputs[first];
            let (slot, sort, ordered) =
                (program.inputs[action][which], model.term.sort(), ordered.contains(root));
            let in_class = |at: &usize| flows.class_of(&system.variables[*at].term) == *root;
            let variables: Vec<usize> = (0..system.variables.len()).filter(in_class).collect();
            let constants: Option<Vec<i64>> =
                flows.constants(*root).into_iter().map(|value| slot.fixed(value)).collect();
            let alike = members()
                .all(|(.., input)| input.range == model.range && input.term.sort() == sort)
                && variables.iter().map(|at| program.state[*at]).all(|held| {
                    held.unit == slot.unit && held.low <= slot.low && slot.high <= held.high
                });
            // Of a range that 64 bits cut short, enough must be left to name any state's values.
            let alike = alike && (slot.bounded || slot.high.abs_diff(slot.low) > u32::MAX.into());
            let dense = sort == Sort::Real && model.range.is_none();
            if let Some(mut constants) = constants.filter(|_| alike && (dense || !ordered)) {
                constants.sort_unstable();
                constants.dedup();
                members().for_each(|(action, which, _)| {
                    symmetry.inputs[*action][*which] = Some(symmetry.classes.len())
                });
                symmetry.classes.push(Class { variables, constants, ordered, slot });
            }
        }
        symmetry
    }

    /// Replaces the state by the one that stands for its orbit. `None` if the numbers ran out.
    pub fn canonicalise(&self, state: &mut [i64]) -> Option<()> {
        self.classes.iter().try_for_each(|class| class.canonicalise(state))
    }

    pub fn covers(&self, variable: usize) -> bool {
        self.classes.iter().any(|class| class.variables.contains(&variable))
    }

    /// A formula for the orbit of a state.
    pub fn orbit(&self, system: &System, program: &Program, state: &[i64]) -> Term {
        let variable = |at: &usize| (system.variables[*at].term.clone(), state[*at]);
        let constant = |slot: Slot, value: i64| (Term::constant(&slot.number(value)), value);
        let mut facts = Vec::new();
        for at in (0..state.len()).filter(|at| !self.covers(*at)) {
            facts.push(variable(&at).0.equals(&constant(program.state[at], state[at]).0));
        }
        for class in &self.classes {
            let mut seen: Vec<_> =
                class.constants.iter().map(|value| constant(class.slot, *value)).collect();
            for (term, value) in class.variables.iter().map(variable) {
                facts.extend(seen.iter().map(|(other, known)| match value.cmp(known) {
                    std::cmp::Ordering::Equal => term.equals(other),
                    _ if !class.ordered => term.equals(other).not(),
                    std::cmp::Ordering::Less => term.lt(other),
                    std::cmp::Ordering::Greater => term.gt(other),
                }));
                if !class.constants.contains(&value) && class.slot.bounded {
                    let [low, high] =
                        [class.slot.low, class.slot.high].map(|end| constant(class.slot, end).0);
                    facts.extend([term.ge(&low), term.le(&high)]);
                }
                seen.push((term, value));
            }
        }
        Term::all(facts)
    }
}

impl Class {
    /// The allowed whole values that are no constants, small ones first.
    fn names(&self) -> impl Iterator<Item = i64> {
        let (slot, start) = (self.slot, self.slot.smallest());
        let walk = |first: Option<i64>, step: i64| {
            let values = std::iter::successors(first, move |value| value.checked_add(step));
            values.take_while(move |value| (slot.low..=slot.high).contains(value))
        };
        let values =
            walk(Some(start), slot.unit).chain(walk(start.checked_sub(slot.unit), -slot.unit));
        values.filter(|value| self.constants.binary_search(value).is_err())
    }

    fn canonicalise(&self, state: &mut [i64]) -> Option<()> {
        let mut free: Vec<i64> = Vec::new();
        for value in self.variables.iter().map(|at| state[*at]) {
            if !free.contains(&value) && self.constants.binary_search(&value).is_err() {
                free.push(value);
            }
        }
        let names: Vec<i64> = if self.ordered {
            free.sort_unstable();
            self.spread(&free)?
        } else {
            self.names().take(free.len()).collect()
        };
        for at in &self.variables {
            if let Some(position) = free.iter().position(|value| *value == state[*at]) {
                state[*at] = *names.get(position)?;
            }
        }
        Some(())
    }

    /// New places for sorted values, evenly spaced within the gaps between the constants.
    fn spread(&self, values: &[i64]) -> Option<Vec<i64>> {
        let gap = |value: &i64| self.constants.partition_point(|constant| constant < value);
        let mut places = Vec::new();
        for group in values.chunk_by(|a, b| gap(a) == gap(b)) {
            let (index, count) = (gap(&group[0]), group.len() as i64);
            let below = index.checked_sub(1).map(|index| self.constants[index]);
            let (base, step) = match (below, self.constants.get(index)) {
                (Some(low), Some(high)) => (low, high.checked_sub(low)? / (count + 1)),
                (None, Some(high)) => {
                    (high.checked_sub((count + 1) * self.slot.unit)?, self.slot.unit)
                }
                (low, None) => (low.unwrap_or(0), self.slot.unit),
            };
            for rank in 1..=count {
                places.push(base.checked_add(rank * step).filter(|_| step > 0)?);
            }
        }
        Some(places)
    }

    /// One value for each way in which an input can relate to the state, to the constants and to
    /// the inputs chosen before it. `None` if the numbers ran out.
    pub fn choices(&self, state: &[i64], earlier: impl Iterator<Item = i64>) -> Option<Vec<i64>> {
        let held = self.variables.iter().map(|at| state[*at]);
        let mut known: Vec<i64> =
            held.chain(earlier).chain(self.constants.iter().copied()).collect();
        known.retain(|value| (self.slot.low..=self.slot.high).contains(value));
        known.sort_unstable();
        known.dedup();
        let mut fresh = Vec::new();
        if let (true, Some(least), Some(most)) = (self.ordered, known.first(), known.last()) {
            fresh.extend([most.checked_add(self.slot.unit)?, least.checked_sub(self.slot.unit)?]);
            for pair in known.windows(2) {
                let middle = pair[0].midpoint(pair[1]);
                fresh.push((!pair.contains(&middle)).then_some(middle)?);
            }
        } else {
            let name = self.names().find(|value| known.binary_search(value).is_err());
            // Only a range of integers is used up once all its whole values are taken.
            fresh.extend(if self.slot.unit == 1 { name } else { Some(name?) });
        }
        Some([fresh, known].concat())
    }
}
