//! Proofs, and the obligations that they rest on.

use rustc_hash::FxHashSet;

use super::Invariant;
use super::invariant::{Hits, View};
use super::sums::by_cases;
use super::unrolling::Unrolling;
use crate::reach::{System, TargetId};
use crate::{Budget, Script, Smt, Term};

/// The invariant is inductive, and k-induction within it shows that no target is reached.
pub(crate) struct Proof<'i> {
    pub invariant: &'i Invariant,
    /// The k. At 0 the invariant alone excludes the targets.
    pub depth: usize,
    pub targets: FxHashSet<TargetId>,
}

/// Takes a claim's description and the formulas that must have no common solution, and says
/// whether to go on.
type Check<'c> = &'c mut dyn FnMut(&str, &[Term]) -> bool;

impl Proof<'_> {
    /// Checks every obligation in a fresh solver, one location at a time.
    ///
    /// Each check needs `unsat`, so a query that Z3 gives up on refuses the proof. The solver
    /// assumes small ranges, so the invariant must state them, and they are proved with it.
    pub fn recheck(&self, system: &System, budget: &Budget) -> bool {
        if !self.invariant.states_ranges(system) {
            return false;
        }
        let system = &*system.assuming(|| self.invariant.formula());
        let mut smt = if self.depth == 0 && !system.has_many_views() {
            system.restricted(Smt::new(budget))
        } else {
            system.solver(budget)
        };
        let is_kept = (self.invariant.has_many_facts() || system.has_many_views())
            .then(|| self.keeps_each_fact(system, budget));
        let check = &mut |_: &str, claim: &[Term]| {
            smt.check_with(&Term::all(claim.iter().cloned())).is_unsat()
        };
        let hits = Hits::new(system, &self.invariant.keys, &self.targets);
        let mut conjunctions = self.invariant.locations.values().chain([&self.invariant.common]);
        self.invariant.is_well_formed(system)
            && is_kept != Some(false)
            && conjunctions.all(|conjunction| check("", &[conjunction.breaks_definitions()]))
            && self.start(system, check)
            && self.runs(system, check)
            && self.invariant.locations.keys().all(|location| {
                let mut view = self.invariant.view(location);
                let unchecked = if is_kept.is_some() { &[][..] } else { &system.actions };
                let mut failures = self.invariant.escapes(system, &mut view, unchecked);
                if self.depth == 0 {
                    failures.extend(hits.at(location, &mut view).into_iter().map(|hit| hit.1));
                }
                let together = if is_kept.is_some() { 1 } else { failures.len().max(1) };
                failures.chunks(together).all(|some| {
                    self.invariant.allows(&mut view, some.to_vec(), &mut smt).is_unsat()
                })
            })
    }

    /// That no action leads out of the invariant, in one query for each action and fact. Z3 takes
    /// far longer for many clauses together.
    fn keeps_each_fact(&self, system: &System, budget: &Budget) -> bool {
        let (mut smt, invariant) = (system.solver(budget), self.invariant.formula());
        smt.assert(&invariant);
        let facts = invariant.all_conjuncts();
        system.actions.iter().all(|action| {
            let (taken, mut after) =
                (action.enabled().and(&action.proceeds), action.after(&system.variables));
            facts.iter().map(|fact| (fact, after.apply(fact))).all(|(before, after)| {
                after == **before || smt.check_under(&[taken.clone(), after.not()]).is_unsat()
            })
        })
    }

    /// Adds the obligations in full, with nothing simplified by what the invariant says.
    pub fn certify(&self, system: &System, mut script: Script) -> Script {
        let check = &mut |comment: &str, claim: &[Term]| {
            script.obligation(comment, claim);
            true
        };
        let invariant = self.invariant.formula();
        let system = &*system.assuming(|| invariant.clone());
        self.start(system, check);
        for (number, action) in (1..).zip(&system.actions) {
            let escape = self.invariant.escape(system, &mut View::default(), action);
            check(&format!("Action {number} keeps the invariant."), &[invariant.clone(), escape]);
            let hit = by_cases(action, action.hits_any(&self.targets));
            if self.depth == 0 && !hit.is_false() {
                let comment = format!("Within the invariant, action {number} reaches no target.");
                check(&comment, &[invariant.clone(), action.enabled(), hit]);
            }
        }
        self.runs(system, check);
        script
    }

    fn start(&self, system: &System, check: Check) -> bool {
        let start = &system.start;
        check("The start reaches no target.", &[start.enabled(), start.hits_any(&self.targets)])
            && check(
                "The invariant holds at the start.",
                &[self.invariant.escape(system, &mut View::default(), start)],
            )
    }

    /// The base cases and the step of k-induction.
    ///
    /// Take a shortest run to a target. If it has at most k steps, a base case finds it. Otherwise
    /// its last k + 1 steps are a solution of the step: all but the last change the state, and no
    /// earlier state reaches a target, or there would be a shorter run. Both may assume the
    /// invariant, which is shown to be inductive without them.
    fn runs(&self, system: &System, check: Check) -> bool {
        if self.depth == 0 {
            return true;
        }
        let (mut base, mut step) =
            (Unrolling::from_start(system), Unrolling::from_anywhere(system));
        let (invariant, mut run) = (self.invariant.formula(), Vec::new());
        let mut stretch = vec![step.now(&invariant)];
        (1..=self.depth).all(|steps| {
            run.extend([base.extend(), base.now(&invariant)]);
            stretch.extend([step.extend(), step.now(&invariant)]);
            check(
                &format!("Step {steps} of a run reaches no target."),
                &[Term::all(run.clone()), base.hit(&self.targets)],
            )
        }) && check(
            &format!(
                "After {} steps within the invariant, no target is reached for the first time.",
                self.depth
            ),
            &[Term::all(stretch), step.not_earlier(&self.targets), step.hit(&self.targets)],
        )
    }
}
