//! Z3, behind terms and budgets.

mod decode;
mod finite;
pub(crate) mod horn;
mod library;
mod remainders;
mod script;
#[cfg(test)]
mod tests;
mod translate;
mod watchdog;

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use z3::ast::{Ast, Bool};

use finite::Finite;
pub(crate) use finite::{LONG_SUM, MOST_VALUES};
pub use script::Script;
pub(crate) use script::universal;
use translate::Translator;

use crate::{Budget, Number, Term};

pub use library::take_z3_from;

/// The version of the Z3 library that was loaded, such as `5.4.1`.
pub fn z3_version() -> String {
    library::load();
    z3::full_version().trim_start_matches("Z3 ").to_owned()
}

/// What a query found. `Unknown` never stands for either of the others.
#[derive(Debug)]
pub enum Answer {
    /// The assertions have this solution.
    Sat(Model),
    /// The assertions have no solution.
    Unsat,
    /// The budget ran out, or Z3 gave up.
    Unknown,
}

impl Answer {
    /// Whether the assertions were refuted.
    pub fn is_unsat(&self) -> bool {
        matches!(self, Self::Unsat)
    }
}

/// A solution of a query. Read it with [`Smt::value`] and [`Smt::holds`].
#[derive(Debug)]
pub struct Model(z3::Model);

/// An incremental solver, bound to the thread that made it.
pub struct Smt {
    solver: z3::Solver,
    translator: Translator,
    finite: Finite,
    /// For each formula that was assumed by [`Smt::check_under`], a flag that implies it.
    flags: FxHashMap<Term, Bool>,
    refuted: FxHashSet<Term>,
    /// The remainders whose lemmas are asserted, and how many of them were in each outer scope.
    remainders: (Vec<Term>, Vec<usize>),
    budget: Budget,
    /// Z3 reported an error, so its assertions may not be ours any more.
    broken: bool,
}

impl Smt {
    /// An empty solver whose queries end with the budget.
    pub fn new(budget: &Budget) -> Self {
        library::load();
        Self::wrapping(z3::Solver::new(), budget)
    }

    fn wrapping(solver: z3::Solver, budget: &Budget) -> Self {
        let (translator, budget) = (Translator::default(), budget.clone());
        let (finite, flags, refuted, remainders) = Default::default();
        let smt =
            Self { solver, translator, finite, flags, refuted, remainders, budget, broken: false };
        // Z3 would otherwise swap the process's SIGINT handler for its own during each query.
        smt.configure(|params| params.set_bool("ctrl_c", false));
        smt
    }

    fn configure(&self, set: impl FnOnce(&mut z3::Params)) {
        let mut params = z3::Params::new();
        set(&mut params);
        self.solver.set_params(&params);
    }

    /// Gives each later query at most this many of Z3's resource units; 0 lifts the limit. Unlike
    /// a time-out, the limit cuts a query at the same point on every run.
    pub fn limit_effort(&mut self, units: u32) {
        self.configure(|params| params.set_u32("rlimit", units));
    }

    /// An empty solver that is faster on linear arithmetic with many branches. It uses Z3's older
    /// simplex, which gives up on products of variables.
    pub(crate) fn for_linear_search(budget: &Budget) -> Self {
        let smt = Self::new(budget);
        smt.configure(|params| {
            params.set_u32("smt.arith.solver", 2);
            params.set_u32("smt.relevancy", 0);
        });
        smt
    }

    /// Ends later queries with another budget.
    pub(crate) fn set_budget(&mut self, budget: &Budget) {
        self.budget = budget.clone();
    }

    /// The resource units that this thread's solvers have used.
    pub(crate) fn effort_spent(&self) -> u64 {
        match self.solver.get_statistics().value("rlimit count") {
            Some(z3::StatisticsValue::UInt(units)) => units.into(),
            Some(z3::StatisticsValue::Double(units)) => units as u64,
            None => 0,
        }
    }

    /// Assumes for good that an integer variable has one of a few values. This does nothing once the
    /// variable has been used, so a formula that needs the range must still state it.
    pub(crate) fn restrict(&mut self, variable: &Term, range: RangeInclusive<i64>) {
        if !self.translator.has_met(variable) && !self.finite.has_met(variable) {
            self.finite.restrict(variable, range);
        }
    }

    fn formula(&mut self, formula: &Term) -> Bool {
        self.translator.formula(&self.finite.encode(formula))
    }

    /// Like [`Smt::formula`], for one that is to be solved.
    fn posed(&mut self, formula: &Term) -> Bool {
        let posed = self.formula(formula);
        if self.translator.has_wide_remainder {
            for term in
                Term::subterms([formula]).into_iter().filter(|it| remainders::is_wide_remainder(it))
            {
                if !self.remainders.0.contains(term) {
                    let lemmas = self.formula(&remainders::lemmas(term, &self.remainders.0));
                    self.solver.assert(lemmas);
                    self.remainders.0.push(term.clone());
                }
            }
        }
        posed
    }

    /// Adds a formula.
    pub fn assert(&mut self, formula: &Term) {
        let formula = self.posed(formula);
        self.solver.assert(formula);
        self.note_errors();
    }

