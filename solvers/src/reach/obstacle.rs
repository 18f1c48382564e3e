//! Where a proof is stuck.

use rustc_hash::FxHashSet;

use super::symbolic::{Invariant, Proof, Unrolling};
use super::{Move, Solution, System, TargetId};
use crate::{Answer, Budget, Number, Term};

/// Variables with their values.
type State = Vec<(Term, Number)>;

/// What was proved, and a step that shows why it is not enough.
#[derive(Clone, Debug, Default)]
pub struct Obstacle {
    /// Each fact holds in all reachable states of which its premises hold.
    pub facts: Vec<(Vec<Term>, Term)>,
    /// A state that satisfies the facts and the hints, and a step from it that reaches a target. It
    /// lists the variables that the targets depend on. No run to it is known.
    pub step: Option<(State, Move, TargetId)>,
}

impl Solution {
    /// Why these targets of the system that was solved are still open.
    pub fn obstacle(&self, system: &System, targets: &[TargetId], budget: &Budget) -> Obstacle {
        let system = &system.reduced();
        let is_proved = |invariant: &Invariant| {
            Proof { invariant, depth: 0, targets: FxHashSet::default() }.recheck(system, budget)
        };
        let invariant = self.invariant.clone().filter(is_proved);
        let invariant = invariant.unwrap_or_else(|| Invariant::flat(system, Term::bool(true)));
        let (mut unrolling, mut smt) = (Unrolling::from_anywhere(system), system.solver(budget));
        let targets = targets.iter().copied().collect();
        smt.assert(&invariant.formula().and(&unrolling.hit(&targets)));
        let mut answer = smt.check();
        // Each wish that can be granted makes the state easier to read.
        let inputs = system.inputs().map(|input| &input.term);
        let numbers =
            system.variables.iter().map(|it| &it.term).chain(inputs).filter(|it| !it.is_array());
        let numbers: Vec<Term> = numbers.map(|number| unrolling.now(number)).collect();
        let within = |low, high| {
            Term::all(numbers.iter().map(|it| it.ge(&Term::int(low)).and(&it.le(&Term::int(high)))))
        };
        let whole = Term::all(numbers.iter().map(|it| it.floor().equals(it)));
        for wish in [
            Term::all(system.hints.clone()),
            within(-1000, 1000),
            within(-9, 9),
            within(0, 9),
            whole,
        ] {
            if let better @ Answer::Sat(_) = smt.check_with(&wish) {
                smt.assert(&wish);
                answer = better;
            }
        }
        let step = || {
            let Answer::Sat(model) = answer else { return None };
            let state =
                system.state().into_iter().map(|it| Some((it.clone(), smt.value(&model, &it)?)));
            let (state, step) =
                (state.collect::<Option<_>>()?, unrolling.moves(&mut smt, &model)?.pop()?);
            Some((state, step, *unrolling.reached(&targets, &mut smt, &model).first()?))
        };
        Obstacle { step: step(), facts: invariant.facts(system) }
    }
}
