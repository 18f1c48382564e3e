//! Proofs by a simulation relation: an invariant of the base, and that each variable equals its
//! twin unless it is dead. If that is inductive in a variant and excludes its targets, no run of
//! the variant reaches one.

use rustc_hash::FxHashSet;

use crate::reach::concrete::{Lead, Program, to_fixed};
use crate::reach::symbolic::{Invariant, Proof};
use crate::reach::{Action, System, Variable};
use crate::{Answer, Budget, Number, Smt, Substitution, Term};

/// In Z3's resource units, for one action of a variant.
const MOST_EFFORT: u32 = 5_000_000;

pub(super) enum Attempt {
    /// Every obligation has passed the recheck.
    Proved,
    Escape(Escape),
    Unknown,
}

/// A step from within the relation that leaves it, or reaches a target.
pub(super) struct Escape {
    pub state: Vec<Number>,
    /// The position of the action, with 0 for the start.
    pub action: usize,
    pub inputs: Vec<Number>,
}

impl Escape {
    /// `None` if a number does not fit.
    pub fn for_program(&self, program: &Program) -> Option<Lead> {
        let state = to_fixed(&program.state, &self.state)?;
        let inputs = to_fixed(&program.inputs[self.action], &self.inputs)?;
        Some(Lead { state, action: self.action, inputs })
    }
}

/// A solver that holds the invariant, with the formulas that it has refuted. Most actions of a
/// variant are the base's, and terms are shared, so most obligations are refuted only once.
struct Solver(Smt, FxHashSet<Term>);

impl Solver {
    fn check(&mut self, formula: &Term) -> Answer {
        if self.1.contains(formula) {
            return Answer::Unsat;
        }
        let answer = self.0.check_with(formula);
        self.1.extend(answer.is_unsat().then(|| formula.clone()));
        answer
    }
}

pub(super) struct Simulation {
    /// The invariant, with the ranges. It has passed the recheck on the base.
    facts: Vec<Term>,
    searcher: Solver,
    /// Sees only the obligations of finished proofs.
    checker: Solver,
}

impl Simulation {
    /// `None` unless the facts pass the recheck within `learning`. `folded` only guides the choice
    /// of a solver.
    pub fn new(
        base: &System,
        folded: &System,
        mut facts: Vec<Term>,
        learning: &Budget,
        budget: &Budget,
    ) -> Option<Self> {
        let invariant = &Invariant::flat(base, Term::all(facts.clone()));
        Proof { invariant, depth: 0, targets: FxHashSet::default() }
            .recheck(base, learning)
            .then_some(())?;
        facts.extend_from_slice(base.in_range().conjuncts());
        let [searcher, mut checker] = [(); 2].map(|()| {
            let mut smt = folded.solver(budget);
            smt.limit_effort(MOST_EFFORT);
            smt.assert(&Term::all(facts.clone()));
            Solver(smt, FxHashSet::default())
        });
        // The solvers assume the invariant for the start too. That reads no state, so this is
        // harmless as long as the invariant can hold at all.
        matches!(checker.0.check(), Answer::Sat(_)).then_some(Self { facts, searcher, checker })
    }

    /// `dead` has, for each variable of the first side, formulas about the state under any of which
    /// its twin may differ. The variant must have the variables and inputs of the base. The
    /// actions are tried in turn, from the one at position `first`.
    pub fn attempt(
        &mut self,
        base: &System,
        variant: &System,
        dead: &[Vec<Term>],
        first: usize,
    ) -> Attempt {
        let state = base.state();
        let pairs = || state[dead.len()..].iter().zip(&state).zip(dead);
        let related = |((twin, own), dead): ((&Term, &Term), &Vec<Term>)| {
            Term::any(dead.clone()).or(&twin.equals(own))
        };
        let relation = Term::all(pairs().map(related));
        // A twin that is never dead equals its variable. With that put in, the sides share most terms.
        let equal = pairs().filter(|it| it.1.is_empty());
        let mut defined: Substitution =
            equal.map(|((twin, own), _)| (twin.clone(), own.clone())).collect();
        let mut obligations = Vec::new();
        for at in (first..=base.actions.len()).chain(0..first) {
            let action = variant.action(at);
            // The start has no state before it.
            let before = if at == 0 { Term::bool(true) } else { relation.clone() };
            let failure = self.failure([base.action(at), action], &base.variables, &relation);
            let obligation = defined.apply(&before.and(&failure));
            match self.searcher.check(&obligation) {
                Answer::Unsat => obligations.push(obligation),
                Answer::Unknown => return Attempt::Unknown,
                Answer::Sat(model) => {
                    let mut values = |variables: &[Variable]| -> Option<Vec<Number>> {
                        variables
                            .iter()
                            .map(|it| self.searcher.0.value(&model, &defined.apply(&it.term)))
                            .collect()
                    };
                    let escape =
                        |(state, inputs)| Attempt::Escape(Escape { state, action: at, inputs });
                    return values(&base.variables)
                        .zip(values(&action.inputs))
                        .map_or(Attempt::Unknown, escape);
                }
            }
        }
        let is_confirmed = obligations.iter().all(|it| self.checker.check(it).is_unsat());
        if is_confirmed { Attempt::Proved } else { Attempt::Unknown }
    }

    /// That the new action reaches a target, or leads out of the invariant or the relation.
    ///
    /// The old action keeps the invariant. So a fact that says the same after both holds after the
    /// new one, provided that the old one is taken wherever the new one is.
    fn failure(&self, [old, new]: [&Action; 2], variables: &[Variable], relation: &Term) -> Term {
        let mut after = new.after(variables);
        let mut claims = vec![after.apply(relation)];
        if differ(old, new) {
            let mut after_old = old.after(variables);
            let doubtful = |fact| Some(after.apply(fact)).filter(|it| *it != after_old.apply(fact));
            claims.extend(
                self.facts.iter().filter_map(doubtful).chain([old.enabled(), old.proceeds.clone()]),
            );
        }
        let hits = new.hits.iter().map(|hit| hit.1.clone());
        new.enabled().and(&Term::any(hits.chain([new.proceeds.and(&Term::all(claims).not())])))
    }
}

/// Whether two actions with the same inputs have different terms.
pub(super) fn differ(a: &Action, b: &Action) -> bool {
    (&a.allowed, &a.proceeds, &a.updates, &a.hits) != (&b.allowed, &b.proceeds, &b.updates, &b.hits)
}
