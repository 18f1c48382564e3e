//! Linear Horn clauses, decided by the proof engine.
//!
//! The clauses become a transition system with a location for each predicate. Neither that nor the
//! engine is trusted: a model or a derivation counts once it has been checked against the clauses.

mod clauses;
mod commands;
mod derivation;
mod lowering;

use crate::reach::{self, Method, Outcome, Search};
use crate::{Budget, Script, Smt, Substitution, Term};
pub use clauses::{Application, Clause, Clauses, Mismatch};
pub use derivation::Fact;
use lowering::Lowering;

/// What is known of a set of clauses.
#[derive(Debug)]
pub enum Solvability {
    /// The clauses hold for these formulas, one over the [`Clauses::parameters`] of each predicate.
    Model(Vec<Term>, Method),
    /// Each fact follows from the one before, and the last is `false`.
    Refuted(Vec<Fact>),
    /// No derivation of `false` has at most this many facts.
    Unknown(usize),
}

impl Clauses {
    /// Looks for a model and for a derivation of `false`.
    pub fn solve(&self, search: &Search) -> Result<Solvability, Mismatch> {
        let (lowering, budget) = (Lowering::new(self, &search.budget), &search.budget);
        let mut search = search.clone();
        (search.model, search.certificate) = (true, false);
        let mut solution = reach::solve(&lowering.system, &search);
        let checked = match solution.outcomes.remove(0) {
            Outcome::Reached(witness) => {
                let mut witness = [(reach::TargetId(0), witness)];
                reach::tidy(&lowering.system, &mut witness);
                derivation::replay(self, &lowering, witness[0].1.moves(), budget)?
                    .map(Solvability::Refuted)
            }
            Outcome::Unreachable(method) => {
                let model = lowering.model(self, &solution.model.ok_or(Mismatch("model"))?);
                self.is_model(&model, budget)?.then_some(Solvability::Model(model, method))
            }
            Outcome::Unknown => None,
        };
        Ok(checked.unwrap_or(Solvability::Unknown(solution.depth)))
    }

    /// For each clause, that the formulas do not satisfy it.
    pub fn obligations(&self, model: &[Term]) -> Script {
        let applied = |Application { predicate, args }: &Application| {
            let pairs = self.parameters(*predicate).into_iter().zip(args.iter().cloned());
            Substitution::from_iter(pairs).apply(&model[*predicate])
        };
        let obligation = |(number, clause): (usize, &Clause)| {
            let sides = clause
                .premise
                .iter()
                .map(applied)
                .chain(clause.head.iter().map(|it| applied(it).not()));
            (
                format!("The model satisfies clause {number}."),
                sides.chain([clause.constraint.clone()]).collect(),
            )
        };
        (1..).zip(&self.clauses).map(obligation).collect()
    }

    /// `false` if Z3 cannot tell.
    fn is_model(&self, model: &[Term], budget: &Budget) -> Result<bool, Mismatch> {
        let is_closed = |(predicate, formula): (usize, &Term)| {
            let parameters = self.parameters(predicate);
            Term::variables([formula]).iter().all(|variable| parameters.contains(variable))
        };
        model.iter().enumerate().all(is_closed).then_some(()).ok_or(Mismatch("model"))?;
        let mut smt = Smt::new(budget);
        for (_, claim) in self.obligations(model).obligations() {
            match smt.check_with(&Term::all(claim.clone())) {
                crate::Answer::Unsat => {}
                crate::Answer::Sat(_) => return Err(Mismatch("model")),
                crate::Answer::Unknown => return Ok(false),
            }
        }
        Ok(true)
    }
}
