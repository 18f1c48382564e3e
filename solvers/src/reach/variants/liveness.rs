//! Where a variable is dead, so that its twin may have any value: the payload of a slot that is
//! free, say.
//!
//! Each variable starts as dead in every cube. A run refutes that for all cubes that hold at its
//! beginning, if a difference in the variable leads to a target, or to a difference in one that is
//! live. The cubes that are left are guesses, which only a proof can confirm.

use rustc_hash::FxHashSet;

use super::literals::{Cube, Literals, Truths};
use super::simulation::Escape;
use crate::reach::concrete::{Lead, Runner, Saved, Stepped, Walk};

/// Beyond this many cubes for all variables together, the rarest are left out.
const MOST_CUBES: usize = 8_000_000;
const MOST_SAMPLES: usize = 2_000;
/// How common a cube is, is judged by this many of the samples.
const JUDGES: usize = 400;
/// A cube of two literals must hold in one of this many.
const RAREST: usize = 50;
/// How many random runs of how many steps a guess must withstand before the solver sees it.
const TRIALS: usize = 60;
const STEPS_IN_A_TRIAL: usize = 10;
const SPREADING_TRIALS: usize = 30;
/// From how many samples a step of the solver is taken again.
const SWEPT: usize = 1_000;

/// For each variable of the first side, cubes in which it is taken as dead.
pub(super) type Dead = Vec<Vec<Cube>>;

/// The variables that differ from their twins, and are in none of their cubes.
pub(super) fn apart(
    literals: &Literals,
    dead: &Dead,
    state: &[i64],
) -> impl Iterator<Item = usize> {
    let mut truths = None;
    (0..dead.len()).filter(move |at| {
        state[*at] != state[dead.len() + at]
            && (dead[*at].is_empty()
                || truths.get_or_insert_with(|| literals.at(state)).first(&dead[*at]).is_none())
    })
}

pub(super) struct Liveness {
    literals: Literals,
    /// Reachable states of the first side.
    samples: Vec<(Vec<i64>, Truths)>,
    /// The cubes that are not refuted, the shorter and more common first.
    guesses: Dead,
    /// Those that have withstood their trials.
    tried: FxHashSet<(usize, Cube)>,
}

/// An action with its inputs.
type Step<'s> = (usize, &'s [i64]);

impl Liveness {
    pub fn new(literals: &Literals, runs: &[Saved], twins: usize) -> Self {
        let some = runs.iter().step_by(runs.len().div_ceil(MOST_SAMPLES).max(1));
        let samples: Vec<_> =
            some.map(|it| (it.state()[..twins].to_vec(), literals.at(it.state()))).collect();
        let judges = || samples.iter().step_by(samples.len().div_ceil(JUDGES).max(1));
        let counted = |cube: Cube| (cube, judges().filter(|it| it.1.satisfy(cube)).count());
        let mut cubes: Vec<_> = literals.cubes().into_iter().map(counted).collect();
        cubes.retain(|(cube, count)| cube[0] == 0 || count * RAREST >= judges().len());
        cubes.sort_by_key(|(cube, count)| (cube[0] != 0, std::cmp::Reverse(*count)));
        let cubes = cubes.iter().map(|it| it.0).take(MOST_CUBES / twins.max(1)).collect();
        Self {
            literals: literals.clone(),
            samples,
            guesses: vec![cubes; twins],
            tried: FxHashSet::default(),
        }
    }

    /// Changes `dead` so that a step of a variant no longer escapes, if the guesses allow.
    pub fn learn(
        &mut self,
        [base, variant]: [&mut Walk; 2],
        escape: &Escape,
        dead: &mut Dead,
        proved: &Dead,
    ) -> Option<()> {
        let Lead { state, action, inputs } = escape.for_program(variant.runner.program)?;
        let (step, known) = ((action, &inputs[..]), dead.clone());
        if !self.fails(&mut variant.runner, &state, step)
            && self.cover(variant.runner.state(), dead, proved, base)
        {
            // Random steps show where the difference spreads for far less than the solver takes.
            let origins = [variant.runner.state().to_vec(), state];
            for trial in 0..SPREADING_TRIALS {
                variant.restart();
                variant.runner.state_mut().copy_from_slice(&origins[trial % 2]);
                (0..STEPS_IN_A_TRIAL).all(|_| {
                    !variant.insistent_step()
                        || self.cover(variant.runner.state(), dead, proved, base)
                });
            }
        } else {
            // Of several variables, the one whose cube is the rarest is the likeliest to be live.
            let before = self.literals.at(&state);
            let support = |at: &usize| before.first(&dead[*at]).map(|cube| self.within(cube).len());
            let culprit =
                self.culprits(&mut base.runner, state, step).into_iter().min_by_key(support)?;
            self.refute(culprit, &before);
            self.sweep(culprit, step, base);
        }
        dead.iter_mut().zip(&self.guesses).for_each(|(own, all)| own.retain(|it| all.contains(it)));
        (*dead != known).then_some(())
    }

