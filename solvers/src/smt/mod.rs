//! Z3, behind terms and budgets.

mod horn;
mod script;
mod translate;
mod watchdog;

use z3::ast::Ast;

pub(crate) use horn::{Horn, solve_horn};
pub use script::Script;
pub(crate) use script::{sort_name, universal};
use translate::Translator;

use crate::{Budget, Number, Term};

/// The version of the Z3 library that was loaded, such as `5.4.1`.
pub fn z3_version() -> String {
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
    budget: Budget,
    /// Z3 reported an error, so its assertions may not be ours any more.
    broken: bool,
}

impl Smt {
    /// An empty solver whose queries end with the budget.
    pub fn new(budget: &Budget) -> Self {
        Self::wrapping(z3::Solver::new(), budget)
    }

    fn wrapping(solver: z3::Solver, budget: &Budget) -> Self {
        let (translator, budget) = (Translator::default(), budget.clone());
        let smt = Self { solver, translator, budget, broken: false };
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

    /// Adds a formula.
    pub fn assert(&mut self, formula: &Term) {
        self.solver.assert(self.translator.formula(formula));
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
        self.solver.push();
        self.note_errors();
    }

    /// Drops the assertions of the innermost scope.
    pub fn pop(&mut self) {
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

    /// Solves the assertions under assumptions, and keeps what the solver learns.
    pub fn check_assuming(&mut self, assumptions: &[Term]) -> Answer {
        if self.broken || self.budget.is_spent() {
            return Answer::Unknown;
        }
        let assumed: Vec<_> = assumptions.iter().map(|a| self.translator.formula(a)).collect();
        self.budget.count_query();
        match watchdog::guard(&self.budget, || self.solver.check_assumptions(&assumed)) {
            Some(z3::SatResult::Unsat) => Answer::Unsat,
            Some(z3::SatResult::Sat) => {
                self.solver.get_model().map_or(Answer::Unknown, |model| Answer::Sat(Model(model)))
            }
            _ => Answer::Unknown,
        }
    }

    /// The value of a numeric term in a solution; `None` if it is irrational.
    pub fn value(&mut self, model: &Model, term: &Term) -> Option<Number> {
        translate::number(&model.0.eval(&self.translator.term(term), true)?)
    }

    /// Whether a formula is true in a solution.
    pub fn holds(&mut self, model: &Model, formula: &Term) -> bool {
        let value = model.0.eval(&self.translator.formula(formula), true);
        value.and_then(|value| value.simplify().as_bool()) == Some(true)
    }

    fn note_errors(&mut self) {
        let context = self.solver.get_context().get_z3_context();
        // SAFETY: the solver keeps its context alive, and only this thread uses it.
        self.broken |= unsafe { z3_sys::Z3_get_error_code(context) } != z3_sys::ErrorCode::Ok;
    }
}
