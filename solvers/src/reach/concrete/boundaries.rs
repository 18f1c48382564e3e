//! Input values at which a comparison of the current step turns.
//!
//! The step is run at two values of the input. Each comparison whose sides' difference moved gives
//! a line, and the line's zero is the boundary. That sees through statements, arrays and chains of
//! machines without any analysis of the terms.

use super::Runner;
use super::program::{Register, Slot};

/// The comparison, named by its register, and the input value at which it turns.
pub(super) type Boundary = (Register, i64);

pub(super) fn boundaries(
    runner: &mut Runner,
    action: usize,
    inputs: &mut [i64],
    which: usize,
) -> Vec<Boundary> {
    let (slot, base) = (runner.program.inputs[action][which], inputs[which]);
    let stride = if base <= slot.high.saturating_sub(slot.unit) { slot.unit } else { -slot.unit };
    inputs[which] = base.saturating_add(stride);
    runner.probe(action, inputs);
    inputs[which] = base;
    let mut moved = runner.differences().to_vec();
    moved.sort_unstable_by_key(|difference| difference.0);
    runner.probe(action, inputs);
    runner.work += 8 * moved.len() as u64;
    let zero = |(comparison, here): &(Register, i64)| {
        let there =
            moved[moved.binary_search_by_key(comparison, |difference| difference.0).ok()?].1;
        let slope = i128::from(there) - i128::from(*here);
        let root =
            i128::from(base) - (i128::from(*here) * i128::from(stride)).checked_div(slope)?;
        Some((*comparison, i64::try_from(root).ok()?))
    };
    runner.differences().iter().filter_map(zero).collect()
}

/// A value just above or below a boundary. For reals it is as round as the nearest other boundary
/// on that side allows.
pub(super) fn beside(slot: Slot, root: i64, side: i64, others: &[Boundary]) -> i64 {
    let gaps = others.iter().map(|other| other.1.saturating_sub(root).saturating_mul(side));
    let room = gaps.filter(|gap| *gap > 0).min().unwrap_or(i64::MAX);
    let steps = [1, 2, 4, 10, 100, 1000].into_iter().map(|parts| slot.unit / parts);
    root.saturating_add(side * steps.into_iter().find(|step| *step < room).unwrap_or(1).max(1))
}

/// Values for one input that lie on and beside every boundary, given the other inputs.
pub(crate) fn samples(
    runner: &mut Runner,
    action: usize,
    inputs: &mut [i64],
    which: usize,
) -> Vec<i64> {
    let slot = runner.program.inputs[action][which];
    inputs[which] = slot.smallest();
    let found = boundaries(runner, action, inputs, which);
    let around = |(_, root): &Boundary| {
        [beside(slot, *root, -1, &found), *root, beside(slot, *root, 1, &found)]
    };
    let plain = [slot.smallest(), slot.smallest().saturating_add(slot.unit)];
    let ends = [slot.low, slot.high].into_iter().filter(|_| slot.bounded);
    let mut values: Vec<i64> = found.iter().flat_map(around).chain(plain).chain(ends).collect();
    values.retain(|value| (slot.low..=slot.high).contains(value));
    values.sort_unstable_by_key(|value| (value.unsigned_abs(), *value < 0));
    values.dedup();
    values
}
