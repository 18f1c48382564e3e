//! The inputs of a system, with values for their arguments.

use std::collections::BTreeSet;

use distinguo_solvers::Number;

use crate::explore::{combinations, every_argument};
use crate::model::{Model, Type};
use crate::step::Stimulus;

pub(super) struct Alphabet {
    pub stimuli: Vec<Stimulus>,
    /// Nothing is left out: no value of an argument, and no wait.
    pub is_exact: bool,
}

impl Alphabet {
    /// An input with more than `most` combinations of arguments gets a sample of them.
    pub fn of(system: &Model, most: usize) -> Self {
        let mut alphabet = Self { stimuli: Vec::new(), is_exact: !system.is_timed() };
        for input in system.first().inputs.iter() {
            let every = every_argument(input, most);
            alphabet.is_exact &= every.is_some();
            let chosen = every.or_else(|| combinations(input, most, |ty| Some(sample(ty))));
            let cells = chosen.unwrap_or_else(|| {
                let row = |at: usize| {
                    input.cells().filter_map(|ty| sample(ty).into_iter().cycle().nth(at)).collect()
                };
                (0..3).map(row).collect()
            });
            alphabet
                .stimuli
                .extend(cells.iter().map(|cells| Stimulus::Input(input.message(cells))));
        }
        alphabet
    }
}

/// The ends of a type, and its smallest numbers.
fn sample(ty: &Type) -> Vec<Number> {
    let ends = ty.bounds().into_iter().flat_map(<[Number; 2]>::from);
    let small = (0..3).map(Number::from).filter(|value| ty.contains(value));
    small.chain(ends).collect::<BTreeSet<_>>().into_iter().collect()
}
