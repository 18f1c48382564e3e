//! The states of a family's smallest instances, and what they suggest.

use indexmap::{IndexMap, IndexSet};

use super::cells::{Cells, tuples};
use super::elimination::Elimination;
use super::system::Family;
use crate::reach::concrete::{Novelty, Program, Walk, sample};
use crate::reach::symbolic::Hull;
use crate::reach::{Role, System};
use crate::{Budget, Number, Smt, Term};

/// Instances are sampled up to this many cells beyond the smallest.
const SAMPLED_SIZES: usize = 3;
const LARGEST_SAMPLED: usize = 16;
const SAMPLING_WORK: u64 = 20_000_000;
const MOST_SAMPLES: usize = 24_000;
const MOST_COUNTED_VALUES: usize = 6;
const MOST_DIMENSIONS: usize = 40;
const MOST_LOCATIONS: usize = 16;

impl Family {
    /// States of the smallest instances.
    pub(super) fn sample(&self, budget: &Budget) -> Option<Instances<'_>> {
        let start = &self.system.start;
        let fit = |most: usize| {
            Term::all(self.sizes().map(|it| self.at_start(it).le(&Term::int(most as i64))))
        };
        let mut smt = Smt::new(budget);
        smt.assert(&Elimination::new(&Cells::new(self, 0, false), start).alone(&start.enabled()));
        let size = (1..LARGEST_SAMPLED).find(|most| !smt.check_with(&fit(*most)).is_unsat())?
            + SAMPLED_SIZES;
        let (cells, never) = (Cells::new(self, size, true), Term::bool(false));
        let action = |action, given: &Term| {
            Elimination::new(&cells, action).action(given, &action.proceeds, &never)
        };
        let actions = self.system.actions.iter().map(|it| action(it, &Term::bool(true))).collect();
        let system = cells.system(action(start, &fit(size)), actions);
        let program = Program::compile(&system)?;
        let mut walk = Walk::aimless(&program, &system, budget);
        let mut states = sample(&mut walk, 3);
        walk.until = walk.runner.work + SAMPLING_WORK;
        Novelty::default().advance(&mut walk, |state| {
            states.push(program.numbers(state));
            states.len() < MOST_SAMPLES
        });
        fastrand::Rng::with_seed(0).shuffle(&mut states);
        Some(Instances { cells, system, states })
    }
}

pub(super) struct Instances<'f> {
    cells: Cells<'f>,
    system: System,
    states: Vec<Vec<Number>>,
}

impl Instances<'_> {
    /// The linear equalities between single numbers and sums over arrays that the states at each
    /// location share.
    pub fn counts(&self) -> Vec<Term> {
        let (family, positions) = (self.cells.family, self.system.positions());
        let variables = || family.system.variables.iter().zip(&family.lengths);
        let single = |role| {
            variables()
                .filter(move |it| it.1.is_empty() && it.0.role == role)
                .map(|it| it.0.term.clone())
        };
        let (control, scalars): (Vec<Term>, Vec<Term>) =
            (single(Role::Control).collect(), single(Role::Scalar).collect());
        let mut totals = Vec::new();
        for (array, lengths) in
            variables().filter(|it| matches!(&it.1[..], [length] if length.as_number().is_none()))
        {
            let index = Family::bound(usize::MAX - totals.len());
            let cell = array.term.with(&Family::index(0), &index);
            // As the encoder writes it, so that a count in the model is the same sum.
            let is_flag = array.values() == Some(2);
            let test = |value| {
                if is_flag {
                    cell.equals(&Term::int(value - 1)).not()
                } else {
                    cell.equals(&Term::int(value))
                }
            };
            let is = |value| test(value).ite(&Term::int(1), &Term::int(0));
            let values = array.few_values().filter(|it| it.clone().count() <= MOST_COUNTED_VALUES);
            let added =
                values.map_or(vec![cell.clone()], |values| values.skip(1).map(is).collect());
            totals.extend(added.iter().map(|it| index.total(&Term::int(0), &lengths[0], it)));
        }
        let dimensions = [totals, scalars.clone()].concat();
        let mut written_out = Elimination::new(&self.cells, &family.system.start);
        let values: Vec<Term> = dimensions.iter().map(|it| written_out.value(it)).collect();
        let mut hulls = IndexMap::<Vec<Number>, Hull>::new();
        for state in self.states.iter().filter(|_| dimensions.len() <= MOST_DIMENSIONS) {
            let value = |term: &Term| term.evaluate(&|variable| state[positions[variable]].clone());
            let (location, point): (_, Vec<Number>) =
                (control.iter().map(value).collect(), values.iter().map(value).collect());
            hulls.entry(location).or_insert_with(|| Hull::of(&point)).join(&point, &dimensions);
        }
        let counts = hulls.iter().take(MOST_LOCATIONS).flat_map(|(location, hull)| {
            let there = Term::all(
                control.iter().zip(location).map(|(it, at)| it.equals(&Term::constant(at))),
            );
            let equalities = hull.equalities(&dimensions).map(|(left, right)| left.equals(&right));
            let relates = |it: &Term| {
                let parts = it.args().first().map_or(&[][..], Term::args);
                parts.iter().any(Term::is_binder) && parts.iter().any(|part| scalars.contains(part))
            };
            equalities.filter(relates).map(|it| there.implies(&it)).collect::<Vec<_>>()
        });
        counts.collect()
    }

    /// Each view of each state.
    pub fn project(&self, onto: &Cells) -> Vec<Vec<Number>> {
        let (positions, mut samples) = (self.system.positions(), IndexSet::new());
        let views = tuples(&vec![self.cells.tracked; onto.tracked]).into_iter().map(|slots| {
            let exist =
                slots.iter().map(|slot| self.cells.family.is_index(&self.cells.index(*slot)));
            (Term::all(exist), onto.view(&self.cells, &slots))
        });
        let views: Vec<_> = views.collect();
        for state in &self.states {
            let value = |term: &Term| term.evaluate(&|variable| state[positions[variable]].clone());
            let views = views.iter().filter(|(exists, _)| !value(exists).is_zero());
            samples.extend(views.map(|(_, view)| view.iter().map(value).collect::<Vec<_>>()));
            if samples.len() > MOST_SAMPLES {
                break;
            }
        }
        samples.into_iter().collect()
    }
}
