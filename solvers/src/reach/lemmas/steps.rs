//! Is there a step to a goal, from a state of which some formulas hold?

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::preimage::{implicant, project};
use crate::reach::{Action, System, TargetId};
use crate::smt::MOST_VALUES;
use crate::term::Valuation;
use crate::{Answer, Budget, Number, Smt, Sort, Substitution, Term};

/// The solver is replaced once it holds this many formulas that the question does not need.
const MOST_STALE: usize = 1_500;

#[derive(Clone, Copy)]
pub(crate) enum Goal<'g> {
    Targets(&'g FxHashSet<TargetId>),
    /// The step proceeds to a state of which these hold.
    Cube(&'g [Term]),
}

pub(crate) enum Reply {
    Step(Step),
    /// There is none. The lists say which literals of the cube that takes, and which formulas.
    Never(Vec<bool>, Vec<bool>),
}

pub(crate) struct Step {
    action: usize,
    /// The state before it, and its inputs.
    pub values: Valuation,
}

impl Step {
    pub fn successor(&mut self, system: &System) -> Vec<Number> {
        let mut after = system.action(self.action).after(&system.variables);
        system.state().iter().map(|variable| self.values.value(&after.apply(variable))).collect()
    }

    pub fn reached(&mut self, system: &System) -> FxHashSet<TargetId> {
        let hits = system.action(self.action).hits.iter();
        hits.filter(|hit| self.values.holds(&hit.1)).map(|hit| hit.0).collect()
    }
}

pub(crate) struct Steps<'s> {
    system: &'s System,
    actions: Range<usize>,
    /// The position of the action that is taken.
    selector: Term,
    proceeds: Term,
    after: Substitution,
    /// The variables of the state and of the other views, which a preimage may speak of.
    kept: FxHashSet<Term>,
    /// By action, and the values of its small inputs: these values, and the step with them.
    cases: FxHashMap<(usize, Vec<Number>), (Substitution, Substitution)>,
    smt: Smt,
    budget: Budget,
}

impl<'s> Steps<'s> {
    /// The start alone, and all other actions.
    pub fn both(system: &'s System, budget: &Budget) -> [Self; 2] {
        [0..1, 1..system.actions.len() + 1].map(|actions| Self::new(system, actions, budget))
    }

    fn new(system: &'s System, actions: Range<usize>, budget: &Budget) -> Self {
        let selector = Term::var("#action", Sort::Int);
        let mut arms = vec![Vec::new(); system.variables.len()];
        for action in actions.clone() {
            let updates = system.action(action).updates.iter();
            updates.for_each(|(at, value)| arms[*at].push((action as i64, value.clone())));
        }
        let next = system.state().into_iter().zip(arms);
        let after = next.map(|(old, arms)| (old.clone(), selector.case(arms, &old))).collect();
        let kept = system.state().into_iter().chain(system.views.others.concat()).collect();
        let (smt, budget, cases) = (Smt::new(budget), budget.clone(), FxHashMap::default());
        let proceeds = Term::bool(true);
        let mut steps =
            Self { system, actions, selector, proceeds, after, kept, cases, smt, budget };
        steps.proceeds = steps.taking(|action| action.proceeds.clone());
        steps.renew();
        steps
    }

    fn renew(&mut self) {
        self.smt = self.system.solver(&self.budget);
        if (1..=MOST_VALUES).contains(&self.actions.len()) {
            self.smt
                .restrict(&self.selector, self.actions.start as i64..=self.actions.end as i64 - 1);
        }
        self.smt.assert(&self.system.in_range());
    }

    fn taking(&self, condition: impl Fn(&Action) -> Term) -> Term {
        let arm = |at: usize| {
            let action = self.system.action(at);
            (at as i64, action.enabled().and(&condition(action)))
        };
        self.selector.case(self.actions.clone().map(arm), &Term::bool(false))
    }

    /// `None` if Z3 cannot tell.
    pub fn find(&mut self, goal: Goal, given: &[Term]) -> Option<Reply> {
        let mut assumed = match goal {
            Goal::Targets(targets) => vec![self.taking(|action| action.hits_any(targets))],
            Goal::Cube(cube) => {
                let after = cube.iter().map(|literal| self.after.apply(literal));
                std::iter::once(self.proceeds.clone()).chain(after).collect()
            }
        };
        let own = assumed.len();
        assumed.extend_from_slice(given);
        if self.smt.assumed() > 2 * assumed.len() + MOST_STALE {
            self.renew();
        }
        let model = match self.smt.check_under(&assumed) {
            Answer::Sat(model) => model,
            Answer::Unsat => {
                let core = self.smt.core(&assumed);
                return Some(Reply::Never(core[1..own].to_vec(), core[own..].to_vec()));
            }
            Answer::Unknown => return None,
        };
        let action = self.smt.value(&model, &self.selector)?.to_i64()? as usize;
        let variables = self.system.variables.iter().chain(&self.system.action(action).inputs);
        let values = variables.map(|it| Some((it.term.clone(), self.smt.value(&model, &it.term)?)));
        Some(Reply::Step(Step { action, values: values.collect::<Option<_>>()? }))
    }

    /// Literals that hold before the step. From each state of which all hold, its action reaches the
    /// goal; unless `exact` is set, it may halt instead.
    pub fn preimage(&mut self, step: &mut Step, goal: Goal, exact: bool) -> Vec<Term> {
        let (action, values) = (self.system.action(step.action), &mut step.values);
        let inputs = action.inputs.iter().filter(|input| !self.kept.contains(&input.term));
        let (small, wide): (Vec<_>, Vec<_>) = inputs.partition(|it| it.few_values().is_some());
        let chosen: Vec<Number> = small.iter().map(|input| values.value(&input.term)).collect();
        let (fixed, after) = self.cases.entry((step.action, chosen)).or_insert_with_key(|key| {
            let inputs = small.iter().map(|input| input.term.clone());
            let mut fixed: Substitution = inputs.zip(key.1.iter().map(Term::constant)).collect();
            let after = action.substituted(&mut fixed).after(&self.system.variables);
            (fixed, after)
        });
        let mut formulas = match goal {
            Goal::Targets(targets) => vec![fixed.apply(&action.hits_any(targets))],
            Goal::Cube(cube) => cube.iter().map(|literal| after.apply(literal)).collect(),
        };
        formulas.push(fixed.apply(&action.enabled()));
        if exact && matches!(goal, Goal::Cube(_)) {
            formulas.push(fixed.apply(&action.proceeds));
        }
        let literals = implicant(&formulas, values);
        wide.iter().fold(literals, |literals, input| project(literals, &input.term, values))
    }
}