    /// Adds that no values of these variables satisfy the formula.
    pub fn assert_none(&mut self, variables: &[Term], formula: &Term) {
        let bound: Vec<_> = variables.iter().map(|it| self.translator.term(it)).collect();
        let bound: Vec<&dyn Ast> = bound.iter().map(|it| it as &dyn Ast).collect();
        let never = self.translator.formula(&formula.not());
        self.solver.assert(z3::ast::forall_const(&bound, &[], &never));
        self.note_errors();
    }

    /// Opens a scope of assertions.
    pub fn push(&mut self) {
        self.remainders.1.push(self.remainders.0.len());
        self.solver.push();
        self.note_errors();
    }

    /// Drops the assertions of the innermost scope.
    pub fn pop(&mut self) {
        self.remainders.0.truncate(self.remainders.1.pop().unwrap_or(0));
        self.solver.pop(1);
        self.note_errors();
    }

    /// Solves the assertions.
    pub fn check(&mut self) -> Answer {
        self.check_assuming(&[])
    }

    /// Solves the assertions together with a formula that is dropped again.
    pub fn check_with(&mut self, formula: &Term) -> Answer {
        if formula.is_false() {
            return Answer::Unsat;
        }
        self.push();
        self.assert(formula);
        let answer = self.check();
        self.pop();
        answer
    }

    /// [`Smt::check_with`] for some of the formulas, outside any scope. One that was refuted here
    /// before is left out.
    pub(crate) fn check_any(&mut self, mut formulas: Vec<Term>) -> Answer {
        formulas.retain(|formula| !self.refuted.contains(formula));
        let answer = self.check_with(&Term::any(formulas.clone()));
        self.refuted.extend(formulas.into_iter().filter(|_| answer.is_unsat()));
        answer
    }

    /// Solves the assertions under assumptions, and keeps what the solver learns.
    pub fn check_assuming(&mut self, assumptions: &[Term]) -> Answer {
        let assumed: Vec<Bool> = assumptions.iter().map(|it| self.formula(it)).collect();
        self.solve(&assumed)
    }

    /// Like [`Smt::check_assuming`], for formulas that come again and again, and outside any scope.
    pub(crate) fn check_under(&mut self, assumptions: &[Term]) -> Answer {
        let assumed: Vec<Bool> = assumptions.iter().map(|it| self.flag(it)).collect();
        self.solve(&assumed)
    }

    /// After [`Smt::check_under`] refuted its assumptions, for each whether that took it.
    pub(crate) fn core(&self, assumptions: &[Term]) -> Vec<bool> {
        let core: FxHashSet<_> = self.solver.get_unsat_core().iter().map(Ast::get_z3_ast).collect();
        assumptions.iter().map(|it| core.contains(&self.flags[it].get_z3_ast())).collect()
    }

    /// How many distinct formulas [`Smt::check_under`] has taken in.
    pub(crate) fn assumed(&self) -> usize {
        self.flags.len()
    }

    fn flag(&mut self, formula: &Term) -> Bool {
        if let Some(known) = self.flags.get(formula) {
            return known.clone();
        }
        let flag = Bool::new_const(format!("#assumed{}", self.flags.len()));
        let implication = flag.implies(self.posed(formula));
        self.solver.assert(implication);
        self.note_errors();
        self.flags.insert(formula.clone(), flag.clone());
        flag
    }

    fn solve(&mut self, assumed: &[Bool]) -> Answer {
        if self.broken || self.budget.is_spent() {
            return Answer::Unknown;
        }

        self.budget.count_query();
        match watchdog::guard(&self.budget, || self.solver.check_assumptions(assumed)) {
            Some(z3::SatResult::Unsat) => Answer::Unsat,
            Some(z3::SatResult::Sat) => {
                self.solver.get_model().map_or(Answer::Unknown, |model| Answer::Sat(Model(model)))
            }
            _ => Answer::Unknown,
        }
    }

    /// The value of a numeric term in a solution; `None` if it is irrational.
    pub fn value(&mut self, model: &Model, term: &Term) -> Option<Number> {
        translate::number(&model.0.eval(&self.translator.term(&self.finite.encode(term)), true)?)
    }

    /// The value of a term of any sort in a solution, if a term can say it.
    pub(crate) fn constant(&mut self, model: &Model, term: &Term) -> Option<Term> {
        let value = model.0.eval(&self.translator.term(&self.finite.encode(term)), true)?;
        decode::decode(&value, &mut FxHashMap::default())
    }

    /// Whether a formula is true in a solution.
    pub fn holds(&mut self, model: &Model, formula: &Term) -> bool {
        let value = model.0.eval(&self.formula(formula), true);
        value.and_then(|value| value.simplify().as_bool()) == Some(true)
    }

    fn note_errors(&mut self) {
        let context = self.solver.get_context().get_z3_context();
        // SAFETY: the solver keeps its context alive, and only this thread uses it.
        self.broken |= unsafe { z3_sys::Z3_get_error_code(context) } != z3_sys::ErrorCode::Ok;
    }
}
