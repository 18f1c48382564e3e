//! Guessing a system's symmetries, such as that its processes are interchangeable.
//!
//! Runs are repeated with the values of some inputs exchanged. If each variable then has a twin
//! that takes its values, that is taken for a symmetry. A wrong guess gives a proof that fails its
//! recheck.

use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::vocabulary::{Cube, Vocabulary};
use crate::reach::System;
use crate::reach::concrete::{Program, Runner, Saved, Slot, Stepped};
use crate::{Budget, Number, Substitution, Term};

/// Of more inputs with one range than this, only all together are tried.
const MOST_COMBINED_INPUTS: usize = 12;
const MOST_RUNS: usize = 400;
const ROUNDS: usize = 3;
const TRIALS: usize = 1_500;

pub(super) struct Permutation {
    /// For each variable, its twin, and whether it holds one of the exchanged values.
    twins: Vec<(usize, bool)>,
    exchange: Exchange,
    renaming: Substitution,
}

/// Turns the first `length` values from `low` on by one place.
#[derive(Clone, Copy)]
struct Exchange {
    low: i64,
    length: i64,
}

impl Exchange {
    fn apply(self, value: i64) -> i64 {
        let offset = value.wrapping_sub(self.low);
        if (0..self.length).contains(&offset) {
            self.low + (offset + 1) % self.length
        } else {
            value
        }
    }
}

impl Permutation {
    /// A swap and a rotation for each set of inputs that allows them, until the budget is spent.
    pub fn find_all(
        system: &System,
        program: &Program,
        runs: &[Saved],
        budget: &Budget,
    ) -> Vec<Self> {
        let runs: Vec<&Saved> =
            runs.iter().step_by(runs.len().div_ceil(MOST_RUNS).max(1)).collect();
        let mut kinds = IndexMap::<RangeInclusive<i64>, Vec<(usize, usize)>>::new();
        for (action, own) in system.all_actions().enumerate().skip(1) {
            let used = own.inputs.iter().enumerate().filter(|it| program.inputs[action][it.0].used);
            for (which, values) in used.filter_map(|(which, it)| Some((which, it.few_values()?))) {
                kinds.entry(values).or_default().push((action, which));
            }
        }
        let (runner, mut found) = (&mut Runner::new(program), Vec::new());
        let Some(plain) = replay(runner, &runs, |_, _, value| value).filter(|it| !it.is_empty())
        else {
            return found;
        };
        for (values, inputs) in kinds {
            let few = inputs.len() <= MOST_COMBINED_INPUTS;
            let subsets = if few { 1..=(1 << inputs.len()) - 1 } else { u64::MAX..=u64::MAX };
            let mut lengths = vec![2, values.end() - values.start() + 1];
            lengths.dedup();
            for (subset, length) in subsets.flat_map(|it| lengths.iter().map(move |own| (it, *own)))
            {
                if budget.is_spent() {
                    return found;
                }
                let exchange = Exchange { low: *values.start(), length };
                let changed = |action, which, value| {
                    let at = inputs.iter().position(|input| *input == (action, which));
                    let is_chosen = at.is_some_and(|at| subset >> (at % 64) & 1 == 1);
                    if is_chosen { exchange.apply(value) } else { value }
                };
                let twin = replay(runner, &runs, changed);
                found.extend(twin.and_then(|twin| {
                    Self::confirmed(system, runner, [plain.clone(), twin], exchange, changed)
                }));
            }
        }
        found
    }

    fn between(
        system: &System,
        plain: &[Trace],
        twin: &[Trace],
        exchange: Exchange,
    ) -> Option<Self> {
        let (variables, mut twins) = (&system.variables, Vec::<(usize, bool)>::new());
        // A variable that has its first value still may be unused, as a pointer at cell 0 is.
        let follows = |from: usize, to: usize, points: bool| {
            plain.iter().flatten().zip(twin.iter().flatten()).all(|(a, b)| {
                b[to] == if points { exchange.apply(a[from]) } else { a[from] }
                    || points && a[from] == plain[0][0][from] && b[to] == twin[0][0][to]
            })
        };
        for (from, own) in variables.iter().enumerate() {
            let others = (from..variables.len())
                .chain(0..from)
                .filter(|to| variables[*to].role == own.role && variables[*to].range == own.range);
            let ways = others.flat_map(|to| [(to, false), (to, true)]);
            let mut ways = ways.filter(|(to, points)| {
                twins.iter().all(|taken| taken.0 != *to) && (!points || own.few_values().is_some())
            });
            twins.push(ways.find(|(to, points)| follows(from, *to, *points))?);
        }
        let pairs = variables.iter().zip(&twins).map(|(from, to)| (from, &variables[to.0]));
        let renaming = pairs.map(|(from, to)| (from.term.clone(), to.term.clone())).collect();
        let moves = twins.iter().enumerate().any(|(from, to)| *to != (from, false));
        moves.then_some(Self { twins, exchange, renaming })
    }

