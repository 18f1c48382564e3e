//! Proof by induction, over invariants of ever finer shape.

use bitvec::bitvec;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::prover::{Prover, Task};
use crate::reach::concrete::{Walk, simulate};
use crate::reach::symbolic::{Conjunction, Discovery, Proof, Shape, excluded};
use crate::reach::{Role, System};
use crate::{Smt, Sort};

/// With more locations than this, facts that they all share are tried first.
const FEW_LOCATIONS: usize = 32;
/// How many times finer than the system's own locations a partition may be.
const MOST_SPLITS: usize = 600;
const MOST_SAMPLED_NUMBERS: usize = 2_000_000;

/// Tries each shape of invariant, submits what it proves, and shares it with the other provers.
pub(crate) struct Induction;

impl Prover for Induction {
    fn name(&self) -> &'static str {
        "induction"
    }

    fn prove(&self, task: &Task) {
        let Task { system, program, budget, .. } = task;
        let mut walk = program.map(|code| Walk::new(code, bitvec![0; system.targets], 0, budget));
        let samples = walk.as_mut().map(sample).unwrap_or_default();
        let shapes = shapes(system, &samples);
        let samples = samples.iter().filter_map(|state| program.map(|code| code.numbers(state)));
        let samples: Vec<_> = samples.collect();
        let mut common = Conjunction::default().and(system.in_range().conjuncts());
        for (number, shape) in shapes.iter().enumerate() {
            if budget.is_spent() || task.open_targets().is_empty() {
                return;
            }
            let discovery = Discovery::new(system, shape, common.clone(), &samples);
            // An attempt that drags on leaves time for the others.
            let slice = budget.within(budget.remaining() / if number == 0 { 2 } else { 3 });
            let mut smt = if shape.rich { Smt::new(&slice) } else { system.solver(&slice) };
            let found = discovery.fixpoint(&mut smt, walk.as_mut());
            let (keys, locations) = (shape.keys.len(), found.as_ref().map(|it| it.locations.len()));
            tracing::debug!("invariant {number} has {keys} keys and {locations:?} locations");
            let Some(invariant) = found else { continue };
            common = invariant.common.clone();
            smt.set_budget(budget);
            let targets = excluded(system, &invariant, task.open_targets(), &mut smt);
            task.submit(&Proof { invariant: &invariant, depth: 0, targets });
            task.share(invariant);
        }
    }
}

/// Distinct states of random runs, more of them for a larger system.
fn sample(walk: &mut Walk) -> Vec<Vec<i64>> {
    const WORK_PER_REGISTER: u64 = 400;
    let program = walk.runner.program;
    let most = (1000 + program.size() / 4).min(MOST_SAMPLED_NUMBERS / program.state.len().max(1));
    let mut samples = IndexSet::<Vec<i64>, FxBuildHasher>::default();
    walk.until = 100_000 + WORK_PER_REGISTER * program.size() as u64;
    simulate(walk, |state| {
        if !samples.contains(state) {
            samples.insert(state.to_vec());
        }
        samples.len() < most
    });
    samples.into_iter().collect()
}

fn shapes(system: &System, samples: &[Vec<i64>]) -> Vec<Shape> {
    let spread = |keys: &[usize]| {
        let locations =
            samples.iter().map(|state| keys.iter().map(|at| state[*at]).collect::<Vec<_>>());
        locations.collect::<FxHashSet<_>>().len().max(1)
    };
    let positions = || 0..system.variables.len();
    let control: Vec<usize> =
        positions().filter(|at| system.variables[*at].role == Role::Control).collect();
    let own = spread(&control);
    let shape = |keys: &[usize], shared, rich| {
        let most_locations = if keys == control { usize::MAX } else { 8 * (own + MOST_SPLITS) };
        Shape { keys: keys.to_vec(), shared, rich, most_locations }
    };
    // The keys, with as many variables of at most this many values as keep the partition small.
    let split = |most_values: u64| {
        let values = |at: &usize| {
            let (variable, seen) = (&system.variables[*at], spread(&[*at]) as u64);
            let few = variable.values().filter(|values| *values <= most_values);
            let seem_few = (variable.role != Role::Cell && seen > 1 && 4 * seen <= most_values)
                .then_some(most_values);
            few.or(seem_few).filter(|_| variable.term.sort() == Sort::Int)
        };
        let candidates = positions().filter(|at| !control.contains(at));
        let mut candidates: Vec<_> = candidates
            .filter_map(|at| Some((system.variables[at].role == Role::Cell, values(&at)?, at)))
            .collect();
        candidates.sort_unstable();
        let mut keys = control.clone();
        for (_, _, at) in candidates.into_iter().take(24) {
            keys.push(at);
            if spread(&keys) > own + MOST_SPLITS.min(samples.len() / 2) {
                keys.pop();
            }
        }
        keys
    };
    let mut shapes =
        vec![shape(&control, own > FEW_LOCATIONS, false), shape(&control, false, false)];
    shapes.extend([shape(&split(4), false, true), shape(&split(64), false, false)]);
    shapes.dedup_by(|later, earlier| {
        later.keys == earlier.keys && later.shared == earlier.shared && later.rich <= earlier.rich
    });
    shapes
}
