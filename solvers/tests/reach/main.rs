//! The proof engine against a search that tries everything.

mod random;
mod variants;

use std::time::Duration;

use distinguo_solvers::reach::{
    Action, Outcome, Role, Search, Side, System, TargetId, Variable, shorten, solve,
};
use distinguo_solvers::{Budget, Smt, Sort, Term};
use random::Sample;

fn search(side: Side) -> Search {
    // The budget only keeps a broken engine from hanging the test.
    let mut search = Search::new(&Budget::new(Duration::from_secs(120)));
    search.side = side;
    search
}

fn agrees_with_brute_force(side: Side, seeds: u64) {
    let (mut reached, mut unreachable) = (0, 0);
    for seed in 0..seeds {
        let sample = Sample::random(seed);
        let outcomes = solve(&sample.system(), &search(side)).outcomes;
        for (target, least) in sample.least_costs().into_iter().enumerate() {
            match (&outcomes[target], least) {
                (Outcome::Unreachable(_), None) => unreachable += 1,
                (Outcome::Reached(witness), Some(least)) => {
                    let cost = sample.replay(witness, target);
                    let fits = cost.is_some_and(|cost| !witness.shortest || cost == least);
                    assert!(fits, "seed {seed}, target {target}: {witness:?} against {least}");
                    reached += 1;
                }
                wrong => panic!("seed {seed}, target {target}: {wrong:?}"),
            }
        }
    }
    assert!(reached.min(unreachable) >= seeds / 2, "{reached} reached, {unreachable} not");
}

#[test]
fn unfolding_agrees_with_brute_force() {
    agrees_with_brute_force(Side::Explicit, 500);
}

#[test]
fn the_symbolic_engines_agree_with_brute_force() {
    agrees_with_brute_force(Side::Symbolic, 25);
}

#[test]
fn all_engines_together_agree_with_brute_force() {
    agrees_with_brute_force(Side::Both, 100);
}

/// Simulation gives the witnesses, so that many are too long.
#[test]
fn shortened_witnesses_cost_the_least() {
    let mut shortened = 0;
    for seed in 0..40 {
        let (sample, mut any) = (Sample::random(seed), search(Side::Symbolic));
        let (system, least) = (sample.system(), sample.least_costs());
        any.optional = (0..least.len()).filter(|at| least[*at].is_none()).map(TargetId).collect();
        any.grace = Duration::ZERO;
        for (target, outcome) in solve(&system, &any).outcomes.iter().enumerate() {
            let Outcome::Reached(long) = outcome else { continue };
            let short = shorten(&system, &[TargetId(target)], long, &search(Side::Both));
            let found = (sample.replay(&short, target), short.shortest);
            assert_eq!(found, (least[target], true), "seed {seed}, target {target}");
            shortened += usize::from(sample.replay(long, target) > least[target]);
        }
    }
    assert!(shortened >= 20, "only {shortened} witnesses were too long");
}

fn variable(name: &str, sort: Sort) -> Variable {
    Variable { term: Term::var(name, sort), range: Some((0.into(), 1.into())), role: Role::Scalar }
}

/// Whether unfolding excludes the target of a system with one action, whose variables start at 0.
fn is_excluded(variables: &[Variable], inputs: &[Variable], next: &[Term], hit: Term) -> bool {
    let action = |inputs: &[Variable], next: &[Term], hit| Action {
        inputs: inputs.to_vec(),
        allowed: Term::bool(true),
        proceeds: Term::bool(true),
        updates: next.iter().cloned().enumerate().collect(),
        hits: vec![(TargetId(0), hit)],
        counts: true,
    };
    let start = action(&[], &vec![Term::int(0); next.len()], Term::bool(false));
    let system = System::new(variables.to_vec(), start, vec![action(inputs, next, hit)], 1);
    matches!(solve(&system, &search(Side::Explicit)).outcomes[0], Outcome::Unreachable(_))
}

#[test]
fn a_range_of_reals_has_more_than_its_whole_values() {
    let excluded = |sort| {
        let input = variable("input", sort);
        let is_neither = Term::all([0, 1].map(|end| input.term.equals(&Term::int(end)).not()));
        is_excluded(&[], &[input], &[], is_neither)
    };
    assert!(excluded(Sort::Int) && !excluded(Sort::Real));
}

#[test]
fn a_variable_that_leaves_its_range_gives_no_proof() {
    let x = variable("x", Sort::Int);
    let (next, hit) = (&x.term + &Term::int(1), x.term.equals(&Term::int(5)));
    assert!(!is_excluded(&[x], &[], &[next], hit));
}

#[test]
fn work_is_counted_for_a_budget_and_its_parts_alone() {
    let (whole, other) = (Budget::unlimited(), Budget::unlimited());
    let mut search = Search::new(&whole.child());
    search.side = Side::Explicit;
    let states = solve(&Sample::random(1).system(), &search).states as u64;
    Smt::new(&whole.within(Duration::MAX)).check();
    let counts = |budget: &Budget| (budget.statistics().queries, budget.statistics().states);
    assert!(states > 0);
    assert_eq!([&whole, &search.budget, &other].map(counts), [(1, states), (1, states), (0, 0)]);
}