    /// Runs from the start leave some variables as they are, and so cannot tell their twins. Steps
    /// from states that are in part random do, and the last ones only confirm the guess.
    fn confirmed(
        system: &System,
        runner: &mut Runner,
        [mut plain, mut twin]: [Vec<Trace>; 2],
        exchange: Exchange,
        input: impl Fn(usize, usize, i64) -> i64,
    ) -> Option<Self> {
        let (program, rng) = (runner.program, &mut fastrand::Rng::with_seed(0));
        let draw = |slot: &Slot, rng: &mut fastrand::Rng| match slot.bounded {
            true => rng.i64(slot.low..=slot.high),
            false => (rng.i64(0..4) * slot.unit).clamp(slot.low, slot.high),
        };
        let mut step = |state: Vec<i64>, action, inputs: &[i64]| {
            runner.state_mut().copy_from_slice(&state);
            let proceeds = runner.step(action, inputs) == Stepped::Proceeded;
            runner.commit();
            proceeds.then(|| vec![state, runner.state().to_vec()])
        };
        let (runs, first) = (plain.len(), plain[0][0].clone());
        for _ in 0..ROUNDS {
            let guess = Self::between(system, &plain, &twin, exchange)?;
            let varies = |at: &usize| plain.iter().flatten().any(|state| state[*at] != first[*at]);
            let varying: Vec<usize> = (0..first.len()).filter(varies).collect();
            for _ in 0..TRIALS {
                let mut state = plain[rng.usize(..runs)].last()?.clone();
                for _ in 0..varying.len().div_ceil(3) {
                    let at = varying[rng.usize(..varying.len())];
                    state[at] = draw(&program.state[at], rng);
                }
                let action = rng.usize(1..program.inputs.len());
                let inputs: Vec<i64> =
                    program.inputs[action].iter().map(|slot| draw(slot, rng)).collect();
                let changed: Vec<i64> =
                    inputs.iter().enumerate().map(|(at, it)| input(action, at, *it)).collect();
                let image = guess.image(&state, |value| exchange.apply(*value));
                let steps = (step(state, action, &inputs), step(image, action, &changed));
                (steps.0.is_some() == steps.1.is_some()).then_some(())?;
                plain.extend(steps.0);
                twin.extend(steps.1);
            }
        }
        Self::between(system, &plain, &twin, exchange)
    }

    fn image<T: Clone>(&self, state: &[T], exchanged: impl Fn(&T) -> T) -> Vec<T> {
        let mut image = state.to_vec();
        for (value, (to, points)) in state.iter().zip(&self.twins) {
            image[*to] = if *points { exchanged(value) } else { value.clone() };
        }
        image
    }

    pub fn state(&self, state: &[Number]) -> Vec<Number> {
        self.image(state, |value| {
            value.to_i64().map_or(value.clone(), |it| self.exchange.apply(it).into())
        })
    }

    pub fn cube(&mut self, cube: &[Term], vocabulary: &mut Vocabulary) -> Cube {
        let image = |literal: &Term| {
            let Some((at, bits)) = vocabulary.among(literal) else {
                return self.renaming.apply(literal);
            };
            let ((to, points), low) =
                (self.twins[at], vocabulary.values(at).map_or(0, |it| *it.start()));
            let moved = |bit: i64| 1u64.checked_shl((self.exchange.apply(low + bit) - low) as u32);
            let moved = (0..64).filter(|bit| bits >> bit & 1 == 1).filter_map(moved);
            vocabulary.literal((to, if points { moved.sum() } else { bits }))
        };
        let literals: Vec<Term> = cube.iter().map(image).collect();
        vocabulary.cube(literals)
    }
}

/// The states of a run.
type Trace = Vec<Vec<i64>>;

/// The runs with other inputs; `None` if a step then does not proceed, or many change nothing.
fn replay(
    runner: &mut Runner,
    runs: &[&Saved],
    input: impl Fn(usize, usize, i64) -> i64,
) -> Option<Vec<Trace>> {
    let trace = |run: &&Saved| {
        let mut idle = 0;
        let step = |(action, values): (usize, &[i64])| {
            let inputs = values[..runner.program.inputs[action].len()].iter().enumerate();
            let inputs: Vec<i64> = inputs.map(|(which, it)| input(action, which, *it)).collect();
            let proceeds = runner.step(action, &inputs) == Stepped::Proceeded;
            idle += usize::from(action > 0 && runner.writes.is_empty());
            runner.commit();
            (proceeds && idle <= 1).then(|| runner.state().to_vec())
        };
        run.moves().map(step).collect()
    };
    runs.iter().map(trace).collect()
}
