//! Params that one of two compared models allows and the other does not.

use std::collections::BTreeSet;

use distinguo_solvers::{Answer, Budget, Smt, Term};

use super::params::{allowed_params, choose};
use super::{Cause, Counterexample};
use crate::encode::{Question, Relation};
use crate::error::{Error, Result};
use crate::interpreter::Interpreter;
use crate::model::{Machine, Model, Param};
use crate::step::Params;

pub(crate) enum Narrowing {
    /// It is proved that neither model narrows the question.
    None,
    Found(Box<Counterexample>),
    Undecided,
}

/// The product of two models starts only with params that both allow. That covers the question
/// only if the second allows all that the first does, and for equivalence the reverse too.
pub(crate) fn narrowing(
    first: &Model,
    second: &Model,
    relation: Relation,
    budget: &Budget,
) -> Result<Narrowing> {
    match one_way(first, second, budget)? {
        found @ Narrowing::Found(_) => Ok(found),
        forth if relation == Relation::Conforms => Ok(forth),
        forth => Ok(match one_way(second, first, budget)? {
            Narrowing::None => forth,
            back => back,
        }),
    }
}

/// Looks for params of `wide` that no values of the params that only `narrow` has can complete.
fn one_way(wide: &Model, narrow: &Model, budget: &Budget) -> Result<Narrowing> {
    let names: BTreeSet<&str> = wide.params().map(|param| &*param.name).collect();
    if !narrow.params().any(|param| names.contains(&*param.name)) {
        return Ok(Narrowing::None);
    }
    let is_free = |name: &str| wide.params().any(|own| own.name == name && own.fixed.is_none());
    let value = |param: &Param| Some((param.name.clone(), param.ty.value(param.fixed.as_ref()?)));
    let settled = narrow.params().filter(|param| is_free(&param.name)).filter_map(value);
    let wide = &wide.with_params(&settled.collect());
    let alone = Question::about(wide).encode_start();
    let both = Question::comparing(wide, narrow, Relation::Conforms).encode_start().system.start;
    let given: Vec<&Term> = alone.system.start.inputs.iter().map(|input| &input.term).collect();
    let chosen = both.inputs.iter().map(|input| input.term.clone());
    let others: Vec<Term> = chosen.filter(|term| !given.contains(&term)).collect();
    if alone.system.start.enabled() == both.enabled() {
        return Ok(Narrowing::None);
    }

    let mut smt = Smt::new(budget);
    smt.assert(&alone.system.start.enabled());
    smt.assert_none(&others, &both.enabled());
    let model = match smt.check() {
        Answer::Unsat => return Ok(Narrowing::None),
        Answer::Unknown => return Ok(Narrowing::Undecided),
        Answer::Sat(model) => model,
    };
    let any: Option<Vec<_>> = given.iter().map(|param| smt.value(&model, param)).collect();
    let small = others.is_empty().then(|| choose(&alone, true, &mut smt)).flatten();
    match small.or(any) {
        Some(values) => confirm(wide, narrow, alone.params_of(&values), budget),
        None => Ok(Narrowing::Undecided),
    }
}

/// Rechecks the values: by the interpreter, and without a quantifier where params are left free.
fn confirm(wide: &Model, narrow: &Model, params: Params, budget: &Budget) -> Result<Narrowing> {
    Interpreter::new(wide, &params)?;
    let outside = |machine: &Machine| {
        machine.params.iter().find_map(|param| {
            let value = params.get(&param.name).filter(|value| param.ty.number(value).is_none())?;
            let message = format!("{} = {value} is outside {}", param.name, param.ty);
            Some(machine.source.error(param.span, message))
        })
    };
    let refusal = match narrow.components.iter().find_map(outside) {
        Some(refusal) => refusal,
        None => match allowed_params(&Question::about(&narrow.with_params(&params)), false, budget)
        {
            Err(Error::Invalid(mut refusals)) if !refusals.is_empty() => refusals.remove(0),
            Ok(None) => return Ok(Narrowing::Undecided),
            _ => {
                return Err(Error::Internal("params that seemed to be refused are allowed".into()));
            }
        },
    };
    let cause = Cause::Params {
        model: narrow.name.clone(),
        file: refusal.file().into(),
        line: refusal.line(),
        message: refusal.message().into(),
    };
    let ((steps, maps, has_choices, start_choices, start_picks), start_outputs) =
        (Default::default(), Some(Vec::new()));
    let found = Counterexample {
        steps,
        start_outputs,
        maps,
        has_choices,
        start_choices,
        start_picks,
        side: None,
        params,
        shortest: true,
        cycle: None,
        waiting: Vec::new(),
        cause,
    };
    Ok(Narrowing::Found(found.into()))
}
