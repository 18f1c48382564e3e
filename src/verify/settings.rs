//! Which `--set` makes a proof go through?

use std::time::Duration;

use distinguo_solvers::{Budget, Number};

use crate::error::Result;
use crate::model::Model;
use crate::query::{Options, Question, Verdict, small_params};
use crate::step::{Params, Value};

/// One part in this many of the time is kept for explaining `unknown`.
const SHARE: u32 = 10;
const LONGEST: Duration = Duration::from_secs(10);
/// What a larger constant is lowered to.
const SMALL: i64 = 2;

pub(super) fn time_to_explain(options: &Options, budget: &Budget) -> Duration {
    if options.explain { (budget.remaining() / SHARE).min(LONGEST) } else { Duration::ZERO }
}

/// Tries a value for each param, then for all, and then a small value for each constant. It gives
/// the first that `verdict` finds to hold.
pub(super) fn helpful(
    question: &Question,
    options: &Options,
    budget: &Budget,
    verdict: impl Fn(&[Model], &Options) -> Result<Verdict>,
) -> Option<Params> {
    let mut picked = small_params(question, budget).unwrap_or_default();
    picked.retain(|name, _| {
        question.models().flat_map(Model::params).any(|it| it.name == *name && it.fixed.is_none())
    });
    let mut candidates: Vec<Params> = picked.clone().into_iter().map(|one| [one].into()).collect();
    candidates.extend((picked.len() > 1).then_some(picked));
    for (name, value) in question.models().flat_map(Model::integer_constants) {
        let lowered = Params::from([(name, Value::Number(SMALL.into()))]);
        if value > Number::from(SMALL) && !candidates.contains(&lowered) {
            candidates.push(lowered);
        }
    }
    let mut left = candidates.len() as u32;
    candidates.into_iter().take_while(|_| !budget.is_spent()).find(|settings| {
        let (timeout, interrupt) = (budget.remaining() / left.min(3), budget.clone());
        left -= 1;
        let options = Options {
            timeout,
            interrupt,
            explain: false,
            warnings: false,
            certificate: false,
            ..options.clone()
        };
        let models: Result<Vec<Model>> =
            question.models().map(|it| it.with_settings(settings)).collect();
        models.and_then(|models| verdict(&models, &options)).is_ok_and(|it| it == Verdict::Holds)
    })
}
