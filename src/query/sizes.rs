//! Values for the params that give sizes.

use std::collections::BTreeSet;

use distinguo_solvers::{Answer, Budget, Number, Smt, Sort, Term};

use super::params::nothing_allowed;
use crate::encode::Question;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::step::Params;

/// The time that loading may spend on picking a size.
const PICKING: std::time::Duration = std::time::Duration::from_secs(10);

/// The smallest sizes that the general models allow together, at most `most` of them, and whether
/// there are no others. Of several params, the sum of their magnitudes counts.
pub(crate) fn smallest_sizes(
    question: &Question,
    most: usize,
    budget: &Budget,
) -> Result<(Vec<Params>, bool)> {
    match sizes_from(question, &vec![None; most], budget) {
        (found, true) if found.is_empty() => Err(nothing_allowed(question)),
        (found, _) if found.is_empty() => {
            Err(Error::Undecided("no size was found in time; give one with --set".into()))
        }
        found => Ok(found),
    }
}

/// For each floor, the smallest sizes not given yet in which each param is at least that. It also
/// says whether the last floor had none.
pub(crate) fn sizes_from(
    question: &Question,
    floors: &[Option<i64>],
    budget: &Budget,
) -> (Vec<Params>, bool) {
    let names: BTreeSet<&str> = question.models().flat_map(Model::open_sizes).collect();
    let (encoding, mut smt, mut found) = (question.encode_start(), Smt::new(budget), Vec::new());
    let start = &encoding.system.start;
    let sizes: Vec<&Term> =
        names.iter().filter_map(|it| Some(&start.inputs[encoding.param(it)?].term)).collect();
    let magnitude = |size: &&Term| (Number::ONE, size.ge(&Term::int(0)).ite(size, &-*size));
    let total = Term::sum(sizes.iter().map(magnitude));
    smt.assert(&start.enabled());
    for floor in floors {
        smt.assert(&Term::all(
            floor.iter().flat_map(|it| sizes.iter().map(|size| size.ge(&Term::int(*it)))),
        ));
        let mut model = match smt.check() {
            Answer::Sat(model) => model,
            Answer::Unsat => return (found, true),
            Answer::Unknown => break,
        };
        let mut low = Number::ZERO;
        while let Some(high) = smt.value(&model, &total).filter(|high| low < *high) {
            let middle = (&low + &high).div_euclid(&2.into()).unwrap_or_default();
            match smt.check_with(&total.le(&Term::number(middle.clone(), Sort::Int))) {
                Answer::Sat(smaller) => model = smaller,
                _ => low = &middle + &Number::ONE,
            }
        }
        let values: Vec<Number> =
            start.inputs.iter().map(|it| smt.value(&model, &it.term).unwrap_or_default()).collect();
        let chosen =
            start.inputs.iter().zip(&values).filter(|(input, _)| sizes.contains(&&input.term));
        smt.assert(
            &Term::all(
                chosen.map(|(it, value)| it.term.equals(&Term::number(value.clone(), Sort::Int))),
            )
            .not(),
        );
        found.push(
            encoding.params_of(&values).into_iter().filter(|it| names.contains(&*it.0)).collect(),
        );
    }
    (found, false)
}

impl Model {
    /// For a general model, the instance with the sizes among these params, and otherwise the
    /// smallest. Every model passes through here when it is loaded.
    pub(crate) fn sized(self, given: &Params) -> Result<Self> {
        if self.open_sizes().is_empty() {
            return Ok(self);
        }
        let mut sizes = given.clone();
        if self.open_sizes().iter().any(|name| !given.contains_key(*name)) {
            let narrowed = self.with_params(given);
            sizes.extend(
                smallest_sizes(&Question::about(&narrowed), 1, &Budget::new(PICKING))?.0.remove(0),
            );
        }
        self.at_size(&sizes)
    }

    /// Two models at the smallest sizes that both allow, if there are such.
    pub(crate) fn sized_alike([first, second]: [Self; 2]) -> Result<[Self; 2]> {
        let question = Question::comparing(&first, &second, crate::encode::Relation::Equivalent);
        let is_open = question.models().any(|model| !model.open_sizes().is_empty());
        let shared =
            is_open.then(|| smallest_sizes(&question, 1, &Budget::new(PICKING)).ok()).flatten();
        let shared = shared.map(|mut all| all.0.remove(0)).unwrap_or_default();
        Ok([first.sized(&shared)?, second.sized(&shared)?])
    }
}
