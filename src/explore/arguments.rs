//! Lists of arguments for an input.

use distinguo_solvers::Number;

use crate::model::{Signature, Type};

/// All values of a message's cells; `None` if there are more than `most`.
pub(crate) fn every_argument(signature: &Signature, most: usize) -> Option<Vec<Vec<Number>>> {
    combinations(signature, most, |ty| {
        let (low, high) = ty.bounds()?;
        let last = (&high - &low).to_i64().filter(|last| *last < most as i64)?;
        Some((0..=last).map(|offset| &low + &offset.into()).collect())
    })
}

/// Each choice of one of the `values` for every cell; `None` if there are more than `most`.
pub(crate) fn combinations(
    signature: &Signature,
    most: usize,
    values: impl Fn(&Type) -> Option<Vec<Number>>,
) -> Option<Vec<Vec<Number>>> {
    signature.cells().try_fold(vec![Vec::new()], |rows: Vec<Vec<Number>>, ty| {
        let values = values(ty).filter(|values| rows.len() * values.len() <= most)?;
        let extended = |row: &[Number], value: &Number| [row, std::slice::from_ref(value)].concat();
        Some(rows.iter().flat_map(|row| values.iter().map(|value| extended(row, value))).collect())
    })
}