    /// Adds a cube for each variable that is apart in a state, unless one of them has none left.
    /// Cubes that are in use are preferred, since one cause often makes many variables dead.
    fn cover(&mut self, state: &[i64], dead: &mut Dead, proved: &Dead, base: &mut Walk) -> bool {
        let (truths, mut added) = (self.literals.at(state), Vec::new());
        for at in Vec::from_iter(apart(&self.literals, dead, state)) {
            let cube = loop {
                let in_use = proved[at].iter().chain(added.iter().map(|(_, cube)| cube));
                let mut in_use = in_use.chain(dead.iter().chain(proved).flatten()).copied();
                let known =
                    in_use.find(|cube| truths.satisfy(*cube) && self.guesses[at].contains(cube));
                match known.or_else(|| truths.first(&self.guesses[at])).filter(|_| base.may_go_on())
                {
                    None => return false,
                    Some(cube) if self.withstands(at, cube, state, base) => break cube,
                    Some(_) => {}
                }
            };
            added.push((at, cube));
        }
        for (at, cube) in added {
            dead[at].push(cube);
            dead[at].sort_unstable();
        }
        true
    }

    /// Tries to refute a guess from a state in its cube, and from the samples that are.
    fn withstands(&mut self, variable: usize, cube: Cube, state: &[i64], walk: &mut Walk) -> bool {
        if self.tried.contains(&(variable, cube)) {
            return true;
        }
        let (twins, within) = (self.guesses.len(), self.within(cube));
        let stands = (0..TRIALS).all(|trial| {
            let sample = walk.rng.choice(&within).filter(|_| trial % 2 == 1);
            let state = sample.map_or(&state[..twins], |at| &self.samples[*at].0);
            let live = self.trial(variable, state, walk);
            live.iter().for_each(|truths| self.refute(variable, truths));
            live.is_empty()
        });
        self.tried.extend(stands.then_some((variable, cube)));
        stands
    }

    /// A step that shows a variable to be live in one state tends to do so in many.
    fn sweep(&mut self, variable: usize, step: Step, walk: &mut Walk) {
        for _ in 0..self.samples.len().min(SWEPT) {
            let (sample, truths) = &self.samples[walk.rng.usize(..self.samples.len())];
            let is_guessed = truths.first(&self.guesses[variable]).is_some();
            let state = is_guessed.then(|| self.disturbed(variable, sample, walk)).flatten();
            if state.is_some_and(|state| self.fails(&mut walk.runner, &state, step)) {
                self.guesses[variable].retain(|cube| !truths.satisfy(*cube));
            }
        }
    }

    /// Both sides in a state of the first, but with another value for one twin if it has room.
    fn disturbed(&self, variable: usize, first: &[i64], walk: &mut Walk) -> Option<Vec<i64>> {
        let mut state = first.repeat(2);
        let slot = walk.runner.program.state[variable];
        let other = walk.rng.choice(&self.samples).map_or(0, |it| it.0[variable]);
        let values = [other, other.saturating_add(slot.unit), other.saturating_sub(slot.unit)];
        let is_new =
            |value: &i64| *value != state[variable] && (slot.low..=slot.high).contains(value);
        state[first.len() + variable] = values.into_iter().find(is_new)?;
        Some(state)
    }

    /// Walks on with another value for a twin. Gives the states in which that proved to matter.
    fn trial(&self, variable: usize, first: &[i64], walk: &mut Walk) -> Vec<Truths> {
        let Some(state) = self.disturbed(variable, first, walk) else { return Vec::new() };
        let twins = first.len();
        walk.restart();
        walk.runner.state_mut().copy_from_slice(&state);
        let mut passed = Vec::new();
        for _ in 0..STEPS_IN_A_TRIAL {
            let now = walk.runner.state();
            match (0..twins).filter(|at| now[*at] != now[twins + at]).collect::<Vec<_>>()[..] {
                [] => break,
                [only] if only == variable => passed.push(self.literals.at(now)),
                _ => {}
            }
            walk.insistent_step();
            if self.has_failed(&walk.runner) {
                return passed;
            }
        }
        Vec::new()
    }

    /// The positions of the samples in a cube.
    fn within(&self, cube: Cube) -> Vec<usize> {
        (0..self.samples.len()).filter(|at| self.samples[*at].1.satisfy(cube)).collect()
    }

    fn refute(&mut self, variable: usize, live: &Truths) {
        self.guesses[variable].retain(|cube| !live.satisfy(*cube));
    }

    /// Whether the last step reached a target, or a live variable is apart.
    fn has_failed(&self, runner: &Runner) -> bool {
        !runner.hits.is_empty()
            || apart(&self.literals, &self.guesses, runner.state()).next().is_some()
    }

    fn fails(&self, runner: &mut Runner, state: &[i64], (action, inputs): Step) -> bool {
        runner.state_mut().copy_from_slice(state);
        if runner.step(action, inputs) == Stepped::Proceeded {
            runner.commit();
        }
        self.has_failed(runner)
    }

    /// The variables whose differences make a step fail, if it does. None of them is needless.
    fn culprits(&self, runner: &mut Runner, mut state: Vec<i64>, step: Step) -> Vec<usize> {
        let twins = if self.fails(runner, &state, step) { self.guesses.len() } else { 0 };
        let is_needed = |at: &usize| {
            let own = state[*at];
            let other = std::mem::replace(&mut state[twins + at], own);
            let is_needed = other != own && !self.fails(runner, &state, step);
            state[twins + at] = if is_needed { other } else { own };
            is_needed
        };
        (0..twins).filter(is_needed).collect()
    }
}
