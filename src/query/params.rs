//! Values for params.

use distinguo_solvers::{Answer, Budget, Number, Smt, Sort, Term, with_deep_stack};

use super::Options;
use crate::encode::{Encoding, Question};
use crate::error::{Error, Result};
use crate::interpreter::Interpreter;
use crate::model::{Expr, ExprKind, Machine, Model};
use crate::step::Params;

/// A small allowed value for each param.
pub(crate) fn pick_params(model: &Model, options: &Options) -> Result<Params> {
    let question = Question::about(model);
    let picked = with_deep_stack(|| allowed_params(&question, true, &options.budget()))?;
    picked.ok_or_else(|| {
        Error::Undecided("no value for the params was found in time; give them with --set".into())
    })
}

/// The same for all the question's models together, if that can be done in time.
pub(crate) fn small_params(question: &Question, budget: &Budget) -> Option<Params> {
    allowed_params(question, true, budget).ok().flatten()
}

/// Whether some values of the params are known to be allowed, without which a proof says nothing.
pub(crate) fn are_allowed(question: &Question, budget: &Budget) -> Result<bool> {
    Ok(allowed_params(question, false, budget)?.is_some())
}

/// Values that every `where` allows. It is an error if there are none, and `None` if Z3 cannot tell.
pub(super) fn allowed_params(
    question: &Question,
    small: bool,
    budget: &Budget,
) -> Result<Option<Params>> {
    if question.models().all(|model| model.params().next().is_none()) {
        return Ok(Some(Params::new()));
    }
    let encoding = question.encode_start();
    let start = &encoding.system.start;
    let values = match start.inputs.is_empty() {
        true => Some(Vec::new()),
        false => {
            let mut smt = Smt::new(budget);
            smt.assert(&start.enabled());
            if smt.check().is_unsat() {
                return Err(nothing_allowed(question));
            }
            choose(&encoding, small, &mut smt)
        }
    };
    let Some(params) = values.map(|values| encoding.params_of(&values)) else { return Ok(None) };
    question.models().try_for_each(|model| Interpreter::new(model, &params).map(drop))?;
    Ok(Some(params))
}

/// Points at the clauses that a setting breaks, or else at all params that are free.
pub(super) fn nothing_allowed(question: &Question) -> Error {
    let machines = || question.models().flat_map(|model| model.components.iter());
    for machine in machines() {
        let mut set = machine.clone();
        for param in set.params.iter_mut() {
            param.condition.take_if(|clause| reads_free_param(clause, machine));
            param.fixed.get_or_insert_default();
        }
        if let Err(error) = Interpreter::new(&set.into(), &Params::new()) {
            return error;
        }
    }
    let message = "no values of the params satisfy all their types and `where` clauses";
    let clauses = machines().flat_map(|machine| {
        let free = machine.params.iter().filter(|param| param.fixed.is_none());
        free.map(|param| machine.source.error(param.span, message))
    });
    Error::Invalid(clauses.collect())
}

fn reads_free_param(expr: &Expr, machine: &Machine) -> bool {
    matches!(expr.kind, ExprKind::Param(param) if machine.params[param].fixed.is_none())
        || expr.operands().into_iter().any(|operand| reads_free_param(operand, machine))
}

/// Fixes one param after the other, each as near to 1 as those before it allow.
pub(super) fn choose(encoding: &Encoding, small: bool, smt: &mut Smt) -> Option<Vec<Number>> {
    let mut values = Vec::new();
    for param in encoding.system.start.inputs.iter().map(|input| &input.term) {
        let mut value = None;
        let wishes =
            [param.floor().equals(param), param.ge(&Term::int(1)), param.ge(&Term::int(0))];
        for wish in wishes.iter().filter(|_| small) {
            if matches!(smt.check_with(wish), Answer::Sat(_)) {
                smt.assert(wish);
            }
        }
        let mut within = |limit: Option<&Number>| {
            let limit = limit.map(|limit| Term::number(limit.clone(), Sort::Int));
            let bounded =
                limit.map_or(Term::bool(true), |limit| param.le(&limit).and(&param.ge(&-&limit)));
            let Answer::Sat(model) = smt.check_with(&bounded) else { return None };
            value = smt.value(&model, param).or(value.take());
            value.as_ref().map(|value| value.abs().ceil())
        };
        let (mut low, mut high) = (Number::ZERO, within(None)?);
        while small && low < high {
            let middle = (&low + &high).div_euclid(&2.into())?;
            match within(Some(&middle)).filter(|size| *size <= middle) {
                Some(size) => high = size,
                None => low = &middle + &Number::ONE,
            }
        }
        smt.assert(&param.equals(&Term::number(value.clone()?, Sort::Int)));
        values.push(value?);
    }
    Some(values)
}
